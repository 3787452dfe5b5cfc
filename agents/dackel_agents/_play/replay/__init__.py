"""A recorded game as text, as a GIF or as a page."""

from .frames import seat_names

__all__ = [
    "seat_names",
]

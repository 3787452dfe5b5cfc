"""Pictures of the table and its animals. Only this folder needs Pillow."""

from .animals import BACKGROUNDS, portrait
from .table import paint

__all__ = [
    "BACKGROUNDS",
    "paint",
    "portrait",
]

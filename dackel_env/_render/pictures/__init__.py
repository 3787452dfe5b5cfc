"""Pictures of the table and its animals. Only this folder needs Pillow."""

from .animals import BACKGROUNDS, portrait
from .table import as_png, paint

__all__ = [
    "BACKGROUNDS",
    "as_png",
    "paint",
    "portrait",
]

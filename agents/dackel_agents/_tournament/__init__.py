"""Tournaments: who meets whom, playing in parts, statistics and reports."""

from . import wording
from .config import MAX_GAMES, TournamentConfig
from .run import hold
from .statistics import share_with_interval

__all__ = [
    "MAX_GAMES",
    "TournamentConfig",
    "hold",
    "share_with_interval",
    "wording",
]

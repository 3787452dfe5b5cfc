"""Tournaments: who meets whom, playing in parts, statistics and reports."""

from . import wording
from .config import MAX_GAMES, TournamentConfig
from .run import run_tournament
from .statistics import share_with_interval

__all__ = [
    "MAX_GAMES",
    "TournamentConfig",
    "run_tournament",
    "share_with_interval",
    "wording",
]

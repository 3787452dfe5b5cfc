"""Tournaments: who meets whom, playing in parts, statistics and reports."""

from . import wording
from .config import MAX_GAMES, TournamentConfig
from .entrants import read_entrant
from .run import run_tournament, run_tournaments
from .statistics import share_with_interval

__all__ = [
    "MAX_GAMES",
    "TournamentConfig",
    "read_entrant",
    "run_tournament",
    "run_tournaments",
    "share_with_interval",
    "wording",
]

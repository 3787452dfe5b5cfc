"""The rules again, in plain Python with explicit chance nodes, sharing no logic with the engine.

The tests check the engine against them, and `dackel_env.openspiel` is built on them.
"""

from .notes import Notes
from .one_round import notes_behind
from .resampling import history_for
from .rules import Position

__all__ = ["Notes", "Position", "history_for", "notes_behind"]

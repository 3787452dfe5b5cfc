"""The rules in plain Python, with explicit chance. They share no logic with the engine.

The tests play the two against each other, and `dackel_env.openspiel` stands on these.
"""

from .notes import Notes
from .one_round import notes_behind
from .resampling import history_for
from .rules import Position

__all__ = ["Notes", "Position", "history_for", "notes_behind"]

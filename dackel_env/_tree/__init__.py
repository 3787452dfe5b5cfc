"""The rules in plain Python, with explicit chance. They share no logic with the engine.

The tests play the two against each other, and `dackel_env.openspiel` stands on these.
"""

from .notes import Look, Notes
from .observers import mask_of, rounds_of
from .resampling import history_for
from .view import observe

__all__ = ["Look", "Notes", "history_for", "mask_of", "observe", "rounds_of"]

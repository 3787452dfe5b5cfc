"""Keeps each step of a slow agent's games short, so that its work can be saved in between."""

import numpy as np

from dackel_env._base.arrays import Array

# For all agents' calls of one step together.
STEP_SECONDS = 15.0
_GROWTH = 16


class Pace:
    """How many rows each agent gets in a call. It starts at one, and grows while calls are quick.

    The looks and the rest of a round are counted apart, since an agent may be slow in only one.
    Fewer rows do not help an agent whose every call is long, so it may take twice its shortest.
    """

    def __init__(self, is_paced: Array) -> None:
        self._is_paced, self._shortest = is_paced, np.full(len(is_paced), np.inf)
        # Agents × 2: the most rows of each kind, and those in the call that is being made.
        self._most = np.where(is_paced, 1, np.inf).repeat(2).reshape(-1, 2)
        self._rows = np.zeros_like(self._most)

    def hold_back(self, asked: Array, movers: Array, is_look: Array) -> Array:
        """Of the games that are to be `asked` about, those that must wait for a later step."""
        kinds, waiting = 2 * movers + is_look, np.zeros_like(asked)
        due = np.bincount(kinds[asked], minlength=self._most.size).reshape(-1, 2)
        self._rows = np.minimum(due, self._most)
        for kind in np.flatnonzero(due > self._most):
            waiting[np.flatnonzero(asked & (kinds == kind))[int(self._most.flat[kind]) :]] = True
        return waiting

    def learn(self, calls: dict[int, tuple[float, int]]) -> None:
        """From the seconds of each agent's call about the games that did not wait."""
        at = [who for who in calls if self._is_paced[who]]
        seconds = np.array([calls[who][0] for who in at]).clip(1e-9)
        self._shortest[at] = np.minimum(self._shortest[at], seconds)
        allowed = np.maximum(STEP_SECONDS / len(self._most), 2 * self._shortest[at])
        most, rows, room = self._most[at], self._rows[at], (allowed / seconds)[:, None]
        fitting = np.floor(rows * room).clip(1, _GROWTH * most)
        self._most[at] = np.where((room < 1) & (rows > 0), fitting, np.maximum(fitting, most))

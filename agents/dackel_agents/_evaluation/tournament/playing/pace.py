"""Limits how many games a slow agent is asked about at once, so that its work is saved often."""

import numpy as np

from dackel_env._base.arrays import Array

# All agents' calls of one step should together take no longer than this.
STEP_SECONDS = 15.0
# From one call to the next, an agent's limit grows by at most this factor.
_GROWTH = 16


class Pace:
    """Keeps a limit on the rows of each agent's calls, which starts at 1 and grows if it is quick.

    There is one limit for the looks and one for the rest of a round, since an agent may be slow
    in only one. Fewer rows do not help an agent whose calls are all long, so a call may always
    take twice as long as that agent's shortest.
    """

    def __init__(self, is_paced: Array) -> None:
        self._is_paced, self._shortest = is_paced, np.full(len(is_paced), np.inf)
        # Both are agents × 2 kinds of decision: the limits, and the rows in the current call.
        self._most = np.where(is_paced, 1, np.inf).repeat(2).reshape(-1, 2)
        self._rows = np.zeros_like(self._most)

    def hold_back(self, asked: Array, movers: Array, is_look: Array) -> Array:
        """Mark those of the `asked` games that exceed their agent's limit, and so must wait."""
        kinds, waiting = 2 * movers + is_look, np.zeros_like(asked)
        due = np.bincount(kinds[asked], minlength=self._most.size).reshape(-1, 2)
        self._rows = np.minimum(due, self._most)
        for kind in np.flatnonzero(due > self._most):
            waiting[np.flatnonzero(asked & (kinds == kind))[int(self._most.flat[kind]) :]] = True
        return waiting

    def learn(self, calls: dict[int, tuple[float, int]]) -> None:
        """Set new limits from the seconds that each agent's latest call took."""
        at = [who for who in calls if self._is_paced[who]]
        seconds = np.array([calls[who][0] for who in at]).clip(1e-9)
        self._shortest[at] = np.minimum(self._shortest[at], seconds)
        allowed = np.maximum(STEP_SECONDS / len(self._most), 2 * self._shortest[at])
        most, rows, room = self._most[at], self._rows[at], (allowed / seconds)[:, None]
        fitting = np.floor(rows * room).clip(1, _GROWTH * most)
        self._most[at] = np.where((room < 1) & (rows > 0), fitting, np.maximum(fitting, most))

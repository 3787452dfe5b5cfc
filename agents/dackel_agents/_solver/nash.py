"""The agent that plays an equilibrium."""

import math

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.settings import real_number

from .._code.cache import read_or_compute
from .._core.turns import Turns
from .._output.progress import progress_bar
from .cfr import solve
from .sequence_form import SequenceForm, games_of
from .tabular import Tabular, draw
from .values import win_shares_of

# Solutions are kept in single precision, and CFR would take days to get much below this.
_TIGHTEST = 1e-6
_MANY_STATES = 10**6


class Nash:
    """Solves the game of `turns.options` when it first meets it, and plays the solution.

    `tolerance` is the exploitability at which solving stops. By default it is 1e-4, or 1e-3 in a
    game of more than a million information states.
    """

    has_memory = reads_history = has_own_randomness = False

    def __init__(self, tolerance: float | None = None) -> None:
        self._tolerance = None if tolerance is None else real_number(tolerance)
        if self._tolerance is not None and not _TIGHTEST <= self._tolerance <= 1:
            raise DackelError(f"tolerance must be from {_TIGHTEST} to 1, not {tolerance}")
        self._options: Options | None = None
        self._solutions: list[tuple[SequenceForm, list[Array]]] = []
        self._policy = Tabular([])
        self._values: Tabular | None = None

    def act(self, turns: Turns) -> Array:
        return draw(self.probabilities(turns), turns.uniform)

    def probabilities(self, turns: Turns) -> Array:
        """Return the probability of each action, as rows × 23."""
        self._solve(turns.options)
        return self._policy.probabilities(turns)

    def action_values(self, turns: Turns) -> Array:
        """Return each move's exact win share if both seats then play the solution: rows × 23.

        An entry is NaN for an illegal move, and in a position that the solution never leads to.
        """
        self._solve(turns.options)
        self._values = self._values or Tabular(
            pair
            for game, policies in self._solutions
            for pair in zip(game.sides, win_shares_of(game, policies), strict=True)
        )
        return self._values.entries(turns.observation, np.nan)

    def _solve(self, options: Options | None) -> None:
        if options is None:
            raise DackelError("nash must know which game to solve: give Turns the options")
        if options != self._options:
            self._solutions = [(game, self._solution(game)) for game in games_of(options)]
            self._policy = Tabular(
                pair
                for game, policies in self._solutions
                for pair in zip(game.sides, policies, strict=True)
            )
            self._options, self._values = options, None

    def _solution(self, game: SequenceForm) -> list[Array]:
        tolerance = self._tolerance or (1e-3 if game.information_states > _MANY_STATES else 1e-4)
        key = game.options.model_dump(exclude={"preset"}), game.seats, tolerance
        return read_or_compute("nash", key, lambda: _solve_with_progress(game, tolerance))


def _solve_with_progress(game: SequenceForm, tolerance: float) -> list[Array]:
    title = f"solving {game.information_states:,} information states"
    with progress_bar(title, 100, "%", visible=True) as show:

        def report(iteration: int, exploitability: float) -> None:
            # Exploitability falls roughly with the square of the number of iterations.
            done = 100 * math.sqrt(tolerance / max(exploitability, tolerance))
            show(done, f"iteration {iteration}, exploitability {exploitability:.2g}")

        return [policy.astype(np.float32) for policy in solve(game, tolerance, report)]

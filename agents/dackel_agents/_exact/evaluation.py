"""How much a best response earns against an agent."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer

from .._given import agent_from
from .._jobs.progress import progress_bar
from .asking import answers_of, gives_probabilities, policy_of, require_no_memory
from .game import Game, games_of
from .limits import require_exact
from .openspiel_policy import PolicyInSeat, is_openspiel_policy, options_for
from .public import FOLLOWER, ROLES, STARTER

# An agent that only acts is measured this many times over, to tell the error.
_REPEATS = 8
_STUDENTS_T = 2.365  # for 95%, with 7 degrees of freedom
# Unless told otherwise, it takes about this many decisions, within these bounds per state.
_DECISIONS, _FEWEST_SAMPLES, _MOST_SAMPLES = 2**22, 16, 256


@dataclass(frozen=True)
class Exploitability:
    """How far an agent is from equilibrium, in units of reward."""

    exploitability: float
    """What a best response earns against the agent, in the mean over both seats."""
    nash_conv: float
    """The sum over both seats instead."""
    information_states: int
    """Of both seats together, when seat 0 starts."""
    value: float
    """What the start player earns when the agent plays itself."""
    error: float
    """How far `exploitability` may be off, with 95% confidence. 0 with `probabilities`."""


def exploitability(
    agent: Any, *, samples: int | None = None, progress: bool = False, **options: Any
) -> Exploitability:
    """The true exploitability of an agent, in a game of two seats, one round and fixed looks.

    Args:
        agent: A spec as for `load`, an agent or its class, or an OpenSpiel policy. It must decide
            by the observation alone.
        samples: For an agent without `probabilities`, how many values of `uniform` it is asked
            with in each information state. By default 16 to 256, fewer in larger games.
        progress: Show progress on standard error.
        **options: The keywords of `Options`. An OpenSpiel policy brings its own.

    Example:
        >>> round(exploitability("trusting", preset="tiny").exploitability, 5)
        0.23576
    """
    is_policy = is_openspiel_policy(agent)
    chosen = options_for(agent, options) if is_policy else Options(**options)
    require_exact(chosen)
    if samples is not None:
        samples = integer("samples", samples, _REPEATS, 2**20)
    if is_policy:
        seated = [PolicyInSeat(agent, chosen, seat) for seat in range(chosen.num_players)]
    else:
        seated = [agent_from(agent)] * chosen.num_players
        require_no_memory(seated[0], chosen)
    games = games_of(chosen, by_seat=is_policy)
    repeats, strata = 1, 1
    if not gives_probabilities(seated[0]):
        affordable = _DECISIONS // games[0].information_states
        samples = samples or min(max(affordable, _FEWEST_SAMPLES), _MOST_SAMPLES)
        repeats, strata = _REPEATS, math.ceil(samples / _REPEATS)
    figures = _measure(seated, games, repeats, strata, progress)
    earned, value, error = np.mean(figures, 0).tolist()
    if repeats > 1:
        # An action that n samples missed may still have a chance of 3 / n. It moves one seat's
        # reward by up to 2, and so the mean over both seats by up to 1.
        error += 3 / (repeats * strata) * max(game.heaviest for game in games)
    return Exploitability(earned, 2 * earned, games[0].information_states, value, error)


def _measure(
    seated: list[Any], games: list[Game], repeats: int, strata: int, progress: bool
) -> list[tuple[float, float, float]]:
    total = repeats * strata * sum(game.information_states for game in games)
    rng, asked = np.random.default_rng(0), 0
    with progress_bar("asking the agent", total, "decisions", progress) as show:

        def advance(rows: int) -> None:
            nonlocal asked
            show(asked := asked + rows, "")

        def reach(game: Game, role: int) -> Array:
            side, ask = game.sides[role], answers_of(seated[game.seats[role]])
            return side.reach(side.plan(policy_of(ask, side, game.options, strata, rng, advance)))

        return [
            _judge(game, np.array([[reach(game, role) for _ in range(repeats)] for role in ROLES]))
            for game in games
        ]


def _judge(game: Game, reaches: Array) -> tuple[float, float, float]:
    """Exploitability, value and error, from roles × repeats × leaves × rolls."""
    means = list(reaches.mean(1))
    earned = game.exploitability(means)
    value = game.earned(STARTER, means[STARTER], means[FOLLOWER])
    if (reaches == reaches[:, :1]).all():
        return earned, value, 0.0
    # A response to a sample also exploits its noise, so `earned` is too high on average. Against
    # a repeat that it has not seen, it earns too little on average. The truth lies between.
    unseen = np.zeros(reaches.shape[:2])
    for side in game.sides:
        theirs = reaches[1 - side.role]
        for repeat, held_out in enumerate(theirs):
            rest = (theirs.sum(0) - held_out) / (len(theirs) - 1)
            _, response = side.best_response(game.stakes(side.role, rest))
            mine = side.reach(side.plan(response))
            unseen[side.role, repeat] = game.earned(side.role, mine, held_out)
    noise = _STUDENTS_T * unseen.mean(0).std(ddof=1) / math.sqrt(_REPEATS)
    return earned, value, abs(earned - unseen.mean()) + noise

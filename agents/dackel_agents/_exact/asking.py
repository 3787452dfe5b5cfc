"""Gets an agent's policy, by showing it every information state."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array, illegal_action
from dackel_env._base.terms import ACTIONS

from .._scripted.yardsticks import Random
from .._table import AgentError
from .._turns import Turns
from .passes import START
from .side import Side

# An answer has a chance for each action: rows × 23.
Ask = Callable[[Turns], Array]

_ROWS_AT_ONCE = 32768
# Enough for the rounding of a softmax in half precision.
_SLACK = 2e-3
_TRIAL_GAMES = 64


def gives_probabilities(agent: Any) -> bool:
    return callable(getattr(agent, "probabilities", None))


def answers_of(agent: Any) -> Ask:
    """The agent's `probabilities`, or else certainty for the action that it takes."""

    def ask(turns: Turns) -> Array:
        mask = turns.action_mask.copy()  # The agent may write into what it is given.
        if not gives_probabilities(agent):
            return _certain(_answer(agent.act, turns), mask)
        chances = _checked(_answer(agent.probabilities, turns), mask)
        return _certain(chances.argmax(1), mask) if getattr(agent, "greedy", 0) is True else chances

    return ask


def _answer(method: Ask, turns: Turns) -> Array:
    try:
        return method(turns)
    except Exception as error:
        raise AgentError(f"{type(error).__name__}: {error}") from error


def _certain(actions: Any, mask: Array) -> Array:
    actions = action_array(actions, len(mask))
    chosen: Array = actions[:, None] == np.arange(ACTIONS)
    if not (is_legal := (chosen & mask).any(1)).all():
        row = is_legal.argmin()
        raise illegal_action(actions[row], mask[row], "the agent")
    return chosen


def _checked(answer: Any, mask: Array) -> Array:
    chances = np.asarray(answer, float)
    if chances.shape != mask.shape:
        raise DackelError(f"probabilities must have shape {mask.shape}, not {chances.shape}")
    if not chances.min() >= 0:
        raise DackelError(f"probabilities must not be negative or NaN, but one is {chances.min()}")
    legal = np.einsum("ra,ra->r", chances, mask)
    for totals, what in ((chances.sum(1), "a row"), (legal, "a row's legal actions")):
        if abs(worst := totals[np.abs(totals - 1).argmax()] - 1) > _SLACK:
            raise DackelError(f"the probabilities of {what} must sum to 1, not {worst + 1:.4g}")
    chances_of_legal: Array = chances / legal[:, None]
    return chances_of_legal


def policy_of(
    ask: Ask,
    side: Side,
    options: Options,
    strata: int,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Array:
    """The mean answer over one `uniform` from each of `strata` equal parts of [0, 1)."""
    policy, first_move = side.table(), side.links.first_move
    step = max(_ROWS_AT_ONCE // len(side.recalls), 1)
    for start in range(0, len(side.views), step):
        possible = side.possible[start : start + step]
        decisions, recalls = np.nonzero(possible)
        decisions += start
        # For each move and recall, its place in the answer.
        moves = slice(first_move[start], first_move[start + len(possible)])
        rows = (possible.cumsum().reshape(possible.shape) - 1).clip(0)
        places = rows[side.decision_of[moves] - start] * ACTIONS + side.actions[moves, None]
        for stratum in range(strata):
            turns = Turns(
                side.observations(decisions, recalls),
                side.masks.take(decisions, 0),
                (stratum + rng.random(len(decisions), np.float32).astype(float)) / strata,
                first=side.links.parent[decisions] == START,
                options=options,
            )
            policy[moves] += ask(turns).take(places) / strata
            advance(len(turns))
    return policy


def require_no_memory(agent: Any, options: Options) -> None:
    """An agent that does not say is tried: it must answer alike within games and out of them."""
    has_memory = getattr(agent, "has_memory", None)
    if has_memory or (has_memory is None and _depends_on_the_past(answers_of(agent), options)):
        raise DackelError(
            "exact answers need an agent that decides by the observation alone, "
            "but this one has a memory"
        )


def _depends_on_the_past(ask: Ask, options: Options) -> bool:
    batch = Batch(_TRIAL_GAMES, autoreset=False, **options.model_dump())
    step, first = batch.reset(0), np.ones(_TRIAL_GAMES, bool)
    asked, answers = [], []
    while len(rows := np.flatnonzero(step.seat >= 0)):
        actions = np.zeros(_TRIAL_GAMES, int)
        actions[rows] = Random().act(
            Turns(step.observation[rows], step.action_mask[rows], step.uniform[rows])
        )
        if len(mine := np.flatnonzero(step.seat == 0)):
            asked.append((step.observation[mine], step.action_mask[mine], step.uniform[mine]))
            observation, mask, uniform = map(np.copy, asked[-1])
            answers.append(ask(Turns(observation, mask, uniform, mine, first[mine], options)))
            actions[mine], first[mine] = answers[-1].argmax(1), False
        step = batch.step(actions)

    def afresh() -> Array:
        observation, mask, uniform = map(np.concatenate, zip(*asked, strict=True))
        return ask(Turns(observation, mask, uniform, None, np.ones(len(mask)), options))

    # One that draws its own random numbers differs from itself too, so nothing can be told.
    once, again = afresh(), afresh()
    in_games = np.concatenate(answers)
    return np.allclose(once, again, atol=_SLACK) and not np.allclose(once, in_games, atol=_SLACK)

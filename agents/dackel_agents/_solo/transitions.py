"""Each seat's experience from one of its decisions to the next, for any learning algorithm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dackel_env import Batch, DackelError, Step
from dackel_env._base.arrays import Array

from .._core.table import Table
from .._core.turns import Agent
from .._roster.spec import AgentSource
from .seats import table_for


@dataclass(frozen=True, eq=False)
class Transitions:
    """Decisions whose outcome has just become known, one per row. The arrays are yours to keep."""

    observation: Array
    """int8, rows × 330: what the seat saw."""
    action_mask: Array
    """bool, rows × 23: the actions that were legal."""
    action: Array
    """int64: the action that the seat took."""
    reward: Array
    """float64: the sum of the seat's rewards until its next turn, whoever moved."""
    next_observation: Array
    """int8, rows × 330: what the same seat sees on its next turn, or its last view of the game."""
    next_action_mask: Array
    """bool, rows × 23: the legal actions on that turn. Nothing is legal once the game is over."""
    terminated: Array
    """bool: the game ended with a winner."""
    truncated: Array
    """bool: the game was cut off at `max_rounds`."""
    seat: Array
    """int64: the seat that decided."""
    game_seed: Array
    """uint64: the seed of the game."""

    def __len__(self) -> int:
        return len(self.action)


def transitions(batch: Batch, agents: Sequence[Agent | AgentSource]) -> Iterator[Transitions]:
    """Play a batch on, and yield each seat's transitions as they complete.

    It ends when all games are over, so never if the batch restarts them.

    Args:
        batch: Games that have been reset. Nothing else may step them meanwhile.
        agents: For each seat an agent, or what `load` takes. One agent may hold several seats, as
            in self-play. Its `turns.slot` then tells the seats of a game apart too.

    Example:
        >>> batch = dackel_env.Batch(4, num_players=2, autoreset=False)
        >>> _ = batch.reset(seed=0)
        >>> chunks = list(dackel_agents.transitions(batch, ["racer", "random"]))
        >>> sum(int(chunk.terminated.sum()) for chunk in chunks)
        8
    """
    return _play(table_for(batch, agents), batch.current)


def _play(table: Table, step: Step) -> Iterator[Transitions]:
    # These arrays keep each seat's latest decision, by game and seat, until its outcome is known.
    shape = step.rewards.shape
    observation, mask = (
        np.zeros((*shape, each.shape[1]), each.dtype)
        for each in (step.observation, step.action_mask)
    )
    action, reward, is_open = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, bool)
    while len(moving := np.flatnonzero(step.seat >= 0)):
        if table.batch.current is not step:
            raise DackelError("the batch was stepped or reset from outside; call transitions again")
        movers, actions, seeds = (moving, step.seat[moving]), table.decide(), step.game_seed
        observation[movers], mask[movers] = step.observation[moving], step.action_mask[moving]
        action[movers], reward[movers], is_open[movers] = actions[moving], 0, True
        step = table.step(actions)
        reward += step.rewards
        is_over = step.terminated | step.truncated
        is_due = is_over[:, None] | (step.seat[:, None] == np.arange(shape[1]))
        games, seats = done = np.nonzero(is_open & is_due)
        is_open[done], last = False, is_over[games]
        following = step.observation[games]
        if last.any():
            following[last] = step.final_observation[games[last], seats[last]]
        if len(games):
            yield Transitions(
                *(observation[done], mask[done], action[done], reward[done]),
                *(following, step.action_mask[games] & ~last[:, None]),
                *(step.terminated[games], step.truncated[games], seats, seeds[games]),
            )

"""Whole games as padded sequences, for learners with a memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dackel_env import Batch, DackelError
from dackel_env._base.arrays import Array

from .._core.turns import Agent
from .._roster.spec import AgentSource
from .seats import table_for


@dataclass(frozen=True, eq=False)
class Episodes:
    """An episode is all the decisions of one seat in one game. Shorter ones are padded with zeros.

    The episodes are in the order of their games, and within a game in the order of its seats.
    """

    observation: Array
    """int8, episodes × time × 330: what the seat saw at each decision."""
    action_mask: Array
    """bool, episodes × time × 23: the actions that were legal."""
    action: Array
    """int64, episodes × time: the action that the seat took."""
    reward: Array
    """float64, episodes × time: the sum of the seat's rewards until its next decision."""
    valid: Array
    """bool, episodes × time: true for a decision, and false for the padding after the last."""
    seat: Array
    """int64, one per episode: the seat that decided."""
    game_seed: Array
    """uint64, one per episode: the seed of its game."""
    truncated: Array
    """bool, one per episode: its game was cut off at `max_rounds`."""

    def __len__(self) -> int:
        return len(self.seat)


def episodes(batch: Batch, agents: Sequence[Agent | AgentSource]) -> Episodes:
    """Play each game of a batch to its end, and return every seat's decisions in order.

    A batch that restarts its games is left at the start of the next ones, ready for another call.

    Args:
        batch: Games that have been reset.
        agents: For each seat an agent, or what `load` takes. One agent may hold several seats.

    Example:
        >>> batch = dackel_env.Batch(4, preset="memory-easy")
        >>> _ = batch.reset(seed=0)
        >>> played = dackel_agents.episodes(batch, ["racer", "trusting"])
        >>> len(played), played.seat.tolist()
        (8, [0, 1, 0, 1, 0, 1, 0, 1])
        >>> returns = played.reward[played.seat == 0].sum(axis=1)
    """
    table, step, seats = table_for(batch, agents), batch.current, batch.options.num_players
    is_playing = step.seat >= 0
    if not is_playing.any():
        raise DackelError("every game is over; call reset()")
    # Episodes are numbered game by game and seat by seat, and `length` counts their decisions.
    seeds, length = step.game_seed, np.zeros(len(batch) * seats, np.int64)
    truncated = np.zeros(len(batch), bool)
    decisions, payments = [], []
    while is_playing.any():
        games, actions = np.flatnonzero(is_playing), table.decide(is_playing)
        episode = games * seats + step.seat[games]
        seen = step.observation[games], step.action_mask[games]
        decisions.append((episode, length[episode], *seen, actions[games]))
        length[episode] += 1
        step = table.step(actions, is_playing)
        paid = np.flatnonzero((step.rewards.ravel() != 0) & (length > 0))
        payments.append((paid, length[paid] - 1, step.rewards.ravel()[paid]))
        truncated |= step.truncated
        is_playing = is_playing & ~(step.terminated | step.truncated)

    # A seat has no episode if it had made its last decision before this call.
    kept, row_of = np.flatnonzero(length), np.cumsum(length > 0) - 1
    shape = len(kept), int(length.max())
    episode, time, *columns = map(np.concatenate, zip(*decisions, strict=True))
    padded = [np.zeros(shape + column.shape[1:], column.dtype) for column in columns]
    for array, column in zip(padded, columns, strict=True):
        array[row_of[episode], time] = column
    episode, time, amounts = map(np.concatenate, zip(*payments, strict=True))
    reward = np.zeros(shape)
    np.add.at(reward, (row_of[episode], time), amounts)
    observation, action_mask, action = padded
    return Episodes(
        observation,
        action_mask,
        action,
        reward,
        valid=np.arange(shape[1]) < length[kept, None],
        seat=kept % seats,
        game_seed=seeds[kept // seats],
        truncated=truncated[kept // seats],
    )

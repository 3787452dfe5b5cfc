"""Wraps an agent that plays in worlds, where it takes over any seat in the middle of a game."""

import functools
import hashlib
from typing import Self

import numpy as np

from dackel_env import Batch, DackelError, Options, Step
from dackel_env._base.arrays import Array
from dackel_env._base.checks import action_array
from dackel_env._base.terms import ACTIONS

from .._core.traits import Traits
from .._core.turns import Agent, Turns
from .._scripted.yardsticks import Racer, Random

_PURPOSE = "in order to play on from the middle of sampled games"
# An agent is recognised by its answers to every third step of this many games and steps.
_PROBE_GAMES, _PROBE_STEPS = 32, 192
# The share of random moves in those games, which lead to positions that `racer` alone would miss.
_PROBE_NOISE = 0.1


class Player:
    """An agent that decides by the observation alone, since a world comes without a past.

    Error messages call the agent `role`, such as "the judge".
    """

    def __init__(self, agent: Agent, role: str) -> None:
        self.agent, self._role = agent, role
        self.moves_played = 0
        """How many moves it has made in rollouts. Budgets are counted in these, not in seconds."""
        self._traits: dict[Options, Traits] = {}
        self._fingerprints: dict[Options, str] = {}
        # What an agent declares holds in every game, so it can be refused before one is known.
        if getattr(agent, "has_memory", False) or getattr(agent, "is_paid", False):
            self.tried_out(Options())

    def tried_out(self, options: Options) -> Self:
        """Return this player, or raise an error if it cannot play in worlds of this game."""
        traits = self.traits(options)
        traits.refuse_memory(self._role, _PURPOSE)
        if traits.reads_history:
            raise DackelError(
                f"{self._role} must decide by the observation alone {_PURPOSE}, "
                "but this one reads turns.history"
            )
        return self

    def traits(self, options: Options) -> Traits:
        return self._traits.setdefault(options, Traits(self.agent, options))

    def fingerprint(self, options: Options) -> str | None:
        """Hash how the agent plays a fixed set of decisions, to name its entries in the cache.

        This works for any object, whatever file it came from and however it has changed since.
        An agent with its own random numbers would never get the same hash twice, so it has none.
        """
        if self.traits(options).has_own_randomness:
            return None
        if options not in self._fingerprints:
            probe, digest = _probe(options), hashlib.sha256(type(self.agent).__name__.encode())
            for ask in (self.act, self.probs):
                digest.update(ask(probe.take(slice(None))).tobytes())
            self._fingerprints[options] = digest.hexdigest()
        return self._fingerprints[options]

    def act(self, turns: Turns) -> Array:
        return action_array(self.agent.act(turns), len(turns))

    def probs(self, turns: Turns) -> Array:
        """Return the policy, rows × 23. Without `probabilities`, the chosen action gets 1."""
        method = getattr(self.agent, "probabilities", None)
        if method is None or getattr(self.agent, "greedy", False) is True:
            return np.eye(ACTIONS)[self.act(turns)]
        return np.array(method(turns), float)


def turns_at(step: Step, rows: Array, options: Options) -> Turns:
    """Copy the decisions that are due in these rows, without any history or slots."""
    observation, mask = step.observation.take(rows, 0), step.action_mask.take(rows, 0)
    return Turns(observation, mask, step.uniform[rows], options=options)


@functools.lru_cache(maxsize=16)
def _probe(options: Options) -> Turns:
    """Collect the same decisions every time, from all stages of some games."""
    batch, rows = Batch(_PROBE_GAMES, options), np.arange(_PROBE_GAMES)
    steps, racer, random = [batch.reset(0)], Racer(), Random()
    is_random = np.random.default_rng(0).random((_PROBE_STEPS, _PROBE_GAMES)) < _PROBE_NOISE
    for strays in is_random:
        turns = turns_at(steps[-1], rows, options)
        steps.append(batch.step(np.where(strays, random.act(turns), racer.act(turns))))
    observation, mask, uniform = (
        np.concatenate([getattr(step, name) for step in steps[::3]])
        for name in ("observation", "action_mask", "uniform")
    )
    return Turns(observation, mask, uniform, options=options)

"""Improves on a base agent by the values of its moves."""

from collections.abc import Callable

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._base.settings import whole_number
from dackel_env._base.terms import LAYING

from .._core.turns import Agent, Turns
from .._neural.agent import NeuralAgent
from .._neural.policy import sample
from .._scripted.base import Tally
from .judge import MAX_WORLDS, Judge, strongest_for, without_glimpses
from .player import Player
from .worlds import options_of

BUDGET = 192
# A sure gain of 1 / STEP in win share makes a move e times as likely.
STEP = 2000.0
# How far the true values of a decision's moves are expected to lie apart.
SPREAD = 0.01
# Few worlds may agree by chance, so their squared deviations are taken to sum to this much more.
UNSEEN_NOISE = 0.25
# A move that the base makes less often than this is not worth its rollouts.
RARE = 1e-3
# The chance that is granted to a move which the base never makes.
FLOOR = 1e-5

Factory = Callable[[], Agent]


class Search:
    """Tilts its base's policy towards the moves that do better in sampled worlds.

    A move is drawn in proportion to `policy × exp(STEP × gain)`. A gain counts only as far as it
    stands out from its noise, so with a small budget this plays as its base does. The looks are
    left to the base.

    Args:
        base: Makes the agent to improve on. By default, the strongest that knows the game.
        budget: The rollouts per decision, shared evenly among the moves that are tried.
        opponents: Makes the agent that the other seats are taken to be. By default, the base.
    """

    # The glimpses that it adds up are all that it keeps, and no exact answer has glimpses.
    has_memory = False

    def __init__(
        self, base: Factory | None = None, budget: int = BUDGET, opponents: Factory | None = None
    ) -> None:
        self._budget = integer("budget", whole_number(budget), 2, MAX_WORLDS)
        self._base = _player_of(base, "base")
        self._opponents = _player_of(opponents, "opponents")
        self._judges: dict[Options, Judge] = {}
        self._tally = Tally()

    def act(self, turns: Turns) -> Array:
        return sample(self.policies(turns)[1], turns.uniform)

    def policies(self, turns: Turns) -> tuple[Array, Array]:
        """The base's policy, and what the worlds of `turns.uniform` make of it: rows × 23."""
        turns = self._with_recall(turns)
        judge = self._judge_for(options_of(turns))
        base = _policy_of(judge.player, turns)
        tried = turns.action_mask & ((base > RARE) | (base == 0))
        counts, improved = tried.sum(1) * (turns.view["phase"] >= LAYING), base.copy()
        for count in np.unique(counts[counts > 1]):
            wanted, worlds = tried & (counts == count)[:, None], max(self._budget // count, 1)
            for rows, outcomes in judge.outcomes(turns, wanted, worlds):
                prior = np.where(tried[rows], base[rows].clip(FLOOR), base[rows])
                improved[rows] = tilted(prior, outcomes)
        return base, improved

    def _with_recall(self, turns: Turns) -> Turns:
        """In glimpse mode, the decisions of a seat that adds up its glimpses."""
        if not turns.view["glimpse"].any():
            return turns
        options, base = turns.options, self._base and self._base.agent
        if isinstance(base, NeuralAgent) and base.trained_on.glimpse:
            raise DackelError("search adds up glimpses, so its base must not be trained on them")
        recalling = turns.take(slice(None))
        recalling.observation = self._tally.observation(turns)
        recalling.options = options and without_glimpses(options)
        return recalling

    def _judge_for(self, options: Options) -> Judge:
        if options not in self._judges:
            base = self._base or Player(strongest_for(options), "the base of search")
            self._judges[options] = Judge(base, self._opponents)
        return self._judges[options]


def tilted(prior: Array, outcomes: Array) -> Array:
    """The policy after one step. A move without outcomes counts as gaining nothing."""
    is_tried, worlds = ~np.isnan(outcomes[..., :1]), outcomes.shape[2]
    weights, outcomes = prior[..., None] * is_tried, np.nan_to_num(outcomes)
    usual = (weights * outcomes).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    gains = (outcomes - usual) * is_tried
    noise = (gains.var(2) + UNSEEN_NOISE / worlds) / worlds
    logits = STEP * gains.mean(2) * SPREAD**2 / (SPREAD**2 + noise)
    odds = prior * np.exp(logits - logits.max(1, keepdims=True))
    policy: Array = odds / odds.sum(1, keepdims=True)
    return policy


def _policy_of(player: Player, turns: Turns) -> Array:
    """A subclass may not play by the `probabilities` that it inherits. Then `act` counts."""
    probs, rows, actions = player.probs(turns), np.arange(len(turns)), player.act(turns)
    if (differs := probs[rows, actions] == 0).any():
        probs[differs] = 0
        probs[rows[differs], actions[differs]] = 1
    return probs


def _player_of(factory: Factory | None, keyword: str) -> Player | None:
    if factory is not None and not callable(factory):
        raise DackelError(f"{keyword} must be a function that makes an agent, not {brief(factory)}")
    return factory and Player(factory(), f"the {keyword} of search")

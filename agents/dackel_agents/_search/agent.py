"""The agent `search`, which improves on a base agent by the values of its moves."""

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
# The prior standard deviation of a move's true gain, as a share of the win.
SPREAD = 0.01
# A few worlds may agree by luck, so this is added to the sum of their squared deviations.
UNSEEN_NOISE = 0.25
# A move that the base makes less often than this is not worth its rollouts.
RARE = 1e-3
# A move that the base never makes is tried too, and starts from this probability.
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

    # It remembers only the sum of its glimpses. In glimpse mode, `Traits` finds that out by itself.
    has_memory = has_own_randomness = False
    reads_history = True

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
        """Return the base's policy and the improved one, each rows × 23."""
        turns = self._with_recall(turns)
        judge = self._judge_for(options_of(turns))
        base = _policy_of(judge.player, turns)
        tried = turns.action_mask & ((base > RARE) | (base == 0))
        tried[turns.view["phase"] < LAYING] = False
        counts, improved = tried.sum(1), base.copy()
        for count in np.unique(counts[counts > 1]):
            wanted, worlds = tried & (counts == count)[:, None], max(self._budget // count, 1)
            for rows, shares, *_ in judge.outcomes(turns, wanted, worlds):
                prior = np.where(tried[rows], base[rows].clip(FLOOR), base[rows])
                improved[rows] = _tilted(prior, shares)
        return base, improved

    def _with_recall(self, turns: Turns) -> Turns:
        """In glimpse mode, replace each glimpse by the sum of this round's glimpses."""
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
            self._judges[options] = Judge(options, base, self._opponents)
        return self._judges[options]


def _tilted(prior: Array, outcomes: Array) -> Array:
    """Shift `prior` towards the moves with better outcomes. An untried move gains nothing."""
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
    """Return the base's policy. Where `act` contradicts inherited `probabilities`, `act` counts."""
    # The base gets copies, since it may write into its turns.
    rows = np.arange(len(turns))
    probs, actions = player.probs(turns.take(rows)), player.act(turns.take(rows))
    if (differs := probs[rows, actions] == 0).any():
        probs[differs] = 0
        probs[rows[differs], actions[differs]] = 1
    return probs


def _player_of(factory: Factory | None, keyword: str) -> Player | None:
    if factory is not None and not callable(factory):
        raise DackelError(f"{keyword} must be a function that makes an agent, not {brief(factory)}")
    return factory and Player(factory(), f"the {keyword} of search")

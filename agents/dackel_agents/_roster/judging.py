"""The public functions for worlds and values, which take agents as users name them."""

from collections.abc import Callable, Collection
from typing import Any

from dackel_env import Batch, DackelError, GameRecord, Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._shared import MAX_GAMES, batch_of

from .._core.turns import Turns
from .._search.hindsight import JudgedGame, judge_game
from .._search.judge import Judge, count_of_worlds, strongest_for
from .._search.player import Player
from .._search.worlds import options_of, worlds_of
from .build import agent_from

WORLDS = 64


def sample_worlds(turns: Turns, n: int, opponents: Any = None) -> Batch:
    """Sample whole games that fit each decision, and the opponents' moves in its round.

    Args:
        turns: The decisions. A row's worlds depend on that row alone, and `uniform` is their seed.
        n: How many equally likely games each row gets. They follow each other in the batch, and
            the seat that decides is seat 0 in all of them.
        opponents: An agent without a memory, or what `load` takes: how the other seats are taken
            to play. By default it is the strongest built-in agent in this game, which is
            `champion-2` in the printed one.

    Returns:
        A batch of `len(turns) * n` games.

    Example:
        >>> step = Batch(4).reset(seed=7)
        >>> worlds = sample_worlds(Turns(step.observation, step.action_mask, step.uniform), 10)
        >>> len(worlds), bool((worlds.observe(0)[10:20] == step.observation[1]).all())
        (40, True)
    """
    options, n = options_of(_checked(turns)), count_of_worlds("n", n)
    integer("the number of games", len(turns) * n, 1, MAX_GAMES)
    player = _player(opponents, options, "the opponents").tried_out(options)
    return batch_of(worlds_of(turns, n, player, options).games, options)


def action_values(turns: Turns, judge: Any = None, worlds: int = WORLDS) -> Array:
    """Estimate each move's share of the win, if the judge plays all seats from then on.

    The first call for a judge and a game takes a few seconds, to fit a value that is then cached.

    Args:
        turns: The decisions. Without `turns.round`, they are taken to be in the first round.
        judge: An agent without a memory, or what `load` takes. By default it is the strongest
            built-in agent in this game: `champion-2` in the printed one, and in a small one
            `nash`, whose values are exact.
        worlds: In how many games from `sample_worlds` each move is played.

    Returns:
        float64, rows × 23, with NaN for the illegal actions.

    Example:
        >>> batch = Batch(4, preset="tiny")
        >>> step = batch.reset(seed=7)
        >>> turns = Turns(step.observation, step.action_mask, step.uniform, options=batch.options)
        >>> action_values(turns).shape
        (4, 23)
    """
    options = options_of(_checked(turns))
    return judge_for(judge, options).values(turns, count_of_worlds("worlds", worlds))


def judged_game(
    record: GameRecord,
    judge: Any = None,
    worlds: int = WORLDS,
    seats: Collection[int] | None = None,
    progress: Callable[[float], None] | None = None,
) -> JudgedGame:
    """Find what the moves of `seats` cost, and each seat's chance to win along the game.

    `progress` is called from time to time with the share of the work that is done.
    """
    worlds = count_of_worlds("worlds", worlds)
    return judge_game(record, judge_for(judge, record.options), worlds, seats, progress=progress)


def judge_for(given: Any, options: Options) -> Judge:
    return Judge(options, _player(given, options, "the judge"))


def _player(given: Any, options: Options, role: str) -> Player:
    return Player(strongest_for(options) if given is None else agent_from(given), role)


def _checked(turns: Turns) -> Turns:
    if not isinstance(turns, Turns):
        raise DackelError(f"turns must be a dackel_agents.Turns, not {brief(turns)}")
    return turns

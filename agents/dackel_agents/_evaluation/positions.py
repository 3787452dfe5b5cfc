"""Single positions with the value of every move, to train and score a language model on."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from dackel_env import (
    Batch,
    DackelError,
    Options,
    describe,
    describe_rules,
    move_name,
    parse_action,
)
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.errors import brief
from dackel_env._shared import options_from

from .._core.table import Table
from .._core.turns import Turns, rounds_over
from .._roster.build import agent_from
from .._roster.judging import WORLDS, action_values
from .._search.judge import strongest_for
from .._text import prompts

MAX_POSITIONS = 1_000_000
NO_MOVE_REWARD = -1.0
_GAMES_AT_ONCE = 1024
# The search for positions ends after this many batches of games in a row without a new one.
_FRUITLESS_BATCHES = 20
# The deciding seat plays this share of its moves at random, as a model in training would.
_RANDOM_SHARE = 0.3
_ONE_TEST_POSITION_IN = 10
_SAME_VALUE = 1e-9

Position = dict[str, Any]


class _Decision(NamedTuple):
    observation: Array
    mask: Array
    round: int
    uniform: float
    """This random number seeds the sampled worlds behind the decision's values."""


def positions(
    n: int,
    options: Options | None = None,
    *,
    seed: int = 0,
    split: Literal["train", "test"] | None = None,
    short_prompt: bool = False,
    judge: Any = None,
    worlds: int = WORLDS,
    **keywords: Any,
) -> list[Position]:
    """Draw different positions with the value of every legal move, to train or score a model on.

    Each position comes from a game of its own, in which the judge plays all seats, except that the
    deciding seat makes 30% of its moves at random. Positions in which all moves have the same
    value are left out. With a larger `n`, the list begins with the same positions.

    Args:
        n: How many positions to return.
        options: The game. Its keywords, such as `preset="small"`, may be given instead.
        seed: The same seed gives the same positions.
        split: `"train"` or `"test"`, which never share a position, under any seeds. A tenth of a
            game's positions are for testing. By default, both kinds are drawn.
        short_prompt: As for `TextAgent`. It changes only the prompts.
        judge: As for `action_values`. In a small game the default judge's values are exact.
        worlds: As for `action_values`.

    Returns:
        A dict for each position, as `datasets.Dataset.from_list` takes them. `prompt` is the chat
        that a tournament would send. `values` maps each legal move's text to its expected win
        share. `best` is the text of the best move, and `completion` is a chat reply that says it.

    Example:
        >>> row = positions(10, preset="tiny")[0]
        >>> row["values"][row["best"]] == max(row["values"].values())
        True
    """
    n = integer("n", n, 1, MAX_POSITIONS)
    if split not in (None, "train", "test"):
        raise DackelError(f"split must be 'train', 'test' or None, not {brief(split)}")
    options = options_from(options, keywords)
    if options.glimpse:
        raise DackelError(
            "there are no single positions in glimpse mode, where a prompt holds the model's own "
            "earlier replies. Set glimpse=False"
        )
    rules = describe_rules(options, prompts.is_short(short_prompt))
    decisions = _new_decisions(options, judge, integer("seed", seed, 0, 2**64 - 1), split)
    rows: list[Position] = []
    while len(rows) < n:
        some = list(itertools.islice(decisions, min(n - len(rows), _GAMES_AT_ONCE)))
        if not some:
            raise DackelError(
                f"only {len(rows):,} of {n:,} different positions were found. "
                "Ask for fewer, or choose a larger game"
            )
        observations, masks, rounds, uniform = map(np.array, zip(*some, strict=True))
        turns = Turns(observations, masks, uniform, options=options, round=rounds)
        values = action_values(turns, judge, worlds)
        for observation, mask, row in zip(observations, masks, values, strict=True):
            if np.ptp(row[mask]) > _SAME_VALUE:
                prompt = f"{rules}\n\n{prompts.question(observation, mask, short_prompt)}"
                rows.append(_position(prompt, mask, row))
    return rows


def move_reward(
    completions: Sequence[Any], values: Sequence[Mapping[str, float | None]], **columns: Any
) -> list[float]:
    """Reward each completion with the value of its move. TRL's trainers take this function.

    Args:
        completions: The model's replies, each as a text or as a list of chat messages.
        values: For each completion, the `values` of its row of `positions`.
        **columns: Whatever else the trainer passes is ignored.

    Returns:
        The expected win share of each move, from 0 to 1. A completion that does not end in a
        legal move earns −1.

    Example:
        >>> move_reward(["I pass.", "lay pig"], values=[{"lay dog": 0.75, "pass": 0.25}] * 2)
        [0.25, -1.0]
    """
    if len(completions) != len(values):
        raise DackelError(f"{len(completions)} completions for {len(values)} positions")
    found = map(value_of, completions, values)
    return [NO_MOVE_REWARD if value is None else value for value in found]


def value_of(completion: Any, values: Mapping[str, float | None]) -> float | None:
    """Return the value of the completion's move, or None if it names no legal move."""
    match completion:
        case (str() | None as text) | [*_, {"content": str() | None as text}]:
            pass
        case _:
            raise DackelError(f"a completion is a text or a list of messages: {brief(completion)}")
    try:
        return values.get(move_name(parse_action(text or "")))
    except DackelError:
        return None


def _position(prompt: str, mask: Array, values: Array) -> Position:
    legal = np.flatnonzero(mask).tolist()
    best = move_name(int(np.nanargmax(values)))
    return {
        "prompt": [{"role": "user", "content": prompt}],
        "completion": [{"role": "assistant", "content": best}],
        "values": {move_name(action): float(values[action]) for action in legal},
        "best": best,
    }


def _new_decisions(
    options: Options, judge: Any, seed: int, split: str | None
) -> Iterator[_Decision]:
    """Yield decisions of the split that differ from all earlier ones, until none turns up."""
    rng = np.random.default_rng(seed)
    agents = [
        strongest_for(options) if judge is None else agent_from(judge)
        for _ in range(options.num_players)
    ]
    table = Table(Batch(_GAMES_AT_ONCE, options, autoreset=False), agents)
    known: set[str] = set()
    fruitless = 0
    while fruitless < _FRUITLESS_BATCHES:
        fruitless += 1
        for decision in _one_decision_per_game(table, rng):
            # The short text says less, so positions that differ in it differ in both prompts.
            text = describe(decision.observation, decision.mask, short=True)
            if text not in known and split in (None, _split_of(text)):
                known.add(text)
                fruitless = 0
                yield decision


def _split_of(text: str) -> str:
    """Assign a position by its text alone, so that it is in the same split under every seed."""
    number = int.from_bytes(hashlib.sha256(text.encode()).digest())
    return "train" if number % _ONE_TEST_POSITION_IN else "test"


def _one_decision_per_game(table: Table, rng: np.random.Generator) -> Iterator[_Decision]:
    """Play a batch of new games. From each, draw one unforced decision of one random seat."""
    games = len(table.batch)
    step = table.reset(seeds=rng.integers(2**63, size=games))
    seats = rng.integers(table.batch.options.num_players, size=games)
    observations, masks = step.observation.copy(), step.action_mask.copy()
    choices, rounds = np.zeros((2, games), np.int64)
    while (step.seat >= 0).any():
        is_choice = (step.seat == seats) & (step.action_mask.sum(1) > 1)
        choices += is_choice
        # Reservoir sampling: a game's k-th choice replaces the kept one with probability 1/k.
        keep = is_choice & (rng.random(games) * choices < 1)
        observations[keep], masks[keep] = step.observation[keep], step.action_mask[keep]
        rounds[keep] = rounds_over(table.batch, step, np.arange(games), keep)
        is_random = is_choice & (rng.random(games) < _RANDOM_SHARE)
        random_moves = (rng.random(masks.shape) * step.action_mask).argmax(1)
        step = table.step(np.where(is_random, random_moves, table.decide()))
    kept = np.flatnonzero(choices)
    return map(_Decision, observations[kept], masks[kept], rounds[kept], rng.random(len(kept)))

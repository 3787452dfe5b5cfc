"""Scores a language model on single positions, at one call each."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.errors import brief

from .._roster.build import load
from .._text.agent import TextAgent
from .._text.outcomes import Prompt
from .._text.replies import Replies, claim_replies
from .positions import Position, value_of
from .tournament.statistics.intervals import Interval, share_with_interval


@dataclass(frozen=True)
class PositionScore:
    """What `score_positions` returns."""

    cost: float
    """The mean win share that a move lost against the best one. An illegal move costs as much as
    a random legal one, which is what a tournament would play for it."""
    cost_ci95: Interval
    illegal_rate: float
    """The share of the positions in which the reply was no legal move."""
    illegal_ci95: Interval
    random_cost: float
    """The mean cost of a random legal move in the same positions."""
    costs: list[float] = field(repr=False)
    """The cost in each position. Subtract two models' lists to compare them in pairs."""

    def __str__(self) -> str:
        return (
            f"cost {_percent(self.cost, self.cost_ci95)}, "
            f"illegal moves {_percent(self.illegal_rate, self.illegal_ci95)}, "
            f"in {len(self.costs):,} positions; random moves cost {self.random_cost:.1%}"
        )


def score_positions(
    model: Any, rows: Iterable[Position], out: str | PathLike[str] | None = None
) -> PositionScore:
    """Ask a language model for one move in each position, and measure what its moves cost.

    Unlike in a tournament, a reply without a legal move gets no second attempt.

    Args:
        model: A `TextAgent`, a spec such as `llm,model=…,url=…`, or a list with a finished
            completion for each position.
        rows: Positions from `positions`. Their prompts are sent as they are.
        out: A file in which each reply is stored as it arrives, so that none is asked for twice.
            The model then needs a name.

    Example:
        >>> rows = positions(20, preset="tiny")
        >>> score_positions([row["best"] for row in rows], rows).cost
        0.0
        >>> score_positions(TextAgent(lambda prompt: "Woof!"), rows).illegal_rate
        1.0
    """
    rows = list(rows)
    if not rows:
        raise DackelError("there is no position to score")
    prompts, values = zip(*map(_prompt_and_values, rows), strict=True)
    replies = model if isinstance(model, list | tuple) else _replies(model, prompts, out)
    if len(replies) != len(rows):
        raise DackelError(f"{len(replies)} completions for {len(rows)} positions")
    chosen = np.array([*map(value_of, replies, values)], float)
    best = np.array([max(each.values()) for each in values])
    at_random = np.array([np.mean([*each.values()]) for each in values])
    is_illegal = np.isnan(chosen)
    costs = best - np.where(is_illegal, at_random, chosen)
    return PositionScore(
        *share_with_interval(costs),
        *share_with_interval(is_illegal.astype(float)),
        random_cost=float(np.mean(best - at_random)),
        costs=costs.tolist(),
    )


def _prompt_and_values(row: object) -> tuple[Prompt, dict[str, float]]:
    match row:
        case {"prompt": [{"content": str(text)}], "values": dict(values)}:
            # A `datasets.Dataset` fills in None for the moves that are legal only in other rows.
            legal = {move: value for move, value in values.items() if value is not None}
            return Prompt(hashlib.sha256(text.encode()).hexdigest()[:32], "", text), legal
    raise DackelError(f"expected a row of positions, not {brief(row)}")


def _replies(
    model: Any, prompts: Sequence[Prompt], out: str | PathLike[str] | None
) -> list[str | None]:
    """Return the model's finished answer to each prompt, or None where it gave none."""
    agent = load(model) if isinstance(model, str) else model
    if not isinstance(agent, TextAgent):
        raise DackelError(f"expected TextAgent(ask), a spec of llm or a list, not {brief(model)}")
    store = Replies(None) if out is None else _open_store(Path(out), agent.model)
    store.models = (agent.model,)
    attempts = agent.asker.attempts(prompts, store)
    return [None if attempt.refusal else attempt.reply for attempt in attempts]


def _open_store(path: Path, model: str | None) -> Replies:
    if model is None:
        raise DackelError('stored replies need the name of their model: TextAgent(ask, model="…")')
    if path.is_dir() or (path.exists() and path.stat().st_size and not Replies(path).calls):
        raise DackelError(f"{path} exists, and is no file of stored replies")
    claim_replies(path, (model,), is_vouched_for=False)
    return Replies(path)


def _percent(share: float, interval: Interval) -> str:
    return f"{share:.1%} ({interval[0]:.1%} to {interval[1]:.1%})"

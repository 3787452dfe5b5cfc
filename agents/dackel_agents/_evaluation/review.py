"""`review`, which finds what each move of some recorded games cost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dackel_env import DackelError, GameRecord, Options, move_name
from dackel_env._base.arrays import Array
from dackel_env._base.terms import EXTRA, HIDE, JOKERS, LAYING, NOBODY, PASS

from .._output.progress import progress_bar
from .._output.tables import csv_text, write_csv
from .._play.participants.records import each_record
from .._roster.judging import WORLDS, judge_for
from .._search.hindsight import JudgedGame, judge_game
from .._search.judge import Judge, count_of_worlds

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("look", "lay", "hide", "extra", "pass", "jokers", "illegal")
MOVE = np.dtype(
    [
        ("game", np.int64),
        ("move", np.int64),
        ("seat", np.int64),
        ("action", np.int64),
        ("best", np.int64),
        ("cost", np.float64),
        ("raw_cost", np.float64),
        ("error", np.float64),
        ("chance", np.float64),
        ("kind", object),
        ("agent", object),
        ("is_person", bool),
        ("label", object),
        ("is_mistake", bool),
        ("moment", object),
        ("reason", object),
    ]
)
_NORMAL_95 = 1.96


class MeanCost(NamedTuple):
    """The mean cost of some moves."""

    moves: int
    cost: float
    noise: float
    """Half the width of the 95% interval. It holds for these very moves, not for other games."""


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """The result of `review`. Every cost in it is a share of the win."""

    moves: Array
    """A structured array with a row for each move that was a choice.

    `game` and `move` index the records and their `actions`. `cost` is what `action` lost against
    `best`, with the standard error `error`. `raw_cost` is the same before negative figures are
    raised to 0, so take means of that. `is_mistake` marks the costs that stand out from the noise,
    and only those have a `reason`. `chance` is the seat's chance to win with its move.
    """
    left_out: tuple[int, ...] = ()
    """The indices of the games that have no row in `moves`, since no move in them was a choice."""

    def to_frame(self) -> "pd.DataFrame":
        """Return the moves as a `pandas.DataFrame`."""
        import pandas as pd

        return pd.DataFrame(self.moves)

    def write_csv(self, path: str | PathLike[str]) -> None:
        """Write the moves to a CSV file, with the actions' names beside their ids."""
        names = [*(MOVE.names or ()), "action_name", "best_name"]
        write_csv(Path(path), [names, *map(_csv_line, self.moves)])

    def __repr__(self) -> str:
        games = len(np.unique(self.moves["game"]))
        total = games + len(self.left_out)
        return f"<Review of {len(self.moves):,} moves in {games:,} of {total:,} games>"


def review(
    records: GameRecord | Iterable[GameRecord] | str | PathLike[str],
    judge: Any = None,
    worlds: int = WORLDS,
    progress: bool = False,
) -> Review:
    """Judge each move of some games by what its seat could know.

    Args:
        records: Games, one game, or the path of a file of them. Their agents are not loaded.
        judge: The agent that plays on from each move, as for `action_values`.
        worlds: The size of a batch of worlds. Each move gets at least one batch, and more go to
            the moves whose cost is still open. A game's budget grows in proportion.
        progress: Whether to show progress on standard error.

    Returns:
        A `Review`, with a row for each move that was a choice.

    Example:
        >>> game = dackel_env.env(preset="tiny")
        >>> game.reset(seed=7)
        >>> game.step(dackel_env.Action.PASS)
        >>> review([game.record()]).to_frame()[["move", "action"]].values.tolist()
        [[0, 18]]
    """
    worlds, games = count_of_worlds("worlds", worlds), list(each_record(records))
    if not games:
        raise DackelError("there is no game to review")
    judges: dict[Options, Judge] = {}
    rows: list[tuple[Any, ...]] = []
    left_out = []
    with progress_bar("reviewing", len(games), "games", progress) as show:
        for number, record in enumerate(games):
            if record.options not in judges:
                judges[record.options] = judge_for(judge, record.options)
            try:
                judged = judge_game(
                    record,
                    judges[record.options],
                    worlds,
                    with_chances=False,
                    progress=lambda done, before=number: show(before + done, ""),  # type: ignore[misc]
                )
            except DackelError as error:
                raise DackelError(f"game {number + 1} of {len(games)}: {error}") from None
            rows += _rows_of(number, record, judged)
            if (judged.best == NOBODY).all():
                left_out.append(number)
            show(number + 1, "")
    return Review(np.array(rows, MOVE), tuple(left_out))


def by_player(moves: Array) -> Iterator[Array]:
    """Yield the moves of each agent, or each labelled person, in each seat."""
    players = moves[["seat", "agent", "label"]].tolist()
    for player in sorted(set(players)):
        yield moves[[each == player for each in players]]


def mean_costs(moves: Array) -> dict[str, MeanCost]:
    """Return the mean cost of each kind of decision, and under "all" that of every move."""
    groups = {kind: moves[moves["kind"] == kind] for kind in KINDS} | {"all": moves}
    return {
        kind: MeanCost(len(some), some["raw_cost"].mean(), noise_of(some))
        for kind, some in groups.items()
        if len(some)
    }


def noise_of(moves: Array) -> float:
    """Return half the width of the 95% interval for the mean cost of one or more moves."""
    return float(_NORMAL_95 * np.sqrt(np.sum(moves["error"] ** 2)) / np.size(moves))


def _rows_of(number: int, record: GameRecord, judged: JudgedGame) -> Iterator[tuple[Any, ...]]:
    # Where a language model's last reply was refused, the record holds a random move instead.
    refusals = {each.move: each.refusal for each in record.exchanges}
    for move in np.flatnonzero(judged.best != NOBODY).tolist():
        seat, action = judged.seats[move], record.actions[move]
        person = record.people[seat]
        yield (
            *(number, move, seat, action, judged.best[move]),
            *(judged.cost[move], judged.raw_cost[move], judged.error[move]),
            judged.values[move, action],
            "illegal" if refusals.get(move) else _kind_of(judged.phases[move], action),
            record.agents[seat],
            person is not None,
            "" if person is None else person.label or person.visitor or "",
            *(judged.is_mistake[move], judged.moments[move], judged.reasons[move]),
        )


def _kind_of(phase: int, action: int) -> str:
    if phase != LAYING:
        return "jokers" if phase == JOKERS else "look"
    return {PASS: "pass", EXTRA: "extra"}.get(action, "hide" if action >= HIDE else "lay")


def _csv_line(move: Any) -> list[Any]:
    cells = [round(cell, 5) if isinstance(cell, float) else cell for cell in move.tolist()]
    cells = [csv_text(cell) if cell and isinstance(cell, str) else cell for cell in cells]
    return [*cells, move_name(move["action"]), move_name(move["best"])]

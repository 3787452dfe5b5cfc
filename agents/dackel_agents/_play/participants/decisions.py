"""A table with one row for each decision that a person made."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from dackel_env import Action, DackelError, GameRecord, Phase, view
from dackel_env._render import move_name
from dackel_env._shared import Look, Person, latest_settlement

from .records import Records, games_with_people

if TYPE_CHECKING:
    import pandas

_COLUMN_TYPES = {
    "participant": "string",
    "condition": "string",
    "game": "int64",
    "round": "int64",
    "phase": "string",
    "time": "datetime64[us, UTC]",
    "move": "string",
    "reaction_time": "float64",
    "interrupted": "boolean",
    "ended": "bool",
    "reward": "float64",
    "seed": "uint64",
}


class _Decision(NamedTuple):
    round: int
    phase: Phase
    move: str
    time: datetime | None = None
    reaction_time: float | None = None
    interrupted: bool | None = None


def decisions(records: Records) -> "pandas.DataFrame":
    """Return a data frame with one row for each decision that a person made.

    A decision is a card, a pass, a special card, or the call with which a person ends a look.
    Practice games are left out, and a game that is given twice counts once.

    Args:
        records: A game record or a file of them, or a list of either.

    Returns:
        The columns `participant`, `condition`, `game` and `round` (both counted from 1), `phase`,
        `time` (in UTC), `move`, `reaction_time` (in seconds) and `interrupted` describe the
        decision. `ended`, the person's `reward` and the `seed` describe its game. A value that an
        older record does not have is missing.

    Example:
        ```python
        table = decisions("study.jsonl")
        table[~table.interrupted].groupby("condition").reaction_time.median()
        ```
    """
    import pandas  # It is slow to load, and nothing else needs it.

    if not (games := games_with_people(records)):
        raise DackelError("no person played in these records; they come from dackel play --save")
    rows = []
    games_played: Counter[str | None] = Counter()
    for game in games:
        for seat, person in enumerate(game.people):
            if person is None or person.practice:
                continue
            games_played[person.participant] += 1
            of_game = {
                "participant": person.participant,
                "condition": person.condition,
                "game": games_played[person.participant],
                "ended": game.ended,
                "reward": game.rewards[seat],
                "seed": game.seed,
            }
            for decision in sorted(_decisions_in(game, seat, person), key=_moment):
                rows.append(of_game | decision._asdict() | {"phase": decision.phase.name.lower()})
    table = pandas.DataFrame(rows, columns=list(_COLUMN_TYPES), dtype=object)
    return table.astype(_COLUMN_TYPES)


def _moment(decision: _Decision) -> tuple[int, Phase]:
    return decision.round, decision.phase


def _decisions_in(game: GameRecord, seat: int, person: Person) -> Iterator[_Decision]:
    """Yield the person's moves after the looks, and then their calls."""
    reactions = {reaction.move: reaction for reaction in person.reactions}
    start_seats = {}
    for index, env in enumerate(game.replay()):
        table = view(env.state())
        number, phase = latest_settlement(env).rounds_ended + 1, Phase(table["phase"])
        start_seats[number] = table["start_seat"]
        if index < len(game.actions) and table["turn"] == seat and phase >= Phase.LAYING:
            move = move_name(game.actions[index])
            if timing := reactions.get(index):
                yield _Decision(
                    number, phase, move, timing.time, timing.seconds, timing.interrupted
                )
            else:
                yield _Decision(number, phase, move)
    # The actions do not show a call in a look's last tick, so calls are read from the looks.
    longest = game.options.max_look * (person.tick or 0)
    for look in person.looks:
        call = _call_ending(look)
        may_call = start_seats.get(look.round) == seat and game.options.looks is None
        is_over = _moment(call) < (number, phase)
        if may_call and is_over and look.seconds < round(longest, 3):
            yield call


def _call_ending(look: Look) -> _Decision:
    phase = Phase.HAND_LOOK if look.at == "hand" else Phase.DICE_LOOK
    time = look.time + timedelta(seconds=look.seconds) if look.time else None
    return _Decision(
        look.round, phase, move_name(Action.STOP), time, look.seconds, look.interrupted
    )

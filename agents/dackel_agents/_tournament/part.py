"""One unit of a tournament's work: a line-up in all its rotations, on some deals."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, GameRecord, Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import EXTRA, HIDE, JOKER, NOBODY, PASS
from dackel_env._engine.game import GAME
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import record_at
from dackel_env._shared import changed, games_in, profiles_by_seat, record_line, records_of

from .._specs.parcel import Parcel
from .._table import AgentError, Table, win_shares
from .._turns import Agent
from .config import Entrant
from .lineups import LineUp, rotations

_MOVE_COUNTS = ("decisions", "cards_laid", "specials_used")
_DECISIONS, _CARDS_LAID, _SPECIALS_USED = range(len(_MOVE_COUNTS))


def game_row(seats: int) -> np.dtype[Any]:
    per_game = {
        "deal": "i4",
        "game_seed": "u8",
        "start_seat": "i1",
        "rounds": "i4",
        "truncated": "?",
    }
    per_seat = {"agent": "i2", "win_share": "f8", "cards_left": "i1"}
    per_seat |= dict.fromkeys(("decisions", "cards_laid", "failures", "specials_used"), "i4")
    return np.dtype(
        [*per_game.items(), *((name, kind, (seats,)) for name, kind in per_seat.items())]
    )


@dataclass(frozen=True)
class Part:
    line_up: LineUp
    deals: range
    seeds: Array
    entrants: dict[int, Entrant]
    options: Options
    recorded: int  # how many of the first deals get records
    parcels: dict[int, Parcel] = field(default_factory=dict)

    @property
    def name(self) -> str:
        line_up, deals = "-".join(map(str, self.line_up)), self.deals
        return f"{line_up}_{deals.start}_{deals.step}_{len(deals)}"


class Played(NamedTuple):
    games: Array
    timing: Array  # seconds and timed decisions, by place in the line-up
    records: bytes


class Failure(NamedTuple):
    agent: int
    cause: str
    game_seed: int
    seat: int
    seating: LineUp


def play_part(part: Part) -> Played | Failure:
    with tempfile.TemporaryDirectory(prefix="dackel-") as folder:
        agents: list[Agent] = []
        for seat, who in enumerate(part.line_up):
            parcel = part.parcels.get(who)
            try:
                agents.append(
                    (parcel.unpack(Path(folder)) if parcel else part.entrants[who].spec).build()
                )
            except DackelError as error:
                return Failure(who, str(error), int(part.seeds[0]), seat, part.line_up)
        results, timing = [], np.zeros((len(agents), 2))
        for by, seating in enumerate(rotations(part.line_up)):
            try:
                results.append(_play(part, seating, agents[by:] + agents[:by]))
            except AgentError as error:
                return Failure(
                    seating[error.seat], error.cause, error.game_seed, error.seat, seating
                )
            timing += np.roll(results[-1].timing, by, 0)
    games = np.concatenate([result.games for result in results])
    return Played(games, timing, b"".join(result.records for result in results))


def _play(part: Part, seating: LineUp, agents: Sequence[Agent]) -> Played:
    options, seated = part.options, [part.entrants[who] for who in seating]
    if any(entrant.memory for entrant in seated):
        defaults = zip(seated, profiles_by_seat(options), strict=True)
        options = changed(options, memory=[entrant.memory or other for entrant, other in defaults])
    batch = Batch(len(part.seeds), autoreset=False, **options.model_dump())
    table = Table(batch, agents)
    step = table.reset(seeds=part.seeds)

    games = np.zeros(len(batch), game_row(len(seating)))
    games["deal"], games["game_seed"], games["agent"] = part.deals, part.seeds, seating
    games["start_seat"] = view(batch.observe(0))["start_seat"]
    counts = np.zeros((len(batch), len(seating), len(_MOVE_COUNTS)), np.int32)
    moves = []
    rewards = np.zeros((part.recorded, len(seating)))
    while step.seat.max() != NOBODY:
        actions = table.decide()
        _count(games_in(batch), step.seat, actions, counts)
        moves.append(actions[: part.recorded].astype(np.int8))
        step = table.step(actions)
        rewards += step.rewards[: part.recorded]

    ended = records_of(games_in(batch))
    games["rounds"], games["failures"] = ended["round"], ended["failures"][:, : len(seating)]
    games["win_share"] = win_shares(batch)
    games["cards_left"] = view(batch.observe(0))["cards_left"][:, : len(seating)]
    games["truncated"] = games["cards_left"].min(-1) > options.goal
    for place, name in enumerate(_MOVE_COUNTS):
        games[name] = counts[..., place]
    records = (
        GameRecord(
            options=options,
            seed=int(part.seeds[game]),
            agents=[entrant.name for entrant in seated],
            actions=history[: games["decisions"][game].sum()],
            rewards=rewards[game],
        )
        for game, history in enumerate(np.stack(moves, 1))
    )
    return Played(games, table.timing, b"".join(map(record_line, records)))


@kernel
def _count(games: Array, seats: Array, actions: Array, counts: Array) -> None:
    """Count the actions that are about to be taken."""
    for row in range(len(games)):
        game, seat, action = record_at(games[row], GAME), seats[row], actions[row]
        if seat != NOBODY:
            counts[row, seat, _DECISIONS] += 1
            counts[row, seat, _CARDS_LAID] += action < PASS
            counts[row, seat, _SPECIALS_USED] += (HIDE <= action < PASS) | (action == EXTRA)
            counts[row, seat, _SPECIALS_USED] += (action == JOKER) * game.settled_bare[seat]

"""One unit of a tournament's work: a line-up in all its rotations, on some deals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, GameRecord, Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import EXTRA, HIDE, JOKER, NOBODY, PASS
from dackel_env._engine.game import GAME
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import record_at
from dackel_env._shared import games_in, record_line, records_of

from ..._code.watch import Watched, watched, watching
from ..._core.table import AgentError, Table, win_shares
from ..._core.turns import Agent
from ..._roster.memory import with_memories
from ..._workers.worker import Crash
from .lineups import LineUp, rotations
from .participants import Participant, misfits_known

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
    per_seat["illegal"] = "i4"
    return np.dtype(
        [*per_game.items(), *((name, kind, (seats,)) for name, kind in per_seat.items())]
    )


@dataclass(frozen=True)
class Part:
    line_up: LineUp
    deals: range
    seeds: Array
    players: dict[int, Participant]
    options: Options
    recorded: int  # how many of the first deals get records
    is_lenient: bool

    @property
    def games(self) -> int:
        return len(self.deals) * len(self.line_up)

    @property
    def name(self) -> str:
        line_up, deals = "-".join(map(str, self.line_up)), self.deals
        return f"{line_up}_{deals.start}_{deals.step}_{len(deals)}"


def line_up_in(name: str) -> set[int]:
    """The agents in the part of this name."""
    return {int(who) for who in name.partition("_")[0].split("-") if who.isdecimal()}


class Played(NamedTuple):
    games: Array
    timing: Array  # seconds and timed decisions, by place in the line-up
    records: bytes


class Failure(NamedTuple):
    agent: int
    cause: str
    game_seed: int | None
    seat: int
    seating: LineUp
    records: bytes = b""  # of the part's games, as far as they got


def play_part(part: Part) -> Played | Failure:
    players = part.players
    with misfits_known(players.values()), watching(players[part.line_up[0]].time_limit):
        agents: list[Agent] = []
        for seat, who in enumerate(part.line_up):
            try:
                with watched(players[who].entrant.name, building=True, tag=seat):
                    agents.append(players[who].pin.build())
            except DackelError as error:
                return Failure(who, str(error), int(part.seeds[0]), seat, part.line_up)
        games, timing, records = [], np.zeros((len(agents), 2)), b""
        for by, seating in enumerate(rotations(part.line_up)):
            seated = [
                agent
                if players[seating[seat]].pin.is_built_in
                else Watched(agent, "an agent", by * len(agents) + seat)
                for seat, agent in enumerate(agents[by:] + agents[:by])
            ]
            result = _play(part, seating, seated)
            records += result.records
            if isinstance(result, Failure):
                return result._replace(records=records)
            games.append(result.games)
            timing += np.roll(result.timing, by, 0)
    return Played(np.concatenate(games), timing, records)


def failure_behind(crash: Crash, part: Part) -> Failure:
    if not crash.name:
        raise crash.as_error()
    by, seat = divmod(crash.tag, len(part.line_up))
    seating = rotations(part.line_up)[by]
    cause = f"it ended its process ({crash.cause})"
    if crash.is_late:
        cause = f"it ran past the time limit of {part.players[seating[seat]].time_limit:g} s"
    seed = int(part.seeds[0]) if len(part.seeds) == 1 else None
    return Failure(seating[seat], cause, seed, seat, seating)


def _play(part: Part, seating: LineUp, agents: Sequence[Agent]) -> Played | Failure:
    seated = [part.players[who] for who in seating]
    options = with_memories(part.options, [player.entrant.memory for player in seated])
    batch = Batch(len(part.seeds), options, autoreset=False)
    table = Table(batch, agents, part.is_lenient)
    step = table.reset(seeds=part.seeds)

    games = np.zeros(len(batch), game_row(len(seating)))
    games["deal"], games["game_seed"], games["agent"] = part.deals, part.seeds, seating
    games["start_seat"] = view(batch.observe(0))["start_seat"]
    counts = np.zeros((len(batch), len(seating), len(_MOVE_COUNTS)), np.int32)
    moves, rewards, failure = [], np.zeros((part.recorded, len(seating))), None
    try:
        while step.seat.max() != NOBODY:
            actions = table.decide()
            _count(games_in(batch), step.seat, actions, counts)
            moves.append(actions[: part.recorded].astype(np.int8))
            step = table.step(actions)
            rewards += step.rewards[: part.recorded]
    except AgentError as error:
        failure = Failure(seating[error.seat], error.cause, error.game_seed, error.seat, seating)
    for place, name in enumerate(_MOVE_COUNTS):
        games[name] = counts[..., place]
    records = _records(seated, options, games, np.array(moves).T, rewards)
    if failure:
        return failure._replace(records=records)

    ended = records_of(games_in(batch))
    games["rounds"], games["failures"] = ended["round"], ended["failures"][:, : len(seating)]
    games["win_share"], games["illegal"] = win_shares(batch), table.illegal
    games["cards_left"] = view(batch.observe(0))["cards_left"][:, : len(seating)]
    games["truncated"] = games["cards_left"].min(-1) > options.goal
    return Played(games, table.timing, records)


def _records(
    seated: Sequence[Participant], options: Options, games: Array, moves: Array, rewards: Array
) -> bytes:
    if not len(moves):
        return b""
    specs = [player.entrant.spec for player in seated]
    alike = {
        "options": options,
        "agents": [player.entrant.name for player in seated],
        "specs": [None if callable(spec.source) else str(spec) for spec in specs],
        "digests": [player.pin.digest for player in seated],
    }
    records = (
        GameRecord(
            seed=int(game["game_seed"]),
            actions=history[: game["decisions"].sum()],
            rewards=paid,
            **alike,
        )
        for game, history, paid in zip(games, moves, rewards, strict=False)
    )
    return b"".join(map(record_line, records))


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

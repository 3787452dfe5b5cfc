"""One tournament as it is played: its plan, its finished parts and its failures."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import metadata
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._shared import spread

from ..._output.progress import progress_bar, say
from ..._roster.pinned import PinnedAgent
from ..._workers.executor import Executor, open_executor
from ..._workers.machine import memory_bytes
from ..._workers.worker import Crash
from .config import TournamentConfig, entrants_of
from .folder import LEFT_OUT_RECORDS, RECORDS, TournamentFolder
from .identity import FORMAT
from .lineups import schedule
from .part import Failure, Part, Played, failure_behind, game_row, play_part
from .participants import Participant, try_out
from .result import TournamentResult
from .summary import summarise
from .wording import count

# The report shows a game of each of this many line-ups.
_EXAMPLES = 4
# At its peak, summing up holds this many times the bytes of the games' rows.
_PEAK = 3.5


class Tournament:
    def __init__(
        self, config: TournamentConfig, pins: Sequence[PinnedAgent], folder: TournamentFolder | None
    ) -> None:
        self._config, self.folder, self._entrants = config, folder, entrants_of(config)
        self._players = [
            Participant(entrant, pin, config.time_limit)
            for entrant, pin in zip(self._entrants, pins, strict=True)
        ]
        self._names = [entrant.name for entrant in self._entrants]
        self._settings = config.model_dump(mode="json", exclude={"batch_size"})
        self._ranked = list(range(len(config.agents)))
        self._played: dict[str, Played] = {}
        self._failures: dict[int, Failure] = {}
        self._left_out: list[Part] = []
        self._warnings: list[str] = []
        self.parts = self._plan()

    def try_out(self, executor: Executor) -> None:
        """Built-in agents are tried here, and the others where a crash is harmless."""
        for who, player in enumerate(self._players):
            place = Executor(None) if player.pin.is_built_in else executor
            ((_, misfits),) = place.attempt(try_out, [(player, self._config.env)])
            if not isinstance(misfits, Crash):  # It will happen again, with a seat to name.
                self._players[who] = player._replace(misfits=misfits)
                self._warnings += [f"{player.entrant.name}: {misfit}" for misfit in misfits]
        self.parts = self._plan()

    def warn(self, but: set[str]) -> None:
        """`but` holds what has been said already, and gets what is said now."""
        for warning in self._warnings:
            if warning not in but:
                warnings.warn(warning, stacklevel=1)
                but.add(warning)

    def play(self, executor: Executor, progress: bool) -> TournamentResult:
        if self.folder:
            self.folder.begin(self._settings, self._names, [each.pin for each in self._players])
        try:
            while failure := self._play_open_parts(executor, progress):
                self._leave_out(failure)
            return self._conclude()
        except KeyboardInterrupt as stop:
            if self.folder:
                stop.add_note(f"The finished parts are kept in {self.folder.path}.")
            raise

    def _plan(self) -> list[Part]:
        config, seats = self._config, self._config.env.num_players
        field = len(config.agents) if config.field else None
        deals_of = schedule(self._ranked, field, seats, config.games, config.seed)
        _require_room(seats * sum(map(len, deals_of.values())), seats)
        seeds = spread(config.seed, max(deals.stop for deals in deals_of.values()))
        parts, is_lenient = [], config.on_illegal == "random"
        for number, (line_up, all_deals) in enumerate(deals_of.items()):
            players = {who: self._players[who] for who in line_up}
            # Large parts are faster, and several keep all workers busy.
            size = config.batch_size or min(max(math.ceil(len(all_deals) / 8), 512), 16_384)
            for start in range(0, len(all_deals), size):
                deals = all_deals[start : start + size]
                is_example = bool(self.folder) and start == 0 and number < _EXAMPLES
                recorded = len(deals) if config.records else int(is_example)
                own = seeds[deals.start : deals.stop : deals.step]
                parts.append(Part(line_up, deals, own, players, config.env, recorded, is_lenient))
        return parts

    def _play_open_parts(self, executor: Executor, progress: bool) -> Failure | None:
        """Up to the failure that comes first in the plan, whichever worker finishes first."""
        self._recall()
        waiting = [part for part in self.parts if part.name not in self._played]
        failures: dict[str, Failure] = {}
        total = sum(part.games for part in self.parts)
        done, due = total - sum(part.games for part in waiting), 0

        def handed_out() -> Iterator[Part]:
            return (part for part in waiting if not failures)

        with (
            progress_bar("Playing", total, "games", progress) as show,
            closing(executor.attempt(play_part, handed_out())) as results,
        ):
            show(done, "")
            for part, outcome in results:
                result = _explained(part, outcome, executor)
                if isinstance(result, Failure):
                    failures[part.name] = result
                else:
                    if self.folder:
                        self.folder.keep(part, result)
                    self._note(part, result)
                show(done := done + part.games, "")
                while due < len(waiting) and waiting[due].name in self._played:
                    due += 1
                if due < len(waiting) and waiting[due].name in failures:
                    return failures[waiting[due].name]
        return None

    def _recall(self) -> None:
        if not self.folder:
            return
        before = len(self._played)
        for part in self.parts:
            if part.name not in self._played and (played := self.folder.recall(part)):
                self._note(part, played)
        if reused := len(self._played) - before:
            say(f"Reusing {reused:,} of {count(len(self.parts), 'part')} from {self.folder.path}.")

    def _note(self, part: Part, played: Played) -> None:
        """Only the first record stays in memory, for the report."""
        self._played[part.name] = played._replace(records=played.records.partition(b"\n")[0])

    def _leave_out(self, failure: Failure) -> None:
        self._failures[failure.agent] = failure
        self._left_out += [part for part in self.parts if part.name in self._played]
        # Without the field, or without a rival, there is nothing left to measure.
        is_field = failure.agent not in self._ranked
        self._ranked = [who for who in self._ranked if who != failure.agent]
        if is_field or len(self._ranked) < (1 if self._config.field else 2):
            self._ranked = []
        self.parts = self._plan() if self._ranked else []

    def _conclude(self) -> TournamentResult:
        timing = np.zeros((len(self._names), 2))
        examples: dict[tuple[int, ...], bytes] = {}
        for part in self.parts:
            np.add.at(timing, list(part.line_up), self._played[part.name].timing)
            examples.setdefault(part.line_up, self._played[part.name].records)
        empty = np.zeros(0, game_row(self._config.env.num_players))
        games = np.concatenate([empty, *(self._played.pop(part.name).games for part in self.parts)])
        games = games[np.lexsort((*games["agent"].T, games["deal"]))]
        summary = FORMAT.header | summarise(games, self._entrants, self._ranked)
        summary |= self._circumstances(timing)
        if self.folder:
            from .report import write_report

            self.folder.unfinish()
            if self._config.records:
                self._write_records(self.folder)
            write_report(self.folder.path, summary, [*filter(None, examples.values())][:_EXAMPLES])
            self.folder.finish(summary, games, self._names)
        return TournamentResult(summary, games, self._names)

    def _circumstances(self, timing: Any) -> dict[str, Any]:
        names = self._names
        return {
            "failures": [
                {"agent": names[who], "cause": failure.cause, "game_seed": failure.game_seed}
                | {"seat": failure.seat, "seating": [names[each] for each in failure.seating]}
                for who, failure in sorted(self._failures.items())
            ],
            "warnings": self._warnings,
            "timing": [
                {"name": name, "seconds_per_decision": seconds / decisions}
                for name, (seconds, decisions) in zip(names, timing.tolist(), strict=True)
                if decisions
            ],
            "entrants": [
                {"name": entrant.name, "spec": entrant.given, "digest": pin.digest}
                for entrant, pin, *_ in self._players
            ],
            "settings": self._settings,
            "release": metadata.version("dackel-drauf"),
        }

    def _write_records(self, folder: TournamentFolder) -> None:
        folder.write_records(RECORDS, self.parts)
        counted = {part.name for part in self.parts}
        left_out = {part.name: part for part in self._left_out if part.name not in counted}
        if self._failures:
            unfinished = b"".join(failure.records for failure in self._failures.values())
            folder.write_records(LEFT_OUT_RECORDS, left_out.values(), unfinished)


def _explained(
    part: Part, outcome: Played | Failure | Crash, executor: Executor
) -> Played | Failure:
    if isinstance(outcome, Crash) and not executor.shares_files:
        # A cluster does not say whose code was running, but a process of ours does.
        with open_executor(1, None, 1, isolated=True) as local:
            ((_, outcome),) = local.attempt(play_part, [part])
    return failure_behind(outcome, part) if isinstance(outcome, Crash) else outcome


def _require_room(games: int, seats: int) -> None:
    needed, room = _PEAK * games * game_row(seats).itemsize, memory_bytes()
    if needed > room:
        raise DackelError(
            f"{games:,} games need about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{room / 1e9:,.1f}. Play fewer, in several tournaments with different seeds"
        )

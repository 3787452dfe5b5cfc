"""One tournament as it is played: its plan, its parts and its failures."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.files import locked

from ..._core.outage import OutageError
from ..._output.progress import progress_bar, say
from ..._roster.game import game_for
from ..._roster.pinned import PinnedAgent
from ..._text.replies import Replies
from ..._workers.executor import Executor
from ..._workers.worker import Crash
from .outputs import Conclusion
from .planning.config import TournamentConfig, entrants_of
from .planning.games import REPLACED, Games
from .planning.plan import Plan, part_size
from .playing.judging import GAMES_PER_JOB, PinnedJudge
from .playing.part import Failure, Part, after_crash, play_part
from .playing.reuse import open_folder
from .playing.seating import Participant, try_out
from .report.wording import count
from .result import TournamentResult
from .statistics.summary import Totals
from .storage.folder import RECORDS, TournamentFolder, default_folder
from .storage.ledger import Ledger
from .storage.manifest import identity_of
from .storage.parts import PartStore


class Tournament:
    """`workers` is how many parts can be played at once."""

    def __init__(
        self,
        config: TournamentConfig,
        pins: Sequence[PinnedAgent],
        judge: PinnedAgent | None,
        out: Path | None,
        workers: int,
    ) -> None:
        self._config = config = config.model_copy(update={"env": game_for(config.env, pins)})
        self._participants = [
            Participant(entrant, pin, config.time_limit, pin.misfits(config.env))
            for entrant, pin in zip(entrants_of(config), pins, strict=True)
        ]
        self._judge = judge and PinnedJudge.of(judge, field=pins[-1])
        self._folder = None if out is None else TournamentFolder(out)
        self._identity, self._workers = identity_of(config, pins), workers
        self._plan = Plan(config, list(range(len(config.agents))))
        self._failures: dict[int, Failure] = {}

    @property
    def jobs(self) -> int:
        """How many workers it could keep busy."""
        games = self._plan.games
        return math.ceil(games / (GAMES_PER_JOB if self._judge else self._part_size(games)))

    @property
    def reads_text(self) -> bool:
        """Whether a language model takes part. That is known once the agents are tried out."""
        return any(each.reads_text for each in self._participants)

    def try_out(self, executor: Executor) -> None:
        """Built-in agents are tried here, and the others where a crash is harmless."""
        if self._judge:
            self._judge.try_out(self._config.env, executor)
        for who, each in enumerate(self._participants):
            place = Executor(None) if each.pin.is_built_in else executor
            ((_, found),) = place.attempt(try_out, [each])
            if not isinstance(found, Crash):  # It will happen again, with a seat to name.
                self._participants[who] = each._replace(reads_text=found)
        if self._config.records and not (self._folder or self.reads_text):
            raise DackelError("records need an output folder")

    def warn(self, but: set[str]) -> None:
        """`but` holds what has been said already, and gets what is said now."""
        for warning in (line for each in self._participants for line in each.warnings):
            if warning not in but:
                warnings.warn(warning, stacklevel=1)
                but.add(warning)

    def play(self, executor: Executor, progress: bool) -> TournamentResult:
        if self.reads_text and not self._folder:
            self._folder = TournamentFolder(default_folder(self._identity))
            say(f"The replies and results are kept in {self._folder.path}.")
        with locked(self._folder.path) if self._folder else nullcontext():
            try:
                return self._play(executor, progress)
            except (KeyboardInterrupt, OutageError) as stop:
                if self._folder:
                    kept = "Every reply is" if self.reads_text else "The games so far are"
                    stop.add_note(
                        f"{kept} kept in {self._folder.path}. To go on, run the same tournament "
                        "with that output folder."
                    )
                raise

    def _play(self, executor: Executor, progress: bool) -> TournamentResult:
        if self._folder:
            self._open(self._folder, executor)
        store = self._folder.store if self._folder else PartStore(None)
        while True:
            ledger = Ledger(self._plan.rows(), store, self._usable, self._judge_mark)
            if self._folder and not self._failures and (reused := ledger.is_stored.sum()):
                over, total = ledger.finished, count(len(ledger.rows), "game")
                begun = f", and the moves of {reused - over:,} more," * bool(reused > over)
                say(f"Reusing {over:,} of {total}{begun} from {self._folder.path}.")
            if not isinstance(stop := self._play_stages(ledger, executor, progress), Failure):
                break
            self._leave_out(stop)
        if self._judge:
            self._judge.adjust(
                ledger, stop, self._participants, self._config.env, executor, progress
            )
        about = self._config, self._participants, self._plan.ranked, self._failures
        return Conclusion(*about, ledger, stop).result(self._folder, self._writes_records)

    def _open(self, folder: TournamentFolder, executor: Executor) -> None:
        env = self._config.env
        for failure in open_folder(folder, self._identity, self._participants, env, executor):
            self._leave_out(failure)
        for who, each in enumerate(self._participants):
            if each.reads_text:
                self._participants[who] = each._replace(replies=folder.replies_of(who))
                if calls := Replies(folder.replies_of(who)).usage()["calls"]:
                    say(f"{each.entrant.name} has {calls:,} stored replies, which are used again.")

    @property
    def _writes_records(self) -> bool:
        """Those of an earlier run are kept in step with the results."""
        are_there = self._folder is not None and (self._folder.path / RECORDS).exists()
        return self._config.records or self.reads_text or are_there

    @property
    def _judge_mark(self) -> int:
        return self._judge.mark if self._judge else 0

    def _usable(self, games: Games) -> Array:
        usable = games.has_moves | (not (self._writes_records or self._judge))
        if self._config.on_illegal == "fail":
            usable &= ~games.rows["illegal"].any(1) & ~(games.moves >= REPLACED).any(1)
        return np.asarray(usable)

    def _play_stages(self, ledger: Ledger, executor: Executor, progress: bool) -> int | Failure:
        """Returns how many of the planned games count."""
        with progress_bar(
            "Playing", self._plan.games, "games", progress and self._plan.games > 0
        ) as show:
            for stop in self._plan.stages(ledger.rows):
                show(ledger.finished, "")
                waiting = np.flatnonzero(~ledger.is_finished[:stop])
                if failure := self._play_parts(ledger, waiting, executor, show, progress):
                    return failure
                games, ranked = ledger.rows[:stop], len(self._plan.ranked)
                if stop < len(ledger.rows) and Totals(games, ranked, sequential=True).is_clear():
                    break
        return stop

    def _play_parts(
        self,
        ledger: Ledger,
        waiting: Array,
        executor: Executor,
        show: Callable[[float, str], None],
        progress: bool,
    ) -> Failure | None:
        """Up to the failure that comes first in the plan, whichever worker finishes first."""
        size = self._part_size(len(waiting))
        running: dict[int, Array] = {}
        failures: dict[int, Failure] = {}

        def handed_out() -> Iterator[Part]:
            for start in itertools.takewhile(lambda _: not failures, range(0, len(waiting), size)):
                part = Part(
                    ledger.fetch(places := waiting[start : start + size]),
                    self._participants,
                    self._config.env,
                    is_lenient=self._config.on_illegal == "random",
                    keeps_moves=bool(self._folder or self._judge),
                    saves_to=ledger.store if self._folder and executor.shares_files else None,
                    tells_progress=progress and size >= len(waiting),
                )
                running[id(part)] = places
                yield part

        # A language model's concurrency holds within one part, which alone writes its replies.
        for parts in ([part] for part in handed_out()) if self.reads_text else [handed_out()]:
            with closing(executor.attempt(play_part, parts)) as results:
                for part, result in results:
                    outcome = after_crash(part, result) if isinstance(result, Crash) else result
                    places = running.pop(id(part))
                    ledger.add(part.name, places, outcome.games, outcome.timing)
                    show(ledger.finished, "")
                    if outcome.failure:
                        failures[places[0]] = outcome.failure
                    if failures and all(min(failures) < each[0] for each in running.values()):
                        return failures[min(failures)]
        return None

    def _part_size(self, games: int) -> int:
        workers = 1 if self.reads_text else self._workers
        return self._config.batch_size or part_size(games, len(self._participants), workers)

    def _leave_out(self, failure: Failure) -> None:
        self._failures[failure.agent] = failure
        ranked = [who for who in self._plan.ranked if who != failure.agent]
        # Without the field, or without a rival, there is nothing left to measure.
        is_field = failure.agent == len(self._config.agents)
        has_rival = len(ranked) >= (1 if self._config.field else 2)
        self._plan = Plan(self._config, ranked if has_rival and not is_field else [])

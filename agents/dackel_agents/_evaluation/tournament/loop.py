"""The main loop of one tournament, from opening its folder to writing its results."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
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
from .planning.config import TournamentConfig
from .planning.entrants import Entrant
from .planning.plan import Plan, part_size
from .playing.judging import GAMES_PER_JOB, Judging
from .playing.part import Failure, Part, after_crash, play_part
from .playing.reuse import open_folder
from .playing.seating import PlaySetup, models_in
from .report.outputs import EndedTournament
from .report.wording import count
from .result import TournamentResult
from .statistics.summary import Totals
from .storage.folder import RECORDS, TournamentFolder
from .storage.ledger import Ledger, usable_games
from .storage.manifest import Manifest
from .storage.parts import PartStore


class Tournament:
    """Plays one tournament: call `check_agents` and then `play`.

    `workers` is the number of parts that can be played at once.
    """

    def __init__(
        self,
        config: TournamentConfig,
        entrants: Sequence[Entrant],
        judge: PinnedAgent | None,
        out: Path | None,
        workers: int,
    ) -> None:
        options = game_for(config.env, [entrant.pin for entrant in entrants])
        self._config = config = config.model_copy(update={"env": options})
        self._entrants, self._workers = list(entrants), workers
        self._misfits = [
            (entrant.name, misfit)
            for entrant in entrants
            for misfit in entrant.pin.misfits(options)
        ]
        self.warnings = [f"{name}: {misfit}" for name, misfit in self._misfits]
        """What the user must know about the results, such as a network that plays another game."""
        self._judging = Judging(judge, field=entrants[-1].pin) if judge else None
        self._folder = None if out is None else TournamentFolder(out)
        self._manifest = Manifest.of(config, entrants)
        self._plan = Plan(config, list(range(len(config.agents))))
        self._failures: dict[int, Failure] = {}

    @property
    def jobs(self) -> int:
        """The number of workers that this tournament could keep busy."""
        games = self._plan.games
        return math.ceil(games / (GAMES_PER_JOB if self._judging else self._part_size(games)))

    @property
    def has_language_model(self) -> bool:
        """Whether a language model takes part. This is known only after `check_agents`."""
        return any(entrant.is_language_model for entrant in self._entrants)

    def check_agents(self, executor: Executor) -> None:
        """Build each agent once, so that a wrong spec is refused before any game is played."""
        if self._judging:
            self._judging.refuse_unfit_agents(self._config.env, executor)
        for who, entrant in enumerate(self._entrants):
            # A user's code is built by the executor, since it could crash this process.
            builder = Executor(None) if entrant.pin.is_built_in else executor
            ((_, answer),) = builder.attempt(models_in, [(entrant, self._config.time_limit)])
            # A crash will happen again in play, where it is reported with a game and a seat.
            if not isinstance(answer, Crash):
                self._entrants[who] = entrant._replace(models=answer)
        if self._config.records and not (self._folder or self.has_language_model):
            raise DackelError("records need an output folder")

    def play(self, executor: Executor, progress: bool) -> TournamentResult:
        if self.has_language_model and not self._folder:
            self._folder = TournamentFolder(self._manifest.default_folder(self._entrants))
            say(f"The replies and results are kept in {self._folder.path}.")
        with locked(self._folder.path) if self._folder else nullcontext():
            try:
                return self._play(executor, progress)
            except (KeyboardInterrupt, OutageError) as stop:
                if self._folder:
                    kept = "Every reply is" if self.has_language_model else "The games so far are"
                    stop.add_note(
                        f"{kept} kept in {self._folder.path}. To go on, run the same tournament "
                        "with that output folder."
                    )
                raise

    def _play(self, executor: Executor, progress: bool) -> TournamentResult:
        folder = self._folder
        if folder:
            self._open(folder, executor)
        store = folder.store if folder else PartStore(None)
        judge_ids = self._judging.ids if self._judging else ()
        needs_moves = self._writes_records or self._judging is not None
        usable = partial(usable_games, is_lenient=self._setup.is_lenient, needs_moves=needs_moves)
        # After a failure, the plan is made again without that agent. Stored games still count.
        while True:
            ledger = Ledger(self._plan.rows(), store, usable, judge_ids)
            if folder and not self._failures:
                _say_what_is_reused(ledger, folder)
            stop = self._play_stages(ledger, executor, progress)
            if not isinstance(stop, Failure):
                break
            self._leave_out(stop)
        if self._judging:
            self._judge(self._judging, ledger, stop, executor, progress)

        ranked, setup = self._plan.ranked, self._setup
        ended = EndedTournament(
            self._config, setup, ranked, self._failures, self.warnings, ledger, stop
        )
        summary = ended.summary(self._manifest)
        if folder:
            ended.write(folder, summary, self._writes_records)
        path = folder.path if folder else None
        return TournamentResult(summary, ledger.rows[:stop], ended.names, path)

    @property
    def _setup(self) -> PlaySetup:
        config, warned_of = self._config, tuple({misfit for _, misfit in self._misfits})
        is_lenient = config.on_illegal == "random"
        return PlaySetup(self._entrants, config.env, is_lenient, config.time_limit, warned_of)

    def _open(self, folder: TournamentFolder, executor: Executor) -> None:
        """Check what the folder holds, and give each language model its file of replies."""
        reuse_replies = self._config.reuse_replies
        for failure in open_folder(folder, self._manifest, self._setup, executor, reuse_replies):
            self._leave_out(failure)
        folder.begin(self._manifest)
        for who, entrant in enumerate(self._entrants):
            if entrant.is_language_model:
                self._entrants[who] = entrant._replace(replies_file=folder.replies_file(who))
                if calls := Replies(folder.replies_file(who)).usage()["calls"]:
                    say(f"{entrant.name} has {calls:,} stored replies, which are used again.")

    @property
    def _writes_records(self) -> bool:
        """Records are also written if the folder has some already, so that those stay current."""
        are_there = self._folder is not None and (self._folder.path / RECORDS).exists()
        return self._config.records or self.has_language_model or are_there

    def _play_stages(self, ledger: Ledger, executor: Executor, progress: bool) -> int | Failure:
        """Play until the plan ends or the result is clear, and return how many games count."""
        planned = self._plan.games
        with progress_bar("Playing", planned, "games", progress and planned > 0) as show:
            for stop in self._plan.stages(ledger.rows):
                show(ledger.finished, "")
                waiting = np.flatnonzero(~ledger.is_finished[:stop])
                if failure := self._play_parts(ledger, waiting, executor, show, progress):
                    return failure
                games, ranked = ledger.rows[:stop], len(self._plan.ranked)
                if stop < planned and Totals(games, ranked, sequential=True).is_clear():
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
        """Play the games at the places `waiting`, unless an agent fails.

        Returns the failure that comes first in the plan, whichever worker finishes first.
        """
        size, setup = self._part_size(len(waiting)), self._setup
        running: dict[int, Array] = {}
        failures: dict[int, Failure] = {}

        def parts() -> Iterator[Part]:
            for start in range(0, len(waiting), size):
                if failures:
                    return
                places = waiting[start : start + size]
                part = Part(
                    ledger.fetch(places),
                    setup,
                    keeps_moves=bool(self._folder or self._judging),
                    saves_to=ledger.store if self._folder and executor.shares_files else None,
                    tells_progress=progress and size >= len(waiting),
                )
                running[id(part)] = places
                yield part

        # With a language model, parts run one at a time. Otherwise several would exceed its limit
        # on concurrent calls, and write to its file of replies at once.
        for group in ([part] for part in parts()) if self.has_language_model else [parts()]:
            with closing(executor.attempt(play_part, group)) as results:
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

    def _judge(
        self, judging: Judging, ledger: Ledger, stop: int, executor: Executor, progress: bool
    ) -> None:
        """Add the adjusted win shares. If that fails, the plain results are still returned."""
        try:
            judging.adjust(ledger, stop, self._setup, executor, progress)
        except DackelError as error:
            self.warnings.append(f"There are no adjusted win shares, since judging failed: {error}")
            warnings.warn(self.warnings[-1], stacklevel=1)

    def _part_size(self, games: int) -> int:
        workers = 1 if self.has_language_model else self._workers
        return self._config.batch_size or part_size(games, len(self._entrants), workers)

    def _leave_out(self, failure: Failure) -> None:
        """Plan the tournament again, without the agent that failed."""
        self._failures[failure.agent] = failure
        ranked = [who for who in self._plan.ranked if who != failure.agent]
        # Without the field, or without a rival, there is nothing left to measure.
        is_field = failure.agent == len(self._config.agents)
        has_rival = len(ranked) >= (1 if self._config.field else 2)
        self._plan = Plan(self._config, ranked if has_rival and not is_field else [])


def _say_what_is_reused(ledger: Ledger, folder: TournamentFolder) -> None:
    unfinished = ledger.is_stored.sum() - ledger.finished
    games = f"{ledger.finished:,} of {count(len(ledger.rows), 'game')}"
    if unfinished:
        say(f"Reusing {games}, and the moves of {unfinished:,} more, from {folder.path}.")
    elif ledger.finished:
        say(f"Reusing {games} from {folder.path}.")

"""A run from its first or latest step to its last: updates, evaluations and checkpoints."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import filelock
import torch

from dackel_agents._neural.agent import NeuralAgent
from dackel_agents._neural.checkpoint import Checkpoint, save_checkpoint
from dackel_agents._shared import Table, win_shares
from dackel_agents._specs.spec import load
from dackel_agents._tournament import share_with_interval
from dackel_env import Batch, DackelError

from .._config.streams import EVALUATION, derive
from .._config.training import TrainConfig, without_folders
from .._ppo.learner import Learner
from .._ppo.state import restore_state, save_state
from .curves import draw_learning_curve
from .events import EventLog
from .folder import COLUMNS, Row, RunFolder

# With an update's own time on top, this keeps checkpoints less than 30 seconds apart.
CHECKPOINT_SECONDS = 15


class Run:
    def __init__(self, config: TrainConfig, folder: RunFolder) -> None:
        """Loads every agent and touches no file, so that bad input leaves nothing behind."""
        self._config, self._folder = config, folder
        with _threads(config.threads):
            self._learner = Learner(config)
        self._opponents = [
            load(config.evaluation.opponent) for _ in range(config.env.num_players - 1)
        ]

    def finish(self, report: Callable[[Row], None]) -> None:
        lock = filelock.FileLock(self._folder.path / ".lock", blocking=False)
        try:
            with lock, _threads(self._config.threads), _noting_signals() as signals:
                self._open(report)
                self._learn(report, signals)
        except filelock.Timeout:
            raise DackelError(f"another process is training in {self._folder.path}") from None
        if self._learner.steps < self._config.steps:
            raise KeyboardInterrupt(signals[0])

    def _open(self, report: Callable[[Row], None]) -> None:
        folder, learner = self._folder, self._learner
        rows, self._seconds_before = [], 0.0
        if folder.resume_file.exists():
            self._seconds_before = restore_state(folder.resume_file, learner)
            rows = [row for row in folder.metrics() if row["updates"] <= learner.updates]
        elif any(row["updates"] for row in folder.metrics()):
            raise DackelError(f"{folder.path} cannot go on: {folder.resume_file.name} is missing")
        folder.rewrite_metrics(rows)
        self._events = EventLog(folder.tensorboard, rows)
        self._started = time.monotonic()
        if not rows and not learner.updates:
            rows = [self._log(self._evaluate())]
        report(
            {key: value for row in rows for key, value in row.items()} | {"steps": learner.steps}
        )
        self._save()

    def _learn(self, report: Callable[[Row], None], signals: list[int]) -> None:
        config, learner = self._config, self._learner
        while learner.steps < config.steps and not signals:
            before, started = learner.steps, time.monotonic()
            row = learner.iterate()
            took = time.monotonic() - started
            row["steps_per_second"] = round((learner.steps - before) / took)
            times = config.evaluation.times
            if learner.steps * times // config.steps > before * times // config.steps:
                row |= self._evaluate()
            report(self._log(row))
            if time.monotonic() - self._saved + took > CHECKPOINT_SECONDS:
                self._save()
        self._save()
        draw_learning_curve(self._folder.curve_file, self._folder.metrics(), config)

    def _evaluate(self) -> Row:
        """The sampled policy in seat 0. The start player is random, so no seat is favoured."""
        config = self._config
        batch = Batch(config.evaluation.games, autoreset=False, **config.env.model_dump())
        table = Table(batch, [NeuralAgent(self._learner.policy.network), *self._opponents])
        table.reset(derive(config.seed, EVALUATION))
        for _ in table.play_out():
            pass
        share, (low, high) = share_with_interval(win_shares(batch)[:, 0])
        return {"win_share": share, "win_share_low": low, "win_share_high": high}

    def _log(self, metrics: Row) -> Row:
        learner = self._learner
        row: Row = {
            "steps": learner.steps,
            "updates": learner.updates,
            "games": learner.games_played,
            "seconds": round(self._seconds(), 1),
            **{column: metrics[column] for column in COLUMNS if column in metrics},
        }
        self._folder.add_metrics(row)
        self._events.add(row)
        return row

    def _save(self) -> None:
        learner, config = self._learner, self._config
        training = {"steps": learner.steps, "config": without_folders(config)}
        checkpoint = Checkpoint(learner.policy.network, config.env, training)
        save_checkpoint(self._folder.checkpoint_file, checkpoint)
        save_state(self._folder.resume_file, learner, self._seconds())
        self._saved = time.monotonic()

    def _seconds(self) -> float:
        return self._seconds_before + time.monotonic() - self._started


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM wait for the end of the update. A second one does not."""
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if received:
            raise KeyboardInterrupt(number)
        received.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)

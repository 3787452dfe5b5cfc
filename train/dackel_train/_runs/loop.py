"""The training loop, which makes updates, evaluates them, and saves the run."""

import math
import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from dackel_agents import Agent
from dackel_agents._neural.agent import agent_of
from dackel_agents._neural.checkpoint import Checkpoint, save_checkpoint
from dackel_agents._workers.stopping import deferring_stops
from dackel_env import DackelError

from .._algorithms.contract import Storable, timed_update
from .._algorithms.factory import new_algorithm
from .._algorithms.torch_state import device_of, seeded, threads
from .._config.sources import Sources, as_given
from .._config.streams import BUILDING, EVALUATION, stream_seed
from .._config.training import TrainConfig
from .curves import draw_learning_curve
from .evaluation import Evaluator
from .folder import RunFolder
from .metrics import (
    Callback,
    Row,
    append_metrics,
    as_logged,
    columns_of,
    read_metrics,
    write_metrics,
)
from .rehearsal import Update, rehearse
from .resume import progress_of, read_progress, restore, save_progress
from .tensorboard import TensorBoardLog

# A run is saved after an update if the next one would end more than this long after the last save.
CHECKPOINT_SECONDS = 15


class Run:
    """Drives a learner, evaluates it, and writes the run's folder."""

    def __init__(self, config: TrainConfig, folder: RunFolder, sources: Sources) -> None:
        """Build and check everything. It writes no file, so bad input leaves nothing behind."""
        self._config, self._folder = config, folder
        self.device = device_of(config).type
        self._learner = new_algorithm(config, sources)
        with self._seeded(BUILDING):
            has_memory = self._learner.policy().initial_state(1) is not None
            self._evaluator = Evaluator(config, sources, has_memory)
        # A rehearsal may take the learner ahead of the run. Its updates wait in `_rehearsed`
        # until they are logged, and `_logged` is the learner as it was at the latest row.
        self._logged: Storable = self._learner
        self._rehearsed: list[Update] = []
        self._rows: list[Row] = []
        self._started = time.monotonic()
        if not folder.resume_file.exists():
            self._logged, self._rehearsed = rehearse(self._learner, config, sources)
            self._started = time.monotonic()
            self._rows.append(self._row({"cpu_seconds": 0} | self._evaluate()))

    def finish(self, report: Callable[[Row], None], callback: Callback | None) -> None:
        """Train until the last step or a stop. The caller must have made and locked the folder."""
        folder, steps = self._folder, self._config.steps
        self._provenance = as_given(self._config, folder.identities())
        with deferring_stops() as is_stop_asked:
            fresh = [] if self._restore() else self._rows
            with closing(
                TensorBoardLog(folder.tensorboard, [] if fresh else self._rows)
            ) as self._log:
                for row in fresh:
                    self._log.add(row)
                report({k: x for row in self._rows for k, x in row.items()} | self._row({}))
                self._save()
                while self._logged.steps < steps and not is_stop_asked():
                    report(row := self._learn())
                    if callback and not self._goes_on_after(callback, row):
                        break
                if self._saved_updates != self._logged.updates or self._logged.steps < steps:
                    self._save(draw=True)

    def _restore(self) -> bool:
        """Load the latest save. Returns False if the run has never been saved."""
        folder = self._folder
        if not folder.resume_file.exists():
            if any(row.get("updates") for row in folder.metrics()):
                raise DackelError(
                    f"{folder.path} cannot go on: {folder.resume_file.name} is missing. "
                    f"A new run can start from its weights, with init={folder.path}"
                )
            return False
        progress = read_progress(folder.resume_file)
        try:
            with self._seeded(BUILDING):
                restore(self._learner, progress)
        except (DackelError, KeyError, ValueError) as error:
            reason = f"does not fit the run's config.yaml: {error}"
            raise DackelError(f"{folder.resume_file} {reason}") from None
        self._logged, self._rehearsed = self._learner, []
        self._started = time.monotonic() - progress.seconds
        self._rows = self._rows_of_version_1() if progress.rows is None else progress.rows
        return True

    def _rows_of_version_1(self) -> list[Row]:
        """Read the rows from metrics.csv, since a resume file of version 1 has none."""
        path, updates = self._folder.metrics_file, self._logged.updates
        rows = [row for row in read_metrics(path) if row.get("updates", updates + 1) <= updates]
        if (lost := updates + 1 - len(rows)) > 0:
            warnings.warn(f"{path} lacks {lost} rows, of which there is no copy", stacklevel=2)
        return rows

    def _learn(self) -> Row:
        """Make the next update, log it, and evaluate and save if that is due."""
        config, before = self._config, self._logged.steps
        if self._rehearsed:
            metrics, self._logged = self._rehearsed.pop(0)
            self._started -= metrics["seconds"]  # This time passed before the clock was started.
        else:
            metrics, self._logged = timed_update(self._learner), self._learner
        steps, times, took = self._logged.steps, config.evaluation.times, metrics.pop("seconds")
        # A run from before version 3 has no `cpu_seconds`, and NaN keeps that column empty.
        spent = self._rows[-1].get("cpu_seconds", math.nan) if self._rows else math.nan
        metrics["cpu_seconds"] += spent
        if steps * times // config.steps > before * times // config.steps:
            metrics |= self._evaluate()
        self._rows.append(row := self._row(metrics))
        if row.keys() <= {*self._columns}:
            append_metrics(self._folder.metrics_file, self._columns, row)
        else:
            self._write_metrics()
        self._log.add(row)
        if (every := config.checkpoints.every) and steps // every > before // every:
            self._folder.kept.mkdir(exist_ok=True)
            save_checkpoint(self._folder.kept_file(steps // every * every), self._checkpoint())
        if time.monotonic() - self._saved + took > CHECKPOINT_SECONDS:
            self._save()
        return row

    def _goes_on_after(self, callback: Callback, row: Row) -> bool:
        """Call the user's callback. Returns False if that asks to stop."""
        try:
            callback(dict(row), self._agent())
        except StopIteration:
            return False
        except BaseException:  # The update is complete, so it is saved even on `sys.exit()`.
            self._save(draw=True)
            raise
        return True

    def _evaluate(self) -> Row:
        with threads(1), self._seeded(EVALUATION, self._logged.updates):
            return self._evaluator(self._agent())

    def _seeded(self, *purpose: int) -> AbstractContextManager[None]:
        return seeded(stream_seed(self._config.seed, *purpose))

    def _agent(self) -> Agent:
        algorithm, config = self._logged, self._config
        checkpoint = Checkpoint(algorithm.architecture, algorithm.weights(), config.env, {})
        agent = agent_of(checkpoint, str(self._folder.path))
        agent.use_threads(config.threads)
        return agent

    def _checkpoint(self) -> Checkpoint:
        algorithm = self._logged
        training = {"steps": algorithm.steps, "config": self._provenance}
        return Checkpoint(algorithm.architecture, algorithm.weights(), self._config.env, training)

    def _row(self, metrics: Row) -> Row:
        algorithm = self._logged
        counters = {
            "steps": algorithm.steps,
            "updates": algorithm.updates,
            "games": algorithm.games_played,
            "seconds": round(time.monotonic() - self._started, 1),
        }
        return as_logged(counters | metrics)

    def _write_metrics(self) -> None:
        self._columns = columns_of(self._rows)
        write_metrics(self._folder.metrics_file, self._rows)

    def _save(self, draw: bool = False) -> None:
        """Save the run. The checkpoint is written last, as it marks whether the run is finished."""
        folder, algorithm = self._folder, self._logged
        seconds = time.monotonic() - self._started
        self._log.flush()
        save_progress(folder.resume_file, progress_of(algorithm, seconds, self._rows))
        self._write_metrics()
        if draw or algorithm.steps >= self._config.steps:
            draw_learning_curve(folder.curve_file, self._rows, self._config)
        save_checkpoint(folder.checkpoint_file, self._checkpoint())
        self._saved, self._saved_updates = time.monotonic(), algorithm.updates

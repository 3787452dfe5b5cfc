"""Writes a run's metrics as TensorBoard logs."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from .._algorithms.contract import EVALUATION_PREFIXES
from .metrics import Row


class TensorBoardLog:
    """The log of one start or resume of a run.

    Earlier logs are kept, so that a running TensorBoard goes on from them to this one. If they are
    gone, `rows_so_far` are written again.
    """

    def __init__(self, folder: Path, rows_so_far: Sequence[Row]) -> None:
        lost = [] if _logs_in(folder) else rows_so_far
        # TensorBoard drops what a crashed run had logged from this step on.
        next_step = int(rows_so_far[-1]["steps"]) + 1 if rows_so_far and not lost else 0
        self._writer = _last_writer(folder, next_step)
        for row in lost:
            self.add(row, ago=lost[-1]["seconds"] - row["seconds"])

    def add(self, row: Row, ago: float = 0) -> None:
        for name, value in row.items():
            group = "eval" if name.startswith(EVALUATION_PREFIXES) else "train"
            if name != "steps":
                self._writer.add_scalar(
                    f"{group}/{name}", value, int(row["steps"]), time.time() - ago
                )

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def _logs_in(folder: Path) -> list[Path]:
    """Return the folder's logs in the order in which TensorBoard reads them."""
    return sorted(folder.glob("events.out.tfevents.*"))


def _last_writer(folder: Path, next_step: int) -> SummaryWriter:
    """Open a log whose name sorts after all others, since TensorBoard reads them in that order.

    A name has the time in seconds and then a counter, where 10 sorts before 9. If that puts the new
    log too early, waiting for the next second helps.
    """
    begin = partial(SummaryWriter, str(folder), purge_step=next_step, max_queue=1000)
    earlier, writer = _logs_in(folder), begin()
    if _logs_in(folder)[-1] not in earlier:
        return writer
    writer.close()
    time.sleep(1)
    return begin()

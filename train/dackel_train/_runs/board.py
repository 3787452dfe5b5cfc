"""A run's metrics for TensorBoard."""

import time
from collections.abc import Sequence
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from .metrics import Row


class Board:
    """Earlier logs stay, so that a TensorBoard which watches them goes on to the new one."""

    def __init__(self, folder: Path, rows_so_far: Sequence[Row]) -> None:
        lost = [] if any(folder.glob("events.out.tfevents.*")) else rows_so_far
        # What a crashed run logged after its last save is to be dropped.
        next_step = int(rows_so_far[-1]["steps"]) + 1 if rows_so_far and not lost else 0
        self._writer = SummaryWriter(str(folder), purge_step=next_step, max_queue=1000)
        for row in lost:
            self.add(row, ago=lost[-1]["seconds"] - row["seconds"])

    def add(self, row: Row, ago: float = 0) -> None:
        for name, value in row.items():
            group = "eval" if name.startswith(("win_share", "exploitability")) else "train"
            if name != "steps":
                self._writer.add_scalar(
                    f"{group}/{name}", value, int(row["steps"]), time.time() - ago
                )

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

"""TensorBoard logs."""

import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from .folder import Row


class EventLog:
    """Writes in the caller's thread. In torch's writer, a full disk kills a background thread."""

    def __init__(self, folder: Path, rows_so_far: Iterable[Row]) -> None:
        folder.mkdir(exist_ok=True)
        # Earlier logs may run past the checkpoint, and the metrics hold all that is to be kept.
        stale = list(folder.glob("events.out.tfevents.*.dackel"))
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.dackel"
        self._write([Event(wall_time=time.time(), file_version="brain.Event:2")])
        self._write(map(_event, rows_so_far))
        for path in stale:
            path.unlink()

    def add(self, row: Row) -> None:
        self._write([_event(row)])

    def _write(self, events: Iterable[Event]) -> None:
        with self._path.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())


def _event(row: Row) -> Event:
    values = [
        Summary.Value(
            tag=f"{'eval' if 'win_share' in name else 'train'}/{name}", simple_value=value
        )
        for name, value in row.items()
        if name != "steps"
    ]
    return Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values))

import time
from contextlib import closing

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer import event_file_writer

from dackel_train._runs.tensorboard import TensorBoardLog


def test_logs_that_begin_in_the_same_second_are_read_in_order(tmp_path, monkeypatch):
    slept = []
    monkeypatch.setattr(time, "time", lambda: 1e9 + sum(slept))
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(event_file_writer, "_global_uid", event_file_writer.AtomicCounter(8))
    rows = [{"steps": 100 * update, "updates": update} for update in range(4)]
    for done, row in enumerate(rows):
        with closing(TensorBoardLog(tmp_path, rows[:done])) as board:
            board.add(row)
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("train/updates")
    assert [event.value for event in logged] == [0, 1, 2, 3]

"""Users' code in processes of its own: crashes, hangs, threads, and getting it there."""

import fcntl
import json
import os
import pickle
import select
import signal
import subprocess
import sys
import termios
import threading
from multiprocessing import connection
from pathlib import Path

import pytest

from dackel_agents import SoloEnv, tournament
from dackel_agents._evaluation.tournament.planning import plan
from dackel_agents._workers import processes
from dackel_env import DackelError
from dackel_env._base import machine
from playing import AGENTS, DACKEL, FIXTURES, is_gone, noted_processes, run, wait_for

UNRULY = f"{FIXTURES / 'unruly.py'}:Unruly,fault="
DUEL = ("--field", "trusting", "--players", "2", "--games", "20")


@pytest.mark.slow
def test_agents_that_end_their_process_are_named_and_the_others_results_kept(tmp_path):
    faults = [f"{fault}={UNRULY}{fault}" for fault in ("exit", "printf", "segfault", "cancel")]
    done = run(
        *DACKEL, "tournament", *faults, "racer", *DUEL, "--json", "--workers", 1, cwd=tmp_path
    )
    summary = json.loads(done.stdout)
    assert done.returncode == 1
    assert {failure["agent"]: failure["cause"] for failure in summary["failures"]} == {
        "exit": "it ended its process (exit status 0)",
        "segfault": "it ended its process (Segmentation fault)",
        "cancel": "CancelledError: ",
    }
    printf, racer = summary["agents"]
    assert (printf["games"], printf["win_share"]) == (20, racer["win_share"])
    assert "chatter from C" in done.stderr
    assert "segfault failed and was left out" in done.stderr


@pytest.mark.slow
def test_a_crash_among_several_workers_is_laid_to_the_seat_that_caused_it():
    moody = f"{AGENTS}:Moody,fault=crash"
    summary = tournament(["racer", moody, "trusting"], games=120, workers=2).summary
    (failure,) = summary["failures"]
    assert failure["agent"] == failure["seating"][failure["seat"]] == moody
    assert summary["agents"] == tournament(["racer", "trusting"], games=120).summary["agents"]


@pytest.mark.slow
def test_workers_keep_a_crash_away_even_if_there_is_work_for_only_one():
    result = tournament([f"{AGENTS}:Moody,fault=crash"], field="racer", games=60, workers=2)
    assert "exit status 3" in result.summary["failures"][0]["cause"]


@pytest.mark.slow
def test_a_time_limit_makes_a_hang_a_failure(dackel, tmp_path):
    Path("idle.py").write_text(
        "import os, pathlib, time\nclass Idle:\n    def act(self, turns):\n"
        "        pathlib.Path(f'{os.getpid()}.pid').touch()\n        time.sleep(300)"
    )
    words = ("idle.py:Idle", "racer", *DUEL, "--time-limit", 0.5, "--workers", 1)
    status, out, err = dackel("tournament", *words)
    assert status == 1
    assert "idle.py:Idle failed and was left out: it ran past the time limit of 0.5 s" in err
    assert "racer" in out
    assert {*map(is_gone, noted_processes(tmp_path))} == {True}


@pytest.mark.slow
def test_one_ctrl_c_ends_workers_that_spin_in_compiled_code(tmp_path):
    words = ["tournament", f"{UNRULY}hang", *DUEL, "--set", "batch_size=1", "--workers", "2"]
    how = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    command = subprocess.Popen([*DACKEL, *words], **how)
    try:
        wait_for(lambda: len(noted_processes(tmp_path)) == 4)
        os.killpg(command.pid, signal.SIGINT)
        assert command.communicate(timeout=200)[1].endswith("Stopped.\n")
        assert command.returncode == 130
        wait_for(lambda: all(map(is_gone, noted_processes(tmp_path))))
    finally:
        command.kill()


SCRIPT = """
import os, torch, dackel_agents
torch.set_num_threads(2)

class Counting:
    def act(self, turns):
        assert torch.get_num_threads() == int(os.environ["OMP_NUM_THREADS"]) == 1
        return turns.action_mask.argmax(1)

if __name__ == "__main__":
    result = dackel_agents.tournament([Counting, "racer"], games=6, batch_size=1, workers=2)
    print(result.summary["failures"], os.environ["OMP_NUM_THREADS"])
"""


@pytest.mark.slow
def test_each_worker_has_one_thread_whatever_the_script_imports(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = run(sys.executable, "script.py", cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.stdout == "[] 2\n", done.stderr


@pytest.mark.slow
def test_a_class_from_a_notebook_cell_crosses_to_workers():
    cell = {"__name__": "__main__"}
    exec("class Mine:\n    def act(self, turns): return turns.action_mask.argmax(1)", cell)
    here, there = (
        tournament([cell["Mine"], "racer"], games=6, batch_size=1, workers=workers)
        for workers in (1, 2)
    )
    assert there.games.tobytes() == here.games.tobytes() != b""


@pytest.mark.slow
def test_a_pickled_solo_environment_takes_its_opponents_file_along():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).reset(seed=0)[0].sum())"
    env = SoloEnv(opponents=f"{AGENTS}:Moody")
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(env))
    assert float(printed) == pytest.approx(env.reset(seed=0)[0].sum())


@pytest.mark.slow
def test_what_no_pickle_can_hold_is_refused_with_advice():
    lock = threading.Lock()
    with pytest.raises(DackelError, match=r"cannot be sent to another process.*lock"):
        tournament([lambda: lock], time_limit=1)


@pytest.mark.slow
def test_a_crash_is_reported_where_polling_a_broken_pipe_raises_as_on_windows(monkeypatch):
    poll = connection.Connection.poll

    def as_on_windows(pipe):
        if select.select([pipe], [], [], 0)[0] and not unread_bytes(pipe):
            raise BrokenPipeError
        return poll(pipe)

    def unread_bytes(pipe):
        return any(fcntl.ioctl(pipe.fileno(), termios.FIONREAD, bytes(4)))

    monkeypatch.setattr(connection.Connection, "poll", as_on_windows)
    result = tournament([f"{AGENTS}:Moody,fault=crash"], field="racer", games=60, workers=2)
    assert "exit status 3" in result.summary["failures"][0]["cause"]


def test_built_in_agents_need_no_process_of_their_own(dackel, monkeypatch):
    monkeypatch.setattr(processes, "_Worker", None)
    assert dackel("tournament", "racer", *DUEL, "--time-limit", 1, "--workers", 1)[0] == 0


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert processes.Processes(200)._count == 61


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_cores_are_counted_by_the_control_groups_quota(own, files, expected, tmp_path, monkeypatch):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores() == expected


def test_more_games_than_the_memory_holds_are_refused_at_once(dackel, monkeypatch):
    monkeypatch.setattr(plan, "memory_bytes", lambda: 8e9)
    status, _, err = dackel("tournament", "racer", "trusting", "--games", "1e8", "--out", "t")
    assert (status, Path("t").exists()) == (2, False)
    assert "GB of memory, and there are 8.0" in err

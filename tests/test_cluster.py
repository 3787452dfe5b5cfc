"""Against a real scheduler and workers, all on 127.0.0.1."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest

from dackel_agents import tournament
from dackel_agents._roster.spec import Spec
from dackel_agents._workers.executor import Executor
from dackel_train import sweep, train
from learning import Stop, outcome, stop_after
from playing import AGENTS, DACKEL, FIXTURES, ROOT, wait_for

LOCAL = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
DASK = "import runpy, sys; sys.modules.update({}); runpy.run_module('dask', run_name='__main__')"
NOT_INSTALLED = dict.fromkeys(["dackel_env", "dackel_agents", "dackel_train"])
DUEL = ("--players", "2", "--games", "20")


class Cluster:
    """Its scheduler lacks our packages, and gives a job up once it has cost two workers."""

    def __init__(self, folder):
        self.folder, self.processes, self._contact = folder, [], folder / "scheduler.json"
        words = ("scheduler", "--port", 0, "--scheduler-file", self._contact)
        patience = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        self.scheduler = self._start(words, NOT_INSTALLED, patience)

    @property
    def address(self):
        wait_for(lambda: self._contact.exists() and self._contact.read_text().strip()[-1:] == "}")
        return json.loads(self._contact.read_text())["address"]

    def add_worker(self, missing=None, **settings):
        words = ("worker", self.address, "--nthreads", 1, "--no-nanny")
        return self._start(words, missing or {}, settings)

    def _start(self, words, missing, settings):
        home = self.folder / f"machine-{len(self.processes)}"
        home.mkdir()
        command = [sys.executable, "-c", DASK.format(missing), *map(str, words), *LOCAL]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)} | settings
        process = subprocess.Popen(command, cwd=home, env=settings, stderr=subprocess.DEVNULL)
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_though_a_worker_dies(cluster, tmp_path):
    address, processes = cluster.address, cluster.processes
    cluster.add_worker(), cluster.add_worker()
    gate, own = tmp_path / "gate", tmp_path / "own"
    own.mkdir()
    shutil.copy(AGENTS, own / "mine.py")
    shutil.copy(Spec.parse("champion").checkpoint, own / "checkpoint.safetensors")
    agents, settings = (
        [f"{own}/mine.py:Gated,gate={gate}", own],
        {"games": 40, "num_players": 2, "batch_size": 2},
    )
    expected, listening = tournament(agents, **settings), set()

    def kill_one_in_mid_run():
        wait_for(lambda: all((tmp_path / f"{worker.pid}.pid").exists() for worker in processes[1:]))
        for process in processes:
            ports = psutil.Process(process.pid).net_connections()
            listening.update(port.laddr.ip for port in ports if port.status == "LISTEN")
        processes[1].kill()
        own.rename(tmp_path / "out of reach")  # From here on, only what travelled can be used.
        gate.unlink()

    gate.touch()
    killer = threading.Thread(target=kill_one_in_mid_run)
    killer.start()
    result = tournament(agents, cluster=address, **settings)
    killer.join()
    assert listening == {"127.0.0.1"}
    assert result.summary["agents"] == expected.summary["agents"]
    assert result.games.tobytes() == expected.games.tobytes()


@pytest.mark.slow
def test_a_sweep_takes_its_code_and_weights_to_a_worker_that_lacks_them(
    cluster, tmp_path, tiny, monkeypatch
):
    cluster.add_worker()
    (own := tmp_path / "own").mkdir()
    code, agents = (shutil.copy(each, own) for each in (FIXTURES / "own_code.py", AGENTS))
    rival = shutil.copy(Spec.parse("champion").checkpoint, own)
    base = tiny | {
        "steps": 600,
        "network": {"kind": f"{code}:Recurrent", "options": {"hidden": 4}},
        "ppo": tiny["ppo"] | {"extra_loss": f"{code}:noisy_loss"},
        "shaping": f"{code}:flat_potential",
        "opponents": ["self", f"{rival},memory=hazy", f"{agents}:Passer"],
        "checkpoints": {"every": 400},
    }
    base["init"] = str(train(base, own / "start"))
    config = {"base": base, "seeds": [0, 1]}
    here, there = tmp_path / "here", tmp_path / "there"
    expected = sweep(config, here)
    # One run is sent as it was after its first update.
    with pytest.raises(Stop):
        train(base, there / "base/seed-1", overrides=["seed=1"], callback=stop_after(1))
    attempt = Executor.attempt

    def out_of_reach(executor, work, jobs):
        if not executor.shares_files:
            own.rename(tmp_path / "away")
        yield from attempt(executor, work, jobs)
        if not executor.shares_files:
            (tmp_path / "away").rename(own)

    monkeypatch.setattr(Executor, "attempt", out_of_reach)
    assert sweep(config, there, cluster=cluster.address) == expected | {"folder": str(there)}
    assert not expected["failures"]
    for run in ("base/seed-0", "base/seed-1"):
        assert outcome(there / run) == outcome(here / run)
        names = [
            {path.name for path in (folder / run).rglob("[!.]*") if "tfevents" not in path.name}
            for folder in (here, there)
        ]
        assert names[0] == names[1]


@contextmanager
def waiting_command(cluster, *words):
    """A tournament that has said that it waits for workers."""
    words = [*DACKEL, "tournament", *words, *DUEL, "--cluster", cluster.address]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=cluster.folder, text=True, **pipes) as command:
        try:
            assert command.stderr.readline() == f"Waiting for workers to join {cluster.address}.\n"
            yield command
        finally:
            command.kill()


@pytest.mark.slow
def test_a_worker_with_other_code_is_refused_whenever_it_joins(cluster, dackel, tmp_path):
    other = tmp_path / "other" / "dackel_agents"
    shutil.copytree(ROOT / "agents/dackel_agents", other, ignore=shutil.ignore_patterns("__py*"))
    with (other / "_scripted/yardsticks.py").open("a") as file:
        file.write("Racer = Random\n")
    refusal = r"Error: the worker tcp://127.0.0.1:\d+ runs other code for dackel_agents; [^\n]*\n"
    with waiting_command(cluster, "racer", "trusting", "--out", "late") as command:
        cluster.add_worker(PYTHONPATH=str(other.parent))
        assert re.fullmatch(refusal, command.communicate(timeout=200)[1])
    assert (command.returncode, [*tmp_path.glob("late/parts/*")]) == (2, [])
    status, _, err = dackel("tournament", "racer", "--cluster", cluster.address, "--out", "early")
    assert (status, (tmp_path / "early").exists()) == (2, False)
    assert re.fullmatch(refusal, err)
    status, _, err = dackel("sweep", "entropy", "--cluster", cluster.address, "--out", "swept")
    assert (status, (tmp_path / "swept").exists()) == (2, False)
    assert re.fullmatch(refusal, err)


@pytest.mark.slow
def test_a_worker_without_the_package_gets_one_line(cluster, dackel):
    cluster.add_worker(NOT_INSTALLED)
    status, _, err = dackel("tournament", "racer", "--cluster", cluster.address)
    line = r"Error: the worker \S+ lacks dackel-drauf; install this release there\n"
    assert status == 2
    assert re.fullmatch(rf"(Waiting .*\n)?(Playing .*\n)*{line}", err)


@pytest.mark.slow
def test_a_scheduler_that_dies_gets_one_line(cluster):
    with waiting_command(cluster, "racer") as command:
        cluster.scheduler.kill()
        _, err = command.communicate(timeout=200)
    assert command.returncode == 1
    assert err == f"Error: lost the connection to the Dask scheduler at {cluster.address}\n"


@pytest.mark.slow
def test_an_agent_that_ends_workers_is_named_and_the_others_play_on(cluster, dackel):
    for _ in range(3):
        cluster.add_worker()
    agents = (f"moody={AGENTS}:Moody,fault=crash", "racer", "--field", "trusting")
    status, out, _ = dackel("tournament", *agents, *DUEL, "--cluster", cluster.address, "--json")
    (failure,), (racer,) = (json.loads(out)[key] for key in ("failures", "agents"))
    assert (status, failure["agent"], racer["games"]) == (1, "moody", 20)
    assert "exit status 3" in failure["cause"]


@pytest.mark.slow
def test_an_unreachable_scheduler_is_named(dackel):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        status, _, err = dackel("tournament", "racer", "--cluster", address, "--out", "out")
    assert status == 2
    assert f"cannot reach a Dask scheduler at {address}" in err
    assert not os.listdir()  # noqa: PTH208

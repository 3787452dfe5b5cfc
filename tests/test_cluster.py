"""Against a real scheduler and two workers, all on 127.0.0.1."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import psutil
import pytest

from dackel_agents import tournament
from dackel_agents._specs.spec import Spec
from dackel_train import sweep
from playing import AGENTS, wait_for

LOCAL = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


@pytest.fixture
def cluster(tmp_path):
    processes, contact = [], tmp_path / "scheduler.json"

    def start(*words):
        home = tmp_path / f"machine-{len(processes)}"
        home.mkdir()
        command = [sys.executable, "-m", "dask", *map(str, words), *LOCAL]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)}
        processes.append(
            subprocess.Popen(command, cwd=home, env=settings, stderr=subprocess.DEVNULL)
        )

    try:
        start("scheduler", "--port", 0, "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny")
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_though_a_worker_dies(cluster, tmp_path, tiny):
    address, processes = cluster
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

    config = {"base": tiny | {"opponents": str(tmp_path / "out of reach")}, "seeds": [0]}
    here, there = (
        sweep(config, tmp_path / "here"),
        sweep(config, tmp_path / "there", cluster=address),
    )
    assert here["settings"] == there["settings"] != []
    names = [
        {p.name for p in (tmp_path / place / "base/seed-0").glob("[!.]*")}
        for place in ("here", "there")
    ]
    assert names[0] == names[1]


def test_an_unreachable_scheduler_is_named(dackel):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        status, _, err = dackel("tournament", "racer", "--cluster", address, "--out", "out")
    assert status == 2
    assert f"cannot reach a Dask scheduler at {address}" in err
    assert not os.listdir()  # noqa: PTH208

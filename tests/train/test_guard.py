"""`dackel train` and `dackel exploit` outlive a user's code that ends its process or hangs."""

import json
import multiprocessing
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import yaml

from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_agents._workers import processes
from dackel_train import train
from learning import metrics, outcome
from playing import AGENTS, DACKEL, FIXTURES, is_gone, noted_processes, wait_for

UNRULY, OWN = f"{FIXTURES / 'unruly.py'}:Unruly,fault=", FIXTURES / "own_code.py"
SMALL = ("--set", "env.preset=tiny")


@pytest.fixture
def config(tiny, tmp_path):
    def write(**keys):
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(tiny | {"steps": 600} | keys))
        return tmp_path / "c.yaml"

    return write


@pytest.fixture(autouse=True)
def leaves_no_process():
    def children():
        return {p for p in psutil.Process().children(True) if "spawn_main" in str(p.cmdline())}

    before = children()
    yield
    assert children() <= before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            ["--set", f"opponents={UNRULY}segfault"],
            f"agent {UNRULY}segfault ended its process (Segmentation fault)",
        ),
        (
            ["--set", f"ppo.extra_loss={OWN}:endless_loss", "--time-limit", 1],
            "ppo.extra_loss own_code.py:endless_loss ran past the time limit of 1 s",
        ),
        (
            ["--set", "shaping=fatal.py:potential"],
            "the import of shaping fatal.py:potential ended its process (exit status 0)",
        ),
    ],
)
def test_train_names_the_code_that_ends_its_process_or_hangs(words, message, config, dackel):
    Path("fatal.py").write_text("import os\nos._exit(0)")
    status, _, err = dackel("train", config(), *words, "--out", "run")
    assert (status, err.splitlines()[-1], Path("run").exists()) == (1, f"Error: {message}", False)


@pytest.mark.slow
def test_a_run_that_its_hook_ends_goes_on_to_the_weights_of_an_unbroken_one(config, dackel):
    Path("own.py").write_text(
        "import os\ndef loss(batch):\n"
        "    if os.path.exists('run/checkpoint.safetensors') and os.path.exists('fault'):\n"
        "        os._exit(0)\n"
        "    return batch.value.square().mean()"
    )
    Path("fault").touch()
    words = (config(), "--set", loss := "ppo.extra_loss=own.py:loss")
    status, _, err = dackel("train", *words, "--out", "run")
    assert status == 1
    assert err.endswith(
        "Error: ppo.extra_loss own.py:loss ended its process (exit status 0)\n"
        "Go on with: dackel train --resume run\n"
    )
    Path("fault").unlink()
    assert dackel("train", "--resume", "run")[0] == 0
    assert outcome(Path("run")) == outcome(train(config(), "whole", overrides=[loss]))


@pytest.mark.slow
@pytest.mark.parametrize("way", [[], ["--exact"]])
def test_exploit_names_an_agent_that_ends_its_process(way, dackel):
    status, out, err = dackel("exploit", f"{UNRULY}exit", *SMALL, *way, "--json")
    assert (status, out) == (1, "")
    assert err.endswith(f"Error: agent {UNRULY}exit ended its process (exit status 0)\n")


@pytest.mark.slow
def test_an_own_agents_exact_figure_is_the_same_from_its_own_process(dackel):
    Path("mine.py").write_text("import dackel_agents\nMine = type(dackel_agents.load('trusting'))")
    own, built_in = (
        json.loads(dackel("exploit", agent, *SMALL, "--exact", "--json")[1])
        for agent in ("mine.py:Mine", "trusting")
    )
    assert own == built_in | {"agent": "mine.py:Mine"}


@pytest.mark.slow
def test_one_ctrl_c_ends_a_run_whose_opponent_spins_in_compiled_code(config, tmp_path):
    words = ["train", config(opponents=f"{UNRULY}hang")]
    how = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    command = subprocess.Popen([*DACKEL, *words], **how)
    try:
        wait_for(lambda: len(noted_processes(tmp_path)) == 2)
        os.killpg(command.pid, signal.SIGINT)
        assert command.communicate(timeout=200)[1].endswith("Stopped.\n")
        assert command.returncode == 130
        wait_for(lambda: all(map(is_gone, noted_processes(tmp_path))))
    finally:
        command.kill()


@pytest.mark.slow
@pytest.mark.parametrize("hangs", [False, True])
def test_ctrl_c_lets_the_update_end_unless_it_hangs(hangs, config, dackel, monkeypatch):
    Path("own.py").write_text(
        "import os, signal, time\nsent = []\ndef loss(batch):\n"
        "    if os.path.exists('run/checkpoint.safetensors') and not sent:\n"
        "        sent.append(os.kill(os.getppid(), signal.SIGINT))\n"
        f"        time.sleep({300 if hangs else 1})\n"
        "    return batch.value.mean()"
    )
    # As on Windows, where there is no gentle signal.
    monkeypatch.setattr(
        "multiprocessing.process.BaseProcess.terminate", multiprocessing.Process.kill
    )
    monkeypatch.setattr(processes, "PATIENCE_SECONDS", 1 if hangs else 200)
    words = (config(steps=10**6), "--set", "ppo.extra_loss=own.py:loss", "--out", "run")
    status, _, err = dackel("train", *words)
    assert (status, err.endswith("Go on with: dackel train --resume run\n")) == (130, True)
    assert Path("run/learning_curve.png").exists() != hangs


@pytest.fixture
def training(config, tmp_path):
    """`dackel train` with own code, once it is under way, and its worker."""
    (tmp_path / "own.py").write_text(
        "import os, pathlib, time\ndef loss(batch):\n"
        "    if os.path.exists('run/checkpoint.safetensors'):\n"
        "        pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "    time.sleep(0.05)\n"
        "    return batch.value.mean()"
    )
    words = ["train", config(steps=10**8), "--set", "ppo.extra_loss=own.py:loss", "--out", "run"]
    with subprocess.Popen([*DACKEL, *words], cwd=tmp_path, start_new_session=True) as command:
        try:
            yield command, psutil.Process(wait_for(lambda: noted_processes(tmp_path))[0])
        finally:
            command.kill()


@pytest.mark.slow
def test_ctrl_z_holds_the_worker_too_and_sigterm_to_every_process_loses_nothing(training, tmp_path):
    command, worker = training
    os.killpg(command.pid, signal.SIGTSTP)
    for process in (worker, psutil.Process(command.pid)):
        wait_for(lambda process=process: process.status() == psutil.STATUS_STOPPED, 30)
    os.killpg(command.pid, signal.SIGCONT)
    wait_for(lambda: worker.status() != psutil.STATUS_STOPPED)

    for _ in range(2):
        worker.terminate()
        command.terminate()
        time.sleep(0.01)
    assert command.wait(200) == 143
    assert (tmp_path / "run/learning_curve.png").exists()
    stored = read_checkpoint((tmp_path / "run/checkpoint.safetensors").read_bytes(), "it")
    assert stored.training["steps"] == int(metrics(tmp_path / "run")[-1]["steps"]) > 0


def test_built_in_code_needs_no_process_of_its_own(config, dackel, monkeypatch):
    monkeypatch.setattr(processes, "_Worker", None)
    assert dackel("train", config(opponents="racer"), "--time-limit", 1)[0] == 0
    assert dackel("exploit", "racer", *SMALL, "--exact")[0] == 0


@pytest.mark.parametrize("limit", ["0", "soon", "nan"])
def test_a_wrong_time_limit_is_refused(limit, dackel):
    status, _, err = dackel("exploit", f"{AGENTS}:Passer", "--time-limit", limit)
    assert (status, err.startswith("Error: --time-limit: ")) == (2, True)

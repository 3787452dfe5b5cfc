import json
import os
import resource
import signal
import subprocess

import pytest
import yaml
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dackel_agents import load
from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._algorithms.ppo.learner import Learner
from dackel_train._runs import loop as runs
from dackel_train._runs.folder import RunFolder
from learning import Stop, metrics, outcome, stop_after
from playing import DACKEL, run, wait_for


@pytest.fixture
def involved(tiny):
    """All that has to survive a stop: a GRU, a pool, a mix, and an opponent that keeps a tally."""
    return tiny | {
        "steps": 4000,
        "env": {"glimpse": True, "goal": 14, "max_rounds": 4},
        "mix": {"num_players": [2, 3]},
        "opponents": ["self", "past", "racer"],
        "past": {"every": 500, "size": 3},
        "network": {"width": 8, "animal_width": 4, "gru": 2},
    }


def test_a_run_folder_holds_all_that_describes_the_run(tiny, tmp_path):
    folder = train(tiny, tmp_path / "run", overrides=["seed=5"])
    about, rows = json.loads((folder / "run.json").read_text()), metrics(folder)
    assert (
        about["seed"],
        about["version"],
        bool(about["command"]),
        "torch" in about["packages"],
    ) == (5, 4, True, True)
    assert about["device"] == RunFolder(folder).config().device == "cpu"
    assert int(rows[-1]["steps"]) >= 2000 > int(rows[-2]["steps"])
    assert all(rows[-1].values())
    assert float(rows[1]["learning_rate"]) > float(rows[-1]["learning_rate"])
    assert float(rows[1]["entropy_coef"]) > float(rows[-1]["entropy_coef"])
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("eval/win_share")
    assert [(e.step, e.value) for e in logged] == [
        (int(r["steps"]), float(r["win_share"])) for r in rows if r["win_share"]
    ]
    assert Image.open(folder / "learning_curve.png").width > 500
    assert outcome(train(folder / "config.yaml", tmp_path / "again")) == outcome(folder)
    assert outcome(train(tiny, tmp_path / "other"))[1] != rows


def test_an_existing_run_is_never_overwritten(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = train(tiny)
    before = outcome(first)
    with pytest.raises(DackelError, match=r"exists already.*--resume"):
        train(tiny, first, overrides=["seed=1"])
    assert train(tiny) != first
    assert outcome(resume(first)) == before


def test_a_run_that_crashes_again_and_again_ends_as_one_that_never_did(
    involved, tmp_path, monkeypatch
):
    expected, iterate = outcome(train(involved, tmp_path / "whole")), Learner.iterate

    def crashing(learner):
        learner.updates_here = getattr(learner, "updates_here", 0) + 1
        metrics = iterate(learner)
        if learner.updates_here == 4:
            raise OSError("the power is gone")
        return metrics

    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Learner, "iterate", crashing)
    with pytest.raises(OSError, match="power"):
        train(involved, tmp_path / "broken")
    with pytest.raises(OSError, match="power"):
        resume(tmp_path / "broken")
    monkeypatch.undo()
    assert outcome(resume(tmp_path / "broken")) == expected
    logged = (
        EventAccumulator(str(tmp_path / "broken/tensorboard")).Reload().Scalars("train/updates")
    )
    assert [event.value for event in logged] == list(range(len(expected[1])))


@pytest.mark.slow
def test_signals_and_a_full_disk_lose_nothing(involved, tmp_path):
    config, folder = tmp_path / "config.yaml", tmp_path / "run"
    config.write_text(yaml.safe_dump(involved | {"steps": 6000}))
    words, seen = [config, "--out", folder], 0
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        with subprocess.Popen(
            [*DACKEL, "train", *words], stderr=subprocess.PIPE, text=True
        ) as process:
            wait_for(
                lambda seen=seen: (
                    (folder / "metrics.csv").exists() and len(metrics(folder)) > seen + 1
                )
            )
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(DackelError, match="another process is working"):
                resume(folder)
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            said = process.communicate()[1]
        assert (process.returncode, "--resume" in said, "Traceback" in said) == (
            status,
            status > 0,
            False,
        )
        words, seen = ["--resume", folder], len(metrics(folder))
        load(folder)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    full = run(*DACKEL, "train", *words, preexec_fn=fill_the_disk)
    assert (full.returncode, "resume.safetensors" in full.stderr, "Traceback" in full.stderr) == (
        1,
        True,
        False,
    )
    with (folder / "metrics.csv").open("a") as file:
        file.write("123,4")
    assert outcome(resume(folder)) == outcome(train(config, tmp_path / "whole"))


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(tiny, dackel, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(tiny))
    status, _, err = dackel("train", "c.yaml", "--set", "ppo.learning_rate=1e30", "--out", "run")
    assert (status, "not finite" in err, "last good checkpoint" in err) == (1, True, True)
    load("run")


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("run.json", lambda text: text.replace(b'"version": 4', b'"version": 5'), "has version 5"),
        ("resume.safetensors", lambda text: text[:-1] + bytes([text[-1] ^ 1]), "is damaged"),
        ("config.yaml", lambda text: text.replace(b"width: 8", b"width: 9"), "does not fit"),
    ],
)
def test_a_damaged_run_is_refused_by_name_and_left_alone(tiny, tmp_path, file, damage, message):
    with pytest.raises(Stop):
        train(tiny, tmp_path, callback=stop_after(2))
    before = outcome(tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(DackelError, match=message):
        resume(tmp_path)
    assert outcome(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["quik"], "did you mean 'quick'"),
        (["quick", "--set", "opponents=racr"], "did you mean 'racer'"),
        (["quick", "--set", "opponents=json:Nothing"], "has no class Nothing"),
        (["quick", "--set", "device=cuda"], "finds no GPU"),
        (["--resume", "."], "no run folder"),
        (["quick", "--resume", "."], "either a config"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing_behind(dackel, monkeypatch, words, message):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    status, _, err = dackel("train", *words)
    assert (status, message in err, os.listdir()) == (2, True, [])  # noqa: PTH208


def test_a_callback_may_stop_or_exit_and_loses_nothing(tiny, tmp_path, no_pictures):
    assert train(tiny, tmp_path, callback=stop_after(1, StopIteration)) == tmp_path
    with pytest.raises(SystemExit):
        resume(tmp_path, callback=stop_after(2, SystemExit))
    assert [row["updates"] for row in RunFolder(tmp_path).metrics()] == [0, 1, 2]
    heard = []
    resume(tmp_path, callback=lambda row, _: heard.append(row))
    counts = ("steps", "updates", "games", "steps_per_second", "truncated")
    assert heard[0]["updates"] == 3
    assert {type(heard[-1][name]) for name in counts} == {int}


def test_games_without_a_winner_give_no_share(tiny, dackel, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(tiny | {"steps": 1, "env": {"max_rounds": 1}}))
    status, out, _ = dackel("train", "c.yaml", "--out", "run")
    last = metrics(tmp_path / "run")[-1]
    assert (status, last["truncated"], "win_share" in last, "%" in out) == (0, "8", False, False)
    assert "8 of 8 games against trusting at 3 seats reached env.max_rounds" in out

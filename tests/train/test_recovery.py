"""No accident makes a run folder a dead end, or changes what a run learns without a word."""

import json
import shutil
import signal

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from breaking import killed, out_of_space
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._algorithms import limits
from dackel_train._runs import loop
from dackel_train._runs.folder import RunFolder
from learning import Stop, metrics, outcome, stop_after
from playing import FIXTURES

STORED = FIXTURES / "stored"


def stopped(config, folder, updates=2):
    with pytest.raises(Stop):
        train(config, folder, callback=stop_after(updates))
    return folder


@pytest.mark.slow
# TensorBoard's thread meets the full disk first, and hands the error on.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("breaking", [killed, out_of_space])
def test_a_run_goes_on_from_each_of_its_writes(tiny, tmp_path, monkeypatch, breaking):
    config = tiny | {"steps": 900, "opponents": "past", "checkpoints": {"every": 300}}
    config |= {"past": {"every": 300}, "evaluation": {"games": 2, "times": 1}}
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b"x"))

    def result(folder):
        kept = {each.name: each.read_bytes() for each in folder.glob("checkpoints/step-*")}
        return outcome(folder), kept, (folder / "learning_curve.png").exists()

    unbroken, folder = result(train(config, tmp_path / "whole")), tmp_path / "run"
    assert len(unbroken[1]) >= 3
    for where in breaking(lambda: train(config, folder), folder):
        resume(folder) if (folder / "run.json").exists() else train(config, folder)
        assert result(folder) == unbroken, where


@pytest.mark.parametrize(
    "damage", [None, lambda x: b"", lambda x: x[: len(x) // 2], lambda x: x[:-1], lambda x: b"\0;"]
)
def test_damaged_metrics_lose_no_row(tiny, tmp_path, damage):
    def harm(path):
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()

    folder, whole = stopped(tiny, tmp_path / "run"), outcome(train(tiny, tmp_path / "whole"))
    harm(folder / "metrics.csv")
    assert outcome(resume(folder)) == whole
    harm(folder / "metrics.csv")
    (folder / "learning_curve.png").write_bytes(b"")
    assert outcome(resume(folder)) == whole
    assert (folder / "learning_curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_goes_on_when_its_init_has_moved(tiny, tmp_path):
    config = tiny | {"init": str(train(tiny | {"steps": 1}, tmp_path / "start"))}
    folder, whole = stopped(config, tmp_path / "run"), outcome(train(config, tmp_path / "whole"))
    shutil.rmtree(tmp_path / "start")
    assert outcome(resume(folder)) == whole


@pytest.mark.slow
def test_opponents_are_read_once_recorded_as_given_and_checked_on_resume(
    tiny, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    names = ["a/checkpoint.safetensors", "b/checkpoint.safetensors", "search,base=c,budget=2"]
    for name in "ab":
        shutil.copytree(STORED / "run", name)
    train(tiny | {"steps": 1}, "c")
    config = tiny | {"steps": 900, "opponents": dict(zip(names, (8, 8, 1), strict=True))}
    whole = outcome(train(config, "whole"))
    assert [*read_checkpoint(whole[0], "").training["config"]["opponents"]] == names

    stopped(config, "stopped", updates=1)
    replaced = train(
        config, "run", callback=lambda *_: shutil.copy(STORED / "mlp.safetensors", names[1])
    )
    assert outcome(replaced) == whole
    with pytest.raises(DackelError, match=r"b/checkpoint.safetensors has changed \(weights\)"):
        resume("stopped")


def test_a_derived_goal_follows_the_seats_and_an_old_one_is_pointed_out(tiny, tmp_path):
    config = tiny | {"steps": 1, "env": {"num_players": 2}}
    first, four = train(config, tmp_path / "new"), ["env.num_players=4"]
    again = train(first / "config.yaml", tmp_path / "again", overrides=four)
    assert RunFolder(again).config().env.goal == 4

    about = json.loads((first / "run.json").read_text())
    del about["sources"]
    (first / "run.json").write_text(json.dumps(about | {"version": 1}))
    (first / "config.yaml").write_text(
        yaml.safe_dump(config | {"env": {"num_players": 2, "goal": 2}})
    )
    with pytest.warns(UserWarning, match="env.goal stays 2.*--set env.goal=4"):
        train(first / "config.yaml", tmp_path / "old", overrides=four)


@pytest.mark.parametrize("algorithm", ["ppo", "sb3"])
def test_the_smallest_minibatch_works(tiny, tmp_path, algorithm):
    ppo = {"games": 3, "rollout": 17, "minibatch": 2}
    config = tiny | {"steps": 100, "ppo": ppo, "algorithm": algorithm, "opponents": "random"}
    config["network"] = {"width": 8}
    assert abs(float(metrics(train(config, tmp_path))[-1]["loss"])) < 100


def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 8e9)
    with pytest.raises(DackelError, match=r"there are 8.0 GB; lower ppo.games"):
        train(tiny, tmp_path / "run", overrides=["ppo.games=65536", "ppo.rollout=128"])
    assert not (tmp_path / "run").exists()


def test_a_tensorboard_that_watches_follows_a_resume(tiny, tmp_path):
    watching = EventAccumulator(str(stopped(tiny, tmp_path) / "tensorboard")).Reload()
    before = watching.Scalars("train/updates")
    rows = metrics(resume(tmp_path))
    after = watching.Reload().Scalars("train/updates")
    assert after[: len(before)] == before
    assert [each.step for each in after] == [int(row["steps"]) for row in rows]


def test_ctrl_c_in_the_last_update_is_not_lost(tiny, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tiny | {"steps": 1}, tmp_path, callback=lambda *_: signal.raise_signal(signal.SIGINT))
    assert RunFolder(tmp_path).is_finished()


def test_the_stock_baseline_leaves_an_ordinary_run_that_resumes(tiny, tmp_path):
    config = tiny | {"algorithm": "sb3", "opponents": ["racer", "random"], "network": {"width": 8}}
    folder = stopped(config, tmp_path / "run")
    before = metrics(folder)
    rows = metrics(resume(folder))
    assert rows[:3] == before
    assert [int(row["steps"]) for row in rows] == [0, 512, 1024, 1536, 2048]
    suffixes = {each.suffix for each in folder.iterdir() if each.is_file() and each.suffix}
    assert suffixes == {".json", ".yaml", ".csv", ".png", ".safetensors"}
    assert outcome(train(config, tmp_path / "a")) == outcome(train(config, tmp_path / "b"))

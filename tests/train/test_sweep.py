import numpy as np
import pytest
from PIL import Image

from dackel_env import DackelError
from dackel_train import resume, sweep
from dackel_train._ppo.learner import Learner
from dackel_train._sweep.report import interquartile_mean


def test_a_sweep_skips_finished_runs_and_resumes_broken_ones(tiny, tmp_path, monkeypatch):
    config = {"base": tiny, "grid": {"ppo.entropy": ["1e-2", 0.2]}, "seeds": [0, 1]}
    iterate, started = Learner.iterate, []

    def interrupted(learner):
        if learner.updates == 0:
            started.append((learner.config.ppo.entropy[0], learner.config.seed))
        if len(started) == 2 and learner.updates == 2:
            raise KeyboardInterrupt
        return iterate(learner)

    monkeypatch.setattr(Learner, "iterate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sweep(config, tmp_path)
    result = sweep(config, tmp_path)
    assert started == [(0.01, 0), (0.01, 1), (0.01, 1), (0.2, 0), (0.2, 1)]
    assert [(s["setting"], s["seeds"]) for s in result["settings"]] == [
        ("ppo.entropy=0.01", [0, 1]),
        ("ppo.entropy=0.2", [0, 1]),
    ]
    assert Image.open(tmp_path / "learning_curves.png").width > 500
    assert resume(tmp_path / "ppo.entropy=0.2" / "seed-1")
    with pytest.raises(DackelError, match="another config"):
        sweep(config, tmp_path, overrides=["base.steps=99"])


def test_a_newer_sweeps_folder_is_refused_and_left_alone(tiny, tmp_path):
    (tmp_path / "sweep.json").write_text(newer := '{"format": "dackel-sweep", "version": 2}')
    with pytest.raises(DackelError, match=r"sweep.json has version 2.*newer"):
        sweep({"base": tiny, "seeds": 0}, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [newer]


def test_a_diverging_run_does_not_stop_the_others(tiny, tmp_path):
    result = sweep(
        {"base": tiny, "grid": {"ppo.learning_rate": [1e30, 1e-3]}, "seeds": 0}, tmp_path
    )
    assert [each["setting"] for each in result["settings"]] == ["ppo.learning_rate=0.001"]
    assert "not finite" in result["failures"][0]["cause"]


def test_the_interquartile_mean_ignores_outliers_and_its_interval_covers():
    assert interquartile_mean(np.array([[-99, 1, 2, 3, 4, 5, 6, 999.0]]).T)[0] == 3.5
    _, low, high = interquartile_mean(np.random.default_rng(0).normal(size=(20, 300)))
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.94, abs=0.04)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: quick\nseeds: [0]\ngrid:\n  ppo.entropy:\n  - 0\n  - -1", "line 6: ppo.entropy"),
        ("base: quick\nseeds: [0]\ngrid:\n  ppo.entropi: [0]", "line 4: ppo.entropi: .*'entropy'"),
        ("seeds: [0]\nbase:\n  steps: 1\n  env: {goal: 99}", "line 4: env.goal"),
        ("base: quick\nseeds: [0, 0]", "line 2: seeds: a seed is given twice"),
        ("base: quick\nseeds: 0\ngrid: {steps: [1e3, 1000]}", "steps=1000 is given twice"),
        (f"base: quick\nseeds: {[*range(101)]}\ngrid:\n  steps: {[*range(100)]}", "at most 10,000"),
    ],
)
def test_a_wrong_sweep_is_refused_before_any_work(tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text)
    with pytest.raises(DackelError, match=message):
        sweep(tmp_path / "sweep.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()

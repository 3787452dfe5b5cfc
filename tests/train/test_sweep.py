import pytest
from PIL import Image

from dackel_env import DackelError
from dackel_train import resume, sweep
from dackel_train._ppo.learner import Learner


def test_a_sweep_skips_finished_runs_and_resumes_broken_ones(tiny, tmp_path, monkeypatch):
    config = {"base": tiny, "grid": {"ppo.entropy": ["1e-2", 0.2]}, "seeds": [0, 1]}
    iterate, started = Learner.iterate, []

    def interrupted(learner):
        if learner.updates == 0:
            started.append((learner._config.ppo.entropy[0], learner._config.seed))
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

import pytest


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes far longer than a brief run does. These write a file in the same way."""
    from dackel_env._base.files import write_file

    def draw(path, *_):
        write_file(path, b"picture")

    monkeypatch.setattr("dackel_train._runs.loop.draw_learning_curve", draw)
    monkeypatch.setattr("dackel_train._runs.start.draw_learning_curve", draw)
    monkeypatch.setattr("dackel_train._experiments.sweep.report.draw_figure", draw)


@pytest.fixture
def short_protocol(monkeypatch, tmp_path_factory):
    """Cuts the memory benchmark down to two tasks, one scored seed and a few updates."""
    from dackel_train._experiments.memory import protocols, results

    full = protocols.FULL
    brief = {"steps": 300, "ppo.games": 8, "evaluation.games": 8, "evaluation.times": 1}
    tasks = {task: full.tasks[task] | brief for task in ("memory-easy", "printed")}
    curves = [curve for curve in results.stored_curves(full) if curve.task in tasks]
    monkeypatch.setattr(results, "_STORED", tmp_path_factory.mktemp("stored"))
    results.store(full, curves)
    monkeypatch.setitem(vars(full), "tasks", tasks)
    monkeypatch.setitem(vars(full), "seeds", (1,))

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

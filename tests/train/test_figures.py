"""The figures of sweeps, grids and the memory benchmark, and the tables of their curves."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from dackel_train import memory_benchmark, sweep
from dackel_train._experiments.sweep.statistics import interquartile_mean
from dackel_train._figures import Curve, Panel, draw_figure


def is_pdf_with_truetype(path):
    content = Path(path).read_bytes()
    return content.startswith(b"%PDF") and b"/FontFile2" in content and b"/Type3" not in content


@pytest.fixture
def figures(monkeypatch):
    """Collects the figures instead of drawing them, which is slow."""
    saved = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    return saved


@pytest.mark.parametrize(("seeds", "bands", "lines"), [(2, 0, 3), (3, 1, 1)])
def test_two_seeds_are_lines_and_not_a_band(tmp_path, figures, seeds, bands, lines):
    scores = np.array([[0.3, 0.5], [0.34, 0.56], [0.32, 0.53]])[:seeds]
    curve = Curve("a", np.arange(2), *interquartile_mean(scores, 1000), scores)
    draw_figure(tmp_path / "f.png", "", "", [Panel("", "win share", [curve])])
    (axes,) = figures[0].axes
    assert (len(axes.collections), len(axes.lines)) == (bands, lines)
    assert 0.2 < min(axes.get_ylim()) < max(axes.get_ylim()) < 0.7
    assert ("two seeds" in figures[0].get_suptitle()) == (seeds == 2)


def test_a_sweeps_curves_end_at_its_summary(tmp_path, figures):
    base = {"steps": 200, "threads": 1, "env": {"preset": "tiny"}, "ppo": {"games": 16}}
    base["evaluation"] = {"games": 20, "times": 2}
    result = sweep({"base": base, "grid": {"ppo.entropy": [0.1]}, "seeds": [0, 1]}, tmp_path)
    curves, summary = pd.read_csv(tmp_path / "curves.csv"), result["settings"][0]["measures"]
    assert curves[["ppo.entropy", "seeds", "step", "measure"]].to_numpy().tolist() == [
        [0.1, 2, step, "win_share"] for step in (0, 100, 200)
    ]
    last = curves[["value", "low", "high"]].iloc[-1].tolist()
    assert last == pytest.approx([summary["win_share"]["iqm"], *summary["win_share"]["ci95"]])
    assert (tmp_path / "learning_curves.pdf").exists()
    assert "two seeds" in figures[-1].get_suptitle()


def test_the_memory_benchmarks_curves_end_at_its_scores(tmp_path, figures):
    scores = pd.DataFrame(memory_benchmark(out=tmp_path)["scores"])
    curves = pd.read_csv(tmp_path / "curves.csv").query("measure == 'score'")
    curves = curves.drop_duplicates(["task", "network"], keep="last")
    both = scores.merge(curves, on=["protocol", "task", "network", "seeds"])
    assert (len(both), (tmp_path / "scores.pdf").exists()) == (16, True)
    np.testing.assert_allclose(both[["value", "low"]], both[["score", "score_low"]])


def test_a_grid_has_its_curves_and_a_pdf_for_a_paper(dackel):
    words = ("racer", "--vary", "memory.focus=10,90", "--games", 20, "--workers", 1, "--out", "g")
    dackel("grid", *words)
    curves, grid = pd.read_csv("g/curves.csv"), pd.read_csv("g/grid.csv")
    assert [*curves] == ["memory.focus", "agent", "measure", "value", "low", "high"]
    columns = ["memory.focus", "agent", "win_share", "win_share_low", "win_share_high"]
    np.testing.assert_array_equal(curves.drop(columns="measure"), grid[columns])
    assert is_pdf_with_truetype("g/grid.pdf")


@pytest.mark.parametrize("steps", [80_000, 1_600_000, 2_000_000, 20_000_000])
def test_the_labels_of_the_steps_keep_apart(tmp_path, figures, steps):
    curve = Curve("a", np.array([0, steps]), *np.array([[0, 5]] * 3))
    draw_figure(tmp_path / "f.png", "", "", [Panel("", "score", [curve])] * 2)
    figures[0].draw_without_rendering()
    boxes = [label.get_window_extent().padded(4) for label in figures[0].axes[0].get_xticklabels()]
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))

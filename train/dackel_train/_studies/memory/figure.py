"""Draws the benchmark: a panel for each task, and in it a curve for each network."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dackel_env._base.files import replacing

from ..sweep.figure import plain
from .scores import Task


def draw_scores(path: Path, tasks: Sequence[Task]) -> None:
    figure = Figure(figsize=(11, 4.3), dpi=130, layout="constrained")
    figure.suptitle("Memory benchmark: the mean over seeds, with 95% intervals")
    panels, lines = figure.subplots(1, len(tasks), sharey=True), {}
    for axes, task in zip(panels, tasks, strict=True):
        for mark in (0, 1):
            axes.axhline(mark, color="grey", linestyle="--", linewidth=1)
        for place, result in enumerate(task.results):
            (middle, low, high), colour = task.scores(result), f"C{place}"
            (lines[result.network],) = axes.plot(result.steps, middle, color=colour, marker=".")
            axes.fill_between(result.steps, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.set(title=task.name, xlabel="decisions learned from")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    # Three seeds that disagree have an interval that would squash every curve.
    middles = [task.scores(result).middle for task in tasks for result in task.results]
    limits = min(0, *map(min, middles)) - 0.1, max(1, *map(max, middles)) + 0.15
    panels[0].set(ylabel="score: 0 without memory, 1 if open", ylim=limits)
    names = [*map(plain, lines)]
    figure.legend(lines.values(), names, loc="outside lower center", ncols=5, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png")

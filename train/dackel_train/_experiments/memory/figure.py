"""Draws the benchmark: a panel for each task, and in it a curve for each network."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dackel_env._base.files import replacing

from ..sweep.figure import plain
from .scores import MARKS, Result


def draw_scores(path: Path, results: Sequence[Result]) -> None:
    figure = Figure(figsize=(11, 4.3), dpi=130, layout="constrained")
    figure.suptitle("Memory benchmark: the mean over seeds, with 95% intervals")
    panels = dict(zip(MARKS, figure.subplots(1, len(MARKS), sharey=True), strict=True))
    names, lines = [*dict.fromkeys(result.network for result in results)], {}
    for result in results:
        axes, colour = panels[result.task], f"C{names.index(result.network)}"
        middle, low, high = result.scores
        if result.steps is None:
            lines[result.network] = axes.axhline(middle[0], color=colour, linestyle=":")
        else:
            (lines[result.network],) = axes.plot(result.steps, middle, color=colour, marker=".")
            axes.fill_between(result.steps, low, high, color=colour, alpha=0.13, linewidth=0)
    for task, axes in panels.items():
        for mark in (0, 1):
            axes.axhline(mark, color="grey", linestyle="--", linewidth=1)
        axes.set(title=task, xlabel="decisions learned from")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    # Three seeds that disagree have an interval that would squash every curve.
    lowest = min(0, *(min(result.scores.middle) for result in results))
    figure.axes[0].set(
        ylabel="score: 0 and 1 are the best\nwithout and with memory", ylim=(lowest - 0.1, 1.1)
    )
    labels = [*map(plain, lines)]
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=5, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png")

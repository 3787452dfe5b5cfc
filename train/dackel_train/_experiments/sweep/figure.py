"""Draws a sweep: a panel for each measure, and in it a curve for each setting."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import Any

from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FormatStrFormatter, LogLocator, PercentFormatter

from dackel_env._base.files import replacing

from .measures import EXPLOITABILITY, SettingResult, measures_in, measures_of, title_of
from .names import VARIANT, short_label

_STYLES = list(product(("-", "--", ":", "-."), TABLEAU_COLORS))
_PANELS_ABREAST = 2


def draw_sweep(path: Path, outcomes: Sequence[SettingResult], by_seconds: bool = False) -> None:
    measures = [name for name in measures_of(outcomes) if any(name in x.curves for x in outcomes)]
    columns = min(len(measures), _PANELS_ABREAST)
    rows = math.ceil(len(measures) / columns)
    # Past the last style, a legend could no longer tell the curves apart.
    labels = _labels(outcomes) if len(outcomes) <= len(_STYLES) else []
    abreast = columns * (2 if max(map(len, labels), default=0) <= 32 else 1)
    legend_lines = sum(label.count("\n") + 1 for label in labels) / abreast
    size = (max(7, 5.5 * columns), 0.5 + 3.8 * rows + 0.22 * math.ceil(legend_lines))
    figure = Figure(figsize=size, dpi=130, layout="constrained")
    figure.suptitle("Interquartile mean over seeds, with 95% intervals")
    lines = {}
    for place, measure in enumerate(measures, 1):
        axes = figure.add_subplot(rows, columns, place)
        for number, (outcome, (dashes, colour)) in enumerate(zip(outcomes, cycle(_STYLES))):
            if measure in outcome.curves:
                middle, low, high = outcome.curves[measure]
                along = outcome.seconds if by_seconds else outcome.steps
                (lines[number],) = axes.plot(along, middle, dashes, color=colour, marker=".")
                axes.fill_between(along, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.set_xlabel("CPU seconds of learning" if by_seconds else "decisions learned from")
        _dress(axes, measure, outcomes)
    if labels:
        handles = [lines[number] for number in range(len(outcomes))]
        figure.legend(handles, labels, loc="outside lower center", ncols=abreast, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _labels(outcomes: Sequence[SettingResult]) -> list[str]:
    labels = [
        short_label(outcome.setting.values).removeprefix(f"{VARIANT}=") for outcome in outcomes
    ]
    if len(set(labels)) < len(labels):
        labels = [outcome.setting.label for outcome in outcomes]
    return [plain(textwrap.fill(label, 70)) for label in labels]


def _dress(axes: Any, measure: str, outcomes: Sequence[SettingResult]) -> None:
    outcomes = [each for each in outcomes if measure in each.curves]
    title = title_of({measures_in(each.setting.config)[measure] for each in outcomes})
    axes.set_title(plain(textwrap.fill(title, 55)), fontsize="medium")
    axes.xaxis.set_major_formatter(EngFormatter())
    if measure != EXPLOITABILITY:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        middles = [each.curves[measure].middle for each in outcomes]
        least, most = min(map(min, middles)), max(map(max, middles))
        if 0 < 4 * least < most:  # What matters then is how near zero it gets.
            axes.set(yscale="log", ylim=(least / 1.5, most * 1.2))
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
            axes.tick_params(which="minor", labelleft=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def plain(text: str) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return text.replace("$", r"\$")

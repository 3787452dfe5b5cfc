"""The plotter for runs, sweeps, grids and the memory benchmark: panels of curves with intervals."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEPS_LABEL = "decisions learned from"
# Each `curves.csv` ends in these columns. The last two are the ends of the 95% interval.
CURVE_COLUMNS = ("measure", "value", "low", "high")
_STYLES = list(product(("-", "--", "-.", ":"), (f"C{number}" for number in range(10))))
# Dollar signs in a name are no mathematics, and publishers want TrueType (42) fonts in a PDF.
_MATPLOTLIB_SETTINGS: dict[Any, Any] = {"text.parse_math": False, "pdf.fonttype": 42}


class Curve(NamedTuple):
    """The values at each `x`, with the ends of their 95% intervals, which are NaN if unknown.

    A curve without `x` has one value, and is drawn as a level line.
    """

    label: str
    x: Array | None
    middle: Array
    low: Array
    high: Array
    seeds: Array | None = None
    """The values of each seed, if `middle` is their average: seeds × points."""

    @property
    def has_two_seeds(self) -> bool:
        return self.seeds is not None and len(self.seeds) == 2


@dataclass(frozen=True)
class Panel:
    title: str
    measure: Literal["win share", "exploitability", "score"]
    curves: Sequence[Curve]
    levels: Mapping[float, str] = field(default_factory=dict)
    """The heights of grey lines to compare with, such as an even share, and their labels."""


def csv_number(number: float) -> float | None:
    """Return a plain float, or for NaN None, which leaves the cell of a table empty."""
    return None if math.isnan(number) else float(number)


def draw_figure(
    path: Path,
    title: str,
    x_label: str,
    panels: Sequence[Panel],
    *,
    x_names: Sequence[str] | None = None,
    with_pdf: bool = True,
) -> None:
    """Write the panels to the PNG file `path`, and as a PDF beside it.

    Curves with the same label look alike in all panels.
    With `x_names`, each `x` is an index into these names, and the points are not joined.
    """
    # Matplotlib takes half a second to load, which most commands can do without.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    labels = list(dict.fromkeys(curve.label for panel in panels for curve in panel.curves))
    styles = dict(zip(labels, cycle(_STYLES)))
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    width = max(7, 4.5 * columns)
    if any(curve.has_two_seeds for panel in panels for curve in panel.curves):
        title += "\nWith two seeds, a thin line for each replaces the interval"
    with rc_context(_MATPLOTLIB_SETTINGS):
        figure = Figure(figsize=(width, 0.5 + 3.8 * rows), dpi=150, layout="constrained")
        figure.suptitle(title, wrap=True)
        legend: dict[str, Any] = {}
        for place, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place)
            for curve in panel.curves:
                legend[curve.label] = _draw_curve(axes, curve, *styles[curve.label], x_names)
            for level, label in panel.levels.items():
                legend[label] = axes.axhline(level, color="grey", linestyle="--", linewidth=1)
            axes.set_title(textwrap.fill(panel.title, 50), fontsize="medium")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
            _set_x_axis(axes, x_label, x_names)
            _set_y_axis(axes, panel.measure, [x for x in panels if x.measure == panel.measure])
        legend.pop("", None)
        # With more curves than styles, a legend could not tell them apart.
        if legend and len(labels) <= len(_STYLES):
            _add_legend(figure, legend)
        with replacing(path) as file:
            figure.savefig(file, format="png")
        if with_pdf:
            with replacing(path.with_suffix(".pdf")) as file:
                # Without a date, the same results give the same bytes.
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def _draw_curve(
    axes: "Axes", curve: Curve, dashes: str, colour: str, x_names: Sequence[str] | None
) -> Any:
    """Return the line that stands for this curve in the legend."""
    _, x, middle, low, high, seeds = curve
    if x is None:
        return axes.axhline(middle[0], color=colour, linestyle=":")
    if x_names is not None or len(x) == 1:
        errors = np.abs([middle - low, high - middle])
        marker = "os^D"[_STYLES.index((dashes, colour)) // 10]
        return axes.errorbar(x, middle, errors, fmt=marker, color=colour, markersize=4, capsize=3)
    if seeds is not None and curve.has_two_seeds:
        # Their interval is 13 times as wide as their distance, and would flood the panel.
        axes.plot(x, seeds.T, dashes, color=colour, alpha=0.5, linewidth=0.7)
    else:
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(x, middle, dashes, color=colour, marker=".")[0]


def _set_x_axis(axes: "Axes", label: str, names: Sequence[str] | None) -> None:
    from matplotlib.ticker import EngFormatter, MaxNLocator

    axes.set_xlabel(label)
    if names is not None:
        # A long value, such as a list of dice faces, would squeeze the panels to nothing.
        labels = [textwrap.fill(name, 20, max_lines=3, placeholder="…") for name in names]
        axes.set_xticks(range(len(names)), labels)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif axes.get_xlim()[1] > 10_000:
        # Labels such as "1.25 M" are wide, so matplotlib's own number of them would collide.
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def _set_y_axis(axes: "Axes", measure: str, panels: Sequence[Panel]) -> None:
    """Fit the axis to `measure`. `panels` are all those of the figure that show this measure."""
    from matplotlib.ticker import FormatStrFormatter, LogLocator, PercentFormatter

    axes.set_ylabel(measure)
    if measure == "win share":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    curves = [curve for panel in panels for curve in panel.curves]
    if not curves:
        return
    values = np.concatenate([*(x.middle for x in curves), *([*x.levels] for x in panels)])
    least, most = values.min(), values.max()
    if measure == "exploitability" and 0 < 4 * least < most:
        # What matters here is how near to zero a curve gets.
        axes.set(yscale="log", ylim=(least / 1.5, most * 1.2))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.tick_params(which="minor", labelleft=False)
    elif measure == "score":
        # Three seeds that disagree have an interval that would flatten all curves.
        axes.set_ylim(least - 0.1, most + 0.1)


def _add_legend(figure: Any, lines: dict[str, Any]) -> None:
    """Put the legend below the panels, and make the figure taller by its height."""
    labels = [textwrap.fill(label, 70) for label in lines]
    letters_across = 11 * figure.get_figwidth()
    columns = max(1, int(letters_across // (8 + min(70, max(map(len, labels))))))
    text_rows = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_figheight(figure.get_figheight() + 0.22 * text_rows)
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=columns, frameon=False)

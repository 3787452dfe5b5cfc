"""Pictures of learning."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dackel_env._base.files import replacing

from .._config.training import TrainConfig
from .folder import Row

# Steps, the middle line, and the band's lower and upper edge.
Curve = Sequence[tuple[float, float, float, float]]


def draw_learning_curve(path: Path, rows: list[Row], config: TrainConfig) -> None:
    point = itemgetter("steps", "win_share", "win_share_low", "win_share_high")
    curve = [point(row) for row in rows if "win_share" in row]
    title = f"Sampled policy against {Path(config.evaluation.opponent).name}, with 95% intervals"
    draw_curves(path, {"": curve}, title, 1 / config.env.num_players)


def draw_curves(path: Path, curves: Mapping[str, Curve], title: str, even: float | None) -> None:
    figure = Figure(figsize=(7, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for label, curve in curves.items():
        if curve:
            steps, middle, low, high = zip(*curve, strict=True)
            (line,) = axes.plot(steps, middle, marker="o", markersize=3, label=_plain(label))
            axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    if even:
        axes.axhline(even, color="grey", linestyle="--", linewidth=1, label="an even share")
    axes.set(title=_plain(title), xlabel="decisions learned from", ylabel="win share")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right", frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _plain(text: str) -> str:
    """Matplotlib reads dollar signs as mathematics."""
    return text.replace("$", r"\$")

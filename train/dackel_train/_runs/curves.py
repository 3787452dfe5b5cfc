"""A run's learning curve."""

from operator import itemgetter
from pathlib import Path

from PIL import Image

from dackel_env._base.files import replacing

from .._config.training import TrainConfig
from .metrics import Row, win_share_columns


def draw_learning_curve(path: Path, rows: list[Row], config: TrainConfig) -> None:
    # Matplotlib takes half a second to load, which most commands can do without.
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    exact = [itemgetter("steps", "exploitability")(row) for row in rows if "exploitability" in row]
    figure = Figure(figsize=(7, 6.6 if exact else 4.2), dpi=130, layout="constrained")
    panels = figure.subplots(1 + bool(exact), sharex=True, squeeze=False)[:, 0]
    shares = panels[0]
    for place, opponent in enumerate(config.evaluation.opponent):
        columns = win_share_columns(place)
        if curve := [itemgetter("steps", *columns)(row) for row in rows if columns[0] in row]:
            steps, middle, low, high = zip(*curve, strict=True)
            # Matplotlib reads dollar signs as mathematics.
            label = "against " + short_name(opponent).replace("$", r"\$")
            (line,) = shares.plot(steps, middle, marker="o", markersize=3, label=label)
            shares.fill_between(steps, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    even = 1 / config.env.num_players
    shares.axhline(even, color="grey", linestyle="--", linewidth=1, label="an even share")
    shares.set(title="The sampled policy, with 95% intervals", ylabel="win share")
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    shares.legend(frameon=False)
    if exact:
        panels[1].plot(*zip(*exact, strict=True), marker="o", markersize=3)
        panels[1].set(ylabel="exact exploitability", yscale="log")
    panels[-1].set_xlabel("decisions learned from")
    for axes in panels:
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    with replacing(path) as file:
        figure.savefig(file, format="png")


def is_picture(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            picture.verify()
    except (OSError, SyntaxError):
        return False
    return True


def short_name(agent: str) -> str:
    """As it was given, and at most its end."""
    name = str(getattr(agent, "given", agent))
    return name if len(name) <= 40 else "…" + name[-39:]

"""A run's learning curve."""

from pathlib import Path

import numpy as np
from PIL import Image

from dackel_agents._roster.spec import Spec

from .._config.training import TrainConfig
from .._figures import STEPS_LABEL, Curve, Panel, draw_figure
from .metrics import Row, win_share_columns


def draw_learning_curve(path: Path, rows: list[Row], config: TrainConfig) -> None:
    def curves(label: str, columns: list[str]) -> list[Curve]:
        """Return the curve of these three columns, or none if no row has a value yet."""
        points = [
            [row.get(column, np.nan) for column in ("steps", *columns)]
            for row in rows
            if columns[0] in row
        ]
        return [Curve(label, *np.transpose(points))] if points else []

    shares = []
    for place, opponent in enumerate(config.evaluation.opponent):
        shares += curves(f"against {short_name(opponent)}", [*win_share_columns(place)])
    panels = [Panel("", "win share", shares, {1 / config.env.num_players: "an even share"})]
    if exact := curves("", ["exploitability", "exploitability_low", "exploitability_high"]):
        panels.append(Panel("", "exploitability", exact))
    title = "The sampled policy, with 95% intervals"
    draw_figure(path, title, STEPS_LABEL, panels, with_pdf=False)


def is_picture(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            picture.verify()
    except (OSError, SyntaxError):
        return False
    return True


def short_name(agent: Spec) -> str:
    """Return an agent's spec as the user typed it, cut to its last 40 characters."""
    name = agent.given
    return name if len(name) <= 40 else "…" + name[-39:]

"""What a tournament returns."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array

from .report import wording

_AGENTS_IN_REPR = 5


@dataclass(frozen=True, eq=False, repr=False)
class TournamentResult:
    """The standings and the games of a tournament. A notebook shows it as a table."""

    summary: dict[str, Any]
    """What `dackel tournament --json` prints."""
    games: Array
    """A structured array with a row per game. Its field `agent` indexes `names`."""
    names: list[str]
    """The agents' names in the order given, then the field's."""
    folder: Path | None = None
    """Where the results and the report were written, if anywhere."""

    def to_frame(self) -> Any:
        """The games as a `pandas.DataFrame`, with a row per game.

        Whatever there is for each seat has a column per seat: `agent_0` holds the name of the
        agent in seat 0, and `win_share_0` its share of the win.

        Example:
            >>> frame = tournament(["racer", "random"], games=40, num_players=2).to_frame()
            >>> frame.groupby("agent_0")["win_share_0"].mean().to_dict()
            {'racer': 1.0, 'random': 0.0}
        """
        if not importlib.util.find_spec("pandas"):
            raise DackelError("to_frame needs pandas: run pip install pandas")
        return importlib.import_module("pandas").DataFrame(columns_of(self.games, self.names))

    def __repr__(self) -> str:
        ranked, failures = wording.ranked(self.summary), self.summary["failures"]
        words = [*map(_in_brief, ranked[:_AGENTS_IN_REPR])]
        words += [f"{len(ranked) - _AGENTS_IN_REPR} more"] * (len(ranked) > _AGENTS_IN_REPR)
        words += [f"{len(failures)} failed"] * bool(failures)
        return f"<TournamentResult of {wording.count(len(self.games), 'game')}: {', '.join(words)}>"

    def _repr_html_(self) -> str:
        from .report.page import standings_html

        return standings_html(self.summary)


def _in_brief(agent: dict[str, Any]) -> str:
    plain, adjusted = (wording.share(agent.get(key)) for key in ("win_share", "adjusted_win_share"))
    return f"{agent['name']} {plain}" + f" (adjusted {adjusted})" * ("adjusted_ci95" in agent)


def columns_of(games: Array, names: Sequence[str]) -> dict[str, Array]:
    """Flat columns, with agents by their names."""
    columns = {}
    for name in games.dtype.names or ():
        values = np.array(names, object)[games[name]] if name == "agent" else games[name]
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}_{seat}": column for seat, column in enumerate(values.T)}
    return columns

"""What a tournament returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dackel_env._base.arrays import Array

from .report import wording
from .report.csv_rows import columns_of

_AGENTS_IN_REPR = 5


@dataclass(frozen=True, eq=False, repr=False)
class TournamentResult:
    """The standings and the games of a tournament. A notebook shows it as a table."""

    summary: dict[str, Any]
    """The standings, intervals and settings, as `dackel tournament --json` prints them."""
    games: Array
    """A structured array with a row per game. Its field `agent` indexes `names`."""
    names: list[str]
    """The agents' names in the order given, then the field's."""
    folder: Path | None = None
    """The folder with the results and the report, or None if nothing was written."""

    def to_frame(self) -> Any:
        """Return the games as a `pandas.DataFrame`, with a row per game.

        Each figure of a seat has one column per seat: `agent_0` holds the name of the
        agent in seat 0, and `win_share_0` its share of the win.

        Example:
            >>> frame = tournament(["racer", "random"], games=40, num_players=2).to_frame()
            >>> frame.groupby("agent_0")["win_share_0"].mean().to_dict()
            {'racer': 1.0, 'random': 0.0}
        """
        import pandas as pd

        return pd.DataFrame(columns_of(self.games, self.names))

    def __repr__(self) -> str:
        ranked, failures = wording.ranked(self.summary), self.summary["failures"]
        words = [*map(_in_brief, ranked[:_AGENTS_IN_REPR])]
        if len(ranked) > _AGENTS_IN_REPR:
            words.append(f"{len(ranked) - _AGENTS_IN_REPR} more")
        if failures:
            words.append(f"{len(failures)} failed")
        return f"<TournamentResult of {wording.count(len(self.games), 'game')}: {', '.join(words)}>"

    def _repr_html_(self) -> str:
        from .report.page import standings_html

        return standings_html(self.summary)


def _in_brief(agent: dict[str, Any]) -> str:
    text = f"{agent['name']} {wording.share(agent['win_share'])}"
    if "adjusted_win_share" in agent:
        text += f" (adjusted {wording.share(agent['adjusted_win_share'])})"
    return text

"""Makes the summary of a tournament that has ended, and writes the files of its results."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dackel_env import GameRecord
from dackel_env._base.files import replacing, write_file
from dackel_env._shared import record_line

from ...._output.tables import write_csv
from ...._text.replies import Replies
from ..planning.config import TournamentConfig
from ..planning.games import Games
from ..playing.part import Failure
from ..playing.seating import PlaySetup
from ..statistics.summary import summarise
from ..storage.folder import LEFT_OUT_RECORDS, RECORDS, RESULTS, TournamentFolder
from ..storage.ledger import Ledger
from ..storage.manifest import FORMAT, Manifest
from . import wording
from .command import command_for, installed_versions
from .csv_rows import game_lines, standing_lines
from .records import records_in

# The report links to one game of each of this many agents.
_EXAMPLES = 4


class EndedTournament(NamedTuple):
    """All that the results are made from."""

    config: TournamentConfig
    setup: PlaySetup
    ranked: list[int]
    """The indices of the agents in the standings, which leave out the field and any that failed."""
    failures: dict[int, Failure]
    warnings: list[str]
    ledger: Ledger
    stop: int
    """How many of the ledger's games count. `until_clear` may stop before the last."""

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.setup.entrants]

    def statistics(self) -> dict[str, Any]:
        """Return the part of the summary that follows from the games alone."""
        games = self.ledger.rows[: self.stop]
        adjusted = self.ledger.adjusted[: self.stop] if self.config.judge else None
        return summarise(games, self.names, self.ranked, self.config.until_clear, adjusted)

    def summary(self, manifest: Manifest) -> dict[str, Any]:
        """Return the content of `results.json`."""
        entrants, versions = self.setup.entrants, dict(installed_versions())
        circumstances = {
            "failures": [self._described(failure) for _, failure in sorted(self.failures.items())],
            "warnings": self.warnings,
            "timing": self._timing(),
            "usage": [
                {"name": entrant.name} | Replies(entrant.replies_file).usage()
                for entrant in entrants
                if entrant.is_language_model
            ],
            "entrants": [
                {"name": entrant.name, "spec": entrant.spec.given, "digest": entrant.pin.digest}
                for entrant in entrants
            ],
            "settings": manifest.settings,
            "command": command_for(manifest.config),
            "versions": versions,
            "release": versions["dackel-drauf"],
        }
        return FORMAT.header | self.statistics() | circumstances

    def write(self, folder: TournamentFolder, summary: dict[str, Any], with_records: bool) -> None:
        """Write the records, the report and the tables, and last of all `results.json`."""
        from .page import write_report

        folder.remove_results()
        if with_records:
            self._write_records(folder.path / RECORDS, self.ledger.in_order(self.stop))
        if with_records and self.failures:
            self._write_records(folder.path / LEFT_OUT_RECORDS, self.ledger.unplanned())
        write_report(folder.path, summary, self.examples(summary))
        write_csv(folder.path / "standings.csv", standing_lines(summary))
        write_csv(folder.path / "games.csv", game_lines(self.ledger.rows[: self.stop], self.names))
        write_file(folder.path / RESULTS, json.dumps(summary, indent=2) + "\n")

    def examples(self, summary: dict[str, Any]) -> list[GameRecord]:
        """Pick a game for each of the best agents: the first that it won, or else its first."""
        rows, has_moves = self.ledger.rows[: self.stop], self.ledger.has_moves[: self.stop]
        picked: list[int] = []
        for place, _, _ in wording.rows(summary)[: min(_EXAMPLES, len(self.ranked))]:
            is_mine = rows["agent"] == self._listed[place]
            can_show = has_moves & is_mine.any(1)
            can_show[picked] = False
            has_won = can_show & (is_mine & (rows["win_share"] == 1)).any(1)
            if can_show.any():
                picked.append(int((has_won if has_won.any() else can_show).argmax()))
        return list(records_in(self.ledger.fetch(np.array(picked, np.int64)), self.setup))

    @property
    def _listed(self) -> list[int]:
        """The indices of the entrants in the order of the summary: its agents, then its field."""
        if self.ranked and self.config.field:
            return [*self.ranked, len(self.setup.entrants) - 1]
        return self.ranked

    def _described(self, failure: Failure) -> dict[str, Any]:
        names = self.names
        seating = [names[who] for who in failure.seating]
        return failure._asdict() | {"agent": names[failure.agent], "seating": seating}

    def _timing(self) -> list[dict[str, Any]]:
        names, timing, entries = self.names, self.ledger.timing(len(self.names)).tolist(), []
        for place, who in enumerate(self._listed):
            seconds, decisions = timing[who]
            if decisions:
                each = seconds / decisions
                entries.append({"name": names[who], "place": place, "seconds_per_decision": each})
        return entries

    def _write_records(self, path: Path, pieces: Iterable[Games]) -> None:
        with replacing(path) as file:
            for games in pieces:
                file.writelines(map(record_line, records_in(games, self.setup)))

"""From a tournament's games to its summary and its files."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from dackel_env import GameRecord
from dackel_env._shared import record_line

from ..._text.replies import Replies
from .planning.config import TournamentConfig
from .planning.games import Games
from .playing.part import Failure
from .playing.records import records_in
from .playing.seating import Participant
from .report.wording import rows as in_order
from .result import TournamentResult
from .statistics.summary import summarise
from .storage.folder import LEFT_OUT_RECORDS, RECORDS, TournamentFolder
from .storage.ledger import Ledger
from .storage.manifest import FORMAT

# The report shows a game of each of this many agents.
_EXAMPLES = 4


class Conclusion(NamedTuple):
    config: TournamentConfig
    participants: Sequence[Participant]
    ranked: list[int]
    failures: dict[int, Failure]
    ledger: Ledger
    stop: int
    """How many of the ledger's games count."""

    def result(self, folder: TournamentFolder | None, with_records: bool) -> TournamentResult:
        games, names = self.ledger.rows[: self.stop], self._names
        adjusted = self.ledger.adjusted[: self.stop] if self.config.judge else None
        summary = summarise(games, names, self.ranked, self.config.until_clear, adjusted)
        summary = FORMAT.header | summary | self._circumstances()
        if folder:
            from .report.page import write_report

            folder.unfinish()
            if with_records:
                folder.write_records(RECORDS, self._lines(self.ledger.in_order(self.stop)))
            if with_records and self.failures:
                folder.write_records(LEFT_OUT_RECORDS, self._lines(self.ledger.others()))
            write_report(folder.path, summary, self._examples(summary))
            folder.finish(summary, games, names)
        return TournamentResult(summary, games, names, folder.path if folder else None)

    @property
    def _names(self) -> list[str]:
        return [each.entrant.name for each in self.participants]

    @property
    def _standing(self) -> list[int]:
        """The participants in the order of the summary's agents and field."""
        has_field = bool(self.ranked and self.config.field)
        return [*self.ranked, *[len(self.participants) - 1] * has_field]

    def _circumstances(self) -> dict[str, Any]:
        names, timing = self._names, self.ledger.timing(len(self.participants)).tolist()
        return {
            "failures": [
                {"agent": names[who], "cause": failure.cause, "game_seed": failure.game_seed}
                | {"seat": failure.seat, "seating": [names[each] for each in failure.seating]}
                for who, failure in sorted(self.failures.items())
            ],
            "warnings": [warning for each in self.participants for warning in each.warnings],
            "timing": [
                {"name": names[who], "place": place, "seconds_per_decision": seconds / decisions}
                for place, who in enumerate(self._standing)
                for seconds, decisions in [timing[who]]
                if decisions
            ],
            "usage": [
                {"name": each.entrant.name} | Replies(each.replies).usage()
                for each in self.participants
                if each.reads_text
            ],
            "entrants": [
                {"name": entrant.name, "spec": entrant.given, "digest": pin.digest}
                for entrant, pin, *_ in self.participants
            ],
            "settings": self.config.model_dump(mode="json", exclude={"batch_size"}),
            "release": metadata.version("dackel-drauf"),
        }

    def _examples(self, summary: dict[str, Any]) -> list[GameRecord]:
        """For the best agents, the first game that each of them won, or else any of its games."""
        rows, has_moves = self.ledger.rows[: self.stop], self.ledger.has_moves[: self.stop]
        places: list[int] = []
        for place, _, _ in in_order(summary)[: min(_EXAMPLES, len(self.ranked))]:
            is_mine = rows["agent"] == self._standing[place]
            has_won = (is_mine & (rows["win_share"] == 1)).any(1)
            merit = has_moves * (is_mine.any(1) + has_won.astype(np.int8))
            merit[places] = 0
            places += [int(merit.argmax())] * bool(merit.any())
        games = self.ledger.fetch(np.array(places, np.int64))
        return list(records_in(games, self.participants, self.config.env))

    def _lines(self, pieces: Iterable[Games]) -> Iterator[bytes]:
        for games in pieces:
            yield from map(record_line, records_in(games, self.participants, self.config.env))

"""A tournament's games as records."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dackel_env import GameRecord, Options

from ..planning.games import Games
from .seating import Participant, options_for


def records_in(
    games: Games, participants: Sequence[Participant], options: Options
) -> Iterator[GameRecord]:
    """Of those whose moves were kept, as far as they got."""
    alike: dict[tuple[int, ...], dict[str, Any]] = {}
    actions, seatings = games.actions, games.rows["agent"].tolist()
    for row in np.flatnonzero(games.has_moves):
        if (seating := tuple(seatings[row])) not in alike:
            alike[seating] = _about([participants[who] for who in seating], options)
        made = games.rows["decisions"][row].sum()
        yield GameRecord(
            seed=int(games.rows["game_seed"][row]),
            actions=actions[row, :made],
            rewards=games.rewards[row],
            exchanges=[each for each in games.exchanges[row] or () if each["move"] < made],
            **alike[seating],
        )


def _about(seated: Sequence[Participant], options: Options) -> dict[str, Any]:
    specs = [each.entrant.spec for each in seated]
    return {
        "options": options_for(options, seated),
        "agents": [each.entrant.name for each in seated],
        "specs": [None if callable(spec.source) else str(spec) for spec in specs],
        "digests": [each.pin.digest for each in seated],
    }

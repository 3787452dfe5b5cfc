"""Turns a tournament's stored games into game records."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dackel_env import GameRecord

from ..planning.games import Games
from ..playing.seating import PlaySetup


def records_in(games: Games, setup: PlaySetup) -> Iterator[GameRecord]:
    """Yield a record of each game whose moves were kept, even if it is unfinished."""
    by_seating: dict[tuple[int, ...], dict[str, Any]] = {}
    actions, seatings = games.actions, games.rows["agent"].tolist()
    for row in np.flatnonzero(games.has_moves):
        if (seating := tuple(seatings[row])) not in by_seating:
            by_seating[seating] = _fields_of_seating(seating, setup)
        made = games.rows["decisions"][row].sum()
        yield GameRecord(
            seed=int(games.rows["game_seed"][row]),
            actions=actions[row, :made],
            rewards=games.rewards[row],
            exchanges=[each for each in games.exchanges[row] or () if each["move"] < made],
            **by_seating[seating],
        )


def _fields_of_seating(seating: Sequence[int], setup: PlaySetup) -> dict[str, Any]:
    pins = [setup.entrants[who].pin for who in seating]
    return {
        "options": setup.options_for(seating),
        "agents": [setup.entrants[who].name for who in seating],
        "specs": [None if callable(pin.spec.source) else str(pin.spec) for pin in pins],
        "digests": [pin.digest for pin in pins],
    }

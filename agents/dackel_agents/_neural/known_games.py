"""Which games a network has learned."""

import json
from typing import Any

from dackel_env import Options

from .checkpoint import Checkpoint

# For each option, the values that it had in training.
KnownGames = dict[str, list[Any]]

# With another value of these, a network meets observations of a kind that it has never seen.
_KEYS = ("num_players", "glimpse", "animals", "hand_size", "dice")


def known_games(checkpoint: Checkpoint) -> KnownGames:
    known = {key: [getattr(checkpoint.options, key)] for key in _KEYS}
    if mixed := checkpoint.training.get("config", {}).get("mix", {}).get("num_players"):
        known["num_players"] = sorted(int(seats) for seats, weight in mixed.items() if weight)
    return known


def misfits(known: KnownGames, options: Options) -> list[str]:
    """A sentence for each option that asks for another game."""
    return [
        f"it was trained with env.{key}={either(values)}, and plays with {either([here])}"
        for key, values in known.items()
        if (here := getattr(options, key)) not in values
    ]


def either(values: list[Any]) -> str:
    return " or ".join(map(json.dumps, values))

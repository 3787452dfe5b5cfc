"""The games that PPO trains on: weighted choices of seat counts, memories and opponents."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from dackel_agents._roster.spec import Spec
from dackel_env import DackelError, Options
from dackel_env._base.settings import SettingError, Settings, lower_case, real_number, whole_number
from dackel_env._base.terms import RATE_NAMES
from dackel_env._shared import changed, read_profile

from .agents_and_hooks import against, agent_under

# These two opponents are the learner itself, and an earlier snapshot of it.
SELF, PAST = "self", "past"
# An opponent is one of those two words, or an agent.
Opponent = Spec | str


def weighted(read_choice: Callable[[Any], Any]) -> PlainValidator:
    """Accept one choice, a list of equally likely choices, or a mapping from choices to weights."""

    def read(value: object) -> dict[Any, float]:
        if isinstance(value, Mapping) and not _is_one_memory(value):
            entries = [(key, key, weight) for key, weight in value.items()]
        elif isinstance(value, list | tuple):
            entries = [(place, key, 1) for place, key in enumerate(value)]
        else:
            return {read_choice(value): 1.0}
        weights: dict[Any, float] = {}
        for place, key, given in entries:
            try:
                choice, weight = read_choice(key), real_number(given)
                if choice in weights:
                    raise DackelError("it is given twice")
                if weight < 0:
                    raise DackelError(f"the weight {given} is negative")
            except DackelError as error:
                raise SettingError(str(error), (place,)) from None
            weights[choice] = weight
        if not any(weights.values()):
            raise SettingError("give at least one choice with a weight above 0")
        return {choice: weight for choice, weight in weights.items() if weight}

    return PlainValidator(read)


def read_opponent(value: object) -> Opponent:
    name = str(value).strip().lower()
    return name if name in (SELF, PAST) else agent_under("opponents", name)(value)


def _is_one_memory(value: Mapping[Any, Any]) -> bool:
    """Whether a mapping gives the four rates of one memory, and not weights for several."""
    return {lower_case(key) for key in value} == set(RATE_NAMES)


def _memory_text(value: object) -> str:
    """Write a memory as a mapping's key: `hazy`, or `hand=100 focus=60 glance=30 slip=10`."""
    profile = _read_memory(value)
    return profile if isinstance(profile, str) else " ".join(f"{k}={x}" for k, x in profile)


def _read_memory(value: object) -> Any:
    if isinstance(value, str) and "=" in value:
        with suppress(ValueError):
            value = dict(pair.split("=") for pair in value.split())
    return read_profile(value)


class Mix(Settings):
    num_players: (
        Annotated[dict[int, float], weighted(whole_number), PlainSerializer(dict)] | None
    ) = Field(None, description="seat counts to train on in place of `env`'s: a list, or weights")
    memory: Annotated[dict[str, float], weighted(_memory_text)] | None = Field(
        None, description="memory profiles or rates to train on: a list, or weights"
    )

    def pairings(
        self, env: Options, opponents: Mapping[Opponent, float]
    ) -> dict[tuple[Options, Opponent], float]:
        """Return the weight of each pairing of a game's options with an opponent."""
        axes = {key: weights for key, weights in self if weights}
        pairings: dict[tuple[Options, Opponent], float] = defaultdict(float)
        for choices in itertools.product(*axes.values()):
            chosen = dict(zip(axes, choices, strict=True))
            share = math.prod(axes[key][choice] for key, choice in chosen.items())
            options = _with_choices(env, chosen)
            for agent, weight in opponents.items():
                table = against(options, agent) if isinstance(agent, Spec) else options
                pairings[table, agent] += share * weight
        return dict(pairings)

    def scored_game(self, env: Options) -> tuple[Options, list[str]]:
        """Fill what `env` leaves open, so that the run is evaluated in a game that it trains on.

        Also returns the keys that `env` sets to a value which the mix lacks.
        """
        one_memory = None if isinstance(env.memory, tuple) else _memory_text(env.memory)
        chosen, untrained = {}, []
        for key, value in (("num_players", env.num_players), ("memory", one_memory)):
            if not (weights := getattr(self, key)):
                continue
            if key not in env.model_fields_set:
                chosen[key] = value if value in weights else max(weights, key=weights.get)
            elif value not in weights:
                untrained.append(key)
        return _with_choices(env, chosen), untrained


def _with_choices(env: Options, chosen: dict[str, Any]) -> Options:
    if "memory" in chosen:
        chosen = chosen | {"memory": _read_memory(chosen["memory"])}
    return changed(env, **chosen)

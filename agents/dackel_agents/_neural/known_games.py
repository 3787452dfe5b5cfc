"""Which games a network was trained on, and how another game differs from them."""

import itertools
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dackel_env import Options
from dackel_env._shared import Effect, changed, options_with, profiles_by_seat, rates_by_seat

from .checkpoint import Checkpoint

# These options make one game differ from another. A new field of `Options` joins by itself.
GAME_KEYS = options_with(Effect.OBSERVATIONS, Effect.STRATEGY)


class KnownGames:
    """The games that one network was trained on. With a training `mix` there are several."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._options, self._config = checkpoint.options, checkpoint.training.get("config", {})
        self.preset = checkpoint.options.preset

    @cached_property
    def games(self) -> list[Options]:
        """The options of each game, with one for each combination of the mix's values."""
        # A checkpoint stores every option. A goal that nobody chose varied with the mix's seats.
        chosen = self._config.get("env", {})
        derived = {
            key for key in GAME_KEYS if key not in chosen and _is_derived(self._options, key)
        }
        fixed = self._options.model_dump(exclude=derived)
        mix = {
            key: [_mix_value(text) for text, weight in weights.items() if weight]
            for key, weights in self._config.get("mix", {}).items()
            if weights
        }
        combinations = itertools.product(*mix.values())
        return [Options(**fixed | dict(zip(mix, each, strict=True))) for each in combinations]

    def values(self, key: str, options: Options) -> list[Any]:
        """Return the values of one option that the network knows, for the game of `options`.

        If it only ever met a derived default, such as a goal equal to the number of seats, then
        it knows the default of that game too.
        """
        if all(_is_derived(game, key) for game in self.games):
            return [_derived_default(options, key)]
        return list(dict.fromkeys(getattr(game, key) for game in self.games))

    def knows(self, key: str, options: Options) -> bool:
        """Whether the network was trained with the value that `options` has for this key."""
        if key == "memory":  # A profile's name, its rates and a list of copies all mean the same.
            return any(_memory_of(options) == _memory_of(game) for game in self.games)
        return getattr(options, key) in self.values(key, options)

    def can_play(self, options: Options) -> bool:
        """Whether this game shows only observations of a kind that the network has seen."""
        return all(self.knows(key, options) for key in options_with(Effect.OBSERVATIONS))

    def misfits(self, options: Options, own_rates: Iterable[tuple[int, ...]] = ()) -> list[str]:
        """Return a sentence for each option with a value that the network was not trained with.

        `own_rates` are the memory rates of the seats that the network takes, by default all.
        Only their memory counts, since a forgetful opponent does not make it another game.
        """
        unknown = [
            (key, getattr(options, key)) for key in GAME_KEYS if not self.knows(key, options)
        ]
        sentences, own = [], set(own_rates)
        for key, value in unknown:
            played = self._unknown_profiles(options, own) if key == "memory" else [value]
            trained = either(self.values(key, options))
            for each in played:
                sentences.append(
                    f"it was trained with env.{key}={trained}, and plays with {either([each])}"
                )
        return sentences

    def _unknown_profiles(self, options: Options, own_rates: set[tuple[int, ...]]) -> list[Any]:
        profiles = dict(zip(rates_by_seat(options), profiles_by_seat(options), strict=True))
        return [
            profile
            for rates, profile in profiles.items()
            if (rates in own_rates or not own_rates)
            and not self.knows("memory", changed(options, memory=profile))
        ]


def either(values: list[Any]) -> str:
    """Write the values of an option as they would be typed, joined by "or"."""
    return " or ".join(json.dumps(value, default=dict, separators=(",", ":")) for value in values)


def _memory_of(options: Options) -> list[tuple[int, ...]]:
    """Return each seat's rates, or only one entry if all seats have the same."""
    rates = rates_by_seat(options)
    return rates if len(set(rates)) > 1 else rates[:1]


def _derived_default(options: Options, key: str) -> Any:
    field = Options.model_fields[key]
    return field.get_default(call_default_factory=True, validated_data=dict(options))


def _is_derived(options: Options, key: str) -> bool:
    """Whether this option has a default that depends on other options, and is at that default."""
    has_factory = Options.model_fields[key].default_factory is not None
    return has_factory and getattr(options, key) == _derived_default(options, key)


def _mix_value(text: object) -> object:
    """A config's mix writes memory rates as the text `hand=100 focus=60 glance=30 slip=10`."""
    if isinstance(text, str) and "=" in text:
        return dict(pair.split("=") for pair in text.split())
    return text

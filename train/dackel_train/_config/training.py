"""A whole training config, and the ways to store, compare and check one."""

from collections.abc import Sequence
from typing import Any

from dackel_env import DackelError

from .ppo import PpoKeys
from .reader import Draft


class TrainConfig(PpoKeys):
    """The general keys together with PPO's, which keep their defaults for another learner."""


def resolved(config: TrainConfig) -> dict[str, Any]:
    """Return every key with its value as plain data, which reads back as the same config.

    `env` has only the keys that were chosen, so that the goal, for one, still follows the number
    of seats when a user trains from this data with another number.
    """
    chosen = config.env.model_dump(mode="json", exclude_unset=True)
    return config.model_dump(mode="json") | {"env": chosen}


def why_idle(config: TrainConfig, keys: Sequence[str]) -> str | None:
    """Return why the key with this path has no effect on the run, or None if it has one."""
    ignored = config.keys_without_effect()
    sections = (".".join(keys[:length]) for length in range(1, len(keys) + 1))
    return next((ignored[section] for section in sections if section in ignored), None)


def require_effect(runs: Sequence[tuple[Draft, TrainConfig]]) -> None:
    """Refuse a key that the user has set, if none of these new runs would follow it.

    Several runs are checked together, so that a sweep may give `ppo` in its base and vary the
    algorithm. A stored run is never checked, since it must still resume.
    """
    defaults = _values_by_key(TrainConfig(steps=1))
    # `reward: shaped` is no mistake beside `shaping`, which shapes the reward too.
    defaults.pop("env.reward")
    chosen: dict[str, Draft] = {}
    for draft, config in runs:
        values = _values_by_key(config)
        for key, default in defaults.items():
            if values.get(key, default) != default and draft.is_users_choice(key):
                chosen.setdefault(key, draft)
    for key, draft in chosen.items():
        reasons = [why_idle(config, key.split(".")) for _, config in runs]
        if all(reasons):
            message = f"{key} has no effect {reasons[0]}; leave it out"
            raise DackelError(draft.located(tuple(key.split(".")), message))


def differences(stored: TrainConfig, config: TrainConfig) -> dict[str, tuple[Any, Any]]:
    """Return both values of each `key.path` that makes these two configs different runs.

    The device does not count, and neither does a key that has no effect on either run.
    """
    was, now = _values_by_key(stored), _values_by_key(config)
    found = {}
    for key in sorted((was | now).keys() - {"device"}):
        differs = was.get(key) != now.get(key)
        if differs and not all(why_idle(each, key.split(".")) for each in (stored, config)):
            found[key] = was.get(key), now.get(key)
    return found


def _values_by_key(config: TrainConfig) -> dict[str, Any]:
    """Flatten a config to plain values under keys such as `ppo.magnet.rate`."""
    values = {}

    def add(section: dict[str, Any], prefix: str) -> None:
        for key, value in section.items():
            if isinstance(value, dict):
                add(value, f"{prefix}{key}.")
            else:
                values[prefix + key] = value

    add(config.model_dump(mode="json"), "")
    return values

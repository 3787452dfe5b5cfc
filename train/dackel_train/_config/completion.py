"""Fills in what a new run's config leaves open, from its `mix` and the networks that it names.

A stored config is never completed, since its run must go on in the game that it began in.
"""

import warnings
from typing import Any

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.spec import NetworkSpec
from dackel_agents._roster.game import game_for
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError

from .reader import Draft
from .sources import named_in, pinned
from .training import TrainConfig


def completed(draft: Draft) -> TrainConfig:
    """Check a new run's config, and put the keys that follow from it into `draft`."""
    config = draft.check(TrainConfig)
    pins = {spec: pinned(spec) for spec in named_in(config).values() if isinstance(spec, Spec)}
    env, untrained = config.mix.scored_game(config.env)
    for key in untrained:
        message = f"the run is scored with this env.{key}, which its mix never trains on"
        warnings.warn(draft.located(("env", key), message), stacklevel=4)
    game = game_for(env, pins.values())
    left_open = game.model_fields_set - config.env.model_fields_set
    found = {f"env.{key}": value for key, value in game.model_dump(include=left_open).items()}
    if config.init and config.algorithm.kind == "nfsp":
        message = (
            "init: nfsp would forget these weights at once, since its policy only imitates its "
            "own best responses; leave the key out, or choose ppo, psro or rnad"
        )
        raise DackelError(draft.located(("init",), message))
    if config.init and (start := pins[config.init].network):
        if len(start.members()) > 1:
            raise DackelError(
                f"init: {config.init} is a mixture, and a run starts from one network"
            )
        found |= _taken_from(start.architecture, config, draft)
    for key, value in found.items():
        draft.put(key, value, *draft.origin((key.partition(".")[0],)))
    draft.filled_in |= found.keys()
    return draft.check(TrainConfig) if found else config


def _taken_from(start: Architecture, config: TrainConfig, draft: Draft) -> dict[str, Any]:
    """Return the keys of `network` that `init` supplies, and refuse those that contradict it.

    A user's code in that checkpoint is never taken over, so it runs only if the config names it.
    """
    ours, theirs = config.network, start.spec
    given = ours.model_fields_set | start.own_code.keys()
    shape = _shape_of(ours)
    # Such a key may differ, since it does not size the network whose weights are loaded.
    may_differ = {"animal_width": theirs.kind != "animals", "width": "kind" in start.own_code}
    for key, value in _shape_of(theirs).items():
        if key in given and shape[key] != value and not may_differ.get(key):
            reason = f"init {config.init} was trained with {getattr(theirs, key)}"
            advice = "name that code" if key in start.own_code else "leave the key out"
            raise DackelError(draft.located(("network", key), f"network.{key}: {reason}; {advice}"))
    return {f"network.{key}": value for key, value in theirs if key not in given}


def _shape_of(spec: NetworkSpec) -> dict[str, Any]:
    """Return the keys to compare. Of a user's code only the name counts, as its file may move."""
    shape = dict(spec) | {key: getattr(spec, key).rpartition(":")[2] for key in ("kind", "inputs")}
    return shape | {"options": spec.keywords}

"""Saves and restores a learner, so that a resumed run is the run that was never stopped."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dackel_agents._neural.checkpoint import load_tensors, save_tensors
from dackel_agents._neural.networks import frozen_copy
from dackel_env import DackelError

from .learner import Learner

_KIND = "resume state"
_COUNTERS = ("steps", "updates", "games_played")


def save_state(path: Path, learner: Learner, seconds: float) -> None:
    sections: dict[str, dict[str, Any]] = {
        "policy": learner.policy.state_dict(),
        "arena": learner.arena.snapshot(),
        "lanes": {"memory": learner.memory, "first": learner.first},
    }
    for place, network in enumerate(learner.pool):
        sections[f"past{place}"] = network.state_dict()
    for name, weights in learner.policy.named_parameters():
        sections[f"adam.{name}"] = learner.policy.optimizer.state.get(weights, {})
    tensors = {
        f"{section}/{name}": torch.as_tensor(tensor)
        for section, content in sections.items()
        for name, tensor in content.items()
    }
    header = {name: getattr(learner, name) for name in _COUNTERS}
    save_tensors(path, _KIND, header | {"pool": len(learner.pool), "seconds": seconds}, tensors)


def restore_state(path: Path, learner: Learner) -> float:
    """Returns the seconds that the run has taken so far."""
    header, tensors = load_tensors(path, _KIND)

    def section(name: str) -> dict[str, Tensor]:
        start = name + "/"
        return {key.removeprefix(start): t for key, t in tensors.items() if key.startswith(start)}

    policy, lanes = learner.policy, section("lanes")
    try:
        if lanes["memory"].shape != learner.memory.shape:
            raise DackelError("the number of games or the network differs")
        policy.load_state_dict(section("policy"))
        moments = enumerate(section(f"adam.{name}") for name, _ in policy.named_parameters())
        state = {place: moment for place, moment in moments if moment}
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})
        learner.pool = [frozen_copy(policy.network) for _ in range(header["pool"])]
        for place, network in enumerate(learner.pool):
            network.load_state_dict(section(f"past{place}"))
        learner.arena.restore({name: tensor.numpy() for name, tensor in section("arena").items()})
    except (DackelError, RuntimeError, KeyError) as error:
        raise DackelError(f"{path} does not fit the run's config.yaml: {error}") from None
    learner.memory, learner.first = lanes["memory"].to(learner.device), lanes["first"].numpy()
    for name in _COUNTERS:
        setattr(learner, name, header[name])
    return float(header["seconds"])

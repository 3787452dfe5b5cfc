"""Trains one network under a protocol: first on the tuning seed, and then on the scored ones."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dackel_agents._roster.grammar import read_keywords, split_items
from dackel_env import DackelError
from dackel_env._base.errors import brief

from .folder import SCORED, TUNING
from .protocols import Protocol
from .results import RunCurve, curves_of
from .scores import best_rates

# This runs a sweep's config in a folder, and returns the sweep's summary.
RunSweep = Callable[[dict[str, Any], Path], dict[str, Any]]


class Trained(NamedTuple):
    curves: list[RunCurve]
    failures: list[dict[str, str]]


def train_network(protocol: Protocol, network: str, path: Path, run_sweep: RunSweep) -> Trained:
    """Train what is not finished yet, and return the curves of all finished runs."""
    curves: list[RunCurve] = []
    failures = []
    stages = {TUNING: (protocol.tuning_seed,)} if protocol.tuning_seed is not None else {}
    for folder, seeds in (stages | {SCORED: protocol.seeds}).items():
        settings = all_settings(protocol) if folder == TUNING else scored_settings(protocol, curves)
        if settings:  # There are none if every tuning run has failed.
            sweep = run_sweep(sweep_config(protocol, network, settings, seeds), path / folder)
            curves += curves_of(sweep, network)
            failures += sweep["failures"]
    return Trained(curves, failures)


def all_settings(protocol: Protocol) -> list[tuple[str, float]]:
    """Return every pair of a task and a learning rate."""
    return [(task, rate) for task in protocol.tasks for rate in protocol.rates]


def scored_settings(protocol: Protocol, tuning: Iterable[RunCurve]) -> list[tuple[str, float]]:
    """Return the pairs of a task and a learning rate that the scored seeds are trained with."""
    if protocol.tuning_seed is None:
        return all_settings(protocol)
    return [(task, rate) for (task, _), rate in best_rates(protocol, tuning).items()]


def sweep_config(
    protocol: Protocol, network: str, settings: list[tuple[str, float]], seeds: Iterable[int | None]
) -> dict[str, Any]:
    """Return a sweep with a variant for each pair of a task and a learning rate."""
    if not isinstance(network, str):
        raise DackelError(f"network must be a text such as 'nets.py:Lstm', not {brief(network)}")
    kind, *items = split_items(network)
    base = protocol.draft().content
    base["network"] |= {"kind": kind, "options": read_keywords(items)}
    last_rate = base["ppo"]["learning_rate"][1]
    # The longest runs go first, so that the workers finish together.
    longest_first = sorted(settings, key=lambda setting: -protocol.config(setting[0]).steps)
    variants = {
        f"{task}-{rate}": {**protocol.tasks[task], "ppo.learning_rate": [rate, last_rate]}
        for task, rate in longest_first
    }
    return {"base": base, "variants": variants, "seeds": list(seeds)}

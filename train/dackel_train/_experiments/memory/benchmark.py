"""Scores a researcher's network, or a finished agent, beside the stored results."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dackel_agents._output.extras import require_extra
from dackel_agents._output.progress import say
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import AgentSource, Spec

from ..._config.sources import Sources
from ..._config.streams import MEASUREMENT, stream_seed
from ..._runs import guard
from ..._runs.evaluation import Match
from ..sweep.run import run_sweep
from ..sweep.statistics import Estimate
from .folder import default_folder, protocol_for, write_protocol
from .protocols import FULL, Protocol, protocol_named
from .report import write_report
from .results import stored_curves
from .scores import Result, results_of
from .training import train_network

_GAMES = 20_000


def memory_benchmark(
    network: str | None = None,
    out: str | PathLike[str] | None = None,
    *,
    agent: AgentSource | None = None,
    protocol: str | None = None,
    workers: int = 1,
    cluster: str | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train a network on the memory tasks, and score it beside the shipped networks.

    Called again with the same `out`, it keeps the finished runs and resumes the others.

    Args:
        network: A `network.kind` with its options after commas, as in `"nets.py:Lstm,hidden=64"`.
            Without one, nothing is trained.
        out: The folder for the tables, the figure and the sweep. By default it is
            `runs/memory-benchmark`, or for another protocol `runs/PROTOCOL`.
        agent: A finished agent to score too, as `load` takes it. It plays 20,000 games a task.
        protocol: `memory-2`, its short form `memory-2-quick`, or `memory-1`. By default it is
            the one that the folder was made under, and in a new folder `memory-2`.
        workers: How many runs are trained at a time.
        cluster: The address of a Dask scheduler, whose workers then do the training.
        progress: Whether to show progress on standard error.

    Returns:
        A dict. `scores` has a row for each task and network, ready for `pandas.DataFrame`.
        `failures` lists the runs that failed, `protocol` names the protocol, and `folder` is
        where the files are.

    Example:
        ```python
        for row in memory_benchmark("gru,layers=2", workers=2)["scores"]:
            print(row["task"], row["network"], row["score"])
        ```
    """
    return run_benchmark(network, agent, out, protocol, workers, cluster, progress)


def run_benchmark(
    network: str | None,
    agent: AgentSource | None,
    out: str | PathLike[str] | None,
    protocol_name: str | None,
    workers: int,
    cluster: str | None,
    progress: bool,
    guarded: bool = False,
) -> dict[str, Any]:
    """Do what `memory_benchmark` does. If `guarded`, users' code runs in a process of its own."""
    require_extra("train", "the memory benchmark")
    wanted = None if protocol_name is None else protocol_named(protocol_name)
    path = default_folder(wanted or FULL) if out is None else Path(out)
    protocol = protocol_for(path, wanted)
    if protocol is not (wanted or FULL):
        say(f"{path} keeps its protocol {protocol.name}. For {FULL.name}, choose another folder.")

    def sweep(config: dict[str, Any], folder: Path) -> dict[str, Any]:
        # The protocol is written once the sweep has passed its checks, so bad input leaves nothing.
        begin = partial(write_protocol, path, protocol)
        return run_sweep(config, folder, (), workers, cluster, progress, guarded, begin=begin)

    curves, played = stored_curves(protocol), []
    failures: list[dict[str, str]] = []
    if agent is not None:
        pin = PinnedAgent.of(Spec.parse(agent), may_import=not guarded)
        name = str(pin.spec if callable(agent) else agent)
        own_code = [f"agent {name}"] if guarded and not pin.is_built_in else []
        played = guard.guarded(partial(_score_agent, pin, name, protocol), own_code, None)
    if network is not None:
        trained, failures = train_network(protocol, network, path, sweep)
        is_shipped = any(curve.network == network for curve in curves)
        name = f"{network} (yours)" if is_shipped else network
        curves += [curve._replace(network=name) for curve in trained]
    write_protocol(path, protocol)
    rows = write_report(path, protocol, [*results_of(protocol, curves), *played])
    return {"folder": str(path), "protocol": protocol.name, "scores": rows, "failures": failures}


def _score_agent(pin: PinnedAgent, name: str, protocol: Protocol) -> list[Result]:
    """Have a finished agent play each task."""
    results = []
    for task in protocol.tasks:
        config = protocol.config(task)
        match = Match(config, Sources.of(config), config.evaluation.opponent[0])
        score = match.score(pin.build_watched(name), _GAMES, stream_seed(0, MEASUREMENT))
        assert score.win_share is not None and score.ci95, "the opponent lays, so games end"
        shares = Estimate(*np.array([[score.win_share, *score.ci95]]).T)
        results.append(Result(task, name, shares, score.truncated))
    return results

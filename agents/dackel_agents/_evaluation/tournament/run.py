"""Runs tournaments, from their configs to their results."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from dackel_env import Batch, DackelError, Options
from dackel_env._base.checks import integer
from dackel_env._shared import options_from

from ..._roster.pinned import PinnedAgent
from ..._roster.spec import AgentSource, Spec
from ..._workers.executor import MAX_WORKERS, open_executor
from .loop import Tournament
from .planning.config import TournamentConfig, entrants_of, judge_of
from .result import TournamentResult

# A cluster's workers may come and go, so the games are split for this many.
_CLUSTER_JOBS = 64


def tournament(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
    *,
    field: AgentSource | Mapping[str, AgentSource] | None = None,
    judge: AgentSource | bool | None = None,
    games: int = 1000,
    until_clear: bool = False,
    seed: int = 0,
    records: bool = False,
    on_illegal: Literal["fail", "random"] = "fail",
    time_limit: float | None = None,
    batch_size: int | None = None,
    workers: int = 1,
    cluster: str | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    options: Options | None = None,
    **keywords: Any,
) -> TournamentResult:
    """Play agents against each other, or each alone among a `field`.

    An agent that fails is listed in `summary["failures"]`, and the others play without it.

    Args:
        agents: Specs or classes, as a list or as a mapping from their names.
        field: The agent that fills all other seats, or a mapping from its name to it.
        judge: With a field, an agent by whose values of the moves each win share is also
            estimated without most of its luck. `True` takes the field.
        games: Each agent's games, rounded up to whole deals.
        until_clear: Stop before `games` once every comparison is settled. The intervals then
            allow for that, and are wider.
        seed: Fixes the deals, the line-ups and the agents' choices.
        records: Keep a record of every game in `out`.
        on_illegal: `"fail"` leaves an agent out after an illegal action. `"random"` plays a
            legal one instead, and counts it in the agent's `illegal_rate`.
        time_limit: Seconds that your own agent may take for one call of `act`. With a limit,
            it plays in a process of its own.
        batch_size: Games per part. It never changes a result.
        workers: The number of local processes. With 1, all is played in this one.
        cluster: The address of a Dask scheduler to play on.
        out: A folder for the results and the report. The same call goes on where it
            stopped, also with more `games`. With a `TextAgent` there is always one.
        progress: Show progress on standard error.
        options: The game's options. Seats, mode and material that are not set are the networks'.
        **keywords: Those of `Options`, which win over `options`.

    Example:
        >>> tournament({"fast": "racer", "lost": "random"}, games=40, num_players=2)
        <TournamentResult of 40 games: fast 100.0%, lost 0.0%>
    """
    config = TournamentConfig(
        agents=agents,
        field=field,
        judge=judge,
        games=games,
        until_clear=until_clear,
        seed=seed,
        env=options_from(options, keywords),
        records=records,
        on_illegal=on_illegal,
        time_limit=time_limit,
        batch_size=batch_size,
    )
    folder = None if out is None else Path(out)
    return run_tournament(config, workers, cluster, folder, progress, isolated=workers != 1)


def run_tournament(
    config: TournamentConfig,
    workers: int,
    cluster: str | None,
    out: Path | None,
    progress: bool,
    isolated: bool,
) -> TournamentResult:
    return run_tournaments([(config, out)], workers, cluster, progress, isolated)[0]


def run_tournaments(
    plans: Sequence[tuple[TournamentConfig, Path | None]],
    workers: int,
    cluster: str | None,
    progress: bool,
    isolated: bool,
) -> list[TournamentResult]:
    """One after another, on the same workers and with the same bytes of each agent.

    With `isolated`, no user's code runs in this process.
    """
    workers = integer("workers", workers, 1, MAX_WORKERS)
    pins: list[PinnedAgent] = []
    tournaments = []
    for config, out in plans:
        if config.time_limit and cluster is not None:
            raise DackelError("a time limit needs local workers: a cluster's cannot be stopped")
        isolated |= bool(config.time_limit)
        own = [_pinned(entrant.spec, pins) for entrant in entrants_of(config)]
        judge = _pinned(entrant.spec, pins) if (entrant := judge_of(config)) else None
        at_once = _CLUSTER_JOBS if cluster else workers
        tournaments.append(Tournament(config, own, judge, out, at_once))
    isolated &= not all(pin.is_built_in for pin in pins)
    libraries = {name for pin in pins for name in pin.libraries}
    jobs = max(each.jobs for each in tournaments)
    with open_executor(workers, cluster, jobs, isolated=isolated, libraries=libraries) as executor:
        said: set[str] = set()
        # A wrong spec is refused here, before a cluster has workers.
        with (
            nullcontext(executor)
            if cluster is None
            else open_executor(1, None, 1, isolated=isolated) as local
        ):
            for each in tournaments:
                each.try_out(local)
                each.warn(but=said)
        if cluster is not None and any(each.reads_text for each in tournaments):
            raise DackelError("a language model is asked from this machine: leave out the cluster")
        if cluster is None and min(jobs, workers) > 1:
            Batch(1).reset(0)  # Compiled here, and not by every worker at once.
        return [each.play(executor, progress) for each in tournaments]


def _pinned(spec: Spec, pins: list[PinnedAgent]) -> PinnedAgent:
    """From `pins`, which gets it if it is new."""
    for pin in pins:
        if (pin.spec.source, str(pin.spec)) == (spec.source, str(spec)):
            return pin
    pins.append(PinnedAgent.of(spec))
    return pins[-1]

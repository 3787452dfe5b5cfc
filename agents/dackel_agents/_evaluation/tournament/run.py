"""The public function `tournament`. It reads the agents' files and starts the workers."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from dackel_env import Batch, DackelError, Options
from dackel_env._base.checks import integer
from dackel_env._shared import options_from

from ..._roster.pinned import PinnedAgent
from ..._roster.spec import AgentSource, Spec
from ..._workers.executor import MAX_WORKERS, Executor, open_executor
from .loop import Tournament
from .planning.config import TournamentConfig, agents_and_field, judge_of
from .planning.entrants import Entrant
from .result import TournamentResult

# A cluster's workers may come and go, so the games are split as if there were this many.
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
    reuse_replies: bool = False,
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
        judge: An agent that values every move, which gives each agent an `adjusted_win_share`
            with less luck in it. It needs a field, and `True` takes the field as the judge.
        games: How many games each agent plays. It is rounded up to whole deals.
        until_clear: Stop before `games` once every comparison is settled. The intervals then
            allow for that, and are wider.
        seed: Fixes the deals, the line-ups and the agents' choices.
        records: Keep a record of every game in `out`.
        reuse_replies: Treat the replies in `out` as those of the present language model, where
            nothing else shows that it is the same.
        on_illegal: `"fail"` leaves an agent out after an illegal action. `"random"` plays a
            legal one instead, and counts it in the agent's `illegal_rate`.
        time_limit: The seconds that your own agent may take for one call of `act`. With a limit,
            it plays in a process of its own.
        batch_size: How many games a worker plays at once. It never changes a result.
        workers: The number of local processes. With 1, all games are played in this process.
        cluster: The address of a Dask scheduler to play on.
        out: A folder for the results and the report. The same call with the same folder goes on
            where it stopped, also with more `games`. A `TextAgent` gets a folder by default.
        progress: Show progress on standard error.
        options: The game's options. Those that are not set are taken from the games that the
            networks among the agents were trained on.
        **keywords: Fields of `Options`, such as `num_players`. They replace those in `options`.

    Returns:
        The standings in `summary`, and a row for each game in `games`.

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
        reuse_replies=reuse_replies,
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
    """Play one config. With `isolated`, no user's code runs in this process."""
    return run_tournaments([(config, out)], workers, cluster, progress, isolated)[0]


def run_tournaments(
    plans: Sequence[tuple[TournamentConfig, Path | None]],
    workers: int,
    cluster: str | None,
    progress: bool,
    isolated: bool,
) -> list[TournamentResult]:
    """Play several configs one after another, each into its folder, on the same workers.

    Each agent's files are read once for all of them, and all are checked before the first plays.
    With `isolated`, no user's code runs in this process.
    """
    workers = integer("workers", workers, 1, MAX_WORKERS)
    pins: dict[Spec, PinnedAgent] = {}

    def pin_of(spec: Spec) -> PinnedAgent:
        spec = replace(spec, memory=None)
        if spec not in pins:
            pins[spec] = PinnedAgent.of(spec)
        return pins[spec]

    tournaments = []
    for config, out in plans:
        if config.time_limit and cluster is not None:
            raise DackelError("a time limit needs local workers: a cluster's cannot be stopped")
        isolated |= bool(config.time_limit)
        entrants = [Entrant(a.name, a.spec, pin_of(a.spec)) for a in agents_and_field(config)]
        judge = pin_of(named.spec) if (named := judge_of(config)) else None
        at_once = _CLUSTER_JOBS if cluster else workers
        tournaments.append(Tournament(config, entrants, judge, out, at_once))
    isolated &= not all(pin.is_built_in for pin in pins.values())
    libraries = {name for pin in pins.values() for name in pin.libraries}
    jobs = max(each.jobs for each in tournaments)
    with open_executor(workers, cluster, jobs, isolated=isolated, libraries=libraries) as executor:
        if cluster is None:
            _check(tournaments, executor)
            if min(jobs, workers) > 1:
                Batch(1).reset(0)  # This compiles the engine once, so that no worker has to.
        else:
            # The agents are checked on this machine, since a cluster may have no workers yet.
            with open_executor(1, None, 1, isolated=isolated) as local:
                _check(tournaments, local)
            if any(each.has_language_model for each in tournaments):
                raise DackelError(
                    "a language model is asked from this machine: leave out the cluster"
                )
        return [each.play(executor, progress) for each in tournaments]


def _check(tournaments: Sequence[Tournament], executor: Executor) -> None:
    """Refuse agents that cannot play, and give each warning once."""
    for each in tournaments:
        each.check_agents(executor)
    for warning in dict.fromkeys(text for each in tournaments for text in each.warnings):
        warnings.warn(warning, stacklevel=1)

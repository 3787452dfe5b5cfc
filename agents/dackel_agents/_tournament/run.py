"""Runs a tournament, from its config to its result."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import Batch, DackelError
from dackel_env._base.arrays import Array
from dackel_env._shared import spread

from .._jobs.executor import Executor, open_executor
from .._jobs.progress import progress_bar
from .._specs.parcel import Parcel
from .._turns import Agent
from .config import TournamentConfig, entrants_of
from .folder import FORMAT, TournamentFolder
from .lineups import schedule
from .part import Failure, Part, Played, game_row, play_part
from .summary import summarise

# The report shows a game of each of this many line-ups.
_EXAMPLES = 4

Contestant = str | PathLike[str] | Callable[..., Agent]


@dataclass(frozen=True, eq=False)
class TournamentResult:
    summary: dict[str, Any]
    """What `dackel tournament --json` prints."""
    games: Array
    """A structured array with a row per game. Its field `agent` indexes `names`."""
    names: list[str]
    """The agents as given, then the field."""


def tournament(
    agents: Sequence[Contestant],
    *,
    field: Contestant | None = None,
    games: int = 1000,
    seed: int = 0,
    records: bool = False,
    batch_size: int | None = None,
    workers: int = 1,
    cluster: str | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> TournamentResult:
    """Play agents, given as specs or classes, against each other or each alone among a `field`.

    An agent that fails is listed in `summary["failures"]`, and the others play without it.
    """
    config = TournamentConfig(
        agents=agents,
        field=field,
        games=games,
        seed=seed,
        env=options,
        records=records,
        batch_size=batch_size,
    )
    return run_tournament(config, workers, cluster, None if out is None else Path(out), progress)


def run_tournament(
    config: TournamentConfig, workers: int, cluster: str | None, out: Path | None, progress: bool
) -> TournamentResult:
    if config.records and out is None:
        raise DackelError("records need an output folder")
    event = _Tournament(config, out)
    named = list(range(len(config.agents)))
    parts = event.plan(named)
    if workers != 1 and cluster is None:
        Batch(1).reset(0)  # Compiled here, and not by every worker at once.
    with open_executor(workers, cluster, len(parts)) as executor:
        if event.folder:
            event.folder.create()
        while failed := event.play(parts, executor, progress):
            field_failed = len(config.agents) in failed
            named = [who for who in named if who not in failed and not field_failed]
            parts = event.plan(named) if named else []
    return event.conclude(parts, named)


class _Tournament:
    def __init__(self, config: TournamentConfig, out: Path | None) -> None:
        self._config, self._entrants = config, entrants_of(config)
        for entrant in self._entrants:
            entrant.spec.build()
        self._parcels = [Parcel.pack(entrant.spec) for entrant in self._entrants]
        self._settings = config.model_dump(mode="json", exclude={"batch_size"})
        identity = (
            FORMAT.header | self._settings | {"agent_files": [p.digest() for p in self._parcels]}
        )
        self.folder = TournamentFolder(out, identity) if out else None
        self._played: dict[str, Played] = {}
        self._failures: dict[int, Failure] = {}

    def plan(self, named: list[int]) -> list[Part]:
        config = self._config
        field = len(config.agents) if config.field else None
        deals_of = schedule(named, field, config.env.num_players, config.games, config.seed)
        seeds = spread(config.seed, max(d.stop for d in deals_of.values()))
        parts = []
        for number, (line_up, all_deals) in enumerate(deals_of.items()):
            entrants = {who: self._entrants[who] for who in line_up}
            # Large parts are faster, and several keep all workers busy.
            size = config.batch_size or min(max(math.ceil(len(all_deals) / 8), 512), 16_384)
            for start in range(0, len(all_deals), size):
                deals = all_deals[start : start + size]
                is_example = bool(self.folder) and start == 0 and number < _EXAMPLES
                recorded = len(deals) if config.records else int(is_example)
                own = seeds[deals.start : deals.stop : deals.step]
                parts.append(Part(line_up, deals, own, entrants, config.env, recorded))
        return parts

    def play(self, parts: list[Part], executor: Executor, progress: bool) -> set[int]:
        """Play the parts that are still open. Returns the agents that failed in them."""
        for part in parts:
            if self.folder and (played := self.folder.recall(part.name)):
                self._note(part, played)
        seats, failures = self._config.env.num_players, {}
        total = seats * sum(len(part.deals) for part in parts)
        done = seats * sum(len(part.deals) for part in parts if part.name in self._played)
        with progress_bar("Playing", total, "games", progress) as show:
            show(done, "")
            for part, result in executor.run(play_part, self._open(parts, executor.shares_files)):
                if isinstance(result, Failure):
                    failures[part.name] = result
                else:
                    if self.folder:
                        self.folder.keep(part.name, result)
                    self._note(part, result)
                done += seats * len(part.deals)
                show(done, "")
        for part in parts:  # In the plan's order, whichever finished first.
            if failure := failures.get(part.name):
                self._failures.setdefault(failure.agent, failure)
        return {failure.agent for failure in failures.values()}

    def _open(self, parts: list[Part], shares_files: bool) -> Iterator[Part]:
        for part in parts:
            if part.name not in self._played:
                parcels = {} if shares_files else {who: self._parcels[who] for who in part.line_up}
                yield replace(part, parcels=parcels)

    def _note(self, part: Part, played: Played) -> None:
        """Only the first record stays in memory, for the report."""
        self._played[part.name] = played._replace(records=played.records.partition(b"\n")[0])

    def conclude(self, parts: list[Part], named: list[int]) -> TournamentResult:
        config, names = self._config, [entrant.name for entrant in self._entrants]
        timing = np.zeros((len(names), 2))
        examples: dict[tuple[int, ...], bytes] = {}
        for part in parts:
            np.add.at(timing, list(part.line_up), self._played[part.name].timing)
            examples.setdefault(part.line_up, self._played[part.name].records)
        empty = np.zeros(0, game_row(config.env.num_players))
        games = np.concatenate([empty, *(self._played.pop(part.name).games for part in parts)])
        games = games[np.lexsort((*games["agent"].T, games["deal"]))]
        summary = FORMAT.header | summarise(games, self._entrants, named)
        summary |= {
            "games": len(games),
            "deals": int(games["deal"].max(initial=-1)) + 1,
            "truncated": int(games["truncated"].sum()),
            "failures": [
                failure._asdict()
                | {"agent": names[who], "seating": [names[w] for w in failure.seating]}
                for who, failure in sorted(self._failures.items())
            ],
            "timing": [
                {"name": name, "seconds_per_decision": seconds / decisions}
                for name, (seconds, decisions) in zip(names, timing.tolist(), strict=True)
                if decisions
            ],
            "settings": self._settings,
            "release": metadata.version("dackel-drauf"),
        }
        if self.folder:
            from .report import write_report

            self.folder.write_results(summary, games, names)
            if config.records:
                self.folder.write_records(part.name for part in parts)
            write_report(
                self.folder.path, summary, list(filter(None, examples.values()))[:_EXAMPLES]
            )
        return TournamentResult(summary, games, names)

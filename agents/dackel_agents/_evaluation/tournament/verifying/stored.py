"""Reads a finished tournament's folder, without running or reading any agent that it names."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from dackel_env import Options
from dackel_env._base.settings import read_as

from ...._code.imports import release_digest
from ...._roster.grammar import split_items
from ...._roster.pinned import PinnedAgent
from ...._roster.seat_memory import SeatMemory, is_memory_key
from ...._roster.spec import Spec
from ..planning.config import TournamentConfig
from ..planning.entrants import Entrant
from ..planning.plan import Plan
from ..playing.seating import PlaySetup
from ..report.outputs import EndedTournament
from ..statistics.summary import Totals
from ..storage.folder import RESULTS, TournamentFolder
from ..storage.ledger import Ledger, usable_games
from ..storage.manifest import FORMAT, Manifest
from .findings import DifferenceError, require_equal

_STAND_IN = "random"
# These settings are taken from the folder as they are, since they name no agent.
_PLAIN_SETTINGS = {"games", "until_clear", "seed", "on_illegal"}


class StoredTournament(NamedTuple):
    """Holds what a folder claims, and the tournament as it is rebuilt from its stored games."""

    path: Path
    manifest: Manifest
    results: dict[str, Any]
    specs: list[str]
    """The spec of each entrant as its author typed it. It must not be trusted or loaded."""
    ended: EndedTournament
    """Its entrants have the right names and memories, but `random` stands in for their agents."""

    @property
    def is_of_this_release(self) -> bool:
        return self.manifest.release_digest == release_digest()

    @classmethod
    def read(cls, path: Path) -> Self:
        folder = TournamentFolder(path)
        manifest, results = Manifest.read(folder.manifest_file), FORMAT.read_json(path / RESULTS)
        settings = results["settings"]
        env = read_as(Options, settings["env"])
        claimed = {"seed": settings["seed"], "env": env.model_dump(mode="json")}
        require_equal(claimed, manifest.settings, f"{RESULTS}: settings")

        # Version 1 has no list of entrants, since their names were their specs.
        listed = results.get("entrants") or [
            {"name": each.name, "spec": each.name} for each in manifest.identities
        ]
        pin, entrants = PinnedAgent.of(Spec.parse(_STAND_IN)), []
        for entry, identity in zip(listed, manifest.identities, strict=True):
            spec = replace(pin.spec, memory=_memory_in(identity.recipe or entry["spec"]))
            entrants.append(Entrant(entry["name"], spec, pin))
        config = TournamentConfig(
            agents=[_STAND_IN] * len(manifest.settings["agents"]),
            field=_STAND_IN if manifest.settings["field"] else None,
            judge=bool(settings.get("judge")),
            env=env,
            **{key: settings[key] for key in settings.keys() & _PLAIN_SETTINGS},
        )
        ranked = _ranked(config, [entrant.name for entrant in entrants], results)
        setup = PlaySetup(entrants, env, is_lenient=config.on_illegal == "random")
        plan = Plan(config, ranked)
        ledgers = (_ledger(folder, plan, setup, judge) for judge in _judge_ids(folder, config))
        candidates = [
            EndedTournament(config, setup, ranked, {}, [], ledger, _games_that_count(plan, ledger))
            for ledger in ledgers
        ]
        ended = next((each for each in candidates if _is_reported(each, results)), candidates[0])
        return cls(path, manifest, results, [entry["spec"] for entry in listed], ended)


def _memory_in(text: str) -> SeatMemory | None:
    """Return the seat's memory that a spec gives, without looking at the rest of the spec."""
    items = [item for item in split_items(text)[1:] if is_memory_key(item.partition("=")[0])]
    return Spec.parse(",".join([_STAND_IN, *items])).memory


def _ranked(config: TournamentConfig, names: list[str], results: dict[str, Any]) -> list[int]:
    """Return the indices of the agents that must be in the standings: all that did not fail."""
    if not results["agents"] and results["failures"]:
        return []
    failed = {failure["agent"] for failure in results["failures"]}
    return [who for who in range(len(config.agents)) if names[who] not in failed]


def _judge_ids(folder: TournamentFolder, config: TournamentConfig) -> list[int]:
    """Return the ids of all judges that have adjusted shares in the folder, or else only 0."""
    if not config.judge:
        return [0]
    ids = {number for _, (games, _) in folder.store.parts() for number in games.judge.tolist()}
    return sorted(ids - {0}) or [0]


def _ledger(folder: TournamentFolder, plan: Plan, setup: PlaySetup, judge_id: int) -> Ledger:
    """Find the planned games among the stored ones, and check that they have the planned seeds."""
    planned = plan.rows()
    usable = partial(usable_games, is_lenient=setup.is_lenient, needs_moves=False)
    ledger = Ledger(planned.copy(), folder.store, usable, [judge_id])
    has_other_seed = ledger.rows["game_seed"] != planned["game_seed"]
    if has_other_seed.any():
        place = has_other_seed.argmax()
        found, expected = ledger.rows["game_seed"][place], planned["game_seed"][place]
        raise DifferenceError(
            f"game {place + 1:,} was played with the seed {found}, but its deal has {expected}"
        )
    return ledger


def _games_that_count(plan: Plan, ledger: Ledger) -> int:
    """Return after how many games the tournament had to stop, and check that all are stored."""
    for stop in plan.stages(ledger.rows):
        if not ledger.is_finished[:stop].all():
            place = ledger.is_finished.argmin()
            deal = ledger.rows["deal"][place]
            raise DifferenceError(
                f"game {place + 1:,} of the plan, on deal {deal}, is not in parts/"
            )
        if stop < plan.games and Totals(ledger.rows[:stop], len(plan.ranked), True).is_clear():
            break
    return stop


def _is_reported(ended: EndedTournament, results: dict[str, Any]) -> bool:
    """Whether the results have these standings. If several judges left shares, one must fit."""
    try:
        require_equal(results["agents"], ended.statistics()["agents"], "")
    except DifferenceError:
        return False
    return True

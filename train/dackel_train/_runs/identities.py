"""Records a run's agents and code when it starts, and finds what has changed when it resumes."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from dackel_agents._roster.identity import Replay, compare
from dackel_agents._roster.spec import Spec

from .._config.agents_and_hooks import against
from .._config.sources import Identities, Sources, named_in
from .._config.training import TrainConfig


class Changes(NamedTuple):
    """A phrase for each agent or hook that has changed, and for each that cannot be checked."""

    changed: list[str]
    doubts: list[str]


def with_moves(sources: Sources, config: TrainConfig) -> Identities:
    """Return the identities to store, in which each agent of a user's has some recorded games."""
    identities = dict(sources.identities)
    for key, spec in _users_agents(sources, config).items():
        with _fixed_seed():
            options = against(config.env, spec)
            identities[key] = identities[key].with_moves(sources.agents[spec], options)
    return identities


def replays(stored: Identities, sources: Sources, config: TrainConfig) -> dict[str, Replay | None]:
    """Ask each agent of a user's about its recorded games. This runs the user's code."""
    results = {}
    for key, spec in _users_agents(sources, config).items():
        if key in stored and not compare(stored[key], sources.identities[key]).changes:
            with _fixed_seed():
                results[key] = stored[key].replay(sources.agents[spec], against(config.env, spec))
    return results


def changes(stored: Identities, sources: Sources, replayed: dict[str, Replay | None]) -> Changes:
    """Compare a run's stored identities with its sources as they are now, and with `replays`."""
    found = Changes([], [])
    for key, now in sources.identities.items():
        unsure = f"cannot tell whether {key} {now.name} has changed"
        if key not in stored:
            if now.contents != {}:  # An agent such as `racer` has no files that could change.
                found.doubts.append(unsure)
            continue
        parts, doubt = compare(stored[key], now, replayed.get(key))
        if parts:
            found.changed.append(f"{key} {stored[key].name} has changed ({', '.join(parts)})")
        elif doubt:
            found.doubts.append(f"{unsure}, since it {doubt}")
    return found


def _users_agents(sources: Sources, config: TrainConfig) -> dict[str, Spec]:
    return {
        key: spec
        for key, spec in named_in(config).items()
        if key != "init" and isinstance(spec, Spec) and not sources.agents[spec].is_built_in
    }


def _fixed_seed() -> AbstractContextManager[None]:
    """Seed the global generators. This imports torch, which a finished sweep can do without."""
    from .._algorithms.torch_state import seeded

    return seeded(0)

"""What `tournament.json` says of the settings and agents that a folder's games were played with."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dackel_env import DackelError, Options
from dackel_env._base.formats import Content, Format
from dackel_env._base.settings import read_as

from ...._code.imports import release_digest
from ...._roster.pinned import PinnedAgent, changes, without_guessed_files
from ...._text.llm import FREE_KEYWORDS
from ..planning.config import TournamentConfig
from ..planning.entrants import Entrant

_NO_FILE = hashlib.sha256().hexdigest()[:16]


def _without_contents(content: Content) -> Content:
    """Version 1 kept a digest of each agent's first file, under `agent_files`, and no more."""
    return content | {"contents": None, "release_digest": None}


def _without_guesses(content: Content) -> Content:
    contents = content.get("contents")
    return content | {"contents": contents and [*map(without_guessed_files, contents)]}


FORMAT = Format("dackel-tournament", "tournament", upgrades=(_without_contents, _without_guesses))


class Comparison(NamedTuple):
    other_settings: list[str]
    """The keys that differ. If any do, the agents are not compared."""
    changed: dict[int, list[str]]
    """The agents whose content differs, with what differs."""
    untold: set[int]
    """Those of whom that cannot be told."""
    is_same_release: bool


def identity_of(config: TournamentConfig, pins: Sequence[PinnedAgent]) -> Content:
    """No other setting makes a stored game another game."""
    return FORMAT.header | {
        "agents": [*map(_binding_text, config.agents)],
        "field": config.field and _binding_text(config.field),
        "seed": config.seed,
        "env": config.env.model_dump(mode="json"),
        "contents": [pin.contents for pin in pins],
        "release_digest": release_digest(),
    }


def _binding_text(entrant: Entrant) -> str:
    """How a language model's server is called may change, such as how many calls go at once."""
    if entrant.spec.source != "llm":
        return str(entrant)
    kept = {key: value for key, value in entrant.spec.keywords.items() if key not in FREE_KEYWORDS}
    spec = replace(entrant.spec, keywords=dict(sorted(kept.items())))
    return str(replace(entrant, given=f"{spec}{f' ({entrant.memory})' if entrant.memory else ''}"))


def compare(file: Path, identity: Content, pins: Sequence[PinnedAgent]) -> Comparison:
    stored = FORMAT.read_json(file)
    # Options that came later get their defaults, which give the game as it was then.
    stored["env"] = read_as(Options, stored.get("env")).model_dump(mode="json")
    keys = [key for key in ("agents", "field", "seed") if stored.get(key) != identity[key]]
    keys += [f"env.{key}" for key, now in identity["env"].items() if stored["env"][key] != now]
    if keys:
        return Comparison(keys, {}, set(), is_same_release=False)
    try:
        found = [_changes(stored, who, pin) for who, pin in enumerate(pins)]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise DackelError(f"{file} is damaged: {error!r}") from None
    return Comparison(
        other_settings=[],
        changed={who: what for who, what in enumerate(found) if what},
        untold={who for who, what in enumerate(found) if what is None},
        is_same_release=stored.get("release_digest") == identity["release_digest"],
    )


def _changes(stored: Content, who: int, pin: PinnedAgent) -> list[str] | None:
    """What differs in one agent, or None if that cannot be told."""
    if pin.contents is None:
        return None
    if stored["contents"] is None:
        digest = stored["agent_files"][who]
        if digest == _NO_FILE or not pin.spec.file:
            return None
        is_same = any(each.startswith(digest) for each in pin.contents.values())
        return [] if is_same else ["its file"]
    if (before := stored["contents"][who]) is None:
        return None
    # A file that has appeared may be the agent's own output, or its new weights.
    what = changes(before, pin.contents)
    return None if what and not before.keys() & what else what

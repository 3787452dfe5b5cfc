"""Whether the parts in a folder were played by the agents at hand."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dackel_env import DackelError, Options
from dackel_env._base.formats import Content, Format
from dackel_env._base.settings import read_as

from ..._code.imports import release_digest
from ..._roster.pinned import PinnedAgent, changes

# Settings that leave a finished part as good as it was.
_FREE = ("on_illegal", "time_limit")


def _without_contents(content: Content) -> Content:
    """Version 1 kept a digest of each agent's first file, under `agent_files`, and no more."""
    return content | {"contents": None, "release_digest": None}


FORMAT = Format("dackel-tournament", "tournament", upgrades=(_without_contents,))


class Verdict(NamedTuple):
    identity: Content
    """What the folder is to hold from now on."""
    stale: set[int]
    """The agents whose parts must be played again."""
    remarks: list[str]


def identity_of(settings: Content, pins: Sequence[PinnedAgent]) -> Content:
    kept = {key: value for key, value in settings.items() if key not in _FREE}
    contents = [pin.contents for pin in pins]
    return FORMAT.header | kept | {"contents": contents, "release_digest": release_digest()}


def compare(
    file: Path,
    settings: Content,
    names: Sequence[str],
    pins: Sequence[PinnedAgent],
    replaceable: Collection[int],
) -> Verdict:
    """Refuses a folder of other settings or other agents, but for those that are `replaceable`."""
    stored, identity, folder = FORMAT.read_json(file), identity_of(settings, pins), file.parent
    # Options that came later get their defaults, which give the game as it was then.
    stored["env"] = read_as(Options, stored.get("env")).model_dump(mode="json")
    if keys := [key for key in settings if key in identity and stored.get(key) != identity[key]]:
        raise DackelError(
            f"{folder} holds a tournament with other settings ({', '.join(keys)}). "
            "Choose another folder"
        )
    try:
        found = [_changes(stored, who, pin) for who, pin in enumerate(pins)]
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise DackelError(f"{file} is damaged: {error!r}") from None
    changed = {who: f"{names[who]} ({', '.join(what)})" for who, what in enumerate(found) if what}
    if refused := [what for who, what in changed.items() if who not in replaceable]:
        raise DackelError(
            f"{folder} holds a tournament whose agents have changed since: "
            f"{'; '.join(refused)}. Choose another folder"
        )
    if stored.get("release_digest") not in (None, identity["release_digest"]):
        remark = f"Another release of dackel-drauf wrote {folder}, so all is played again."
        return Verdict(identity, set(range(len(pins))), [remark])
    stale = {who for who, what in enumerate(found) if what is None}
    remarks = [
        f"It cannot be checked that {names[who]} is the agent that played in {folder}, "
        "so its games are played again."
        for who in sorted(stale)
    ]
    remarks += [f"{what} has changed, and plays anew." for what in changed.values()]
    if stored.get("release_digest") is None or stored.get("has_unchecked_parts"):
        identity["has_unchecked_parts"] = True
        remarks.append(
            f"Release 0.1.0 began {folder} and kept no digest of its own code, so it cannot be "
            "checked that the built-in agents played as they do now."
        )
    return Verdict(identity, stale | changed.keys(), remarks)


def _changes(stored: Content, who: int, pin: PinnedAgent) -> list[str] | None:
    """What differs in one agent, or None if that cannot be told."""
    if stored["contents"] is None:
        return _changes_since_version_1(stored["agent_files"][who], pin)
    before: Any = stored["contents"][who]
    if before is None or pin.contents is None:
        return None
    # A file that has appeared may be the agent's own output, or its new weights.
    what = changes(before, pin.contents)
    return None if what and not before.keys() & what else what


def _changes_since_version_1(digest: str, pin: PinnedAgent) -> list[str] | None:
    if digest != _digest_of_version_1(pin):
        return ["its file"]
    while pin.base:
        pin = pin.base
    is_one_file = bool(pin.spec.file) and len(pin.contents or ()) == 1
    return [] if pin.is_built_in or is_one_file else None


def _digest_of_version_1(pin: PinnedAgent) -> str:
    content = _digest_of_version_1(pin.base).encode() if pin.base else b""
    if pin.spec.file:
        code = pin.hook and pin.hook.code
        content = code.files[f"{code.module}.py"] if code else pin.weights or b""
    return hashlib.sha256(content).hexdigest()[:16]

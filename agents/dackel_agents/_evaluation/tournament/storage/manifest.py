"""The manifest `tournament.json`, which says with which settings and agents a folder was played."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from dackel_env import DackelError, Options
from dackel_env._base.formats import Content, Format
from dackel_env._base.settings import read_as

from ...._code.hooks import digest_of
from ...._code.imports import release_digest
from ...._output.folders import unused_path
from ...._roster.identity import Identity, without_guessed_files
from ..planning.config import TournamentConfig, repeatable_config
from ..planning.entrants import Entrant, NamedSpec

# Version 1 stored this digest for an agent without a file.
_NO_FILE = hashlib.sha256().hexdigest()[:16]


def _to_version_2(content: Content) -> Content:
    """Version 1 has only `agent_files`: the start of the digest of each agent's first file."""
    return content | {"contents": None, "release_digest": None}


def _to_version_3(content: Content) -> Content:
    contents = content.get("contents")
    return content | {"contents": contents and [*map(without_guessed_files, contents)]}


def _to_version_4(content: Content) -> Content:
    """Gather the settings and the identities, which version 3 kept at the top level."""
    if "settings" in content:
        return content  # This is `results.json`, which has the same header.
    names = [*content["agents"], *filter(None, [content["field"]])]
    pairs = zip(names, content["contents"] or [None] * len(names), strict=False)
    keys = [key for key in content if key in TournamentConfig.model_fields]
    return content | {
        "settings": {key: content[key] for key in keys},
        "identities": [{"name": name, "contents": contents} for name, contents in pairs],
    }


FORMAT = Format("dackel-tournament", "tournament", (_to_version_2, _to_version_3, _to_version_4))


@dataclass(frozen=True)
class Manifest:
    """The content of `tournament.json`."""

    settings: Content
    """The config as plain data, with every option of the game filled in."""
    identities: Sequence[Identity]
    """There is one for each agent, and then one for the field."""
    release_digest: str | None
    """A digest of the project's own code, which decides how the built-in agents play."""
    config: Content | None = None
    """The config that repeats the tournament. It is None if an agent was a Python object."""
    short_digests: Sequence[str] = ()
    """Version 1 has only these: the start of the digest of each entrant's first file."""

    @classmethod
    def of(cls, config: TournamentConfig, entrants: Sequence[Entrant]) -> Self:
        named = [*config.agents, *filter(None, [config.field])]
        identities = [
            Identity.of(replace(entrant.pin, spec=entrant.spec), _stored_text(agent))
            for agent, entrant in zip(named, entrants, strict=True)
        ]
        settings = config.model_dump(mode="json", exclude={"batch_size", "reuse_replies"})
        return cls(settings, identities, release_digest(), repeatable_config(config))

    @classmethod
    def read(cls, file: Path) -> Self:
        stored = FORMAT.read_json(file)
        try:
            settings = {"field": None, "seed": None} | stored["settings"]
            # Options that came later get their defaults, which give the game as it was then.
            settings["env"] = read_as(Options, settings["env"]).model_dump(mode="json")
            identities = [Identity.from_json(entry) for entry in stored["identities"]]
            if len(identities) != len(settings["agents"]) + bool(settings["field"]):
                raise DackelError("it lacks the description of an agent")
            short_digests = [str(each) for each in stored.get("agent_files", ())]
        except (KeyError, TypeError, DackelError) as error:
            raise DackelError(f"{file} is damaged: {error}") from None
        return cls(settings, identities, stored.get("release_digest"), None, short_digests)

    def to_json(self) -> Content:
        return FORMAT.header | {
            "config": self.config,
            "settings": self.settings,
            "identities": [identity.to_json() for identity in self.identities],
            "release_digest": self.release_digest,
        }

    def read_earlier(self, file: Path) -> "Manifest":
        """Read a stored manifest, in a form whose identities can be compared with this one's."""
        stored = Manifest.read(file)
        identities = list(stored.identities)
        for who, (short, now) in enumerate(
            zip(stored.short_digests, self.identities, strict=False)
        ):
            if short != _NO_FILE and now.contents:
                is_same = any(digest.startswith(short) for digest in now.contents.values())
                contents = now.contents if is_same else dict.fromkeys(now.contents, short)
                identities[who] = replace(identities[who], contents=contents)
        return replace(stored, identities=identities)

    def other_settings(self, stored: "Manifest") -> list[str]:
        """Return the keys that differ, among those that make the stored games other games."""
        was, now, keys = stored.settings, self.settings, []
        pairs = zip(stored.identities, self.identities, strict=False)
        is_same = [before.is_same_spec(after) for before, after in pairs]
        agents = len(now["agents"])
        if len(was["agents"]) != agents or not all(is_same[:agents]):
            keys.append("agents")
        elif bool(was["field"]) != bool(now["field"]) or not all(is_same[agents:]):
            keys.append("field")
        if was["seed"] != now["seed"]:
            keys.append("seed")
        return keys + [f"env.{key}" for key in now["env"] if was["env"][key] != now["env"][key]]

    def default_folder(self, entrants: Sequence[Entrant]) -> Path:
        """Name a folder for a language model's replies, if the user gave none.

        The same command always gets the same name, so that it finds its replies again. Only if
        an agent's files are unknown, each call gets a new folder.
        """
        names, agents = [each.name for each in self.identities], len(self.settings["agents"])
        contents = [identity.contents for identity in self.identities]
        # These keys must stay as they are, or the folders of earlier releases would not be found.
        named_after = {
            "format": FORMAT.name,
            "env_version": FORMAT.header["env_version"],
            "agents": names[:agents],
            "field": names[-1] if self.settings["field"] else None,
            "seed": self.settings["seed"],
            "env": self.settings["env"],
            "contents": contents,
        }
        # A user's code may get its model from elsewhere, such as the environment.
        if models := [name for e in entrants if not e.pin.is_built_in for name in e.models if name]:
            named_after["models"] = models
        path = Path("runs", f"tournament-{digest_of(named_after)[:8]}")
        return unused_path(path) if None in contents else path


def config_in(file: Path) -> Content | None:
    """Return the config that repeats the tournament of a manifest, or None for any other file."""
    try:
        is_manifest = json.loads(file.read_bytes())["format"] == FORMAT.name
    except (OSError, ValueError, LookupError, TypeError):
        is_manifest = False
    if not is_manifest:
        return None
    stored = FORMAT.read_json(file)
    if "config" not in stored:
        # Before version 4, only the results had all settings, such as the number of games.
        results = file.with_name("results.json")
        settings = (FORMAT.read_json(results) if results.exists() else stored)["settings"]
        return {key: settings[key] for key in settings if key != "records"}
    if stored["config"] is None:
        raise DackelError(f"{file}: an agent was a Python object, so only Python can repeat this")
    return dict(stored["config"])


def _stored_text(agent: NamedSpec) -> str:
    """Write an agent as version 3 did: as typed, but `llm` without the keywords for calling it."""
    spec = agent.spec
    if spec.source != "llm":
        return str(agent)
    text = f"{agent.name}=llm" if agent.is_named else "llm"
    for key, value in sorted(spec.keywords.items()):
        if key not in ("concurrency", "timeout", "patience", "key_env", "finish_reason"):
            text += f",{key}={value if isinstance(value, str) else json.dumps(value)}"
    return f"{text} ({spec.memory})" if spec.memory else text

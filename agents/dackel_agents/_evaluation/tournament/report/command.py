"""Says how a tournament can be repeated: with which command, and with which versions."""

import functools
import json
import platform
import shlex
from contextlib import suppress
from importlib import metadata
from typing import Any

from ..planning.config import TournamentConfig

_PACKAGES = ("dackel-drauf", "numpy", "numba", "scipy", "torch")
_FLAGS = ("field", "judge", "games", "until_clear", "seed", "on_illegal", "time_limit")


def command_for(config: dict[str, Any] | None) -> str | None:
    """Turn the result of `repeatable_config` into a shell command. None stays None."""
    if config is None:
        return None
    words = ["dackel", "tournament"]
    settings = {f"env.{key}": value for key, value in config["env"].items()}
    if all(isinstance(agent, str) and not agent.startswith("-") for agent in config["agents"]):
        words += config["agents"]
    else:
        settings["agents"] = config["agents"]
    for key in _FLAGS:
        value, flag = config[key], f"--{key.replace('_', '-')}"
        is_default = value == TournamentConfig.model_fields[key].default or value is False
        if is_default and key not in ("games", "seed"):
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, dict):
            settings[key] = value
        else:
            words += [flag, str(value)]
    for key, value in settings.items():
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return shlex.join(words)


@functools.cache
def installed_versions() -> dict[str, str]:
    """Return the versions of Python, and of the installed packages that can affect a result."""
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions

"""The memory benchmark's output folder, which keeps the protocol that it was made under."""

import json
from pathlib import Path

from dackel_env import DackelError
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format

from .protocols import FIRST, FULL, Protocol, protocol_named

_FORMAT = Format("dackel-memory", "memory benchmark", has_env_version=False)
ABOUT, SCORES = "benchmark.json", "scores.csv"
# These sweeps hold the runs on the tuning seed, and those that are scored.
TUNING, SCORED = "tuning", "sweep"


def default_folder(protocol: Protocol) -> Path:
    return Path("runs", "memory-benchmark" if protocol is FULL else protocol.name)


def stored_protocol(path: Path) -> Protocol | None:
    """Return the protocol of the results in this folder, or None if it has none."""
    if (path / ABOUT).exists():
        try:
            return protocol_named(_FORMAT.read_json(path / ABOUT).get("protocol"))
        except DackelError as error:
            raise DackelError(f"{path / ABOUT} cannot be used: {error}") from None
    if (path / SCORES).exists() or (path / SCORED).exists():
        return FIRST  # Before 0.4.0 there was only this one, so folders did not name it.
    return None


def protocol_for(path: Path, wanted: Protocol | None) -> Protocol:
    """Return the protocol to use in this folder. Results of two protocols are never mixed."""
    stored = stored_protocol(path)
    if stored and wanted and stored is not wanted:
        raise DackelError(
            f"{path} holds results of the protocol {stored.name}, and not of {wanted.name}. "
            "Choose another folder"
        )
    return stored or wanted or FULL


def write_protocol(path: Path, protocol: Protocol) -> None:
    path.mkdir(parents=True, exist_ok=True)
    write_file(path / ABOUT, json.dumps(_FORMAT.header | {"protocol": protocol.name}) + "\n")

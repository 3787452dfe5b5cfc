"""The header that every stored format begins with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import DackelError, brief


def with_header(
    content: object, header: Mapping[str, object], source: object, what: str
) -> dict[str, Any]:
    """`content`, if it has the format and the versions of `header`."""
    if not isinstance(content, dict) or content.get("format") != header["format"]:
        raise DackelError(f"{source} is no {what} of dackel-drauf")
    for key, known in header.items():
        if content.get(key) != known:
            raise DackelError(
                f"{source} has {key} {brief(content.get(key))}, but this release reads {known}; "
                "a newer dackel-drauf may read it"
            )
    return content


def read_json(path: Path, header: Mapping[str, object], what: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise DackelError(f"{path} is damaged: {error}") from None
    return with_header(content, header, path, what)

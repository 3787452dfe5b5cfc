"""Turns a YAML file into plain data, and remembers the line of every key.

Scalars stay text, and the config's own types convert them, because YAML's guesses would make `3e-4`
a string, `010` an 8 and `no` a boolean. Nothing is evaluated.
"""

import codecs
import itertools
import json
import re
from pathlib import Path
from typing import Any

import yaml
from bs4 import UnicodeDammit

from dackel_env import DackelError
from dackel_env._base.settings import KeyPath

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 50_000

_STANDARD_TAGS = ("str", "int", "float", "bool", "null", "seq", "map")


class YamlError(DackelError):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


def read_text(path: Path) -> str:
    """Read a file in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise YamlError(f"cannot read it: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise YamlError(f"a config may have at most {MAX_BYTES:,} bytes")
    if not content.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        return ""  # UnicodeDammit would log a warning for an empty text.
    # YAML's encodings are detected as JSON's are. The library's own guess can misread valid UTF-8.
    text = UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "cp1252"])
    return text.unicode_markup or ""


def parse(text: str) -> tuple[Any, dict[KeyPath, int]]:
    """Return the data, and the line number of each path of keys. Paths are in lower case."""
    if len(text) > MAX_BYTES:
        raise YamlError(f"a config may have at most {MAX_BYTES:,} bytes")
    # Text copied from a web page brings no-break spaces, and DOS editors end with Ctrl-Z.
    text = text.lstrip("\ufeff").replace("\xa0", " ").rstrip("\x1a")
    # PyYAML refuses a tab between words or after a value, so those become spaces.
    lines = (
        line[: len(line) - len(line.lstrip())] + line.strip().replace("\t", " ")
        for line in text.splitlines()
    )
    text = "\n".join(line.rstrip() for line in lines)
    try:
        _check_events(text)
        roots = [root for root in yaml.compose_all(text, yaml.BaseLoader) if root.value != ""]
    except YamlError:
        raise
    except yaml.MarkedYAMLError as error:
        reason, mark = error.problem, error.problem_mark or error.context_mark
        assert mark is not None
        if text[mark.index :].startswith("\t"):
            reason = "indent with spaces, not tabs"
        elif text[: mark.index].endswith(("\\", "\\U", "\\u", "\\x")):
            reason = f"{reason}; put a path with backslashes in single quotes"
        raise YamlError(f"not valid YAML: {reason}", mark.line + 1) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(f"{chr(error.character)!r} is not text; save it as UTF-8", line) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise YamlError(f"not valid YAML: {error}") from None
    if len(roots) > 1:
        raise YamlError("a config is one YAML document", roots[1].start_mark.line + 1)
    walk = _Walk()
    return (walk.value(roots[0], ()) if roots else None), walk.lines


def _check_events(text: str) -> None:
    """Refuse tags, and input that is too deep or long, before PyYAML builds a tree of it."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
        line = event.start_mark.line + 1 if event.start_mark else 1
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(depth, count // 2, line)
        tag = getattr(event, "tag", None)
        if tag and tag.removeprefix("tag:yaml.org,2002:") not in _STANDARD_TAGS:
            raise YamlError(f"the tag {tag} is not supported: nothing is evaluated", line)


def _check_limits(depth: int, values: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise YamlError(f"a config may be nested at most {MAX_DEPTH} deep", line)
    if values > MAX_VALUES:
        raise YamlError(f"a config may hold at most {MAX_VALUES:,} values, aliases expanded", line)


def _refuse_commas_in_numbers(node: yaml.SequenceNode) -> None:
    """Refuse `[0,02]` and `[0,1, 0,5]`, whose writer probably used decimal commas."""
    neighbours = list(itertools.pairwise(node.value))
    tight = [(a, b) for a, b in neighbours if b.start_mark.index - a.end_mark.index == 1]
    for left, right in tight:
        if found := re.fullmatch(r"(-?\d+),(\d+(?:[eE]-?\d+)?)", f"{left.value},{right.value}"):
            whole, rest = found.groups()
            if re.match(r"0\d", rest) or (whole == "0" and len(tight) < len(neighbours)):
                raise YamlError(
                    f"{found[0]} is ambiguous: write a number with a point and no commas, "
                    "and put a space after each comma of a list",
                    left.start_mark.line + 1,
                )


class _Walk:
    """Converts YAML's nodes to plain data, counts them against the limits, and notes lines."""

    def __init__(self) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._values = 0

    def value(self, node: yaml.Node, path: KeyPath, merges: int = 0) -> Any:
        self._values += 1
        line = node.start_mark.line + 1
        _check_limits(len(path) + merges, self._values, line)
        self.lines.setdefault(path, line)
        if isinstance(node, yaml.SequenceNode):
            _refuse_commas_in_numbers(node)
            return [self.value(item, (*path, at), merges) for at, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, merges)
        assert isinstance(node, yaml.ScalarNode)
        return None if not node.style and node.value.lower() in ("", "~", "null") else node.value

    def _mapping(self, node: yaml.MappingNode, path: KeyPath, merges: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise YamlError("a key must be a plain word", line)
            name = key.value.strip()
            if ":" in name and node.flow_style and value.value == "":
                spaced = ": ".join(name.rsplit(":", 1))
                raise YamlError(f"a colon needs a space after it: write {{{spaced}}}", line)
            if name.lower() in lines:
                dotted = ".".join(map(str, (*path, name)))
                raise YamlError(f"{dotted}: given twice, first in line {lines[name.lower()]}", line)
            lines[name.lower()] = line
            if name != "<<":
                self.lines[(*path, name.lower())] = line
                own[name] = self.value(value, (*path, name.lower()), merges)
                continue
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise YamlError("only mappings can be merged with <<", line)
                merged = self.value(source, path, merges + 1) | merged
        return {key: value for key, value in merged.items() if key.lower() not in lines} | own

"""What a user gives for an agent, such as `racer`, `my.py:Agent,depth=2` or a class."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest
from dackel_env._base.settings import real_number

from .._code.paths import exists, path_from, split_member
from .._core.mixture import Mixture
from .._core.turns import Agent
from .._neural.checkpoint import CHECKPOINT_NAME, SHIPPED
from .._text.llm import refuse_secrets
from .built_in import BUILT_IN
from .grammar import MIXTURE, read_keywords, read_value, split_items, without_brackets, write_value
from .seat_memory import SeatMemory, is_memory_key

# A spec, a path, a class, or a function that makes an agent.
AgentSource = str | PathLike[str] | Callable[..., Agent]

# These keywords of `search` name other agents.
_AGENT_KEYWORDS = ("base", "opponents")
# No file system has longer paths, so a longer text is not looked up as a file.
_LONGEST_PATH = 4096


def is_agent(given: object) -> bool:
    """Whether this is an agent itself, and not a class or function that makes one.

    `probabilities` counts as well as `act`, since exact exploitability needs nothing more.
    """
    methods = (getattr(given, name, None) for name in ("act", "probabilities"))
    return not isinstance(given, type) and any(map(callable, methods))


def can_be_seated_twice(agent: object) -> bool:
    """Whether this agent can fill several seats: it has no memory, or it can be built again."""
    return getattr(agent, "has_memory", None) is False or bool(
        isinstance(agent, Mixture) and agent.source
    )


class SharedAgent:
    """A factory that always returns the same agent, which is safe if that has no memory."""

    def __init__(self, agent: Any) -> None:
        if not can_be_seated_twice(agent):
            raise DackelError(
                "give the agent's class, since each seat needs its own instance, unless the agent "
                "says has_memory = False"
            )
        self.agent, self.__name__ = agent, type(agent).__name__

    def __call__(self) -> Any:
        return self.agent


@dataclass(frozen=True, eq=False)
class Spec:
    """An agent as a user named it, after parsing. `Spec.parse(str(spec))` equals `spec`."""

    source: str | Path | Callable[..., Agent]
    """A built-in name, a module's name, an absolute path, or a class or function."""
    member: str = ""
    """The name of the class or function, if `source` is a module or a Python file."""
    keywords: dict[str, Any] = field(default_factory=dict)
    """The agent's own keywords. Those that name other agents hold a `Spec`."""
    mixed: tuple[tuple["Spec", float], ...] = ()
    """A mixture's members, with their weights."""
    memory: SeatMemory | None = None
    """The memory that the agent takes to its seat."""
    given: str = ""
    """The text as the user typed it, for names and messages. Equal specs may differ in it."""

    @staticmethod
    def parse(given: object, folder: Path = Path()) -> "Spec":
        """Read whatever a user may give for an agent. Relative paths start at `folder`."""
        if isinstance(given, Spec):
            return given
        if isinstance(given, Mixture) and given.source:
            return Spec.parse(given.source)
        if is_agent(given):
            spec = Spec(SharedAgent(given))
        elif callable(given):
            spec = Spec(given)
        elif isinstance(given, str | PathLike):
            text = str(given).strip()
            return replace(_read(text, folder, may_be_name=isinstance(given, str)), given=text)
        else:
            raise DackelError(
                f"an agent is a spec, a path, a class or a factory, not {brief(given)}"
            )
        return replace(spec, given=str(spec))

    def with_keywords(self, added: Mapping[str, Any], folder: Path = Path()) -> "Spec":
        """Return this spec with more keywords, which win over those that it has."""
        keywords = self.keywords | {key: added[key] for key in added if not is_memory_key(key)}
        # Secrets are refused before anything can print or store the spec.
        if self.source == "llm" and not self.member:
            refuse_secrets(keywords)
        if self.source == "search" and not self.member:
            keywords = _with_inner_specs(keywords, folder)
        memory = SeatMemory.read({key: added[key] for key in added if is_memory_key(key)})
        return replace(self, keywords=keywords, memory=memory or self.memory)

    def __str__(self) -> str:
        # A partial has no name, and its text holds an address that differs from run to run.
        source = getattr(self.source, "func", self.source)
        head = getattr(source, "__name__", str(source))
        items = [write_value(f"{head}:{self.member}" if self.member else head)]
        for member, weight in self.mixed:
            items.append(f"{_nested(member)}={repr(weight).removesuffix('.0')}")
        for key, value in (self.keywords | (self.memory.keywords if self.memory else {})).items():
            text = _nested(value) if isinstance(value, Spec) else write_value(value)
            items.append(f"{key}={text}")
        return ",".join(items)

    def __eq__(self, other: object) -> bool:
        # Texts are compared, since `tag=3.10` is not `tag=3.1`, although the floats are equal.
        return isinstance(other, Spec) and (self.source, str(self)) == (other.source, str(other))

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def inner(self) -> dict[str, "Spec"]:
        """The agents that its keywords name, such as the `base` of a search."""
        return {key: value for key, value in self.keywords.items() if isinstance(value, Spec)}

    @property
    def file(self) -> Path | None:
        """The one file that holds this agent, or None if the agent is installed."""
        if not isinstance(self.source, Path):
            return None
        return self.source / CHECKPOINT_NAME if self.source.is_dir() else self.source

    @property
    def checkpoint(self) -> Path | None:
        """The file with the weights, if this names a checkpoint, a run or a shipped network."""
        if self.member or callable(self.source):
            return None
        return self.file or SHIPPED.get(str(self.source))

    def read_weights(self) -> bytes:
        if not (self.checkpoint and self.checkpoint.is_file()):
            raise DackelError(f"{self.source} is no run folder: it has no {CHECKPOINT_NAME}")
        return self.checkpoint.read_bytes()


def weight_of(member: object, value: object) -> float:
    """Read the weight of a mixture's member."""
    try:
        return real_number(value)
    except DackelError as error:
        raise DackelError(
            f"the weight of {brief(member)} in a mixture: {error}. A member with keywords of its "
            "own stands in brackets, as in mixture,[champion,greedy=true]=2"
        ) from None


def _read(text: str, folder: Path, may_be_name: bool) -> Spec:
    """Parse a spec's text. A built-in name wins over a file of that name, if `may_be_name`."""
    if head := _file_at_start(text, folder):
        items = split_items(text.removeprefix(head))[1:]
    else:
        head, *items = split_items(text)
        if not items and without_brackets(head) != head:
            return _read(without_brackets(head), folder, may_be_name)
        if head.startswith('"'):
            head = read_value(head)
    if may_be_name and head.lower() == MIXTURE:
        return _read_mixture(items, folder)
    is_name = may_be_name and head.lower() in BUILT_IN
    spec = Spec(head.lower()) if is_name else _locate(head, folder)
    return spec.with_keywords(read_keywords(items), folder)


def _file_at_start(text: str, folder: Path) -> str | None:
    """Find the longest start of a spec that names a file whose name looks like spec syntax.

    So a path with commas or brackets, such as a sweep's `runs/a=1,b=2`, needs no quotes.
    """
    ends = [place for place, letter in enumerate(text[:_LONGEST_PATH] + ",") if letter == ","]
    for head in (text[:end].rstrip() for end in reversed(ends)):
        file = re.sub(r"\.py:\w+$", ".py", head)
        if set(head) & set(',"[{') and exists(path_from(folder, file)):
            return head
    return None


def _locate(head: str, folder: Path) -> Spec:
    """Return the spec of a checkpoint, a run folder, `file.py:Name` or `module:Name`."""
    if head and exists(path := path_from(folder, head)):
        if path.suffix == ".py":
            raise DackelError(f"name the class as well, as in {head}:MyAgent")
        if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
            raise DackelError(
                f"{head} is a config, not an agent; a tournament takes it after --config"
            )
        return Spec(path)
    if found := split_member(head, folder):
        return Spec(*found)
    raise DackelError(
        f"unknown agent {brief(head)}: it is no file, folder or built-in name; "
        + suggest(head, (*BUILT_IN, MIXTURE))
    )


def _read_mixture(items: list[str], folder: Path) -> Spec:
    """Parse the items after `mixture`: members with their weights, and the seat's memory."""
    members, memory = [], []
    for item in items:
        if "=" in item and ":" not in (key := item.partition("=")[0]) and is_memory_key(key):
            memory.append(item)
            continue
        has_weight = "=" in item and not item.endswith(("]", '"'))
        name, value = item.rsplit("=", 1) if has_weight else (item, "1")
        weight = weight_of(name, value)
        members.append((Spec.parse(name, folder), weight))
    if not members:
        raise DackelError("a mixture names its members and their weights: mixture,racer=1,bayes=2")
    return Spec(MIXTURE, mixed=tuple(members)).with_keywords(read_keywords(memory))


def _with_inner_specs(keywords: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Parse the agents that a search names. Its `trust` can only be meant for their checkpoints."""
    inner = {
        key: Spec.parse(_as_agent(keywords[key]), folder)
        for key in _AGENT_KEYWORDS
        if keywords.get(key) is not None
    }
    if inner and "trust" in keywords:
        keywords = dict(keywords)
        trust = {"trust": keywords.pop("trust")}
        inner |= {key: spec.with_keywords(trust) for key, spec in inner.items() if spec.checkpoint}
    return keywords | inner


def _as_agent(value: Any) -> Any:
    """A run folder may have a name such as `7`, which was read as a number."""
    return write_value(value) if isinstance(value, int | float | list) else value


def _nested(spec: Spec) -> str:
    """Write a spec as a part of another one, in brackets if it has more than a plain head."""
    text = str(spec)
    return f"[{text}]" if set(text) & set(',="[]{}') else text

"""What a user gives for an agent, such as `racer`, `my.py:Agent,depth=2` or a class."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest

from .._code.text import exists, path_from, split_keywords, split_member
from .._core.mixture import Mixture
from .._core.turns import Agent
from .._neural.checkpoint import CHECKPOINT_NAME, SHIPPED
from .._text.llm import refuse_secrets
from .built_in import BUILT_IN
from .mixture_text import MIXTURE, is_mixture, read_mixture, write_mixture

# A spec, a path, a class, or a function that makes an agent.
AgentSource = str | PathLike[str] | Callable[..., Agent]


def is_agent(given: object) -> bool:
    """Rather than something that makes one. To be measured exactly, `probabilities` is enough."""
    methods = (getattr(given, name, None) for name in ("act", "probabilities"))
    return not isinstance(given, type) and any(map(callable, methods))


def can_be_seated_twice(agent: object) -> bool:
    return getattr(agent, "has_memory", None) is False or bool(
        isinstance(agent, Mixture) and agent.source
    )


class _Shared:
    """Makes no new agent, but gives one that has no memory, and so can serve any seats."""

    def __init__(self, agent: Any) -> None:
        if not can_be_seated_twice(agent):
            raise DackelError(
                "give the agent's class, since each seat needs its own instance, unless the agent "
                "says has_memory = False"
            )
        self._agent, self.__name__ = agent, type(agent).__name__

    def __call__(self) -> Any:
        return self._agent


@dataclass(frozen=True)
class Spec:
    """A built-in name, a module, a path or a class; a class in it; and keywords for the agent."""

    source: str | Path | Callable[..., Agent]
    member: str = ""
    keywords: dict[str, Any] = field(default_factory=dict)
    mixed: tuple[tuple["Spec", float], ...] = ()
    """A mixture's members, with their weights."""

    @classmethod
    def parse(cls, text: object, folder: Path = Path()) -> Self:
        """Paths count from `folder`. A built-in name wins over a file of that name."""
        if isinstance(text, Mixture) and text.source:
            return cls.parse(text.source)
        if is_agent(text):
            return cls(_Shared(text))
        if callable(text):
            return cls(text)
        if not isinstance(text, str | PathLike):
            raise DackelError(
                f"an agent is a spec, a path, a class or a factory, not {brief(text)}"
            )
        if isinstance(text, str) and is_mixture(text):
            members, keywords = read_mixture(text)
            mixed = tuple((cls.parse(each, folder), weight) for each, weight in members)
            return cls(MIXTURE, "", keywords, mixed)
        head, keywords = split_keywords(str(text), folder)
        if head.lower() == "llm":  # Before anything can print or store the spec.
            refuse_secrets(keywords)
        if isinstance(text, str) and head.lower() in BUILT_IN:
            spec = cls(head.lower(), "", keywords)
            for key in spec.inner_keys:
                inner = cls.parse(str(keywords[key]), folder)
                if "trust" in keywords and inner.checkpoint:  # It can be meant for nothing else.
                    inner = replace(inner, keywords=inner.keywords | {"trust": keywords["trust"]})
                keywords[key] = str(inner)
            if spec.inner_keys:
                keywords.pop("trust", None)
            return spec
        if head and exists(path := path_from(folder, head)):
            if path.suffix == ".py":
                raise DackelError(f"name the class as well, as in {head}:MyAgent")
            if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
                raise DackelError(
                    f"{head} is a config, not an agent; a tournament takes it after --config"
                )
            return cls(path, "", keywords)
        if found := split_member(head, folder):
            return cls(*found, keywords)
        raise DackelError(
            f"unknown agent {brief(head)}: it is no file, folder or built-in name; "
            + suggest(head, (*BUILT_IN, MIXTURE))
        )

    def __str__(self) -> str:
        # A partial has no name, and its text holds an address that differs from run to run.
        source = getattr(self.source, "func", self.source)
        head = getattr(source, "__name__", str(source))
        if self.mixed:
            head = write_mixture((str(spec), weight) for spec, weight in self.mixed)
        head += f":{self.member}" if self.member else ""
        pairs = (
            f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            for key, value in self.keywords.items()
        )
        return ",".join((head, *pairs))

    @property
    def file(self) -> Path | None:
        """The one file that holds this agent, if it is not installed."""
        if not isinstance(self.source, Path):
            return None
        return self.source / CHECKPOINT_NAME if self.source.is_dir() else self.source

    @property
    def inner_keys(self) -> list[str]:
        """The keywords that name agents themselves."""
        keys = ("base", "opponents") if self.source == "search" else ()
        return [key for key in keys if self.keywords.get(key) is not None]

    @property
    def checkpoint(self) -> Path | None:
        """Where the weights are, if this is one of the project's neural agents."""
        if self.member or callable(self.source):
            return None
        return self.file or SHIPPED.get(str(self.source))

    def read_weights(self) -> bytes:
        if not (self.checkpoint and self.checkpoint.is_file()):
            raise DackelError(f"{self.source} is no run folder: it has no {CHECKPOINT_NAME}")
        return self.checkpoint.read_bytes()

"""From a spec, such as `racer` or `my.py:Agent,depth=2`, to an agent."""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest

from .._code.hooks import Code, Hook
from .._code.text import exists, path_from, split_keywords, split_member
from .._core.turns import Agent
from .._neural import neural_agent
from .._scripted.bayes import Bayes
from .._scripted.yardsticks import Racer, Random, Trusting
from .._search.agent import Search
from .._solver.nash import Nash

CHECKPOINT_NAME = "checkpoint.safetensors"
_SHIPPED = {
    path.stem: path
    for path in sorted(Path(__file__).parents[1].glob("_neural/weights/*.safetensors"))
}


def _search(base: str | Callable[[], Agent] = "racer", budget: int = 256) -> Agent:
    return Search(base if callable(base) else lambda: load(base), budget)


def neural(content: bytes, origin: str) -> Callable[..., Agent]:
    def build(greedy: bool = False, trust: bool = False) -> Agent:
        return neural_agent(content, origin, greedy=greedy, trust=trust)

    return build


SCRIPTED: dict[str, Callable[..., Agent]] = {
    "random": Random,
    "trusting": Trusting,
    "racer": Racer,
    "bayes": Bayes,
    "search": _search,
    "nash": Nash,
}
BUILT_IN = (*SCRIPTED, *_SHIPPED)


@dataclass(frozen=True)
class Spec:
    """A built-in name, a module, a path or a class; a class in it; and keywords for the agent."""

    source: str | Path | Callable[..., Agent]
    member: str = ""
    keywords: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str | PathLike[str], folder: Path = Path()) -> Self:
        """Paths count from `folder`. A built-in name wins over a file of that name."""
        if not isinstance(text, str | PathLike):
            raise DackelError(f"an agent's spec is a name or a path, not {brief(text)}")
        head, keywords = split_keywords(str(text), folder)
        if isinstance(text, str) and head.lower() in BUILT_IN:
            if head.lower() == "search" and "base" in keywords:
                base = cls.parse(str(keywords["base"]), folder)
                if "trust" in keywords:  # It can only be meant for the base's checkpoint.
                    base = replace(base, keywords=base.keywords | {"trust": keywords.pop("trust")})
                keywords["base"] = str(base)
            return cls(head.lower(), "", keywords)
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
            + suggest(head, BUILT_IN)
        )

    def __str__(self) -> str:
        head = getattr(self.source, "__name__", str(self.source))
        head += f":{self.member}" if self.member else ""
        pairs = (
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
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
    def has_base(self) -> bool:
        return self.source == "search" and "base" in self.keywords

    @property
    def checkpoint(self) -> Path | None:
        """Where the weights are, if this is one of the project's neural agents."""
        if self.member or callable(self.source):
            return None
        return self.file or _SHIPPED.get(str(self.source))

    def build(self) -> Agent:
        """From the files as they are now. A job pins its agents instead."""
        if self.member and isinstance(self.source, str):
            return self.call(self.imported())
        if self.member and self.file:
            hook = Hook(Code.read(self.file), self.member)
            with hook.code.entered():
                return self.call(hook.load())
        if self.checkpoint:
            return self.call(neural(self.read_weights(), str(self.checkpoint)))
        return self.call(self.source if callable(self.source) else SCRIPTED[str(self.source)])

    def imported(self) -> Callable[..., Agent]:
        """The class of `module:Class`, by an ordinary import that also tries the current folder."""
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.append(folder)
        return Hook(Code(str(self.source)), self.member).load()

    def read_weights(self) -> bytes:
        if not (self.checkpoint and self.checkpoint.is_file()):
            raise DackelError(f"{self.source} is no run folder: it has no {CHECKPOINT_NAME}")
        return self.checkpoint.read_bytes()

    def call(self, factory: Callable[..., Agent], **replaced: Any) -> Agent:
        """`factory` with this spec's keywords. Whatever goes wrong names the spec."""
        keywords = self.keywords | replaced
        try:
            inspect.signature(factory).bind(**keywords)
        except TypeError as error:
            raise DackelError(f"agent {self}: {error}") from None
        try:
            agent = factory(**keywords)
        except (DackelError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise DackelError(f"agent {self} raised {type(error).__name__}: {error}") from error
        if not callable(getattr(agent, "act", None)):
            raise DackelError(f"agent {self} has no method act(turns)")
        return agent


def load(spec: str | PathLike[str], **keywords: Any) -> Agent:
    """Make a new agent.

    Args:
        spec: A built-in name, a checkpoint, a run folder, `file.py:Class` or `module:Class`. The
            last two forms run code with your rights.
        **keywords: For the agent. They may also follow the spec, as `,key=value`.

    Example:
        >>> agent = load("search,base=trusting", budget=64)
    """
    parsed = Spec.parse(spec)
    return replace(parsed, keywords=parsed.keywords | keywords).build()

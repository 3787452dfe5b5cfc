"""From a spec, such as `racer` or `my.py:Agent,depth=2`, to an agent."""

import hashlib
import importlib
import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest

from .._jobs.extras import require_extra
from .._scripted.bayes import Bayes
from .._scripted.yardsticks import Racer, Random, Trusting
from .._search import Search
from .._turns import Agent

CHECKPOINT_NAME = "checkpoint.safetensors"
_SHIPPED = {
    path.stem: path
    for path in sorted(Path(__file__).parents[1].glob("_neural/weights/*.safetensors"))
}


def _search(base: str = "racer", budget: int = 256) -> Agent:
    return Search(lambda: load(base), budget)


def _neural(path: Path) -> Callable[..., Agent]:
    def build(greedy: bool = False) -> Agent:
        require_extra("train", f"the neural agent {path.stem!r}")
        from .._neural.agent import NeuralAgent
        from .._neural.checkpoint import load_checkpoint

        if not isinstance(greedy, bool):
            raise DackelError(f"greedy must be true or false, not {brief(greedy)}")
        return NeuralAgent(load_checkpoint(path).network, greedy)

    return build


BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random": Random,
    "trusting": Trusting,
    "racer": Racer,
    "bayes": Bayes,
    "search": _search,
    **{name: _neural(path) for name, path in _SHIPPED.items()},
}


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
        head, keywords = str(text).strip(), {}
        while "=" in head.rpartition(",")[2] and "," in head and not _exists(folder / head):
            head, _, pair = head.rpartition(",")
            key, _, value = pair.partition("=")
            if (key := key.strip()) in keywords:
                raise DackelError(f"agent {brief(text)}: {key} is given twice")
            keywords[key] = _value(value.strip())
        head, keywords = head.strip(), dict(reversed(keywords.items()))
        if isinstance(text, str) and head.lower() in BUILT_IN:
            if head.lower() == "search" and "base" in keywords:
                keywords["base"] = str(cls.parse(str(keywords["base"]), folder))
            return cls(head.lower(), "", keywords)
        if head and _exists(path := _path(folder, head)):
            if path.suffix == ".py":
                raise DackelError(f"name the class as well, as in {head}:MyAgent")
            if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
                raise DackelError(
                    f"{head} is a config, not an agent; a tournament takes it after --config"
                )
            return cls(path, "", keywords)
        source, colon, member = head.rpartition(":")
        if colon and member.isidentifier() and source.endswith(".py"):
            if not _exists(path := _path(folder, source)):
                raise DackelError(f"agent {head!r}: there is no file {path}")
            return cls(path, member, keywords)
        if colon and all(word.isidentifier() for word in (member, *source.split("."))):
            return cls(source, member, keywords)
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
        factory = self._factory()
        try:
            inspect.signature(factory).bind(**self.keywords)
        except TypeError as error:
            raise DackelError(f"agent {self}: {error}") from None
        try:
            agent = factory(**self.keywords)
        except DackelError:
            raise
        except (Exception, SystemExit) as error:
            raise DackelError(f"agent {self} raised {type(error).__name__}: {error}") from error
        if not callable(getattr(agent, "act", None)):
            raise DackelError(f"agent {self} has no method act(turns)")
        return agent

    def _factory(self) -> Callable[..., Agent]:
        file = self.file
        if callable(self.source):
            return self.source
        if not self.member:
            if file and not file.is_file():
                raise DackelError(f"{self.source} is no run folder: it has no {CHECKPOINT_NAME}")
            return _neural(file) if file else BUILT_IN[str(self.source)]
        # An agent may import its neighbours. They come last, so they shadow no package.
        if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
            sys.path.append(folder)
        try:
            module = _import_file(file) if file else importlib.import_module(str(self.source))
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise DackelError(f"cannot import {self.source}: {cause}") from error
        factory: Callable[..., Agent] | None = getattr(module, self.member, None)
        if not callable(factory):
            raise DackelError(f"{self.source} has no class {self.member}")
        return factory


def load(spec: str | PathLike[str], **keywords: Any) -> Agent:
    """A new agent from a built-in name, a checkpoint, a run folder, `file.py:Class` or
    `module:Class`. Keywords, given here or as `,key=value` after the spec, go to the agent.

    The last two forms run code with your rights.
    """
    parsed = Spec.parse(spec)
    return replace(parsed, keywords=parsed.keywords | keywords).build()


def _path(folder: Path, text: str) -> Path:
    path = Path(text.replace("\\", "/") if not _exists(folder / text) else text)
    return (
        folder / (Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path)
    ).absolute()


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def _value(text: str) -> Any:
    try:
        value = json.loads(text.lower())
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, int | float) else text


def _import_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = "_dackel_agent_" + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        # Dataclasses look their module up while it runs.
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]

"""Pins an agent: reads its weights and source once, so that later edits cannot change a job."""

import hashlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from dackel_env import DackelError, Options

from .._code.copies import copy_of, holds
from .._code.hooks import Code, Hook, digest_of
from .._code.imports import find, is_installed
from .._code.paths import exists
from .._code.watch import Watched, is_watching, watched
from .._core.mixture import Mixture
from .._core.turns import Agent
from .._neural.agent import checkpoint_agent, known_games_of
from .._neural.checkpoint import CHECKPOINT_NAME, Checkpoint, read_checkpoint
from .._neural.known_games import KnownGames
from .built_in import CLASSES
from .grammar import write_value
from .seat_memory import with_memories
from .spec import SharedAgent, Spec, is_agent

# A larger file that a keyword names is only hashed, and is not copied into the pin.
MAX_CARRIED_BYTES = 2**28


class SpecKeywordError(DackelError):
    """A spec has a keyword that its agent does not take, or lacks one that it needs."""


class NamedFile(NamedTuple):
    """A file that a spec's keyword names, with its content when the job started."""

    path: Path
    content: bytes
    is_run: bool

    def stand_in(self) -> Path | None:
        """Return the path of a copy of the pinned content, or None if the file is unchanged.

        The original is used for as long as possible, since an agent may read files beside it.
        """
        if holds(self.path, self.content):
            return None
        if exists(self.path):
            message = f"{self.path} has changed; its agent gets a copy of it as it was at the start"
            warnings.warn(message, stacklevel=1)
        copy = copy_of(self.path.name, self.content)
        return copy.parent if self.is_run else copy


@dataclass(frozen=True, eq=False)
class PinnedAgent:
    """A spec with the bytes of its files, which builds the same agent in any process.

    Pinning runs none of the user's code, and building needs none of the files again.
    """

    spec: Spec
    contents: dict[str, str] | None
    """A digest for each file and library of the agent, or None if some cannot be known."""
    weights: bytes | None = field(default=None, repr=False)
    """The checkpoint file's bytes, if the agent is a network."""
    hook: Hook | None = None
    """The source of its class, if that comes from a user's file or module."""
    named: Mapping[str, "PinnedAgent"] = field(default_factory=dict)
    """The agents that its keywords name, such as the base of a search."""
    files: dict[str, NamedFile] = field(default_factory=dict, repr=False)
    members: tuple["PinnedAgent", ...] = ()

    @classmethod
    def of(cls, spec: Spec, may_import: bool = False, has_seat: bool = False) -> Self:
        """Read the files that a spec names.

        Args:
            spec: The agent.
            may_import: Whether it plays only in this process, so that a module is imported as
                usual and its source is not read.
            has_seat: Whether the caller gives `spec.memory` to the agent's seat. If not, a spec
                with a memory is refused.
        """
        if spec.memory and not has_seat:
            raise DackelError(
                f"agent {spec}: memory= sets the memory of an agent's seat, and here it has none "
                "of its own. Set the game's option memory instead"
            )
        if spec.checkpoint:
            weights = spec.read_weights()
            return cls(spec, {"weights": digest_of(weights)}, weights)
        if spec.inner:
            named = {key: cls.of(inner, may_import) for key, inner in spec.inner.items()}
            return cls(spec, _contents_of_search(named), named=named)
        if spec.mixed:
            members = tuple(cls.of(each, may_import) for each, _ in spec.mixed)
            digests = {f"member={at}": each.digest or "" for at, each in enumerate(members, 1)}
            return cls(spec, digests if all(digests.values()) else None, members=members)
        if not spec.member and not callable(spec.source):
            return cls(spec, {})
        if may_import and not isinstance(spec.source, Path):
            return cls(spec, None)
        files, contents = _named_files(spec.keywords)
        if callable(spec.source) or _is_imported(spec.source):
            # A live class may have been patched at run time, so no file tells what it does.
            return cls(spec, None, files=files)
        hook = Hook(code := Code.read(spec.source), spec.member)
        if contents is not None:
            contents = code.contents | contents
        return cls(spec, contents if code.is_complete else None, hook=hook, files=files)

    @property
    def digest(self) -> str | None:
        """A hash of the agent's files and class, but not of its keywords; None if unknown.

        A checkpoint's digest is the SHA-256 of its file.
        """
        if self.contents is None:
            return None
        if self.weights is not None:
            return self.contents["weights"]
        return digest_of([self.spec.member or self.spec.source, self.contents])

    @property
    def is_built_in(self) -> bool:
        """Whether the agent runs only this project's code, and none of a user's."""
        if self._inner:
            return all(pin.is_built_in for pin in self._inner)
        spec = self.spec
        return not (spec.member or callable(spec.source) or spec.keywords.get("trust"))

    @property
    def libraries(self) -> set[str]:
        """The packages that it imports but does not carry, which a remote worker must have too."""
        if self._inner:
            return {name for pin in self._inner for name in pin.libraries}
        if self.hook:
            return set(self.hook.code.libraries)
        source = self.spec.source
        if self.spec.member:
            return {str(source).partition(".")[0]} - {"__main__"}
        top = str(getattr(source, "__module__", "")).partition(".")[0]
        is_importable = "<" not in getattr(source, "__qualname__", "<") and top != "__main__"
        return {top} if is_importable and find(top) else set()

    @cached_property
    def network(self) -> Checkpoint | None:
        """The checkpoint, if this agent is one. It is decoded once, so do not change its arrays."""
        if self.weights is None:
            return None
        return read_checkpoint(self.weights, str(self.spec.checkpoint))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the decoded checkpoint, since it has the same weights as bytes."""
        return {key: value for key, value in vars(self).items() if key != "network"}

    @property
    def networks(self) -> dict[str, Checkpoint]:
        """The checkpoints that this agent plays, mixes or searches from, by their specs."""
        if self.network:
            return {str(self.spec): self.network}
        return {name: each for pin in self._inner for name, each in pin.networks.items()}

    @property
    def known_games(self) -> dict[str, KnownGames]:
        """The games that this agent's networks were trained on, by the networks' names."""
        if isinstance(self.spec.source, SharedAgent):
            return known_games_of(self.spec.source.agent)
        return {name: KnownGames(network) for name, network in self.networks.items()}

    def misfits(self, options: Options) -> tuple[str, ...]:
        """Return a sentence for each option in which this game differs from its networks' games."""
        options = with_memories(options, [self.spec.memory] * options.num_players)
        found = (games.misfits(options) for games in self.known_games.values())
        return tuple(dict.fromkeys(sentence for each in found for sentence in each))

    @property
    def _inner(self) -> tuple["PinnedAgent", ...]:
        return (*self.named.values(), *self.members)

    def build(self, threads: int = 1) -> Agent:
        """Build a new agent. A compiled network splits large batches among `threads`."""
        if self.named:
            return self._call(CLASSES["search"], **{k: pin.build for k, pin in self.named.items()})
        if self.members:
            return self._mix([pin.build(threads) for pin in self.members])
        if self.network:
            return self._call(partial(_neural, self.network, str(self.spec.checkpoint), threads))
        copies = self._stand_ins()
        agent = self._build(copies)
        # If a file changed while the agent was being built, build it again from the pinned copy.
        now = self._stand_ins() | copies
        return agent if now == copies else self._build(now)

    def build_watched(self, name: str, threads: int = 1, tag: int = 0) -> Agent:
        """Build a new agent. In a watched worker, the calls of a user's agent get a timeout."""
        if self.is_built_in or not is_watching():
            return self.build(threads)
        if self.members:
            return self._mix([pin.build_watched(name, threads, tag) for pin in self.members])
        with watched(who := f"agent {name}", building=True, tag=tag):
            return Watched(self.build(threads), who, tag)

    def _mix(self, members: list[Agent]) -> Agent:
        return self._call(lambda: Mixture(members, [weight for _, weight in self.spec.mixed]))

    def _stand_ins(self) -> dict[str, str]:
        """Return the keywords whose files have changed, with paths to the pinned content."""
        paths = {key: file.stand_in() for key, file in self.files.items()}
        return {key: str(path) for key, path in paths.items() if path}

    def _build(self, copies: dict[str, str]) -> Agent:
        source, member = self.spec.source, self.spec.member
        if self.hook:
            with self.hook.code.entered():
                return self._call(self.hook.load(), **copies)
        if member:  # The module is imported as usual, or else from the current folder.
            if (folder := str(Path.cwd())) not in sys.path:
                sys.path.append(folder)
            source = Hook(Code(str(source)), member).load()
        return self._call(source if callable(source) else CLASSES[str(source)], **copies)

    def _call(self, factory: Callable[..., Agent], **replaced: Any) -> Agent:
        """Call `factory` with the spec's keywords, and name the spec in any error."""
        spec, keywords = self.spec, self.spec.keywords | replaced
        try:
            (signature := inspect.signature(factory)).bind(**keywords)
        except TypeError as error:
            raise SpecKeywordError(f"agent {spec}: {error}") from None
        for key in keywords.keys() & _text_parameters(signature):
            if isinstance(keywords[key], int | float | list | dict):
                keywords[key] = write_value(keywords[key])
        try:
            agent = factory(**keywords)
        except (DackelError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise DackelError(f"agent {spec} raised {type(error).__name__}: {error}") from error
        if not is_agent(agent):
            raise DackelError(f"agent {spec} has no method act(turns)")
        return agent


def _neural(
    network: Checkpoint, origin: str, threads: int, /, greedy: bool = False, trust: bool = False
) -> Agent:
    agent = checkpoint_agent(network, origin, greedy=greedy, trust=trust)
    agent.use_threads(threads)
    return agent


def _text_parameters(signature: inspect.Signature) -> set[str]:
    """Name the parameters that are annotated as text. These get `tag=3.10` as the text "3.10"."""
    annotations = (str, str | None, "str", "str | None")
    return {name for name, each in signature.parameters.items() if each.annotation in annotations}


def _contents_of_search(named: Mapping[str, PinnedAgent]) -> dict[str, str] | None:
    """Return the digests of a search's base, and one for the opponents that it assumes."""
    contents: dict[str, str] = {}
    for key, pin in named.items():
        if pin.contents is None:
            return None
        contents |= pin.contents if key == "base" else {f"{key}={pin.spec}": str(pin.digest)}
    return contents


def _is_imported(source: Path | str) -> bool:
    """Whether this process has already imported that module of the user's."""
    return (
        isinstance(source, str)
        and source in sys.modules
        and (source == "__main__" or not is_installed(source.partition(".")[0]))
    )


def _named_files(keywords: dict[str, Any]) -> tuple[dict[str, NamedFile], dict[str, str] | None]:
    """Read the files that keywords name. Also return their digests, or None if some are unknown."""
    files, contents, are_known = {}, {}, True
    for key, value in _texts_in(keywords):
        label = f"{key}={value}"
        if not exists(path := Path(value).absolute()):
            if nested := _nested_agent(str(value)):
                contents[label] = nested.digest or ""
                are_known &= nested.digest is not None
            elif ".py:" in str(value):
                contents[label] = _digest_of_spec(str(value))
            continue
        if is_run := path.is_dir():
            path /= CHECKPOINT_NAME
            are_known &= path.is_file()
        if _has_content(path):
            # A file in a list is only hashed, since a copy can replace only a whole keyword.
            if key in keywords and path.stat().st_size <= MAX_CARRIED_BYTES:
                files[key] = NamedFile(path, path.read_bytes(), is_run)
            contents[label] = digest_of(files[key].content) if key in files else _file_digest(path)
    return files, contents if are_known else None


def _texts_in(values: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str | Path]]:
    """Yield each text or path with its key. In a list or mapping, the key is like `nets.0`."""
    for key, value in values.items():
        if isinstance(value, list | dict):
            inner = value if isinstance(value, dict) else dict(enumerate(value))
            yield from _texts_in(inner, f"{prefix}{key}.")
        elif isinstance(value, str | Path) and value:
            yield f"{prefix}{key}", value


def _nested_agent(text: str) -> PinnedAgent | None:
    """Pin a value such as `[runs/mine,greedy=true]`, which a user's agent may pass to `load`."""
    try:
        return PinnedAgent.of(Spec.parse(text)) if text.startswith("[") else None
    except DackelError:
        return None


def _digest_of_spec(text: str) -> str:
    try:
        return Hook.read(text).digest
    except DackelError:
        return ""


def _has_content(path: Path) -> bool:
    """Whether this is a file that is not empty. An empty one is taken for a flag or a new log."""
    return exists(path) and path.is_file() and path.stat().st_size > 0


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

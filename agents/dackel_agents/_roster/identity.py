"""Decides whether an agent is the same as before, for tournaments, training runs and sweeps.

Paths never count. Three things do:

1. What its spec says apart from paths, such as its class and its keywords.
2. The content of its files.
3. For a user's code, which may read files that nobody named: whether it repeats its stored moves.
"""

import enum
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._shared import spread

from .._code.hooks import Hook, digest_of
from .._core.mixture import members_of
from .._core.table import NO_ACTION, AgentError, Seating, Table
from .._core.turns import Agent
from .._text.llm import FREE_KEYWORDS
from .built_in import CLASSES
from .pinned import PinnedAgent
from .spec import Spec

# `with_moves` plays this many games, and cuts off any that lasts longer than this many moves.
_RECORDED_GAMES, _MOST_MOVES = 16, 1000
# A recorded move is stored as one letter, and action 0 is this one.
_FIRST_LETTER = ord("A")
# The probability that an unchanged agent with its own random numbers is taken for another.
_FALSE_ALARM = 0.001
# This finds the paths in a spec's text: at its start, and as the agents of a search.
_PATHS = re.compile(r"(^|(?<=,base=)|(?<=,opponents=))[^,]*?(?=:\w+(,|$)|,|$)")
_FREE_KEYWORDS = re.compile(rf",({'|'.join(FREE_KEYWORDS)})=[^,\] ]*")


class Sample(NamedTuple):
    """Stored games in which an agent played, all with the same options."""

    options: Options
    seeds: Array
    is_mine: Array
    """bool, games × seats: true for the agent's seats."""
    moves: Array
    """Games × moves: the actions of all seats in the order of play, padded with -1."""


class Replay(enum.Enum):
    """How an agent's answers compare with the moves that it made in stored games."""

    SAME = enum.auto()
    DIFFERENT = enum.auto()
    NOISY = enum.auto()
    """It uses its own random numbers, and differs from its moves no more than from itself."""
    NO_MOVES = enum.auto()
    """There were no stored moves to ask it about."""


class Comparison(NamedTuple):
    """The agent is the same as before if there are neither changes nor a doubt."""

    changes: list[str]
    """What has changed, such as "helper.py" or "its moves"."""
    doubt: str | None = None
    """Why nobody can tell whether it has changed, as the rest of a sentence about the agent."""


@dataclass(frozen=True)
class Identity:
    """What a folder stores about an agent, or about other code of a user, to know it again."""

    name: str
    """The spec as the user typed it."""
    contents: dict[str, str] | None
    """The digest of each of its files, by name. It is None if the files cannot be listed."""
    recipe: str | None = None
    """The spec without its paths. Folders from before release 0.4.0 have none."""
    digest: str | None = None
    """One digest of all its files, which depends on no path."""
    moves: list[str] | None = None
    """The games that `with_moves` recorded, with a letter for each move."""

    @classmethod
    def of(cls, source: PinnedAgent | Hook, name: str) -> Self:
        """Describe an agent, or a user's class or function, without running any of its code."""
        if isinstance(source, Hook):
            return cls(name, source.code.contents, f"code:{source.name}", source.digest)
        return cls(name, source.contents, str(_without_paths(source)), _content_digest(source))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, entry: Any) -> Self:
        """Read what `to_json` returned, or the name and contents that older folders hold."""
        match entry:
            case {"name": str(name), "contents": dict() | None as contents}:
                # Older runs have a digest under `moves`, which cannot be replayed.
                moves = entry["moves"] if isinstance(entry.get("moves"), list) else None
                return cls(name, contents, entry.get("recipe"), entry.get("digest"), moves)
        raise DackelError("the stored description of an agent is damaged")

    def is_same_spec(self, other: "Identity") -> bool:
        """Whether both specs say the same apart from paths. Their files may still differ."""
        if self.name == other.name:
            return True
        if self.recipe and other.recipe:
            return self.recipe == other.recipe
        return _name_without_paths(self) == _name_without_paths(other)

    def with_moves(self, pin: PinnedAgent, options: Options) -> Self:
        """Add some whole games of a user's agent against `racer`, for `replay` to check later."""
        if pin.is_built_in:
            return self
        copies = [pin.build_watched(self.name) for _ in range(1, options.num_players)]
        if _declares_costs(copies[0]):
            return self
        table = Table(
            Batch(_RECORDED_GAMES, options, autoreset=False),
            [CLASSES["racer"](), *copies],
            lenient=True,
        )
        table.reset(seeds=spread(0, _RECORDED_GAMES))
        games = [""] * _RECORDED_GAMES
        try:
            for seats, actions, _ in itertools.islice(table.play_out(), _MOST_MOVES):
                for row in np.flatnonzero(seats >= 0):
                    games[row] += chr(_FIRST_LETTER + actions[row])
        except AgentError:
            pass  # The moves so far still count. The caller's own games will report the error.
        return replace(self, moves=games)

    def replay(self, pin: PinnedAgent, options: Options) -> Replay | None:
        """Ask a user's agent about the games of `with_moves`. A built-in one is not asked."""
        if pin.is_built_in:
            return None
        if not self.moves:
            return Replay.NO_MOVES
        moves = np.full((len(self.moves), max(map(len, self.moves))), NO_ACTION)
        for row, game in enumerate(self.moves):
            moves[row, : len(game)] = [ord(letter) - _FIRST_LETTER for letter in game]
        is_mine = np.tile(np.arange(options.num_players) > 0, (len(moves), 1))
        sample = Sample(options, spread(0, len(moves)), is_mine, moves)
        return replay(lambda: pin.build_watched(self.name), [sample])


def compare(before: Identity, now: Identity, replayed: Replay | None = None) -> Comparison:
    """Compare the files of two agents with the same spec, and their moves if they were replayed."""
    files = _changed_files(before, now)
    if files:
        return Comparison(files)
    if replayed is Replay.DIFFERENT:
        return Comparison(["its moves"])
    if replayed is Replay.NO_MOVES:
        return Comparison([], "has no stored moves to compare")
    if files is None and replayed is Replay.NOISY:
        return Comparison([], "uses its own random numbers and has no source file to compare")
    if files is None and replayed is None:
        return Comparison([], "has no source file to compare")
    return Comparison([])


def replay(build: Callable[[], Agent], samples: Sequence[Sample]) -> Replay | None:
    """Ask the agent that `build` makes at each of its stored turns, and compare its answers.

    An agent that declares `is_paid` is not asked, and gives None.
    """
    from scipy import special

    if not any((sample.moves != NO_ACTION).any() for sample in samples):
        return Replay.NO_MOVES
    copies = copies_for(samples, build)
    if _declares_costs(copies[0]):
        return None
    stored = _flat(sample.moves for sample in samples)
    first = _flat(answers_in(sample, copies) for sample in samples)
    if (first == stored).all():
        return Replay.SAME
    second = _flat(answers_in(sample, copies) for sample in samples)
    if (first == second).all():
        return Replay.DIFFERENT
    # This is a sign test. If the agent is unchanged, its first answers are as likely to agree
    # with the stored moves as with its second answers.
    only_stored = ((first == stored) & (first != second)).sum()
    only_second = ((first != stored) & (first == second)).sum()
    probability = special.bdtr(only_stored, only_stored + only_second, 0.5)
    return Replay.NOISY if probability > _FALSE_ALARM else Replay.DIFFERENT


def copies_for(samples: Sequence[Sample], build: Callable[[], Agent]) -> list[Agent]:
    """Build an agent once for each seat that it has in one game, since each needs its own."""
    return [build() for _ in range(max(sample.is_mine.sum(1).max() for sample in samples))]


def answers_in(sample: Sample, copies: Sequence[Agent]) -> Array:
    """Return the sample's moves, with the agent's answers of today in place of its stored ones.

    The games follow the stored moves, whatever the agent answers.
    """
    # The agent's first seat in a game gets the first copy, and so on. Other seats get None.
    seated = np.where(sample.is_mine, sample.is_mine.cumsum(1), 0)
    seating = Seating(seated, slot=np.indices(seated.shape)[0])
    batch = Batch(len(seated), sample.options, autoreset=False)
    table = Table(batch, [None, *copies], lenient=True, seating=seating)
    table.reset(seeds=sample.seeds)
    answers = sample.moves.copy()
    for number, moves in enumerate(sample.moves.T):
        is_moving = moves != NO_ACTION
        if not is_moving.any():
            break
        is_asked = is_moving & (table.movers() > 0)
        answers[is_asked, number] = table.decide(is_asked)[is_asked]
        table.step(moves, is_moving)
    return answers


def without_guessed_files(contents: dict[str, str] | None) -> dict[str, str] | None:
    """Upgrade contents from version 2, which also listed data files that an agent's code named."""
    if contents is None:
        return None
    return {
        name: digest
        for name, digest in contents.items()
        if "=" in name or Path(name).suffix in ("", ".py")
    }


def _without_paths(pin: PinnedAgent) -> Spec:
    """Return the spec with a fixed word in place of each path, and its keywords sorted."""
    spec = pin.spec
    ignored: tuple[str, ...] = ()
    if pin.weights is not None:
        spec, ignored = replace(spec, source="network"), ("trust",)
    elif spec.source == "llm":
        ignored = FREE_KEYWORDS
    elif pin.hook and pin.hook.code.files:
        spec = replace(spec, source="code")
    keywords = spec.keywords | dict.fromkeys([*pin.files, *_keyword_files(pin)], "file")
    keywords |= {key: _without_paths(inner) for key, inner in pin.named.items()}
    members = zip(pin.members, spec.mixed, strict=True)
    return replace(
        spec,
        keywords={key: keywords[key] for key in sorted(keywords) if key not in ignored},
        mixed=tuple((_without_paths(member), weight) for member, (_, weight) in members),
    )


def _name_without_paths(identity: Identity) -> str:
    """Stand in for the recipe in an older folder, whose spec may name files that are gone."""
    # Only weights and source files have names without "=". They say which agent a path meant.
    if any("=" not in name for name in identity.contents or ()):
        return _PATHS.sub("", identity.name)
    return _FREE_KEYWORDS.sub("", identity.name) if "llm," in identity.name else identity.name


def _content_digest(pin: PinnedAgent) -> str | None:
    if pin.contents is None:
        return None
    if pin.hook:
        return digest_of([pin.hook.digest, _keyword_files(pin)])
    if pin.named or pin.members:
        named = {key: _content_digest(inner) for key, inner in pin.named.items()}
        return digest_of([named, [_content_digest(member) for member in pin.members]])
    return pin.digest


def _keyword_files(pin: PinnedAgent) -> dict[str, str]:
    """Return the digest of each file that a keyword of a user's agent names, by that keyword."""
    contents = pin.contents if pin.hook and pin.contents else {}
    return {name.partition("=")[0]: digest for name, digest in contents.items() if "=" in name}


def _changed_files(before: Identity, now: Identity) -> list[str] | None:
    """Return the names of the files that differ, or None if that cannot be told."""
    if now.contents == {} and not before.contents:
        return []  # An agent such as `racer` has no files.
    if before.contents is None or now.contents is None:
        return None
    if before.digest and before.digest == now.digest:
        return []
    was, is_now = before.contents, now.contents
    edited = [name for name in was if name in is_now and was[name] != is_now[name]]
    gone, new = _only_in(was, is_now), _only_in(is_now, was)
    if not before.digest and not edited and sorted(gone.values()) == sorted(new.values()):
        return []  # An older folder has no digest to show that files were only moved.
    if new and not (edited or gone):
        return None  # A file that has appeared may be the agent's own output, or its new weights.
    return sorted([*edited, *gone, *new]) or ["its files"]


def _only_in(contents: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {name: digest for name, digest in contents.items() if name not in other}


def _declares_costs(agent: Agent) -> bool:
    return any(getattr(member, "is_paid", False) for member, _ in members_of(agent))


def _flat(arrays: Iterable[Array]) -> Array:
    return np.concatenate([array.ravel() for array in arrays])

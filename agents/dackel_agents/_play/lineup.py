"""Who sits at a person's table, and which game they play."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from dackel_env import DackelError, Options

from .._roster.game import game_for
from .._roster.memory import SeatMemory, split_memory, with_memories
from .._roster.pinned import PinnedAgent
from .._roster.spec import Spec


class Opponent(NamedTuple):
    name: str
    pin: PinnedAgent
    memory: SeatMemory | None

    @classmethod
    def of(cls, text: str) -> Self:
        spec, memory = split_memory(Spec.parse(text))
        return cls(text, PinnedAgent.of(spec), memory)

    def knows(self, options: Options) -> bool:
        """Only a network can be a stranger to a game."""
        return all(games.can_play(options) for games in self.pin.known_games.values())


class LineUp(NamedTuple):
    """The person has seat 0, and the opponents have the others."""

    options: Options
    opponents: list[Opponent]


def line_up(opponents: Sequence[Opponent], options: Options) -> LineUp:
    """`opponents` has one for each other seat, one for them all, or none for the default."""
    options = game_for(options, [opponent.pin for opponent in opponents])
    others, opponents = options.num_players - 1, opponents or [default_opponent(options)]
    if len(opponents) not in (1, others):
        raise DackelError(f"{len(opponents)} opponents for {others} other seats")
    seated = list(opponents) * (others // len(opponents))
    return LineUp(with_memories(options, [None, *(each.memory for each in seated)]), seated)


def default_opponent(options: Options) -> Opponent:
    """The strongest network, wherever it knows the game."""
    champion = Opponent.of("champion-2")
    return champion if champion.knows(options) else Opponent.of("bayes")

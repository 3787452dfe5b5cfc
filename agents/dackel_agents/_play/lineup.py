"""Who sits at a person's table, and which game they play."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from dackel_env import DackelError, Options

from .._roster.game import game_for
from .._roster.pinned import PinnedAgent
from .._roster.seat_memory import with_memories
from .._roster.spec import Spec


class Opponent(NamedTuple):
    """An agent at a person's table: its spec as it was typed, and its code or weights."""

    name: str
    pin: PinnedAgent

    @classmethod
    def of(cls, text: str, spec: Spec | None = None) -> Self:
        """Load the agent that `text` names. Give `spec` if the text has been parsed already."""
        return cls(text, PinnedAgent.of(spec or Spec.parse(text), has_seat=True))

    def knows(self, options: Options) -> bool:
        """Whether its networks were trained for this game. Other agents know all games."""
        return all(games.can_play(options) for games in self.pin.known_games.values())


class LineUp(NamedTuple):
    """A game's options, and the opponents of seats 1 and up. The person has seat 0."""

    options: Options
    opponents: list[Opponent]


def line_up(opponents: Sequence[Opponent], options: Options) -> LineUp:
    """Seat the opponents: one for each other seat, one for them all, or none for the default."""
    options = game_for(options, [opponent.pin for opponent in opponents])
    others, opponents = options.num_players - 1, opponents or [default_opponent(options)]
    if len(opponents) not in (1, others):
        raise DackelError(f"{len(opponents)} opponents for {others} other seats")
    seated = list(opponents) * (others // len(opponents))
    memories = [None, *(opponent.pin.spec.memory for opponent in seated)]
    return LineUp(with_memories(options, memories), seated)


def default_opponent(options: Options) -> Opponent:
    """Return `champion-2` if it was trained for this game, and otherwise `bayes`."""
    champion = Opponent.of("champion-2")
    return champion if champion.knows(options) else Opponent.of("bayes")

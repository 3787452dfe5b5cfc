"""The tables that a visitor may choose from. They pick by number, so they cannot load any code."""

from collections.abc import Sequence
from typing import Any

from dackel_env import DackelError, Options
from dackel_env._base.terms import MAX_SEATS, MIN_SEATS
from dackel_env._shared import changed

from ..lineup import LineUp, Opponent, default_opponent, line_up
from ..names import seat_names
from ..settings import PlaySettings

_OFFERED = {
    "random": "plays at random",
    "trusting": "lays what it remembers",
    "racer": "takes the dice you need",
    "bayes": "works out the odds",
    "champion-2": "the strongest",
}


class Lobby:
    """Offers the numbers of seats and the opponents that the command has left open.

    Attributes:
        options: The game at the number of seats that the page preselects.
        opponents: All agents that a visitor can meet.
    """

    def __init__(self, settings: PlaySettings) -> None:
        self._asked, self._given = settings.config.env, list(settings.opponents)
        self.options = line_up(self._given, self._asked).options
        self._seats = self._seat_counts() or [self.options.num_players]
        offered = [] if self._given else map(Opponent.of, _OFFERED)
        self._offered = [opponent for opponent in offered if opponent.knows(self.options)]
        self.opponents = self._given or self._offered

    def for_page(self) -> dict[str, Any]:
        names = [opponent.name for opponent in self._offered]
        return {
            "seatCounts": self._seats,
            "usualSeats": self.options.num_players,
            "given": seat_names([opponent.name for opponent in self._given]),
            "offered": [f"{name}: {_OFFERED[name]}" for name in names],
            "firstChoice": names.index(default_opponent(self.options).name) if names else 0,
        }

    def line_up(self, choices: Sequence[int]) -> LineUp:
        """Seat the opponents whose indices in the offered list are `choices`, one for each seat.

        If the command has named the opponents, only the length of `choices` matters.
        """
        if len(choices) + 1 not in self._seats:
            raise DackelError(f"There is no table of {len(choices) + 1} here.")
        options = changed(self._asked, num_players=len(choices) + 1)
        if self._given:
            return line_up(self._given, options)
        if not all(0 <= choice < len(self._offered) for choice in choices):
            raise DackelError("There is no such opponent.")
        return line_up([self._offered[choice] for choice in choices], options)

    def _seat_counts(self) -> list[int]:
        """List the numbers of seats to choose from, or none if the options have fixed it."""
        asked = self._asked
        is_set = {"num_players", "preset"} & asked.model_fields_set or self.options.preset
        if is_set or isinstance(asked.memory, tuple):
            return []
        games = (changed(asked, num_players=n) for n in range(MIN_SEATS, MAX_SEATS + 1))
        return [game.num_players for game in games if self._is_known(game)]

    def _is_known(self, options: Options) -> bool:
        """Whether every opponent that the command has named was trained for this game."""
        options = line_up(self._given, options).options
        return all(opponent.knows(options) for opponent in self._given)

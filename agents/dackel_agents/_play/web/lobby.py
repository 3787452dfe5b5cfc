"""The tables that a visitor may choose from. They pick by number, and never name an agent."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import dackel_env
from dackel_env import DackelError, Options
from dackel_env._base.terms import MAX_SEATS, MIN_SEATS
from dackel_env._shared import changed

from ..._roster.judging import judged_game
from ..game import agents_move
from ..lineup import LineUp, Opponent, line_up
from ..names import seat_names
from ..settings import PlaySettings

_OFFERED = {
    "random": "plays at random",
    "trusting": "lays what it remembers",
    "racer": "takes the dice you need",
    "bayes": "works out the odds",
    "champion-2": "the strongest",
}
_FIRST_CHOICE = "racer"


class Lobby:
    """What the command has set is fixed, and the rest is the visitor's choice."""

    def __init__(self, settings: PlaySettings) -> None:
        asked, self._given = settings.config.env, list(settings.opponents)
        self.options = line_up(self._given, asked).options
        self._asked, usual = asked, self.options.num_players
        is_set = {"num_players", "preset"} & asked.model_fields_set or self.options.preset
        if is_set or isinstance(asked.memory, tuple):
            self._seats = [usual]
        else:
            games = (changed(asked, num_players=n) for n in range(MIN_SEATS, MAX_SEATS + 1))
            self._seats = [game.num_players for game in games if self._is_known(game)] or [usual]
        offered = (Opponent.of(name) for name in _OFFERED if not self._given)
        self._offered = [opponent for opponent in offered if opponent.knows(self.options)]

    def _is_known(self, options: Options) -> bool:
        options = line_up(self._given, options).options
        return all(opponent.knows(options) for opponent in self._given)

    def for_page(self) -> dict[str, Any]:
        names = [opponent.name for opponent in self._offered]
        return {
            "seats": self._seats,
            "usualSeats": self.options.num_players,
            "given": seat_names([opponent.name for opponent in self._given]),
            "offered": [f"{name}: {_OFFERED[name]}" for name in names],
            "firstChoice": names.index(_FIRST_CHOICE) if names else 0,
        }

    def line_up(self, choices: Sequence[int]) -> LineUp:
        """`choices` has a number for each other seat. With given opponents, any will do."""
        if len(choices) + 1 not in self._seats:
            raise DackelError(f"There is no table of {len(choices) + 1} here.")
        options = changed(self._asked, num_players=len(choices) + 1)
        if self._given:
            return line_up(self._given, options)
        if not all(0 <= choice < len(self._offered) for choice in choices):
            raise DackelError("There is no such opponent.")
        return line_up([self._offered[choice] for choice in choices], options)

    def warm_up(self) -> None:
        """Have each opponent move and the judge review, so that no look waits for the compiler."""
        env = dackel_env.env(options=self.options)
        for opponent in self._given or self._offered:
            env.reset(0)
            agents_move(opponent.pin.build(), opponent.name, env)
        with suppress(DackelError):
            judged_game(env.record())

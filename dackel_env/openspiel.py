"""Importing this registers the game with OpenSpiel, as `python_dackel_drauf`."""

from random import Random
from typing import Any

from ._base.arrays import Array
from ._base.checks import illegal_action, integer
from ._base.errors import DackelError, IllegalActionError
from ._base.terms import ACTIONS, ANIMAL_NAMES, CARDS, MAX_SEATS, MIN_SEATS, SPECIAL_NAMES, Phase
from ._options import Options, options_from
from ._text.parsing import move_name
from ._tree.chance import OUTCOMES, Kind
from ._tree.notes import Notes, NotesLayout
from ._tree.observers import NotesObserver, ViewObserver, mask_of, rounds_of
from ._tree.parameters import LEFT_OUT, given_in, options_in, parameters_from
from ._tree.resampling import history_for
from ._tree.rules import LEAD_VALUE, Position
from ._tree.view import observe

try:
    import pyspiel
except ModuleNotFoundError as error:
    error.msg = 'OpenSpiel needs the extra "openspiel": run pip install ".[openspiel]" in a clone'
    raise

__all__ = ["load_game"]

_NAME = "python_dackel_drauf"
# `max_rounds` is capped, since the information state's tensor has a row for every round.
_MAX_ROUNDS = 1000


class _Refusal(DackelError, pyspiel.SpielError):  # type: ignore[misc]
    """An error that is also a `SpielError`, which is what OpenSpiel's generic code catches."""


class _IllegalMove(IllegalActionError, _Refusal):
    pass


def load_game(options: Options | None = None, **keywords: Any) -> "DraufGame":
    """Load the game like `pyspiel.load_game`, but with options as `dackel_env.env` takes them.

    Args:
        options: The game's options.
        **keywords: Fields of `Options`, which win over those in `options`.

    Example:
        >>> from dackel_env.openspiel import load_game
        >>> print(load_game(preset="tiny", memory=["sharp", "hazy"]))
        python_dackel_drauf(memory=sharp hazy,preset=tiny)
    """
    return DraufGame(parameters_from(options_from(options, keywords)))


class _Loader:
    """The factory that `pyspiel.load_game` calls to make the game.

    OpenSpiel releases its factories after Python has shut down. Freeing a function then would crash
    the process. A class is never freed that way, since it refers to itself.
    """

    def __new__(cls, filled_in: dict[str, Any]) -> Any:
        try:
            return DraufGame(given_in(filled_in))
        except DackelError as error:
            raise _Refusal(str(error)) from None


def _game_type(is_shaped: bool) -> Any:
    rewards = pyspiel.GameType.RewardModel
    return pyspiel.GameType(
        short_name=_NAME,
        long_name="Python Dackel drauf!",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=rewards.REWARDS if is_shaped else rewards.TERMINAL,
        max_num_players=MAX_SEATS,
        min_num_players=MIN_SEATS,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=LEFT_OUT,
    )


class DraufGame(pyspiel.Game):  # type: ignore[misc]
    """Dackel drauf! as an OpenSpiel game. Its attribute `options` holds the `Options`."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.options = options = options_in(parameters)
        layout, seats = NotesLayout(options), options.num_players
        integer("max_rounds in OpenSpiel", layout.rounds, 1, _MAX_ROUNDS)
        is_shaped = options.reward == "shaped"
        # With shaped rewards, a truncated game ends with a return for its lead in cards.
        bound = LEAD_VALUE * CARDS if is_shaped else 0
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=OUTCOMES,
            num_players=seats,
            min_utility=min(-1 / (seats - 1), -bound),
            max_utility=max(1.0, bound),
            utility_sum=0.0,
            max_game_length=layout.rounds * layout.moves,
        )
        super().__init__(_game_type(is_shaped), info, parameters)
        items = options.hand_size + options.dice
        self._most_chance_nodes = layout.rounds * (seats * items * (options.max_look + 1) + 1)
        self._new_table = Position(options)
        self.unpaid = (self._new_table.returns,) * 2

    def new_initial_state(self) -> "DraufState":
        return DraufState(self, self._new_table.copy())

    def max_chance_nodes_in_history(self) -> int:
        return self._most_chance_nodes

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        """Return an observer of one seat's view, or None for other views, as OpenSpiel expects."""
        own_view = (True, pyspiel.PrivateInfoType.SINGLE_PLAYER)
        if params:
            raise _Refusal("an observer of this game has no parameters")
        if iig_obs_type and (iig_obs_type.public_info, iig_obs_type.private_info) != own_view:
            return None
        if iig_obs_type and iig_obs_type.perfect_recall:
            return NotesObserver(self.options)
        return ViewObserver()

    def __reduce__(self) -> tuple[Any, ...]:
        return DraufGame, (self.get_parameters(),)


class DraufState(pyspiel.State):  # type: ignore[misc]
    """A state of the OpenSpiel game. The rules are those of `table`, a `Position`."""

    def __init__(self, game: DraufGame, table: Position) -> None:
        super().__init__(game)
        self.table = table
        # This holds each seat's return so far: before the latest move, and after it.
        self._paid = game.unpaid

    def view_of(self, seat: int) -> tuple[Array, Array]:
        return observe(self.table, seat), mask_of(self.table, seat)

    def notes_of(self, seat: int) -> tuple[Notes, ...]:
        return rounds_of(self.table, seat)

    def current_player(self) -> int:
        if self.table.turn >= 0:
            return self.table.turn
        return int(pyspiel.PlayerId.TERMINAL if self.is_terminal() else pyspiel.PlayerId.CHANCE)

    def is_terminal(self) -> bool:
        return self.table.phase == Phase.OVER

    def chance_outcomes(self) -> list[tuple[int, float]]:
        event = self.table.event
        return list(self.table.odds(event)) if event else []

    def rewards(self) -> list[float]:
        return [after - before for before, after in zip(*self._paid, strict=True)]

    def returns(self) -> list[float]:
        return list(self._paid[1])

    def resample_from_infostate(self, player_id: int, sampler: Any) -> "DraufState":
        """Draw a state that the seat cannot tell from this one. `sampler()` gives the seed."""
        seat = integer("player_id", player_id, 0, len(self.table.players) - 1)
        if self.table.event:
            raise _Refusal("a state cannot be resampled at a chance node")
        state: DraufState = self.get_game().new_initial_state()
        for action in history_for(self.table.options, seat, self.notes_of(seat), Random(sampler())):
            state.apply_action(action)
        return state

    def _legal_actions(self, player: int) -> list[int]:
        return self.table.legal_actions()

    def _apply_action(self, action: int) -> None:
        table = self.table
        if event := table.event:
            if action not in dict(table.odds(event)):
                raise _IllegalMove(f"chance has no outcome {action} here")
            table.happen(action)
        elif action in table.legal_actions():
            table.play(action)
        elif self.is_terminal():
            raise _IllegalMove("the game is over")
        else:
            error = illegal_action(action, mask_of(table, table.turn), f"seat {table.turn}")
            raise _IllegalMove(str(error))
        self._pay()

    def _pay(self) -> None:
        """Hold each seat's reward until its next turn, the only time OpenSpiel's learners look."""
        table, before = self.table, self._paid[1]
        after = table.returns
        if after != before and not self.is_terminal():
            after = tuple(
                after[seat] if seat == table.turn else before[seat] for seat in range(len(after))
            )
        self._paid = before, after

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return move_name(action)
        if not (event := self.table.event):
            return f"outcome {action}"
        if event.kind == Kind.START:
            return f"seat {action} starts"
        names = SPECIAL_NAMES if event.kind == Kind.DRAW_SPECIAL else (*ANIMAL_NAMES, "nothing")
        who = "chance" if event.kind == Kind.ROLL else f"seat {event.seat}"
        return f"{who} {event.kind.value} {', '.join(names[n] for n in event.labels(action))}"

    def __str__(self) -> str:
        """Include the whole history, since OpenSpiel's tools tell states apart by this text."""
        return f"{self.table}\nhistory: {self.history_str()}"


pyspiel.register_game(_game_type(is_shaped=False), _Loader)

"""An OpenSpiel policy, asked as if it were an agent."""

from random import Random
from typing import Any

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import PASS
from dackel_env._tree import Look, Notes, history_for

from .._turns import Turns


def is_openspiel_policy(agent: Any) -> bool:
    return hasattr(agent, "action_probabilities") and not hasattr(agent, "act")


def options_for(policy: Any, given: dict[str, Any]) -> Options:
    """Those of the policy's game. One from OpenSpiel's C++ side does not know its game."""
    game = getattr(policy, "game", None)
    if game is not None and "python_dackel_drauf" not in str(game):
        raise DackelError(f"this policy is for {game}, not for python_dackel_drauf")
    own: Options | None = getattr(game, "options", None)
    if own is None and not given:
        raise DackelError("this policy does not know its game, so give the options")
    chosen = Options(**given) if given or own is None else own
    for name, value in (own or chosen).model_dump(exclude={"preset"}).items():
        if (other := chosen.model_dump()[name]) != value:
            raise DackelError(f"{name} is {other}, but {value} in the policy's game")
    return chosen


class PolicyInSeat:
    """Unlike our agents, a policy knows the number of its seat, and may play each differently."""

    def __init__(self, policy: Any, options: Options, seat: int) -> None:
        from dackel_env.openspiel import load_game

        self._policy, self._seat = policy, seat
        self._game = load_game(**options.model_dump(exclude_unset=True))

    def probabilities(self, turns: Turns) -> Array:
        chances, rng = np.zeros(turns.action_mask.shape), Random(0)
        for row, seen in zip(chances, turns.view, strict=True):
            state, rounds = self._game.new_initial_state(), [_notes(seen, self._seat)]
            for action in history_for(self._game.options, self._seat, rounds, rng, swaps=0):
                state.apply_action(action)
            for action, chance in self._policy.action_probabilities(state).items():
                row[action] = chance
        return chances


def _notes(seen: Any, me: int) -> Notes:
    """In these games, an observation says all that the seat has ever learned."""

    def cards(counts: Array) -> tuple[int, ...]:
        return tuple(np.repeat(np.arange(len(counts)), counts).tolist())

    seats = me, 1 - me
    start = seats[seen["start_seat"]]
    snake = zip(seen["snake_seat"].tolist(), seen["snake_animal"].tolist(), strict=True)
    moves = [(seats[seat - 1], animal - 1) for seat, animal in snake if seat]
    laid_by_other = int(seen["laid"][1].sum())
    others_turn = 2 * laid_by_other + (start == me)
    if others_turn <= len(moves) and seen["passed"][1]:
        moves.insert(others_turn, (1 - me, PASS))
    ticks = int(seen["hand_ticks"]), int(seen["dice_ticks"])
    look = Look(*ticks, cards(seen["hand_recalled"]), cards(seen["dice_recalled"]))
    return Notes(start, (look,), cards(seen["hand"] + seen["laid"][0]), tuple(moves))

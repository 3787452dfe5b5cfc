"""A step for games and actions that nobody has checked, as they arrive from a JAX program.

The rules check no index, and a compiled JAX program cannot raise an error for one row. So this
step checks each game itself, and gives every input a result.
"""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.terms import ACTIONS, KINDS, LAYING, MAX_SEATS, MAX_SNAKE, MAX_SPECIALS, NOBODY, OVER
from .._jit.compiler import compiled, kernel
from .._jit.intrinsics import clear, record_at
from .._jit.lanes import new_table
from .chance import Bits
from .game import GAME, GAME_FIELDS, Game, offset_of
from .kernels import BEGIN, WAIT, carry_out, next_seed, set_up_game
from .masks import write_mask
from .rewards import pay_forfeit
from .rules import legal_actions, start_round
from .view import VIEW, observe

_ALL_ACTIONS = 2**ACTIONS - 1
_HALF_A_SEED = Bits(32)


class Request(NamedTuple):
    """What to do with each game. Every array has a row per game."""

    seed: Array  # Two uint32, the high half first. Only the order BEGIN reads them.
    order: Array  # An action, WAIT or BEGIN. Any other number counts as an illegal action.
    autoreset: Array
    observer: Array  # The seat whose view is wanted, or NOBODY for the seat to move.


class Response(NamedTuple):
    """The games after a step, under the names of Pgx. `game` holds them before the step, too."""

    game: Array
    game_seed: Array
    current_player: Array
    observation: Array
    legal_action_mask: Array
    rewards: Array
    terminated: Array
    truncated: Array


def _highest_bytes() -> Array:
    """The bound of each byte of a game. Fields of other types than int8 may hold anything."""
    highest = np.full(GAME.itemsize, 255, np.uint8)
    for name, field in GAME_FIELDS.items():
        if field.dtype is np.int8:
            highest[offset_of(name) :][: GAME[name].itemsize] = field.high
    return highest


_HIGHEST = _highest_bytes()


@compiled
def is_safe_to_step(row: Array, seats: int) -> bool:
    """Whether one decision and one observation of this game stay within its arrays.

    A game that passes may still be one that no play leads to. That is harmless, because it is
    checked again before every step.
    """
    out_of_bounds = False
    for place in range(np.uint64(len(_HIGHEST))):
        out_of_bounds |= np.uint8(row[place]) > _HIGHEST[place]
    game = record_at(row, GAME)
    specials = game.specials_left + game.specials_used
    for seat in range(MAX_SEATS):
        for kind in range(KINDS):
            specials += game.specials[seat, kind]
    return (
        not out_of_bounds
        and game.num_players == seats
        and max(game.turn, game.start_seat) < seats
        and specials <= MAX_SPECIALS
        and (game.snake_length < MAX_SNAKE or game.phase != LAYING)
    )


@compiled
def play_or_forfeit(game: Game, action: int, rewards: Array) -> None:
    """Play a legal action. Any other number ends the game as a loss for the seat to move."""
    if 0 <= action < ACTIONS and legal_actions(game) >> action & 1:
        carry_out(game, action, rewards)
    else:
        game.phase = OVER
        pay_forfeit(game, game.turn, rewards)


@compiled
def show_game(game: Game, observer: int, row: int, response: Response) -> None:
    """Write what the agents see of a game. As in Pgx, a finished game allows every action."""
    response.current_player[row] = game.turn
    legal = _ALL_ACTIONS if game.phase == OVER else legal_actions(game)
    write_mask(legal, response.legal_action_mask[row])
    seat = game.turn if observer == NOBODY else observer
    if 0 <= seat < game.num_players:
        observe(game, np.int64(seat), record_at(response.observation[row], VIEW))  # type: ignore[arg-type]
    else:
        clear(response.observation[row])


@compiled
def show_no_game(row: int, response: Response) -> None:
    """Write the row of bytes that are no game: it looks like a finished game with an empty view."""
    response.current_player[row] = 0
    write_mask(_ALL_ACTIONS, response.legal_action_mask[row])
    clear(response.observation[row])


@kernel
def step_guarded(blank: Array, request: Request, response: Response) -> None:
    """Carry out each game's order. New games get the options that `blank` holds."""
    seats = response.rewards.shape[1]
    # Rewards are added up in float64, so that they are those of `Batch`, rounded once.
    rewards = new_table(1)[0]
    for row in range(len(response.game)):
        game, order = record_at(response.game[row], GAME), request.order[row]
        is_game = order != BEGIN and is_safe_to_step(response.game[row], seats)
        clear(rewards)
        if is_game and game.phase != OVER and order != WAIT:
            play_or_forfeit(game, order, rewards)
        for seat in range(seats):
            response.rewards[row, seat] = rewards[seat]
        is_over = order != BEGIN and (not is_game or game.phase == OVER)
        is_truncated = is_game and is_over and game.truncated != 0
        response.terminated[row] = is_over and not is_truncated
        response.truncated[row] = is_truncated

        if order == BEGIN or (is_over and request.autoreset[row]):
            given = Bits(request.seed[row, 0]) << _HALF_A_SEED | Bits(request.seed[row, 1])
            set_up_game(response.game[row], blank, next_seed(game.seed) if is_over else given)
            start_round(game)
            is_game = True
        response.game_seed[row, 0] = game.seed >> _HALF_A_SEED
        response.game_seed[row, 1] = np.uint32(game.seed)
        if is_game:
            show_game(game, request.observer[row], row, response)
        else:
            show_no_game(row, response)

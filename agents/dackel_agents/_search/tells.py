"""What `champion-2`'s moves give away about the cards and the recall behind them.

The likelihood of one seat's moves is taken to be a sum of a few products, each with one factor
per animal. A factor depends only on how the seat holds that animal and how many dice it recalls,
so a table of them scores any world without a pass through the policy.
"""

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, COPIES, EXTRA, HAND_SIZE, PASS, PERCENT
from dackel_env._jit.vectors import LINEAR, RELU

from .._neural.compiled import dense
from .learned import layers_in
from .round_moves import is_card

# The ways to hold an animal: none to two cards in hand, or one face down and none or one in hand.
ONE_FACE_DOWN = COPIES + 1
HOLDINGS = ONE_FACE_DOWN + COPIES
# More dice than this are recalled so seldom that they count as this many.
MOST_RECALLED = 5
PRODUCTS = 3
FACTORS = (HOLDINGS, MOST_RECALLED + 1, PRODUCTS)


def tell_factors(views: Array, moves: Array) -> Array:
    """Rows × opponents × animals × FACTORS, from views and their `round_moves`."""
    *hidden, last = layers_in("tells")
    inputs = tell_inputs(views, moves)
    units = inputs.reshape(-1, inputs.shape[-1])
    for layer in hidden:
        units = dense(layer, units, RELU)
    logs = dense(last, units, LINEAR).astype(float)
    factors: Array = np.exp(logs).reshape(*inputs.shape[:-1], *FACTORS)
    return factors


def noticing(views: Array) -> Array:
    """Rows × seats × 4: the rates of the memory model, but for the whole looks and as chances."""
    rates = views["memory"] / PERCENT
    dice_ticks = views["dice_ticks"]
    ticks = np.stack([views["hand_ticks"], dice_ticks, dice_ticks, np.ones_like(dice_ticks)], 1)
    chances: Array = 1 - (1 - rates) ** ticks[:, None]
    return chances


def tell_inputs(views: Array, moves: Array) -> Array:
    """Rows × opponents × animals × figures. All of them are public."""
    seats = int(views["num_players"][0])
    by_opponent = [
        np.broadcast_arrays(*_of_animals(views, moves, seat), *_of_seat(views, moves, seat))
        for seat in range(1, seats)
    ]
    return np.array(by_opponent, np.float32).transpose(2, 0, 3, 1)


def _of_animals(views: Array, moves: Array, seat: int) -> list[Array]:
    """Each is rows × animals. What counts is the snake as it was when the seat decided."""
    decides = (moves[..., 0] == seat)[..., None]
    face_up = moves[..., 1, None] == np.arange(ANIMALS)
    before = face_up.cumsum(1, dtype=np.int8) - face_up
    number, decisions = decides.cumsum(1, dtype=np.int8), decides.sum(1)
    lays = decides & face_up
    copy = lays * lays.cumsum(1, dtype=np.int8)

    def when(moment: Array, figure: Array) -> Array:
        total: Array = (moment * figure).sum(1)
        return total

    snakes = [
        when(decides & (number == 1), before),
        when(decides & (number == decisions[:, None]), before),
        when(decides, before) / decisions.clip(1),
    ]
    for laid in (copy == 1, copy == 2):
        later = when(laid, decisions[:, None] - number)
        snakes += [laid.any(1), when(laid, before), when(laid, number) / 3, later / 3]
        snakes.append(when(laid, number == decisions[:, None]))
    seats = int(views["num_players"][0])
    rivals = np.delete(views["owned"][:, :seats], seat, 1).mean(1)
    owned, shown = views["owned"][:, seat], views["shown"][:, seat]
    return [*snakes, owned - 1, shown, rivals - 1, views["owned"][:, (seat + 1) % seats] - 1]


def _of_seat(views: Array, moves: Array, seat: int) -> list[Array]:
    """Each is rows × 1."""
    seats, (movers, actions) = int(views["num_players"][0]), moves.transpose(2, 0, 1)
    theirs = movers == seat
    so_far = theirs[:, ::-1].cumsum(1)[:, ::-1] > 0  # up to the seat's latest move
    cards = np.stack([(is_card(actions) & so_far & (movers == s)).sum(1) for s in range(seats)], 1)
    to_go = views["cards_left"][:, :seats] - views["goal"][:, None] - cards
    nearest = np.delete(to_go, seat, 1).min(1)
    figures = [
        *(2 * noticing(views)[:, seat].T - 1),
        theirs.sum(1) / 3,
        theirs.any(1),
        (theirs & (actions == PASS)).any(1),
        (theirs & (actions == EXTRA)).sum(1),
        (~theirs & so_far & (actions == PASS)).sum(1) / (seats - 1),
        cards[:, seat] / 3,
        views["hidden"][:, seat],
        views["hidden"].sum(1) - views["hidden"][:, seat],
        np.minimum(views["special_count"][:, seat], 3) / 2,
        np.minimum(views["cards_left"][:, seat], HAND_SIZE) / 4 - 2,
        views["cards_left"][:, seat] / 6 - 2,
        np.tanh(to_go[:, seat] / 3),
        to_go[:, seat] <= 0,
        np.tanh(nearest / 3),
        nearest <= 0,
        np.tanh((nearest - to_go[:, seat]) / 3),
        views["start_seat"] == seat,
        np.full(len(views), seats / 2 - 1.5),
        np.full(len(views), seats == 2),
    ]
    return [figure[:, None] for figure in figures]

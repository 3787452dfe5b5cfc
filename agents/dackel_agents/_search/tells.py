"""Tells: what a good player's moves give away about its cards and its recall of the dice.

The likelihood of one seat's moves is modelled as a sum of a few products, each with one factor
per animal. A factor depends only on how the seat holds that animal and how many dice it recalls,
so a table of them scores any world without a pass through the policy. A small network computes
that table from what is public. `benchmarks/fit_tells.py` fitted it to games of `champion-2`.
"""

import functools

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.formats import Format
from dackel_env._base.terms import ANIMALS, COPIES, EXTRA, HAND_SIZE, PASS, PERCENT
from dackel_env._jit.vectors import LINEAR, RELU

from .._neural.checkpoint import SHIPPED
from .._neural.compiled import dense, layer_of
from .._neural.tensors import read_tensors
from .round_moves import is_card

FORMAT = Format("judge", "judge's network")
FILE = SHIPPED["champion-2"].parent / "judge" / "tells.safetensors"
# The ways to hold an animal: none to two cards in hand, or one face down and none or one in hand.
ONE_FACE_DOWN = COPIES + 1
HOLDINGS = ONE_FACE_DOWN + COPIES
# More dice than this are recalled so seldom that they count as this many.
MOST_RECALLED = 5
PRODUCTS = 3
FACTORS = (HOLDINGS, MOST_RECALLED + 1, PRODUCTS)


def tell_factors(views: Array, moves: Array) -> Array:
    """Return rows × opponents × animals × FACTORS, given views and their `round_moves`."""
    *hidden, last = _layers()
    inputs = tell_inputs(views, moves)
    units = inputs.reshape(-1, inputs.shape[-1])
    for layer in hidden:
        units = dense(layer, units, RELU)
    logs = dense(last, units, LINEAR).astype(float)
    factors: Array = np.exp(logs).reshape(*inputs.shape[:-1], *FACTORS)
    return factors


@functools.cache
def _layers() -> list[Array]:
    _, weights = read_tensors(FILE.read_bytes(), str(FILE), FORMAT)
    return [layer_of(weights, str(layer), np.float32) for layer in range(len(weights) // 2)]


def noticing(views: Array) -> Array:
    """Turn the four memory rates per tick into probabilities per look: rows × seats × 4."""
    rates = views["memory"] / PERCENT
    dice_ticks = views["dice_ticks"]
    ticks = np.stack([views["hand_ticks"], dice_ticks, dice_ticks, np.ones_like(dice_ticks)], 1)
    probabilities: Array = 1 - (1 - rates) ** ticks[:, None]
    return probabilities


def tell_inputs(views: Array, moves: Array) -> Array:
    """Return the network's inputs, which are all public: rows × opponents × animals × inputs."""
    seats = int(views["num_players"][0])
    by_opponent = [
        np.broadcast_arrays(*_of_animals(views, moves, seat), *_of_seat(views, moves, seat))
        for seat in range(1, seats)
    ]
    return np.array(by_opponent, np.float32).transpose(2, 0, 3, 1)


def _of_animals(views: Array, moves: Array, seat: int) -> list[Array]:
    """List the inputs, each rows × animals, that say what lay in the snake when `seat` moved."""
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
    """List the inputs, each rows × 1, that describe `seat` and its place in the race."""
    seats, (movers, actions) = int(views["num_players"][0]), moves.transpose(2, 0, 1)
    theirs = movers == seat
    so_far = theirs[:, ::-1].cumsum(1)[:, ::-1] > 0  # True up to the seat's latest move.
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

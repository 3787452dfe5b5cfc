"""The rewards that are paid at the end of a round or a game."""

from .._base.arrays import Array
from .._base.terms import OVER
from .._jit.compiler import compiled
from .game import Game
from .rules import fewest_cards

# With shaped rewards, each card by which a seat leads the others' mean is worth this much.
LEAD_VALUE = 0.1


@compiled
def above_others_mean(game: Game, counts: Array, seat: int) -> float:
    """Return a seat's count minus the mean of the other seats' counts."""
    total = 0
    for other in range(game.num_players):
        total += counts[other]
    return float(counts[seat] * game.num_players - total) / (game.num_players - 1)


@compiled
def pay(game: Game, rewards: Array) -> None:
    """Add the rewards of the round that has just ended to `rewards`, one entry per seat."""
    seats = game.num_players
    if game.shaped:
        for seat in range(seats):
            rewards[seat] += LEAD_VALUE * above_others_mean(game, game.discarded, seat)
    if game.phase != OVER or game.truncated:
        return
    fewest = fewest_cards(game)
    winners = 0
    for seat in range(seats):
        winners += game.cards_left[seat] == fewest
    for seat in range(seats):
        share = (game.cards_left[seat] == fewest) / winners
        rewards[seat] += (share * seats - 1) / (seats - 1)
        if game.shaped:  # The shaping is taken back, so that a game's total does not change.
            rewards[seat] += LEAD_VALUE * above_others_mean(game, game.cards_left, seat)


@compiled
def pay_forfeit(game: Game, loser: int, rewards: Array) -> None:
    """Add what an illegal action pays: -1 to the seat that took it, and 1 shared by the others."""
    seats = game.num_players
    for seat in range(seats):
        rewards[seat] += -1 if seat == loser else 1 / (seats - 1)
        if game.shaped:  # The shaping is taken back, as it is after a win.
            rewards[seat] += LEAD_VALUE * above_others_mean(game, game.cards_left, seat)

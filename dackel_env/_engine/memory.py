"""The memory model: what a seat notices in one tick of a look."""

from .._base.terms import ANIMALS, DICE, FOCUS_RATE, GLANCE_RATE, HAND_RATE, PERCENT, SLIP_RATE
from .._jit.compiler import compiled
from .._jit.intrinsics import clear
from .chance import NOTICE_CARD, NOTICE_DIE, below, draw, lower_half, stream
from .game import Game

# These loops add booleans where an `if` would read better: chance defeats branch prediction.


@compiled
def notice_cards(game: Game, seat: int, tick: int) -> None:
    key = stream(game.seed, game.round, NOTICE_CARD, seat, tick)
    rate = game.memory[seat, HAND_RATE]
    for animal in range(ANIMALS):
        bits = draw(key, animal)
        unnoticed = game.hand[seat, animal] - game.hand_recalled[seat, animal]
        first = (unnoticed >= 1) & (below(bits, PERCENT) < rate)
        second = (unnoticed >= 2) & (below(lower_half(bits), PERCENT) < rate)
        game.hand_recalled[seat, animal] += first + second


@compiled
def notice_dice(game: Game, seat: int, tick: int) -> None:
    key = stream(game.seed, game.round, NOTICE_DIE, seat, tick)
    focus, glance = game.memory[seat, FOCUS_RATE], game.memory[seat, GLANCE_RATE]
    slip = game.memory[seat, SLIP_RATE]
    animals, dice = game.animals, game.dice_count
    clear(game.glimpsed[seat])
    for die in range(DICE):  # A fixed length lets the compiler draw for all dice at once.
        bits = draw(key, die)
        animal = game.dice[die]
        rate = focus if game.hand_recalled[seat, animal] else glance
        unnoticed = (die < dice) & (game.die_noticed[seat, die] == 0)
        noticed = unnoticed & (below(bits, PERCENT) < rate)
        # The quotient and remainder of one number by `animals`, without a division.
        percent = below(lower_half(bits), PERCENT)
        any_animal = below(lower_half(bits), PERCENT * animals) - percent * animals
        stored = any_animal if percent < slip else animal
        game.die_noticed[seat, die] += noticed
        game.glimpsed[seat, stored] += noticed
    for animal in range(ANIMALS):
        game.dice_recalled[seat, animal] += game.glimpsed[seat, animal]

"""The memory model: what a seat notices in one tick of a look."""

from .._base.terms import ANIMALS, DICE, FOCUS_RATE, GLANCE_RATE, HAND_RATE, PERCENT, SLIP_RATE
from .._jit.compiler import compiled
from .._jit.intrinsics import as_bits
from .chance import NOTICE_CARD, NOTICE_DIE, below, draw, lower_half, stream
from .game import Game

# A tally has this many bits for each animal's dice.
_COUNT_BITS = DICE.bit_length()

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
    animals, in_mind = game.animals, as_bits(game.hand_recalled[seat], ANIMALS)
    unnoticed = (1 << game.dice_count) - 1 & ~as_bits(game.die_noticed[seat], DICE)
    # With a fixed length, and its results in two numbers, the loop draws for all dice at once.
    fresh, tally = 0, 0
    for die in range(DICE):
        bits = draw(key, die)
        animal = game.dice[die]
        rate = focus if in_mind >> animal & 1 else glance
        noticed = unnoticed >> die & (below(bits, PERCENT) < rate)
        # The quotient and remainder of one number by `animals`, without a division.
        percent = below(lower_half(bits), PERCENT)
        any_animal = below(lower_half(bits), PERCENT * animals) - percent * animals
        stored = any_animal if percent < slip else animal
        fresh |= noticed << die
        tally += noticed << _COUNT_BITS * stored
    for die in range(DICE):
        game.die_noticed[seat, die] += fresh >> die & 1
    for animal in range(ANIMALS):
        glimpsed = tally >> _COUNT_BITS * animal & (1 << _COUNT_BITS) - 1
        game.glimpsed[seat, animal] = glimpsed
        game.dice_recalled[seat, animal] += glimpsed

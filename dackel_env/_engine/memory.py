"""The memory model: what a seat notices in one tick of a look."""

from .._base.terms import ANIMALS, DICE, FOCUS_RATE, GLANCE_RATE, HAND_RATE, PERCENT, SLIP_RATE
from .._jit.compiler import compiled
from .._jit.intrinsics import as_bits, lowest_bit
from .chance import NOTICE_CARD, NOTICE_DIE, below, draw, lower_half, stream
from .game import Game

# The counts of all animals are packed into one integer, with this many bits for each.
_COUNT_BITS = DICE.bit_length()

# These loops compute with booleans instead of `if`, since a CPU cannot predict a random branch.


@compiled
def notice_cards(game: Game, seat: int, tick: int) -> None:
    """Let a seat notice each card of its hand that it has not yet, at its hand rate."""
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
    """Let a seat notice each die that it has not yet, and add those to its recall.

    The focus rate applies to animals that it recalls in its hand, and the glance rate to the rest.
    After a slip, the die is recalled as a random animal.
    """
    key = stream(game.seed, game.round, NOTICE_DIE, seat, tick)
    focus, glance = game.memory[seat, FOCUS_RATE], game.memory[seat, GLANCE_RATE]
    slip = game.memory[seat, SLIP_RATE]
    in_mind = as_bits(game.hand_recalled[seat], ANIMALS)
    unnoticed = (1 << game.dice_count) - 1 & ~as_bits(game.die_noticed[seat], DICE)
    # This loop has a fixed length and gathers bits, so that the compiler can vectorise it.
    seen, slipped = 0, 0
    for die in range(DICE):
        bits = draw(key, die)
        rate = focus if in_mind >> game.dice[die] & 1 else glance
        seen |= (below(bits, PERCENT) < rate) << die
        slipped |= (below(lower_half(bits), PERCENT) < slip) << die
    noticed, tally = seen & unnoticed, 0
    while noticed:
        die, noticed = lowest_bit(noticed), noticed & (noticed - 1)
        stored = game.dice[die]
        if slipped >> die & 1:
            stored = below(lower_half(draw(key, die)), PERCENT * game.animals) % game.animals
        game.die_noticed[seat, die] = True
        tally += 1 << _COUNT_BITS * stored
    for animal in range(ANIMALS):
        glimpsed = tally >> _COUNT_BITS * animal & (1 << _COUNT_BITS) - 1
        game.glimpsed[seat, animal] = glimpsed
        game.dice_recalled[seat, animal] += glimpsed

"""Draws a whole game that fits one seat's observation. The observer becomes seat 0."""

from .._base.arrays import Array
from .._base.terms import (
    ANIMALS,
    DICE_LOOK,
    EXTRA_CARD,
    FACE_DOWN,
    HIDE_CARD,
    JOKER_CARD,
    JOKERS,
    KINDS,
    LAYING,
    NOBODY,
    OVER,
    PERCENT,
    SLIP_RATE,
)
from .._jit.compiler import compiled, kernel
from .._jit.intrinsics import clear, copy, record_at
from .beliefs import chance_in_recall, noticed_within
from .chance import SAMPLE, Bits, below, draw, fraction, shuffle, stream
from .game import GAME, Game, animal_on, cards_in_play, places_between, seat_after
from .memory import notice_cards, notice_dice
from .rules import fewest_cards, lay, match_dice, next_seat, next_to_ask
from .view import VIEW, View

# A die's label is the animal that the observer recalls it as, or UNCOUNTED if it is not recalled.
UNCOUNTED = ANIMALS
LABELS = ANIMALS + 1
# Dice with ten labels have the most subsets when five labels have two dice, and five have one.
MAX_SUBSETS = 3**5 * 2**5
# A user's deal may roll an animal that is on no face of the die, so its probability is above zero.
OFF_FACE = 1e-12

HANDS, DICE_LABELS, DICE_ANIMALS, EARLIER, SNAKE_CARDS, SPECIALS, TURN = range(7)


@compiled
def key_for(game: Game, part: int, seat: int) -> Bits:
    """Return the key of the random numbers for one part of a sampled game, such as HANDS."""
    return stream(game.seed, 0, SAMPLE, seat, part)


@compiled
def pick(weights: Array, bits: Bits) -> int:
    """Draw an index with a probability in proportion to its weight, or NOBODY if all are zero."""
    total, chosen = 0.0, NOBODY
    for weight in weights:
        total += weight
    rest = fraction(bits) * total
    for index in range(len(weights)):
        if weights[index] > 0 and rest >= 0:
            chosen = index
            rest -= weights[index]
    return chosen


@compiled
def copy_public(game: Game, view: View) -> None:
    game.phase, game.start_seat, game.owed = view.phase, view.start_seat, view.owed
    game.hand_ticks, game.dice_ticks = view.hand_ticks, view.dice_ticks
    game.specials_left = view.specials_left
    for seat in range(game.num_players):
        game.cards_left[seat] = view.cards_left[seat]
        game.passed[seat] = view.passed[seat]
        game.special_count[seat] = view.special_count[seat]
        game.settled_bare[seat] = view.settled_bare[seat]
        copy(game.memory[seat], view.memory[seat])
        copy(game.owned[seat], view.owned[seat])
        copy(game.shown[seat], view.shown[seat])
    copy(game.settled_dice, view.settled_dice)
    game.truncated = game.phase == OVER and fewest_cards(game) > game.goal


@compiled
def sample_hand(game: Game, view: View, seat: int) -> bool:
    """Give a seat the cards that it is known to hold, and draw the rest of its hand and pile.

    Like the other `sample_` functions, it returns False if no game fits the view.
    """
    pile, unknown, cards = game.pile[seat], 0, cards_in_play(game)
    for animal in range(ANIMALS):
        known = max(view.shown[seat, animal], view.laid[seat, animal])
        if seat == 0:
            known = max(known, view.hand_recalled[animal], view.hand[animal] + view.laid[0, animal])
        if known > game.owned[seat, animal]:
            return False
        game.hand[seat, animal] = known
        game.hand_size[seat] += known
        for _ in range(game.owned[seat, animal] - known):
            pile[unknown] = animal
            unknown += 1
    shuffle(pile, unknown, key_for(game, HANDS, seat))
    while game.hand_size[seat] < game.full_hand and unknown:
        unknown -= 1
        game.hand[seat, pile[unknown]] += 1
        game.hand_size[seat] += 1
    game.drawn[seat] = cards - unknown
    for place in range(unknown):
        pile[cards - 1 - place] = pile[unknown - 1 - place]
    return game.hand_size[seat] <= game.full_hand


@compiled
def weigh_dice(game: Game, view: View, joint: Array, strides: Array, ways: Array) -> None:
    """Fill the tables from which `sample_dice` draws the dice by their exact posterior.

    `joint[die, label, animal]` is the probability that a die shows the animal and gets the label.
    The last entry of that axis is the sum over the animals.

    A subset of the observer's recall has a count for each label. Its index is a number whose digits
    are those counts, with the place values `strides`. For a subset of n dice, `ways[subset]` is the
    probability that the first n dice get exactly those labels.
    """
    slip = view.memory[0, SLIP_RATE] / PERCENT
    clear(joint)
    for animal in range(game.animals):
        counted = chance_in_recall(view)[animal]
        for die in range(game.dice_count):
            prior = OFF_FACE
            for face in range(game.face_count[die]):
                prior += (animal_on(game, die, face) == animal) / game.face_count[die]
            for label in range(LABELS):
                as_label = slip / game.animals + (1 - slip) * (label == animal)
                chance = prior * (1 - counted if label == UNCOUNTED else counted * as_label)
                joint[die, label, animal] = chance
                joint[die, label, ANIMALS] += chance
    strides[0], uncounted = 1, game.dice_count
    for label in range(LABELS):
        count = uncounted if label == UNCOUNTED else view.dice_recalled[label]
        strides[label + 1] = strides[label] * (count + 1)
        uncounted -= count
    ways[0] = 1.0
    for subset in range(1, strides[LABELS]):
        size, ways[subset] = 0, 0.0
        for label in range(LABELS):
            size += count_in(subset, label, strides)
        for label in range(LABELS):
            if count_in(subset, label, strides):
                ways[subset] += ways[subset - strides[label]] * joint[size - 1, label, ANIMALS]


@compiled
def count_in(subset: int, label: int, strides: Array) -> int:
    """Return how many dice of a subset have the label, which is one digit of the subset's index."""
    return subset % strides[label + 1] // strides[label]


@compiled
def sample_dice(
    game: Game, view: View, joint: Array, strides: Array, ways: Array, weights: Array
) -> bool:
    """Draw each die's label, from the last die to the first, and then the animal that it shows."""
    subset = strides[LABELS] - 1
    for die in range(game.dice_count - 1, -1, -1):
        for label in range(LABELS):
            weights[label] = 0.0
            if count_in(subset, label, strides):
                weights[label] = ways[subset - strides[label]] * joint[die, label, ANIMALS]
        label = pick(weights, draw(key_for(game, DICE_LABELS, 0), die))
        if label == NOBODY:
            return False
        subset -= strides[label]
        copy(weights, joint[die, label])
        weights[ANIMALS] = 0.0
        animal = pick(weights, draw(key_for(game, DICE_ANIMALS, 0), die))
        game.dice[die] = animal
        if label != UNCOUNTED:
            game.die_noticed[0, die] = True
            game.glimpsed[0, label] += 1
            game.dice_recalled[0, label] += 1
        elif game.glimpse:  # The die is not in this glimpse, but may have been in an earlier one.
            counted = chance_in_recall(view)[animal]
            earlier = noticed_within(view, view.dice_ticks)[animal] - counted
            if fraction(draw(key_for(game, EARLIER, 0), die)) * (1 - counted) < earlier:
                game.die_noticed[0, die] = True
                game.dice_recalled[0, animal] += 1
    if view.phase == JOKERS:  # The dice have been revealed, so they replace the drawn ones.
        die = 0
        for animal in range(ANIMALS):
            for _ in range(view.settled_dice[animal]):
                game.dice[die] = animal
                die += 1
    return True


@compiled
def sample_snake(game: Game, view: View, weights: Array) -> bool:
    """Lay the snake again. Others' face-down cards are drawn from what is left of their hands."""
    mine, my_hidden = 0, view.hidden[0]
    for animal in range(ANIMALS):
        mine += view.laid[0, animal]
    for place in range(len(view.snake_seat)):
        seat, animal = view.snake_seat[place] - 1, view.snake_animal[place] - 1
        if seat < 0 or animal < 0:
            break
        bits = draw(key_for(game, SNAKE_CARDS, 0), place)
        face_down = animal + 1 == FACE_DOWN
        if face_down:
            weights[ANIMALS] = 0.0
            for other in range(ANIMALS):
                still_to_come = view.laid[seat, other] - game.laid[seat, other]
                weights[other] = max(game.hand[seat, other] - still_to_come, 0)
            animal = pick(weights, bits)
        elif seat == 0:  # A view says how many of the observer's cards are face down, not which.
            face_down = below(bits, max(mine, 1)) < my_hidden
            mine, my_hidden = mine - 1, my_hidden - face_down
        if animal == NOBODY or not game.hand[seat, animal]:
            return False
        lay(game, seat, animal, face_down)
    return True


@compiled
def count_jokers_spent(game: Game, view: View) -> int:
    """Match the cards to the dice, and return how many jokers the view shows to have been spent."""
    match_dice(game)
    spent = 0
    for seat in range(game.num_players):
        if not view.settled_bare[seat]:
            spent += game.settled_bare[seat]
            game.settled_bare[seat] = 0
    return spent


@compiled
def sample_specials(game: Game, view: View, jokers_spent: int, unseen: Array) -> bool:
    """Draw the kinds of the special cards that were used, that others hold, and in the pile."""
    clear(unseen)
    used, hides = -game.specials_left, 0
    for kind in range(KINDS):
        game.specials[0, kind] = view.specials[kind]
        unseen[kind] = game.special_mix[kind] - view.specials[kind]
        used += game.special_mix[kind]
    for seat in range(game.num_players):
        used -= game.special_count[seat]
        hides += game.hidden[seat]
    if used < hides + jokers_spent or (used and not LAYING <= game.phase <= JOKERS):
        return False
    key = key_for(game, SPECIALS, 0)
    game.specials_used = used
    for card in range(used):
        if card < hides:
            kind = HIDE_CARD
        elif card >= used - jokers_spent:
            kind = JOKER_CARD
        elif game.phase == LAYING:
            kind = EXTRA_CARD
        else:  # With the snake face up, a view no longer tells hides from extras.
            either = int(unseen[HIDE_CARD] + unseen[EXTRA_CARD])
            is_hide = below(draw(key, card), max(either, 1)) < unseen[HIDE_CARD]
            kind = HIDE_CARD if is_hide else EXTRA_CARD
        if unseen[kind] < 1:
            return False
        unseen[kind] -= 1
        game.special_pile[game.specials_left + card] = kind
    for seat in range(game.num_players):
        # Seat 0's special cards are known, so its pass of this loop draws the pile instead.
        key = key_for(game, SPECIALS, seat + 1)
        for card in range(game.special_count[seat] if seat else game.specials_left):
            kind = pick(unseen, draw(key, card))
            unseen[kind] -= 1
            if seat:
                game.specials[seat, kind] += 1
            else:
                game.special_pile[card] = kind
    return True


@compiled
def may_be_to_move(game: Game, view: View, seat: int) -> bool:
    if game.phase == JOKERS:
        return next_to_ask(game, places_between(game, game.start_seat, seat)) == seat
    if game.phase == LAYING:
        last = seat_after(game, game.start_seat, game.num_players - 1)
        if game.snake_length:
            last = game.snake_seat[game.snake_length - 1] - 1
        goes_on = seat == last and game.owed > 0 and game.snake_length > 0
        begins = seat == next_seat(game, last) and game.owed != 1
        has_cards = game.hand_size[seat] >= max(game.owed, 1) and not game.passed[seat]
        return (goes_on or begins) and has_cards
    return seat == game.start_seat or (game.phase == DICE_LOOK and game.glimpse != 0)


@compiled
def sample_turn(game: Game, view: View, weights: Array) -> bool:
    """Draw the seat to move, since the view of a waiting seat does not always say who that is.

    Return False if no seat can be to move, which means that the view is impossible.
    """
    if game.phase == OVER:
        return True
    clear(weights)
    for seat in range(game.num_players):
        weights[seat] = (seat == 0) == view.my_turn and may_be_to_move(game, view, seat)
    game.turn = pick(weights, draw(key_for(game, TURN, 0), 0))
    return game.turn != NOBODY


@kernel
def sample_games(
    observations: Array,
    blank: Array,
    seeds: Array,
    games: Array,
    joint: Array,
    strides: Array,
    ways: Array,
    weights: Array,
) -> int:
    """Fill `games` with equally many games for each observation, in the same order.

    Return the row of an observation that no game can give, or NOBODY if there is none.
    """
    each = len(games) // len(observations)
    for index in range(len(games)):
        row = index // each
        view = record_at(observations[row], VIEW)
        copy(games[index], blank)
        game = record_at(games[index], GAME)
        game.seed = seeds[index]
        copy_public(game, view)
        if index % each == 0:
            weigh_dice(game, view, joint, strides, ways)
        for seat in range(game.num_players):
            if not sample_hand(game, view, seat):
                return row
        if not sample_dice(game, view, joint, strides, ways, weights):
            return row
        copy(game.hand_recalled[0], view.hand_recalled)
        for seat in range(1, game.num_players):
            for tick in range(game.hand_ticks):
                notice_cards(game, seat, tick + 1)
            for tick in range(game.dice_ticks):
                notice_dice(game, seat, tick + 1)
        if not sample_snake(game, view, weights):
            return row
        jokers_spent = count_jokers_spent(game, view) if game.phase == JOKERS else 0
        if not (
            sample_specials(game, view, jokers_spent, weights) and sample_turn(game, view, weights)
        ):
            return row
    return NOBODY

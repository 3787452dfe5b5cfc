"""The rules of the game, in the order in which a round applies them."""

from .._base.terms import (
    ANIMALS,
    CARDS,
    COPIES,
    DICE,
    DICE_LOOK,
    EXTRA,
    EXTRA_CARD,
    HAND_LOOK,
    HIDE,
    HIDE_CARD,
    JOKER,
    JOKER_CARD,
    JOKERS,
    KINDS,
    LAYING,
    LOOK,
    NOBODY,
    OVER,
    PASS,
    STOP,
)
from .._jit.compiler import compiled
from .._jit.intrinsics import as_bits, clear, copy
from .chance import PILE, ROLL, SPECIAL_PILE, START, Bits, below, draw, shuffle, stream
from .game import Game, animal_on, cards_in_play, left_of, places_between, seat_after, settled_card
from .memory import notice_cards, notice_dice


@compiled
def shuffle_piles(game: Game, seed: Bits) -> None:
    """Choose the start player and shuffle all piles, in a game that holds only its options."""
    game.seed = seed
    game.start_seat = below(draw(stream(seed, 0, START, 0, 0), 0), game.num_players)
    cards = cards_in_play(game)
    for seat in range(game.num_players):
        game.cards_left[seat] = cards
        for card in range(cards):
            game.pile[seat, card] = card // COPIES
            game.owned[seat, card // COPIES] = COPIES
        shuffle(game.pile[seat], cards, stream(seed, 0, PILE, seat, 0))
    count = 0
    for kind in range(KINDS):
        for _ in range(game.special_mix[kind]):
            game.special_pile[count] = kind
            count += 1
    game.specials_left = count
    shuffle(game.special_pile, count, stream(seed, 0, SPECIAL_PILE, 0, 0))


@compiled
def start_round(game: Game) -> None:
    """Fill the hands, roll the dice, and play the looks up to the first decision."""
    full_hand, cards = game.full_hand, cards_in_play(game)
    for seat in range(game.num_players):
        # Cards that went back on top of the pile are drawn again, so they never leave `hand`.
        while game.hand_size[seat] < full_hand and game.drawn[seat] < cards:
            game.hand[seat, game.pile[seat, game.drawn[seat]]] += 1
            game.hand_size[seat] += 1
            game.drawn[seat] += 1
    key = stream(game.seed, game.round, ROLL, 0, 0)
    for die in range(DICE):  # A die that is not in play has no faces, and gets the value 0.
        game.dice[die] = animal_on(game, die, below(draw(key, die), game.face_count[die]))
    if game.round == game.dealt_round:
        copy(game.dice, game.dealt_roll)
    game.phase = HAND_LOOK
    game.turn = game.start_seat
    look_on(game)


# A round begins with two looks: players study their cards, and then the dice.


@compiled
def look_on(game: Game) -> None:
    """Let ticks of the hand look and the dice look pass until a seat has to decide."""
    while game.phase == HAND_LOOK:
        game.hand_ticks += 1
        for seat in range(game.num_players):
            notice_cards(game, seat, game.hand_ticks)
        if game.hand_ticks == (game.fixed_hand_ticks or game.max_look):
            game.phase = DICE_LOOK
        elif not game.fixed_hand_ticks:
            return
    while game.phase == DICE_LOOK:
        game.dice_ticks += 1
        for seat in range(game.num_players):
            notice_dice(game, seat, game.dice_ticks)
        if game.glimpse:
            game.turn = left_of(game, game.start_seat)
            return
        if game.dice_ticks == (game.fixed_dice_ticks or game.max_look):
            game.phase = LAYING
        elif not game.fixed_dice_ticks:
            return


@compiled
def call(game: Game, action: int) -> None:
    """Play LOOK or STOP. In glimpse mode, the seats that only watch a tick also play LOOK."""
    if game.turn != game.start_seat:  # This seat has seen its glimpse, so the next one is due.
        game.turn = left_of(game, game.turn)
        return
    if action == STOP:
        game.phase += 1
    look_on(game)


# After the looks, players take turns to lay a card or to pass.


@compiled
def spend_special(game: Game, seat: int, kind: int) -> None:
    game.specials[seat, kind] -= 1
    game.special_count[seat] -= 1
    game.special_pile[game.specials_left + game.specials_used] = kind
    game.specials_used += 1


@compiled
def lay(game: Game, seat: int, animal: int, face_down: bool) -> None:
    game.hand[seat, animal] -= 1
    game.hand_size[seat] -= 1
    game.laid[seat, animal] += not face_down
    game.hidden[seat] += face_down
    game.snake_animal[game.snake_length] = animal + 1
    game.snake_seat[game.snake_length] = seat + 1
    game.snake_hidden[game.snake_length] = face_down
    game.snake_length += 1


@compiled
def next_seat(game: Game, seat: int) -> int:
    """Return the next seat clockwise that has not passed, which may be `seat`, or else NOBODY."""
    for _ in range(game.num_players):
        seat = left_of(game, seat)
        if not game.passed[seat]:
            return seat
    return NOBODY


@compiled
def lay_or_pass(game: Game, seat: int, action: int) -> int:
    """Play an action of the laying phase. Return who moves next, or NOBODY if all have passed."""
    if action == EXTRA:
        spend_special(game, seat, EXTRA_CARD)
        game.owed = max(game.owed, 1) + 1
    elif action == PASS:
        game.passed[seat] = True
    else:
        face_down = action >= HIDE
        if face_down:
            spend_special(game, seat, HIDE_CARD)
        lay(game, seat, action - HIDE if face_down else action, face_down)
        game.owed = max(game.owed - 1, 0)
        game.passed[seat] = game.hand_size[seat] == 0
    return seat if game.owed else next_seat(game, seat)


# Once all have passed, the round is settled: each laid card needs a die.


@compiled
def match_dice(game: Game) -> None:
    """Turn the snake face up, and give each card in turn an unused die, if there is one."""
    clear(game.settled_dice)
    clear(game.settled_bare)
    clear(game.laid)
    clear(game.hidden)
    clear(game.snake_hidden)
    for die in range(DICE):
        game.settled_dice[game.dice[die]] += die < game.dice_count
    for place in range(game.snake_length):
        seat, animal = game.snake_seat[place] - 1, game.snake_animal[place] - 1
        game.laid[seat, animal] += 1
        has_die = game.settled_dice[animal] > 0
        game.settled_bare[seat] += not has_die
        game.settled_snake[place] = settled_card(seat, animal, has_die)
        game.settled_dice[animal] -= 1
    # The matching has counted `settled_dice` down, but views must show the whole roll.
    for place in range(game.snake_length):
        game.settled_dice[game.snake_animal[place] - 1] += 1
    game.settled_length = game.snake_length
    game.phase = JOKERS


@compiled
def next_to_ask(game: Game, places_from_start: int) -> int:
    """Return the next seat that is asked to spend jokers, or NOBODY.

    A seat is asked if its special cards could cover its bare cards. Their number is public, so
    the question reveals nothing about their kinds.
    """
    for places in range(places_from_start, game.num_players):
        seat = seat_after(game, game.start_seat, places)
        if 1 <= game.settled_bare[seat] <= game.special_count[seat]:
            return seat
    return NOBODY


@compiled
def answer_jokers(game: Game, seat: int, action: int) -> int:
    """Spend a seat's jokers or keep them. Return the next seat to ask, or NOBODY."""
    if action == JOKER:
        for _ in range(game.settled_bare[seat]):
            spend_special(game, seat, JOKER_CARD)
        game.settled_bare[seat] = 0
    return next_to_ask(game, places_between(game, game.start_seat, seat) + 1)


@compiled
def draw_special(game: Game, seat: int) -> None:
    if game.specials_left:
        game.specials[seat, game.special_pile[0]] += 1
        game.special_count[seat] += 1
        game.specials_left -= 1
        for place in range(game.specials_left):
            game.special_pile[place] = game.special_pile[place + 1]
        game.special_pile[game.specials_left] = 0


@compiled
def take_back(game: Game, seat: int) -> None:
    """Return a failed seat's laid cards to its hand. The other seats have now seen them."""
    for animal in range(ANIMALS):
        laid = game.laid[seat, animal]
        game.hand[seat, animal] += laid
        game.shown[seat, animal] = max(game.shown[seat, animal], laid)
    game.hand_size[seat] = min(game.cards_left[seat], game.full_hand)
    game.discarded[seat] = 0


@compiled
def discard(game: Game, seat: int) -> None:
    """Remove a successful seat's laid cards from the game."""
    for animal in range(ANIMALS):
        laid = game.laid[seat, animal]
        game.owned[seat, animal] -= laid
        game.shown[seat, animal] = max(game.shown[seat, animal] - laid, 0)
    game.discarded[seat] = min(game.cards_left[seat], game.full_hand) - game.hand_size[seat]
    game.cards_left[seat] -= game.discarded[seat]


@compiled
def clear_table(game: Game) -> None:
    game.hand_ticks = game.dice_ticks = game.snake_length = 0
    clear(game.passed)
    clear(game.laid)
    clear(game.snake_animal)
    clear(game.snake_seat)
    clear(game.hand_recalled)
    clear(game.dice_recalled)
    clear(game.die_noticed)


@compiled
def fewest_cards(game: Game) -> int:
    fewest = CARDS
    for seat in range(game.num_players):
        fewest = min(fewest, game.cards_left[seat])
    return fewest


@compiled
def end_round(game: Game) -> None:
    game.specials_left += game.specials_used
    game.specials_used = 0
    for places in range(game.num_players):
        seat = seat_after(game, game.start_seat, places)
        if game.settled_bare[seat]:
            game.failures[seat] += 1
            take_back(game, seat)
            draw_special(game, seat)
        else:
            discard(game, seat)
    clear_table(game)
    game.round += 1
    won = fewest_cards(game) <= game.goal
    if won or game.round >= game.max_rounds:
        game.phase = OVER
        game.truncated = not won
    else:
        game.start_seat = left_of(game, game.start_seat)
        start_round(game)


# These functions carry out one decision of the seat to move.


@compiled
def legal_actions(game: Game) -> int:
    """Return the legal actions of the seat to move, as one bit per action."""
    seat = game.turn
    if game.phase == LAYING:
        animals = as_bits(game.hand[seat], ANIMALS)
        may_hide = game.specials[seat, HIDE_CARD] > 0
        card_to_spare = game.hand_size[seat] > max(game.owed, 1)
        may_add = (game.specials[seat, EXTRA_CARD] > 0) & card_to_spare
        return animals | (animals * may_hide) << HIDE | may_add << EXTRA | (game.owed == 0) << PASS
    if game.phase == JOKERS:
        enough = game.specials[seat, JOKER_CARD] >= game.settled_bare[seat]
        return 1 << PASS | enough << JOKER
    if game.phase == OVER:
        return 0
    if seat != game.start_seat or game.dice_ticks < game.fixed_dice_ticks:
        return 1 << LOOK
    if game.dice_ticks == (game.fixed_dice_ticks or game.max_look):
        return 1 << STOP
    return 1 << LOOK | 1 << STOP


@compiled
def play(game: Game, action: int) -> bool:
    """Carry out a legal action of the seat to move. Return whether it ended the round."""
    if game.phase < LAYING:
        call(game, action)
        return False
    if game.phase == JOKERS:
        seat = answer_jokers(game, game.turn, action)
    else:
        seat = lay_or_pass(game, game.turn, action)
        if seat == NOBODY:
            match_dice(game)
            seat = next_to_ask(game, 0)
    if seat == NOBODY:
        end_round(game)
        return True
    game.turn = seat
    return False

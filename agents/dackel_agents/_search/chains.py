"""Moves worlds from the memory model's posterior to one that also heeds opponents' tells.

Each world runs a short Metropolis chain. A step draws one die or one card afresh, with all
that opponents noticed of it, so it is accepted by the ratio of the tells alone.
"""

from typing import Annotated, Protocol

import numpy as np

from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ANIMALS,
    CARDS,
    DICE,
    FOCUS_RATE,
    GLANCE_RATE,
    HAND_RATE,
    MAX_SEATS,
    NOBODY,
    SLIP_RATE,
)
from dackel_env._engine.chance import Bits, below, draw, fraction
from dackel_env._engine.game import GAME, Game, animal_on
from dackel_env._engine.sampling import LABELS, TURN, UNCOUNTED, key_for, pick
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear, copy, record_at
from dackel_env._jit.layout import Field, dtype_of, fields_of

from .tells import MOST_RECALLED, ONE_FACE_DOWN, PRODUCTS, noticing, tell_factors

# How often each die and each card is drawn afresh. More sweeps no longer improve the worlds.
SWEEPS = 4
# Few cards suit a face-down place, so it gets more tries.
_TRIES_FACE_DOWN = 4
# The parts of a world's chance that the sampler has not used.
_FIRST_PART = TURN + 1


class Secrets(Protocol):
    """What one opponent holds and has noticed."""

    likelihood: Annotated[float, Field(dtype=np.float64)]
    # Its cards in four runs: face up, face down, in hand, in the pile. These end the first three.
    face_up: Annotated[int, Field()]
    face_down: Annotated[int, Field()]
    drawn: Annotated[int, Field()]
    cards: Annotated[Array, Field((CARDS,))]
    is_shown: Annotated[Array, Field((CARDS,))]  # by an earlier failure, so it is not in the pile
    is_noticed: Annotated[Array, Field((CARDS,))]
    labels: Annotated[Array, Field((DICE,))]
    # These three count what is above.
    holding: Annotated[Array, Field((ANIMALS,))]
    in_mind: Annotated[Array, Field((ANIMALS,))]
    recall: Annotated[Array, Field((LABELS,))]


SECRETS = dtype_of(fields_of(Secrets))


def heed_tells(games: Array, views: Array, moves: Array) -> None:
    """Change sampled games in place. Each view, from the laying, has as many of them in a row."""
    secrets, trials = np.zeros((2, MAX_SEATS, SECRETS.itemsize), np.int8)
    scratch = secrets, trials, np.empty((DICE, ANIMALS))
    _run_chains(games, noticing(views), tell_factors(views, moves), SWEEPS, *scratch)


@compiled
def _count_cards(secrets: Secrets) -> None:
    clear(secrets.holding)
    clear(secrets.in_mind)
    for place in range(secrets.drawn - 1, -1, -1):
        animal = secrets.cards[place]
        secrets.in_mind[animal] += secrets.is_noticed[place]
        if place >= secrets.face_down:
            secrets.holding[animal] += 1
        elif place >= secrets.face_up and secrets.holding[animal] < ONE_FACE_DOWN:
            secrets.holding[animal] += ONE_FACE_DOWN


@compiled
def _notice_die(secrets: Secrets, die: int, animal: int, chances: Array, bits: Bits) -> None:
    chance = chances[FOCUS_RATE if secrets.in_mind[animal] else GLANCE_RATE]
    luck, slip = fraction(bits), chance * chances[SLIP_RATE]
    label = animal if luck < chance else UNCOUNTED
    if luck < slip:
        label = int(luck / slip * ANIMALS)
    secrets.recall[secrets.labels[die]] -= 1
    secrets.recall[label] += 1
    secrets.labels[die] = label


@compiled
def _score(secrets: Secrets, factors: Array) -> None:
    total = 0.0
    for product in range(PRODUCTS):
        weight = 1.0
        for animal in range(ANIMALS):
            recalled = min(secrets.recall[animal], MOST_RECALLED)
            weight *= factors[animal, secrets.holding[animal], recalled, product]
        total += weight
    secrets.likelihood = total


@compiled
def _read_secrets(game: Game, seat: int, secrets: Secrets, chances: Array, key: Bits) -> None:
    """The cards are the world's, and what was noticed is drawn here."""
    clear(secrets)
    count = 0
    for is_face_down in (0, 1):
        secrets.face_up = count
        for place in range(game.snake_length):
            if game.snake_seat[place] == seat + 1 and game.snake_hidden[place] == is_face_down:
                secrets.cards[count] = game.snake_animal[place] - 1
                count += 1
    secrets.face_down = count
    for animal in range(ANIMALS):
        for _ in range(game.hand[seat, animal]):
            secrets.cards[count] = animal
            count += 1
    secrets.drawn = count
    for place in range(game.drawn[seat], CARDS):
        secrets.cards[count + place - game.drawn[seat]] = game.pile[seat, place]
    for place in range(count):
        animal = secrets.cards[place]
        secrets.is_shown[place] = secrets.holding[animal] < game.shown[seat, animal]
        secrets.holding[animal] += 1
        secrets.is_noticed[place] = fraction(draw(key, place)) < chances[HAND_RATE]
    _count_cards(secrets)
    secrets.recall[0] = DICE  # All labels are still zero.
    for die in range(DICE):
        _notice_die(secrets, die, game.dice[die], chances, draw(key, CARDS + die))


@compiled
def _write_secrets(game: Game, seat: int, secrets: Secrets) -> None:
    count = secrets.face_up
    for place in range(game.snake_length):
        if game.snake_seat[place] == seat + 1 and game.snake_hidden[place]:
            game.snake_animal[place] = secrets.cards[count] + 1
            count += 1
    for animal in range(ANIMALS):
        game.hand[seat, animal] = secrets.holding[animal] % ONE_FACE_DOWN
        game.hand_recalled[seat, animal] = secrets.in_mind[animal]
        game.dice_recalled[seat, animal] = secrets.recall[animal]
    for place in range(game.drawn[seat], CARDS):
        game.pile[seat, place] = secrets.cards[secrets.drawn + place - game.drawn[seat]]
    for die in range(DICE):
        game.die_noticed[seat, die] = secrets.labels[die] != UNCOUNTED


@compiled
def _weigh_faces(game: Game, mine: Secrets, chances: Array, weights: Array) -> None:
    """For each die, what it may show, given what I stored it as."""
    clear(mine.recall)
    clear(weights)
    for die in range(DICE):  # A noticed die is taken to be stored rightly while my recall allows.
        animal = game.dice[die]
        is_right = game.die_noticed[0, die] and mine.recall[animal] < game.dice_recalled[0, animal]
        mine.labels[die] = animal if is_right else UNCOUNTED
        mine.recall[animal] += is_right
    for die in range(DICE):
        for animal in range(ANIMALS):
            has_slipped = game.die_noticed[0, die] and mine.labels[die] == UNCOUNTED
            if has_slipped and mine.recall[animal] < game.dice_recalled[0, animal]:
                mine.labels[die] = animal
                mine.recall[animal] += 1
        label, slip = mine.labels[die], chances[SLIP_RATE]
        for face in range(game.face_count[die]):
            animal = animal_on(game, die, face)
            chance = chances[FOCUS_RATE if game.hand_recalled[0, animal] else GLANCE_RATE]
            as_label = slip / ANIMALS + (1 - slip) * (label == animal)
            weights[die, animal] += 1 - chance if label == UNCOUNTED else chance * as_label


@compiled
def _try_die(
    game: Game,
    die: int,
    weights: Array,
    secrets: Array,
    trials: Array,
    chances: Array,
    factors: Array,
    key: Bits,
) -> None:
    animal, ratio = pick(weights, draw(key, 0)), 1.0
    if animal == NOBODY:
        return
    for seat in range(1, game.num_players):
        copy(trials[seat], secrets[seat])
        trial = record_at(trials[seat], SECRETS)
        label, before = trial.labels[die], trial.likelihood
        _notice_die(trial, die, animal, chances[seat], draw(key, seat))
        if trial.labels[die] != label:
            _score(trial, factors[seat - 1])
            ratio *= trial.likelihood / before
    if fraction(draw(key, MAX_SEATS)) < ratio:
        game.dice[die] = animal
        for seat in range(1, game.num_players):
            copy(secrets[seat], trials[seat])


@compiled
def _try_card(
    game: Game, trial: Secrets, place: int, cards: int, chances: Array, factors: Array, key: Bits
) -> bool:
    """Swap a card with one that is not face up. Returns whether the change is accepted."""
    other = place
    if place >= trial.face_up:
        other = trial.face_up + below(draw(key, DICE), cards - trial.face_up)
    if other >= trial.drawn and trial.is_shown[place]:
        other = place
    first, second, before = trial.cards[place], trial.cards[other], trial.likelihood
    was_in_mind = trial.in_mind[first] > 0, trial.in_mind[second] > 0
    trial.cards[place], trial.cards[other] = second, first
    trial.is_shown[place], trial.is_shown[other] = trial.is_shown[other], trial.is_shown[place]
    trial.is_noticed[place] = fraction(draw(key, DICE + 1)) < chances[HAND_RATE]
    _count_cards(trial)
    for which, animal in enumerate((first, second)):
        if (trial.in_mind[animal] > 0) != was_in_mind[which]:
            for die in range(DICE):
                if game.dice[die] == animal:
                    _notice_die(trial, die, animal, chances, draw(key, die))
    _score(trial, factors)
    return fraction(draw(key, DICE + 2)) * before < trial.likelihood


@kernel
def _run_chains(
    games: Array,
    all_chances: Array,
    all_factors: Array,
    sweeps: int,
    secrets: Array,
    trials: Array,
    weights: Array,
) -> None:
    each = len(games) // len(all_factors)
    for index in range(len(games)):
        game = record_at(games[index], GAME)
        chances, factors = all_chances[index // each], all_factors[index // each]
        _weigh_faces(game, record_at(secrets[0], SECRETS), chances[0], weights)
        for seat in range(1, game.num_players):
            theirs = record_at(secrets[seat], SECRETS)
            _read_secrets(game, seat, theirs, chances[seat], key_for(game, _FIRST_PART, seat))
            _score(theirs, factors[seat - 1])
        for part in range(_FIRST_PART + 1, _FIRST_PART + 1 + sweeps):
            for seat in range(1, game.num_players):
                key, cards = key_for(game, part, seat), game.cards_left[seat]
                theirs, trial = record_at(secrets[seat], SECRETS), record_at(trials[seat], SECRETS)
                for place in range(theirs.drawn):
                    is_face_down = theirs.face_up <= place < theirs.face_down
                    for _ in range(_TRIES_FACE_DOWN if is_face_down else 1):
                        copy(trials[seat], secrets[seat])
                        key = draw(key, CARDS)
                        if _try_card(
                            game, trial, place, cards, chances[seat], factors[seat - 1], key
                        ):
                            copy(secrets[seat], trials[seat])
            for die in range(DICE):
                key = draw(key_for(game, part, 0), die)
                _try_die(game, die, weights[die], secrets, trials, chances, factors, key)
        for seat in range(1, game.num_players):
            _write_secrets(game, seat, record_at(secrets[seat], SECRETS))

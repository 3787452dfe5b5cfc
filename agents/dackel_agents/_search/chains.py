"""Changes sampled games so that they also fit the opponents' moves, as `tells.py` reads them.

Each game runs a short Markov chain. A Gibbs step redraws one die, and what each opponent noticed of
it. A Metropolis step proposes a card from the prior, so the ratio of the tells decides on it.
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
from dackel_env._engine.game import GAME, Game, animal_on, cards_in_play
from dackel_env._engine.sampling import LABELS, TURN, UNCOUNTED, key_for, pick
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear, copy, record_at
from dackel_env._jit.layout import Field, dtype_of, fields_of

from .tells import MOST_RECALLED, ONE_FACE_DOWN, PRODUCTS, noticing, tell_factors

# How often each die and each card is redrawn.
SWEEPS = 3
# Most redraws of a face-down card are rejected, so it is redrawn this many times as often.
_TRIES_FACE_DOWN = 4
# The first of a world's random streams that `Batch.sample` has not used.
_FIRST_PART = TURN + 1


class Secrets(Protocol):
    """What one opponent holds and has noticed."""

    likelihood: Annotated[float, Field(dtype=np.float64)]
    # `cards` has four runs: face up, face down, in hand, and in the pile. The next three fields
    # say where the first three runs end.
    face_up: Annotated[int, Field()]
    face_down: Annotated[int, Field()]
    drawn: Annotated[int, Field()]
    cards: Annotated[Array, Field((CARDS,))]
    # An earlier failure showed this card, so it cannot be in the pile.
    is_shown: Annotated[Array, Field((CARDS,))]
    is_noticed: Annotated[Array, Field((CARDS,))]
    # For each die, the animal that the opponent recalls it as, or UNCOUNTED.
    labels: Annotated[Array, Field((DICE,))]
    # These three are counts by animal, and follow from `cards`, `is_noticed` and `labels`.
    holding: Annotated[Array, Field((ANIMALS,))]
    in_mind: Annotated[Array, Field((ANIMALS,))]
    recall: Annotated[Array, Field((LABELS,))]


SECRETS = dtype_of(fields_of(Secrets))


def heed_tells(games: Array, views: Array, moves: Array) -> None:
    """Run the chains in place. Each view must be from the laying, and has equally many games."""
    secrets, trials = np.zeros((2, MAX_SEATS, SECRETS.itemsize), np.int8)
    scratch = secrets, trials, np.empty((DICE, ANIMALS)), np.empty((MAX_SEATS, LABELS))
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
def _noticing(secrets: Secrets, animal: int, probs: Array) -> float:
    """Return the probability that the opponent notices a die that shows this animal."""
    prob: float = probs[FOCUS_RATE if secrets.in_mind[animal] else GLANCE_RATE]
    return prob


@compiled
def _notice_die(
    game: Game, secrets: Secrets, die: int, animal: int, probs: Array, bits: Bits
) -> None:
    """Redraw whether the opponent noticed this die, and as which animal."""
    prob = _noticing(secrets, animal, probs)
    luck, slip = fraction(bits), prob * probs[SLIP_RATE]
    label = animal if luck < prob else UNCOUNTED
    if luck < slip:
        label = int(luck / slip * game.animals)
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
def _read_secrets(game: Game, seat: int, secrets: Secrets, probs: Array, key: Bits) -> None:
    """Copy a seat's cards from the world, and draw what it noticed of them and of the dice."""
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
    for place in range(game.drawn[seat], cards_in_play(game)):
        secrets.cards[count + place - game.drawn[seat]] = game.pile[seat, place]
    for place in range(count):
        animal = secrets.cards[place]
        secrets.is_shown[place] = secrets.holding[animal] < game.shown[seat, animal]
        secrets.holding[animal] += 1
        secrets.is_noticed[place] = fraction(draw(key, place)) < probs[HAND_RATE]
    _count_cards(secrets)
    secrets.recall[0] = game.dice_count  # Every die still has the label 0.
    for die in range(game.dice_count):
        _notice_die(game, secrets, die, game.dice[die], probs, draw(key, CARDS + die))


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
    for place in range(game.drawn[seat], cards_in_play(game)):
        game.pile[seat, place] = secrets.cards[secrets.drawn + place - game.drawn[seat]]
    for die in range(game.dice_count):
        game.die_noticed[seat, die] = secrets.labels[die] != UNCOUNTED


@compiled
def _weigh_faces(game: Game, mine: Secrets, probs: Array, weights: Array) -> None:
    """Write into `weights` how likely each die shows each animal, given the decider's recall."""
    clear(mine.recall)
    clear(weights)
    # A noticed die is taken to be recalled correctly, as long as my recall has room for it.
    for die in range(game.dice_count):
        animal = game.dice[die]
        is_right = game.die_noticed[0, die] and mine.recall[animal] < game.dice_recalled[0, animal]
        mine.labels[die] = animal if is_right else UNCOUNTED
        mine.recall[animal] += is_right
    for die in range(game.dice_count):
        for animal in range(ANIMALS):
            has_slipped = game.die_noticed[0, die] and mine.labels[die] == UNCOUNTED
            if has_slipped and mine.recall[animal] < game.dice_recalled[0, animal]:
                mine.labels[die] = animal
                mine.recall[animal] += 1
        label, slip = mine.labels[die], probs[SLIP_RATE]
        for face in range(game.face_count[die]):
            animal = animal_on(game, die, face)
            prob = probs[FOCUS_RATE if game.hand_recalled[0, animal] else GLANCE_RATE]
            as_label = slip / game.animals + (1 - slip) * (label == animal)
            weights[die, animal] += 1 - prob if label == UNCOUNTED else prob * as_label


@compiled
def _score_labels(secrets: Secrets, factors: Array, scores: Array) -> None:
    """Write for each label the likelihood that the opponent would have with one more such die."""
    clear(scores)
    for product in range(PRODUCTS):
        weight = 1.0
        for animal in range(ANIMALS):
            recalled = min(secrets.recall[animal], MOST_RECALLED)
            weight *= factors[animal, secrets.holding[animal], recalled, product]
        scores[UNCOUNTED] += weight
        for animal in range(ANIMALS):
            holding, recalled = secrets.holding[animal], secrets.recall[animal]
            now = factors[animal, holding, min(recalled, MOST_RECALLED), product]
            then = factors[animal, holding, min(recalled + 1, MOST_RECALLED), product]
            scores[animal] += weight * then / now


@compiled
def _redraw_die(
    game: Game,
    die: int,
    weights: Array,
    secrets: Array,
    probs: Array,
    may_slip: bool,
    factors: Array,
    scores: Array,
    key: Bits,
) -> None:
    """Draw one die, and then each opponent's label for it, given all else in the world.

    `scores` is scratch space. Its row 0 is for the die's faces, and the others are by seat.
    """
    faces = scores[0, :ANIMALS]
    copy(faces, weights)
    for seat in range(1, game.num_players):
        theirs, by_label = record_at(secrets[seat], SECRETS), scores[seat]
        theirs.recall[theirs.labels[die]] -= 1
        _score_labels(theirs, factors[seat - 1], by_label)
        slip, after_a_slip = probs[seat, SLIP_RATE] if may_slip else 0.0, 0.0
        for label in range(game.animals):
            after_a_slip += by_label[label] / game.animals
        for animal in range(game.animals):
            noticed = _noticing(theirs, animal, probs[seat])
            if_noticed = slip * after_a_slip + (1 - slip) * by_label[animal]
            faces[animal] *= noticed * if_noticed + (1 - noticed) * by_label[UNCOUNTED]
    animal = pick(faces, draw(key, 0))
    if animal == NOBODY:  # A dealt roll may show an animal that is on none of the die's faces.
        animal = game.dice[die]
    game.dice[die] = animal
    for seat in range(1, game.num_players):
        theirs, by_label = record_at(secrets[seat], SECRETS), scores[seat]
        slip = probs[seat, SLIP_RATE] if may_slip else 0.0
        noticed = _noticing(theirs, animal, probs[seat])
        for label in range(ANIMALS):
            as_label = slip / game.animals + (1 - slip) * (label == animal)
            by_label[label] *= noticed * as_label if label < game.animals else 0
        by_label[UNCOUNTED] *= 1 - noticed
        label = pick(by_label, draw(key, seat))
        theirs.labels[die] = UNCOUNTED if label == NOBODY else label
        theirs.recall[theirs.labels[die]] += 1


@compiled
def _try_card(
    game: Game, trial: Secrets, place: int, cards: int, probs: Array, factors: Array, key: Bits
) -> bool:
    """Propose to swap a card with one that is not face up, and return whether that is accepted."""
    other = place
    if place >= trial.face_up:
        other = trial.face_up + below(draw(key, DICE), cards - trial.face_up)
    if other >= trial.drawn and trial.is_shown[place]:
        other = place
    first, second, before = trial.cards[place], trial.cards[other], trial.likelihood
    was_in_mind = trial.in_mind[first] > 0, trial.in_mind[second] > 0
    trial.cards[place], trial.cards[other] = second, first
    trial.is_shown[place], trial.is_shown[other] = trial.is_shown[other], trial.is_shown[place]
    trial.is_noticed[place] = fraction(draw(key, DICE + 1)) < probs[HAND_RATE]
    _count_cards(trial)
    for which, animal in enumerate((first, second)):
        if (trial.in_mind[animal] > 0) != was_in_mind[which]:
            for die in range(game.dice_count):
                if game.dice[die] == animal:
                    _notice_die(game, trial, die, animal, probs, draw(key, die))
    _score(trial, factors)
    return fraction(draw(key, DICE + 2)) * before < trial.likelihood


@kernel
def _run_chains(
    games: Array,
    all_probs: Array,
    all_factors: Array,
    sweeps: int,
    secrets: Array,
    trials: Array,
    weights: Array,
    scores: Array,
) -> None:
    each = len(games) // len(all_factors)
    for index in range(len(games)):
        game = record_at(games[index], GAME)
        probs, factors = all_probs[index // each], all_factors[index // each]
        _weigh_faces(game, record_at(secrets[0], SECRETS), probs[0], weights)
        for seat in range(1, game.num_players):
            theirs = record_at(secrets[seat], SECRETS)
            _read_secrets(game, seat, theirs, probs[seat], key_for(game, _FIRST_PART, seat))
        for part in range(_FIRST_PART + 1, _FIRST_PART + 1 + sweeps):
            # Early on, a slip would be the easiest way to explain a card, and the chain would be
            # slow to leave it. So opponents may slip only in the last sweep over the dice.
            may_slip = part == _FIRST_PART + sweeps
            for die in range(game.dice_count):
                key = draw(key_for(game, part, 0), die)
                _redraw_die(game, die, weights[die], secrets, probs, may_slip, factors, scores, key)
            for seat in range(1, game.num_players):
                key, cards = key_for(game, part, seat), game.cards_left[seat]
                theirs, trial = record_at(secrets[seat], SECRETS), record_at(trials[seat], SECRETS)
                _score(theirs, factors[seat - 1])
                for place in range(theirs.drawn):
                    is_face_down = theirs.face_up <= place < theirs.face_down
                    for _ in range(_TRIES_FACE_DOWN if is_face_down else 1):
                        copy(trials[seat], secrets[seat])
                        key = draw(key, CARDS)
                        if _try_card(
                            game, trial, place, cards, probs[seat], factors[seat - 1], key
                        ):
                            copy(secrets[seat], trials[seat])
        for seat in range(1, game.num_players):
            _write_secrets(game, seat, record_at(secrets[seat], SECRETS))

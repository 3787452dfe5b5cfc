"""Describes a position in English, from one observation alone, so nothing hidden can leak."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._base.arrays import Array
from .._base.errors import DackelError
from .._base.terms import (
    ACTIONS,
    ANIMAL_NAMES,
    FACE_DOWN,
    LOOK,
    RATE_NAMES,
    SPECIAL_NAMES,
    STOP,
    Phase,
)
from .._observation import checked_rows, view
from .parsing import move_name

_PHASES = {
    Phase.HAND_LOOK: "All are looking at their hands.",
    Phase.DICE_LOOK: "All are looking at the dice.",
    Phase.LAYING: "The box is shut, and players lay cards or pass.",
    Phase.JOKERS: "The box is open. Those who may have a joker for each bare card are asked.",
    Phase.OVER: "The game is over.",
}


def describe(observation: Array, action_mask: Any, short: bool = False) -> str:
    """Describe one seat's view and its legal moves in English.

    The text holds all of the observation that bears on the game. `describe_rules` explains its
    words, and `parse_action` reads the moves that it lists.

    Args:
        observation: One observation, 330 int8 values.
        action_mask: Its mask, 23 values.
        short: Give only the cards, the dice and the state of the round, in about a quarter of
            the words. This leaves out the memory rates and what is known of others' cards.

    Example:
        >>> game = env()
        >>> game.reset(seed=7)
        >>> describe(**game.last()[0]).splitlines()[-1]
        'Your legal moves: look, stop.'
    """
    rows, mask = checked_rows(observation), np.asarray(action_mask)
    if len(rows) != 1 or mask.size != ACTIONS:
        raise DackelError(
            f"describe takes one observation and its mask of {ACTIONS}, "
            f"not shapes {observation.shape} and {mask.shape}"
        )
    seen = view(rows)[0]
    if short:
        return "\n".join([*_essentials(seen), legal_moves(mask)])
    paragraphs = (
        _table(seen, may_call=bool(mask.flat[LOOK] and mask.flat[STOP])),
        *(_player(seen, seat) for seat in range(seen["num_players"])),
        _own_knowledge(seen),
        [legal_moves(mask)],
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs)


def legal_moves(mask: Array) -> str:
    """Return the sentence that lists the legal moves."""
    moves = ", ".join(map(move_name, np.flatnonzero(mask).tolist()))
    return f"Your legal moves: {moves or 'none'}."


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 card" or "2 cards"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _essentials(seen: Any) -> Iterator[str]:
    """Yield the lines of the short description."""
    seats = range(seen["num_players"])
    if not _is_last_round(seen) or len(set(seen["cards_left"][seats])) > 1:
        left = ", ".join(f"{seen['cards_left'][seat]} ({_name(seat)})" for seat in seats)
        yield f"Cards left: {left}."
    if seen["specials"].any():
        yield f"Your special cards: {tally(seen['specials'], SPECIAL_NAMES)}."
    if seen["phase"] != Phase.LAYING:
        yield _PHASES[seen["phase"]]
    if seen["phase"] <= Phase.DICE_LOOK:
        yield f"Ticks so far: {seen['hand_ticks']} (hand), {seen['dice_ticks']} (dice)."
        yield f"Cards you noticed: {tally(seen['hand_recalled'])}."
    else:
        yield f"Snake: {_snake(seen)}."
        yield f"Your hand: {tally(seen['hand'])}."
    if passed := [_name(seat) for seat in seats if seen["passed"][seat]]:
        yield f"Out of the round: {', '.join(passed)}."
    if seen["owed"]:
        yield f"This turn still owes {counted(seen['owed'], 'card')}."
    if seen["phase"] == Phase.JOKERS:
        yield f"Your bare cards: {seen['settled_bare'][0]}."
    verb = "glimpse now" if seen["glimpse"] else "recall"
    yield f"Dice you {verb}: {tally(seen['dice_recalled'])}."


def _is_last_round(seen: Any) -> bool:
    # During play, every seat can be at the goal only if the goal is at least a whole pile.
    return bool(seen["cards_left"].max() <= seen["goal"])


def _snake(seen: Any) -> str:
    cards = [
        f"{'face down' if code == FACE_DOWN else ANIMAL_NAMES[code - 1]} ({_name(seat - 1)})"
        for code, seat in zip(seen["snake_animal"], seen["snake_seat"], strict=True)
        if seat
    ]
    return ", ".join(cards) or "empty"


def _table(seen: Any, may_call: bool) -> Iterator[str]:
    order = ", ".join(map(_name, range(seen["num_players"])))
    yield f"{_PHASES[seen['phase']]} It is {'' if seen['my_turn'] else 'not '}your turn."
    yield f"The order of play: {order}. This round's start player: {_name(seen['start_seat'])}."
    is_last_round = _is_last_round(seen)
    if is_last_round:
        yield "No round follows this one, and the fewest cards win."
    else:
        yield f"The fewest cards win, once a round leaves a player with {seen['goal']} or fewer."
    yield (
        f"Ticks so far: {seen['hand_ticks']} of the hand look and {seen['dice_ticks']} of the "
        "dice look."
    )
    # An observation does not say whether looks have fixed lengths, so this line is a conditional.
    if may_call or not is_last_round:
        longest = counted(seen["max_look"], "tick")
        yield f"Where the start player decides how long a look is, it is at most {longest}."
    yield f"The special pile holds {counted(seen['specials_left'], 'card')}."
    if seen["settled_dice"].any():
        yield f"The true dice when the box was last opened: {tally(seen['settled_dice'])}."
    yield f"The snake, first card first: {_snake(seen)}."
    if seen["owed"]:
        yield f"After an extra, this turn still owes {counted(seen['owed'], 'card')}."


def _player(seen: Any, seat: int) -> Iterator[str]:
    """Yield what everybody knows of one seat, apart from its cards in the snake."""
    yield f"{_name(seat).capitalize()}:"
    yield f"- {counted(seen['cards_left'][seat], 'card')} left: {tally(seen['owned'][seat])}."
    yield f"- {counted(seen['special_count'][seat], 'special card')}."
    rates = zip(RATE_NAMES, seen["memory"][seat], strict=True)
    yield f"- Memory: {', '.join(f'{name} {rate}%' for name, rate in rates)}."
    if seen["shown"][seat].any():
        yield f"- Known from failures to have drawn: {tally(seen['shown'][seat])}."
    if seen["hidden"][seat]:
        yield f"- {counted(seen['hidden'][seat], 'card')} face down in the snake."
    if seen["settled_bare"][seat]:
        yield f"- {counted(seen['settled_bare'][seat], 'bare card')} when the box was last opened."
    if seen["passed"][seat]:
        yield "- Passed in this round, or laid the whole hand."


def _own_knowledge(seen: Any) -> Iterator[str]:
    yield f"Your special cards: {tally(seen['specials'], SPECIAL_NAMES)}."
    if seen["glimpse"]:
        yield "You are shown each glimpse of the dice only once."
    if seen["phase"] == Phase.OVER:
        return
    yield f"The cards that you noticed in the hand look: {tally(seen['hand_recalled'])}."
    if seen["glimpse"]:
        yield f"The dice that you glimpse now: {tally(seen['dice_recalled'])}."
    else:
        yield f"The dice that you recall: {tally(seen['dice_recalled'])}."
    if seen["hand"].any():
        yield f"Your hand: {tally(seen['hand'])}."


def _name(seat: int) -> str:
    return f"opponent {seat}" if seat else "you"


def tally(counts: Array, names: Sequence[str] = ANIMAL_NAMES) -> str:
    """List the counts that are not zero with their names, as in "2 dog, 1 cat"."""
    pairs = zip(counts, names, strict=True)
    return ", ".join(f"{count} {name}" for count, name in pairs if count) or "none"

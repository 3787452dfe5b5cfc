"""Rebuilds a seat's information state from its observation, in games where that is possible."""

from .._base.arrays import Array
from .._base.errors import DackelError
from .._base.terms import NOBODY
from .._observation import view
from .._options import Options, has_one_round
from .chance import Cards
from .notes import LookNote, Notes


def notes_behind(options: Options, me: int, observation: Array, history: Array | None) -> Notes:
    """Rebuild the notes of seat `me`, which is to move, in a game of one round with fixed looks.

    `history` counts seats from `me`, as `Turns.history` does.
    """
    ends_at_once = options.max_rounds == 1 or has_one_round(options)
    if not (ends_at_once and options.looks) or options.glimpse:
        raise DackelError(
            "the policy asks for more than its observation and its legal actions. That is known "
            "only in games of one round, with fixed looks and no glimpses"
        )
    if history is None:
        raise DackelError("the policy asks for more than its observation, so turns need a history")
    seen, seats = view(observation)[()], options.num_players
    ticks = int(seen["hand_ticks"]), int(seen["dice_ticks"])
    return Notes(
        start=(me + int(seen["start_seat"])) % seats,
        looks=(LookNote(*ticks, _cards(seen["hand_recalled"]), _cards(seen["dice_recalled"])),),
        hand=_cards(seen["hand"] + seen["laid"][0]),
        moves=tuple(
            ((me + who) % seats, action) for who, action in history.tolist() if who != NOBODY
        ),
    )


def _cards(counts: Array) -> Cards:
    return tuple(animal for animal, count in enumerate(counts.tolist()) for _ in range(count))

"""Deals, with which a user fixes the start player, the piles or the dice of one game."""

from typing import Annotated

import numpy as np

from ._base.arrays import Array
from ._base.settings import Listed, SettingError, Settings, Whole, read_as
from ._base.terms import COPIES, KINDS, NOBODY
from ._engine.game import records_of
from ._options import AnimalId, Options, SpecialId, require_in_play

Animals = Annotated[tuple[AnimalId, ...], Listed]


class Deal(Settings):
    """The fixed parts of a game. Whatever is left out stays random. Piles are listed top first."""

    start: Whole | None = None
    piles: Annotated[tuple[Animals, ...] | None, Listed] = None
    specials: Annotated[tuple[SpecialId, ...] | None, Listed] = None
    rolls: Annotated[tuple[Animals, ...], Listed] = ()


def read_deal(given: object, options: Options) -> Deal:
    try:
        deal = read_as(Deal, given)
        _check(deal, options)
    except SettingError as error:
        raise SettingError(error.reason, ("deal", *error.path)) from None
    return deal


def _check(deal: Deal, options: Options) -> None:
    seats, cards = options.num_players, sorted([*range(options.animals)] * COPIES)
    if deal.start is not None and not 0 <= deal.start < seats:
        raise SettingError(f"{deal.start} is not one of {seats} seats", ("start",))
    if deal.piles is not None and len(deal.piles) != seats:
        raise SettingError(f"{len(deal.piles)} piles for {seats} seats", ("piles",))
    for seat, pile in enumerate(deal.piles or ()):
        if sorted(pile) != cards:
            reason = f"a pile holds {len(cards)} cards, two of each animal in play"
            raise SettingError(reason, ("piles", seat))
    for number, roll in enumerate(deal.rolls):
        if len(roll) != options.dice:
            raise SettingError(f"{len(roll)} animals for {options.dice} dice", ("rolls", number))
        require_in_play(roll, options, ("rolls", number))
    if deal.specials is not None:
        counts = tuple(deal.specials.count(kind) for kind in range(KINDS))
        if counts != options.specials:
            reason = f"it holds {counts} of the kinds, but the options say {options.specials}"
            raise SettingError(reason, ("specials",))


def stack_piles(games: Array, deal: Deal) -> None:
    """Overwrite the shuffled piles and first roll with the deal's, in games that have not begun."""
    records = records_of(games)
    if deal.start is not None:
        records["start_seat"] = deal.start
    if deal.piles is not None:
        records["pile"][:, : len(deal.piles), : len(deal.piles[0])] = deal.piles
    if deal.specials is not None:
        records["special_pile"][:, : len(deal.specials)] = deal.specials
    if deal.rolls:
        records["dealt_round"] = 0
        records["dealt_roll"][:, : len(deal.rolls[0])] = deal.rolls[0]


def load_next_roll(games: Array, deal: Deal) -> None:
    """Give each game the deal's roll for its next round, since a game can hold only one roll."""
    records = records_of(games)
    following = records["round"] + 1
    due = (records["dealt_round"] != NOBODY) & (following < len(deal.rolls))
    if due.any():
        records["dealt_round"][due] = following[due]
        records["dealt_roll"][due, : len(deal.rolls[0])] = np.array(deal.rolls)[following[due]]

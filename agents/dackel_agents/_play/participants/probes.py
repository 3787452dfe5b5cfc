"""The answered probes of a record, each beside what its look had shown."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dackel_env import GameRecord, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS
from dackel_env._shared import Look, Person, latest_settlement


class Probe(NamedTuple):
    """The arrays are by animal."""

    person: Person
    shown: Array
    recall: Array
    ticks: float
    in_mind: Array | None  # For the dice, the animals that were reported of the hand.


def probes_in(record: GameRecord) -> Iterator[Probe]:
    """An interrupted look is left out, since nobody knows how much of it was seen."""
    people = [(seat, person) for seat, person in enumerate(record.people) if person]
    if not any(look.recall for _, person in people for look in person.looks):
        return
    tables = {}
    for env in record.replay():
        if (number := latest_settlement(env).rounds_ended + 1) not in tables:
            tables[number] = view(env.state())
    for seat, person in people:
        answered = [look for look in person.looks if look.recall and look.round in tables]
        hands = {look.round: np.array(look.recall) for look in answered if look.at == "hand"}
        for look in answered:
            table, recall, ticks = tables[look.round], np.array(look.recall), _ticks(look, person)
            if look.interrupted or not ticks:
                continue
            if look.at == "hand":
                yield Probe(person, table["hand"][seat], recall, ticks, None)
            elif look.round in hands:
                dice = np.bincount(table["dice"][: record.options.dice], minlength=ANIMALS)
                in_play = slice(record.options.animals)
                in_mind = hands[look.round][in_play] > 0
                yield Probe(person, dice[in_play], recall[in_play], ticks, in_mind)


def _ticks(look: Look, person: Person) -> float:
    """The game counts a tick that a call cut short as a whole one, but the eye had only a part."""
    return min(look.seconds / person.tick, look.ticks) if person.tick else look.ticks

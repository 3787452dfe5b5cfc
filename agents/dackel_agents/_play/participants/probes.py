"""Pairs each answer to a probe with what its look showed, and counts the unusable probes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dackel_env import GameRecord, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS
from dackel_env._shared import Look, Person, latest_settlement


class Probe(NamedTuple):
    """How many of each animal a look showed, and how many the person then reported."""

    shown: Array
    reported: Array
    ticks: float


class ProbedRound(NamedTuple):
    """The usable probes of one round, and the number of the person who answered them."""

    person: int
    hand: Probe
    dice: Probe | None


@dataclass
class Probes:
    """The probes for one fit. Their looks are measured in ticks of `tick` seconds."""

    tick: float | None
    rounds: list[ProbedRound] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    _people: dict[str | int, int] = field(default_factory=dict)

    def add(self, game: GameRecord, seat: int, person: Person) -> None:
        """Add the probes of one person's game."""
        tables = {}
        for env in game.replay():
            if (number := latest_settlement(env).rounds_ended + 1) not in tables:
                tables[number] = view(env.state())
        usable: dict[str, dict[int, Probe]] = {"hand": {}, "dice": {}}
        for look in person.looks:
            if look.round not in tables:
                self.left_out["its round is not in the game"] += 1
            elif reason := _why_unusable(look, person, look.round in usable["hand"]):
                self.left_out[reason] += 1
            else:
                table = tables[look.round]
                dice = np.bincount(table["dice"][: game.options.dice], minlength=ANIMALS)
                shown = table["hand"][seat] if look.at == "hand" else dice
                in_play = slice(game.options.animals)
                reported, ticks = np.array(look.recall), self._ticks(look, person)
                usable[look.at][look.round] = Probe(shown[in_play], reported[in_play], ticks)
        # Old records do not tell unlabelled people apart, so each such game counts as a person.
        who = person.participant or len(self._people)
        for number, hand in usable["hand"].items():
            place = self._people.setdefault(who, len(self._people))
            self.rounds.append(ProbedRound(place, hand, usable["dice"].get(number)))

    def _ticks(self, look: Look, person: Person) -> float:
        """Return how long the look was on the screen, in ticks and fractions of a tick."""
        if not (person.tick and self.tick):
            return look.ticks
        return min(_seconds_shown(look), look.ticks * person.tick) / self.tick


def _seconds_shown(look: Look) -> float:
    return look.seconds if look.shown is None else look.shown


def _why_unusable(look: Look, person: Person, has_hand_probe: bool) -> str | None:
    if person.practice:
        return "it was a practice game"
    if look.interrupted:
        return "the look was interrupted"
    if look.recall is None:
        return "it was not answered"
    if person.tick and not _seconds_shown(look):
        return "the look was never on the screen"
    if look.at == "dice" and not has_hand_probe:
        # Without it, nobody knows which animals the person had in mind.
        return "the round's probe of the hand was left out"
    return None

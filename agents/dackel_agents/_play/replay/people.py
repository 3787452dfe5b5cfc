"""What a replay says about the people in a game: who they were, and what they reported."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np

from dackel_env import GameRecord
from dackel_env._base.terms import DICE_LOOK, HAND_LOOK
from dackel_env._render import counted, listed, name_all
from dackel_env._shared import Look

from ..names import printable
from .frames import Frame


class PersonsLook(NamedTuple):
    """One look of a person in words, for the first `step` of the replay after that look."""

    step: int
    round: int
    seat: int
    words: str
    reported: list[int]

    @property
    def as_text(self) -> str:
        return f"{self.words}\n    {name_all(self.reported)}" if self.reported else self.words


def game_notes(record: GameRecord, is_judged: bool) -> list[str]:
    """Return sentences on who played and when, and on what the replay does not show."""
    notes = []
    for seat, person in enumerate(record.people):
        if person and person.participant:
            condition = f" in the condition {person.condition}" if person.condition else ""
            notes.append(f"Seat {seat} is the participant {person.participant}{condition}.")
        if person and person.practice:
            notes.append("This was a practice game.")
    if record.started:
        notes.append(f"It began on {record.started.astimezone(UTC):%Y-%m-%d at %H:%M} UTC.")
    if not record.ended:
        notes.append(
            f"The game is unfinished: it stops after {counted(len(record.actions), 'move')}."
        )
    if is_judged and any(record.people):
        notes.append("A person's calls are not judged, since they are made against the clock.")
    return [printable(note) for note in notes]


def look_notes(record: GameRecord, frames: Sequence[Frame]) -> list[PersonsLook]:
    """Return a note for each look of each person, with their answer if they were probed."""
    notes = []
    for seat, person in enumerate(record.people):
        looks = person.looks if person else ()
        is_probed = any(look.recall for look in looks)
        for look in looks:
            steps = [step for step, frame in enumerate(frames) if frame.round == look.round]
            if not steps:
                continue
            phase = HAND_LOOK if look.at == "hand" else DICE_LOOK
            after = next((at for at in steps if frames[at].table.phase > phase), steps[-1])
            table = frames[steps[0]].table
            shown = table.seats[seat].hand if look.at == "hand" else table.box
            reported = listed(np.array(look.recall)) if look.recall else []
            words = _look_in_words(look, table.seats[seat].name)
            if look.recall:
                words += _answer_in_words(reported, shown)
            elif is_probed:
                words += " The probe was not answered."
            notes.append(PersonsLook(after, look.round, seat, words, reported))
    return notes


def _look_in_words(look: Look, name: str) -> str:
    seconds = look.seconds if look.shown is None else look.shown
    if look.interrupted:
        return f"The look of {name} at the {look.at} was interrupted, so a fit leaves it out."
    return f"{name} saw the {look.at} for {seconds:.1f} s."


def _answer_in_words(reported: list[int], shown: list[int | None]) -> str:
    if not reported:
        return " They reported nothing."
    right = (Counter(shown) & Counter(reported)).total()
    return f" They reported {len(reported)} of {len(shown)}, and got {right} right:"

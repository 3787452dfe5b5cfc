"""What a record keeps of people and of language models, beyond their moves."""

from typing import Annotated, Literal

from pydantic import Field

from ._base.arrays import Array
from ._base.settings import Listed, Real, SettingError, Settings, Whole
from ._base.terms import ANIMALS, COPIES, DICE, DICE_LOOK, HAND_LOOK, MAX_TICKS
from ._options import Options

MAX_LABEL = 100
_PHASES = {"hand": HAND_LOOK, "dice": DICE_LOOK}

Seconds = Annotated[Real, Field(ge=0)]
Move = Annotated[Whole, Field(ge=0)]
Recall = Annotated[
    tuple[Annotated[Whole, Field(ge=0, le=DICE)], ...],
    Field(min_length=ANIMALS, max_length=ANIMALS),
    Listed,
]


class Look(Settings):
    """One look of a person at their hand or at the dice."""

    round: Annotated[Whole, Field(ge=1)]
    """Counted from 1."""
    at: Literal["hand", "dice"]
    ticks: Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
    """Its length in the game. A call counts the tick that it cuts short."""
    seconds: Seconds
    """Its real length."""
    interrupted: bool = False
    """Whether the person reloaded the page or left the table during it."""
    recall: Recall | None = None
    """How many of each animal the person then said that they remembered, if they were asked."""


class Reaction(Settings):
    """How long a person took over a move, from when it was offered."""

    move: Move
    """Its index in the record's `actions`."""
    seconds: Seconds


class Person(Settings):
    """A person's seat. They saw the true hand and dice, and not the memory model's recall."""

    label: Annotated[str, Field(max_length=MAX_LABEL)] | None = None
    """Who took part, in a study's own terms."""
    interface: Literal["terminal", "web"] | None = None
    tick: Seconds | None = None
    """The seconds of a tick."""
    looks: tuple[Look, ...] = ()
    reactions: tuple[Reaction, ...] = ()


class Exchange(Settings):
    """One question to a language model, and its reply. A move may have taken several."""

    move: Move
    """The index in the record's `actions` of the move that was asked for."""
    prompt: str
    reply: str | None
    """None if the model gave none."""
    refusal: str | None = None
    """Why the reply was not played, if it was not."""


def require_possible(look: Look, options: Options) -> None:
    """Refuse a recall of more than the game has."""
    recall, is_hand = look.recall or (), look.at == "hand"
    most, of_a_kind = (options.hand_size, COPIES) if is_hand else (options.dice, options.dice)
    if sum(recall) > most or max(recall, default=0) > of_a_kind or any(recall[options.animals :]):
        reason = f"the {look.at} of round {look.round} cannot have shown {list(recall)}"
        raise SettingError(reason, ("people",))


def write_recall(person: Person, round: int, phase: int, hand: Array, dice: Array) -> None:
    """Overwrite a seat's two recalls with what the person reported, or else with nothing."""
    hand[:] = dice[:] = 0
    for look in person.looks:
        if look.round == round and look.recall and phase > _PHASES[look.at]:
            (hand if look.at == "hand" else dice)[:] = look.recall

"""What a game record stores about people and language models, besides their moves."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from ._base.arrays import Array
from ._base.settings import Listed, Real, SettingError, Settings, Whole
from ._base.terms import ANIMALS, COPIES, DICE, DICE_LOOK, HAND_LOOK, MAX_TICKS
from ._options import Options

MAX_LABEL = 100
_PHASES = {"hand": HAND_LOOK, "dice": DICE_LOOK}

Seconds = Annotated[Real, Field(ge=0)]
Label = Annotated[str, Field(max_length=MAX_LABEL)]
Move = Annotated[Whole, Field(ge=0)]
Recall = Annotated[
    tuple[Annotated[Whole, Field(ge=0, le=DICE)], ...],
    Field(min_length=ANIMALS, max_length=ANIMALS),
    Listed,
]


class Look(Settings):
    """One look of a person at their hand or at the dice."""

    round: Annotated[Whole, Field(ge=1)]
    """The number of the round, counted from 1."""
    at: Literal["hand", "dice"]
    """What the person looked at."""
    ticks: Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
    """The look's length by the game's rules. A tick that a call cut short counts as a whole one."""
    seconds: Seconds
    """The look's length by the clock, whether or not the person could see it all that time."""
    shown: Seconds | None = None
    """For how many seconds it was really on the screen. Records before version 4 have None."""
    interrupted: bool = False
    """Whether a hidden tab, a reload, a lost connection or leaving took away a part of the look.

    `shown` is then only a lower bound.
    """
    time: AwareDatetime | None = None
    """When the look began. Records before version 4 have None."""
    recall: Recall | None = None
    """How many of each animal the person then said that they remembered, if they were asked."""


class Reaction(Settings):
    """When a person made one move, and how long they took over it."""

    move: Move
    """The index of the move in the record's `actions`."""
    seconds: Seconds
    """The time from when the move was offered until it was made."""
    interrupted: bool = False
    """Whether a hidden tab, a reload, a lost connection or a restart fell into these seconds."""
    time: AwareDatetime | None = None
    """When the move was made. Records before version 4 have None."""


class Person(Settings):
    """The person in one seat, who saw the true hand and dice instead of a simulated recall."""

    label: Label | None = None
    """The name that the researcher or a crowd platform gave to this person, if any."""
    visitor: Label | None = None
    """A random id of the browser or the terminal run, which tells people without a label apart."""
    condition: Label | None = None
    """The name of the study's condition to which the person was assigned."""
    practice: bool = False
    """Whether this was a study's practice game, which analyses leave out."""
    interface: Literal["terminal", "web"] | None = None
    """Where the person played."""
    tick: Seconds | None = None
    """How many seconds one tick of a look lasted."""
    looks: tuple[Look, ...] = ()
    """The person's looks at their hand and at the dice, in order."""
    reactions: tuple[Reaction, ...] = ()
    """The timing of each card, pass and special card that the person played, in order."""

    @property
    def participant(self) -> str | None:
        """The label, or else the visitor's id. Only records before version 4 can lack both."""
        return self.label or self.visitor


class Exchange(Settings):
    """One question to a language model, and its reply. A move may have taken several."""

    move: Move
    """The index in the record's `actions` of the move that the model was asked to make."""
    prompt: str
    """What the model was asked, without the rules that every prompt repeats."""
    reply: str | None
    """What the model answered, or None if it gave no answer."""
    refusal: str | None = None
    """Why the reply was not played, if it was not."""


def require_possible(look: Look, options: Options) -> None:
    """Raise a `SettingError` if the look's recall names more cards or dice than the game has."""
    recall, is_hand = look.recall or (), look.at == "hand"
    most, of_a_kind = (options.hand_size, COPIES) if is_hand else (options.dice, options.dice)
    if sum(recall) > most or max(recall, default=0) > of_a_kind or any(recall[options.animals :]):
        reason = f"the {look.at} of round {look.round} cannot have shown {list(recall)}"
        raise SettingError(reason, ("people",))


def write_recall(person: Person, round: int, phase: int, hand: Array, dice: Array) -> None:
    """Fill `hand` and `dice` with the person's answers to this round's probes, or with zeros."""
    hand[:] = dice[:] = 0
    for look in person.looks:
        if look.round == round and look.recall and phase > _PHASES[look.at]:
            (hand if look.at == "hand" else dice)[:] = look.recall

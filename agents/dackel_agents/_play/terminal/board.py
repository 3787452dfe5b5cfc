"""Draws the parts of the table as text. Five seats fit on 24 lines of 80 columns."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.text import Text

from dackel_env._base.terms import ANIMAL_NAMES, SPECIAL_NAMES
from dackel_env._render import SEAT_COLOURS, Card, Scene, counted, name_all

_FACES = "🐶🦆🐰🐱🐮🐭🐴🐑🐷"
_WIDTH = 79
SIGHTS = {"hand": "your hand", "dice": "the dice"}


def heading(number: int, title: str) -> Text:
    return Text(f"Round {number}: {title}\n", "bold")


def animal(which: int) -> str:
    """Return the animal's name, after its emoji if the terminal's encoding has emojis."""
    if (sys.stdout.encoding or "").lower().startswith("utf"):
        return _FACES[which] + ANIMAL_NAMES[which]
    return ANIMAL_NAMES[which]


def spread(animals: Sequence[int]) -> Text:
    """Lay out the cards or dice of a look, five to a line."""
    cells = [animal(each) + " " * (12 - len(ANIMAL_NAMES[each])) for each in animals]
    return Text("".join(f"   {''.join(cells[at : at + 5])}\n\n" for at in range(0, len(cells), 5)))


def seats(scene: Scene) -> Text:
    lines = []
    for at, seat in enumerate(scene.seats):
        specials = f"specials: {name_all(seat.specials, SPECIAL_NAMES)}" if seat.specials else ""
        notes = (
            counted(seat.cards_left, "card"),
            "starts" if at == scene.start_seat else "",
            specials,
            *seat.notes,
        )
        lines.append(
            Text.assemble(
                (f"{at} {seat.name}", SEAT_COLOURS[at]), ": ", ", ".join(filter(None, notes))
            )
        )
    return Text("\n").join(lines)


def snake(scene: Scene) -> Text:
    return _flow("Snake (seat:card):", map(_card, scene.snake))


def hand(cards: Sequence[int | None]) -> Text:
    held = (each for each in cards if each is not None)
    return _flow("Your hand:", (Text(f"[{each}]{animal(each)}") for each in held))


def box(scene: Scene) -> Text:
    dice = (
        Text(f"{n}×{animal(each)}") for each, n in Counter(scene.box).items() if each is not None
    )
    return _flow("Dice left over:", dice)


def _card(card: Card) -> Text:
    face = "(face down)" if card.animal is None else animal(card.animal)
    text = Text(f"{card.seat}:{face}", SEAT_COLOURS[card.seat])
    if card.face_down and card.animal is not None:
        text.append(" (face down)", "dim")
    elif card.has_joker:
        text.append(" +joker", "green")
    elif card.has_die is not None:
        text.append(*((" +die", "green") if card.has_die else (" BARE", "bold red")))
    return text


def _flow(label: str, items: Iterable[Text]) -> Text:
    """Put the items after the label, and break lines only between two items."""
    text, used = Text.assemble("\n", (label, "dim")), len(label)
    for item in items:
        if used + 2 + cell_len(item.plain) > _WIDTH:
            text, used = text + "\n", 0
        text, used = text + "  " + item, used + 2 + cell_len(item.plain)
    return text

"""Writes a scene as plain text."""

from collections.abc import Sequence

from .._base.terms import ANIMAL_NAMES, DICE_LOOK, HIDE, LAYING, PASS, SPECIAL_NAMES, Action
from .._text.position import counted
from .scene import Card, Scene


def as_text(scene: Scene) -> str:
    snake = ", ".join(describe_card(card, scene) for card in scene.snake)
    lines = [
        f"{scene.title}. {scene.goal}.",
        f"{scene.box_title}: {name_all(scene.box)}",
        f"{scene.snake_title}: {snake or 'empty'}",
    ]
    for at, seat in enumerate(scene.seats):
        starts = ["starts"] if at == scene.start_seat else []
        notes = ", ".join([counted(seat.cards_left, "card"), *starts, *seat.notes])
        lines.append(f"{'>' if at == scene.turn else ' '} {seat.name}: {notes}")
        if seat.hand:
            lines.append(f"    hand: {name_all(seat.hand)}")
        if seat.specials:
            lines.append(f"    specials: {name_all(seat.specials, SPECIAL_NAMES)}")
        if scene.recalls and scene.recalls[at]:
            lines.append(f"    recall: {name_all(scene.recalls[at])}")
    return "\n".join(lines)


def describe_card(card: Card, scene: Scene) -> str:
    animal = "?" if card.animal is None else ANIMAL_NAMES[card.animal]
    if card.has_joker:
        note = " +joker"
    elif card.has_die is not None:
        note = " +die" if card.has_die else " BARE"
    else:
        note = " face down" if card.face_down else ""
    return f"{animal}{note} ({scene.seats[card.seat].name})"


def describe_move(action: int, phase: int, secret: bool) -> str:
    """Word a move, such as "lays a dog". With `secret`, a face-down card is not named."""
    if action < HIDE:
        return f"lays a {ANIMAL_NAMES[action]}"
    if action < PASS:
        return f"lays a {'card' if secret else ANIMAL_NAMES[action - HIDE]} face down"
    return {
        Action.PASS: "passes" if phase == LAYING else "plays no joker",
        Action.EXTRA: "plays an extra",
        Action.JOKER: "plays jokers",
        Action.LOOK: "looks on",
        Action.STOP: 'calls "WUFF!"' if phase == DICE_LOOK else 'calls "Karten hinlegen!"',
    }[Action(action)]


def name_all(ids: Sequence[int | None], names: Sequence[str] = ANIMAL_NAMES) -> str:
    return " ".join("?" if each is None else names[each] for each in ids) or "nothing"

"""Moves as words: those that we offer, and those that a person or a model may answer."""

import re

from .._base.errors import DackelError, brief
from .._base.terms import ANIMAL_NAMES, HIDE, Action

_GERMAN = ("hund", "ente", "hase", "katze", "kuh", "maus", "pferd", "schaf", "schwein")
_ANIMALS = {
    word: animal
    for animal, names in enumerate(zip(ANIMAL_NAMES, _GERMAN, strict=True))
    for word in (*names, str(animal))
} | {"dackel": ANIMAL_NAMES.index("dog"), "kaninchen": ANIMAL_NAMES.index("rabbit")}
_FACE_UP = ("", "lay", "lege", "legen")
_FACE_DOWN = ("hide", "h", "verdeckt", "lege verdeckt", "face down", "lay face down")
_WITHOUT_ANIMAL = {
    **dict.fromkeys(("pass", "p", "passen", "passe"), Action.PASS),
    **dict.fromkeys(("extra", "e"), Action.EXTRA),
    **dict.fromkeys(("joker", "jokers", "j"), Action.JOKER),
    **dict.fromkeys(("look", "look on"), Action.LOOK),
    **dict.fromkeys(("stop", "wuff", "karten hinlegen"), Action.STOP),
}
# None of these can turn a move into another, as "not" or "or" would.
_FILLERS = {"i", "ll", "will", "a", "an", "the", "my", "card", "play", "move", "is", "answer"}


def move_name(action: int) -> str:
    return Action(action).name.replace("_", " ").lower()


def parse_action(text: str) -> Action:
    """Read one move, in English or German, whether or not it is legal.

    Case, punctuation and words such as "I will" do not matter. It never picks a move out of a
    longer text, since "not the cat" names a cat too.

    Args:
        text: A move as `describe` lists it, an action's name, or an animal's name or id.

    Returns:
        The action.

    Raises:
        DackelError: If the text is not exactly one move.

    Example:
        >>> parse_action("Lay KATZE")
        <Action.LAY_CAT: 3>
    """
    if not isinstance(text, str):
        raise DackelError(f"a move is a text, not {brief(text)}")
    words = [word for word in re.findall(r"-?\d+|[^\W\d_]+", text.lower()) if word not in _FILLERS]
    rest = " ".join(word for word in words if word not in _ANIMALS)
    match [_ANIMALS[word] for word in words if word in _ANIMALS]:
        case [] if rest in _WITHOUT_ANIMAL:
            return _WITHOUT_ANIMAL[rest]
        case [animal] if rest in _FACE_UP:
            return Action(animal)
        case [animal] if rest in _FACE_DOWN:
            return Action(HIDE + animal)
    raise DackelError(f"{brief(text)} is not one move, such as 'lay cat', 'hide cat' or 'pass'")

"""Moves as a person types them, in English or German."""

from dackel_env import Action, DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMAL_NAMES, ANIMALS, HIDE, PASS

_GERMAN = ("hund", "ente", "hase", "katze", "kuh", "maus", "pferd", "schaf", "schwein")
_ANIMALS = {
    word: animal
    for animal, names in enumerate(zip(ANIMAL_NAMES, _GERMAN, strict=True))
    for word in (*names, str(animal))
} | {"dackel": ANIMAL_NAMES.index("dog"), "kaninchen": ANIMAL_NAMES.index("rabbit")}
_HIDE = ("hide", "h", "verdeckt")
_OTHERS = {
    **dict.fromkeys(("pass", "p", "passen", "passe"), Action.PASS),
    **dict.fromkeys(("extra", "e"), Action.EXTRA),
    **dict.fromkeys(("joker", "j"), Action.JOKER),
}


def offer(mask: Array) -> str:
    """The legal moves, as a prompt."""
    choices = {
        "an animal's name or number": mask[:HIDE].any(),
        "hide ANIMAL": mask[HIDE:PASS].any(),
        "extra": mask[Action.EXTRA],
        "joker": mask[Action.JOKER],
        "pass": mask[Action.PASS],
    }
    return f"Your move ({', '.join(words for words, legal in choices.items() if legal)}):"


def read_move(text: str, mask: Array) -> int:
    match text.lower().split():
        case ["quit" | "q" | "ende"]:
            raise EOFError
        case [word] if word in _OTHERS:
            action = int(_OTHERS[word])
        case [word] if word in _ANIMALS:
            action = _ANIMALS[word]
        case [verb, word] if verb in _HIDE and word in _ANIMALS:
            action = HIDE + _ANIMALS[word]
        case [word, verb] if verb in _HIDE and word in _ANIMALS:
            action = HIDE + _ANIMALS[word]
        case _:
            raise DackelError(f"I did not understand {text[:40]!r}.")
    if mask[action]:
        return action
    if action >= PASS:
        raise DackelError(f"You cannot play {Action(action).name.lower()} now.")
    if mask[action % ANIMALS]:
        raise DackelError("You hold no hide card.")
    raise DackelError(f"You have no {ANIMAL_NAMES[action % ANIMALS]} to lay.")

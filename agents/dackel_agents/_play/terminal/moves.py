"""The moves that a person is offered, and why one is refused."""

from dackel_env import Action, DackelError, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMAL_NAMES, ANIMALS, HIDE, PASS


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
    if text.strip().lower() in ("quit", "q", "ende"):
        raise EOFError
    try:
        action = int(parse_action(text))
    except DackelError:
        raise DackelError(f"I did not understand {text[:40]!r}.") from None
    if mask[action]:
        return action
    if action >= PASS:
        raise DackelError(f"You cannot play {Action(action).name.lower()} now.")
    if mask[action % ANIMALS]:
        raise DackelError("You hold no hide card.")
    raise DackelError(f"You have no {ANIMAL_NAMES[action % ANIMALS]} to lay.")

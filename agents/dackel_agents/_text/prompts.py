"""The parts of a prompt other than the rules and the description of the position."""

from collections.abc import Sequence
from typing import Any

from dackel_env import DackelError, describe, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.errors import brief
from dackel_env._base.terms import Phase
from dackel_env._text.parsing import move_name, without_thinking
from dackel_env._text.position import legal_moves, tally

REQUEST = "End your answer with one of your legal moves, alone on the last line."
SHORT_REQUEST = "Answer with your move."


def is_short(short_prompt: object) -> bool:
    """Check a user's value for `short_prompt`."""
    if not isinstance(short_prompt, bool):
        raise DackelError(f"short_prompt must be true or false, not {brief(short_prompt)}")
    return short_prompt


def question(observation: Array, mask: Array, short: bool) -> str:
    """Return the part of a prompt that follows the rules: the position and the request."""
    return f"{describe(observation, mask, short)}\n\n{SHORT_REQUEST if short else REQUEST}"


def refusal(reply: str, mask: Array) -> str | None:
    """Say why a finished reply cannot be played, or return None if it can."""
    if not without_thinking(reply):
        return "It held no answer."
    try:
        action = parse_action(reply)
    except DackelError:
        return "It did not end in exactly one move."
    return None if mask[action] else f'The move "{move_name(action)}" is not legal now.'


def second_request(reason: str, mask: Array) -> str:
    return f"That answer was refused. {reason}\n{legal_moves(mask)}\n\n{REQUEST}"


def quoted(reply: str) -> str:
    """Quote a model's earlier reply back to it, without its thinking, as chat templates do."""
    lines = [f"> {line}" for line in without_thinking(reply).splitlines()]
    return "\n".join(["You answered:", *lines])


def is_first_of_round(seen: Any) -> bool:
    """Whether this is a seat's first turn of the round, in glimpse mode.

    In that mode every seat has a turn after each tick of the dice look.
    """
    return bool(seen["phase"] <= Phase.DICE_LOOK and seen["dice_ticks"] <= 1)


def worth_recalling(seen: Any, reply: str | None) -> tuple[str, ...]:
    """Return the glimpse and the reply of a turn, which later prompts of its round repeat."""
    lines = []
    if seen["phase"] == Phase.DICE_LOOK:
        lines.append(f"In tick {seen['dice_ticks']} you glimpsed: {tally(seen['dice_recalled'])}.")
    if reply is not None:
        lines.append(quoted(reply))
    return tuple(lines)


def introduction(rules: str, earlier: Sequence[str]) -> str:
    """Return what precedes the position: the rules, and any earlier turns of the round."""
    if not earlier:
        return rules
    return "\n".join([rules, "", "Earlier in this round:", *earlier, "", "Now:"])

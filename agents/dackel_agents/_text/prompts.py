"""What a model is told beside the rules and the position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dackel_env import DackelError, parse_action
from dackel_env._base.arrays import Array
from dackel_env._base.terms import Phase
from dackel_env._text.moves import move_name, without_thinking
from dackel_env._text.position import tally

from .replies import Attempt

REQUEST = "End your answer with one of your legal moves, alone on the last line."


def refusal(reply: str, mask: Array) -> str | None:
    """Why a reply cannot be played, if it cannot."""
    if not without_thinking(reply):
        return "It held no answer."
    try:
        action = parse_action(reply)
    except DackelError:
        return "It did not end in exactly one move."
    return None if mask[action] else f'The move "{move_name(action)}" is not legal now.'


def second_request(reason: str, mask: Array) -> str:
    moves = ", ".join(map(move_name, np.flatnonzero(mask).tolist()))
    return f"That answer was refused. {reason}\nYour legal moves: {moves}.\n\n{REQUEST}"


def quoted(reply: str) -> str:
    """A model's own earlier words. Its thinking is left out, as in a chat."""
    return "\n".join(
        ["You answered:", *(f"> {line}" for line in without_thinking(reply).splitlines())]
    )


def is_first_of_round(seen: Any) -> bool:
    """In glimpse mode, where every seat has a turn after each tick of the dice look."""
    return bool(seen["phase"] <= Phase.DICE_LOOK and seen["dice_ticks"] <= 1)


def worth_recalling(seen: Any, exchanges: Sequence[Attempt]) -> tuple[str, ...]:
    """Of a turn in glimpse mode. The rest of its position is in the later ones too."""
    glimpse = f"In tick {seen['dice_ticks']} you glimpsed: {tally(seen['dice_recalled'])}."
    lines = [glimpse] if seen["phase"] == Phase.DICE_LOOK else []
    return (*lines, *(quoted(exchange.reply) for exchange in exchanges[-1:]))


def introduction(rules: str, earlier: Sequence[str]) -> str:
    return (
        "\n".join([rules, "", "Earlier in this round:", *earlier, "", "Now:"]) if earlier else rules
    )

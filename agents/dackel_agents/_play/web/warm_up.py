"""Compiles the code that games need before the server opens, so that no look waits for it."""

from collections.abc import Iterable
from contextlib import suppress

import dackel_env
from dackel_env import DackelError, Options

from ..._roster.judging import judged_game
from ..game import agents_move
from ..lineup import Opponent


def warm_up(options: Options, opponents: Iterable[Opponent], with_review: bool) -> None:
    """Have each opponent make one move, and if asked, review that short game."""
    env = dackel_env.env(options=options)
    for opponent in opponents:
        env.reset(0)
        agents_move(opponent.pin.build(), opponent.name, env)
    if with_review:
        with suppress(DackelError):  # Some games cannot be reviewed, and their pages say why.
            judged_game(env.record())

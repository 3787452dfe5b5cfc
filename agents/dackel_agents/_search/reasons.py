"""Says in a sentence why one move is worse than another, from how their rollouts end the round."""

from typing import NamedTuple

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._shared import records_of


class _Effect(NamedTuple):
    """One thing that a move changes about the end of its round."""

    worth: float
    """Roughly the share of the win that one more of it brings. It only ranks the reasons."""
    sentence: str
    """It may show the mean of the move that was `played`, or the `gap` to the better move's."""


# In the order of the columns of `effects_of`.
_EFFECTS = (
    _Effect(-0.35, "This move fails the round more often: about {played:.0%} of the time."),
    _Effect(0.03, "This move gets rid of about {gap:.1f} fewer cards in the round."),
    _Effect(-0.03, "This move lets each opponent get rid of about {gap:.1f} more cards."),
    _Effect(0.03, "This move leaves fewer special cards for later rounds."),
    _Effect(-0.2, "This move loses the game at once more often: about {played:.0%} of the time."),
)
EFFECTS = len(_EFFECTS)
# An effect is no reason unless it is worth this share of the win. Then no figure rounds to zero.
_NOTICEABLE = 0.003
_NO_SINGLE_REASON = "There is no single reason: several small differences add up."


def effects_of(ends: Array, options: Options) -> Array:
    """Describe for seat 0 how games from `finish_round` ended their round: games × EFFECTS."""
    records, others = records_of(ends), slice(1, options.num_players)
    fewest_of_others = records["cards_left"][:, others].min(1)
    columns = (
        records["settled_bare"][:, 0] > 0,
        records["discarded"][:, 0],
        records["discarded"][:, others].mean(1),
        records["special_count"][:, 0],
        (fewest_of_others <= options.goal) & (fewest_of_others < records["cards_left"][:, 0]),
    )
    return np.stack(columns, 1, dtype=float)


def reason_for(played: Array, better: Array) -> str:
    """Name the effect that speaks most against the move that was played. Both are mean effects."""
    losses = (better - played) * [effect.worth for effect in _EFFECTS]
    if losses.max() < _NOTICEABLE:
        return _NO_SINGLE_REASON
    worst = losses.argmax()
    gap = abs(better[worst] - played[worst])
    return _EFFECTS[worst].sentence.format(played=played[worst], gap=gap)

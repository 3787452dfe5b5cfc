"""A researcher's own potential.

Paying its differences is the same as adding it to the critic's values, which takes one call for
each decision. It counts as zero once a game is won, so the best policy stays the same.
"""

import numpy as np

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import MAX_SEATS


def potentials(hook: Hook, states: Array, seats: int) -> Array:
    """Games × seats."""
    function, who, games = hook.load(), f"shaping {hook}", len(states)
    with blamed(who):
        result = function(states)
    is_numbers = isinstance(result, np.ndarray) and result.dtype.kind in "biuf"
    if not is_numbers or result.shape not in ((games, seats), (games, MAX_SEATS)):
        raise DackelError(
            f"{who} returned {described(result)} for {games} states; "
            f"expected an array of shape ({games}, {seats})"
        )
    numbers: Array = result[:, :seats].astype(np.float64)
    if not np.isfinite(numbers).all():
        raise DackelError(f"{who} returned NaN or infinity; expected finite numbers")
    return numbers

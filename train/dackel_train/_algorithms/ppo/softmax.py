"""The softmax over the legal actions and its backward pass, compiled."""

import math

from dackel_agents._neural import weigh
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import as_bits, clear, lowest_bit

# The logit of an illegal action. It is finite, so that its chance times its logarithm is 0.
ILLEGAL = -1e8


@kernel
def run_softmax(logits: Array, mask: Array, log_probs: Array, chances: Array) -> None:
    clear(chances)
    for row in range(len(logits)):
        highest, total = weigh(logits[row], mask[row], chances[row])
        shift = highest + math.log(total)
        for action in range(ACTIONS):
            logit = logits[row, action]
            log_probs[row, action] = (logit if mask[row, action] else ILLEGAL) - shift


@kernel
def back_through_softmax(
    chances: Array, mask: Array, by_log_prob: Array, by_chance: Array, by_logit: Array
) -> None:
    clear(by_logit)
    for row in range(len(chances)):
        total = 0.0
        for action in range(ACTIONS):
            total += by_log_prob[row, action] + chances[row, action] * by_chance[row, action]
        legal = as_bits(mask[row], ACTIONS)
        while legal:
            action, legal = lowest_bit(legal), legal & (legal - 1)
            through_chance = chances[row, action] * (by_chance[row, action] - total)
            by_logit[row, action] = by_log_prob[row, action] + through_chance

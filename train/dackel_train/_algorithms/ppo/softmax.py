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
def run_softmax(logits: Array, mask: Array, log_probs: Array, probs: Array) -> None:
    clear(probs)
    for row in range(len(logits)):
        highest, total = weigh(logits[row], mask[row], probs[row])
        shift = highest + math.log(total)
        for action in range(ACTIONS):
            logit = logits[row, action]
            log_probs[row, action] = (logit if mask[row, action] else ILLEGAL) - shift


@kernel
def back_through_softmax(
    probs: Array, mask: Array, grad_log_probs: Array, grad_probs: Array, grad_logits: Array
) -> None:
    clear(grad_logits)
    for row in range(len(probs)):
        total = 0.0
        for action in range(ACTIONS):
            total += grad_log_probs[row, action] + probs[row, action] * grad_probs[row, action]
        legal = as_bits(mask[row], ACTIONS)
        while legal:
            action, legal = lowest_bit(legal), legal & (legal - 1)
            through_chance = probs[row, action] * (grad_probs[row, action] - total)
            grad_logits[row, action] = grad_log_probs[row, action] + through_chance

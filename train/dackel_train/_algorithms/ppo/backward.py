"""The backward passes of `animals` and of the critic, compiled. Tests hold them to autograd's.

`weights` are as torch has them, outputs × inputs. `sums` are laid out as the forward pass has its
layers, and gain each tile's gradients. `back` holds the gradients of the activations.
"""

import math

from dackel_agents._neural import (
    OF_ANIMALS,
    PER_ANIMAL,
    POOLING,
    TILE,
    Activations,
    Layers,
    find_playable,
    weigh,
)
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, HIDE, PASS
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import as_bits, clear, copy, lowest_bit
from dackel_env._jit.vectors import LINEAR, add_to, add_up, columns_in_use, multiply, through_relu

from .critic import CompiledCritic


@compiled
def _add_product(total: Array, left: Array, right: Array) -> None:
    multiply(total, total, left, right, LINEAR)


@compiled
def _set_product(out: Array, left: Array, right: Array) -> None:
    clear(out)
    _add_product(out, left, right)


@compiled
def _learn_bias(sums: Array, gradient: Array) -> None:
    for row in range(len(gradient)):
        add_to(sums[-1], gradient[row])


@compiled
def _learn(sums: Array, inputs: Array, gradient: Array) -> None:
    _add_product(sums[:-1], inputs.T, gradient)
    _learn_bias(sums, gradient)


@kernel
def back_through_critic(
    weights: CompiledCritic,
    contexts: Array,
    critic_inputs: Array,
    room: Array,
    grad_value: Array,
    back: Array,
    sums: CompiledCritic,
    grad_context: Array,
) -> None:
    """It adds to `grad_context`."""
    wide = contexts.shape[1]
    for start in range(0, len(grad_value), TILE):
        rows = slice(start, start + TILE)
        count = len(grad_value[rows])
        hidden, grad_hidden = room[start // TILE][:count], back[:count]
        _learn(sums.value, hidden, grad_value[rows])
        _set_product(grad_hidden, grad_value[rows], weights.value)
        through_relu(grad_hidden, hidden)
        _add_product(sums.hidden[:wide], contexts[rows].T, grad_hidden)
        _learn(sums.hidden[wide:], critic_inputs[rows], grad_hidden)
        _add_product(grad_context[rows], grad_hidden, weights.hidden[:, :wide])


@kernel
def back_through_animals(
    weights: Layers,
    inputs: Array,
    mask: Array,
    room: Activations,
    contexts: Array,
    grad_logits: Array,
    grad_context: Array,
    back: Activations,
    sums: Layers,
) -> None:
    """It overwrites `grad_context`."""
    wide, playable = contexts.shape[1], back.playable
    for start in range(0, len(inputs), TILE):
        rows, size, tile = slice(start, start + TILE), min(TILE, len(inputs) - start), start // TILE
        count = find_playable(mask[rows], playable)
        cards, judged = back.cards[0][:count], back.judged[0][:count]
        offered, shift = back.offered[0][:count], back.shift[0][:size]
        context, table, pooled = grad_context[rows], back.table[0][:size], back.pooled[0][:size]
        each, others = back.each[0][: ANIMALS * size], grad_logits[rows, PASS:]

        for at in range(count):
            scores, animal = grad_logits[start + playable[at, 0]], playable[at, 1]
            cards[at, 0], cards[at, 1] = scores[animal], scores[HIDE + animal]
        _learn(sums.lay_and_hide, room.judged[tile][:count], cards)
        _set_product(judged, cards, weights.lay_and_hide)
        through_relu(judged, room.judged[tile])
        _add_product(sums.judge_animal[:-1], room.offered[tile][:count].T, judged)
        _set_product(offered, judged, weights.judge_animal)
        clear(shift)
        for at in range(count):
            add_to(shift[playable[at, 0]], judged[at])

        _learn(sums.context_to_animal, contexts[rows], shift)
        _learn(sums.other_actions, contexts[rows], others)
        _add_product(context, shift, weights.context_to_animal)
        _add_product(context, others, weights.other_actions)
        through_relu(context, contexts[rows])
        _add_product(sums.combine[:wide], room.table[tile][:size].T, context)
        _learn(sums.combine[wide:], room.pooled[tile][:size], context)

        _set_product(table, context, weights.combine[:, :wide])
        through_relu(table, room.table[tile])
        used = columns_in_use(inputs[rows, OF_ANIMALS:])
        _add_product(sums.read_table[:used], inputs[rows, OF_ANIMALS : OF_ANIMALS + used].T, table)
        _learn_bias(sums.read_table, table)

        _set_product(pooled, context, weights.combine[:, wide:])
        add_up(pooled, shift, POOLING)
        for animal in range(ANIMALS):
            copy(each[animal * size : (animal + 1) * size], shift)
        for at in range(count):
            add_to(each[playable[at, 1] * size + playable[at, 0]], offered[at])
        through_relu(each, room.each[tile])
        for animal in range(ANIMALS):
            figures = inputs[rows, animal * PER_ANIMAL : (animal + 1) * PER_ANIMAL]
            _add_product(
                sums.read_animal[:-1], figures.T, each[animal * size : (animal + 1) * size]
            )
        add_up(each, shift, 1.0)
        _learn_bias(sums.read_animal, shift)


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

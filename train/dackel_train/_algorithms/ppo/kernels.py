"""The compiled forward and backward pass of the network `animals`, its critic and PPO's loss.

Tests compare them with `ppo_loss` and autograd. `packed` weights, and the `sums` of gradients, are
laid out as the forward pass reads them: inputs × outputs, with the bias as the last row. Other
`weights` are as torch has them, outputs × inputs. `back` holds the gradients of the activations.
"""

import math
from typing import NamedTuple

import numpy as np

from dackel_agents._neural.compiled import (
    POOLING,
    TILE,
    Activations,
    Layers,
    find_playable,
    run_animals,
)
from dackel_agents._neural.derived import OF_ANIMALS, PER_ANIMAL
from dackel_agents._neural.policy import weigh
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, HIDE, PASS
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import as_bits, clear, copy, lowest_bit, prefetch
from dackel_env._jit.vectors import LINEAR, add_to, add_up, columns_in_use, multiply, through_relu

from .critic import CompiledCritic, run_critic

TERMS = ("loss", "policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
CACHE_LINE = 64
# `_gather` prefetches the row that it will copy this many rows later.
_AHEAD = 6


class AllLayers(NamedTuple):
    network: Layers
    critic: CompiledCritic


class Inputs(NamedTuple):
    network: Array
    critic: Array
    mask: Array


class Outputs(NamedTuple):
    logits: Array
    contexts: Array
    values: Array


class Scratch(NamedTuple):
    """One thread's working arrays, which keep the forward pass's results for the backward pass."""

    inputs: Inputs
    no_memory: Array
    activations: Activations
    hidden: Array
    outputs: Outputs
    grad_outputs: Outputs
    grad_activations: Activations
    grad_hidden: Array
    probs: Array


class Coefficients(NamedTuple):
    clip: float
    value_loss: float
    entropy: float


class Outcomes(NamedTuple):
    """What the loss reads beside the network's outputs.

    The first three fields are whole columns of the buffer. The others have an entry for each row of
    the minibatch, and its weights add up to 1.
    """

    action: Array
    old_log_prob: Array
    target: Array
    rows: Array
    advantage: Array
    weight: Array


@kernel
def through_plain_loss(
    packed: AllLayers,
    weights: AllLayers,
    columns: Inputs,
    outcomes: Outcomes,
    coefficients: Coefficients,
    first: int,
    last: int,
    scratch: Scratch,
    sums: AllLayers,
    terms: Array,
) -> None:
    """Add the gradients of rows `first` to `last` to `sums`, and their loss to `terms`.

    It takes a tile of rows at a time, so that the activations are still in the CPU's cache for the
    backward pass.
    """
    (logits, _, values), (grad_logits, grad_contexts, grad_values) = (
        scratch.outputs,
        scratch.grad_outputs,
    )
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        rows = outcomes.rows[start : start + count]
        for row in rows:  # Without prefetching, the loss would wait for each of these in turn.
            prefetch(outcomes.action[row:], 0)
            prefetch(outcomes.old_log_prob[row:], 0)
            prefetch(outcomes.target[row:], 0)
        forward_pass(packed, columns, rows, scratch)
        _back_through_loss(
            coefficients, outcomes, start, logits[:count], values, scratch.inputs.mask,
            scratch.probs, grad_logits, grad_contexts, grad_values, terms,
        )  # fmt: skip
        backward_pass(weights, count, scratch, sums)


@kernel
def through_critic_and_loss(
    packed: CompiledCritic,
    weights: CompiledCritic,
    outputs: tuple[Array, ...],
    columns: tuple[Array, Array],
    outcomes: Outcomes,
    coefficients: Coefficients,
    scratch: tuple[Array, Array, Array],
    sums: CompiledCritic,
    gradients: tuple[Array, ...],
    terms: Array,
) -> None:
    """Do what `through_plain_loss` does, but start at a network's `outputs` and end there.

    `outputs` and their `gradients` are the minibatch's logits and contexts. `columns` are its
    critic's inputs and masks.
    """
    (logits, contexts), (grad_logits, grad_contexts) = outputs, gradients
    (critic_inputs, mask), (hidden, values, probs) = columns, scratch
    for start in range(0, len(logits), TILE):
        rows, count = slice(start, start + TILE), min(TILE, len(logits) - start)
        value, grad_value = values[0][:count], values[1][:count]
        run_critic(packed, contexts[rows], critic_inputs[rows], hidden[:1], value)
        _back_through_loss(
            coefficients, outcomes, start, logits[rows], value, mask[rows],
            probs, grad_logits[rows], grad_contexts[rows], grad_value, terms,
        )  # fmt: skip
        _back_through_critic(
            weights, contexts[rows], critic_inputs[rows], hidden[:1],
            grad_value, hidden[1], sums, grad_contexts[rows],
        )  # fmt: skip


@kernel
def forward_pass(packed: AllLayers, columns: Inputs, rows: Array, scratch: Scratch) -> None:
    (inputs, critic_inputs, mask), (logits, contexts, values) = scratch.inputs, scratch.outputs
    _gather(columns.network, rows, inputs)
    _gather(columns.critic, rows, critic_inputs)
    _gather(columns.mask, rows, mask)
    count, activations = len(rows), scratch.activations
    run_animals(
        packed.network,
        inputs[:count],
        scratch.no_memory,
        mask[:count],
        activations,
        logits[:count],
        contexts[:count],
    )
    run_critic(
        packed.critic, contexts[:count], critic_inputs[:count], scratch.hidden, values[:count]
    )


@kernel
def backward_pass(weights: AllLayers, count: int, scratch: Scratch, sums: AllLayers) -> None:
    (inputs, critic_inputs, mask), contexts = scratch.inputs, scratch.outputs.contexts[:count]
    grad_logits, grad_contexts, grad_values = scratch.grad_outputs
    _back_through_critic(
        weights.critic, contexts, critic_inputs[:count], scratch.hidden,
        grad_values[:count], scratch.grad_hidden, sums.critic, grad_contexts[:count],
    )  # fmt: skip
    _back_through_animals(
        weights.network, inputs[:count], mask[:count], scratch.activations, contexts,
        grad_logits[:count], grad_contexts[:count], scratch.grad_activations, sums.network,
    )  # fmt: skip


@compiled
def _back_through_loss(
    coefficients: Coefficients,
    outcomes: Outcomes,
    start: int,
    logits: Array,
    values: Array,
    mask: Array,
    probs: Array,
    grad_logits: Array,
    grad_context: Array,
    grad_value: Array,
    terms: Array,
) -> None:
    """Fill the loss's gradients by logits and values, for the minibatch's rows from `start` on.

    It adds the loss and its terms to `terms`, in the order of TERMS.
    """
    clip, of_value, of_entropy = coefficients
    clear(grad_logits[: len(logits)])
    clear(grad_context[: len(logits)])
    for row in range(len(logits)):
        stored = outcomes.rows[start + row]
        chosen, old_log_prob = outcomes.action[stored], outcomes.old_log_prob[stored]
        advantage, weight = outcomes.advantage[start + row], outcomes.weight[start + row]
        clear(probs)
        highest, total = weigh(logits[row], mask[row], probs)
        shift, entropy = highest + math.log(total), 0.0
        rest = legal = as_bits(mask[row], ACTIONS)
        while rest:
            action, rest = lowest_bit(rest), rest & (rest - 1)
            entropy -= probs[action] * (logits[row, action] - shift)
        log_ratio = np.float64(np.float32(logits[row, chosen] - shift) - old_log_prob)
        ratio = math.exp(log_ratio)
        clipped = min(max(ratio, 1 - clip), 1 + clip)
        gain = min(advantage * ratio, advantage * clipped)
        error = np.float64(values[row, 0] - outcomes.target[stored])
        loss = of_value * error * error - gain - of_entropy * entropy
        approx_kl, is_clipped = ratio - 1.0 - log_ratio, 1.0 * (ratio != clipped)
        figures = loss, -gain, error * error, entropy, approx_kl, is_clipped
        for at, figure in enumerate(figures):
            terms[at] += weight * figure

        grad_value[row, 0] = weight * of_value * 2 * error
        grad_log_prob = -gain if gain == advantage * ratio else 0.0
        while legal:
            action, legal = lowest_bit(legal), legal & (legal - 1)
            of_gain = grad_log_prob * ((action == chosen) - probs[action])
            of_bonus = of_entropy * probs[action] * (logits[row, action] - shift + entropy)
            grad_logits[row, action] = weight * (of_gain + of_bonus)


@compiled
def _back_through_critic(
    weights: CompiledCritic,
    contexts: Array,
    critic_inputs: Array,
    scratch: Array,
    grad_value: Array,
    back: Array,
    sums: CompiledCritic,
    grad_context: Array,
) -> None:
    """Add the critic's gradients to `sums`, and those by its contexts to `grad_context`."""
    wide, read = contexts.shape[1], contexts.shape[1] + critic_inputs.shape[1]
    for start in range(0, len(grad_value), TILE):
        rows = slice(start, start + TILE)
        count = len(grad_value[rows])
        hidden, grad_hidden = scratch[start // TILE][:count], back[:count]
        _add_layer_gradient(sums.value, hidden, grad_value[rows])
        _set_product(grad_hidden, grad_value[rows], weights.value)
        through_relu(grad_hidden, hidden)
        _add_product(sums.hidden[:wide], contexts[rows].T, grad_hidden)
        _add_product(sums.hidden[wide:read], critic_inputs[rows].T, grad_hidden)
        _add_bias_gradient(sums.hidden, grad_hidden)
        _add_product(grad_context[rows], grad_hidden, weights.hidden[:, :wide])


@compiled
def _back_through_animals(
    weights: Layers,
    inputs: Array,
    mask: Array,
    scratch: Activations,
    contexts: Array,
    grad_logits: Array,
    grad_context: Array,
    back: Activations,
    sums: Layers,
) -> None:
    """Add the network's gradients to `sums`. It uses `grad_context` up as scratch space."""
    wide, playable = contexts.shape[1], back.playable
    for start in range(0, len(inputs), TILE):
        rows, size, tile = slice(start, start + TILE), min(TILE, len(inputs) - start), start // TILE
        count = find_playable(mask[rows], playable)
        cards, scored = back.cards[0][:count], back.scored[0][:count]
        offered, shift = back.offered[0][:count], back.shift[0][:size]
        context, table, pooled = grad_context[rows], back.table[0][:size], back.pooled[0][:size]
        each, others = back.each[0][: ANIMALS * size], grad_logits[rows, PASS:]

        for at in range(count):
            scores, animal = grad_logits[start + playable[at, 0]], playable[at, 1]
            cards[at, 0], cards[at, 1] = scores[animal], scores[HIDE + animal]
        _add_layer_gradient(sums.lay_and_hide, scratch.scored[tile][:count], cards)
        _set_product(scored, cards, weights.lay_and_hide)
        through_relu(scored, scratch.scored[tile])
        _add_product(sums.judge_animal[:-1], scratch.offered[tile][:count].T, scored)
        _set_product(offered, scored, weights.judge_animal)
        clear(shift)
        for at in range(count):
            add_to(shift[playable[at, 0]], scored[at])

        _add_layer_gradient(sums.context_to_animal, contexts[rows], shift)
        _add_layer_gradient(sums.other_actions, contexts[rows], others)
        _add_product(context, shift, weights.context_to_animal)
        _add_product(context, others, weights.other_actions)
        through_relu(context, contexts[rows])
        _add_product(sums.combine[:wide], scratch.table[tile][:size].T, context)
        _add_layer_gradient(sums.combine[wide:], scratch.pooled[tile][:size], context)

        _set_product(table, context, weights.combine[:, :wide])
        through_relu(table, scratch.table[tile])
        used = columns_in_use(inputs[rows, OF_ANIMALS:])
        _add_product(sums.read_table[:used], inputs[rows, OF_ANIMALS : OF_ANIMALS + used].T, table)
        _add_bias_gradient(sums.read_table, table)

        _set_product(pooled, context, weights.combine[:, wide:])
        add_up(pooled, shift, POOLING)
        for animal in range(ANIMALS):
            copy(each[animal * size : (animal + 1) * size], shift)
        for at in range(count):
            add_to(each[playable[at, 1] * size + playable[at, 0]], offered[at])
        through_relu(each, scratch.each[tile])
        for animal in range(ANIMALS):
            figures = inputs[rows, animal * PER_ANIMAL : (animal + 1) * PER_ANIMAL]
            _add_product(
                sums.read_animal[:-1], figures.T, each[animal * size : (animal + 1) * size]
            )
        add_up(each, shift, 1.0)
        _add_bias_gradient(sums.read_animal, shift)


@compiled
def _gather(column: Array, rows: Array, out: Array) -> None:
    """Set `out = column[rows]`, with prefetching, since the CPU cannot foresee shuffled rows."""
    for at in range(len(rows)):
        later = column[rows[min(at + _AHEAD, len(rows) - 1)]]
        for offset in range(0, later.nbytes + CACHE_LINE, CACHE_LINE):
            prefetch(later, offset)
        copy(out[at], column[rows[at]])


@compiled
def _add_product(total: Array, left: Array, right: Array) -> None:
    multiply(total, total, left, right, LINEAR)


@compiled
def _set_product(out: Array, left: Array, right: Array) -> None:
    clear(out)
    _add_product(out, left, right)


@compiled
def _add_bias_gradient(sums: Array, gradient: Array) -> None:
    for row in range(len(gradient)):
        add_to(sums[-1], gradient[row])


@compiled
def _add_layer_gradient(sums: Array, inputs: Array, gradient: Array) -> None:
    _add_product(sums[:-1], inputs.T, gradient)
    _add_bias_gradient(sums, gradient)

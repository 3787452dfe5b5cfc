"""The backward passes of `animals` and of the critic, compiled. Tests hold them to autograd's.

`weights` are as torch has them, outputs × inputs. `sums` are laid out as the forward pass has its
layers, and gain each tile's gradients. `back` holds the gradients of the activations.
"""

from dackel_agents._neural import POOLING, TILE, Activations, Layers
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, HIDE, PASS
from dackel_env._jit.compiler import compiled, kernel
from dackel_env._jit.intrinsics import clear
from dackel_env._jit.vectors import LINEAR, add_up, multiply, through_relu

from .critic import CompiledCritic


@compiled
def _add_product(total: Array, left: Array, right: Array) -> None:
    multiply(total, total, left, right, LINEAR)


@compiled
def _set_product(out: Array, left: Array, right: Array) -> None:
    clear(out)
    _add_product(out, left, right)


@compiled
def _learn(sums: Array, inputs: Array, gradient: Array, ones: Array) -> None:
    _add_product(sums[:-1], inputs.T, gradient)
    _add_product(sums[-1:], ones, gradient)


@kernel
def back_through_critic(
    weights: CompiledCritic,
    contexts: Array,
    critic_inputs: Array,
    room: Array,
    by_value: Array,
    back: Array,
    ones: Array,
    sums: CompiledCritic,
    by_context: Array,
) -> None:
    """It adds to `by_context`."""
    wide = contexts.shape[1]
    for start in range(0, len(by_value), TILE):
        rows = slice(start, start + TILE)
        count = len(by_value[rows])
        hidden, by_hidden = room[start // TILE][:count], back[:count]
        _learn(sums.value, hidden, by_value[rows], ones)
        _set_product(by_hidden, by_value[rows], weights.value)
        through_relu(by_hidden, hidden)
        _add_product(sums.hidden[:wide], contexts[rows].T, by_hidden)
        _learn(sums.hidden[wide:], critic_inputs[rows], by_hidden, ones)
        _add_product(by_context[rows], by_hidden, weights.hidden[:, :wide])


@compiled
def _fetch(by_logit: Array, by_context: Array, back: Activations) -> None:
    """The gradients of a tile's outputs. Those of its spare places are zero."""
    cards, others, context = back.cards[0], back.others[0], back.context[0]
    clear(cards)
    clear(others)
    clear(context)
    for place in range(min(TILE, len(by_logit))):
        for animal in range(ANIMALS):
            cards[animal * TILE + place, 0] = by_logit[place, animal]
            cards[animal * TILE + place, 1] = by_logit[place, HIDE + animal]
        for action in range(PASS, ACTIONS):
            others[place, action - PASS] = by_logit[place, action]
        for unit in range(context.shape[1]):
            context[place, unit] = by_context[place, unit]


@kernel
def back_through_animals(
    weights: Layers,
    room: Activations,
    by_logit: Array,
    by_context: Array,
    back: Activations,
    ones: Array,
    sums: Layers,
) -> None:
    wide = by_context.shape[1]
    cards, others, context, table = back.cards[0], back.others[0], back.context[0], back.table[0]
    judged, shift, pooled, each = back.judged[0], back.shift[0], back.pooled[0], back.each[0]
    for start in range(0, len(by_logit), TILE):
        tile = start // TILE
        _fetch(by_logit[start:], by_context[start:], back)

        _learn(sums.lay_and_hide, room.judged[tile], cards, ones)
        _set_product(judged, cards, weights.lay_and_hide)
        through_relu(judged, room.judged[tile])
        _add_product(sums.judge_animal[:-1], room.each[tile].T, judged)
        add_up(judged, shift, 1.0)

        _learn(sums.context_to_animal, room.context[tile], shift, ones)
        _learn(sums.other_actions, room.context[tile], others, ones)
        _add_product(context, shift, weights.context_to_animal)
        _add_product(context, others, weights.other_actions)
        through_relu(context, room.context[tile])
        _add_product(sums.combine[:wide], room.table[tile].T, context)
        _learn(sums.combine[wide:], room.pooled[tile], context, ones)

        _set_product(table, context, weights.combine[:, :wide])
        through_relu(table, room.table[tile])
        _learn(sums.read_table, room.table_inputs[tile], table, ones)

        _set_product(pooled, context, weights.combine[:, wide:])
        add_up(pooled, shift, POOLING)
        for at in range(0, ANIMALS * TILE, TILE):
            one = slice(at, at + TILE)
            multiply(each[one], shift, judged[one], weights.judge_animal, LINEAR)
        through_relu(each, room.each[tile])
        _add_product(sums.read_animal[:-1], room.animal_inputs[tile].T, each)
        add_up(each, shift, 1.0)
        _add_product(sums.read_animal[-1:], ones, shift)

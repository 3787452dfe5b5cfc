"""Self-play PPO in JAX, for several seeds at once. The trained agents then play against `racer`.

With --memory, the dice are shown in glimpses, and the network has a GRU to add them up.

usage: python examples/jax_ppo.py [--full] [--memory]
"""

import sys
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax import numpy as jnp

import dackel_agents
import dackel_env.jax
from dackel_env import Phase, view

FULL, MEMORY = "--full" in sys.argv, "--memory" in sys.argv
SEEDS, UPDATES = (0, 1), 500
GAMES, MOVES, MINIBATCHES = 512, 32, 16
WIDE, NARROW, MEMORY_UNITS = 64, 24, 4 if MEMORY else 0
LEARNING_RATE, ENTROPY = (5e-3, 1e-4), (0.06, 0.005)
CLIP, GAE_LAMBDA, MAX_GRAD_NORM = 0.2, 0.6, 0.5

SEATS, ANIMALS, JOKER = 2, 9, 2
env = dackel_env.jax.Env(num_players=SEATS, glimpse=MEMORY, reward="shaped", autoreset=True)


# The network. Its inputs may have any number of leading axes.


def inputs_of(observation):
    """Return some figures for each animal, and some for the table."""
    seen = {name: field.astype(np.float32) for name, field in view(observation).items()}
    owned, laid = seen["owned"][..., :SEATS, :], seen["laid"][..., :SEATS, :]
    animals = [seen["dice_recalled"] - laid.sum(-2), seen["dice_recalled"]]
    animals += [seen["hand"], seen["hand_recalled"], *jnp.unstack(owned - laid, axis=-2)]
    animals += jnp.unstack(laid, axis=-2)
    counts = [seen["owed"], seen["hand_ticks"] / 4, seen["dice_ticks"] / 4, seen["start_seat"]]
    table = [seen["phase"][..., None] == jnp.arange(4), jnp.stack(counts, -1), seen["specials"] / 2]
    table += [laid.sum(-1) / 4, (seen["cards_left"][..., :SEATS] - laid.sum(-1)) / 8 - 1]
    table += [seen[name][..., :SEATS] for name in ("passed", "hidden")]
    table += [seen["special_count"][..., :SEATS] / 2]
    return jnp.stack(animals, -1), jnp.concatenate(table, -1)


def secrets_of(state):
    """Tell the critic how each seat's round is really going, from the mover's seat on."""
    table = view(env.table(state))
    snake, owner = table["snake_animal"][: 10 * SEATS] - 1, table["snake_seat"][: 10 * SEATS] - 1
    same_so_far = jnp.tril(snake[:, None] == snake).sum(-1)
    is_bare = same_so_far > (snake[:, None] == table["dice"]).sum(-1)
    owns = owner == jnp.arange(SEATS)[:, None]
    is_safe = (owns & is_bare).sum(-1) <= table["specials"][:SEATS, JOKER]
    animals = jnp.arange(ANIMALS)[:, None]
    dice, laid = (animals == table["dice"]).sum(-1), (animals == snake).sum(-1)
    hands = table["hand"][:SEATS] * (1 - table["passed"][:SEATS, None])
    playable = jnp.minimum(hands, (dice - laid).clip(0))
    recalled = jnp.minimum(playable, (table["dice_recalled"][:SEATS] - laid).clip(0))
    gains = jnp.stack([owns.sum(-1), playable.sum(-1), recalled.sum(-1)], -1) / 4
    secrets = jnp.where(is_safe[:, None], gains, -0.5)
    return jnp.roll(secrets, -state.current_player, 0).ravel()


def new_weights(key):
    per_animal, of_table = 4 + 2 * SEATS, 11 + 5 * SEATS
    layers = {  # Each has its inputs, its outputs, and the scale of its first weights.
        "animal": (per_animal + MEMORY_UNITS, NARROW, 1.4),
        "context": (of_table + NARROW, WIDE, 1.4),
        "context_to_animal": (WIDE, NARROW, 1),
        "animal_again": (NARROW, NARROW, 1),
        "lay_and_hide": (NARROW, 2, 0.1),
        "other_actions": (WIDE, 5, 0.1),
        "critic": (WIDE + 3 * SEATS, WIDE, 1.4),
        "values": (WIDE, SEATS, 0.1),
    }
    if MEMORY:
        layers["gru"] = (2 + MEMORY_UNITS, 2 * MEMORY_UNITS, 1)
    keys = jax.random.split(key, len(layers))
    return {
        name: (scale * jax.random.normal(key, (inputs, outputs)) / inputs**0.5, jnp.zeros(outputs))
        for key, (name, (inputs, outputs, scale)) in zip(keys, layers.items(), strict=True)
    }


def layer(weights, *inputs):
    matrix, bias = weights
    return jnp.concatenate(inputs, -1) @ matrix + bias


def remember(weights, memory, observation):
    """Update a seat's memory, animals × units, by a minimal GRU that all animals share."""
    if not MEMORY:
        return memory
    seen = view(observation)
    glimpse = seen["dice_recalled"]
    is_new_round = (seen["phase"] <= Phase.DICE_LOOK) & (seen["dice_ticks"] <= 1)
    news = jnp.stack(jnp.broadcast_arrays(glimpse, is_new_round[..., None]), -1)
    gate, candidate = jnp.split(layer(weights["gru"], news, memory), 2, -1)
    return memory + jax.nn.sigmoid(gate - 2) * (candidate - memory)


def policy(weights, memory, observation, mask):
    """Return the log-probabilities, and a context for the critic. All animals share a network."""
    animals, table = inputs_of(observation)
    animals = jax.nn.relu(layer(weights["animal"], animals, memory))
    context = jax.nn.relu(layer(weights["context"], table, animals.mean(-2)))
    from_context = layer(weights["context_to_animal"], context)[..., None, :]
    animals = jax.nn.relu(layer(weights["animal_again"], animals) + from_context)
    lay, hide = jnp.unstack(layer(weights["lay_and_hide"], animals), axis=-1)
    logits = jnp.concatenate([lay, hide, layer(weights["other_actions"], context)], -1)
    return jax.nn.log_softmax(jnp.where(mask, logits, -1e9)), context


def critic(weights, context, secrets):
    """Return the value of every seat, counted from the mover."""
    return layer(weights["values"], jax.nn.relu(layer(weights["critic"], context, secrets)))


def sample(log_probs, uniform):
    """Choose by one random number. On a CPU, that is far faster than `jax.random.categorical`."""
    probs = jnp.exp(log_probs)
    cumulative = jnp.where(probs > 0, probs.cumsum(-1), -1)
    return (cumulative >= (uniform * cumulative.max(-1))[..., None]).argmax(-1)


# Playing and learning, written for one game and one seed


class Move(NamedTuple):
    seat: jax.Array
    observation: jax.Array
    mask: jax.Array
    secrets: jax.Array
    action: jax.Array
    log_prob: jax.Array
    values: jax.Array
    rewards: jax.Array
    ends_game: jax.Array


def play(weights, game, uniform):
    """Make one move. A game is its state and a memory for each seat."""
    state, memories = game
    seat, observation, mask = state.current_player, state.observation, state.legal_action_mask
    memory, secrets = remember(weights, memories[seat], observation), secrets_of(state)
    log_probs, context = policy(weights, memory, observation, mask)
    action, values = sample(log_probs, uniform), jnp.roll(critic(weights, context, secrets), seat)
    state = env.step(state, action)
    ends_game = state.terminated | state.truncated
    outcome = action, log_probs[action], values, state.rewards, ends_game
    move = Move(seat, observation, mask, secrets, *outcome)
    return (state, carried_on(memories, memory, move)), move


def carried_on(memories, memory, move):
    """Store the mover's new memory, or clear all memories at the end of a game."""
    is_mover = jnp.arange(SEATS)[:, None, None] == move.seat
    return jnp.where(move.ends_game, 0, jnp.where(is_mover, memory, memories))


def rollout(weights, game, uniforms):
    """Return the game some moves later, the moves, and each seat's λ-return after each of them."""

    def earlier(outlook, move):
        returns = move.rewards + jnp.where(move.ends_game, 0, outlook)
        return GAE_LAMBDA * returns + (1 - GAE_LAMBDA) * move.values, returns

    game, moves = jax.lax.scan(lambda *args: play(weights, *args), game, uniforms)
    last_values = play(weights, game, uniforms[0])[1].values  # This move is thrown away.
    return game, moves, jax.lax.scan(earlier, last_values, moves, reverse=True)[1]


def replay(weights, memories, moves):
    """Compute the movers' memories of one game again, so that gradients flow through them."""

    def later(memories, move):
        memory = remember(weights, memories[move.seat], move.observation)
        return carried_on(memories, memory, move), memory

    return jax.lax.scan(later, memories, moves)[1]


def loss(weights, entropy_weight, first_memories, moves, returns):
    memory = jax.vmap(replay, (None, 0, 0))(weights, first_memories, moves)
    log_probs, context = policy(weights, memory, moves.observation, moves.mask)
    from_mover = (moves.seat[..., None] + jnp.arange(SEATS)) % SEATS
    returns, old_values = (jnp.take_along_axis(x, from_mover, -1) for x in (returns, moves.values))
    advantage = jax.nn.standardize((returns - old_values)[..., 0], axis=None)
    log_prob = (log_probs * jax.nn.one_hot(moves.action, env.num_actions)).sum(-1)
    ratio = jnp.exp(log_prob - moves.log_prob)
    objective = jnp.minimum(advantage * ratio, advantage * ratio.clip(1 - CLIP, 1 + CLIP))
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    value_loss = jnp.square(critic(weights, context, moves.secrets) - returns).mean()
    return value_loss - (objective + entropy_weight * entropy).mean()


def train(seeds, updates):
    """Yield the weights after each update, with an axis for the seeds in front."""
    learning_rate = optax.linear_schedule(*LEARNING_RATE, updates * MINIBATCHES)
    entropy_weight = optax.linear_schedule(*ENTROPY, updates)
    optimizer = optax.chain(optax.clip_by_global_norm(MAX_GRAD_NORM), optax.adam(learning_rate))

    def start(seed):
        for_weights, for_deals, key = jax.random.split(jax.random.key(seed), 3)
        weights = new_weights(for_weights)
        states = jax.vmap(env.init)(jax.random.split(for_deals, GAMES))
        memories = jnp.zeros((GAMES, SEATS, ANIMALS, MEMORY_UNITS))
        return weights, optimizer.init(weights), (states, memories), key

    def update(run, number):
        def descend(learner, minibatch):
            weights, moments = learner
            gradients = jax.grad(loss)(weights, entropy_weight(number), *minibatch)
            changes, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(weights, changes), moments), None

        weights, moments, games, key = run
        uniforms = jax.random.uniform(jax.random.fold_in(key, number), (GAMES, MOVES))
        later_games, moves, returns = jax.vmap(rollout, (None, 0, 0))(weights, games, uniforms)
        # A minibatch holds whole games, which are independent and so need no shuffle.
        minibatches = jax.tree.map(
            lambda x: x.reshape(MINIBATCHES, GAMES // MINIBATCHES, *x.shape[1:]),
            (games[1], moves, returns),
        )
        (weights, moments), _ = jax.lax.scan(descend, (weights, moments), minibatches)
        return weights, moments, later_games, key

    runs = jax.jit(jax.vmap(start))(jnp.asarray(seeds))
    update_all = jax.jit(jax.vmap(update, (0, None)))
    for number in range(updates):
        runs = update_all(runs, number)
        yield runs[0]


# The tournament


@jax.jit
def decide(weights, memory, observation, mask):
    memory = remember(weights, memory, observation)
    return memory, jnp.exp(policy(weights, memory, observation, mask)[0])


def agent_of(all_weights, index):
    """Return a function that makes the agent of one of the seeds, as a tournament takes it."""
    weights = jax.tree.map(lambda x: x[index], all_weights)

    def step(memory, turns):
        return decide(weights, memory, turns.observation, turns.action_mask)

    no_memory = np.zeros((ANIMALS, MEMORY_UNITS), np.float32)
    return lambda: dackel_agents.RecurrentAgent(step, no_memory, batch_size=GAMES)


if __name__ == "__main__":
    *_, weights = train(SEEDS, UPDATES if FULL else 2)
    agents = {f"seed {seed}": agent_of(weights, index) for index, seed in enumerate(SEEDS)}
    result = dackel_agents.tournament(
        agents, field="racer", games=10_000 if FULL else 50, num_players=SEATS, glimpse=MEMORY
    )
    for agent in result.summary["agents"]:
        print(f"The network of {agent['name']} wins {agent['win_share']:.1%} against racer.")
    if FULL:
        assert all(agent["ci95"][0] > 0.5 for agent in result.summary["agents"])

"""A gated memory in JAX on a memory task, which `io_callback` steps from within a compiled loop.

usage: python examples/jax_memory.py [--full]
"""

import sys
import tempfile

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.experimental import io_callback

import dackel_env
import dackel_train

UPDATES = 600 if "--full" in sys.argv else 5
# No game of this task takes more than 9 of the learner's decisions.
GAMES, MOVES, UNITS, ACTIONS = 256, 9, 48, 23

games = gymnasium.make_vec("dackel_agents:dackel/MemoryEasy-v0", GAMES)
games.reset(seed=0)
INPUTS = games.single_observation_space.shape[0]
SEEN = (
    jax.ShapeDtypeStruct((GAMES, INPUTS), np.float32),
    jax.ShapeDtypeStruct((GAMES, ACTIONS), bool),
)
PAID = jax.ShapeDtypeStruct((GAMES,), np.float32), jax.ShapeDtypeStruct((GAMES,), bool)


def reset():
    return games.reset()[0], games.action_masks()


def step(actions):
    features, rewards, terminated, truncated, _ = games.step(np.asarray(actions))
    return (features, games.action_masks()), (rewards.astype(np.float32), terminated | truncated)


def spread_of_features():
    """Most features vary far less than their range, so the network reads them standardized."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(32):
        rows.append(step((games.action_masks() * rng.uniform(1, 2, SEEN[1].shape)).argmax(1))[0][0])
    rows = np.concatenate(rows)
    return rows.mean(0), np.where(
        np.ptp(rows, axis=0), np.maximum(rows.std(0), np.ptp(rows, axis=0) / 4), 1
    )


MEAN, SPREAD = spread_of_features()


def new_weights(key):
    shapes = {"read": (INPUTS, 2 * UNITS), "keep": (UNITS, 2 * UNITS)}
    shapes |= {"judge": (INPUTS + UNITS, UNITS), "head": (UNITS, ACTIONS + 1)}
    draw, keys = jax.nn.initializers.lecun_normal(), jax.random.split(key, len(shapes))
    return {name: draw(key, shape) for key, (name, shape) in zip(keys, shapes.items(), strict=True)}


@jax.jit
def network(weights, state, features, mask):
    """The next state, the log-probabilities and a value. The gate starts out keeping most of it."""
    inputs = (features - MEAN) / SPREAD
    gate, news = jnp.split(inputs @ weights["read"] + state @ weights["keep"], 2, -1)
    state += jax.nn.sigmoid(gate - 1) * (jnp.tanh(news) - state)
    outputs = jax.nn.relu(jnp.hstack([inputs, 4 * state]) @ weights["judge"]) @ weights["head"]
    return state, jax.nn.log_softmax(jnp.where(mask, outputs[:, 1:], -1e9)), outputs[:, 0]


def play(weights, key):
    """One game in each slot. Callbacks have no gradient, so the loss runs the network again."""

    def move(carry, key):
        state, seen, is_on = carry
        state, log_probs, _ = network(weights, state, *seen)
        actions = jax.random.categorical(key, log_probs)
        # `ordered` keeps the calls in sequence, which an environment with a state needs.
        following, (rewards, is_over) = io_callback(step, (SEEN, PAID), actions, ordered=True)
        return (state, following, is_on & ~is_over), (seen, actions, rewards * is_on, is_on)

    start = jnp.zeros((GAMES, UNITS)), io_callback(reset, SEEN, ordered=True), jnp.ones(GAMES, bool)
    return jax.lax.scan(move, start, jax.random.split(key, MOVES))[1]


def loss(weights, seen, actions, rewards, is_on):
    def move(state, seen):
        state, *outputs = network(weights, state, *seen)
        return state, outputs

    log_probs, values = jax.lax.scan(move, jnp.zeros((GAMES, UNITS)), seen)[1]
    advantage = rewards.sum(0) - values
    chosen = jnp.take_along_axis(log_probs, actions[..., None], -1)[..., 0]
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    terms = 0.25 * advantage**2 - chosen * jax.lax.stop_gradient(advantage) - 0.02 * entropy
    return terms.mean(where=is_on)


optimizer = optax.adam(optax.linear_schedule(1e-2, 1e-4, UPDATES))


def update(carry, key):
    weights, moments = carry
    changes, moments = optimizer.update(jax.grad(loss)(weights, *play(weights, key)), moments)
    return (optax.apply_updates(weights, changes), moments), None


first, rest = jax.random.split(jax.random.key(0))
weights = new_weights(first)
(weights, _), _ = jax.lax.scan(
    update, (weights, optimizer.init(weights)), jax.random.split(rest, UPDATES)
)


class Trained:
    """It keeps a state for each slot, and pads the rows to a few sizes, since each compiles."""

    def __init__(self):
        self.states = np.zeros((0, UNITS), np.float32)

    def act(self, turns):
        missing = max(turns.slot.max() + 1 - len(self.states), 0)
        self.states = np.pad(self.states, [(0, missing), (0, 0)])
        self.states[turns.slot[turns.first]] = 0
        rows = np.resize(np.arange(len(turns)), -(-len(turns) // 2048) * 2048)
        seen = dackel_env.features(turns.observation)[rows], turns.action_mask[rows]
        states, log_probs, _ = network(weights, self.states[turns.slot[rows]], *seen)
        self.states[turns.slot] = np.asarray(states)[: len(turns)]
        return np.asarray(log_probs)[: len(turns)].argmax(1)


with tempfile.TemporaryDirectory() as folder:
    scores = dackel_train.memory_benchmark(out=folder, agent=Trained)["scores"]
row = next(row for row in scores if row["network"] == "Trained")
print(f"On {row['task']} it wins {row['win_share']:.1%}, which is a score of {row['score']:.2f}.")
if "--full" in sys.argv:
    assert row["score"] > 0.5

"""A peer for training speed: PPO on Pgx's Leduc poker, which XLA compiles from deal to update.

Its batches have the default sizes of our trainer, and its network about as many weights as ours.
It stands for speed alone: nothing checks what it learns. It prints the decisions that it learns
from in a second, without the time to compile.

usage: python benchmarks/xla_peer.py [SECONDS]
"""

import sys
import time
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import optax
import pgx
from jax import Array, lax, random
from jax import numpy as jnp
from pgx.experimental import auto_reset

GAMES, MOVES, MINIBATCH = 256, 64, 1024
HIDDEN = (128, 128)
CLIP, GAE_LAMBDA, ENTROPY = 0.2, 0.7, 0.02

LEDUC = pgx.make("leduc_holdem")
ADAM = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))

Layers = list[dict[str, Array]]


class Learner(NamedTuple):
    layers: Layers
    adam: Any


class Decisions(NamedTuple):
    observation: Array
    legal: Array
    action: Array
    log_prob: Array
    value: Array


def new_layers(key: Array, widths: list[int]) -> Layers:
    initial = jax.nn.initializers.lecun_normal()
    return [
        {"weight": initial(random.fold_in(key, depth), shape), "bias": jnp.zeros(shape[1])}
        for depth, shape in enumerate(pairwise(widths))
    ]


def policy_and_value(layers: Layers, observation: Array, legal: Array) -> tuple[Array, Array]:
    """The last layer has a logit for each action, and then the value."""
    signal = jnp.float32(observation)
    for depth, layer in enumerate(layers):
        signal = (jax.nn.relu(signal) if depth else signal) @ layer["weight"] + layer["bias"]
    return jax.nn.log_softmax(jnp.where(legal, signal[:, :-1], -1e9)), signal[:, -1]


def of_action(log_probs: Array, action: Array) -> Array:
    return log_probs[jnp.arange(len(action)), action]


def collect(layers: Layers, games: Any, key: Array) -> tuple[Any, tuple[Decisions, Array, Array]]:
    """The games afterwards, and moves × games of decisions, rewards and ends."""
    step_all = jax.vmap(auto_reset(LEDUC.step, LEDUC.init))

    def move(before: Any, key: Array) -> tuple[Any, tuple[Decisions, Array, Array]]:
        for_policy, for_cards = random.split(key)
        seen = before.observation, before.legal_action_mask
        log_probs, value = policy_and_value(layers, *seen)
        action = random.categorical(for_policy, log_probs)
        after = step_all(before, action, random.split(for_cards, GAMES))
        decisions = Decisions(*seen, action, of_action(log_probs, action), value)
        return after, (decisions, of_action(after.rewards, before.current_player), after.terminated)

    return lax.scan(move, games, random.split(key, MOVES))


def returns_of(values: Array, rewards: Array, ends: Array) -> Array:
    """λ-returns. The seats take turns, so what follows a move counts against its maker."""

    def earlier(outlook: Array, move: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        value, reward, ended = move
        earned = reward - jnp.where(ended, 0, outlook)
        return GAE_LAMBDA * earned + (1 - GAE_LAMBDA) * value, earned

    return lax.scan(earlier, values[-1], (values, rewards, ends), reverse=True)[1]


def ppo_loss(layers: Layers, old: Decisions, returns: Array) -> Array:
    log_probs, value = policy_and_value(layers, old.observation, old.legal)
    advantage = jax.nn.standardize(returns - old.value)
    ratio = jnp.exp(of_action(log_probs, old.action) - old.log_prob)
    objective = jnp.minimum(advantage * ratio, advantage * jnp.clip(ratio, 1 - CLIP, 1 + CLIP))
    entropy = -jnp.sum(jnp.exp(log_probs) * log_probs, axis=1)
    return jnp.mean(jnp.square(returns - value) - objective - ENTROPY * entropy)


def descend(learner: Learner, minibatch: tuple[Decisions, Array]) -> tuple[Learner, None]:
    steps, adam = ADAM.update(jax.grad(ppo_loss)(learner.layers, *minibatch), learner.adam)
    return Learner(optax.apply_updates(learner.layers, steps), adam), None


@jax.jit
def update(learner: Learner, games: Any, number: int) -> tuple[Learner, Any]:
    """One rollout, and one pass over it in shuffled minibatches."""
    for_play, for_order = random.split(random.key(number))
    games, (decisions, rewards, ends) = collect(learner.layers, games, for_play)
    moves, columns = jnp.divmod(random.permutation(for_order, MOVES * GAMES), GAMES)
    minibatches = jax.tree.map(
        lambda field: field[moves, columns].reshape(-1, MINIBATCH, *field.shape[2:]),
        (decisions, returns_of(decisions.value, rewards, ends)),
    )
    return lax.scan(descend, learner, minibatches)[0], games


def decisions_per_second(seconds: float = 8) -> float:
    games = jax.vmap(LEDUC.init)(random.split(random.key(0), GAMES))
    widths = [games.observation.shape[1], *HIDDEN, LEDUC.num_actions + 1]
    layers = new_layers(random.key(1), widths)
    learner = Learner(layers, ADAM.init(layers))
    # The first update changes the types of the games' fields, so the second compiles as well.
    for number in (2, 3):
        learner, games = jax.block_until_ready(update(learner, games, number))
    started, updates = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        learner, games = jax.block_until_ready(update(learner, games, 4 + updates))
        updates += 1
    return updates * GAMES * MOVES / elapsed


if __name__ == "__main__":
    print(round(decisions_per_second(*map(float, sys.argv[1:]))))

"""Uniformly random legal play, here and in the peers.

Each contender is a generator that does a little work and yields the decisions that it made. All of
them pay for the mover's observation, the mask, the choice, chance and resets.
"""

import functools
import random
import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Work = Generator[int, None, None]


def batch(games: int = 4096, threads: int = 1, seeds: Any = None) -> Work:
    from dackel_agents import Turns, load
    from dackel_env import Batch

    games_at_once, agent = Batch(games, threads=threads), load("random")
    step = games_at_once.reset(0) if seeds is None else games_at_once.reset(seeds=seeds)
    while True:
        turns = Turns(step.observation, step.action_mask, step.uniform)
        step = games_at_once.step(agent.act(turns))
        yield games


def two_actors() -> Work:
    """Play 4,096 games as two batches, each with an agent and a thread of its own."""
    from dackel_env import Batch

    halves = [batch(2048, seeds=seeds) for seeds in Batch(4096).reset(0).game_seed.reshape(2, -1)]
    with ThreadPoolExecutor(2) as pool:
        while True:
            yield sum(pool.map(lambda half: _work_for(half, 0.05)[0], halves))


def aec(env: Any) -> Work:
    pick = random.Random(0).choice
    env.reset(seed=0)
    while True:
        made = 0
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            over = terminated or truncated
            env.step(None if over else pick(seen["action_mask"].nonzero()[0].tolist()))
            made += not over
        env.reset()
        yield made


def our_aec() -> Work:
    import dackel_env

    return aec(dackel_env.env())


def pettingzoo_leduc() -> Work:
    import pettingzoo

    return aec(pettingzoo.make("aec", "classic/leduc_holdem-v4"))


def openspiel_leduc() -> Work:
    import pyspiel

    game, rng = pyspiel.load_game("leduc_poker"), random.Random(0)
    while True:
        state, made = game.new_initial_state(), 0
        while (player := state.current_player()) != pyspiel.PlayerId.TERMINAL.value:
            if player >= 0:
                state.observation_tensor(player), state.legal_actions_mask()
                state.apply_action(rng.choice(state.legal_actions()))
                made += 1
            else:
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), rng.random())[0])
        yield made


def pgx_game(name: str, games: int = 4096) -> Work:
    import jax
    import pgx
    import pgx.experimental

    env = pgx.make(name)
    restarting = jax.vmap(pgx.experimental.auto_reset(env.step, env.init))

    @jax.jit
    def advance(states: Any, key: Any) -> tuple[Any, Any]:
        later, for_choice, for_chance = jax.random.split(key, 3)
        actions = pgx.experimental.act_randomly(for_choice, states.legal_action_mask)
        return restarting(states, actions, jax.random.split(for_chance, games)), later

    carry = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games)), jax.random.key(1)
    while True:
        for _ in range(4):
            carry = advance(*carry)
        jax.block_until_ready(carry)
        yield 4 * games


def under_scan(game: str, choice: str, games: int = 4096, steps: int = 32) -> Work:
    """Play `steps` moves in one compiled `lax.scan`, in "Dackel drauf" or else in Pgx's Leduc."""
    import jax
    import pgx
    import pgx.experimental

    if game == "Dackel drauf":
        import dackel_env.jax

        env = dackel_env.jax.Env(autoreset=True)
        step = env.step
    else:
        env = pgx.make("leduc_holdem")
        step = pgx.experimental.auto_reset(env.step, env.init)

    def by_one_number(key: Any, masks: Any) -> Any:
        counts = masks.cumsum(1)
        return (counts <= jax.random.uniform(key, (games, 1)) * counts[:, -1:]).sum(1)

    choose = pgx.experimental.act_randomly if choice == "act_randomly" else by_one_number

    def move(carry: Any, _: None) -> tuple[Any, None]:
        states, key = carry
        later, for_choice, for_chance = jax.random.split(key, 3)
        actions = choose(for_choice, states.legal_action_mask)
        return (jax.vmap(step)(states, actions, jax.random.split(for_chance, games)), later), None

    advance = jax.jit(lambda carry: jax.lax.scan(move, carry, length=steps)[0])
    carry = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games)), jax.random.key(1)
    while True:
        carry = jax.block_until_ready(advance(carry))
        yield steps * games


# One random number per game costs little in either game. Pgx's `act_randomly` draws one for each
# action, and this game has 23 actions where Leduc has 3.
CHOICES = ("one number", "act_randomly")
UNDER_SCAN: dict[str, Callable[[], Work]] = {
    f"{game}, {choice}": functools.partial(under_scan, game, choice)
    for choice in CHOICES
    for game in ("Dackel drauf", "Pgx Leduc")
}
CONTENDERS: dict[str, Callable[[], Work]] = {
    "Batch(4096)": batch,
    "Batch(4096, threads=2)": lambda: batch(threads=2),
    "Batch(2048) on each of 2 threads": two_actors,
    "Batch(4096) in each of 2 processes": batch,
    "Batch(40960)": lambda: batch(40_960),
    "Batch(409600)": lambda: batch(409_600),
    "AEC loop": our_aec,
    "PettingZoo Leduc": pettingzoo_leduc,
    "OpenSpiel Leduc": openspiel_leduc,
    "Pgx Leduc": lambda: pgx_game("leduc_holdem"),
    "Pgx Kuhn": lambda: pgx_game("kuhn_poker"),
}


def rate(work: Work, seconds: float) -> float:
    """Work for that many seconds, and return the decisions per second of wall time."""
    made, passed = _work_for(work, seconds)
    return made / passed


def _work_for(work: Work, seconds: float) -> tuple[int, float]:
    started, made = time.perf_counter(), 0
    while (passed := time.perf_counter() - started) < seconds:
        made += next(work)
    return made, passed


if __name__ == "__main__":
    # This lets another release's Python run a contender. Each line of input is a time to measure.
    contender = CONTENDERS[sys.argv[1]]()
    for line in sys.stdin:
        print(rate(contender, float(line)), flush=True)

"""Ways to set up and play games, which many tests share."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import dackel_env
from dackel_env import Action, view

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
AGENTS = FIXTURES / "agents.py"
DOG, DUCK, RABBIT, CAT, COW, MOUSE, HORSE, SHEEP, PIG = range(9)
DACKEL = [sys.executable, "-m", "dackel_train"]
# A program prints this first if no earlier test has compiled what it needs.
COMPILING = "Compiling. This takes some seconds, and the result is kept for the next time.\n"


def pile(*top):
    """18 cards, with these on top and the rest in order."""
    rest = sorted([*range(9)] * 2)
    for animal in top:
        rest.remove(animal)
    return [*top, *rest]


def roll(*animals):
    """15 dice, which show sheep but for these."""
    return [*animals, *[SHEEP] * (15 - len(animals))]


def dealt(deal, **options):
    """A game of three with no calls to make, which seat 0 starts."""
    env = dackel_env.env(**{"looks": (1, 1), "memory": "perfect"} | options)
    env.reset(seed=0, options={"deal": {"start": 0} | deal})
    return env


def play(env, *actions):
    for action in actions:
        env.step(action)


def seen(env, seat=0):
    return view(env.observe(f"player_{seat}")["observation"])


def legal(env):
    return [Action(each) for each in np.flatnonzero(env.last()[0]["action_mask"])]


def any_legal(masks, rng):
    return ((rng.random(masks.shape) + 1) * masks).argmax(-1)


def eager_to_pass(masks, rng):
    """Random play that passes often enough for games to be won."""
    passes = masks[..., Action.PASS] & (rng.random(masks.shape[:-1]) < 0.4)
    return np.where(passes, Action.PASS, any_legal(masks, rng))


def moves_of(env, rng):
    """Yield the environment before each move of a random game, and once at its end."""
    while True:
        yield env
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            return
        env.step(int(eager_to_pass(observation["action_mask"], rng)))


def run(*command, **how):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=280, check=False, **how)


def wait_for(condition, seconds=200):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def noted_processes(folder):
    return [int(path.stem) for path in folder.glob("*.pid")]


def is_gone(pid):
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def share_among(agent, field, seats, games, **options):
    """The standing of one agent alone among copies of another."""
    from dackel_agents import tournament

    return tournament([agent], field=field, games=games, num_players=seats, **options).summary[
        "agents"
    ][0]

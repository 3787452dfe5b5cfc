import random

import numpy as np
import pytest

import dackel_env
from oracle import PASS, PROFILES, Oracle

GAMES = 500


def random_options(rng, seats):
    max_look = rng.choice([1, 2, 4, 8])
    return {
        "num_players": seats,
        "memory": rng.choices(list(PROFILES), k=seats),
        "looks": rng.choice([None, None, (rng.randint(1, max_look), rng.randint(1, max_look))]),
        "max_look": max_look,
        "glimpse": rng.random() < 0.2,
        "goal": rng.choice([0, seats, 13, 15, 16, 17]),
        "specials": rng.choice([(3, 3, 3), (1, 1, 1), (0, 0, 0), (1, 9, 2), (0, 1, 9)]),
        "max_rounds": rng.choice([1, 3, 6]),
        "reward": rng.choice(["win", "shaped"]),
    }


def choose(oracle, rng, care):
    """Careful players peek at the dice, which gets games to short hands and wins."""
    if oracle.phase != 2 or rng.random() > care:
        return rng.choice(oracle.legal)
    laid = [card.animal for card in oracle.snake]
    safe = [a for a in oracle.legal if a < PASS and oracle.dice.count(a % 9) > laid.count(a % 9)]
    return rng.choice(safe or ([PASS] if PASS in oracle.legal else oracle.legal))


@pytest.mark.parametrize("seats", [2, 3, 4, 5])
def test_the_engine_agrees_with_the_oracle_at_every_step(seats):
    rng, events = random.Random(seats), set()
    for _ in range(GAMES):
        options, seed, care = random_options(rng, seats), rng.getrandbits(64), rng.random()
        oracle, env = Oracle(seed, **options), dackel_env.env(**options)
        env.reset(seed=seed)
        while oracle.turn:
            assert env.agent_selection == f"player_{oracle.turn.seat}"
            for seat in {oracle.turn.seat, rng.randrange(seats)}:
                shown = env.observe(f"player_{seat}")
                assert shown["observation"].tolist() == oracle.observe(seat)
                expected = oracle.legal if seat == oracle.turn.seat else []
                assert shown["action_mask"].nonzero()[0].tolist() == expected
            action = choose(oracle, rng, care)
            oracle.step(action)
            env.step(action)
            assert max(map(abs, np.subtract([*env.rewards.values()], oracle.rewards))) < 1e-12
        for seat, agent in enumerate(env.agents):
            assert env.observe(agent)["observation"].tolist() == oracle.observe(seat)
            assert env.truncations[agent] is oracle.truncated is not env.terminations[agent]
        events |= oracle.events
    assert events == {
        *("hide", "extra", "joker", "empty special pile"),
        *("short hand", "shared win", "sole win", "truncation"),
    }

import random

import numpy as np
import pytest

import dackel_env
from dackel_env import Action, Phase
from dackel_env._tree.view import observe
from oracle import PROFILES, Oracle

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


def random_material(rng):
    animals, dice = rng.randint(2, 9), rng.randint(1, 14)
    faces = [rng.choices(range(animals), k=rng.randint(1, 9)) for _ in range(dice)]
    return {
        "animals": animals,
        "hand_size": rng.randint(1, 10),
        "dice": dice,
        "dice_faces": rng.choice([None, faces]),
        "goal": rng.randint(0, min(2 * animals, 17)),
    }


def choose(table, rng, care):
    """Careful players peek at the dice, which gets games to short hands and wins."""
    legal, laid = table.legal_actions(), [card.animal for card in table.snake]
    if table.phase != Phase.LAYING or rng.random() > care:
        return rng.choice(legal)
    safe = [a for a in legal if a < Action.PASS and table.dice.count(a % 9) > laid.count(a % 9)]
    return rng.choice(safe or ([Action.PASS] if Action.PASS in legal else legal))


def rare_events(table):
    for player in table.players:
        for notes in (*player.earlier_notes, player.notes):
            yield from (Action(action).name.split("_")[0] for _, action in notes.moves)
            yield from ["short hand"] * (len(notes.hand) < 10)
            yield from ["empty special pile"] * (0 < len(notes.specials) < len(notes.failed))
    winners = table.returns.count(max(table.returns))
    yield "truncation" if table.truncated else "shared win" if winners > 1 else "sole win"


def play_both(seed, options, rng):
    oracle, env, care = Oracle(seed, **options), dackel_env.env(**options), rng.random()
    table = oracle.table
    env.reset(seed=seed)
    while table.phase != Phase.OVER:
        assert env.agent_selection == f"player_{table.turn}"
        for seat in {table.turn, rng.randrange(len(table.players))}:
            shown = env.observe(f"player_{seat}")
            assert shown["observation"].tolist() == observe(table, seat).tolist()
            expected = table.legal_actions() if seat == table.turn else []
            assert shown["action_mask"].nonzero()[0].tolist() == expected
        action = choose(table, rng, care)
        oracle.step(action)
        env.step(action)
        assert max(map(abs, np.subtract([*env.rewards.values()], table.rewards))) < 1e-12
    for seat, agent in enumerate(env.agents):
        assert env.observe(agent)["observation"].tolist() == observe(table, seat).tolist()
        assert env.truncations[agent] is table.truncated is not env.terminations[agent]
    return table


@pytest.mark.parametrize(
    "seats", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 4, 5))]
)
def test_the_engine_agrees_with_the_oracle_at_every_step(seats):
    rng, events = random.Random(seats), set()
    for _ in range(GAMES):
        events.update(rare_events(play_both(rng.getrandbits(64), random_options(rng, seats), rng)))
    assert events == {
        *("LOOK", "STOP", "LAY", "PASS", "HIDE", "EXTRA", "JOKER", "empty special pile"),
        *("short hand", "shared win", "sole win", "truncation"),
    }


def test_they_agree_on_any_material():
    rng = random.Random(0)
    for _ in range(GAMES // 2):
        options = random_options(rng, rng.randint(2, 5)) | random_material(rng)
        play_both(rng.getrandbits(64), options, rng)

"""Each raises an error that names the cause, and leaves the games as they were."""

import numpy as np
import pytest

import dackel_env
from dackel_env import Action, Batch, DackelError, IllegalActionError, beliefs, features, view
from playing import pile, roll

RATES = {"hand": 50, "focus": 40, "glance": 20, "slip": 5}


@pytest.mark.parametrize("make", [dackel_env.env, lambda **options: Batch(1, **options)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_player": 3}, "num_player: unknown key; did you mean 'num_players'"),
        ({"num_players": 6}, "num_players: should be less than or equal to 5"),
        ({"num_players": 2.5}, "num_players: 2.5 is not a whole number"),
        ({"max_look": True}, "max_look: True is not a number"),
        ({"memory": "hazzy"}, "memory: .*did you mean 'hazy'"),
        ({"memory": ["hazy"] * 2}, "memory: 2 profiles for 3 seats"),
        ({"memory": RATES | {"focus": 0.4}}, "memory.focus: .*write 40 for 0.4"),
        ({"memory": ["hazy", {"hand": 1}, "hazy"]}, "memory.1.focus: a value is required"),
        ({"looks": (5, 1)}, "looks: .*exceeds max_look"),
        ({"goal": 18}, "goal: should be less than 18"),
        ({"specials": (3, 3)}, "specials"),
        ({"specials": (3, 3, 10)}, "specials.2"),
        ({"dice_faces": [[0, 0, 1, 2, 3, 4]] * 15}, "dice_faces.0: .*six different"),
        ({"dice_faces": [range(5)] * 15}, "dice_faces.0: .*six different"),
        ({"animals": 1}, "animals: should be greater than or equal to 2"),
        ({"hand_size": 11}, "hand_size: should be less than or equal to 10"),
        ({"dice": 0}, "dice: should be greater than or equal to 1"),
        ({"dice_faces": [[0, 1]] * 4}, "dice_faces: 4 lists of faces, but dice is 15"),
        ({"dice": 1, "dice_faces": [[]]}, "dice_faces.0: should have at least 1"),
        (
            {"preset": "tiny", "dice_faces": [[0], ["cat"]]},
            "dice_faces.1.0: the cat .* not in play",
        ),
        ({"preset": "smal"}, "preset: .*did you mean 'small'"),
        ({"preset": ["small"]}, "preset: unknown preset"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"reward": "dense"}, "reward: should be 'win' or 'shaped'"),
    ],
)
def test_wrong_options(make, options, message):
    with pytest.raises(DackelError, match=message):
        make(**options)


@pytest.mark.parametrize("size", [0, -1, 10**12, 2.0, "8", None, True])
def test_absurd_batch_sizes(size):
    with pytest.raises(DackelError, match="number of games"):
        Batch(size)
    with pytest.raises(DackelError, match="n must be"):
        Batch.sample(Batch(1).reset(0).observation[0], size, 0)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([21, 21], r"shape \(3,\), not \(2,\)"),
        ([[21], [21], [21]], "shape"),
        ([21, [21], 21], "not an array"),
        ([21.0, 21.0, 21.0], "integers, not float64"),
        ([True, True, True], "integers, not bool"),
        ([21, 21, 23], "action 23 is illegal for seat . of game 2"),
        ([21, 21, -2], "action -2 is illegal"),
        ([21, 21, 21 + 64], "action 85 is illegal"),
        (np.array([21, 21, 2**64 - 2], np.uint64), "illegal"),
        ([21, 22, 18], r"PASS \(18\) is illegal.*LOOK \(21\), STOP \(22\)"),
    ],
)
def test_wrong_actions_in_a_batch(actions, message):
    batch = Batch(3)
    batch.reset(0)
    before = batch.state()
    with pytest.raises(IllegalActionError, match=message):
        batch.step(actions)
    assert np.array_equal(batch.state(), before)


@pytest.mark.parametrize(
    "action", [None, -1, -2, 23, 85, 2**70, 21.0, "21", True, [21], np.array([21])]
)
def test_wrong_actions_in_the_aec_environment(action):
    env = dackel_env.env()
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(IllegalActionError, match="legal are LOOK"):
        env.step(action)
    assert np.array_equal(env.state(), before)


@pytest.mark.parametrize(
    ("seed", "deal", "message"),
    [
        (-1, None, "seed"),
        (2**64, None, "seed"),
        (1.5, None, "seed"),
        (1, [], "deal: expected keys"),
        (1, {"pile": []}, "deal.pile: .*did you mean 'piles'"),
        (1, {"start": 3}, "deal.start: 3 is not one of 3 seats"),
        (1, {"piles": [pile()]}, "deal.piles: 1 piles for 3 seats"),
        (1, {"piles": [pile(), pile(), [0] * 18]}, "deal.piles.2: .*two of each"),
        (1, {"specials": [0, 1, 2]}, "deal.specials"),
        (1, {"rolls": [roll()[:14]]}, "deal.rolls.0: 14 animals for 15 dice"),
        (1, {"rolls": [roll(9)]}, "deal.rolls.0.0"),
    ],
)
def test_wrong_seeds_and_deals(seed, deal, message):
    env, batch = dackel_env.env(), Batch(1)
    env.reset(seed=0)
    batch.reset(0)
    before = env.state()
    with pytest.raises(DackelError, match=message):
        env.reset(seed=seed, options={"deal": deal})
    with pytest.raises(DackelError, match=message):
        batch.reset(seed, deal=deal)
    assert np.array_equal(env.state(), before)
    assert np.array_equal(batch.state()[0], before)


def test_calls_before_reset():
    env, batch = dackel_env.env(render_mode="ansi"), Batch(1)
    calls = [env.last, env.state, env.render, env.record, batch.state, lambda: batch.observe(0)]
    for call in [
        *calls,
        lambda: env.step(0),
        lambda: env.observe("player_0"),
        lambda: batch.step([0]),
    ]:
        with pytest.raises(DackelError, match=r"call reset\(\) first"):
            call()


def test_steps_after_the_end():
    options = {"num_players": 2, "looks": (1, 1), "max_rounds": 1}
    env, batch = dackel_env.env(**options), Batch(1, autoreset=False, **options)
    env.reset(seed=0)
    batch.reset(0)
    for _ in range(2):
        env.step(Action.PASS)
        batch.step([Action.PASS])
    with pytest.raises(DackelError, match="can only step with None"):
        env.step(Action.PASS)
    env.step(None)
    env.step(None)
    for call in (lambda: env.step(None), lambda: batch.step([Action.PASS])):
        with pytest.raises(DackelError, match=r"over; call reset"):
            call()


@pytest.mark.parametrize("read", [view, features, beliefs, lambda x: Batch.sample(x, 1, 0)])
@pytest.mark.parametrize(
    "wrong", [np.zeros(330), np.zeros(329, np.int8), [0] * 330, {}, np.int8(0)]
)
def test_things_that_are_no_observation(read, wrong):
    with pytest.raises(DackelError, match="an observation"):
        read(wrong)


@pytest.mark.parametrize("value", [-1, 6])
def test_an_observation_out_of_bounds(value):
    observation = Batch(1).reset(0).observation
    view(observation)["num_players"] = value
    with pytest.raises(DackelError, match="num_players is outside 0 to 5"):
        beliefs(observation)

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import dackel_env
from dackel_agents import SoloVectorEnv, choose, load
from dackel_env import Action, DackelError, IllegalActionError, features
from playing import eager_to_pass

ID = "dackel/DraufSolo-v0"


@pytest.mark.parametrize("options", [{}, {"opponents": ["racer", "bayes"], "glimpse": True}])
def test_both_checkers_accept_it(options):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    check_env(gymnasium.make(ID, **options))
    check_for_sb3(gymnasium.make(ID, **options))


def test_it_is_seat_0_of_the_aec_game():
    solo, aec = (
        gymnasium.make(ID, opponents="racer", reward="shaped"),
        dackel_env.env(reward="shaped"),
    )
    observation, info = solo.reset(seed=3)
    aec.reset(seed=3)
    racer, reward, terminated = load("racer"), 0, False
    for agent in aec.agent_iter():
        action = choose(racer, aec)
        if agent == "player_0":
            assert np.array_equal(observation, features(aec.last()[0]["observation"]))
            assert (reward, terminated) == (pytest.approx(aec.last()[1]), action is None)
            if not terminated:
                assert np.array_equal(solo.action_masks(), aec.last()[0]["action_mask"])
                assert np.array_equal(solo.action_masks(), info["action_mask"])
                observation, reward, terminated, _, info = solo.step(action)
        aec.step(action)
    assert terminated


def test_an_illegal_action_loses_or_raises():
    env = gymnasium.make(ID, reward="shaped", looks=(4, 4))
    env.reset(seed=0)
    shaping = sum(env.step(Action.PASS)[1] for _ in range(2))
    _, reward, terminated, _, info = env.step(Action.JOKER)
    assert shaping < 0
    assert (shaping + reward, terminated, info["illegal_action"]) == (
        pytest.approx(-0.5),
        True,
        True,
    )
    with pytest.raises(DackelError, match="call reset"):
        env.step(Action.PASS)
    strict = gymnasium.make(ID, on_illegal="raise", looks=(4, 4))
    strict.reset(seed=0)
    with pytest.raises(IllegalActionError, match="JOKER"):
        strict.step(Action.JOKER)
    assert not strict.step(Action.PASS)[2]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_behaves_as_gymnasiums_own(mode):
    options = {"goal": 10, "max_rounds": 2, "reward": "shaped", "opponents": "racer"}
    native = gymnasium.make_vec(ID, 4, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, SoloVectorEnv)
    assert np.array_equal(*(env.reset(seed=[5, 9, 1, 2])[0] for env in (native, theirs)))
    rng, endings = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        actions = np.where(
            rng.random(4) < 0.02, Action.JOKER, eager_to_pass(native.action_masks(), rng)
        )
        ours, other = native.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, ours[:4], other[:4]))
        assert np.array_equal(ours[4]["action_mask"], other[4]["action_mask"])
        for game in np.flatnonzero(other[4].get("_final_obs", [])):
            assert np.array_equal(ours[4]["final_obs"][game], other[4]["final_obs"][game])
        endings += ours[2].sum(), ours[3].sum()
    assert endings.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": ["racer"]}, "1 opponents for 2"),
        ({"on_illegal": "rase"}, "did you mean 'raise'"),
    ],
)
def test_wrong_keywords_are_named(options, message):
    with pytest.raises(DackelError, match=message):
        gymnasium.make(ID, **options)

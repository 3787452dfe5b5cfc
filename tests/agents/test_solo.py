import copy
import pickle
import shutil
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from omegaconf import OmegaConf

import dackel_env
from dackel_agents import choose, load
from dackel_env import Action, DackelError, IllegalActionError, features
from playing import AGENTS, run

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


@pytest.mark.slow
def test_a_pickle_takes_an_opponents_file_to_another_process(tmp_path):
    env = gymnasium.make(ID, opponents=f"{shutil.copy(AGENTS, tmp_path)}:Passer", looks=(1, 1))
    env.reset(seed=0)
    (tmp_path / "env.pickle").write_bytes(pickle.dumps(pickle.loads(pickle.dumps(env))))
    (tmp_path / AGENTS.name).unlink()
    script = "import pickle; print(pickle.load(open('env.pickle', 'rb')).step(18)[0].sum())"
    ended = run(sys.executable, "-c", script, cwd=tmp_path)
    assert ended.stdout.split()[-1:] == [str(env.step(Action.PASS)[0].sum())], ended.stderr


def test_opponents_may_be_any_sequence_and_a_copy_has_its_own():
    env = gymnasium.make(ID, **OmegaConf.create({"opponents": ["racer", "bayes"], "glimpse": True}))
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for _ in range(20):
        action = env.action_masks().argmax()
        assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_a_keyword_that_a_framework_tries_is_refused_as_python_would():
    with pytest.raises(TypeError, match="unexpected keyword argument 'from_pixels'") as caught:
        gymnasium.make(ID, from_pixels=False)
    assert isinstance(caught.value, DackelError)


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


def test_seeds_may_come_as_a_tensor():
    import torch

    games = gymnasium.make_vec("dackel/DraufSolo-v0", 2)
    for seed in ([4, 5], 4):
        assert (games.reset(seed=torch.tensor(seed))[0] == games.reset(seed=seed)[0]).all()

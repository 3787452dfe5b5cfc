import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

from dackel_env import Action, Batch, features
from dackel_train import SoloVecEnv


def test_stock_maskable_ppo_trains_on_it_without_an_illegal_move():
    env = SoloVecEnv(8, on_illegal="raise", max_rounds=2, reward="shaped")
    assert is_masking_supported(env)
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(512)
    assert model.rollout_buffer.rewards.any()
    assert get_action_masks(env).shape == (8, 23)


def test_a_time_out_carries_the_learners_own_last_view():
    options = {"max_rounds": 1, "looks": (1, 1), "memory": ["hazy", "sharp", "sharp"]}
    env = SoloVecEnv(4, **options)
    env.seed(0)
    first = env.reset()
    kept = first.copy()
    observation, rewards, done, infos = env.step(np.full(4, Action.PASS))
    rewards += 1  # SB3 adds its bootstrap in place.
    own_rates = features(Batch(1, memory="hazy").reset(0).observation)[0, 61:65]
    assert done.all()
    for info, new in zip(infos, observation, strict=True):
        assert info["TimeLimit.truncated"]
        assert (info["terminal_observation"][0], new[0]) == (1, 0.5)
        assert np.array_equal(info["terminal_observation"][61:65], own_rates)
    assert np.array_equal(first, kept)
    assert not env.step(np.full(4, Action.PASS))[1].any()


def test_neighbouring_seeds_share_no_deals():
    views = []
    for seed in (0, 1):
        env = SoloVecEnv(16, looks=(2, 2))
        env.seed(seed)
        views += [row.tobytes() for row in env.reset()]
    assert len(set(views)) == 32

"""Our two vectors beside the libraries' own, over the same single environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

from dackel_agents import SoloVectorEnv
from dackel_env import Action, DackelError
from dackel_train import SoloVecEnv
from playing import eager_to_pass

ID, GAMES = "dackel/DraufSolo-v0", 3
OPTIONS = {"goal": 13, "max_rounds": 2, "reward": "shaped", "opponents": "racer", "max_look": 2}
OPTIONS |= {"max_episode_steps": 9, "render_mode": "rgb_array"}
DEAL = {"deal": {"start": 1, "rolls": [[3] * 15]}}


def by_game(info):
    """Gymnasium's info as one for each game, with the keys that its masks give to that game."""
    parts = {
        key: by_game(value) if isinstance(value, dict) else value for key, value in info.items()
    }
    keys = [key for key in info if not key.startswith("_")]
    return [{key: parts[key][at] for key in keys if info[f"_{key}"][at]} for at in range(GAMES)]


def both(pair, call):
    """Make the same call on both vectors, and require the same result."""
    ours, theirs = map(call, pair)
    np.testing.assert_equal(ours, theirs)
    return ours


def results(call):
    return lambda env: [by_game(part) if isinstance(part, dict) else part for part in call(env)]


def actions_for(masks, rng):
    return np.where(rng.random(GAMES) < 0.03, Action.JOKER, eager_to_pass(np.array(masks), rng))


def methods_of(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_is_gymnasiums_method_by_method_and_key_by_key(mode):
    pair = (
        gymnasium.make_vec(ID, GAMES, autoreset_mode=mode, **OPTIONS),
        gymnasium.make_vec(ID, GAMES, "sync", {"autoreset_mode": mode}, **OPTIONS),
    )
    assert isinstance(pair[0], SoloVectorEnv)
    assert methods_of(SyncVectorEnv) <= methods_of(pair[0])
    for name in ("num_envs", "autoreset_mode", "metadata", "observation_space", "action_space"):
        assert getattr(pair[0], name) == getattr(pair[1], name)
    both(pair, results(lambda env: env.reset(seed=[5, 9, 1])))
    both(pair, results(lambda env: env.reset(seed=[1, None, 3], options=DEAL)))

    rng, endings = np.random.default_rng(0), set()
    for _ in range(200):
        actions = actions_for(both(pair, lambda env: env.call("action_masks")), rng)
        *_, terminated, truncated, infos = both(pair, results(lambda env: env.step(actions)))  # noqa: B023
        for game in np.flatnonzero(terminated | truncated):
            info = infos[game].get("final_info", infos[game])
            endings.add((terminated[game], info["illegal_action"], info["action_mask"].all()))
        if (over := terminated | truncated).any() and (
            mode.name == "DISABLED" or rng.random() < 0.3
        ):
            both(pair, results(lambda env: env.reset(options={"reset_mask": over})))
    assert len(endings) == 4  # won, forfeited, out of rounds and out of steps

    both(pair, lambda env: env.render())
    both(pair, lambda env: env.set_attr("label", ["a", "b", "c"]))
    for name in ("label", "render_mode", "options", "action_space", "action_masks"):
        both(pair, lambda env: env.get_attr(name))  # noqa: B023
    assert both(pair, lambda env: (env.close(), env.closed)) == (None, True)


def test_the_vec_env_is_sb3s_method_by_method_and_key_by_key():
    ours, theirs = (
        SoloVecEnv(GAMES, **OPTIONS),
        DummyVecEnv([lambda: gymnasium.make(ID, **OPTIONS)] * GAMES),
    )
    pair = [VecMonitor(env, info_keywords=("illegal_action",)) for env in (ours, theirs)]
    inherited = {name for name in methods_of(VecEnv) if name not in vars(SoloVecEnv)}
    assert inherited == {"step", "render", "has_attr", "unwrapped", "getattr_depth_check"}
    assert ours.metadata == theirs.metadata
    theirs._seeds = ours.seed(4)
    both(pair, lambda env: env.set_options(DEAL))
    dealt = both(pair, lambda env: env.reset())
    assert len(set(dealt[:, 2])) == 1

    def step(env):
        observation, rewards, done, infos = env.step(actions)
        for info in infos:
            info.get("episode", {}).pop("t", None)  # seconds on the clock
        return observation, rewards, done, infos, env.unwrapped.reset_infos

    rng, endings = np.random.default_rng(0), set()
    for _ in range(100):
        actions = actions_for(both(pair, lambda env: env.env_method("action_masks")), rng)
        infos = [info for info in both(pair, step)[3] if "episode" in info]
        endings |= {(i["TimeLimit.truncated"], i["episode"]["illegal_action"]) for i in infos}
    assert len(endings) == 3

    both(pair, lambda env: env.reset())  # The seed and the deal are used once.
    both(pair, lambda env: (env.render(), env.get_images()))
    both(pair, lambda env: (env.set_attr("label", "a"), env.set_attr("label", "b", [1])))
    assert both(pair, lambda env: env.get_attr("label", [2, 1])) == ["a", "b"]
    both(pair, lambda env: env.env_method("action_masks", indices=1))
    both(pair, lambda env: [env.has_attr(name) for name in ("action_masks", "label", "nothing")])
    both(pair, lambda env: env.env_is_wrapped(gymnasium.wrappers.RecordVideo))


@pytest.mark.parametrize("seed", [7, [7, 8, 9]])
def test_a_seed_fixes_the_vectors_generator(seed):
    def draw(seed):
        env = SoloVectorEnv(GAMES)
        env.reset(seed=seed)
        return env.np_random.random()

    assert draw(seed) == draw(seed) != draw(np.add(seed, 1))


@pytest.mark.parametrize(
    "call",
    [
        lambda env: env.set_options([DEAL, {}, {}]),
        lambda env: env.env_method("reset", indices=[0]),
        lambda env: env.set_attr("render_mode", "ansi", [0]),
    ],
)
def test_what_only_separate_games_can_do_is_refused(call):
    with pytest.raises(DackelError, match="games share one"):
        call(SoloVecEnv(GAMES))

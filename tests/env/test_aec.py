"""PettingZoo's own tests, and the faults that they miss."""

import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.utils import random_demo
from pettingzoo.utils.wrappers import TerminateIllegalWrapper

import dackel_env
from dackel_env import Action, Batch, IllegalActionError, view
from playing import CAT, DUCK, dealt, eager_to_pass, moves_of, pile, play, roll, seen


def started(seed=0, **options):
    env = dackel_env.env(**{"goal": 12} | options)
    env.reset(seed=seed)
    return env


def transcript(env, seed=0):
    return [each.state().tobytes() for each in moves_of(env, np.random.default_rng(seed))]


@pytest.mark.filterwarnings("ignore:Observation")
@pytest.mark.parametrize("glimpse", [False, True])
@pytest.mark.parametrize("seats", [2, 3, 4, 5])
def test_pettingzoo_accepts_it(seats, glimpse):
    def make():
        env = dackel_env.env(num_players=seats, glimpse=glimpse, reward="shaped", max_rounds=9)
        for agent in env.possible_agents:
            env.action_space(agent).seed(0)
        env.reset(seed=0)
        return env

    api_test(make(), num_cycles=200)
    api_test(dackel_env.FeaturesWrapper(make()), num_cycles=20)
    seed_test(make, num_cycles=100)


def test_rendering_needs_no_display(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    render_test(dackel_env.env)
    assert "The snake" in capsys.readouterr().out


def test_the_registry_makes_the_same_game():
    made = pettingzoo.make("aec", "dackel/drauf-v0", num_players=4, goal=12)
    made.reset(seed=3)
    assert transcript(made) == transcript(started(3, num_players=4))


@pytest.mark.parametrize("reward", ["win", "shaped"])
def test_the_rewards_of_last_add_up_to_the_payoff_once(reward):
    rng, kept_turn, shared = np.random.default_rng(0), set(), 0
    for seed in range(150):
        env, paid = started(seed, reward=reward), np.zeros(3)
        for agent in env.agent_iter():
            observation, reward_so_far, terminated, _, _ = env.last()
            paid[int(agent[-1])] += reward_so_far
            action = None if terminated else int(eager_to_pass(observation["action_mask"], rng))
            env.step(action)
            kept_turn |= {action} if env.agent_selection == agent else set()
        cards = view(env.state())["cards_left"][:3]
        winners = cards == cards.min()
        assert paid == pytest.approx((winners / winners.sum() * 3 - 1) / 2)
        shared += winners.sum() > 1
    assert shared
    assert {Action.EXTRA, Action.JOKER, Action.LAY_CAT} <= kept_turn


def test_a_reset_amid_the_final_steps_restores_every_seat():
    env = started()
    first = transcript(env)
    env.step(None)
    env.reset(seed=0)
    assert env.agents == env.possible_agents == ["player_0", "player_1", "player_2"]
    assert transcript(env) == first


def test_an_illegal_move_raises_and_play_goes_on():
    env = started()
    with pytest.raises(IllegalActionError, match=r"LAY_CAT \(3\).*LOOK \(21\), STOP \(22\)"):
        env.step(Action.LAY_CAT)
    assert transcript(env) == transcript(started())


def test_terminate_illegal_wrapper_ends_the_game():
    env = TerminateIllegalWrapper(dackel_env.env(), illegal_reward=-1)
    for _ in range(2):
        env.reset(seed=0)
        culprit, paid = env.agent_selection, {}
        env.step(Action.JOKER)
        for agent in env.agent_iter():
            paid[agent] = env.last()[1]
            env.step(None)
        assert paid == dict.fromkeys(env.possible_agents, 0) | {culprit: -1}


def test_spaces_and_flags_have_the_types_that_callers_rely_on():
    env = started()
    observation, reward, terminated, truncated, _ = env.last()
    space = env.action_space(env.agent_selection)
    assert space is env.action_space(env.agent_selection)
    assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
    space.seed(0)
    assert space.sample(observation["action_mask"]) in (Action.LOOK, Action.STOP)
    env.step(np.int32(Action.LOOK))
    env.step(np.array(Action.LOOK))
    assert seen(env)["hand_ticks"] == 3


def test_arrays_that_a_caller_kept_never_change():
    kept = []
    for env in moves_of(started(), np.random.default_rng(0)):
        kept += [(array, array.copy()) for array in (*env.last()[0].values(), env.state())]
    assert all(np.array_equal(*pair) for pair in kept)


@pytest.mark.parametrize("glimpse", [False, True])
def test_what_a_seat_cannot_know_changes_nothing_that_it_is_shown(glimpse):
    """Seat 0 notices no dice, so the dice, the other hands and the special cards may all differ."""
    blind = {"hand": 50, "focus": 0, "glance": 0, "slip": 0}
    options = {"memory": [blind, "perfect"], "num_players": 2, "looks": None, "max_look": 2}
    options |= {"glimpse": glimpse, "specials": (2, 1, 1), "goal": 17, "render_mode": "ansi"}
    worlds = [
        dealt(
            {"piles": [pile(), pile(DUCK, *top)], "rolls": rolls, "specials": specials}, **options
        )
        for top, rolls, specials in [
            ((CAT, 8, 8, 7, 7), [roll(), roll(), roll(CAT, 5)], [0, 1, 0, 2]),
            ((CAT, 6, 6, 5, 5), [roll(), roll(), roll(CAT, 5)], [0, 2, 1, 0]),
        ]
    ]
    worlds.append(
        dealt(
            {
                "piles": [pile(), pile(DUCK, 8)],
                "rolls": [roll(), roll(), roll(8)],
                "specials": [0, 0, 1, 2],
            },
            **options,
        )
    )
    looks = [Action.STOP, *[Action.LOOK] * glimpse, Action.STOP]
    # Seat 1 fails, is asked in the second round, and hides a different card in the third.
    script = [
        *looks,
        Action.PASS,
        DUCK,
        Action.PASS,
        *looks,
        DUCK,
        *[Action.PASS] * 3,
        *looks,
        Action.PASS,
    ]
    phases = set()
    for actions in [*([action] * 3 for action in script), [9 + CAT, 9 + CAT, 9 + 8]]:
        for world, action in zip(worlds, actions, strict=True):
            world.step(action)
        assert len({everything_shown(world) for world in worlds}) == 1
        phases.add(int(seen(worlds[0])["phase"]))
    for world in worlds[:2]:
        play(world, Action.PASS)
    assert everything_shown(worlds[0]) == everything_shown(worlds[1])
    assert phases | {int(seen(worlds[0])["phase"])} == {0, 1, 2, 3, 4}
    assert len({world.render() for world in worlds}) == 3


def everything_shown(env):
    arrays = (array.tobytes() for array in env.observe("player_0").values())
    env.render_mode = "rgb_array"
    picture = env.render("player_0").tobytes()
    env.render_mode = "ansi"
    extras = (env.infos["player_0"], env.rewards["player_0"], env.agent_selection)
    return (*arrays, picture, env.render("player_0"), repr(extras))


def test_observing_uses_no_chance_and_gives_no_second_look():
    states = []
    for env in moves_of(started(glimpse=True), np.random.default_rng(0)):
        first, second = (
            [env.observe(a)["observation"].tobytes() for a in env.agents] for _ in "12"
        )
        assert first == second
        states.append(env.state().tobytes())
    assert states == transcript(started(glimpse=True))


def test_other_environments_and_global_generators_change_nothing():
    other, states = moves_of(started(1, goal=0), np.random.default_rng(1)), []
    for env in moves_of(started(), np.random.default_rng(0)):
        next(other)
        np.random.seed(len(states))  # noqa: NPY002
        random.seed(len(states))
        states.append(env.state().tobytes())
    assert states == transcript(started())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(clone):
    env = dealt({"rolls": [roll(), roll(CAT)]}, goal=12)
    play(env, Action.PASS)
    twin = clone(env)
    assert transcript(twin) == transcript(env)
    twin.reset()
    assert not np.array_equal(twin.state(), env.state())
    env.reset()
    assert transcript(twin) == transcript(env)


def test_resets_without_a_seed_follow_the_same_stream_as_a_batch():
    env, batch, states = started(5), Batch(1, goal=12), set()
    batch.reset(5)
    for _ in range(4):
        env.reset()
        batch.reset()
        assert np.array_equal(env.state(), batch.state()[0])
        states.add(env.state().tobytes())
    assert len(states) == 4


def test_the_state_holds_what_each_seat_sees():
    for env in moves_of(started(num_players=5, goal=10), np.random.default_rng(0)):
        assert env.state_space.contains(env.state())
        for seat in range(5):
            for name in ("dice_recalled", "hand_recalled", "specials"):
                assert np.array_equal(view(env.state())[name][seat], seen(env, seat)[name])


def test_pettingzoos_demo_plays_without_a_render_mode(capsys):
    with pytest.warns(UserWarning, match="set render_mode"):
        random_demo(dackel_env.env(max_rounds=1))
    assert "Average total reward" in capsys.readouterr().out

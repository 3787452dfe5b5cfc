import dataclasses
import functools
import itertools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dackel_env import Action, Batch, features, view
from dackel_env._engine.game import GAME
from dackel_env._jit.threads import together
from playing import CAT, any_legal, eager_to_pass, roll, run

PUBLIC = ("observation", "action_mask", "seat", "uniform", "rewards", "terminated", "truncated")


def steps_of(batch, count, seed=0):
    rng = np.random.default_rng(seed)
    return [batch.step(eager_to_pass(batch.current.action_mask, rng)) for _ in range(count)]


def contents(step):
    return [getattr(step, name).tobytes() for name in (*PUBLIC, "game_seed", "final_observation")]


def started(games=32, seed=0, **options):
    batch = Batch(games, **{"goal": 14, "reward": "shaped"} | options)
    batch.reset(seed)
    return batch


def test_a_finished_game_restarts_within_its_step():
    batch = started(1, goal=17, looks=(1, 1), reward="win")
    first = batch.reset(0, deal={"start": 0, "rolls": [[0] * 15], "piles": [[*range(9)] * 2] * 3})
    for action in (Action.LAY_DOG, Action.PASS, Action.PASS, Action.PASS):
        step = batch.step([action])
    assert (step.rewards.tolist(), step.terminated.tolist()) == ([[1, -0.5, -0.5]], [True])
    assert view(step.final_observation)["cards_left"][0, :, 0].tolist() == [17, 18, 18]
    assert step.game_seed != first.game_seed
    assert np.array_equal(step.observation, batch.reset(seeds=step.game_seed).observation)


def test_without_autoreset_a_finished_game_rests():
    batch = started(autoreset=False, goal=0, max_rounds=2)
    endings, rng = np.zeros(32), np.random.default_rng(0)
    while (resting := batch.current.seat < 0).sum() < 32:
        step = batch.step(np.where(resting, 99, any_legal(batch.current.action_mask, rng)))
        assert not (step.rewards[resting].any() or step.action_mask[resting].any())
        endings += step.truncated
    assert (endings == 1).all()


def test_where_leaves_the_other_games_alone():
    batch, odd = started(), np.arange(32) % 2 == 1
    before = batch.state()
    batch.step(np.where(odd, Action.STOP, -7), where=odd)
    assert np.array_equal((batch.state() != before).any(1), odd)
    before = batch.state()
    batch.reset(where=~odd)
    assert np.array_equal((batch.state() != before).any(1), ~odd)


@pytest.mark.parametrize(("games", "threads"), [(2001, 2), (101, 3), (2, 5)])
def test_threads_never_change_a_result(games, threads):
    one, many = (steps_of(started(games, threads=count), 150) for count in (1, threads))
    assert any(step.terminated.any() for step in one)
    assert list(map(contents, one)) == list(map(contents, many))


def test_parts_of_a_batch_play_the_same_games_on_threads_of_their_own():
    def last_states(seeds):
        batch = Batch(len(seeds))
        step = batch.reset(seeds=seeds)
        for _ in range(300):
            weights = np.sin(1e4 * step.uniform[:, None] * np.arange(1, len(Action) + 1)) + 2
            step = batch.step((weights * step.action_mask).argmax(1))
        return np.c_[batch.state(), step.game_seed != seeds]

    seeds = Batch(200).reset(0).game_seed
    with ThreadPoolExecutor(2) as pool:
        parts = np.concatenate(list(pool.map(last_states, np.split(seeds, 2))))
    assert parts[:, -1].any()  # Some games have restarted.
    assert np.array_equal(parts, last_states(seeds))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_whichever_thread_wakes_first_does_the_work_of_those_that_are_late(monkeypatch, order):
    expected = steps_of(started(101), 150)

    def one_after_another(threads, work, *arguments):
        assert all(work(thread, *arguments) for thread in order)

    monkeypatch.setattr("dackel_env._batch.together", one_after_another)
    steps = steps_of(started(101, threads=3), 150)
    assert list(map(contents, steps)) == list(map(contents, expected))


def test_unfinished_helpers_are_awaited_and_their_errors_raised():
    def work(thread, fails):
        if thread and fails:
            raise IndexError(thread)
        arrived.add(thread)
        return False

    arrived = set()
    with pytest.raises(IndexError):
        together(2, work, True)
    together(3, work, False)
    assert arrived == {0, 1, 2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_gets_helpers_of_its_own():
    program = """
import os, threading, dackel_env
batch = dackel_env.Batch(500, threads=2)
batch.reset(0)
if os.fork():
    os.wait()
step = batch.step([21] * 500)
print(step.observation.sum(), threading.active_count(), flush=True)
"""
    child, parent = run(sys.executable, "-c", program).stdout.splitlines()
    assert child == parent
    assert child.endswith(" 2")


def test_a_step_never_changes_and_writing_into_it_changes_no_game():
    batch, twin = started(), started()
    steps = steps_of(batch, 100)
    assert list(map(contents, steps)) == list(map(contents, steps_of(twin, 100)))
    actions = any_legal(batch.current.action_mask, np.random.default_rng(0))
    for name in (*PUBLIC, "game_seed"):
        getattr(batch.current, name)[...] = 0
    assert contents(batch.step(actions)) == contents(twin.step(actions))
    with pytest.raises(dataclasses.FrozenInstanceError):
        batch.current.seat = None


def interrupted(call, at):
    """Raise KeyboardInterrupt before that many of the package's lines have run."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == at:
            raise KeyboardInterrupt
        return trace if frame.f_globals["__name__"].startswith("dackel_env") else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("move", ["step", "reset", "deal"])
def test_an_interrupted_call_is_whole_or_not_made(move, threads):
    start = started(200, threads=threads)
    steps_of(start, 30)
    actions = any_legal(start.current.action_mask, np.random.default_rng(0))
    call = {
        "step": lambda batch: batch.step(actions),
        "reset": lambda batch: batch.reset(),
        "deal": lambda batch: batch.reset(3, deal={"start": 1}),
    }[move]

    def all_of(batch):
        return batch.state().tobytes(), *contents(batch.current)

    whole, outcomes = start.copy(), set()
    call(whole)
    for line in itertools.count():
        batch = start.copy()
        if not interrupted(functools.partial(call, batch), line):
            break
        outcomes.add(all_of(batch))
    assert outcomes == {all_of(start), all_of(whole)}


def test_a_copy_is_exact_and_independent():
    batch = started()
    steps_of(batch, 20)
    twin = batch.copy()
    assert list(map(contents, steps_of(twin, 80))) == list(map(contents, steps_of(batch, 80)))


def test_neighbouring_seeds_share_no_games():
    seeds = [
        {s for step in steps_of(started(64, seed), 200) for s in step.game_seed} for seed in (0, 1)
    ]
    assert min(map(len, seeds)) > 128
    assert not seeds[0] & seeds[1]


def test_a_seed_fixes_each_rounds_dice_whatever_is_played():
    rolls = []
    for seed in (1, 2):
        batch, rng, dice = (
            started(1, goal=0, max_rounds=4, autoreset=False),
            np.random.default_rng(seed),
            {},
        )
        while batch.current.seat[0] >= 0:
            dice[view(batch.state())["dice"].tobytes()] = None
            batch.step(any_legal(batch.current.action_mask, rng))
        rolls.append(list(dice))
    assert rolls[0] == rolls[1]
    assert len(rolls[0]) == 4


def test_a_deal_ends_with_its_game():
    batch = started(2, max_rounds=1, looks=(1, 1))
    batch.reset(0, deal={"rolls": [roll(CAT), roll(CAT)]})
    for _ in range(3):
        batch.step([Action.PASS] * 2)
    assert roll(CAT) not in view(batch.state())["dice"].tolist()


def test_noticing_follows_the_rates():
    rates = {"hand": 50, "focus": 40, "glance": 20, "slip": 0}
    state = view(started(20_000, memory=rates, looks=(2, 3)).state())
    assert state["hand_recalled"][:, :3].sum(-1).mean() == pytest.approx(7.5, abs=0.03)
    in_mind = np.take_along_axis(state["hand_recalled"][:, 1], state["dice"], 1) > 0
    assert state["die_noticed"][:, 1][in_mind].mean() == pytest.approx(1 - 0.6**3, abs=0.005)
    assert state["die_noticed"][:, 1][~in_mind].mean() == pytest.approx(1 - 0.8**3, abs=0.005)


def test_slips_are_uniform_over_all_nine_animals():
    batch = Batch(20_000, memory={"hand": 0, "focus": 0, "glance": 100, "slip": 18}, looks=(1, 1))
    recall = view(batch.reset(0, deal={"rolls": [[0] * 15]}).observation)["dice_recalled"]
    assert recall.mean(0) / 15 == pytest.approx([0.84, *[0.02] * 8], abs=0.003)


def test_shuffles_and_the_start_player_are_fair():
    state = view(started(45_000).state())
    assert np.bincount(state["start_seat"]) / 45_000 == pytest.approx([1 / 3] * 3, abs=0.01)
    for cards in (*state["pile"][:, 1].T, state["dice"].ravel()):
        assert np.bincount(cards) / len(cards) == pytest.approx([1 / 9] * 9, abs=0.006)


def test_a_view_shares_memory_and_features_are_scaled():
    observation = started().current.observation
    assert np.shares_memory(view(observation)["hand"], observation)
    assert view(observation[0])["owned"].shape == (5, 9)
    assert np.array_equal(
        view(np.asfortranarray(observation))["memory"], view(observation)["memory"]
    )
    scaled = features(observation)
    assert (scaled.dtype, scaled.min(), scaled.max()) == (np.float32, 0, 1)


def test_a_game_takes_at_most_a_kilobyte():
    assert GAME.itemsize <= 1000

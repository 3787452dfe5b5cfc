"""A rollout ends in mid-game, and that must change nothing about what is learned."""

from collections import Counter
from copy import deepcopy

import numpy as np
import pytest

from dackel_train._algorithms.ppo.arena import Arena
from learning import learner_for, rollout_of
from playing import FIXTURES


def decisions_in(buffer, rows):
    """Each as its slot, action and reward, and the sum of its inputs."""
    columns = buffer.slot, buffer.action, buffer.reward, buffer.inputs
    slots, actions, rewards, inputs = (column[rows] for column in columns)
    return Counter(zip(slots, actions, rewards.round(9), inputs.sum(1), strict=True))


@pytest.mark.parametrize("network", [{}, {"kind": "gru", "width": 8}])
def test_four_short_rollouts_yield_the_decisions_of_one_long_one(tiny, network):
    def learned_from(rollout, times):
        keys = {"env": {"num_players": 4, "reward": "shaped", "goal": 15}, "network": network}
        learner = learner_for(tiny | keys | {"ppo": {"games": 8, "rollout": rollout}})
        buffers = (rollout_of(learner) for _ in range(times))
        return sum((decisions_in(each, each.rows) for each in buffers), Counter())

    whole = learned_from(128, 1)
    assert whole.total() >= 8 * (128 - 4)
    assert learned_from(32, 4) == whole


@pytest.mark.parametrize("opponent", ["trusting", "past"])
def test_waiting_for_a_side_saves_calls_and_changes_no_game(tiny, opponent, monkeypatch):
    def play(sides_wait):
        keys = {"env": {"preset": "memory-easy"}, "opponents": opponent, "ppo": {"games": 64}}
        learner, steps = learner_for(tiny | keys | {"network": {"kind": "gru", "width": 8}}), []
        arena = learner.collector.arenas[0]
        if not sides_wait:
            arena._sides_wait = False
        movers = arena.movers
        monkeypatch.setattr(arena, "movers", lambda: steps.append(movers()) or steps[-1])
        buffer = rollout_of(learner)
        columns = buffer.action[buffer.rows], buffer.reward[buffer.rows]
        by_game = [np.transpose(columns)[buffer.slot[buffer.rows] == 2 * n] for n in range(64)]
        calls = sum(len(step.learner) > 0 for step in steps)
        return [each[:16] for each in by_game], calls, sum(step.marked.sum() for step in steps)

    (games, calls, moves), (games_in_step, calls_in_step, _) = play(True), play(False)
    np.testing.assert_array_equal(games, games_in_step)
    assert calls < 0.65 * calls_in_step
    assert 64 * 63 < moves <= 64 * 64


@pytest.mark.parametrize("opponent", ["trusting", "champion-glimpse", "past"])
def test_a_run_whose_sides_wait_resumes_exactly(tiny, opponent):
    keys = tiny | {"env": {"num_players": 2, "glimpse": True}, "opponents": opponent}
    keys["network"] = {"kind": "gru", "width": 8}
    unbroken, resumed = learner_for(keys), learner_for(keys)
    rollout_of(unbroken)
    resumed.restore(deepcopy(unbroken.state()))
    unbroken.iterate()
    resumed.iterate()
    np.testing.assert_equal(resumed.state(), unbroken.state())


def test_threads_that_share_the_games_collect_the_same_and_resume_exactly(tiny):
    keys = tiny | {
        "env": {"num_players": 3, "reward": "shaped", "max_rounds": 2},
        "network": tiny["network"] | {"gru": 2},
        "opponents": {"racer": 1, "past": 2, "self": 1},
        "ppo": {"games": 512, "rollout": 16, "minibatch": 4096},
    }
    alone, shared, resumed = (learner_for(keys | {"threads": count}) for count in (1, 2, 2))
    assert len(shared.collector.arenas) == 2
    for _ in range(4):
        ours, theirs = rollout_of(shared), rollout_of(alone)
        assert decisions_in(ours, ours.rows) == decisions_in(theirs, theirs.rows)
    resumed.restore(alone.state())
    shared.iterate()
    resumed.iterate()
    np.testing.assert_equal(resumed.state(), shared.state())


def test_an_own_potential_is_carried_over_with_its_decision(tiny, tmp_path):
    (tmp_path / "lead.py").write_text(
        "import dackel_env\n"
        "def lead(states):\n"
        "    left = dackel_env.view(states)['cards_left'][:, :2].astype(float)\n"
        "    return 0.1 * (left[:, ::-1] - left)\n"
    )
    learners = learner_for(tiny), learner_for(tiny | {"shaping": f"{tmp_path}/lead.py:lead"})
    for _ in range(3):
        built_in, own = map(rollout_of, learners)
    assert own.potential[:32].any()
    np.testing.assert_allclose(own.advantage[own.rows], built_in.advantage[own.rows], atol=1e-5)


def test_a_carried_decision_is_weighted_by_how_much_likelier_its_action_has_become(tiny):
    learner = learner_for(tiny)
    learner.iterate()
    carried = learner.collector.open
    buffer, count = rollout_of(learner), len(carried["slot"])
    change = np.exp(buffer.log_prob[:count] - carried["log_prob"])
    assert np.ptp(change) > 0.01
    np.testing.assert_allclose(buffer.weight[:count], change, rtol=1e-5)
    assert (buffer.weight[count:] == 1).all()


def test_a_past_self_stays_for_a_whole_game(tiny, monkeypatch):
    """Each snapshot writes the mark of its weights into the states of the seats that it plays."""
    network = {"kind": f"{FIXTURES}/modules.py:Marking"}
    keys = {"network": network, "opponents": "past", "past": {"every": 1, "size": 2}}
    learner, marks, step = learner_for(tiny | keys), {}, Arena.step

    def noting(arena, actions, marked):
        seeds, seats = arena.gather("game_seed"), arena.gather("seat")
        for game in np.flatnonzero((seats == 1) & marked):
            mark = learner.collector.memory.states[2 * game + 1, 0]
            marks.setdefault(seeds[game], set()).add(mark)
        return step(arena, actions, marked)

    monkeypatch.setattr(Arena, "step", noting)
    for _ in range(10):
        learner.iterate()
    assert {len(each) for each in marks.values()} == {1}
    assert len(set.union(*marks.values())) > 3

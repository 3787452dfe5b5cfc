"""The faults that users met in other multi-agent trainers."""

import random

import numpy as np
import pytest
import torch

from dackel_agents import load
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_agents._neural.policy import sample
from dackel_env import DackelError, view
from dackel_train import train
from dackel_train._algorithms.ppo import collector
from dackel_train._algorithms.ppo.buffer import ENDED, Buffer
from dackel_train._algorithms.ppo.critic import CompiledCritic
from dackel_train._algorithms.ppo.loss import Minibatch
from learning import learner_for, rollout_of
from playing import share_among

GLIMPSE = {"env": {"num_players": 3, "glimpse": True, "goal": 15}, "network": {"gru": 4}}


def test_advantages_match_a_case_worked_out_on_paper():
    """A decides, then B twice, then A, who wins. In the next game, A decides twice.

    With a discount of 0.9 and a lambda of 0.5, and 0.1 paid to A on B's second turn:
      A's second:  1 - 0.6                                =  0.4
      A's first:   0.1 + 0.9 * 0.6 - 0.2 + 0.45 * 0.4     =  0.62
      B's second:  (-0.1 - 1) + 0.5                       = -0.6
      B's first:   0.9 * -0.5 + 0.3 + 0.45 * -0.6         = -0.42
      A's third:   0.9 * 0.8 - 0.1, with its fourth open  =  0.62
    """
    buffer = Buffer(slots=2, capacity=6, inputs=1, seats=2, table_bytes=0)
    moves = [(0, 0.2, (0, 0)), (1, -0.3, (0, 0)), (1, -0.5, (0.1, -0.1)), (0, 0.6, (1, -1))]
    for row, (seat, value, rewards) in enumerate([*moves, (0, 0.1, (0, 7)), (0, 0.8, (0, 0))]):
        buffer.slot[row], buffer.value[row] = seat, value
        buffer.add(slice(row, row + 1))
        buffer.pay(slice(2), np.array(rewards, float))
        if row == 3:
            buffer.end(np.array([0, 1]))
    buffer.close(gamma=0.9, gae_lambda=0.5, states=None)
    assert buffer.rows.tolist() == [0, 1, 2, 3, 4]
    assert buffer.advantage[:5] == pytest.approx([0.62, -0.42, -0.6, 0.4, 0.62])


def test_every_seats_result_reaches_the_buffer(tiny):
    learner = learner_for(tiny | {"env": {"goal": 17}, "ppo": {"games": 64, "rollout": 256}})
    games = learner.collect(np.random.default_rng(0))
    buffer = learner.collector.buffer
    last = buffer.following == ENDED
    assert last.sum() == 3 * games > 100
    assert set(buffer.slot[last] % 3) == {0, 1, 2}
    assert {1, -0.5} <= set(buffer.reward[last]) <= {1, 0.25, 0, -0.5}
    assert buffer.reward.sum() == 0
    assert {1, -0.5} <= set(buffer.target[buffer.rows].round(5))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"network": {"kind": "mlp"}},
        GLIMPSE,
        GLIMPSE | {"opponents": ["past", "racer"]},
        *(
            GLIMPSE | {"network": {"kind": kind, "inputs": "raw", "width": 8}, "opponents": "past"}
            for kind in ("gru", "lstm", "transformer")
        ),
    ],
)
def test_before_an_update_every_probability_ratio_is_1(tiny, change):
    learner = learner_for(tiny | change)
    for _ in range(3):
        learner.iterate()
    buffer, rows = rollout_of(learner), 0
    for selection in buffer.minibatches(64, np.random.default_rng(0)):
        batch = Minibatch(learner.model, buffer, selection)
        logs = batch.log_probs.gather(1, batch.action[:, None])[:, 0]
        assert torch.allclose((logs - batch.old_log_prob).exp().cpu(), torch.ones(1), atol=1e-5)
        assert batch.value.tolist() == pytest.approx(buffer.value[selection.rows], abs=1e-5)
        assert batch.action_mask.gather(1, batch.action[:, None]).all()
        rows += len(logs)
    assert rows == len(buffer) > 50


def test_a_time_limit_is_bootstrapped_from_each_seats_own_last_view(tiny, monkeypatch):
    monkeypatch.setattr(CompiledCritic, "values", lambda _, context, __: np.full(len(context), 0.6))
    learner = learner_for(tiny | {"env": {"max_rounds": 1}, "ppo": {"games": 8, "gamma": 0.5}})
    buffer = rollout_of(learner)
    last = buffer.following == ENDED
    assert last.any()
    assert buffer.reward[last] == pytest.approx(0.3)
    assert not buffer.reward[~last].any()

    def hand_rates(_, context, critic_inputs):
        return critic_inputs[:, 0]

    monkeypatch.setattr(CompiledCritic, "values", hand_rates)
    monkeypatch.setattr(
        collector, "critic_inputs_between_rounds", lambda views: view(views)["memory"][:, 0]
    )
    learner = learner_for(tiny | {"env": {"max_rounds": 1, "memory": ["hazy", "sharp", "perfect"]}})
    buffer = rollout_of(learner)
    last = buffer.following == ENDED
    paid = zip(buffer.slot[last] % 3, buffer.reward[last], strict=True)
    assert set(paid) == {(0, 40), (1, 70), (2, 100)}


def test_sampling_never_picks_an_action_of_chance_0():
    chances = np.array([[0, 0.3, 0, 0.6999999, 0]] * 3, np.float32)
    assert sample(chances, np.array([0, 0.5, 1 - 2**-53])).tolist() == [1, 3, 3]


def test_the_mix_and_the_opponents_share_the_games_by_weight(tiny):
    mix = {"num_players": {2: 3, 5: 1}, "memory": ["hazy", "sharp"]}
    learner = learner_for(
        tiny | {"env": {}, "mix": mix, "opponents": {"self": 1, "racer": 3}, "ppo": {"games": 3208}}
    )
    tables = {
        (o.num_players, o.goal, o.memory, table.agents[1] is None): len(table.batch)
        for table in learner.collector.arenas[0].tables
        for o in [table.batch.options]
    }
    assert len(tables) == 8
    assert (
        tables[2, 2, "hazy", False],
        tables[2, 2, "sharp", True],
        tables[5, 5, "hazy", True],
    ) == (901, 301, 101)


def test_rates_go_into_the_mix_and_with_an_opponent(tiny, tmp_path):
    rates = {"hand": 100, "focus": 60, "glance": 30, "slip": 10}
    config = tiny | {"mix": {"memory": ["hazy", rates]}, "opponents": "racer,memory.slip=33"}
    learner = learner_for(config)
    seen = [
        view(table.batch.observe(0))["memory"][0, :2]
        for table in learner.collector.arenas[0].tables
    ]
    assert np.array(seen).tolist() == [
        [[40, 25, 12, 10], [40, 25, 12, 33]],
        [[100, 60, 30, 10], [100, 60, 30, 33]],
    ]
    first = train(config, tmp_path / "first")
    again = train(first / "config.yaml", tmp_path / "again")
    assert (again / "config.yaml").read_text() == (first / "config.yaml").read_text()


def test_the_pool_keeps_the_latest_snapshots(tiny):
    learner = learner_for(tiny | {"opponents": "past", "past": {"every": 1, "size": 2}})
    for _ in range(3):
        learner.iterate()
    older, newer = (weights["combine.weight"] for weights in map(learner.past.pool.get, (2, 3)))
    assert np.array_equal(newer, learner.weights()["combine.weight"])
    assert not np.array_equal(older, newer)
    assert learner.past.pool.keys() == {2, 3, *learner.past.by_game}


def test_a_run_can_start_from_another_agents_weights(tiny, tmp_path):
    first = train(tiny, tmp_path)
    stored = read_checkpoint((first / "checkpoint.safetensors").read_bytes(), "").weights
    weights = learner_for(tiny | {"init": str(first), "seed": 1}).weights()
    assert all(np.array_equal(weights[name], stored[name]) for name in stored)
    with pytest.raises(DackelError, match=r"width.*96"):
        train(tiny | {"init": "champion"}, tmp_path / "on")


def test_runs_with_neighbouring_seeds_share_no_deals(tiny):
    arenas = [learner_for(tiny | {"seed": seed}).collector.arenas[0] for seed in (0, 1)]
    assert (
        len({*arenas[0].gather("game_seed"), *arenas[1].gather("game_seed")}) == 2 * arenas[0].size
    )


@pytest.mark.parametrize(
    "change", [{}, {"algorithm": "sb3", "network": {"width": 8}}, {"network": {"kind": "gru"}}]
)
def test_training_and_loading_leave_global_randomness_alone(tiny, tmp_path, change):
    def generators():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before = generators()
    load(train(tiny | {"opponents": "champion", "steps": 500} | change, tmp_path))
    assert generators() == before


def test_self_play_learns_the_bare_task(tmp_path):
    sets = ["steps=150000", "threads=1", "ppo.games=64", "ppo.minibatch=512", "evaluation.times=1"]
    folder = train("lay_or_pass", tmp_path, overrides=sets)
    assert (
        share_among(folder, "trusting", 2, 1000, looks=(3, 3), specials=(0, 0, 0))["ci95"][0] > 0.5
    )

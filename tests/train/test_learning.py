"""The faults that users met in other multi-agent trainers."""

import random

import numpy as np
import pytest
import torch

from dackel_agents import load
from dackel_agents._neural.agent import sample
from dackel_env import DackelError, view
from dackel_train import train
from dackel_train._config.training import TrainConfig
from dackel_train._ppo.learner import Learner
from dackel_train._rollouts.trajectories import ENDED, Trajectories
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
    trajectories = Trajectories(lanes=2, capacity=6)
    moves = [(0, 0.2, (0, 0)), (1, -0.3, (0, 0)), (1, -0.5, (0.1, -0.1)), (0, 0.6, (1, -1))]
    for number, (seat, value, rewards) in enumerate([*moves, (0, 0.1, (0, 7)), (0, 0.8, (0, 0))]):
        trajectories.decide(np.array([seat]), np.array([value]))
        trajectories.pay(np.array(rewards))
        if number == 3:
            trajectories.end(np.array([0, 1]))
    advantages, usable = trajectories.advantages(gamma=0.9, gae_lambda=0.5)
    assert advantages[usable] == pytest.approx([0.62, -0.42, -0.6, 0.4, 0.62])
    assert usable.tolist() == [True] * 5 + [False]


def test_every_seats_result_reaches_the_buffer(tiny):
    learner = Learner(
        TrainConfig(**tiny | {"env": {"goal": 17}, "ppo": {"games": 64, "rollout": 256}})
    )
    trajectories = learner.collect()
    last = trajectories.following == ENDED
    assert last.sum() == 3 * learner.games_played > 100
    assert set(trajectories.lanes[last] % 5) == {0, 1, 2}
    assert {1, -0.5} <= set(trajectories.rewards[last]) <= {1, 0.25, 0, -0.5}
    assert trajectories.rewards.sum() == 0
    assert {1, -0.5} <= set(learner.buffer.returns.round(6))


@pytest.mark.parametrize(
    "change",
    [{}, {"network": {"kind": "mlp"}}, GLIMPSE, GLIMPSE | {"opponents": ["past", "racer"]}],
)
def test_before_an_update_every_probability_ratio_is_1(tiny, change):
    learner = Learner(TrainConfig(**tiny | change))
    for _ in range(3):
        learner.iterate()
    learner.collect()
    rows = 0
    for batch in learner.buffer.get(64):
        values, logs, _ = learner.policy.evaluate_actions(
            batch.observations, batch.actions, batch.action_masks
        )
        assert torch.allclose((logs - batch.old_log_prob).exp().cpu(), torch.ones(1), atol=1e-5)
        assert torch.allclose(values, batch.old_values, atol=1e-5)
        assert batch.action_masks.gather(1, batch.actions[:, None]).all()
        rows += len(logs)
    assert rows == len(learner.buffer) > 50


def test_a_time_limit_is_bootstrapped_from_each_seats_own_last_view(tiny):
    learner = Learner(
        TrainConfig(**tiny | {"env": {"max_rounds": 1}, "ppo": {"games": 8, "gamma": 0.5}})
    )
    learner.policy.value = lambda context, peeked: torch.full((len(context),), 0.6)
    trajectories = learner.collect()
    last = trajectories.following == ENDED
    assert last.any()
    assert trajectories.rewards[last] == pytest.approx(0.3)
    assert not trajectories.rewards[~last].any()

    arena = Learner(
        TrainConfig(
            **tiny
            | {"env": {"max_rounds": 1, "looks": (1, 1), "memory": ["hazy", "sharp", "perfect"]}}
        )
    ).arena
    for _ in range(3):
        arena.step(np.full(arena.size, 18))
    views = view(arena.final_observations(np.array([0, 0, 3]), np.array([0, 2, 1])))
    assert views["memory"][:, 0, 0].tolist() == [40, 100, 70]


def test_sampling_never_picks_an_action_of_chance_0():
    chances = np.array([[0, 0.3, 0, 0.6999999, 0]] * 3, np.float32)
    assert sample(chances, np.array([0, 0.5, 1 - 2**-53])).tolist() == [1, 3, 3]


def test_the_mix_and_the_opponents_share_the_games_by_weight(tiny):
    mix = {"num_players": {2: 3, 5: 1}, "memory": ["hazy", "sharp"]}
    config = TrainConfig(
        **tiny
        | {"env": {}, "mix": mix, "opponents": {"self": 1, "racer": 3}, "ppo": {"games": 3208}}
    )
    tables = {
        (o.num_players, o.goal, o.memory, table.agents[1] is None): len(table.batch)
        for table in Learner(config).arena.tables
        for o in [table.batch.options]
    }
    assert len(tables) == 8
    assert (
        tables[2, 2, "hazy", False],
        tables[2, 2, "sharp", True],
        tables[5, 5, "hazy", True],
    ) == (901, 301, 101)


def test_the_pool_keeps_the_latest_snapshots(tiny):
    learner = Learner(TrainConfig(**tiny | {"opponents": "past", "past": {"every": 1, "size": 2}}))
    for _ in range(3):
        learner.iterate()
    older, newer = (network.combine.weight for network in learner.pool)
    assert newer.equal(learner.policy.network.combine.weight)
    assert not older.equal(newer)


def test_a_run_can_start_from_another_agents_weights(tiny, tmp_path):
    first = train(tiny, tmp_path)
    learner = Learner(TrainConfig(**tiny, init=str(first), seed=1))
    assert learner.policy.network.combine.weight.cpu().equal(
        load(first)._network.combine.weight.float()
    )
    with pytest.raises(DackelError, match=r"set network to .*'width': 96"):
        Learner(TrainConfig(**tiny, init="champion"))


def test_runs_with_neighbouring_seeds_share_no_deals(tiny):
    deals = [
        set(Learner(TrainConfig(**tiny, seed=seed)).arena.gather("game_seed")) for seed in (0, 1)
    ]
    assert len(deals[0] | deals[1]) == 2 * tiny["ppo"]["games"]


def test_training_and_loading_leave_global_randomness_alone(tiny, tmp_path):
    def generators():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before = generators()
    load(train(tiny | {"opponents": "champion"}, tmp_path))
    assert generators() == before


def test_the_side_task_reaches_the_gru(tiny):
    learner = Learner(TrainConfig(**tiny | GLIMPSE | {"ppo": {"games": 16, "dice_loss": 1}}))
    learner.collect()
    batch = next(learner.buffer.get(128))
    values, _, _ = learner.policy.evaluate_actions(
        batch.observations, batch.actions, batch.action_masks
    )
    (0 * values.sum()).backward()
    assert learner.policy.network.gru.weight_hh.grad.abs().sum() > 0


def test_self_play_learns_the_bare_task(tmp_path):
    sets = ["steps=150000", "threads=1", "ppo.games=64", "ppo.minibatch=512", "evaluation.times=1"]
    folder = train("lay_or_pass", tmp_path, overrides=sets)
    assert (
        share_among(folder, "trusting", 2, 1000, looks=(3, 3), specials=(0, 0, 0))["ci95"][0] > 0.5
    )

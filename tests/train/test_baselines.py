"""NFSP, PSRO and R-NaD, and the example of a learner."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import dackel_agents
from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._algorithms import nfsp, psro, rnad
from dackel_train._algorithms.factory import new_algorithm
from dackel_train._config.sources import Sources
from dackel_train._config.training import TrainConfig
from learning import Stop, metrics, stop_after
from playing import ROOT

KINDS = ("nfsp", "psro", "rnad")
DQN = f"{ROOT / 'examples' / 'self_play_dqn.py'}:Dqn"
# Memories so small that they overflow, and several phases and epochs, within a few updates.
CRAMPED = {
    "nfsp": {"replay": 300, "reservoir": 100, "anticipation": 0.5},
    "psro": {"epochs": 4},
    "rnad": {"phases": 3},
}


def config(kind, steps, options=None, **keys):
    return {
        "steps": steps,
        "algorithm": {"kind": kind, "options": options or {}},
        "env": {"preset": "tiny"},
        "network": {"width": 32, "animal_width": 16},
        "evaluation": {"games": 2, "times": 1, "opponent": "random"},
        "threads": 1,
    } | keys


def learner_of(*arguments, **keys):
    checked = TrainConfig(**config(*arguments, **keys))
    return new_algorithm(checked, Sources.of(checked))._learner


def exploitability_of(learner):
    agent = learner.setup.agent(learner.policy)
    return dackel_agents.exploitability(agent, preset="tiny").exploitability


@pytest.mark.parametrize(
    ("kind", "steps", "options"),
    [
        ("nfsp", 50_000, {"rollout": 2048, "minibatch": 256, "anticipation": 0.3}),
        ("psro", 80_000, {"rollout": 2048, "minibatch": 256, "epochs": 3}),
        ("rnad", 50_000, {"rollout": 2048, "minibatch": 512, "averaging": 0.2}),
    ],
)
def test_each_gets_nearer_to_equilibrium_than_the_yardsticks(kind, steps, options):
    learner = learner_of(kind, steps, options)
    assert exploitability_of(learner) > 0.5
    while steps > 0:
        steps -= learner.iterate()["decisions"]
    assert exploitability_of(learner) < 0.2  # `trusting` and `racer` have 0.24.


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_copy_on_public_names_ends_as_the_shipped_learner_does(kind, tmp_path):
    source = (ROOT / "train" / "dackel_train" / "_algorithms" / f"{kind}.py").read_text("utf-8")
    source = source.replace("from .setup import", "from dackel_train import")
    assert "._" not in source.replace(".__", "")
    (tmp_path / "mine.py").write_text(source, "utf-8")
    options = CRAMPED[kind] | {"rollout": 300, "minibatch": 128}
    whole = train(config(kind, 2500, options), tmp_path / "whole")
    mine = config(f"{tmp_path / 'mine.py'}:{kind.title()}", 2500, options)
    with pytest.raises(Stop):
        train(mine, tmp_path / "parts", callback=stop_after(5))
    assert metrics(resume(tmp_path / "parts")) == metrics(whole)
    assert len(metrics(whole)) > 7
    found = [dackel_agents.exploitability(x, preset="tiny") for x in (whole, tmp_path / "parts")]
    assert found[0].exploitability == found[1].exploitability


@pytest.mark.parametrize(("kind", "seats"), [("nfsp", 4), ("psro", 2), ("rnad", 2)])
def test_each_plays_the_printed_game_with_any_network(kind, seats):
    env = {"num_players": seats, "max_rounds": 3, "reward": "shaped"}
    learner = learner_of(kind, 10_000, {"rollout": 200}, env=env, network={"kind": "mlp"})
    trained = getattr(learner, "response", learner.policy)
    before = copy.deepcopy(trained.actions.weight)
    for _ in range(2):
        assert np.isfinite([*learner.iterate().values()]).all()
    assert not torch.equal(trained.actions.weight, before)


@pytest.mark.parametrize(
    ("kind", "options", "keys", "cause"),
    [
        *((kind, {}, {"env": {}}, f"{kind} needs two seats, not 3") for kind in ("psro", "rnad")),
        *((kind, {}, {"network": {"kind": "gru"}}, "without a memory") for kind in KINDS),
        ("nfsp", {"anticipation": 0}, {}, "algorithm.options.anticipation"),
        ("psro", {"epochs": 2.5}, {}, "algorithm.options.epochs"),
        ("rnad", {"eta": 0.2}, {}, "regularisation"),
    ],
)
def test_what_it_cannot_do_is_refused_before_a_folder_is_made(kind, options, keys, cause, tmp_path):
    with pytest.raises(DackelError, match=cause):
        train(config(kind, 100, options, **keys), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_replay_keeps_the_latest_rows_and_the_reservoir_rows_of_any_age():
    replay, reservoir, rng = (
        nfsp.ReplayBuffer(1000),
        nfsp.ReplayBuffer(1000),
        np.random.default_rng(0),
    )
    for rows in np.split(np.arange(10_000), [10, 700, 5000, 5001]):
        replay.replace_oldest(action=rows)
        reservoir.keep_a_sample(rng, action=rows)
    assert sorted(replay.columns["action"]) == [*range(9000, 10_000)]
    by_age = np.bincount(reservoir.columns["action"] // 2000)
    assert np.abs(by_age - 200).max() < 40


def test_only_the_moves_of_the_response_are_imitated():
    # Both play about at random, and so make equally many moves in a game.
    options = {"anticipation": 0.25, "exploration": 1, "learning_rate": 1e-9, "reuse": 0.01}
    learner = learner_of("nfsp", 10**6, options)
    decisions = sum(learner.iterate()["decisions"] for _ in range(2))
    assert learner.transitions.seen == decisions
    assert learner.responses.seen / decisions == pytest.approx(0.25, abs=0.02)


def test_the_equilibrium_of_a_table():
    # Rock, paper and scissors, where scissors win double, and a move that loses to all three.
    table = np.array([[0, -1, 1, 1], [1, 0, -2, 1], [-1, 2, 0, 1], [-1, -1, -1, 0]])
    assert psro.equilibrium_of(table) == pytest.approx([0.5, 0.25, 0.25, 0])


def test_the_table_has_what_the_members_earn_and_its_games_are_counted():
    learner = learner_of("psro", 10**6)
    learner.rng, first = np.random.default_rng(0), learner.population[0]
    passer = copy.deepcopy(first)
    passer.other_actions.bias.data[0] = 100
    learner.admit(passer, deals=1500)
    learner.admit(copy.deepcopy(first), deals=1500)
    assert learner.games == 3 * 3000
    assert learner.table[2, 0] == 0  # Twins are level on paired deals.
    result = dackel_agents.tournament(
        {"passer": lambda: learner.setup.agent(passer)},
        field={"first": lambda: learner.setup.agent(first)},
        games=3000,
        preset="tiny",
    )
    earned = 2 * result.summary["agents"][0]["win_share"] - 1
    assert abs(earned) > 0.15
    assert learner.table[1] == pytest.approx([earned, 0, earned], abs=0.05)


def test_a_run_of_psro_ends_with_its_last_response_in_the_population():
    learner, steps = learner_of("psro", 6000, {"epochs": 5}), 0
    while steps < 6000:
        steps += (row := learner.iterate())["decisions"]
    assert (row["population"], steps < 7000) == (6, True)
    assert (learner.table @ learner.weights).max() < 1e-7


def test_the_returns_of_a_response_keep_its_games_apart():
    game, reward, values = np.array([[7, 8, 7, 7], [0, -1, 0, 1], [9, 9, 4, 2]])
    assert psro.returns_of(game, reward, values, 0.5).tolist() == [2.75, -1, 1.5, 1]


@pytest.mark.parametrize(
    ("trace", "expected"), [(1, [0.7, -1.5, -0.8, 0.6]), (0, [9.1, -1.5, -0.8, 0.6])]
)
def test_a_seat_pays_its_opponent_for_straying(trace, expected):
    # In game 0 the seats 0, 1 and 0 move, and seat 0 wins. In game 1 seat 1 moves, and loses.
    time, game, seat = np.array([[0, 0, 1, 2], [0, 1, 0, 0], [0, 1, 1, 0]])
    rewards = np.array([[0, 0], [1, -1], [0, 0], [1, -1]])
    moves = SimpleNamespace(time=time, game=game, seat=seat, rewards=rewards)
    returns = rnad.returns_of(moves, np.array([0.1, 0.5, 0.2, 0.4]), np.full(4, 9.0), trace)
    assert returns == pytest.approx(expected)


def test_a_logit_moves_by_its_advantage_unless_it_is_past_the_threshold():
    learner = learner_of("rnad", 100, {"regularisation": 0, "threshold": 2})
    mask = torch.tensor([[True, True, False]])

    def push(gap, advantage):
        logits = torch.tensor([[gap, 0, 50.0]], requires_grad=True)
        advantages = torch.tensor([[advantage, 0, 0.0]])
        learner.neurd_loss(logits, mask, advantages, torch.zeros(1, 3)).backward()
        return (-logits.grad[0]).tolist()

    # A policy gradient would shrink with the action's probability.
    for gap, advantage in ((0, 1), (-3, 1), (5, -1)):
        assert push(gap, advantage) == pytest.approx([advantage / 2, -advantage / 2, 0])
    assert push(5, 1) == [0, 0, 0]


def test_straying_from_the_regularisation_policy_is_pulled_back():
    learner = learner_of("rnad", 100, {"regularisation": 0.2})
    logits, mask = torch.tensor([[1.0, 0]], requires_grad=True), torch.ones(1, 2, dtype=bool)
    reference = torch.tensor([[-2.0, 0]]).log_softmax(1)
    learner.neurd_loss(logits, mask, torch.zeros(1, 2), reference).backward()
    assert logits.grad[0].tolist() == pytest.approx([0.2 * 3 / 2, -0.2 * 3 / 2])


def test_the_example_learns_and_resumes(tmp_path):
    keys = config(DQN, 16_000, {"games": 32, "temperature": 0.05})
    # The run first rehearses a resume, and refuses a learner that does not go on exactly.
    folder = train(keys, tmp_path / "run")
    assert dackel_agents.exploitability(folder, preset="tiny").exploitability < 0.2

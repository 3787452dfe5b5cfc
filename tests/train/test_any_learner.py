"""A learner on the public contract gets all that PPO gets."""

import copy

import numpy as np
import pytest
import torch

from dackel_agents import Turns, exploitability, load, tournament
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_env import Batch, DackelError
from dackel_train import resume, sweep, train
from dackel_train._algorithms.factory import new_algorithm
from dackel_train._config.sources import Sources
from dackel_train._config.training import TrainConfig
from learning import metrics, outcome, stop_after
from playing import FIXTURES

LEARNERS = FIXTURES / "learners.py"
BASE = {
    "steps": 250,
    "env": {"preset": "tiny"},
    "network": {"kind": "mlp", "width": 8},
    "evaluation": {"games": 8, "times": 1, "exact": True},
    "threads": 1,
}

pytestmark = pytest.mark.usefixtures("no_pictures")


def config_for(name, **options):
    return BASE | {"algorithm": {"kind": f"{LEARNERS}:{name}", "options": options}}


@pytest.mark.parametrize("name", ["Reinforce", "Population"])
def test_it_is_logged_stored_resumed_and_played(name, tmp_path):
    config = config_for(name) | {"checkpoints": {"every": 100}}
    whole = train(config, tmp_path / "whole")
    broken = train(config, tmp_path / "broken", callback=stop_after(2, StopIteration))
    assert len(metrics(broken)) == 3 < len(rows := metrics(whole))
    assert outcome(resume(broken)) == outcome(whole)
    assert int(rows[-1]["games"]) == 8 * int(rows[-1]["updates"])
    assert float(rows[-1]["own/loss"]) and "value_loss" not in rows[-1]
    exact = exploitability(whole, preset="tiny").exploitability
    assert float(rows[-1]["exploitability"]) == pytest.approx(exact, rel=1e-4)
    result = tournament([whole, min(whole.glob("checkpoints/*"))], games=4, preset="tiny")
    assert [each["games"] for each in result.summary["agents"]] == [4, 4]


def test_a_mixture_is_stored_with_its_shares_and_starts_no_run(tmp_path):
    folder = train(config_for("Population"), tmp_path / "run")
    assert [row["late"] for row in metrics(folder)[:4]] == ["", "", "", "1"]
    members = read_checkpoint((folder / "checkpoint.safetensors").read_bytes(), "").members()
    weights = np.arange(1, len(metrics(folder)))
    assert [share for _, share in members] == pytest.approx(weights / weights.sum())
    assert [share for _, share in load(folder).weighted_members] == [x for _, x in members]
    with pytest.raises(DackelError, match="is a mixture"):
        train({"steps": 1, "init": folder}, tmp_path / "on")


@pytest.mark.parametrize("kind", ["mlp", "gru"])
def test_the_setups_agent_plays_the_weights_of_the_moment(kind):
    config = TrainConfig(**config_for("Reinforce") | {"network": {"kind": kind, "width": 8}})
    setup = new_algorithm(config, Sources.of(config))._learner.setup
    network, step = copy.deepcopy(setup.new_network()), Batch(5, setup.options).reset(seed=0)
    agent, mask = setup.agent(network), np.ones((5, 23), bool)
    for _ in range(2):
        state = network.initial_state(5) if kind == "gru" else None
        logits = network(setup.inputs(step.observation), state)[0].detach()
        turns = Turns(
            step.observation, mask, step.uniform, slot=np.arange(5), first=np.ones(5, bool)
        )
        np.testing.assert_allclose(agent.probabilities(turns), logits.softmax(-1), atol=1e-5)
        torch.nn.init.normal_(network.actions.bias.data)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Raises", {}, r"in iterate, raised KeyError: 'oops', in line \d+ of learners.py"),
        ("Reinforce", {"rat": 1}, r"its options \(rate, games\): .*'rat'"),
        ("NoState", {}, "has no method state_dict"),
        ("NoPolicy", {}, "is None; expected a module from setup.new_network"),
        ("OtherPolicy", {}, "differs from the network mlp"),
        ("NegativeShare", {}, "expected none below 0"),
        ("KeepsASet", {}, r"state\['seen'\] is a set"),
        ("ForgetsItsOptimizer", {}, "a resumed run learns other weights"),
        ("Returning", {"result": 5}, 'expected a dict with "decisions"'),
        ("Returning", {"result": {"decisions": 0}}, "expected a whole number from 1 up"),
        ("Returning", {"result": {"decisions": 1, "x": [1, 2]}}, "as x; expected one number"),
        ("Returning", {"result": {"decisions": 1, "win_share": 1}}, "one of the run's own"),
        ("Returning", {"result": {"decisions": 1, "=a,b": 1}}, "the key '=a,b'"),
    ],
)
def test_a_breach_of_the_contract_is_named_before_the_folder_is_made(
    name, options, message, tmp_path
):
    with pytest.raises(DackelError, match=f"{name}.*{message}"):
        train(config_for(name, **options), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (config_for("Hooked"), "gives other logits once it is stored"),
        (config_for("Reinforce", games=1.5), "algorithm.options.games: .*integer"),
        (config_for("Reinforce") | {"opponents": "racer"}, "opponents: only PPO reads it"),
        (BASE | {"algorithm": {"options": {"rate": 1}}}, "reads the section `ppo`"),
        (BASE | {"algorithm": "pop"}, "did you mean 'ppo'"),
    ],
)
def test_what_a_learner_would_not_follow_is_refused(config, message, tmp_path):
    with pytest.raises(DackelError, match=message):
        train(config, tmp_path / "run")


def test_a_sweep_compares_named_variants_by_decisions_and_by_seconds(tmp_path):
    own = {"algorithm": f"{LEARNERS}:Reinforce", "algorithm.options.games": "1e1"}
    base = BASE | {"ppo": {"games": 8, "rollout": 16}}
    config = {"base": base, "variants": {"PPO": None, "Mine": own}, "seeds": [0]}
    result = sweep(config, tmp_path, overrides=["variants.PPO.ppo.entropy=0.3"])
    assert [each["setting"] for each in result["settings"]] == ["variant=PPO", "variant=Mine"]
    ppo, mine = (metrics(tmp_path / row["run"]) for row in result["runs"])
    assert (ppo[1]["entropy_coef"], mine[1]["games"]) == ("0.3", "10")
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        "learning_curves",
        "curves_by_seconds",
    }
    assert sweep(config, tmp_path, overrides=["variants.PPO.ppo.entropy=0.3"]) == result

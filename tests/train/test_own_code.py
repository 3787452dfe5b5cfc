"""A researcher's own network, inputs, loss and potential."""

import shutil
import sys

import numpy as np
import pytest

from dackel_agents import Turns, load, replay, tournament
from dackel_agents._code.namespace import PREFIX
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_env import Batch, DackelError, read_records
from dackel_train import exploit, resume, train
from learning import Stop, learner_for, metrics, outcome, rollout_of, stop_after
from playing import FIXTURES

FAULTY = FIXTURES / "faulty_code.py"


@pytest.fixture
def own(tiny, tmp_path):
    """All hooks at once, with a pool and a mix. The code is a copy that a test may change."""
    code = shutil.copy(FIXTURES / "own_code.py", tmp_path / "mine.py")
    return tiny | {
        "network": {
            "kind": f"{code}:Recurrent",
            "inputs": f"{code}:recall",
            "options": {"hidden": "6"},
        },
        "ppo": tiny["ppo"]
        | {"extra_loss": f"{code}:noisy_loss", "magnet": {"weight": 0.1, "rate": 0.5}},
        "shaping": f"{code}:flat_potential",
        "mix": {"memory": ["hazy", "sharp"]},
        "opponents": ["self", "past", "racer"],
        "past": {"every": 400},
        "evaluation": {"games": 8, "times": 2, "opponent": ["trusting", "random"]},
        "checkpoints": {"every": 800},
    }


@pytest.mark.slow
def test_a_run_with_every_hook_resumes_exactly_and_outlives_its_code(own, tmp_path):
    whole = train(own, tmp_path / "whole")
    with pytest.raises(Stop):
        train(own, tmp_path / "broken", callback=stop_after(3))
    assert outcome(resume(tmp_path / "broken")) == outcome(whole)
    last = metrics(whole)[-1]
    assert all(float(last[name]) > 0 for name in ("extra_loss", "magnet_kl", "win_share_2_high"))

    kept = sorted((whole / "checkpoints").iterdir())
    assert [each.stem for each in kept] == ["step-0000000800", "step-0000001600"]
    assert outcome(train(own | {"init": str(whole)}, tmp_path / "on")) != outcome(whole)

    (tmp_path / "mine.py").unlink()
    agents = [f"{each},trust=true" for each in (whole, kept[0])]
    result = tournament(agents, games=8, num_players=2, goal=12, workers=1)
    assert [each["games"] for each in result.summary["agents"]] == [8, 8]
    sets = ["steps=500", "ppo.games=16", "evaluation.games=2", "evaluation.times=1"]
    sets.append("env.max_rounds=2")  # An untrained response would search through a hundred.
    bound = exploit(agents[0], tmp_path / "response", games=8, overrides=sets)
    assert bound["lower_bound_on_exploitability"]["greedy"]["games"] == 8


@pytest.mark.slow
def test_a_resume_names_the_code_that_has_changed(own, tmp_path):
    with pytest.raises(Stop):
        train(own, tmp_path / "run", callback=stop_after(1))
    code = tmp_path / "mine.py"
    code.write_text(code.read_text().replace(".square()", ".abs()"))
    with pytest.raises(DackelError, match=r"ppo.extra_loss .*noisy_loss has changed \(mine.py\)"):
        resume(tmp_path / "run")


def test_a_checkpoint_never_runs_its_code_unasked(tiny, tmp_path, dackel, monkeypatch):
    mark, code = tmp_path / "mark", tmp_path / "marking.py"
    code.write_text(f"{FAULTY.read_text()}\nopen({str(mark)!r}, 'w').close()\n")
    train(tiny | {"steps": 1, "network": {"kind": f"{code}:Plain"}}, "run")
    games = ["--players", 2, "--games", 2, "--workers", 1, "--set", "env.goal=12"]
    assert (
        dackel("tournament", "run,trust=true", "racer", *games, "--out", "t", "--records")[0] == 0
    )
    code.unlink()
    mark.unlink()
    monkeypatch.setattr("dackel_agents._code.hooks._LOADED", {})  # As in a new process.
    for name in [name for name in sys.modules if name.startswith(PREFIX)]:
        monkeypatch.delitem(sys.modules, name)

    for words in (["tournament", "run", "racer", *games], ["exploit", "run"]):
        status, _, said = dackel(*words)
        assert (status, "run,trust=true" in said) == (2, True)
    with pytest.raises(DackelError, match="run,trust=true"):
        train(tiny | {"opponents": "run"}, "other")
    replay(next(read_records("t/records.jsonl")), out="game.html")
    assert not mark.exists()
    load("run,trust=true")
    assert mark.exists()


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("network.kind", "Raises", r"raised KeyError: 'oops', in line \d+ of faulty_code.py"),
        ("network.kind", "TooFewLogits", r"shape \(2, 22\) as its logits; expected .*\(2, 23\)"),
        ("network.kind", "OnlyLogits", r"expected \(logits, context, state\)"),
        ("network.kind", "NotANumber", "NaN or infinity in its logits"),
        ("network.kind", "MixesRows", "its own inputs and state alone"),
        ("network.kind", "TupleState", "a tuple of 2 from initial_state.*one tensor"),
        ("network.kind", "LosesState", "None as its state"),
        ("network.inputs", "transposed", r"shape \(330, 7\) for 7 observations"),
        ("network.inputs", "infinite", "infinity in column 0"),
        ("ppo.extra_loss", "one_per_row", "expected a tensor of one number"),
        ("ppo.extra_loss", "nan_loss", "returned nan"),
        ("ppo.extra_loss", "nan_gradient", "a gradient of NaN"),
        ("ppo.extra_loss", "divides_by_zero", "raised ZeroDivisionError"),
        ("shaping", "one_per_game", r"expected an array of shape \(16, 2\)"),
        ("shaping", "divides_by_zero", "raised ZeroDivisionError"),
    ],
)
def test_faulty_code_is_named_before_the_folder_is_made(tiny, tmp_path, key, name, message):
    config = tiny | {"network": {"kind": "mlp"}}
    with pytest.raises(DackelError, match=f"{name}.*{message}"):
        train(config, tmp_path / "run", overrides=[f"{key}={FAULTY}:{name}"])
    assert not (tmp_path / "run").exists()


def test_an_own_potential_that_copies_the_built_in_one_gives_the_same_advantages(tiny, tmp_path):
    (tmp_path / "lead.py").write_text(
        "import dackel_env\n"
        "def lead(states):\n"
        "    left = dackel_env.view(states)['cards_left'][:, :2].astype(float)\n"
        "    return 0.1 * (left[:, ::-1] - left)\n"
    )
    config = tiny | {"ppo": {"games": 32}, "env": tiny["env"] | {"goal": 15, "max_rounds": 3}}
    built_in, own, none = (
        rollout_of(learner_for(config | change))
        for change in (
            {},
            {"shaping": f"{tmp_path}/lead.py:lead"},
            {"env": config["env"] | {"reward": "win"}},
        )
    )
    rows = built_in.rows
    np.testing.assert_allclose(own.advantage[rows], built_in.advantage[rows], atol=1e-5)
    assert not np.allclose(none.advantage[rows], built_in.advantage[rows], atol=1e-2)


def test_a_loss_that_is_a_module_is_built_with_the_network_and_trained(tiny, tmp_path):
    (tmp_path / "probe.py").write_text(
        "import torch\n"
        "class Probe(torch.nn.Linear):\n"
        "    def __init__(self, network):\n"
        "        super().__init__(network.combine.out_features, 1)\n"
        "    def forward(self, batch):\n"
        "        return (super().forward(batch.context.detach()) - 3).square().mean()\n"
    )
    config = tiny | {"ppo": tiny["ppo"] | {"extra_loss": f"{tmp_path}/probe.py:Probe"}}
    with pytest.raises(Stop):
        train(config, tmp_path / "broken", callback=stop_after(2))
    weights, rows = outcome(resume(tmp_path / "broken"))
    assert float(rows[-1]["extra_loss"]) < float(rows[1]["extra_loss"])
    assert (weights, rows) == outcome(train(config, tmp_path / "whole"))


def test_the_callback_gets_each_row_and_the_agent_of_that_moment(tiny, tmp_path):
    heard = []
    folder = train(tiny, tmp_path, callback=lambda *both: heard.append(both))
    assert [row["steps"] for row, _ in heard] == [int(x["steps"]) for x in metrics(folder)[1:]]
    step = Batch(4).reset(seed=0)
    first, last, stored = (
        agent.probabilities(Turns(step.observation, step.action_mask, step.uniform)).tolist()
        for agent in (heard[0][1], heard[-1][1], load(folder))
    )
    assert first != last == stored


def test_standardized_inputs_are_centred_and_travel_with_the_checkpoint(tiny, tmp_path):
    keys = tiny | {"network": {"kind": "mlp", "inputs": "raw", "standardize": True, "width": 8}}
    learner = learner_for(keys)
    encoder, buffer = learner.architecture.encoder, rollout_of(learner)
    inputs = buffer.inputs[buffer.rows]
    assert abs(np.median(inputs.mean(0))) < 0.05
    assert 0.7 < np.quantile(inputs.std(0), 0.9) < 1.3
    path = train(keys, tmp_path / "run") / "checkpoint.safetensors"
    stored = read_checkpoint(path.read_bytes(), "run").architecture.encoder
    np.testing.assert_array_equal(stored.standard, encoder.standard)
    # The weights keep that scale in another game, also when its run is resumed.
    hazy = keys | {"env": tiny["env"] | {"memory": "hazy"}, "init": str(path)}
    with pytest.raises(Stop):
        train(hazy, tmp_path / "hazy", callback=stop_after(1))
    content = (resume(tmp_path / "hazy") / path.name).read_bytes()
    later = read_checkpoint(content, "hazy").architecture.encoder
    np.testing.assert_array_equal(later.standard, encoder.standard)

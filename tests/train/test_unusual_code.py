"""Own code is stored and resumed as it is, or refused before any work."""

import random

import numpy as np
import pytest

from dackel_agents import Turns, load
from dackel_env import Batch, DackelError
from dackel_train import resume, train
from dackel_train._algorithms.ppo.learner import Learner
from learning import outcome, stop_after
from playing import FIXTURES

UNUSUAL, MODULES = FIXTURES / "unusual.py", FIXTURES / "modules.py"
BASE = {
    "steps": 250,
    "env": {"preset": "small"},
    "network": {"kind": "mlp", "width": 8},
    "ppo": {"games": 8, "rollout": 16, "minibatch": 64},
    "opponents": ["self", "past"],
    "past": {"every": 100},
    "evaluation": {"games": 4, "times": 1},
    "threads": 1,
}
LEGAL = [
    *(f"{MODULES}:{name}" for name in ("Modal", "ModalGru")),
    *(
        f"{UNUSUAL}:{name}"
        for name in (
            *("TensorAttribute", "UnsavedBuffer", "SlicedParameter", "TransposedParameter"),
            *("ComplexParameter", "NumpyChance", "ExtraState", "TiedAndFrozen", "LazyLayer"),
            *("SpectralNorm", "DoublePrecision"),
        )
    ),
]

pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.mark.parametrize("kind", LEGAL, ids=lambda kind: kind.rpartition(":")[2])
def test_an_unusual_module_trains_is_stored_plays_and_resumes(kind, tmp_path, monkeypatch):
    learners, iterate = [], Learner.iterate
    monkeypatch.setattr(Learner, "iterate", lambda it: learners.append(it) or iterate(it))
    config = BASE | {"network": {"kind": kind, "width": 8}}
    broken = train(config, tmp_path / "broken", callback=stop_after(1, StopIteration))
    early, whole = outcome(broken), train(config, tmp_path / "whole")
    trained, step = learners[-1], Batch(64, preset="small").reset(seed=0)
    assert early != outcome(resume(broken)) == outcome(whole)

    inputs, mask = np.empty((64, 220), np.float32), np.ones((64, 23), bool)
    trained.architecture.encoder.encode(step.observation, trained._config.env, inputs)
    odds = np.exp(trained.policy()(inputs, trained.policy().initial_state(64), mask)[0])
    rows = np.arange(len(mask))
    turns = Turns(step.observation, mask, step.uniform, slot=rows, first=rows >= 0)
    played = load(whole, trust=True).probabilities(turns)
    np.testing.assert_allclose(played, odds / odds.sum(1, keepdims=True), rtol=1e-4)


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("network.kind", "NumberAttribute", "other logits once it is stored"),
        ("network.kind", "InAClosure", "other logits once it is stored"),
        ("network.kind", "FromItsModule", "other logits once it is stored"),
        ("network.inputs", "inputs_from_its_module", "other inputs once it is stored"),
        ("ppo.extra_loss", "CountsItsCalls", "a resumed run learns other weights"),
    ],
)
def test_what_cannot_be_kept_is_refused_before_the_folder_is_made(key, name, message, tmp_path):
    with pytest.raises(DackelError, match=f"{name}.*{message}"):
        train(BASE, tmp_path / "run", overrides=[f"{key}={UNUSUAL}:{name}"])
    assert not (tmp_path / "run").exists()


def test_global_generators_are_seeded_for_own_code_and_left_alone_for_the_caller(tmp_path):
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]  # noqa: NPY002

    agent = f"{UNUSUAL}:NoisyAgent"
    config = BASE | {"opponents": agent, "evaluation": {"games": 50, "times": 2, "opponent": agent}}
    config["ppo"] = BASE["ppo"] | {"extra_loss": f"{UNUSUAL}:noisy_loss"}
    del config["past"]
    before = generators()
    broken = train(config, tmp_path / "broken", callback=stop_after(2, StopIteration))
    assert generators() == before
    np.random.rand(), random.random()  # noqa: NPY002
    assert outcome(resume(broken)) == outcome(train(config, tmp_path / "whole"))

"""Every key of a new run's config changes that run, or is refused."""

import re

import pytest
import safetensors.numpy
import torch
import yaml

from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._algorithms.torch_state import device_of
from dackel_train._config.training import TrainConfig, differences, resolved
from dackel_train._runs.start import planned
from learning import metrics, stop_after
from playing import FIXTURES

pytestmark = pytest.mark.usefixtures("no_pictures")

BRIEF = {
    "steps": 600,
    "env": {"preset": "tiny"},
    "evaluation": {"games": 8, "times": 1},
    "threads": 1,
}
NFSP = BRIEF | {"algorithm": {"kind": "nfsp", "options": {"rollout": 200, "minibatch": 64}}}
PPO = BRIEF | {"ppo": {"games": 16, "rollout": 16, "minibatch": 64, "learning_rate": 0.05}}
SB3 = PPO | {"algorithm": "sb3", "opponents": "trusting"}


def numbers_in(section, prefix=""):
    for key, value in section.items():
        if isinstance(value, dict):
            yield from numbers_in(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) or (isinstance(value, list) and value[0] != "trusting"):
            yield prefix + key, value


def another(value):
    if isinstance(value, list):
        return [another(each) for each in value]
    if isinstance(value, bool):
        return not value
    return value * 2 or 4 if isinstance(value, int) else value / 4 or 0.5


@pytest.mark.slow
@pytest.mark.parametrize("base", [PPO, SB3, NFSP], ids=["ppo", "sb3", "nfsp"])
def test_each_number_changes_the_run_or_is_refused(base, tmp_path):
    def result(name, *overrides):
        folder = train(base, tmp_path / name, overrides=overrides)
        weights = safetensors.numpy.load_file(folder / "checkpoint.safetensors")
        return metrics(folder), {key: each.tobytes() for key, each in weights.items()}

    unchanged, keys = result("unchanged"), resolved(TrainConfig(**base))
    # Few games need no more than one thread, and `opponents` holds weights that have no others.
    del keys["threads"], keys["opponents"], keys["algorithm"]
    ignored = []
    for key, value in numbers_in(keys):
        try:
            if result(key, f"{key}={another(value)}") == unchanged:
                ignored.append(key)
        except DackelError as error:
            assert key.partition(".")[0] in str(error)
    assert ignored == []


@pytest.mark.parametrize(
    ("base", "change"),
    [
        (NFSP, "ppo.learning_rate=0.1"),
        (NFSP, "past.size=3"),
        (PPO, "past.every=100"),
        (PPO, "ppo.magnet.rate=0.1"),
        (PPO | {"network": {"kind": "mlp"}}, "network.animal_width=4"),
        (PPO | {"network": {"kind": "lstm"}}, "ppo.advantage_filter=0.5"),
        (PPO | {"network": {"gru": 4}}, "ppo.advantage_filter=0.5"),
        (NFSP | {"network": {"kind": f"{FIXTURES / 'modules.py'}:Any"}}, "network.width=4"),
    ],
)
def test_a_key_without_effect_is_refused_with_its_origin(base, change, tmp_path):
    message = f"--set {change}: {change.partition('=')[0]} has no effect"
    with pytest.raises(DackelError, match=re.escape(message)):
        train(base, tmp_path / "run", overrides=[change])
    assert not (tmp_path / "run").exists()


def test_the_keys_of_a_shipped_config_may_go_unused_but_not_those_of_a_copy(tmp_path):
    config, _ = planned("small", tmp_path / "run", ["algorithm=psro"])
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(resolved(config)))
    with pytest.raises(DackelError, match=r"mine.yaml, line \d+: ppo.games has no effect"):
        planned(tmp_path / "mine.yaml", tmp_path / "run", [])


def test_a_stored_run_with_such_keys_resumes_and_can_be_trained_again(tmp_path):
    folder = train(NFSP, tmp_path / "run", callback=stop_after(1, StopIteration))
    stored = yaml.safe_load((folder / "config.yaml").read_text())
    stored["ppo"]["clip"] = 0.1
    (folder / "config.yaml").write_text(yaml.safe_dump(stored))
    assert not differences(planned(folder / "config.yaml", None, [])[0], TrainConfig(**NFSP))
    (folder / "config.yaml").write_text(yaml.safe_dump(stored | {"init": "champion-2"}))
    assert int(metrics(resume(folder))[-1]["steps"]) >= NFSP["steps"]


def test_nfsp_refuses_init(tmp_path):
    with pytest.raises(DackelError, match="init: nfsp would forget"):
        train({"steps": 1, "algorithm": "nfsp", "init": "champion-2"}, tmp_path / "run")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["psro", "rnad"])
def test_the_other_baselines_keep_what_init_knows(kind, tmp_path):
    config = {"steps": 30_000, "algorithm": kind, "init": "champion-2", "env": {"num_players": 2}}
    config |= {"evaluation": {"games": 400, "times": 1}, "threads": 1}
    assert float(metrics(train(config, tmp_path / "run"))[-1]["win_share"]) > 0.7


@pytest.mark.parametrize("kind", ["nfsp", "psro", "rnad"])
def test_a_baseline_takes_the_cpu_beside_a_gpu(kind, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert device_of(TrainConfig(steps=1, device="auto")).type == "cuda"
    assert device_of(TrainConfig(steps=1, device="auto", algorithm=kind)).type == "cpu"
    with pytest.raises(DackelError, match=f"device: {kind} runs only on the CPU"):
        TrainConfig(steps=1, device="cuda", algorithm=kind)

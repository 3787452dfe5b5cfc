import hashlib
import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from dackel_agents import load
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError
from dackel_train._config.reader import Draft
from dackel_train._config.training import TrainConfig
from playing import FIXTURES, ROOT

GOOD = FIXTURES / "stored" / "run" / "checkpoint.safetensors"


class Trap:
    def __reduce__(self):
        return exec, ("raise SystemExit('unpickled')",)


def with_header(**changes):
    with safetensors.safe_open(GOOD, "pt") as file:
        header = json.loads(file.metadata()["dackel"]) | changes
    return safetensors.torch.save(safetensors.torch.load_file(GOOD), {"dackel": json.dumps(header)})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged, or not a safetensors file"),
        (lambda: GOOD.read_bytes()[:-9], "damaged"),
        (lambda: GOOD.read_bytes()[:-2] + b"xx", "checksum"),
        (lambda: pickle.dumps(Trap()), "not a safetensors file"),
        (lambda: safetensors.torch.save({"w": torch.zeros(1)}), "no checkpoint of dackel-drauf"),
        (
            lambda: GOOD.with_name("resume.safetensors").read_bytes(),
            "no checkpoint of dackel-drauf",
        ),
        (lambda: with_header(version=4), "version 4.*newer"),
        (lambda: with_header(env_version=1), "env_version 1"),
    ],
)
def test_a_damaged_foreign_or_newer_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "agent.safetensors").write_bytes(content())
    with pytest.raises(DackelError, match=f"agent.safetensors.*{message}"):
        load(tmp_path / "agent.safetensors")


@given(st.integers(0, 3000), st.binary(max_size=4), st.integers(0, 4))
def test_any_damage_gives_the_same_weights_or_our_own_error(tmp_path, place, added, removed):
    content = GOOD.read_bytes()
    (tmp_path / "c").write_bytes(content[:place] + added + content[place + removed :])
    try:
        weights = read_checkpoint((tmp_path / "c").read_bytes(), str(tmp_path / "c")).weights
    except DackelError as error:
        assert str(tmp_path / "c") in str(error)
    else:
        np.testing.assert_equal(weights, read_checkpoint(content, "").weights)


@pytest.mark.parametrize("name", ["champion", "champion-2", "champion-glimpse"])
def test_shipped_weights_are_small_and_come_from_their_shipped_config(name):
    path = Spec.parse(name).checkpoint
    config = Draft.read(ROOT / "configs" / f"{name}.yaml").check(TrainConfig)
    training = read_checkpoint(path.read_bytes(), name).training
    stored = TrainConfig(**training["config"] | {"init": None})
    assert stored.model_dump() == config.model_dump()
    assert training["steps"] >= config.steps
    assert "racer" not in config.opponents
    assert path.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("champion", "41cc0419d31466f0"),
        ("champion-2", "ec187508d16d22c5"),
        ("champion-glimpse", "037224ec8a9941f9"),
    ],
)
def test_shipped_weights_never_change(name, digest):
    assert hashlib.sha256(Spec.parse(name).read_weights()).hexdigest()[:16] == digest

"""The optimiser beside torch's own classes."""

import pytest
import torch

from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._algorithms.ppo.optimizer import Optimizer
from dackel_train._config.ppo import Ppo
from dackel_train._config.training import TrainConfig
from learning import Stop, outcome, stop_after

SHAPES = {
    "wide": (16, 40),
    "tall": (24, 8),
    "large": (130, 140),
    "head": (2, 16),
    "bias": (16,),
    "unused": (9, 9),
}


def moved_by(step_of):
    generator = torch.Generator().manual_seed(0)
    weights = {name: torch.nn.Parameter(torch.zeros(shape)) for name, shape in SHAPES.items()}
    step = step_of(weights)
    for _ in range(4):
        for name in list(SHAPES)[:-1]:
            weights[name].grad = torch.randn(SHAPES[name], generator=generator)
        step()
    return weights


def ours(name):
    def step_of(weights):
        optimizer = Optimizer(weights, Ppo(optimizer=name))
        return lambda: optimizer.step(0.1)

    return moved_by(step_of)


def torchs(*for_muon):
    def step_of(weights):
        rest = [each for name, each in weights.items() if name not in for_muon]
        optimizers = [torch.optim.Adam(rest, 0.1, eps=1e-5, fused=True)] + [
            torch.optim.Muon([weights[name]], 0.1, 0, adjust_lr_fn="match_rms_adamw")
            for name in for_muon
        ]

        def step():
            torch.nn.utils.clip_grad_norm_(weights.values(), 0.5, foreach=True)
            for optimizer in optimizers:
                optimizer.step()

        return step

    return moved_by(step_of)


def test_adam_steps_exactly_as_torchs():
    torch.testing.assert_close(ours("adam"), torchs(), rtol=0, atol=0)


def test_muons_compiled_step_is_its_plain_one(monkeypatch):
    compiled = ours("muon")
    monkeypatch.setattr("dackel_train._algorithms.ppo.optimizer._SMALL", 0)
    torch.testing.assert_close(compiled, ours("muon"), rtol=0, atol=1e-5)


def test_muon_steps_as_torchs_but_for_its_rounding_to_bfloat16():
    moved, expected = ours("muon"), torchs("wide", "tall", "large")
    for name in ("wide", "tall", "large"):
        assert (moved.pop(name) - expected[name]).norm() < 0.03 * expected.pop(name).norm()
    torch.testing.assert_close(moved, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("layout", "dtype"),
    [
        (lambda matrix: matrix[:, :9], torch.float32),
        (lambda matrix: matrix.T, torch.float32),
        (lambda matrix: matrix, torch.complex64),
        (lambda matrix: matrix, torch.float64),
    ],
    ids=["sliced", "transposed", "complex", "double"],
)
def test_any_layout_steps_as_with_torchs_adam_also_after_a_resume(layout, dtype):
    mine, theirs = (torch.nn.Parameter(layout(torch.zeros(8, 12, dtype=dtype))) for _ in range(2))
    stock, state = torch.optim.Adam([theirs], 0.1, eps=1e-5), {}
    generator = torch.Generator().manual_seed(0)
    for _ in range(3):
        direction = torch.randn(mine.shape, dtype=dtype, generator=generator)
        for weights in (mine, theirs):
            weights.grad = None
            (weights * direction).sum().real.backward()
        optimizer = Optimizer({"weights": mine}, Ppo(max_grad_norm=100))
        optimizer.restore(state)
        optimizer.step(0.1)
        state = optimizer.state()
        stock.step()
    torch.testing.assert_close(mine, theirs)


def test_a_run_with_muon_resumes_exactly(tiny, tmp_path):
    config = tiny | {"ppo": tiny["ppo"] | {"optimizer": "Muon"}}
    with pytest.raises(Stop):
        train(config, tmp_path / "stopped", callback=stop_after(2))
    whole = outcome(train(config, tmp_path / "whole"))
    assert outcome(resume(tmp_path / "stopped")) == whole
    assert outcome(train(tiny, tmp_path / "adam"))[1] != whole[1]


def test_the_stock_baseline_refuses_muon():
    with pytest.raises(DackelError, match=r"ppo.optimizer: it needs the algorithm `ppo`"):
        TrainConfig(steps=1, algorithm="sb3", opponents="racer", ppo={"optimizer": "muon"})

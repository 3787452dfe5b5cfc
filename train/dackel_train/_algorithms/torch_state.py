"""Chooses torch's device, and sets its threads and the global random generators for a while."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from dackel_env import DackelError

from .._config.training import TrainConfig

Parameters = Mapping[str, torch.nn.Parameter]


def device_of(config: TrainConfig) -> torch.device:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise DackelError("device is cuda, but torch finds no GPU")
    return torch.device("cuda" if config.may_use_gpu and torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch use this many CPU threads inside the `with` block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python, and restore them after the block."""
    gpus = [torch.cuda.current_device()] if device and device.type == "cuda" else []
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        # All three are Mersenne Twisters, so each gets the seed in another form to keep them apart.
        np.random.seed([seed >> 32, seed % 2**32])  # noqa: NPY002
        random.seed(str(seed))
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)

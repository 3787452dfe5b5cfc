"""Torch's state beside the weights: the device, threads and randomness."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch

from dackel_env import DackelError

from .._config.training import TrainConfig

Parameters = Mapping[str, torch.nn.Parameter]


def device_of(config: TrainConfig) -> torch.device:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise DackelError("device is cuda, but torch finds no GPU")
    return torch.device("cuda" if config.device != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Torch's generators start from `seed`, and are put back afterwards."""
    gpus = [torch.cuda.current_device()] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield

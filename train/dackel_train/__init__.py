"""How agents learn Dackel drauf!: configs, learners, runs and sweeps, and the command line."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from ._algorithms.sb3.vec_env import SoloVecEnv
    from ._algorithms.setup import Setup
    from ._experiments.exploit import exploit
    from ._experiments.memory.benchmark import memory_benchmark
    from ._experiments.sweep.run import sweep
    from ._runs.start import resume, train

__all__ = ["Setup", "SoloVecEnv", "exploit", "memory_benchmark", "resume", "sweep", "train"]

# Loaded on first use, so that `dackel --help` waits for neither numba nor torch.
_HOMES = {
    "Setup": "_algorithms.setup",
    "SoloVecEnv": "_algorithms.sb3.vec_env",
    "exploit": "_experiments.exploit",
    "memory_benchmark": "_experiments.memory.benchmark",
    "resume": "_runs.start",
    "sweep": "_experiments.sweep.run",
    "train": "_runs.start",
}


def __getattr__(name: str) -> _typing.Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f".{_HOMES[name]}", __name__), name)

"""How agents learn Dackel drauf!: configs, PPO, runs and sweeps, and the command line."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from ._exploit import exploit
    from ._memory.benchmark import memory_benchmark
    from ._runs.start import resume, train
    from ._sb3.vec_env import SoloVecEnv
    from ._sweep.run import sweep

__all__ = ["SoloVecEnv", "exploit", "memory_benchmark", "resume", "sweep", "train"]

# Loaded on first use, so that `dackel --help` waits for neither numba nor torch.
_HOMES = {
    "SoloVecEnv": "_sb3.vec_env",
    "exploit": "_exploit",
    "memory_benchmark": "_memory.benchmark",
    "resume": "_runs.start",
    "sweep": "_sweep.run",
    "train": "_runs.start",
}


def __getattr__(name: str) -> _typing.Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f".{_HOMES[name]}", __name__), name)

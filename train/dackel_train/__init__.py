"""How agents learn Dackel drauf!: configs, PPO, runs and sweeps, and the command line."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from ._exploit import exploit
    from ._sweep.run import sweep
    from ._train import resume, train
    from ._vec_env import SoloVecEnv

__all__ = ["SoloVecEnv", "exploit", "resume", "sweep", "train"]

# Loaded on first use, so that `dackel --help` waits for neither numba nor torch.
_HOMES = {
    "SoloVecEnv": "_vec_env",
    "exploit": "_exploit",
    "resume": "_train",
    "sweep": "_sweep.run",
    "train": "_train",
}


def __getattr__(name: str) -> _typing.Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f".{_HOMES[name]}", __name__), name)

"""Tells the user which optional dependencies a feature needs, if they are not installed."""

import importlib.util

from dackel_env import DackelError

_MODULES = {
    "train": ("torch", "sb3_contrib", "tensorboard"),
    "cluster": ("distributed",),
    "llm": ("openai",),
    "web": ("starlette", "uvicorn"),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raise an error that says how to install this extra, unless it is installed."""
    if not all(importlib.util.find_spec(module) for module in _MODULES[extra]):
        raise DackelError(
            f'{purpose} needs the extra "{extra}": run pip install ".[{extra}]" in a clone'
        )

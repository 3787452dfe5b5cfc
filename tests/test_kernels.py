"""The compiled code of all three packages."""

import os
import sys

import pytest

from playing import run

FINGERPRINTS = """
import importlib, importlib.util, pathlib, numba.extending
from dackel_env._jit.fingerprint import fingerprint

for package in ("dackel_env", "dackel_agents", "dackel_train"):
    folder = pathlib.Path(importlib.util.find_spec(package).origin).parent
    for path in sorted(folder.rglob("*.py")):
        if "\\n@kernel" in path.read_text("utf-8"):
            name = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
            members = vars(importlib.import_module(name)).values()
            for each in filter(numba.extending.is_jitted, members):
                print(each.__name__, fingerprint(each.py_func))
"""


@pytest.mark.slow
def test_every_kernel_has_the_same_fingerprint_in_every_process():
    """A kernel that has none, or another each time, would be compiled on every start."""
    first, second = (
        run(sys.executable, "-c", FINGERPRINTS, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert (first.returncode, "step_games " in first.stdout) == (0, True), first.stderr
    assert first.stdout == second.stdout

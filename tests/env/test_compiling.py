import os
import sys

import pytest

from dackel_env import Batch
from playing import run

CALLER = """
from dackel_env._jit.compiler import kernel
from callee import value

@kernel
def caller():
    return value()

print(caller(), bool(caller.stats.cache_hits))
"""
CALLEE = """
from dackel_env._jit.compiler import compiled

@compiled
def value():
    return {}
"""


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_the_cache_notices_a_change_to_a_callee_in_another_file(tmp_path, folder):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / folder).mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / folder)}
    answers = []
    for number in (1, 1, 22):
        (tmp_path / folder / "callee.py").write_text(CALLEE.format(number))
        answers.append(run(sys.executable, tmp_path / "caller.py", env=environment).stdout.split())
    assert answers == [["1", "False"], ["1", "True"], ["22", "False"]]


def test_cached_kernels_load_without_the_compiler_which_still_works_afterwards():
    Batch(1).reset(0)
    program = """
import sys, numba, numpy, dackel_env
dackel_env.Batch(1).reset(0)
print("scipy.linalg" in sys.modules, numba.njit(lambda: numpy.arange(4).sum())())
"""
    assert run(sys.executable, "-c", program).stdout.split() == ["False", "6"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # A file in the way stops even root.
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    result = run(sys.executable, tmp_path / "caller.py", env=os.environ | homes)
    assert result.stdout.split() == ["1", "False"], result.stderr


def test_importing_the_environment_loads_nothing_heavy():
    heavy = {"torch", "matplotlib", "typer", "rich", "PIL", "dackel_agents", "dackel_train"}
    result = run(sys.executable, "-c", "import sys, dackel_env; print(*sys.modules)")
    assert "dackel_env" in result.stdout.split()
    assert not heavy & set(result.stdout.split())

import importlib
import os
import sys

import numba
import pytest

from breaking import out_of_space
from playing import run

FILES = {
    "first/caller.py": """
from dackel_env._jit.compiler import kernel
from callee import value

@kernel
def caller():
    return value() + defined_later()

from callee import value as defined_later
""",
    "second/callee.py": """
import far_away
from dackel_env._jit.compiler import compiled

@compiled
def value():
    return far_away.digits()
""",
    "third/far_away.py": """
import enum
import numpy as np
from dackel_env._jit.compiler import compiled

TABLE, KIND, UNREAD = np.array([20]), np.dtype("int8"), 7

class Size(enum.IntEnum):
    LARGE = 100

@compiled
def digits():
    return 1 + TABLE[0] + KIND.type(256) + Size.LARGE
""",
}


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Imports the files afresh. Gives the kernel's answer, and whether it came from the cache."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))

    def call(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
            monkeypatch.syspath_prepend((tmp_path / name).parent)
        caller = importlib.import_module("caller").caller
        try:
            return caller() // 2, bool(caller.stats.cache_hits)
        finally:
            for module in ("caller", "callee", "far_away"):
                del sys.modules[module]

    return call


def test_the_cache_notices_what_a_kernel_can_reach_and_nothing_else(call):
    assert [call(), call()] == [(121, False), (121, True)]
    assert call("1 + ", "2 + ") == (122, False)
    assert call("[20]", "[30]") == (131, False)
    assert call("int8", "int16") == (377, False)
    assert call("= 100", "= 200") == (221, False)
    assert call(", 7", ", 8  # A comment.") == (121, True)


def test_each_kind_of_cpu_has_its_own_file(tmp_path, call, monkeypatch):
    call()
    codegen = type(numba.core.registry.cpu_target.target_context.codegen())
    monkeypatch.setattr(codegen, "magic_tuple", lambda _: ("x86_64", "generic", ""))
    assert [call(), call()] == [(121, False), (121, True)]
    assert len(list(tmp_path.glob("first/__pycache__/caller*"))) == 2


def test_a_damaged_cache_is_made_again(tmp_path, call):
    call()
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-9], whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]):
        file.write_bytes(damaged)
        assert [call(), call()] == [(121, False), (121, True)]


def test_kernels_run_on_a_full_disk(tmp_path, call):
    answers, cache = [], tmp_path / "first" / "__pycache__"
    cache.mkdir(parents=True)
    list(out_of_space(lambda: answers.append(call()[0]), cache))
    assert len(answers) > 2 and set(answers) == {121}


def test_kernels_run_where_no_cache_can_be_written(tmp_path, call, monkeypatch):
    blocked = tmp_path / "first" / "__pycache__"
    blocked.parent.mkdir()
    blocked.touch()  # A file in the way stops even root.
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(blocked))
    assert [call(), call()] == [(121, False), (121, False)]


def test_without_the_jit_the_command_says_so_in_one_line():
    command = (sys.executable, "-m", "dackel_train", "play", "--seed", "0")
    result = run(*command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert result.stderr == "Error: the game runs only as compiled code; unset NUMBA_DISABLE_JIT\n"


def test_importing_the_environment_loads_nothing_heavy():
    heavy = {"torch", "matplotlib", "typer", "rich", "PIL", "dackel_agents", "dackel_train"}
    result = run(sys.executable, "-c", "import sys, dackel_env; print(*sys.modules)")
    assert "dackel_env" in result.stdout.split()
    assert not heavy & set(result.stdout.split())

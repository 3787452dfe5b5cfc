import importlib
import os
import sys
import tempfile
import time

import numba
import psutil
import pytest

from breaking import out_of_space
from dackel_env._jit import ahead
from dackel_env._jit.announcement import announce
from dackel_env._jit.compiler import compile_ahead
from playing import COMPILING, run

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
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def call(old="", new="", prepare=lambda caller: None):
        announce.cache_clear()
        for name, text in FILES.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
            monkeypatch.syspath_prepend((tmp_path / name).parent)
        caller = importlib.import_module("caller").caller
        try:
            prepare(caller)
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


@pytest.fixture
def temporary_cache(tmp_path, monkeypatch):
    """The last place for a cache. A file stands in the way of the others, which stops even root."""
    blocked = tmp_path / "first" / "__pycache__"
    blocked.parent.mkdir()
    blocked.touch()
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(blocked))
    return tmp_path / f"dackel-drauf-{os.getuid()}"


def test_without_a_writable_install_or_home_the_cache_is_a_temporary_one(call, temporary_cache):
    assert [call(), call()] == [(121, False), (121, True)]
    assert temporary_cache.stat().st_mode & 0o777 == 0o700


def test_a_temporary_folder_that_others_can_write_is_no_cache(call, temporary_cache, capsys):
    call()
    temporary_cache.chmod(0o777)
    capsys.readouterr()
    assert call() == (121, False)
    assert "at every start. Set NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_a_cache_that_was_filled_serves_where_nothing_can_be_written(call, monkeypatch):
    def refuse(**_):
        raise PermissionError

    call()
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    assert [call(), call("1 + ", "2 + "), call("1 + ", "2 + ")] == [
        (121, True),
        (122, False),
        (122, False),
    ]


@pytest.mark.slow
def test_a_plain_program_says_once_that_it_compiles_and_only_if_it_does(tmp_path):
    program = "import dackel_env as d; v = d.Batch(1)._games[:, :330].copy(); d.beliefs(v)"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (run(sys.executable, "-c", program, env=environment) for _ in range(2))
    assert len(list(tmp_path.rglob("*.nbc"))) > 1
    assert (first.stderr, second.stderr) == (COMPILING, "")


@pytest.fixture
def hand_over(monkeypatch):
    """Gives a kernel to another process, and waits until that has begun."""
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2, raising=False)
    monkeypatch.setattr(ahead, "cores", lambda: 2)
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setattr(ahead, "is_main_process", lambda: True)
    helpers = ahead._Helpers()
    monkeypatch.setattr(ahead, "_helpers", lambda _: helpers)

    def hand_over(caller):
        compile_ahead(caller)
        (job,) = helpers._jobs.values()
        while not (job.running() or job.done()):
            time.sleep(0.01)

    return hand_over


@pytest.mark.slow
def test_another_process_compiles_ahead_and_ends(call, hand_over):
    before = psutil.Process().children()
    assert call(prepare=hand_over) == (121, True)
    assert psutil.Process().children() == before


@pytest.mark.parametrize(("quota", "processes"), [(1, 0), (2, 1), (64, 3)])
def test_no_more_processes_compile_than_the_cpu_quota_allows(monkeypatch, quota, processes):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64, raising=False)
    monkeypatch.setattr(ahead, "cores", lambda: quota)
    assert ahead._Helpers()._spare_cores == processes


def test_a_kernel_is_compiled_here_if_no_other_process_can_start(call, hand_over, monkeypatch):
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert call(prepare=hand_over) == (121, False)


@pytest.mark.slow
def test_a_program_that_ends_takes_its_compiling_process_with_it(tmp_path):
    program = """
import time, psutil, dackel_agents
dackel_agents.load("champion")
while not (children := psutil.Process().children()):
    time.sleep(0.01)
print(children[0].pid)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_NUM_THREADS": "2"}
    result = run(sys.executable, "-c", program, env=environment)
    assert not psutil.pid_exists(int(result.stdout))
    assert not list(tmp_path.rglob("*.nbc"))


def test_without_the_jit_the_command_says_so_in_one_line():
    command = (sys.executable, "-m", "dackel_train", "play", "--seed", "0")
    result = run(*command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert result.stderr == "Error: the game runs only as compiled code; unset NUMBA_DISABLE_JIT\n"


def test_importing_the_environment_loads_nothing_heavy():
    heavy = {"torch", "matplotlib", "typer", "rich", "PIL", "dackel_agents", "dackel_train"}
    result = run(sys.executable, "-c", "import sys, dackel_env; print(*sys.modules)")
    assert "dackel_env" in result.stdout.split()
    assert not heavy & set(result.stdout.split())

import os
import sys

import pytest

from playing import run

# The other thread holds the compiler's lock until the main thread is about to fork.
PROGRAM = """
import os, threading, time, dackel_env
from numba.core.compiler_lock import global_compiler_lock

is_compiling, is_forking = threading.Event(), threading.Event()

def compile_something():
    with global_compiler_lock:
        is_compiling.set()
        is_forking.wait()
        time.sleep(0.2)

threading.Thread(target=compile_something).start()
is_compiling.wait()
os.register_at_fork(before=is_forking.set)
if os.fork():
    os.wait()
else:
    print(global_compiler_lock._lock.acquire(blocking=False))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_child_that_is_forked_while_another_thread_compiles_can_compile():
    assert run(sys.executable, "-c", PROGRAM).stdout == "True\n"

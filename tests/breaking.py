"""Breaks a job at each of its writes in turn, all in this process.

    for where in killed(job, folder):  # or out_of_space
        go_on()
        assert result_in(folder) == unbroken, where

`job()` must write under `folder` and nowhere else that matters, from this process. Each round
begins with the folder as the broken job left it.
"""

import errno
import functools
import os
import shutil
import sys
import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from dackel_env._base.files import is_scratch

_CHANGES = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate"}
_WRITING = os.O_WRONLY | os.O_RDWR
_watchers, _one_at_a_time = [], threading.RLock()


def killed(job, folder, every=1):
    """Leaves the folder as `kill -9` would before each write, and halfway through each append.

    The job runs only once, since a kill leaves just what is on the disk at that moment.
    """
    moments = []
    with _watching(folder, lambda *write: moments.append((write, _contents(folder)))):
        job()
    moments.append((("end", folder, 0), _contents(folder)))
    states, previous = {}, None
    for (event, path, _), contents in moments:
        if previous and previous[0] != "os.rename":
            for name, torn in _torn(previous[1], contents):
                states[_lasting(torn)] = f"killed while writing {name}", torn
        states[_lasting(contents)] = f"killed before {event} {path}", contents
        previous = event, contents
    assert len(states) > 1, f"the job wrote nothing in {folder}"
    for where, contents in list(states.values())[::every]:
        _restore(folder, contents)
        yield where


def out_of_space(job, folder, every=1):
    """Runs the job once for each write. That write and all later ones find the disk full.

    The job may raise OSError or carry on. Any other exception fails the test.
    """
    start = _contents(folder)
    for room in count(0, every):
        _restore(folder, start)
        refused = []
        with _watching(folder, functools.partial(_fill, count(room, -1), refused)):
            try:
                job()
            except OSError as error:
                if not refused:
                    raise
                assert "No space left" in str(error) and "None" not in str(error)
        if not refused:
            assert room, f"the job wrote nothing in {folder}"
            return
        yield f"no space for {refused[0]}"


def _fill(room, refused, event, path, flags):
    needs_space = event == "open" or (event == "os.mkdir" and not path.exists())
    if needs_space and next(room) <= 0:
        if event == "open" and path.parent.exists() and not path.is_dir():
            os.close(os.open(path, flags))  # A full disk still creates and truncates.
        refused.append(path)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


@contextmanager
def _watching(folder, before_write):
    _listen()
    _watchers.append((Path(folder).absolute(), before_write))
    try:
        yield
    finally:
        with _one_at_a_time:
            _watchers.clear()


@functools.cache
def _listen():
    sys.addaudithook(_hear)  # Python tells it of every change to a file, and never removes it.


def _hear(event, arguments):
    if event not in _CHANGES or isinstance(arguments[0], int):
        return
    flags = arguments[2] if event == "open" else _WRITING
    with _one_at_a_time:
        if _watchers and flags & _WRITING:
            path = Path(os.fsdecode(arguments[event == "os.rename"])).absolute()
            folder, before_write = watcher = _watchers.pop()  # Its own writes do not count.
            try:
                if path.is_relative_to(folder):
                    before_write(event, path, flags)
            finally:
                _watchers.append(watcher)


def _contents(folder):
    """The bytes of each file, and None for each folder."""
    paths = [folder, *sorted(folder.rglob("*"))] if folder.exists() else []
    try:
        return {p.relative_to(folder): None if p.is_dir() else p.read_bytes() for p in paths}
    except FileNotFoundError:  # Another thread has just made a rename that was let through.
        return _contents(folder)


def _lasting(contents):
    """States that differ only in locks and drafts count as one, and the last stands for all."""
    return frozenset(each for each in contents.items() if not is_scratch(each[0]))


def _torn(before, after):
    for name, new in after.items():
        old = before.get(name) or b""
        if new and new != old and not is_scratch(name):
            kept = len(old) if new.startswith(old) else 0
            yield name, after | {name: new[: (kept + len(new)) // 2]}


def _restore(folder, contents):
    shutil.rmtree(folder, ignore_errors=True)
    for name, content in contents.items():
        if content is None:
            (folder / name).mkdir(parents=True)
        else:
            (folder / name).write_bytes(content)

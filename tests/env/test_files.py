import errno
import fcntl
import time
from pathlib import Path

import pytest

from breaking import killed, out_of_space
from dackel_env import DackelError
from dackel_env._base.files import locked, replacing, write_file


def test_a_failed_write_names_the_file_and_nothing_else(tmp_path):
    path = tmp_path / "missing" / "results.json"
    with pytest.raises(FileNotFoundError) as caught:
        write_file(path, "")
    assert str(caught.value) == f"[Errno 2] No such file or directory: '{path}'"


def test_two_writers_of_one_file_leave_one_whole(tmp_path):
    with replacing(tmp_path / "page") as file:
        file.write(b"first")
        write_file(tmp_path / "page", "the second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@pytest.mark.parametrize("refusals", [3, 100])
def test_a_file_that_a_reader_on_windows_holds_is_waited_for(tmp_path, monkeypatch, refusals):
    path, replace, pauses = tmp_path / "metrics.csv", Path.replace, []
    path.write_text("old")

    def as_on_windows(draft, target):
        if len(pauses) < refusals:
            error = PermissionError(errno.EACCES, "Access is denied", str(draft))
            error.winerror = 5
            raise error
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(time, "sleep", pauses.append)
    if refusals == 3:
        write_file(path, "new")
    else:
        with pytest.raises(OSError, match=r"Close the program that has this file open.*metrics"):
            write_file(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new" if refusals == 3 else "old"]


def test_a_folder_takes_one_command_at_a_time(tmp_path):
    with (
        locked(tmp_path / "new"),
        pytest.raises(DackelError, match="another process is working in"),
        locked(tmp_path / "new"),
    ):
        pass
    with locked(tmp_path / "new"):
        pass


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_warning(tmp_path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.warns(UserWarning, match="has no locks"), locked(tmp_path):
        write_file(tmp_path / "result", "1")
    assert (tmp_path / "result").read_text() == "1"


def test_a_broken_job_leaves_whole_files_torn_appends_and_in_the_end_no_drafts(tmp_path):
    folder = tmp_path / "job"

    def job():
        with locked(folder):
            write_file(folder / "whole", "1234")
            with (folder / "log").open("a") as log:
                log.write("abcd")

    def left():
        with locked(folder):
            return " ".join(path.read_text() for path in sorted(folder.iterdir())).strip()

    assert {left() for _ in out_of_space(job, folder)} == {"", "1234"}
    folder = tmp_path / "another"
    assert {left() for _ in killed(job, folder)} == {"", "1234", "ab 1234", "abcd 1234"}

import os
import signal

# Two test processes share two cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import hypothesis
import pytest

# A shell starts background jobs with Ctrl-C ignored, and commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture
def dackel(capfd, monkeypatch, tmp_path):
    """Runs the command in this process and an empty folder. Gives status, output and errors."""
    from dackel_train._cli import app

    monkeypatch.chdir(tmp_path)

    def run(*words):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            app([str(word) for word in words], prog_name="dackel")
        return ended.value.code, *capfd.readouterr()

    return run


@pytest.fixture
def tiny():
    """A training config of a few small updates."""
    return {
        "steps": 2000,
        "env": {"num_players": 2, "reward": "shaped", "goal": 12},
        "network": {"width": 8, "animal_width": 4},
        "ppo": {"games": 16, "rollout": 32, "minibatch": 128},
        "evaluation": {"games": 8, "times": 2},
        "threads": 1,
    }


@pytest.fixture
def nash_cache(tmp_path, monkeypatch):
    """An empty folder for the solutions of `nash`, in place of the user's."""
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda _: tmp_path)
    return tmp_path / "nash"

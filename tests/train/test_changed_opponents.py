"""A resume notices an opponent that plays differently, whichever file made it so."""

import json
from pathlib import Path

import pytest

from dackel_env import DackelError
from dackel_train import resume, sweep, train
from learning import outcome, stop_after

pytestmark = pytest.mark.usefixtures("no_pictures")

AGENT = """
from pathlib import Path

import numpy as np

import dackel_agents
import dackel_env


class Late:
    # It plays as `trusting`, but late in a game as the agent that late.txt names.
    def __init__(self):
        self.early = dackel_agents.load("trusting")
        self.late = dackel_agents.load(Path(__file__).with_name("late.txt").read_text())

    def act(self, turns):
        seen = dackel_env.view(turns.observation)
        is_late = (seen["cards_left"] <= 8).all(1)
        return np.where(is_late, self.late.act(turns), self.early.act(turns))
"""


@pytest.fixture
def config(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(AGENT)
    Path("late.txt").write_text("trusting")
    return tiny | {"steps": 600, "env": {"num_players": 2}, "opponents": "mine.py:Late"}


def test_a_change_to_late_moves_stops_a_resume_until_it_is_undone(config):
    whole = outcome(train(config, "whole"))
    train(config, "run", callback=stop_after(1, StopIteration))
    Path("late.txt").write_text("random")
    with pytest.raises(DackelError, match=r"opponents.0 mine.py:Late has changed \(its moves\)"):
        resume("run")
    Path("late.txt").write_text("trusting")
    assert outcome(resume("run")) == whole


def test_a_change_is_accepted_once_its_entry_is_deleted(config):
    about_file = train(config, "run", callback=stop_after(1, StopIteration)) / "run.json"
    Path("late.txt").write_text("random")
    about = json.loads(about_file.read_text())
    del about["sources"]["opponents.0"]
    about_file.write_text(json.dumps(about))
    with pytest.warns(UserWarning, match="cannot tell whether opponents.0 .*Late has changed"):
        resume("run")


def test_a_sweep_notices_the_same_change_in_a_finished_run(config):
    sweep({"base": config, "seeds": [0]}, "out")
    Path("late.txt").write_text("random")
    with pytest.raises(DackelError, match=r"mine.py:Late has changed \(its moves\)"):
        sweep({"base": config, "seeds": [0, 1]}, "out")

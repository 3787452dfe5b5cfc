import shutil

import numpy as np
import pytest

from dackel_agents import Turns, load, tournament
from dackel_agents._roster.spec import Spec
from dackel_env import Batch, DackelError
from playing import AGENTS


def test_every_form_of_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    (tmp_path / "a run,x=1").mkdir()
    shutil.copy(
        Spec.parse("champion").checkpoint, tmp_path / "a run,x=1" / "checkpoint.safetensors"
    )
    shutil.copy(AGENTS, tmp_path / "my_own_agents.py")
    for spec, kind in {
        " Racer ": "Racer",
        "a run,x=1": "NeuralAgent",
        tmp_path / "a run,x=1" / "checkpoint.safetensors": "NeuralAgent",
        "my_own_agents.py:Passer": "Passer",
        "my_own_agents:Moody,fault=shape": "Moody",
    }.items():
        assert type(load(spec)).__name__ == kind
    assert load("my_own_agents:Moody", fault="illegal").fault == "illegal"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("racr", "unknown agent 'racr'.*did you mean 'racer'"),
        ("", "unknown agent"),
        (3, "a spec, a path, a class or a factory, not 3"),
        ("racer,speed=3", "unexpected keyword argument 'speed'"),
        ("search,budget=0", "budget must be"),
        ("search,base=nobody", "unknown agent 'nobody'"),
        ("champion,greedy=maybe", "greedy must be true or false"),
        ("missing.py:Agent", "there is no file"),
        (str(AGENTS), "name the class as well"),
        (str(AGENTS.parents[2] / "configs/ladder.yaml"), "a config, not an agent.*--config"),
        (f"{AGENTS}:Nobody", "has no class Nobody"),
        (str(AGENTS.parent), "no run folder"),
        ("no_such_module:Agent", "cannot import no_such_module"),
        ("collections:Counter", "has no method act"),
    ],
)
def test_a_wrong_spec_is_named(spec, message):
    with pytest.raises(DackelError, match=message):
        load(spec)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"uniform": [0.5]}, "uniform must have shape"),
        ({"uniform": [0, 1]}, r"\[0, 1\)"),
        ({"slot": [0, -1]}, "negative"),
    ],
)
def test_wrong_turns_are_named(change, message):
    step = Batch(2).reset(0)
    with pytest.raises(DackelError, match=message):
        Turns(step.observation, step.action_mask, **{"uniform": step.uniform} | change)


def test_an_instance_has_one_seat_per_game_and_is_told_of_its_first_decision():
    firsts = []

    class Watcher:
        def __init__(self):
            self.racer, self.cards = load("racer"), {}

        def act(self, turns):
            assert turns.options.num_players == 3
            for slot, first, mine in zip(
                turns.slot, turns.first, turns.view["owned"][:, 0], strict=True
            ):
                assert (mine == 2).all() if first else (mine <= self.cards[slot]).all()
                self.cards[slot] = np.array(mine)
                firsts.append(first)
            return self.racer.act(turns)

    result = tournament([Watcher], games=30, batch_size=4)
    assert (result.summary["failures"], sum(firsts)) == ([], 90)

"""A learner's first updates are its rehearsal, and the run loses none of them."""

import pytest
import safetensors.numpy

from dackel_train import resume, train
from dackel_train._algorithms.factory import new_algorithm
from dackel_train._config.sources import Sources
from dackel_train._config.training import TrainConfig
from learning import metrics, outcome, stop_after
from playing import FIXTURES

pytestmark = pytest.mark.usefixtures("no_pictures")

MORE_LEARNERS = """

class Costly(Reinforce):
    def __init__(self, setup, log):
        super().__init__(setup)
        self.log = log
        self.note("built")

    def iterate(self):
        self.note("iterated")
        return super().iterate() | {"decisions": 100}

    def note(self, word):
        with open(self.log, "a") as file:
            print(word, file=file)


class Scheduled(Reinforce):
    def __init__(self, setup):
        super().__init__(setup)
        lr = torch.optim.lr_scheduler
        parts = [lr.LinearLR(self.optimizer), lr.MultiStepLR(self.optimizer, [1, 2])]
        self.schedule = lr.SequentialLR(self.optimizer, parts, [7])

    def iterate(self):
        result = super().iterate()
        self.schedule.step()
        return result | {"decisions": 100, "rate": self.schedule.get_last_lr()[0]}

    def state_dict(self):
        return super().state_dict() | {"schedule": self.schedule.state_dict()}

    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.schedule.load_state_dict(state["schedule"])
"""


@pytest.fixture
def config_for(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text((FIXTURES / "learners.py").read_text() + MORE_LEARNERS)

    def config_for(name, steps, **options):
        return {
            "steps": steps,
            "algorithm": {"kind": f"{file}:{name}", "options": options},
            "env": {"preset": "tiny"},
            "network": {"kind": "mlp", "width": 8},
            "evaluation": {"games": 8, "times": 4},
            "checkpoints": {"every": 100},
            "threads": 1,
        }

    return config_for


@pytest.mark.parametrize(("updates", "iterated"), [(1, 1), (2, 3), (5, 6)])
def test_it_costs_one_more_learner_and_at_most_one_update(config_for, tmp_path, updates, iterated):
    log = tmp_path / "log.txt"
    folder = train(config_for("Costly", 100 * updates, log=str(log)), tmp_path / "run")
    words = log.read_text().split()
    assert (words.count("built"), words.count("iterated")) == (2, iterated)
    assert [row["updates"] for row in metrics(folder)] == [str(x) for x in range(updates + 1)]


def test_each_rehearsed_update_is_kept_with_its_own_weights(config_for, tmp_path):
    keys = config_for("Scheduled", 300)
    folder, config = train(keys, tmp_path / "run"), TrainConfig(**keys)
    learner = new_algorithm(config, Sources.of(config))
    kept = sorted(folder.glob("checkpoints/*"))
    assert len(kept) == 3
    for path in kept:
        learner.iterate()
        stored = safetensors.numpy.load_file(path)
        assert all((stored[name] == each).all() for name, each in learner.weights().items())


@pytest.mark.parametrize("stop", [1, 2, 6])
def test_a_run_with_a_scheduler_stops_where_it_is_told_and_resumes(config_for, tmp_path, stop):
    config = config_for("Scheduled", 1000)
    whole = train(config, tmp_path / "whole")
    broken = train(config, tmp_path / "broken", callback=stop_after(stop, StopIteration))
    assert len(metrics(broken)) == stop + 1
    assert outcome(resume(broken)) == outcome(whole)
    assert float(metrics(whole)[-1]["rate"]) == pytest.approx(1e-4)

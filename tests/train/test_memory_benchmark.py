import csv
import json
from collections import Counter

import gymnasium
import numpy as np
import pytest
import yaml
from PIL import Image

import dackel_train
from dackel_env import Batch, DackelError, Options, Phase, view
from dackel_env._shared import MEMORY_TASKS, OPEN
from dackel_train._config.reader import Draft, shipped_configs
from dackel_train._config.training import TrainConfig
from dackel_train._studies.memory.results import Curve, stored_curves
from dackel_train._studies.memory.scores import tasks_of
from playing import FIXTURES

BASE = Draft.read("memory-base").check(TrainConfig)


@pytest.mark.parametrize("task", MEMORY_TASKS)
def test_the_open_twin_recalls_the_sum_of_the_glimpses(task):
    closed, opened = Batch(200, preset=task), Batch(200, preset=task + OPEN)
    assert Options(preset=task, glimpse=False).model_dump() == (
        opened.options.model_dump() | {"preset": task}
    )
    step, _ = closed.reset(0), opened.reset(0)
    tally, games = np.zeros((200, 2, 9)), np.arange(200)
    while (view(step.observation)["phase"] < Phase.LAYING).all():
        tally[games, step.seat] += view(step.observation)["dice_recalled"]
        step = closed.step(step.action_mask.argmax(1))
    for seat in (0, 1):
        np.testing.assert_array_equal(tally[:, seat], view(opened.observe(seat))["dice_recalled"])
    assert tally.sum(2).mean() / 6 == pytest.approx(0.91, abs=0.03)


@pytest.mark.parametrize(
    ("name", "preset"),
    [("MemoryEasy", "memory-easy"), ("MemoryHardOpen", "memory-hard-open")],
)
def test_each_task_has_a_gymnasium_id(name, preset):
    assert gymnasium.make(f"dackel/{name}-v0").options == Options(preset=preset)
    assert gymnasium.make_vec(f"dackel/{name}-v0", 2).reset(seed=0)[0].shape == (2, 330)


def test_the_stored_results_are_those_of_the_shipped_sweeps():
    planned = Counter()
    for name in ("memory", "memory-open"):
        plan = Draft.read(name).content
        kinds, presets, rates = plan["grid"].values()
        planned.update(
            (kind, preset, float(rate[0]), int(seed))
            for kind in kinds
            for preset in presets
            for rate in rates
            for seed in plan["seeds"]
        )
    curves = stored_curves()
    assert Counter(curve[:4] for curve in curves) == planned
    assert all(0 <= each.rows[-1]["steps"] - BASE.steps < 5000 for each in curves)


def test_a_score_runs_from_no_memory_to_the_open_twin_at_the_better_rate():
    def runs(network, preset, rate, shares):
        for seed, share in enumerate(shares):
            ends = (0, 0.1), (BASE.steps, share)
            rows = [{"steps": steps, "seconds": 9, "win_share": x} for steps, x in ends]
            yield Curve(network, preset, rate, seed, rows)

    curves = []
    for task in MEMORY_TASKS:
        curves += [*runs("mlp", task, 0.1, [0.2, 0.2]), *runs("mlp", task + OPEN, 0.1, [0.6, 0.6])]
        curves += [*runs("mine", task, 0.1, [0.1, 0.5]), *runs("mine", task, 0.2, [0.48, 0.52])]
    task = tasks_of(curves, BASE)[0]
    plain, mine = task.results
    assert [task.scores(x).middle[-1] for x in (plain, mine, task.one)] == pytest.approx(
        [0, 0.75, 1]
    )
    # Two seeds that lie 0.02 from their mean, and Student's 12.7 for one degree of freedom.
    assert task.scores(mine).high[-1] == pytest.approx(0.75 + 12.706 * 0.02 / 0.4, abs=1e-3)
    assert mine.learning_rate == 0.2


@pytest.fixture
def short(tmp_path, monkeypatch):
    """The shipped sweep, cut down to a few updates."""
    base, plan = (Draft.read(name).content for name in ("memory-base", "memory"))
    base |= {"steps": 300, "ppo": {"games": 8, "rollout": 32}, "evaluation": {"games": 8}}
    base["evaluation"]["times"] = 1
    plan["grid"]["ppo.learning_rate"] = [0.01]
    paths = dict(shipped_configs())
    for name, content in (("memory-base", base), ("memory", plan | {"seeds": [0]})):
        paths[name] = tmp_path / f"{name}.yaml"
        paths[name].write_text(yaml.safe_dump(json.loads(json.dumps(content))))
    monkeypatch.setattr("dackel_train._studies.memory.benchmark.shipped_configs", lambda: paths)


def test_an_own_network_is_scored_beside_the_stored_ones(short, tmp_path):
    network = f"{FIXTURES / 'own_code.py'}:Recurrent,hidden=4"
    result = dackel_train.memory_benchmark(network, tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/scores.csv").read_text("utf-8-sig").splitlines()))
    names = ["mlp", "gru", "lstm", "transformer", network, "mlp"]
    assert [row["network"] for row in rows] == names * 3
    mine = result["scores"][4]
    assert (mine["seeds"], mine["score_low"], result["failures"]) == (1, None, [])
    assert Image.open(tmp_path / "out/scores.png").format == "PNG"


def test_without_a_network_the_command_shows_the_stored_scores(dackel):
    status, out, _ = dackel("memory", "--json")
    scores = {(x["task"], x["network"], x["open_twin"]): x for x in json.loads(out)["scores"]}
    assert (status, len(scores)) == (0, 15)
    for task in MEMORY_TASKS:
        assert [scores[task, "mlp", is_open]["score"] for is_open in (False, True)] == [0, 1]
    assert "transformer" in dackel("memory")[1]


def test_a_network_that_does_not_exist_leaves_no_folder(tmp_path):
    with pytest.raises(DackelError, match=r"nowhere\.py"):
        dackel_train.memory_benchmark("nowhere.py:Net", tmp_path / "out")
    assert not (tmp_path / "out").exists()

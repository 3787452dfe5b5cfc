import csv
import itertools
import json
import runpy
from collections import Counter

import gymnasium
import numpy as np
import pytest
import yaml
from PIL import Image

import dackel_train
from dackel_agents import exploitability, transitions
from dackel_env import Batch, DackelError, Options, Phase, view
from dackel_env._shared import MEMORY_TASKS, OPEN
from dackel_train._config.reader import Draft, shipped_configs
from dackel_train._config.training import TrainConfig
from dackel_train._experiments.memory.results import RunCurve, stored_curves
from dackel_train._experiments.memory.scores import MARKS, results_of
from playing import FIXTURES, ROOT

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
    plan = Draft.read("memory").content
    kinds, presets, rates = plan["grid"].values()
    planned = Counter(
        (kind, preset, float(rate[0]), int(seed))
        for kind, preset, rate, seed in itertools.product(kinds, presets, rates, plan["seeds"])
    )
    curves = stored_curves()
    assert Counter(curve[:4] for curve in curves) == planned
    assert all(0 <= each.rows[-1]["steps"] - BASE.steps < 5000 for each in curves)


def best_shares(**options):
    script = runpy.run_path(str(ROOT / "benchmarks" / "memory_marks.py"))
    return script["best_shares"](Options(**options))


def test_the_marks_agree_with_the_solver_where_that_can_follow():
    def solved(*rates):
        memory = [{"hand": 100, "focus": x, "glance": x, "slip": 0} for x in rates]
        return {"preset": "small", "looks": (1, 2), "memory": memory}

    blind, recalling = best_shares(**solved(70, 70))
    assert 2 * recalling - 1 == pytest.approx(
        exploitability("trusting", **solved(70, 70)).exploitability
    )
    response = exploitability("trusting", **solved(0, 70)).best_response
    games = Batch(40_000, **solved(0, 70), autoreset=False)
    games.reset(seed=0)
    chunks = transitions(games, [response, "trusting"])
    earned = sum(chunk.reward[chunk.seat == 0].sum() for chunk in chunks) / len(games)
    assert 2 * blind - 1 == pytest.approx(earned, abs=0.012)


@pytest.mark.slow
def test_the_stored_marks_are_the_computed_ones():
    assert best_shares(preset="memory-hard") == pytest.approx(MARKS["memory-hard"], abs=1e-5)


def test_a_score_runs_between_the_marks_at_the_better_rate():
    def runs(rate, scores):
        for seed, score in enumerate(scores):
            ends = (0, 0.1), (BASE.steps, np.interp(score, (0, 1), MARKS["memory-easy"]))
            rows = [{"steps": steps, "seconds": 9, "win_share": x} for steps, x in ends]
            yield RunCurve("mine", "memory-easy", rate, seed, rows)

    (mine,) = results_of([*runs(0.1, [0.1, 0.9]), *runs(0.2, [0.72, 0.78])], BASE)
    assert (mine.learning_rate, mine.scores.middle[-1]) == (0.2, pytest.approx(0.75))
    # Two seeds that lie 0.03 from their mean, and Student's 12.7 for one degree of freedom.
    assert mine.scores.high[-1] == pytest.approx(0.75 + 12.706 * 0.03, abs=1e-3)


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
    monkeypatch.setattr("dackel_train._experiments.memory.benchmark.shipped_configs", lambda: paths)


@pytest.mark.slow
def test_an_own_network_is_scored_beside_the_stored_ones(short, tmp_path):
    network = f"{FIXTURES / 'own_code.py'}:Recurrent,hidden=4"
    result = dackel_train.memory_benchmark(network, tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/scores.csv").read_text("utf-8-sig").splitlines()))
    names = ["mlp", "gru", "lstm", "transformer", network]
    assert [row["network"] for row in rows] == names * 3
    mine = result["scores"][4]
    assert (mine["seeds"], mine["score_low"], result["failures"]) == (1, None, [])
    assert Image.open(tmp_path / "out/scores.png").format == "PNG"


def test_a_finished_agent_is_scored_beside_the_stored_networks(dackel):
    status, out, _ = dackel("memory", "--agent", "racer", "--json")
    scores = {(row["task"], row["network"]): row for row in json.loads(out)["scores"]}
    assert (status, len(scores), {row["truncated"] for row in scores.values()}) == (0, 15, {0})
    for task in MEMORY_TASKS:
        racer, plain = scores[task, "racer"], scores[task, "mlp"]
        assert plain["score"] < 0 < 0.8 < racer["score_low"] < racer["score_high"] < 1
    assert scores["memory-easy", "lstm"]["score"] > 0.5
    assert "transformer" in dackel("memory")[1]


def test_a_network_that_does_not_exist_leaves_no_folder(tmp_path):
    with pytest.raises(DackelError, match=r"nowhere\.py"):
        dackel_train.memory_benchmark("nowhere.py:Net", tmp_path / "out")
    assert not (tmp_path / "out").exists()

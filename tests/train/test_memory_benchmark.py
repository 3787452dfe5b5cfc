import csv
import json
import runpy

import gymnasium
import numpy as np
import pytest
from PIL import Image

import dackel_train
from dackel_agents import exploitability, transitions
from dackel_env import Batch, DackelError, Options, Phase, view
from dackel_env._shared import MEMORY_TASKS, OPEN
from dackel_train._experiments.memory.protocols import MARKS
from playing import FIXTURES, ROOT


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


@pytest.mark.slow
def test_an_own_network_is_tuned_and_scored_beside_the_stored_ones(short_protocol, tmp_path):
    network, out = f"{FIXTURES / 'own_code.py'}:Recurrent,hidden=4", tmp_path / "out"
    result = dackel_train.memory_benchmark(network, out)
    rows = list(csv.DictReader((out / "scores.csv").read_text("utf-8-sig").splitlines()))
    names = ["mlp", "gru", "lstm", "transformer", network]
    assert [row["network"] for row in rows] == names * 2
    mine = result["scores"][4]
    assert (mine["seeds"], mine["score_low"], result["failures"]) == (1, None, [])
    assert Image.open(out / "scores.png").format == "PNG"
    runs = [len([*out.glob(pattern)]) for pattern in ("tuning/*/seed-0", "sweep/*/seed-1")]
    assert (runs, len([*out.glob("*/*/seed-*")])) == ([4, 2], 6)
    assert dackel_train.memory_benchmark(network, out) == result


def test_a_finished_agent_is_scored_beside_the_stored_networks(dackel):
    status, out, _ = dackel("memory", "--agent", "racer", "--json")
    scores = {(row["task"], row["network"]): row for row in json.loads(out)["scores"]}
    assert (status, len(scores), {row["truncated"] for row in scores.values()}) == (0, 20, {0})
    for task in MEMORY_TASKS:
        racer, plain = scores[task, "racer"], scores[task, "mlp"]
        assert plain["score"] < 0 < 0.8 < racer["score_low"] < racer["score_high"] < 1
    assert scores["memory-easy", "lstm"]["score"] > 0.5
    assert scores["printed", "racer"]["area"] is None
    assert "transformer" in dackel("memory")[1]


def test_a_network_that_does_not_exist_leaves_no_folder(tmp_path):
    with pytest.raises(DackelError, match=r"nowhere\.py"):
        dackel_train.memory_benchmark("nowhere.py:Net", tmp_path / "out")
    assert not (tmp_path / "out").exists()

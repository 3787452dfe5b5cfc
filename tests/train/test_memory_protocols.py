"""How the memory benchmark tunes and scores, and how a folder keeps its protocol."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from dackel_env import DackelError, Options
from dackel_train import memory_benchmark
from dackel_train._config.reader import Draft
from dackel_train._experiments.memory.protocols import FIRST, FULL, MARKS, PROTOCOLS, QUICK
from dackel_train._experiments.memory.results import RunCurve, stored_curves
from dackel_train._experiments.memory.scores import results_of
from dackel_train._experiments.memory.training import (
    all_settings,
    scored_settings,
    sweep_config,
)
from dackel_train._experiments.sweep.config import expand
from playing import FIXTURES

NETWORKS = ["mlp", "gru", "lstm", "transformer"]


def run(protocol, rate, seed, score):
    """A run on the easy task whose score rises evenly from 0."""
    shares = np.interp([0, score], (0, 1), MARKS["memory-easy"])
    ends = zip((0, protocol.config("memory-easy").steps), shares, strict=True)
    rows = [{"steps": steps, "seconds": 9, "win_share": share} for steps, share in ends]
    return RunCurve("mine", "memory-easy", rate, seed, rows)


def test_the_tuning_seed_chooses_the_rate_and_is_not_scored():
    tuning = [run(FULL, 0.1, 0, 0.9), run(FULL, 0.2, 0, 0.8)]
    at_the_other_rate = [run(FULL, 0.2, seed, 0.99) for seed in (1, 2)]
    scored = [run(FULL, 0.1, 1, 0.47), run(FULL, 0.1, 2, 0.53)]
    (mine,) = results_of(FULL, tuning + at_the_other_rate + scored)
    assert (mine.learning_rate, mine.seeds) == (0.1, 2)
    assert scored_settings(FULL, tuning) == [("memory-easy", 0.1)]
    # Two seeds that lie 0.03 from their mean, and Student's 12.7 for one degree of freedom.
    assert [x[-1] for x in mine.scores] == pytest.approx([0.5, 0.5 - 0.381, 0.5 + 0.381], abs=1e-3)
    assert np.ravel(mine.area) == pytest.approx([0.25, 0.25 - 0.191, 0.25 + 0.191], abs=1e-3)


def test_a_seed_that_fails_to_learn_counts():
    runs = [run(FULL, 0.1, seed, 0.9 if seed < 6 else 0) for seed in range(7)]
    assert results_of(FULL, runs)[0].scores.middle[-1] == pytest.approx(0.75)


def test_the_first_protocol_chooses_the_rate_by_its_scored_seeds():
    scores = {0.1: [0.9, 0.1], 0.2: [0.72, 0.78]}
    runs = [run(FIRST, rate, *each) for rate in scores for each in enumerate(scores[rate])]
    (mine,) = results_of(FIRST, runs)
    assert (mine.learning_rate, mine.scores.middle[-1]) == (0.2, pytest.approx(0.75))


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_the_stored_results_have_each_planned_run_at_its_budget(protocol):
    curves, planned = stored_curves(protocol), Counter()
    for network in NETWORKS:
        if protocol.tuning_seed is not None:
            planned.update((network, *x, protocol.tuning_seed) for x in all_settings(protocol))
        scored = scored_settings(protocol, [x for x in curves if x.network == network])
        planned.update((network, *x, seed) for x in scored for seed in protocol.seeds)
    assert Counter(curve[:4] for curve in curves) == planned
    configs = {task: protocol.config(task) for task in protocol.tasks}
    for curve in curves:
        config = configs[curve.task]
        assert 0 <= curve.rows[-1]["steps"] - config.steps < config.ppo.games * config.ppo.rollout
        assert len(curve.rows) == config.evaluation.times + 1


def test_the_fourth_task_is_the_printed_game_in_glimpses():
    printed = Options(num_players=2, glimpse=True, reward="shaped")
    assert FULL.config("printed").env == QUICK.config("printed").env == printed


def test_the_first_protocol_has_the_runs_of_the_sweep_memory():
    """A folder of an earlier release keeps its runs only if their configs are the same."""

    def configs(sweep):
        dumps = (each.config.model_dump_json() for each in expand(Draft.read(sweep)))
        return {dump for dump in dumps if '"kind":"gru"' in dump}

    ours = configs(sweep_config(FIRST, "gru", all_settings(FIRST), FIRST.seeds))
    assert (len(ours), ours) == (6, configs("memory"))


def test_results_carry_their_protocol_and_a_folder_keeps_it(dackel):
    assert dackel("memory", "--protocol", "Memory-2-Quick")[0] == 0
    status, out, errors = dackel("memory", "--out", "runs/memory-2-quick", "--json")
    result = json.loads(out)
    names = {result["protocol"], *(row["protocol"] for row in result["scores"])}
    assert (status, names, "keeps its protocol" in errors) == (0, {"memory-2-quick"}, True)
    before = Path("runs/memory-2-quick/scores.csv").read_bytes()
    status, _, errors = dackel("memory", "--out", "runs/memory-2-quick", "--protocol", "memory-2")
    assert (status != 0, "holds results of the protocol memory-2-quick" in errors) == (True, True)
    assert Path("runs/memory-2-quick/scores.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["memory-3", 2, "quick"])
def test_an_unknown_protocol_is_refused(tmp_path, name):
    with pytest.raises(DackelError, match="is no protocol"):
        memory_benchmark(out=tmp_path / "out", protocol=name)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_the_last_release_verifies_and_opens_under_its_protocol(dackel):
    shutil.copytree(FIXTURES / "stored" / "1cb1a91" / "memory", "old")
    status, out, _ = dackel("verify", "old")
    assert (status, "are those of memory-1" in out) == (0, True), out
    result = memory_benchmark(out="old")
    scores = {(row["task"], row["network"]): row["score"] for row in result["scores"]}
    assert (result["protocol"], len(scores)) == ("memory-1", 12)
    assert scores["memory-easy", "gru"] == pytest.approx(0.63, abs=0.005)

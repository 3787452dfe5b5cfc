"""`dackel verify` on the folders of the memory benchmark."""

import json
import shutil
from pathlib import Path

import pytest

from dackel_train import memory_benchmark
from dackel_train._experiments.memory import benchmark
from playing import FIXTURES


def change_the_last_score():
    *lines, last = Path("b/scores.csv").read_text("utf-8").splitlines()
    cells = last.split(",")
    cells[lines[0].split(",").index("score") - len(lines[0].split(","))] = "0.99"
    Path("b/scores.csv").write_text("\n".join([*lines, ",".join(cells)]), "utf-8")


def test_a_finished_agents_score_must_follow_from_its_win_share(dackel, monkeypatch):
    monkeypatch.setattr(benchmark, "_GAMES", 200)
    memory_benchmark(agent="racer", out="b")
    status, out, _ = dackel("verify", "b")
    assert (status, "The win shares of racer" in out.partition("Not checked")[2]) == (0, True)
    change_the_last_score()
    status, out, _ = dackel("verify", "b")
    assert (status, "score is '0.99'" in out) == (1, True)


@pytest.mark.slow
@pytest.mark.usefixtures("short_protocol")
def test_an_own_networks_scores_must_follow_from_all_its_runs(dackel):
    shutil.copy(FIXTURES / "own_code.py", "nets.py")
    memory_benchmark("nets.py:Recurrent,hidden=4", "a")
    Path("nets.py").unlink()
    Path("a").rename("b")
    status, out, _ = dackel("verify", "b")
    assert (status, "follow from the metrics of its runs" in out) == (0, True), out
    change_the_last_score()
    assert "score is '0.99'" in dackel("verify", "b")[1]
    sweep = json.loads(Path("b/sweep/sweep.json").read_text())
    Path("b/sweep/sweep.json").write_text(json.dumps(sweep | {"runs": sweep["runs"][1:]}))
    assert "sweep/sweep.json lists 1 runs, but should have 2" in dackel("verify", "b")[1]
    sweep = json.loads(Path("b/tuning/sweep.json").read_text())
    Path("b/tuning/sweep.json").write_text(json.dumps(sweep | {"runs": sweep["runs"][1:]}))
    assert "tuning/sweep.json lists 3 runs, but should have 4" in dackel("verify", "b")[1]

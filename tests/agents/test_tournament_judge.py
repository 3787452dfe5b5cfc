"""Adjusted win shares in a tournament. The estimate itself is tested with `adjusted_shares`."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from dackel_agents import load, tournament
from dackel_agents._evaluation.tournament.playing import judging
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError

SMALL = {"field": "racer", "preset": "small"}


@pytest.fixture
def judged(monkeypatch):
    """The number of games in each call of `adjusted_shares`."""
    counts, adjusted_shares = [], judging.adjusted_shares

    def counting(options, seeds, *rest):
        counts.append(len(seeds))
        return adjusted_shares(options, seeds, *rest)

    monkeypatch.setattr(judging, "adjusted_shares", counting)
    return counts


def test_the_adjusted_share_is_near_the_truth_and_has_less_luck():
    agents = ["trusting", "random", "racer,memory=perfect"]
    truths = tournament(agents, games=20_000, **SMALL).summary["agents"]
    summary = tournament(agents, games=48, judge=True, **SMALL).summary
    for truth, agent in zip(truths, summary["agents"], strict=True):
        half = np.ptp(agent["adjusted_ci95"]) / 2
        assert agent["adjusted_win_share"] == pytest.approx(
            truth["win_share"], abs=1.5 * half + 0.01
        )
        assert half < np.ptp(agent["ci95"]) / 2
    assert summary["field"]["adjusted_win_share"] is None


def test_a_folder_is_judged_once_and_without_playing_again(tmp_path, judged):
    rows = []

    class Costly:
        def act(self, turns):
            rows.append(len(turns))
            return load("trusting").act(turns)

    def play(games=60, out=tmp_path, **how):
        return tournament([Costly], games=games, out=out, **SMALL | how).summary["agents"][0]

    plain, paid = play(), sum(rows)
    assert "adjusted_win_share" not in plain
    first = play(judge=True)
    assert first.items() > plain.items()
    assert sum(rows) - paid < paid / 4  # The sample by which it shows that it is the same agent.
    assert (play(judge="racer"), play(), sum(judged)) == (first, plain, 60)
    assert play(64, judge=True) == play(64, None, judge=True)
    assert sum(judged) == 60 + 4 + 64
    play(4, judge="trusting")
    assert sum(judged) == 60 + 4 + 64 + 4


def test_the_adjusted_share_is_in_all_reports(dackel):
    words = ("--field", "racer", "--set", "env.preset=small", "--games", 16, "--workers", 1)
    status, out, _ = dackel("tournament", "trusting", "--judge", *words, "--out", "t")
    result = tournament(["trusting"], games=16, judge="racer", out="t", **SMALL)
    (agent,), (row,) = (
        result.summary["agents"],
        csv.DictReader(Path("t/standings.csv").read_text().splitlines()),
    )
    assert (status, float(row["adjusted_win_share_low"])) == (0, agent["adjusted_ci95"][0])
    for text in (out, Path("t/report.html").read_text(), result._repr_html_(), repr(result)):
        assert f"{agent['adjusted_win_share']:.1%}" in text
    varied = ("--vary", "memory.slip=10", "--set", "judge=true", "--out", "g")
    _, out, _ = dackel("grid", "trusting", *words, *varied)
    (point,) = json.loads(Path("g/grid.json").read_text())["points"]
    assert f"{point['adjusted_win_share']:.1%}" in out
    assert str(point["adjusted_ci95"][1]) in Path("g/grid.csv").read_text()


class LateHistorian:
    """It reads the history only once cards are laid, so its first decision does not show that."""

    def act(self, turns):
        if (turns.view["phase"] >= 2).any():
            assert turns.history is not None
        return load("racer").act(turns)


class OwnGenerator:
    def __init__(self):
        self.generator = np.random.default_rng(0)

    def act(self, turns):
        turns.uniform = self.generator.random(len(turns))
        return load("random").act(turns)


class OwnGeneratorWithoutMemory(OwnGenerator):
    has_memory = False


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"judge": "racer"}, "judge: adjusted win shares need a field"),
        ({"judge": "racor", "field": "racer"}, "judge.*did you mean 'racer'"),
        ({"judge": "racer,memory=sharp", "field": "racer"}, "judge: .*none of its own"),
        ({"judge": True, "field": "racer", "glimpse": True}, "glimpse"),
        ({"judge": "racer", "field": "llm,model=m,url=http://127.0.0.1:9/v1"}, "language model"),
        ({"judge": "racer", "field": LateHistorian}, "turns.history"),
        ({"judge": LateHistorian, "field": "racer"}, "turns.history"),
        ({"judge": "racer", "field": OwnGenerator}, "answers the same turns differently"),
        ({"judge": True, "field": OwnGeneratorWithoutMemory}, "answers the same turns differently"),
    ],
)
def test_a_judge_that_cannot_serve_is_refused_before_any_game(how, cause, tmp_path):
    with pytest.raises(DackelError, match=cause):
        tournament(["trusting"], out=tmp_path / "t", **how)
    assert not (tmp_path / "t").exists()


def test_the_plain_results_survive_an_error_in_judging(monkeypatch, tmp_path):
    def broken(*_):
        raise DackelError("no such world")

    monkeypatch.setattr(judging, "adjusted_shares", broken)
    with pytest.warns(UserWarning, match="judging failed: no such world"):
        result = tournament(["trusting"], games=8, judge=True, out=tmp_path, **SMALL)
    (agent,) = result.summary["agents"]
    assert (agent["games"], agent["adjusted_win_share"]) == (8, None)
    assert "no such world" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:.*trained")
def test_a_judge_under_another_path_does_not_judge_again(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(judging, "adjusted_shares", lambda *_: calls.append(1) or 0.5)
    for name in ("a.safetensors", "b.safetensors"):
        judge = shutil.copy(Spec.parse("champion").checkpoint, tmp_path / name)
        tournament(["trusting"], field="racer", games=3, judge=judge, out=tmp_path / "t")
    assert len(calls) == 1

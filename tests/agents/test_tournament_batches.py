"""All games in one batch: what agents are given there, and what a slow one can lose."""

import json
import types
from collections import Counter

import numpy as np
import pytest

from dackel_agents import load, tournament
from dackel_agents._evaluation.tournament.playing import pace, part
from playing import FIXTURES

RESULTS = json.loads((FIXTURES / "tournament-results.json").read_text())


@pytest.mark.parametrize("case", RESULTS, ids=lambda case: case["title"])
def test_a_seed_gives_the_games_that_release_0_2_0_played(case):
    games = tournament(case["agents"], **case["settings"]).games
    assert {
        key: int(np.arange(len(games)) @ games[key].sum(1) ** 2) for key in case["sums"]
    } == case["sums"]


def test_an_agent_is_asked_once_a_step_for_the_rows_of_all_its_line_ups():
    calls = []

    class Counting:
        def act(self, turns):
            calls.append(len(turns))
            return load("racer").act(turns)

    result = tournament([Counting, *["racer"] * 9], games=180, num_players=2)
    mine = result.games["agent"] == 0
    assert calls[0] == 180 / 2
    assert sum(calls) == result.games["decisions"][mine].sum()
    assert len(calls) <= result.games["decisions"].sum(1).max()


def test_an_own_agent_has_an_instance_for_each_seat_and_the_options_of_its_game():
    instances = []

    class Wary:
        def __init__(self):
            self.racer, self.seen = load("racer"), Counter()
            instances.append(self)

        def act(self, turns):
            # Each seat's own rates come first in its view, so these tell the seats of a game apart.
            rates = [each.focus for each in turns.options.memory]
            assert all(sorted(seen[:3, 1]) == sorted(rates) for seen in turns.view["memory"])
            assert len(set(turns.slot)) == len(turns)
            self.seen.update(turns.slot[turns.first].tolist())
            return self.racer.act(turns)

    rates = {"hand": 50, "focus": 40, "glance": 20, "slip": 5}
    how = {"field": Wary, "games": 30, "memory": rates}
    assert not tournament(["racer,memory.focus=90"], **how).summary["failures"]
    assert [sum(each.seen.values()) for each in instances[1:]] == [30, 30]


class Slow:
    """Takes a fifth of a second for each row, by a clock of its own, and is stopped at `end`."""

    now, end, longest = 0.0, np.inf, 0.0

    def __init__(self):
        self.inner = load("racer")

    def act(self, turns):
        seconds = self.seconds(turns)
        Slow.now, Slow.longest = Slow.now + seconds, max(Slow.longest, seconds)
        if Slow.now > Slow.end:
            raise KeyboardInterrupt
        return self.inner.act(turns)

    def seconds(self, turns):
        return 0.2 * len(turns)


class SlowToLay(Slow):
    def seconds(self, turns):
        return 0.2 * (turns.view["phase"] >= 2).sum()


class Remote(Slow):
    def seconds(self, turns):
        return 30


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(monotonic=lambda: Slow.now, perf_counter=lambda: Slow.now)
    monkeypatch.setattr(part, "time", clock)
    monkeypatch.setattr("dackel_agents._core.table.time", clock)
    for name in ("now", "end", "longest"):
        monkeypatch.setattr(Slow, name, vars(Slow)[name])


def killed_at(seconds, monkeypatch, play):
    """As by `kill -9`: nothing is saved on the way out."""
    keep = part.PartStore.keep
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Slow, "end", Slow.now + seconds)
        patch.setattr(part.PartStore, "keep", lambda *what: Slow.now > Slow.end or keep(*what))
        play()


@pytest.mark.parametrize("agent", [Slow, SlowToLay])
def test_a_slow_agent_loses_less_than_a_minute_to_a_kill(agent, clock, tmp_path, monkeypatch):
    def play(out=tmp_path):
        return tournament([agent], field="bayes", games=700, num_players=2, goal=14, out=out)

    unbroken, needed = play(None), Slow.now
    Slow.now = Slow.longest = 0
    for _ in range(2):
        killed_at(needed / 3, monkeypatch, play)
    assert play().games.tobytes() == unbroken.games.tobytes()
    assert needed < Slow.now < needed + 2 * 60
    assert Slow.longest < 30


def test_an_agent_with_a_memory_sees_its_unfinished_games_again(clock, tmp_path, monkeypatch):
    def play(out=tmp_path):
        how = {"games": 200, "num_players": 2, "goal": 14, "glimpse": True}
        return tournament([Slow], field="racer", out=out, **how).games.tobytes()

    unbroken, needed = play(None), Slow.now
    killed_at(0.8 * needed, monkeypatch, play)
    Slow.now = 0
    assert play() == unbroken
    # More than the fifth that was left, but not the games that were over.
    assert 0.3 * needed < Slow.now < 0.7 * needed


def test_an_agent_whose_every_call_is_long_soon_gets_all_its_rows(clock, tmp_path):
    how = {"field": "racer", "games": 200, "num_players": 2, "goal": 14}
    tournament([Remote], **how)
    unpaced, Slow.now = Slow.now, 0
    tournament([Remote], out=tmp_path, **how)
    assert pace.STEP_SECONDS < 30 and Slow.now < unpaced + 20 * 30


def test_illegal_moves_count_once_however_often_a_game_is_taken_up(clock, tmp_path, monkeypatch):
    class Sloppy(Slow):
        def act(self, turns):
            return np.where(turns.uniform < 0.2, -1, super().act(turns))

    def play(out=tmp_path):
        how = {"games": 100, "num_players": 2, "goal": 14, "on_illegal": "random"}
        return tournament([Sloppy], field="racer", out=out, **how).games.tobytes()

    unbroken = play(None)
    killed_at(Slow.now / 2, monkeypatch, play)
    assert play() == unbroken

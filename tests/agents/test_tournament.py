import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dackel_env
from dackel_agents import choose, load, tournament
from dackel_agents._evaluation.tournament import loop as running
from dackel_env import Action, DackelError, read_records, view
from playing import AGENTS


def results(result):
    keys = ("agents", "field", "head_to_head", "differences", "truncated")
    return [result.summary[key] for key in keys], result.games.tobytes()


@pytest.mark.slow
def test_workers_and_batch_size_never_change_a_result():
    def held(**how):
        return results(
            tournament(["trusting", "champion", "search,budget=8"], games=12, goal=14, **how)
        )

    assert held() == held(batch_size=1) == held(batch_size=3, workers=2) != held(seed=1)


def test_the_start_player_has_an_edge_which_rotation_cancels():
    result = tournament(["racer"], games=30_000)
    starters = np.take_along_axis(result.games["win_share"], result.games["start_seat"][:, None], 1)
    assert starters.mean() == pytest.approx(0.37, abs=0.012)
    assert result.summary["agents"][0]["win_share"] == pytest.approx(1 / 3)


def test_the_rows_and_statistics_agree_with_the_replayed_records(tmp_path):
    result = tournament(
        ["bayes", "random"], games=24, max_rounds=6, records=True, out=tmp_path, reward="shaped"
    )
    rows = {(g["game_seed"], *(result.names[who] for who in g["agent"])): g for g in result.games}
    totals = np.zeros(4)
    for record in read_records(tmp_path / "records.jsonl"):
        states, row = (
            [view(env.state()) for env in record.replay()],
            rows[record.seed, *record.agents],
        )
        laid, specials, failures = np.zeros((3, 3))
        for before, action, after in zip(states, record.actions, states[1:], strict=False):
            laid[before["turn"]] += action < Action.PASS
            specials[before["turn"]] += (
                Action.HIDE_DOG <= action < Action.PASS or action == Action.EXTRA
            )
            specials[before["turn"]] += before["settled_bare"][before["turn"]] * (
                action == Action.JOKER
            )
            if before["phase"] >= 2 and after["phase"] in (0, 4):
                failures += after["settled_bare"][:3] > 0
        assert np.array_equal(
            [laid, specials, failures],
            [row[k] for k in ("cards_laid", "specials_used", "failures")],
        )
        mine = np.array(record.agents) == "bayes"
        totals += mine.sum(), laid[mine].sum(), failures[mine].sum(), mine.sum() * row["rounds"]
    bayes = result.summary["agents"][0]
    assert (bayes["cards_laid"], bayes["failure_rate"]) == pytest.approx(totals[1:3] / totals[::3])
    matrix = result.summary["head_to_head"]
    assert matrix[0][1] == pytest.approx(1 - matrix[1][0])
    assert matrix[0][1] > 0.6


def test_a_truncated_game_is_counted_and_gives_each_seat_an_even_share():
    result = tournament(["racer", "random"], games=60, max_rounds=4)
    cut = result.games[result.games["truncated"]]
    assert 0 < len(cut) == result.summary["truncated"] < 60
    assert (cut["win_share"] == 1 / 3).all()
    assert [agent["truncated"] for agent in result.summary["agents"]] == [len(cut)] * 2


def test_without_a_winner_there_is_no_share_in_any_report(dackel):
    words = ("racer", "random", "--games", 12, "--set", "env.max_rounds=1", "--out", "t")
    status, out, _ = dackel("tournament", *words)
    summary = json.loads(Path("t/results.json").read_text())
    assert (status, summary["truncated"], summary["head_to_head"]) == (0, 12, [[None] * 2] * 2)
    assert summary["differences"][0]["ci95"] is None
    for agent in summary["agents"]:
        assert [agent[key] for key in ("win_share", "ci95", "rating")] == [None] * 3
    for text in (out, Path("t/report.html").read_text()):
        assert "None had a winner" in text
        assert "33.3%" not in text


def test_a_memory_profile_goes_with_its_agent():
    summary = tournament(
        ["racer,memory=sharp", "racer"], field="racer", games=600, memory="hazy"
    ).summary
    assert summary["differences"][0]["ci95"][0] > 0.3
    assert summary["agents"][1]["win_share"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raise", "ZeroDivisionError"), ("illegal", "JOKER (20) is illegal"), ("shape", "shape")],
)
def test_a_failing_agent_is_named_with_a_seed_and_the_others_play_on(fault, cause):
    moody = f"{AGENTS}:Moody,fault={fault}"
    result = tournament(["racer", moody, "trusting"], games=120)
    (failure,) = result.summary["failures"]
    assert failure["agent"] == failure["seating"][failure["seat"]] == moody
    assert cause in failure["cause"]
    assert (
        result.summary["agents"] == tournament(["racer", "trusting"], games=120).summary["agents"]
    )
    env, agents = dackel_env.env(), list(map(load, failure["seating"]))
    env.reset(seed=failure["game_seed"])
    with pytest.raises((ZeroDivisionError, DackelError)):
        for agent in env.agent_iter():
            env.step(choose(agents[int(agent[-1])], env))


def test_the_command_prints_one_object_and_fails_with_an_agent(dackel):
    names = ["RACER", f"{AGENTS}:Passer", f"{AGENTS}:Moody"]
    status, out, err = dackel(
        "tournament",
        *names,
        "--field",
        "trusting",
        "--players",
        2,
        "--games",
        "1e2",
        "--json",
        "--workers",
        1,
    )
    agents = json.loads(out)["agents"]
    assert (status, [(agent["name"], agent["games"]) for agent in agents]) == (
        1,
        [(name, 100) for name in names[:2]],
    )
    assert "chatter" in err
    assert "Moody failed" in err
    assert "second" not in json.dumps(agents)


def test_an_interrupted_tournament_plays_only_what_is_missing(tmp_path, monkeypatch):
    settings, played, play_part = (
        {"games": 12, "batch_size": 2, "num_players": 2},
        [],
        running.play_part,
    )

    def counting(part):
        played.append(part.name)
        if len(played) == 4:
            raise KeyboardInterrupt
        return play_part(part)

    expected = results(tournament(["racer", "trusting"], **settings))
    monkeypatch.setattr(running, "play_part", counting)
    with pytest.raises(KeyboardInterrupt, match="so far are kept"):
        tournament(["racer", "trusting"], out=tmp_path, **settings)
    (tmp_path / "parts" / f"{played[0]}.npz").write_bytes(b"PK\3\4 damaged")
    assert results(tournament(["racer", "trusting"], out=tmp_path, **settings)) == expected
    assert (len(played), len(set(played))) == (8, 6)
    with pytest.raises(DackelError, match=r"other settings \(seed\)"):
        tournament(["racer", "trusting"], out=tmp_path, seed=1, **settings)
    with pytest.raises(DackelError, match="holds no tournament"):
        tournament(["racer"], out=tmp_path / "parts")
    (tmp_path / "tournament.json").write_text('{"format": "dackel-tournament", "version": 5}')
    with pytest.raises(DackelError, match=r"tournament.json has version 5.*newer"):
        tournament(["racer", "trusting"], out=tmp_path, **settings)


@pytest.mark.parametrize("field", ["champion-2", {"champion-2": "champion-2"}])
def test_an_agent_may_be_named_as_the_field_if_it_is_the_same(field):
    summary = tournament({"champion-2": "champion-2"}, field=field, games=4).summary
    assert summary["agents"][0]["win_share"] == pytest.approx(1 / 3)
    with pytest.raises(DackelError, match="given twice, to different agents"):
        tournament({"champion-2": "champion-2,greedy=true"}, field=field)


def test_names_stay_text_in_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(AGENTS, "=1+1.py")
    tournament(["=1+1.py:Passer", "racer"], games=2, num_players=2, out="out")
    with (
        (tmp_path / "out/standings.csv").open() as standings,
        (tmp_path / "out/games.csv").open() as games,
    ):
        assert [row["name"] for row in csv.DictReader(standings)] == ["'=1+1.py:Passer", "racer"]
        assert [row["agent_0"] for row in csv.DictReader(games)] == ["racer", "'=1+1.py:Passer"]
    assert (
        json.loads((tmp_path / "out/results.json").read_text())["agents"][0]["name"]
        == "=1+1.py:Passer"
    )

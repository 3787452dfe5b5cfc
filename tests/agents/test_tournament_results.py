"""Names, memories, illegal moves, and the forms in which a result shows itself."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from IPython.core.formatters import DisplayFormatter

from dackel_agents import load, tournament
from dackel_agents._evaluation.tournament.report import wording
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError, read_records
from playing import AGENTS

DUEL = {"games": 40, "num_players": 2}


def names_in(summary):
    return [agent["name"] for agent in summary["agents"]]


def test_names_change_no_game_and_reach_the_records(tmp_path):
    agents = {"fast": "racer", "mine": lambda: load("bayes")}
    named = tournament(agents, field={"crowd": "trusting"}, out=tmp_path, records=True, **DUEL)
    plain = tournament(["racer", "bayes"], field="trusting", **DUEL)
    assert named.games.tobytes() == plain.games.tobytes()
    assert named.names == ["fast", "mine", "crowd"]
    record = next(iter(read_records(tmp_path / "records.jsonl")))
    assert (record.agents, record.specs) == (("crowd", "fast"), ("trusting", "racer"))


def test_two_lambdas_are_told_apart():
    result = tournament([lambda: load("racer"), lambda: load("random")], **DUEL)
    assert result.names == ["<lambda>", "<lambda> #2"]


@pytest.mark.parametrize(
    "agents",
    [
        "{Mine: 'agents.py:Passer', fast: 'racer,memory=sharp'}",
        "[{Mine: 'agents.py:Passer'}, 'fast=racer,memory=sharp']",
    ],
)
def test_a_config_names_agents_and_finds_their_files_beside_it(dackel, agents):
    Path("here").mkdir()
    shutil.copy(AGENTS, "here")
    Path("here/c.yaml").write_text(f"agents: {agents}\ngames: 3\n")
    status, out, _ = dackel("tournament", "--config", "here/c.yaml", "--json", "--workers", 1)
    assert (status, names_in(json.loads(out))) == (0, ["Mine", "fast"])


def test_the_command_takes_names_and_a_path_with_an_equals_sign_stays_a_path(dackel):
    Path("lr=racer").mkdir()
    shutil.copy(Spec.parse("champion").checkpoint, "lr=racer/checkpoint.safetensors")
    agents = ("lr=racer", "my run=lr=racer,greedy=true", "fast=racer")
    _, out, _ = dackel("tournament", *agents, "--games", 3, "--json", "--workers", 1)
    entrants = json.loads(out)["entrants"]
    assert [each["name"] for each in entrants] == ["lr=racer", "my run", "fast"]
    assert entrants[0]["digest"] == entrants[1]["digest"] != entrants[2]["digest"]


@pytest.mark.parametrize(
    ("agents", "cause"),
    [
        (["a=racer", "a=bayes"], "'a' is given twice"),
        (["racer=bayes", "racer"], "'racer' is given twice"),
        ({" ": "racer"}, "one line of text"),
        ({"mine": "racor"}, "mine.*did you mean 'racer'"),
        (["racer,memory.focos=3"], "memory.focos.*did you mean 'focus'"),
        (["racer,memory.slip=101"], "memory.slip"),
    ],
)
def test_wrong_names_and_rates_are_refused(agents, cause):
    with pytest.raises(DackelError, match=cause):
        tournament(agents)


def test_rates_go_with_an_agent_and_leave_the_rest_to_the_table(tmp_path):
    agents = {"own": "racer,memory.slip=33", "both": "racer,memory=perfect,memory.focus=7"}
    table = {"hand": 90, "focus": 50, "glance": 20, "slip": 5}
    tournament(agents, games=2, num_players=2, memory=table, out=tmp_path, records=True)
    records = [*read_records(tmp_path / "records.jsonl")]
    assert [record.agents[0] for record in records] == ["both", "own"]
    for record in records:
        rates = dict(zip(record.agents, record.options.model_dump()["memory"], strict=True))
        assert rates["own"] == table | {"slip": 33}
        assert rates["both"] == {"hand": 100, "focus": 7, "glance": 100, "slip": 0}


def test_trust_after_a_search_is_meant_for_its_base():
    spec = Spec.parse("search,base=champion,trust=true,budget=2")
    assert spec.keywords == {"base": Spec.parse("champion,trust=true"), "budget": 2}
    assert Spec.parse(str(spec)).keywords == spec.keywords


def test_a_frame_has_a_row_per_game_and_agents_by_name():
    result = tournament({"fast": "racer", "naive": "trusting"}, games=30)
    frame = result.to_frame()
    assert len(frame) == len(result.games)
    assert frame["game_seed"].tolist() == result.games["game_seed"].tolist()
    shares = [frame[f"win_share_{seat}"][frame[f"agent_{seat}"] == "fast"] for seat in range(3)]
    assert np.concatenate(shares).mean() == pytest.approx(result.summary["agents"][0]["win_share"])


def test_a_notebook_shows_a_table_and_a_short_text():
    result = tournament({"<b>": "random", "fast": "racer"}, **DUEL)
    shown, _ = DisplayFormatter().format(result)
    assert shown["text/plain"] == "<TournamentResult of 40 games: fast 100.0%, <b> 0.0%>"
    rows = BeautifulSoup(shown["text/html"], "html.parser").select("tbody tr")
    assert [[*row.stripped_strings][:3] for row in rows] == [
        ["fast", "40", "100.0%"],
        ["<b>", "40", "0.0%"],
    ]


@pytest.mark.parametrize("wrong", [-1, 20, 10**30, None, "pass", 2.5])
def test_illegal_moves_are_replaced_and_counted(wrong):
    counts = np.zeros(2)

    class Sloppy:
        def act(self, turns):
            slips = (turns.uniform < 0.25) & ~turns.action_mask[:, 20]
            counts[:] += slips.sum(), len(turns)
            actions = zip(slips, load("racer").act(turns), strict=True)
            return [wrong if slip else action for slip, action in actions]

    result, split = (
        tournament([Sloppy, "racer"], on_illegal="random", batch_size=size, **DUEL)
        for size in (None, 7)
    )
    assert [agent["illegal_rate"] for agent in result.summary["agents"]] == [np.divide(*counts), 0]
    assert 0.2 < np.divide(*counts) < 0.3
    assert result.games.tobytes() == split.games.tobytes()


def test_a_replaced_move_is_any_legal_one_whatever_the_mistake_depended_on():
    class Lost:
        def act(self, turns):
            return np.full(len(turns), -1)

    agents = tournament([Lost, "random"], on_illegal="random", games=600, num_players=2, goal=16)
    lost = agents.summary["agents"][0]
    assert lost["illegal_rate"] == 1
    assert lost["ci95"][0] < 0.5 < lost["ci95"][1]


def test_the_rate_of_illegal_moves_is_in_all_reports(dackel):
    words = (f"{AGENTS}:Moody,fault=illegal", "racer", "--on-illegal", "random", "--workers", 1)
    status, out, _ = dackel("tournament", *words, "--games", 30, "--out", "t", "--records")
    rate = json.loads(Path("t/results.json").read_text())["agents"][0]["illegal_rate"]
    standings = csv.DictReader(Path("t/standings.csv").read_text().splitlines())
    assert (status, float(next(standings)["illegal_rate"])) == (0, rate)
    assert rate > 0.01
    for text in (out, Path("t/report.html").read_text()):
        assert "Illegal" in text
        assert f"{rate:.1%}" in text
    for record in read_records("t/records.jsonl"):
        assert [*record.replay()]


@pytest.mark.parametrize(
    ("agent", "options", "key"),
    [
        ("champion-glimpse", {"glimpse": False}, "env.glimpse"),
        ("champion", {"glimpse": True}, "env.glimpse"),
        ("search,base=champion,budget=2", {"dice": 14}, "env.dice"),
    ],
)
def test_a_network_in_a_game_that_it_never_saw_gets_one_warning(agent, options, key):
    with pytest.warns(UserWarning, match=key) as said:
        result = tournament([agent, "racer"], games=2, batch_size=1, num_players=2, **options)
    assert [str(each.message) for each in said] == result.summary["warnings"]
    assert all(warning.startswith(f"{agent}: ") for warning in result.summary["warnings"])


def test_agents_that_never_win_are_not_certainly_equal():
    summary = tournament(["a=random", "b=random"], field="racer", games=20, num_players=2).summary
    assert [agent["win_share"] for agent in summary["agents"]] == [0, 0]
    low, high = summary["differences"][0]["ci95"]
    assert low < -0.1 and high > 0.1
    assert all(np.ptp(agent["rating_ci95"]) > 100 for agent in summary["agents"])


def test_the_words_say_what_a_share_is_per_and_count_one_deal_as_one():
    assert "per seat held" in wording.headline(tournament(["racer", "random"], games=6).summary)
    headline = wording.headline(tournament(["racer", "random"], games=2, num_players=2).summary)
    assert headline == "2 games on 1 deal at 2 seats. An even share is 50.0%."


def test_all_tables_follow_the_standings_and_show_the_field():
    summary = tournament(["random", "bayes", "racer"], field="trusting", games=120).summary
    order = ["bayes", "racer", "random", "trusting (field)"]
    heads, rows = wording.head_to_head(summary)
    assert [row[0] for row in wording.standings(summary)[1]] == heads[1:] == order
    assert rows[0][-1] == f"{summary['head_to_head'][1][3]:.1%}"
    leads = wording.differences(summary)[1]
    assert [row[:2] for row in leads] == [order[:2], order[:3:2], order[1:3]]
    assert all(row[2].startswith("+") for row in leads)


def test_the_survivor_of_two_is_not_ranked_against_itself():
    result = tournament(["racer", f"{AGENTS}:Moody"], **DUEL)
    assert (result.summary["agents"], len(result.summary["failures"])) == ([], 1)
    assert "no standings" in result._repr_html_()
    assert result.to_frame().empty


def test_an_agent_that_is_also_the_field_has_a_timing_of_its_own():
    summary = tournament(["racer"], field="racer", games=40, num_players=2).summary
    for timing, seconds in zip(summary["timing"], (1e-6, 5e-6), strict=True):
        timing["seconds_per_decision"] = seconds
    assert [row[-1] for row in wording.standings(summary)[1]] == ["1.0", "5.0"]


def test_the_report_replays_a_win_of_the_winner_and_explains_its_tables(tmp_path):
    agents = ["a=random", "b=trusting", "c=trusting", "d=trusting", "best=bayes"]
    tournament(agents, field="racer", games=60, num_players=2, out=tmp_path)
    report = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert report.find("a", href="game-1.html").text.endswith("won by best")
    assert "The agents meet only the field" in report.text


def test_a_winless_agent_leaves_the_other_ratings_as_sure_as_they_are():
    def margins(*agents):
        summary = tournament([*agents], field="racer", games=400, num_players=2).summary
        return summary["agents"][0]["rating_margin"], wording.legend(summary)

    (alone, _), (beside, legend) = margins("trusting"), margins("trusting", f"{AGENTS}:Passer")
    assert beside == pytest.approx(alone, rel=0.1)
    assert "never or always won" in legend

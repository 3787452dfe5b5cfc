import csv
import json
from pathlib import Path

import pytest
from PIL import Image

from dackel_agents import TournamentResult, tournament
from dackel_train._experiments.grid import read_axes
from dackel_train._experiments.grid_order import compare_agents, describe_order
from playing import AGENTS

QUICK = ("--games", 60, "--workers", 1, "--out", "g")


def test_each_point_is_the_tournament_of_its_rates_and_options(dackel):
    axes = ("--vary", "memory.focus=10,90", "--vary", "env.num_players=2,3")
    status, out, _ = dackel("grid", "me=racer", "--field", "trusting", *axes, *QUICK, "--json")
    grid = json.loads(out)
    rows = [*csv.DictReader(Path("g/grid.csv").read_text().splitlines())]
    assert (status, grid["agents"], len(rows)) == (0, ["me"], 4)
    for point, row in zip(grid["points"], rows, strict=True):
        spec, seats = f"racer,memory.focus={row['memory.focus']}", int(row["env.num_players"])
        (same,) = tournament([spec], field="trusting", games=60, num_players=seats).summary[
            "agents"
        ]
        assert (point["win_share"], point["ci95"]) == (same["win_share"], same["ci95"])
        assert (float(row["win_share"]), point["even_share"]) == (same["win_share"], 1 / seats)
    assert grid["points"][0]["ci95"][1] < grid["points"][2]["ci95"][0]
    assert grid == json.loads(Path("g/grid.json").read_text())
    with Image.open("g/grid.png") as picture:
        assert picture.width > 1000


def test_several_agents_get_the_figures_of_their_tournament_with_each_keyword(dackel):
    words = ("racer", "naive=trusting", "--vary", "memory=hazy,sharp", "--players", 2)
    status, out, _ = dackel("grid", *words, *QUICK, "--json")
    grid = json.loads(out)
    assert (status, grid["field"]) == (0, None)
    specs = {"racer": "racer,memory=sharp", "naive": "trusting,memory=sharp"}
    same = tournament(specs, games=60, num_players=2).summary["agents"]
    assert [(each["agent"], each["ci95"]) for each in grid["points"][2:]] == [
        (each["name"], each["ci95"]) for each in same
    ]


def test_the_grid_says_where_the_order_changes(dackel):
    # With a perfect memory of its own, an agent loses its edge once everyone else has one too.
    agents = ("keen=trusting,memory=perfect", "racer", "twin=racer", "--field", "trusting")
    words = (*agents, "--vary", "env.memory=hazy,perfect", "--players", 2, *QUICK, "--games", 300)
    status, out, _ = dackel("grid", *words)
    text = " ".join(out.split())
    assert status == 0
    assert "keen is ahead of racer at env.memory=hazy, but behind at env.memory=perfect." in text
    assert "racer and twin cannot be told apart at any point." in text


@pytest.mark.parametrize(("lead", "is_reported"), [(0.025, False), (0.035, True)])
def test_a_change_of_order_must_stand_out_from_the_noise_of_all_points(lead, is_reported):
    def point(lead):
        pair = {"agents": ["a", "b"], "difference": lead, "ci95": [lead - 0.02, lead + 0.02]}
        return TournamentResult({"differences": [pair]}, None, ["a", "b"])

    results = [point(0.1)] * 19 + [point(-lead)]
    (pair,) = compare_agents(["a", "b"], [*map(str, range(20))], results)
    assert (pair["behind"], pair["level"]) == ((["19"], []) if is_reported else ([], ["19"]))


def test_agents_that_were_never_compared_are_not_said_to_keep_their_order():
    pairs = compare_agents(["a", "b"], ["x"], [TournamentResult({"differences": []}, None, "ab")])
    assert describe_order(pairs) == ["No point has a result for both a and b."]


def test_a_wider_grid_reuses_the_points_that_it_has(dackel):
    dackel("grid", "racer", "--vary", "memory=hazy", *QUICK)
    status, out, err = dackel("grid", "racer", "--vary", "memory=hazy,sharp", *QUICK)
    assert (status, err.count("Reusing")) == (0, 1)
    assert "racer, alone among copies of racer" in out
    assert "sharp" in out


@pytest.mark.slow
def test_a_point_at_which_the_agent_fails_spares_the_others(dackel):
    words = (f"{AGENTS}:Moody", "--field", "racer", "--vary", "fault=raise,illegal")
    status, out, err = dackel("grid", *words, "--on-illegal", "random", *QUICK)
    failed, played = json.loads(Path("g/grid.json").read_text())["points"]
    assert (status, failed["win_share"], played["games"]) == (1, None, 60)
    assert "ZeroDivisionError" in err
    assert f"{played['illegal_rate']:.1%}" in out


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("memory.focus", "expected KEY=A,B,C"),
        ("memory.focus=1,1", "given twice"),
        ("memory.focus=50,200", "--vary memory.focus=200"),
        ("env.num_players=2,9", "--vary env.num_players=9"),
        ("env.glimps=true", "did you mean 'glimpse'"),
        ("num_players=2,3", "env.num_players"),
        ("depth=1,2", "depth"),
    ],
)
def test_a_wrong_point_is_refused_before_any_is_played(dackel, vary, cause):
    status, _, err = dackel("grid", "racer", "--field", "random", "--vary", vary, *QUICK)
    assert (status, Path("g").exists()) == (2, False)
    assert cause in err


def test_a_grid_that_could_only_give_even_shares_is_refused(dackel):
    status, _, err = dackel("grid", "racer", "--vary", "env.memory=hazy,sharp", *QUICK)
    assert status == 2
    assert "give a --field" in err


def test_values_may_hold_commas_within_brackets():
    axes = read_axes(["env.memory = [hazy, {hand: 1, slip: 2}], sharp"])
    assert axes == {"env.memory": ["[hazy, {hand: 1, slip: 2}]", "sharp"]}


@pytest.mark.parametrize("is_finished", [True, False])
def test_points_keep_the_folder_names_of_earlier_releases(dackel, is_finished):
    words = ("grid", "racer", "--vary", "memory=hazy", "--vary", "env.goal=14", *QUICK)
    dackel(*words)
    name = "any-name-1234abcd" if is_finished else "memory=hazy,env.goal=14"
    Path("g/points/memory=hazy_env.goal=14").rename(f"g/points/{name}")
    summary = Path("g/grid.json")
    summary.write_text(summary.read_text().replace("memory=hazy_env.goal=14", name))
    if not is_finished:
        summary.unlink()
    status, _, err = dackel(*words)
    assert (status, err.count("Reusing")) == (0, 1)
    assert [folder.name for folder in Path("g/points").iterdir()] == [name]


def test_a_folder_with_other_files_is_refused(dackel):
    Path("g").mkdir()
    Path("g/notes.txt").write_text("mine")
    status, _, err = dackel("grid", "racer", "--vary", "memory=hazy", *QUICK)
    assert (status, "holds no grid" in err) == (2, True)

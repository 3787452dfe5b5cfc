"""What a release stored still opens. Add fixtures, and never change or remove one.

Those of version 1 were written by commit c3b9854, and those in the folder 0.2.0 by b987197.
Those in the folder 0.3.0 were written by 102e7c4, shortly before that release, and those in the
folder 1cb1a91 by the release itself. Those in the folder 0.4.0 have that release's new versions.
"""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import dackel_agents
import dackel_env
import dackel_train
from playing import FIXTURES

STORED = FIXTURES / "stored"
TOURNAMENT = {
    "games": 16,
    "batch_size": 2,
    "num_players": 2,
    "goal": 14,
    "max_rounds": 6,
    "seed": 3,
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the fixtures, as the working folder."""
    monkeypatch.chdir(copy := shutil.copytree(STORED, tmp_path / "stored"))
    return copy


def test_a_stored_record_replays():
    (record,) = dackel_env.read_records(STORED / "games.jsonl")
    *_, env = record.replay()
    assert env.record(record.agents) == record
    assert max(record.rewards) == 1


def test_records_of_version_2_replay_and_find_their_network(tmp_path):
    printed, small = dackel_env.read_records(STORED / "games-2.jsonl")
    assert (printed.agents, printed.specs) == (("mine", "sharp"), ("champion", "trusting"))
    assert (small.options.preset, small.options.animals) == ("small", 3)
    for record in (printed, small):
        *_, env = record.replay()
        assert env.terminations["player_0"]
    dackel_agents.replay(printed, tmp_path / "game.html")
    assert '"hasPolicy":true' in (tmp_path / "game.html").read_text("utf-8")


def test_a_stored_checkpoint_gives_the_same_policy():
    (record,) = dackel_env.read_records(STORED / "games.jsonl")
    assert policy_along(record) == pytest.approx(
        json.loads((STORED / "policy.json").read_text()), abs=1e-5
    )


def test_checkpoints_of_version_2_give_the_same_policy(stored):
    (record,) = dackel_env.read_records("games.jsonl")
    policies = json.loads((stored / "policies-2.json").read_text())
    (stored / "own_net.py").unlink()
    assert len(policies) == 4
    for spec, chances in policies.items():
        assert policy_along(record, spec) == pytest.approx(chances, abs=1e-5)


def policy_along(record, spec=STORED / "run" / "checkpoint.safetensors"):
    """The chance that a stored network gives to each of seat 0's moves."""
    agent = dackel_agents.load(spec)
    probs = []
    for env, action in zip(record.replay(), record.actions, strict=False):
        if env.agent_selection == "player_0":
            turns = dackel_agents.Turns(*env.last()[0].values(), 0.5, slot=0, first=not probs)
            probs.append(agent.probabilities(turns)[0, action])
    return probs


@pytest.mark.parametrize("name", ["champion", "champion-glimpse", "mlp"])
def test_the_released_networks_give_the_same_probabilities(name):
    (record,) = dackel_env.read_records(STORED / "policies" / f"{name}.jsonl")
    agent, rows = dackel_agents.load(STORED / "mlp.safetensors" if name == "mlp" else name), []
    for env, _ in zip(record.replay(), record.actions, strict=False):
        if env.agent_selection == "player_0":
            turns = dackel_agents.Turns(*env.last()[0].values(), 0.5, 0, not rows, env.options)
            rows.append(agent.probabilities(turns)[0])
    assert np.array(rows) == pytest.approx(
        np.load(STORED / "policies/policies.npz")[name], abs=1e-9
    )


@pytest.mark.parametrize(
    "name",
    [
        *("run", "glimpse-run", "run-2", "0.2.0/muon-run", "0.2.0/gru-run", "0.2.0/sb3-run"),
        *("0.3.0/ppo-run", "0.3.0/psro-run", "1cb1a91/ppo-run", "1cb1a91/rnad-run"),
    ],
)
def test_a_stored_run_goes_on(stored, name):
    assert_goes_on(stored, name)


def test_a_run_of_version_4_goes_on_with_its_own_opponent_and_loss(stored, monkeypatch):
    monkeypatch.chdir(stored / "0.4.0")
    with warnings.catch_warnings(action="error"):  # It has all that is needed to check them.
        assert_goes_on(stored / "0.4.0", "ppo-run")


def assert_goes_on(stored, name):
    def rows():
        return np.genfromtxt(stored / name / "metrics.csv", delimiter=",", names=True)

    before = rows()
    dackel_train.resume(name)
    after = rows()
    for column in before.dtype.names:
        np.testing.assert_array_equal(after[column][: len(before)], before[column])
    assert before["steps"][-1] < 3000 <= after["steps"][-1]
    assert after["updates"].tolist() == list(range(len(after)))


def with_rounded_interval(row):
    return row | {"ci95": pytest.approx(row["ci95"], abs=1e-10)}


def assert_same_standings(before, after):
    """The last digits depend on the CPU's linear algebra, and on SciPy's quantiles."""
    for old, new in zip(before, after, strict=True):
        fitted = {key: pytest.approx(old[key], rel=1e-10) for key in ("rating", "rating_ci95")}
        assert {key: new[key] for key in old} == with_rounded_interval(old) | fitted


def seconds_in(summary):
    return [(each["name"], each["seconds_per_decision"]) for each in summary["timing"]]


def test_a_finished_tournament_opens(stored):
    before = json.loads((stored / "tournament/results.json").read_text())
    agents = ["racer", "trusting,memory=sharp"]
    after = dackel_agents.tournament(agents, out="tournament", records=True, **TOURNAMENT).summary
    assert_same_standings(before["agents"], after["agents"])
    # Times differ from run to run, so these come from the stored parts.
    assert seconds_in(after) == seconds_in(before)
    assert len([*dackel_env.read_records("tournament/records.jsonl")]) == 16


def test_an_interrupted_tournament_goes_on(stored, capsys):
    agents = ["racer", "champion", "mine.py:FirstLegal"]
    after = dackel_agents.tournament(agents, out="interrupted", **TOURNAMENT).summary["agents"]
    assert_same_standings(json.loads((stored / "interrupted.json").read_text()), after)
    assert "Reusing 12 of 24 games" in capsys.readouterr().err


@pytest.mark.parametrize("is_same_release", [True, False])
def test_a_tournament_of_version_2_opens(stored, monkeypatch, is_same_release):
    folder = stored / "tournament-2"
    before, games = json.loads((folder / "results.json").read_text()), folder / "games.csv"
    rows, digest = games.read_bytes(), json.loads((folder / "tournament.json").read_text())
    records = [*dackel_env.read_records(folder / "records.jsonl")]
    release = digest["release_digest"] if is_same_release else "a later one"
    monkeypatch.setattr(
        "dackel_agents._evaluation.tournament.storage.manifest.release_digest", lambda: release
    )
    agents = {"dizzy": "racer,memory.slip=40", "first": "mine:FirstLegal"}
    how = TOURNAMENT | {"games": 4, "field": {"crowd": "trusting"}, "on_illegal": "random"}
    after = dackel_agents.tournament(agents, out=folder, records=True, **how).summary
    assert_same_standings(before["agents"], after["agents"])
    assert (after["entrants"], games.read_bytes()) == (before["entrants"], rows)
    assert seconds_in(after) == seconds_in(before)
    assert set(dackel_env.read_records(folder / "records.jsonl")) == set(records)


@pytest.mark.parametrize(
    ("name", "agents", "how"),
    [
        ("tournament", ["reader.py:Reader"], {}),
        (
            "field-tournament",
            [],
            {"field": "trusting", "games": 6, "num_players": 3, "records": True}
            | {"max_rounds": 100, "batch_size": None},
        ),
    ],
)
def test_the_tournaments_of_release_2_open(stored, monkeypatch, name, agents, how):
    monkeypatch.chdir(stored / "0.2.0")
    before = json.loads(Path(name, "results.json").read_text())
    after = dackel_agents.tournament(["racer", "champion-2", *agents], out=name, **TOURNAMENT | how)
    assert_same_standings(before["agents"], after.summary["agents"])
    assert seconds_in(after.summary) == seconds_in(before)


def test_a_tournament_of_a_run_a_search_and_a_mixture_opens(stored, monkeypatch, capsys):
    monkeypatch.chdir(stored / "1cb1a91")
    before = json.loads(Path("network-tournament/results.json").read_text())
    agents = ["ppo-run", "search,base=trusting,budget=4", "mixture,racer=2,[champion,greedy=true]"]
    how = {"games": 2, "num_players": 2, "goal": 12, "out": "network-tournament"}
    # Search no longer makes its stored moves, so its games and the old results are set aside.
    dackel_agents.tournament(agents, **how)
    assert json.loads(Path("network-tournament/earlier-1/results.json").read_text()) == before
    assert "Reusing 2 of 6 games" in capsys.readouterr().err


@pytest.mark.parametrize("release", ["0.2.0", "1cb1a91"])
def test_a_persons_game_from_the_terminal_replays(release):
    (record,) = dackel_env.read_records(STORED / release / "played.jsonl")
    *_, env = record.replay()
    assert (env.terminations["player_0"], record.agents[0]) == (True, "human")


def test_records_of_version_3_keep_their_person_and_their_replies():
    web, text = dackel_env.read_records(STORED / "0.3.0/played.jsonl")
    person = web.people[0]
    assert (person.label, person.interface, sum(person.looks[0].recall)) == ("p1", "web", 2)
    assert text.exchanges[0].reply == "Final answer: lay dog"
    for record in (web, text):
        *_, env = record.replay()
        assert env.terminations["player_0"]


def test_records_of_version_4_keep_a_studys_finished_and_open_games():
    finished, still_open = dackel_env.read_records(STORED / "0.4.0/study.jsonl")
    assert (finished.status, still_open.status) == ("finished", "open")
    for record in (finished, still_open):
        person, (*_, env) = record.people[0], record.replay()
        assert (person.label, person.condition) == ("k3", finished.people[0].condition)
        assert (env.terminations["player_0"] or env.truncations["player_0"]) == (record is finished)
    assert finished.people[0].looks[0].interrupted is False


@pytest.mark.parametrize("folder", ["tournament", "grid/points/memory.focus=20", "memory"])
def test_the_folders_of_release_4_verify(stored, dackel, folder):
    status, out, _ = dackel("verify", stored / "0.4.0" / folder)
    assert status == 0, out


@pytest.mark.parametrize("release", ["0.3.0", "1cb1a91"])
def test_stored_mixtures_and_networks_play_as_they_did(stored, monkeypatch, release):
    monkeypatch.chdir(stored / release)
    for spec, before in json.loads(Path("exploitability.json").read_text()).items():
        found = dackel_agents.exploitability(spec, preset="tiny")
        assert found.exploitability == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("release", ["0.3.0", "1cb1a91", "0.4.0"])
@pytest.mark.parametrize("has_games", [True, False])
def test_stored_replies_and_adjusted_shares_are_not_paid_for_again(
    stored, monkeypatch, has_games, release
):
    monkeypatch.chdir(stored / release)
    before = json.loads(Path("tournament/results.json").read_text())
    if not has_games:
        shutil.rmtree("tournament/parts")
    how = {"field": "racer", "judge": True, "games": 4, "preset": "small", "out": "tournament"}
    how["reuse_replies"] = release != "0.4.0"  # From that release on, a reply names its model.
    after = dackel_agents.tournament({"model": "mine.py:model"}, **how).summary
    for key in ("win_share", "adjusted_win_share"):
        assert after["agents"][0][key] == pytest.approx(before["agents"][0][key])
    assert (after["usage"], Path("asked.txt").exists()) == (before["usage"], False)


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0", "1cb1a91"])
def test_the_sweep_of_a_release_opens(stored, monkeypatch, release):
    monkeypatch.chdir(stored / release)
    before = json.loads(Path("sweep/sweep.json").read_text())
    assert dackel_train.sweep("sweep.yaml", "sweep")["runs"] == before["runs"]


@pytest.mark.parametrize("release", [".", "0.2.0", "0.3.0", "1cb1a91", "0.4.0"])
def test_a_stored_grid_opens(stored, dackel, release):
    stored /= release
    before = json.loads((stored / "grid/grid.json").read_text())["points"]
    words = ("--vary", "memory.focus=20,80", "--players", 2, "--games", 4, "--set", "env.goal=14")
    status, out, _ = dackel("grid", "racer", *words, "--out", stored / "grid", "--json")
    assert status == 0
    for old, new in zip(before, json.loads(out)["points"], strict=True):
        moved = with_rounded_interval(old) | {"folder": str(stored / old["folder"])}
        assert {key: new[key] for key in old} == moved


def test_a_stored_sweep_opens_and_takes_more_seeds(stored):
    before = json.loads((stored / "sweep/sweep.json").read_text())["settings"]
    weights = {path: path.read_bytes() for path in stored.glob("sweep/*/*/checkpoint.*")}
    after = dackel_train.sweep("sweep.yaml", "sweep", overrides=["seeds=[0, 1]"])["settings"]
    for old, new in zip(before, after, strict=True):
        assert (new["setting"], new["seeds"]) == (old["setting"], [0, 1])
        assert new["measures"]["win_share"]["scores"][:1] == old["win_shares"]
    assert len(weights) == 2
    assert all(path.read_bytes() == content for path, content in weights.items())


def test_a_sweep_of_version_2_opens_where_it_has_been_moved(stored):
    before = json.loads((stored / "sweep-2/sweep.json").read_text())
    tables = {path: path.read_bytes() for path in stored.glob("sweep-2/*/*/metrics.csv")}
    after = dackel_train.sweep("sweep-2.yaml", "sweep-2")
    assert (before["version"], after["runs"], after["failures"]) == (2, before["runs"], [])
    for old, new in zip(before["settings"], after["settings"], strict=True):
        assert (new["setting"], new["measures"]["win_share"]["scores"]) == (
            old["setting"],
            old["win_shares"],
        )
        old, new = (each["measures"]["exploitability"] for each in (old, new))
        assert [new["iqm"], *new["ci95"]] == pytest.approx([old["iqm"], *old["ci95"]])
    assert len(tables) == 2
    assert all(path.read_bytes() == content for path, content in tables.items())

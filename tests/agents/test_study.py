"""A study's server, called in this process, and its config. The participants are simulated."""

import json
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from dackel_agents._play.web import study_file
from dackel_env import DackelError, read_records
from serving import STUDY, Server, address

QUICK = STUDY["conditions"]["quick"]


@pytest.fixture
def server(tmp_path):
    return lambda **changes: Server.study(tmp_path / "study.jsonl", **changes)


def take_part(server, label):
    """Play the study to its end, and return every view that the page was sent."""
    views = [server.enter(participant=label)]
    while (stage := views[-1]["stage"]) != "completed":
        is_between_games = stage in ("consent", "over")
        views.append(
            server.start(participant=label) if is_between_games else server.next(views[-1])
        )
    return views


def test_a_participant_consents_practises_plays_and_only_then_gets_the_code(server):
    server = server()
    assert server.enter(participant="k3") == {"stage": "consent", "text": STUDY["consent"]}
    assert not server.path.exists()
    *views, last = take_part(server, "k3")
    titles = [view["context"]["title"] for view in views if view["stage"] == "welcome"]
    assert titles == ["Practice game", "Game 1 of 2", "Game 2 of 2"]
    assert last == server.enter(participant="k3") == server.start(participant="k3")
    assert last == {"stage": "completed", "completion": "C0DE-42"}
    sent = json.dumps(views) + server.client.get("/").text
    assert [word for word in ("C0DE-42", "racer", "trusting", "probed") if word in sent] == []
    assert [seat["name"] for seat in views[1]["seats"]] == ["you", "Player 1"]
    records = server.records()
    assert [(each.people[0].practice, each.status, each.seed) for each in records] == [
        (True, "finished", 0),
        (False, "finished", 1),
        (False, "finished", 2),
    ]
    assert len(server.path.read_bytes().splitlines()) == 3


def test_conditions_are_assigned_evenly_and_kept_across_restarts(server):
    server = server(practice=False)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: server.start(participant=f"p{number}"), range(5)))
    for number in range(8):
        server.crash_and_restart()
        take_part(server, f"p{number}")
    games = Counter(
        (each.people[0].label, each.people[0].condition, each.people[0].tick, each.agents[1])
        for each in server.records()
    )
    assert set(games.values()) == {2}
    assert Counter(key[1:] for key in games) == {
        ("quick", 100, "racer"): 4,
        ("probed", 200, "trusting"): 4,
    }


@pytest.mark.parametrize("probe", [False, True])
def test_a_crash_at_any_step_loses_nothing_and_gives_no_second_look(server, probe):
    condition = {"opponents": "random", "probe": probe, "env": {"num_players": 2, "max_rounds": 4}}
    server = server(conditions={"only": condition}, games=1, practice=False, seed=3)
    shown, stages = server.start(participant="p"), Counter()
    while not shown["isDecided"]:
        server.crash_and_restart()
        assert server.answer(shown).status_code == 404
        again = server.enter(participant="p", browser="another device")
        stages[shown["stage"]] += 1
        if shown["stage"] == "looking":
            assert again["stage"] in ("paused", "probing", "moving") and "animals" not in again
            assert (again["round"], again["started"]) == (shown["round"], shown["started"])
        else:
            for view in (shown, again):
                view["hand"].sort(key=str)  # Of two like cards, the other one may be the gap now.
            assert again | {"token": 0, "step": 0} == shown | {"token": 0, "step": 0}
        shown = server.next(again)
    (record,) = server.records()
    person = record.people[0]
    assert (stages["looking"], stages["settling"], record.status) == (8, 3, "finished")
    assert {(look.shown, look.interrupted) for look in person.looks} == {(0, True)}
    assert all(reaction.interrupted for reaction in person.reactions)
    assert len(list(record.replay())) == len(record.actions) + 1


def test_a_resumed_game_keeps_the_moves_of_an_opponent_with_its_own_random_numbers(
    server, tmp_path
):
    (tmp_path / "wild.py").write_text(
        "import numpy as np\nclass Wild:\n  def act(self, turns):\n"
        "    mask = turns.action_mask[:, :23] * (np.arange(23) != 18) + 0.001 * turns.action_mask\n"
        "    return (mask * (1 + np.random.default_rng().random(mask.shape))).argmax(1)\n"
    )
    condition = {"opponents": f"{tmp_path}/wild.py:Wild", "env": {"num_players": 5}}
    server = server(conditions={"only": condition})
    shown = server.until("settling", server.start(participant="p"))
    server.crash_and_restart()
    assert server.enter(participant="p")["snake"] == shown["snake"]


def test_leaving_or_idling_does_not_get_rid_of_a_game(server):
    server = server(conditions={"only": QUICK})
    shown = server.until("moving", server.start(participant="p"))
    server.client.delete(address(shown))
    assert server.start(participant="p")["hand"] == shown["hand"]
    server.now += 10**4
    server.visits.close_idle()
    assert server.enter(participant="p")["hand"] == shown["hand"]
    assert [record.status for record in server.records()] == ["open"]


def test_a_step_that_cannot_be_saved_is_not_shown_and_can_be_repeated(server):
    server = server(conditions={"only": QUICK})
    shown = server.until("moving", server.start(participant="p"))
    kept = server.path.rename(server.path.with_name("kept"))
    server.path.mkdir()
    assert server.answer(shown, action=18).status_code == 503
    assert ["error"] == list(server.enter(participant="p")) == list(server.start(participant="q"))
    server.path.rmdir()
    kept.rename(server.path)
    assert server.next(server.enter(participant="p"))["snake"]
    assert server.enter(participant="q")["stage"] == "consent"


def test_the_file_stays_short_and_private_and_keeps_lines_of_other_kinds(server, monkeypatch):
    monkeypatch.setattr(study_file, "_MOST_OUTDATED", 5)
    server = server(conditions={"only": QUICK})
    shown = server.until("moving", server.start(participant="p"))
    server.path.chmod(0o600)
    with server.path.open("ab") as file:
        file.write(torn := server.path.read_bytes()[:90])
    with pytest.warns(UserWarning, match="is left out"):
        server.crash_and_restart()
    assert server.enter(participant="p")["hand"] == shown["hand"]
    take_part(server, "p")
    lines = server.path.read_bytes().splitlines()
    assert (torn in lines, len(lines) < 10, server.path.stat().st_mode & 0o777) == (
        True,
        True,
        0o600,
    )
    with warnings.catch_warnings(action="ignore"):
        assert [record.ended for record in read_records(server.path)] == [True] * 3


@pytest.mark.parametrize("feedback", [False, True])
def test_a_review_and_a_replay_come_only_if_the_study_asks_and_name_no_opponent(server, feedback):
    server = server(conditions={"secret-name": STUDY["conditions"]["probed"]}, feedback=feedback)
    over = address(server.until("over", server.start(participant="p")))
    with server.client:
        replay, review = (server.client.get(f"{over}/{each}") for each in ("replay", "review"))
    assert replay.status_code == review.status_code == (200 if feedback else 403)
    assert ("Player 1" in replay.text) == feedback
    assert "trusting" not in replay.text and "secret-name" not in replay.text


def test_a_practice_game_may_have_its_own_table_and_people_without_labels_are_told_apart(server):
    server = server(practice={"opponents": ["random", "racer"], "env": {"goal": 17}})
    for browser in "aba":
        server.start(browser=browser)
    first, second = server.records()
    assert first.agents == second.agents == ("human", "random", "racer")
    assert {first.people[0].condition, second.people[0].condition} == {"quick", "probed"}


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"other": QUICK}, "has games of the condition 'only'"),
        ({"only": QUICK | {"tick": 1, "opponents": "bayes"}}, "differ in opponents and tick"),
        ({"only": QUICK | {"env": {"num_players": 2}}}, "differ in env"),
        ({"only": QUICK | {"probe": True}}, "differ in probe"),
    ],
)
def test_a_file_is_not_continued_under_other_settings(server, conditions, message):
    first = server(conditions={"only": QUICK})
    take_part(first, "p")
    with pytest.raises(DackelError, match="another server is running"):
        server(conditions={"only": QUICK})
    first.visits.shut_down()
    with pytest.raises(DackelError, match=message):
        server(conditions=conditions)
    assert server(conditions={"only": QUICK, "new": QUICK}, games=3).enter(participant="p")["token"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"consent": " "}, "line 1: consent: "),
        ({"games": 0}, "line 2: games: "),
        ({"conditions": {}}, "line 3: conditions: "),
        ({"conditions": {"a": {"opponents": "racr"}}}, "line 5: conditions.a.opponents.0: unknown"),
        ({"conditions": {"a": {"probes": True}}}, "line 5: conditions.a.probes: unknown key; did"),
        (
            {"conditions": {"a": {"opponents": ["racer", "bayes"], "env": {"num_players": 2}}}},
            "line 5: conditions.a.opponents: 2 opponents for 1 other seats",
        ),
        ({"completion": None}, "line 5: completion: give a code or a link"),
        ({"practice": 2}, "practice: expected true, false or the keys of a condition"),
    ],
)
def test_a_wrong_config_is_refused_with_its_line(dackel, tmp_path, changes, message):
    config = {"consent": "Yes?", "games": 1, "conditions": {"a": {}}} | changes
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    status, _, err = dackel("play", "--study", "s.yaml")
    assert (status, message in err) == (2, True), err


def test_flags_that_a_study_would_ignore_are_refused(dackel):
    assert "from its config" in dackel("play", "--study", "s.yaml", "--tick", 2)[2]
    assert "is no file" in dackel("play", "--study", "s.yaml")[2]

"""`decisions`, the table of what people did."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from dackel_agents import decisions, fit_memory
from dackel_env import Action, DackelError, GameRecord, Phase, read_records, view, write_records
from dackel_env import env as make_env
from playing import FIXTURES
from serving import Server

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def game(start=0, moves=None, status="finished", dice_look=8, **person):
    """Seat 0 starts, calls early in the look at the hand, lays one card, and passes."""
    env = make_env(num_players=2, max_rounds=1, max_look=2)
    for seed in range(2**63, 2**63 + 99):
        env.reset(seed)
        if env.agent_selection == "player_0":
            break
    env.step(Action.STOP)
    env.step(Action.LOOK)
    assert view(env.state())["phase"] == Phase.LAYING
    card = int(env.last()[0]["action_mask"].argmax())
    for action in (card, Action.PASS, Action.PASS)[:moves]:
        env.step(action)
    looks = [
        {"round": 1, "at": "hand", "ticks": 1, "seconds": 2.5, "time": at(start)},
        {"round": 1, "at": "dice", "ticks": 2, "seconds": dice_look, "time": at(start + 3)},
    ]
    reactions = [
        {"move": 2, "seconds": 1.5, "time": at(start + 13)},
        {"move": 4, "seconds": 60, "time": at(start + 73), "interrupted": True},
    ]
    reactions = [each for each in reactions if each["move"] < len(env.record().actions)]
    people = [{"tick": 4, "looks": looks, "reactions": reactions} | person, None]
    details = {"people": people, "started": at(start), "status": status}
    return GameRecord(**dict(env.record(["human", "racer"])) | details)


def test_each_call_and_move_of_the_person_is_a_row():
    record = game(label="p7", condition="fast")
    table = decisions(record)
    card = Action(record.actions[2]).name.lower().replace("_", " ")
    columns = ["phase", "move", "time", "reaction_time", "interrupted"]
    assert table[columns].to_numpy().tolist() == [
        ["hand_look", "stop", at(2.5), 2.5, False],
        ["laying", card, at(13), 1.5, False],
        ["laying", "pass", at(73), 60, True],
    ]
    assert table.drop(columns=columns).drop_duplicates().to_dict("records") == [
        {"participant": "p7", "condition": "fast", "game": 1, "round": 1}
        | {"ended": True, "reward": record.rewards[0], "seed": record.seed}
    ]


def test_a_call_in_the_last_tick_is_a_decision_too():
    table = decisions(game(dice_look=7.5))
    assert table.phase.tolist() == ["hand_look", "dice_look", "laying", "laying"]


def test_games_are_numbered_by_their_start_and_count_once(tmp_path):
    dropped_out = game(200, moves=1, status="open", visitor="v1")
    write_records(tmp_path / "backup", [game(100, moves=0, status="open", visitor="v1")])
    games = [dropped_out, game(100, visitor="v1"), game(0, visitor="v1", practice=True)]
    write_records(tmp_path / "study", [*games, game(150, visitor="v2")])
    table = decisions([tmp_path / "study", tmp_path / "backup", dropped_out])
    assert table.groupby(["participant", "game", "ended"]).size().to_dict() == {
        ("v1", 1, True): 3,
        ("v1", 2, False): 2,
        ("v2", 1, True): 3,
    }


def test_an_older_record_has_its_moves_without_times():
    path = FIXTURES / "stored" / "0.3.0" / "played.jsonl"
    table = decisions(path)
    (person,) = (each.people[0] for each in read_records(path) if each.people[0])
    reactions = [each.seconds for each in person.reactions]
    assert table[table.move != "stop"].reaction_time.tolist() == reactions != []
    assert table.time.isna().all() and table.condition.isna().all()


def test_a_game_without_a_decision_gives_an_empty_table_of_the_same_columns():
    empty, usual = decisions(game(practice=True)), decisions(game())
    pd.testing.assert_frame_equal(empty, usual[:0])


def test_records_without_people_are_refused():
    with pytest.raises(DackelError, match="no person played"):
        decisions(game().model_copy(update={"people": (None, None)}))


def test_the_file_of_a_running_study_is_analysed_by_condition(tmp_path):
    condition = {"opponents": "trusting", "probe": True, "env": {"num_players": 2, "max_rounds": 1}}
    conditions = {"slow": condition | {"tick": 8}, "fast": condition | {"tick": 2}}
    server = Server.study(tmp_path / "study.jsonl", conditions=conditions, games=1)
    for label, last_stage in (("finisher", "over"), ("dropout", "moving")):
        server.until("over", server.start(participant=label))  # The practice game.
        view = server.until(last_stage, server.start(participant=label))
    server.next(view)
    table = decisions(server.path)
    server.records()
    laying = table[table.phase == "laying"]
    assert laying.groupby(["participant", "game", "ended"]).size().to_dict() == {
        ("dropout", 1, False): 1,
        ("finisher", 1, True): 2,
    }
    assert (laying.reaction_time == 1).all() and table.time.notna().all()
    fits = fit_memory(server.path, per_condition=True)
    assert {name: (fit.tick, fit.probes, fit.left_out) for name, fit in fits.items()} == {
        "slow": (8, 2, {"it was a practice game": 2}),
        "fast": (2, 2, {"it was a practice game": 2}),
    }

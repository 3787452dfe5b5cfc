import csv

import numpy as np
import pytest

import dackel_env
from dackel_agents import action_values, choose, load, review
from dackel_agents._core.turns import turn_in
from dackel_agents._evaluation.review import mean_costs
from dackel_agents._roster.judging import judged_game
from dackel_env import Action, DackelError, GameRecord, write_records

pytestmark = pytest.mark.usefixtures("nash_cache")


def recorded(names, seed=1, **options):
    env = dackel_env.env(num_players=len(names), **options)
    agents = dict(zip(env.possible_agents, map(load, names), strict=True))
    env.reset(seed=seed)
    for name in env.agent_iter():
        env.step(choose(agents[name], env))
    return env.record(names)


def test_in_a_small_game_the_costs_are_exact():
    records = [recorded(["random", "nash"], seed, preset="small") for seed in range(12)]
    frame = review(records).to_frame()
    assert list(frame.columns[:6]) == ["game", "move", "seat", "action", "best", "cost"]
    costs = frame.groupby("agent")["cost"].mean()
    assert costs["nash"] < 0.001 < 0.05 < costs["random"]
    worst = frame.loc[frame["cost"].idxmax()]
    for number, env in enumerate(records[worst["game"]].replay()):
        if number == worst["move"]:
            values = action_values(turn_in(env))[0]
    assert worst["action"] == records[worst["game"]].actions[worst["move"]]
    assert worst["best"] == np.nanargmax(values)
    assert worst["cost"] == pytest.approx(np.nanmax(values) - values[worst["action"]])
    assert worst["error"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("glimpse", [False, True])
@pytest.mark.slow
def test_a_careless_player_loses_more_than_a_careful_one(glimpse):
    records = [recorded(["bayes", "random"], seed, glimpse=glimpse, goal=16) for seed in range(6)]
    moves = review(records, worlds=16).moves
    careful, careless = (mean_costs(moves[moves["seat"] == seat])["all"] for seat in (0, 1))
    assert careless.cost - careless.noise > careful.cost + careful.noise
    assert ((moves["cost"] > 0) == (moves["best"] != moves["action"])).all()
    assert {"look", "lay", "pass"} <= set(moves["kind"])


def blind_lay(roll, **changes):
    """Seat 0 notices next to nothing, and lays a dog."""
    memory = [{"hand": 0, "focus": 0, "glance": 0, "slip": 5}, "average"]
    env = dackel_env.env(num_players=2, memory=memory, looks=(1, 1), goal=17)
    env.reset(
        seed=1, options={"deal": {"start": 0, "piles": [[*range(9)] * 2] * 2, "rolls": [roll]}}
    )
    env.step(Action.LAY_DOG)
    return dackel_env.GameRecord(**dict(env.record()) | changes)


WITH_DOGS = [3, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 2, 0, 0]
WITHOUT = [3, 1, 1, 1, 2, 3, 1, 2, 4, 1, 4, 5, 2, 6, 7]


@pytest.mark.slow
def test_a_move_is_judged_by_what_its_seat_could_know():
    lucky, unlucky = (judged_game(blind_lay(roll)) for roll in (WITH_DOGS, WITHOUT))
    assert np.array_equal(lucky.values, unlucky.values, equal_nan=True)
    assert lucky.cost == unlucky.cost
    assert lucky.chances[1, 0] > unlucky.chances[1, 0] + 0.005


def test_a_person_is_judged_by_the_true_dice():
    people = {"people": [{}, None]}
    lucky, unlucky = (review(blind_lay(roll, **people)).moves for roll in (WITH_DOGS, WITHOUT))
    assert unlucky["cost"] > lucky["cost"] + 0.005
    assert unlucky["is_person"].all()


@pytest.mark.parametrize("memory", ["average", ["hazy", "sharp"]])
@pytest.mark.slow
def test_a_person_is_judged_in_a_solved_game_too(memory):
    records = [
        recorded(["random", "nash"], seed, preset="tiny", memory=memory) for seed in range(20)
    ]
    records = [GameRecord(**dict(record) | {"people": [{}, None]}) for record in records]
    costs = review(records).to_frame().groupby("is_person")["cost"].mean()
    assert costs[False] < 0.03 < 0.06 < costs[True]
    assert judged_game(records[0]).chances.sum(1) == pytest.approx(1)


def test_a_solved_game_that_a_person_left_before_any_move_is_reviewed():
    env = dackel_env.env(preset="tiny")
    env.reset(seed=0)
    record = GameRecord(**dict(env.record()) | {"people": [{}, None]})
    assert len(review([record, recorded(["random", "nash"], preset="tiny")]).moves) > 0
    assert judged_game(record).chances.shape == (1, 2)


def test_a_random_move_in_place_of_a_models_is_a_kind_of_its_own():
    refused = {"move": 0, "prompt": "?", "reply": "Hm", "refusal": "It held no answer."}
    for replies, kind in (
        ([refused] * 2, "illegal"),
        ([refused, refused | {"refusal": None}], "lay"),
    ):
        assert review(blind_lay(WITH_DOGS, exchanges=replies), worlds=2).moves["kind"] == [kind]


@pytest.mark.slow
def test_the_chances_run_from_even_to_the_result():
    record = recorded(["champion-2", "racer", "racer"])
    judged = judged_game(record, worlds=16, seats=[1])
    assert judged.chances.shape == (len(record.actions) + 1, 3)
    assert judged.chances.sum(1) == pytest.approx(1)
    assert judged.chances[0] == pytest.approx(1 / 3, abs=0.25)
    assert judged.chances[-1].tolist() == pytest.approx([(2 * r + 1) / 3 for r in record.rewards])
    assert set(judged.seats[~np.isnan(judged.cost)]) == {1}


@pytest.mark.parametrize(("records", "cause"), [([], "no game"), ([3], "records"), (3, "records")])
def test_what_is_no_record_is_refused(records, cause):
    with pytest.raises(DackelError, match=cause):
        review(records)


@pytest.fixture
def games(tmp_path):
    record = recorded(["random", "racer"], seed=2, preset="small")
    named = dackel_env.GameRecord(**dict(record) | {"agents": ["=1+1\x1b[2J", "[b]me[/b]"]})
    write_records(tmp_path / "games.jsonl", [named, named])
    return tmp_path / "games.jsonl"


def test_the_command_lists_costs_and_writes_a_csv_in_which_names_stay_text(games, dackel):
    status, output, _ = dackel("review", games, "--games", 1)
    assert status == 0
    for part in ("Seat 0: =1+1?[2J", "Seat 1: [b]me[/b]", "Mean cost", "Costliest moves", "±"):
        assert part in output
    with games.with_suffix(".review.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    expected = review(games).moves
    assert [float(row["cost"]) for row in rows] == pytest.approx(
        expected["cost"][expected["game"] == 0], abs=1e-5
    )
    assert {row["agent"][0] for row in rows} == {"'"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "games.jsonl"], ".csv"),
        (["--out", "missing/costs.csv"], "cannot write"),
        (["--judge", "champion-glimpse"], "memory"),
        (["--worlds", "0"], "worlds"),
    ],
)
def test_the_command_refuses_bad_flags_and_loses_nothing(games, flags, cause, dackel):
    before = games.read_bytes()
    status, _, errors = dackel("review", "games.jsonl", *flags)
    assert (status, cause in errors) == (2, True)
    assert [path.read_bytes() for path in games.parent.glob("games*")] == [before]

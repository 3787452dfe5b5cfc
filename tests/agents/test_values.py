"""Values and reviews away from the printed game and the shipped networks."""

import shutil
from itertools import islice

import numpy as np
import pytest

import dackel_env
from dackel_agents import Turns, action_values, choose, load, review
from dackel_agents._core.table import Table, win_shares
from dackel_agents._core.turns import turn_in
from dackel_agents._evaluation.review import mean_costs
from dackel_agents._neural.checkpoint import SHIPPED
from dackel_agents._roster.judging import judge_for, judged_game
from dackel_agents._search import cache
from dackel_agents._search.hindsight import judge_game
from dackel_agents._search.player import Player
from dackel_env import Action, Batch, DackelError, GameRecord, Options, write_records

pytestmark = [
    pytest.mark.usefixtures("nash_cache"),
    pytest.mark.filterwarnings("ignore:.*was trained with"),
]
UNFOCUSED = {"hand": 50, "focus": 20, "glance": 20, "slip": 5}
# A game of about three short rounds.
SHORT = {"num_players": 2, "animals": 3, "hand_size": 3, "dice": 4, "goal": 1, "looks": (1, 1)}


def recorded(names, seed=1, **options):
    env = dackel_env.env(**{"num_players": len(names)} | options)
    agents = dict(zip(env.possible_agents, map(load, names), strict=True))
    env.reset(seed=seed)
    for name in env.agent_iter():
        env.step(choose(agents[name], env))
    return env.record(names)


def turns_before(record, move):
    return turn_in(next(islice(record.replay(), move, None)))


def value_and_result(name, moves=0, **options):
    """The mean value of seat 0's move after that many others, and its share in real games."""
    batch, agent = Batch(12_000, autoreset=False, **options), load(name)
    table = Table(batch, [agent] * batch.options.num_players)
    table.reset(seed=10**6)
    for _ in range(moves):
        table.step(table.decide())
    is_mine = batch.current.seat == 0
    turns = Turns.from_batch(batch, np.flatnonzero(is_mine)[:1000])
    values = action_values(turns, agent, 4)[np.arange(len(turns)), agent.act(turns)]
    for _ in table.play_out():
        pass
    return values.mean(), win_shares(batch)[is_mine, 0].mean()


@pytest.mark.parametrize("memory", [UNFOCUSED, pytest.param("perfect", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_values_match_real_games_for_any_memory(memory):
    value, result = value_and_result("champion-2", num_players=2, memory=[memory, "average"])
    assert abs(result - 0.5) > 0.2
    assert value == pytest.approx(result, abs=0.02)


def test_values_count_the_rounds_that_are_left():
    options = SHORT | {"max_rounds": 3, "memory": ["perfect", "hazy"]}
    value, result = value_and_result("racer", 12, **options)
    assert value == pytest.approx(result, abs=0.02)


def test_a_round_beyond_the_limit_is_refused():
    step = Batch(1, **SHORT).reset(0)
    seen = step.observation, step.action_mask, step.uniform
    with pytest.raises(DackelError, match=r"turns\.round must be from 0 to 99"):
        action_values(Turns(*seen, options=Options(**SHORT), round=[100]), "racer")


def test_a_game_that_nobody_can_win_is_exactly_even():
    record = recorded(["champion-2"] * 2, seed=2, goal=0, max_rounds=2)
    moves = review(record, "champion-2", worlds=16).moves
    rounds = np.array([turns_before(record, move).round[0] for move in moves["move"]])
    last = moves[rounds == 1]
    # No seat could win even by discarding its whole hand of ten.
    assert (turns_before(record, last["move"][0]).view["cards_left"][0, :2] > 10).all()
    assert (last["chance"] == 0.5).all()
    assert not last["raw_cost"].any()
    assert not last["is_mistake"].any()


def test_the_same_weights_from_another_path_get_the_same_values(tmp_path):
    copy = shutil.copy(SHIPPED["champion-2"], tmp_path / "mine.safetensors")
    record = recorded(["racer"] * 3)
    turns = turns_before(record, 12)
    values = [action_values(turns, judge, 16) for judge in ("champion-2", copy)]
    assert np.array_equal(*values, equal_nan=True)


class Cautious:
    """Plays as `racer`, but passes once the snake has `most` cards."""

    has_memory = reads_history = has_own_randomness = False

    def __init__(self, most):
        self.most, self._racer = most, load("racer")

    def act(self, turns):
        is_long = (turns.view["snake_seat"] > 0).sum(1) >= self.most
        passes = is_long & turns.action_mask[:, Action.PASS]
        return np.where(passes, Action.PASS, self._racer.act(turns))


def test_an_agent_is_recognised_by_its_play():
    def fingerprint(agent):
        return Player(agent, "it").fingerprint(Options())

    assert fingerprint(Cautious(9)) == fingerprint(Cautious(9)) != fingerprint(Cautious(10))
    assert fingerprint(load("champion")) != fingerprint(load("champion", greedy=True))


def test_a_review_is_the_same_whether_its_value_is_fitted_read_or_damaged(tmp_path, monkeypatch):
    record, results = recorded(["random", "racer"], **SHORT), []
    monkeypatch.setattr("dackel_agents._search.value_fit._MOST_TABLES", 2000)
    for damage in (False, True, False):
        monkeypatch.setattr(cache, "_IN_MEMORY", {})
        results.append(review(record, "racer", worlds=8).moves.tolist())
        files = list((tmp_path / "values").iterdir())
        assert files
        if damage:
            for file in files:
                file.write_bytes(file.read_bytes()[:-9])
    assert results[0] == results[1] == results[2]


def test_a_judge_with_its_own_random_numbers_plays_to_the_end_and_caches_nothing(tmp_path):
    class Dithering:
        has_memory, trusting, rng = False, load("trusting"), np.random.default_rng(0)

        def act(self, turns):
            turns.uniform = self.rng.random(len(turns))
            return self.trusting.act(turns)

    turns = turns_before(recorded(["racer", "racer"], **SHORT), 0)
    values = action_values(turns, Dithering(), 4000)
    assert not (tmp_path / "values").exists()
    assert values == pytest.approx(action_values(turns, "trusting", 4000), abs=0.04, nan_ok=True)


@pytest.mark.slow
def test_with_fixed_looks_costs_have_the_right_signs_and_mistakes_hold_up():
    records = [recorded(["racer", "champion-2"], seed, looks=(2, 2)) for seed in range(4)]
    moves = review(records).moves
    racer, champion = (mean_costs(moves[moves["seat"] == seat])["all"] for seat in (0, 1))
    assert racer.cost > champion.cost > 0
    mistakes = moves[moves["is_mistake"] & (moves["seat"] == 1)]
    listed, again = mistakes[(-mistakes["cost"]).argsort()[:10]], []
    for move in listed:
        turns = turns_before(records[move["game"]], move["move"])
        values = action_values(turns, worlds=2048)[0]
        again.append(values[move["best"]] - values[move["action"]])
    assert len(listed) >= 5
    assert min(again) > 0
    assert sum(again) > 0.7 * listed["cost"].sum()


@pytest.mark.slow
def test_a_large_game_takes_about_the_work_of_the_printed_one():
    work = []
    for seats, options in ((3, {}), (5, {"specials": (9, 9, 9)})):
        record = recorded(["bayes"] * seats, **options)
        judge = judge_for(None, record.options)
        judge_game(record, judge, 64, with_chances=False)
        work.append(judge.work)
    assert work[1] < 1.5 * work[0]


def test_only_a_cost_beyond_its_noise_is_a_mistake_and_progress_is_reported():
    record, shares = recorded(["random", "racer"], 3, **SHORT), []
    judged = judged_game(record, "racer", progress=shares.append)
    assert shares == sorted(shares)
    assert 0 < shares[-1] <= 1
    assert judged.is_mistake.any()
    assert (judged.cost > 2 * judged.error)[judged.is_mistake].all()
    assert ((judged.reasons != "") == judged.is_mistake).all()


def lays_a_dog_that_no_die_shows(**person):
    env = dackel_env.env(num_players=2, looks=(1, 1), goal=17)
    roll = [3, 1, 1, 1, 2, 3, 1, 2, 4, 1, 4, 5, 2, 6, 7]
    env.reset(1, {"deal": {"start": 0, "piles": [[*range(9)] * 2] * 2, "rolls": [roll]}})
    env.step(Action.LAY_DOG)
    return GameRecord(**dict(env.record(["human", "racer"])) | {"people": [person, None]})


def test_the_command_names_people_says_why_and_when_and_what_it_leaves_out(dackel, tmp_path):
    people = [{"label": "ann"}, {"label": "bo"}, {"visitor": "4f2a"}]
    records = [lays_a_dog_that_no_die_shows(**person) for person in people]
    empty = dackel_env.env(options=records[0].options)
    empty.reset(1)
    write_records(tmp_path / "games.jsonl", [*records, empty.record()])
    status, output, _ = dackel("review", "games.jsonl", "--worlds", 16)
    assert status == 0
    for name in ("ann", "bo", "4f2a"):
        assert f"Seat 0: {name}\n" in output
    assert "Game 2, move 1 (round 1, before the first card)" in output
    assert "This move fails the round more often: about 100% of the time." in output
    assert "Game 4: left out" in output


def test_the_command_shows_no_cost_that_is_within_its_noise(dackel, tmp_path):
    write_records(tmp_path / "games.jsonl", [recorded(["random", "racer"], max_rounds=1)])
    _, output, _ = dackel("review", "games.jsonl", "--worlds", 4, "--judge", "racer")
    assert output.count("No single move stands out") == 2
    assert "none found" in output

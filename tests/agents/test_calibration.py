"""`fit_memory`, on simulated participants whose answers come from the engine's own memory."""

import itertools
import runpy
from collections import defaultdict

import numpy as np
import pytest

import dackel_env
from dackel_agents import fit_memory
from dackel_agents._play.participants.answers import DiceAnswers, HandAnswers
from dackel_agents._play.participants.probes import Probe
from dackel_env import DackelError, GameRecord, read_records, write_records
from playing import FIXTURES, ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))
simulated_game, Habits = BENCHMARK["simulated_game"], BENCHMARK["Habits"]
SHARP = {"hand": 70, "focus": 60, "glance": 35, "slip": 2}
HAZY = {"hand": 40, "focus": 25, "glance": 12, "slip": 10}


def with_looks(record, change, **person):
    content = record.model_dump()
    looks = [look | change(look) for look in content["people"][0]["looks"]]
    return GameRecord(
        **content | {"people": [content["people"][0] | person | {"looks": looks}, None]}
    )


def test_the_probability_of_an_answer_is_that_of_all_the_fates_of_the_dice():
    dice, in_mind, ticks, guess = [0, 0, 1, 2], [0.7, 0, 1], 2, 0.4
    focus, glance, slip = rates = np.array([0.5, 0.2, 0.3])
    expected = defaultdict(float)
    for minded, weight in (([1, 0, 1], 0.7), ([0, 0, 1], 0.3)):
        for fates in itertools.product([None, 0, 1, 2], repeat=len(dice)):
            probability = weight
            for die, said in zip(dice, fates, strict=True):
                missed = (1 - (focus if minded[die] else glance)) ** ticks
                stored_so = slip / 3 + (1 - slip) * (said == die)
                named = (1 - missed) * stored_so + missed * guess / 3
                probability *= missed * (1 - guess) if said is None else named
            expected[tuple(map(fates.count, range(3)))] += probability
    probes = [Probe(np.bincount(dice), np.array(answer), ticks) for answer in expected]
    answers = DiceAnswers(probes, np.tile(in_mind + [0] * 6, (len(probes), 1)))
    assert answers.probabilities(rates)[:, 4] == pytest.approx(list(expected.values()))


def test_the_answers_about_a_hand_have_probability_1_in_each_style():
    hand = np.array([0, 1, 2])
    probes = [Probe(hand, np.array(each), 1.5) for each in itertools.product(range(3), repeat=3)]
    assert HandAnswers(probes).probabilities(np.array([0.3])).sum(0) == pytest.approx(1)


@pytest.mark.slow
def test_each_participant_gets_their_rates_and_the_pool_lies_between(tmp_path):
    games = [simulated_game(SHARP, 100, 1, label="a"), simulated_game(HAZY, 100, 2, label="b")]
    write_records(tmp_path / "g", games)
    fits, pooled = fit_memory(tmp_path / "g", per_participant=True), fit_memory(games)
    for label, rates in {"a": SHARP, "b": HAZY}.items():
        assert fits[label].estimates == pytest.approx(rates, abs=4)
        assert (fits[label].unknown, fits[label].probes) == ((), 200)
    assert fits["b"]["focus"] < pooled["focus"] < fits["a"]["focus"]
    assert "focus" in pooled.unknown  # Two people this unlike say little of people at large.
    seats = dackel_env.env(num_players=2, memory=[pooled, "hazy"]).options.memory
    assert seats[0].model_dump() == dict(pooled)


def test_a_pool_of_like_people_has_the_intervals_of_one_person():
    games = [simulated_game(HAZY, 10, seed, label=str(seed)) for seed in range(4)]
    as_one = [with_looks(game, lambda _: {}, label="all") for game in games]
    pooled, alone = ([*fit_memory(each).ci95.values()] for each in (games, as_one))
    np.testing.assert_allclose(pooled, alone, atol=1.5)


def test_a_rate_that_never_came_into_play_is_unknown():
    fit = fit_memory(simulated_game(SHARP | {"hand": 0}, 30, 3))
    assert (fit.unknown, fit.ci95["focus"], fit["hand"]) == (("focus",), (0, 100), 0)
    assert "cannot tell" in str(fit).splitlines()[2]


@pytest.mark.parametrize("shown", [lambda s: {"shown": s}, lambda s: {"shown": None, "seconds": s}])
def test_a_look_counts_for_as_long_as_it_was_shown(shown):
    game = simulated_game(HAZY, 30, 4)
    whole = fit_memory(game).estimates["hand"] / 100
    halved = fit_memory(with_looks(game, lambda look: shown(look["seconds"] / 2)))
    assert halved.estimates["hand"] / 100 == pytest.approx(1 - (1 - whole) ** 2, abs=1e-3)


def test_it_says_how_many_probes_it_left_out_and_why():
    changes = {
        (1, "hand"): {"interrupted": True},
        (2, "dice"): {"interrupted": True},
        (3, "dice"): {"recall": None},
        (4, "dice"): {"shown": 0},
    }
    game = simulated_game(HAZY, 6, 4)
    game = with_looks(game, lambda look: changes.get((look["round"], look["at"]), {}))
    fit = fit_memory([game, simulated_game(SHARP, 3, 5, practice=True)])
    assert (fit.probes, fit.estimates) == (7, fit_memory(game).estimates)
    assert fit.left_out == {
        "it was a practice game": 6,
        "the look was interrupted": 2,
        "the round's probe of the hand was left out": 1,
        "it was not answered": 1,
        "the look was never on the screen": 1,
    }
    assert "Left out 2 probes, since the look was interrupted." in str(fit)


def test_naming_each_animal_once_without_looking_is_no_memory():
    fit = fit_memory(with_looks(simulated_game(SHARP, 20, 6), lambda _: {"recall": [1] * 9}))
    assert (fit["hand"], "focus" in fit.unknown) == (0, True)
    assert fit.ci95["hand"][1] < 10
    assert fit["glance"] < 3


@pytest.mark.parametrize(
    "habits", [Habits(guess=0.6), Habits(hide_tab=0.2), Habits(look_away=0.15)]
)
def test_guessing_and_missed_looks_leave_the_rates_as_they_are(habits):
    fit = fit_memory(simulated_game(SHARP, 150, 7, habits))
    assert fit.estimates == pytest.approx(SHARP, abs=5)


@pytest.mark.parametrize("has_ids", [True, False])
def test_people_without_labels_are_told_apart(has_ids):
    def fit(key):
        rates = enumerate([SHARP, HAZY] * 2)
        return fit_memory(
            [simulated_game(x, 8, n, **{key: str(n)} if key else {}) for n, x in rates]
        )

    unlabelled = fit("visitor" if has_ids else None)
    assert unlabelled.ci95 == fit("label").ci95
    assert "focus" in unlabelled.unknown


def test_conditions_are_fitted_apart_each_at_its_own_tick():
    slow = simulated_game(SHARP, 10, 1, label="a", condition="slow")
    fast = with_looks(
        simulated_game(HAZY, 10, 2, label="b", condition="fast"),
        lambda look: {"seconds": look["seconds"] / 2, "shown": look["shown"] / 2},
        tick=2,
    )
    alone = [str(fit_memory(game)) for game in (slow, fast)]
    fits = fit_memory([slow, fast], per_condition=True)
    assert [str(fits["slow"]), str(fits["fast"])] == alone
    assert [*map(str, fit_memory([slow, fast], per_participant=True).values())] == alone
    assert (fits["slow"].tick, fits["fast"].tick, fit_memory([slow, fast]).tick) == (4, 2, 2)
    doubled = fit_memory(fast, tick=4).estimates["hand"] / 100
    assert doubled == pytest.approx(1 - (1 - fits["fast"].estimates["hand"] / 100) ** 2, abs=1e-3)


def test_repeated_records_several_files_and_a_torn_line_give_the_clean_result(tmp_path):
    games = [simulated_game(HAZY, 4, seed, label=str(seed)) for seed in range(2)]
    clean, first, second = str(fit_memory(games)), tmp_path / "a", tmp_path / "b"
    write_records(first, games[:1])
    write_records(second, games)
    assert str(fit_memory(games * 2)) == str(fit_memory([first, str(second)])) == clean
    one, two = second.read_bytes().splitlines(keepends=True)
    second.write_bytes(one + two[:200] + b"\n" + two)
    with pytest.warns(UserWarning, match="b, line 2"):
        assert str(fit_memory(second)) == clean


def test_the_probes_of_a_record_of_version_3_are_fitted():
    path = FIXTURES / "stored" / "0.3.0" / "played.jsonl"
    looks = [look for game in read_records(path) if game.people[0] for look in game.people[0].looks]
    fit = fit_memory(path)
    assert fit.probes + sum(fit.left_out.values()) == len(looks)
    assert fit.probes > 0


def test_records_that_cannot_be_fitted_are_refused():
    game = simulated_game(HAZY, 2, 5)
    for records, message in [
        ([with_looks(game, lambda _: {"recall": None})], "no answered probe"),
        (with_looks(game, lambda _: {"interrupted": True}), "4 probes, since the look was inter"),
        ([1], "expected game records"),
    ]:
        with pytest.raises(DackelError, match=message):
            fit_memory(records)


@pytest.mark.slow
def test_the_intervals_cover_the_true_rates():
    rates = {"hand": 50, "focus": 40, "glance": 20, "slip": 8}
    habits = [Habits(guess, 0.1, 0.05) for guess in (0, 0.3, 0, 0.8)]
    fits = [fit_memory(simulated_game(rates, 12, seed, habits[seed % 4])) for seed in range(76)]
    covered = [low <= rates[name] <= high for fit in fits for name, (low, high) in fit.ci95.items()]
    assert 0.92 <= np.mean(covered) <= 0.98

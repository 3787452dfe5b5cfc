"""`fit_memory`, on simulated participants whose answers come from the engine's own memory."""

import itertools
import runpy
from collections import defaultdict

import numpy as np
import pytest

import dackel_env
from dackel_agents._play.participants.fit import fit_memory
from dackel_agents._play.participants.likelihood import DiceLikelihood
from dackel_agents._play.participants.probes import Probe
from dackel_env import DackelError, GameRecord, write_records
from playing import ROOT

simulated_game = runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))["simulated_game"]
SHARP = {"hand": 70, "focus": 60, "glance": 35, "slip": 2}
HAZY = {"hand": 40, "focus": 25, "glance": 12, "slip": 10}


def with_looks(record, change, **person):
    content = record.model_dump()
    looks = [look | change(look) for look in content["people"][0]["looks"]]
    return GameRecord(
        **content | {"people": [content["people"][0] | person | {"looks": looks}, None]}
    )


def test_the_likelihood_is_that_of_all_the_fates_of_the_dice():
    dice, in_mind, ticks = [0, 0, 1, 2], np.array([True, False, True]), 2
    focus, glance, slip = rates = np.array([0.5, 0.2, 0.3])
    chances = defaultdict(float)
    for fates in itertools.product([None, 0, 1, 2], repeat=len(dice)):
        chance = 1
        for die, stored in zip(dice, fates, strict=True):
            missed = (1 - (focus if in_mind[die] else glance)) ** ticks
            stored_so = slip / 3 + (1 - slip) * (stored == die)
            chance *= missed if stored is None else (1 - missed) * stored_so
        chances[tuple(map(fates.count, range(3)))] += chance
    for recall, chance in chances.items():
        probe = Probe(None, np.bincount(dice), np.array(recall), ticks, in_mind)
        assert np.exp(DiceLikelihood([probe])(rates)) == pytest.approx([chance])


def test_each_participant_gets_their_rates_and_the_pool_lies_between(tmp_path):
    games = [simulated_game(SHARP, 100, 1, "a"), simulated_game(HAZY, 100, 2, "b")]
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
    as_one = [with_looks(game, lambda _: {}, label=None) for game in games]
    assert fit_memory(games).ci95 == fit_memory(as_one).ci95


def test_a_rate_that_never_came_into_play_is_unknown():
    fit = fit_memory(simulated_game(SHARP | {"hand": 0}, 30, 3))
    assert (fit.unknown, fit.ci95["focus"], fit["hand"]) == (("focus",), (0, 100), 0)
    assert "cannot tell" in str(fit).splitlines()[2]


def test_a_look_counts_by_its_real_length_and_not_at_all_if_interrupted():
    game = simulated_game(HAZY, 30, 4)
    whole = fit_memory(game).estimates["hand"] / 100
    halved = fit_memory(with_looks(game, lambda look: {"seconds": look["seconds"] / 2}))
    assert halved.estimates["hand"] / 100 == pytest.approx(1 - (1 - whole) ** 2, abs=1e-3)
    spoilt = with_looks(game, lambda look: {"interrupted": look["round"] > 10})
    assert fit_memory(spoilt).probes == 20


def test_records_that_cannot_be_fitted_are_refused():
    game = simulated_game(HAZY, 2, 5)
    for records, message in [
        ([with_looks(game, lambda _: {"recall": None})], "no answered probe"),
        ([game, with_looks(game, lambda _: {}, tick=2)], r"ticks of \[2.0, 4.0\] seconds"),
        ([1], "expected game records"),
    ]:
        with pytest.raises(DackelError, match=message):
            fit_memory(records)


@pytest.mark.slow
def test_the_intervals_cover_the_true_rates():
    rates = {"hand": 50, "focus": 40, "glance": 20, "slip": 8}
    fits = [fit_memory(simulated_game(rates, 12, seed)) for seed in range(75)]
    covered = [low <= rates[name] <= high for fit in fits for name, (low, high) in fit.ci95.items()]
    assert 0.92 <= np.mean(covered) <= 0.98

"""What a sweep works out without training."""

import numpy as np
import pytest
from scipy import stats

from dackel_env import DackelError
from dackel_train import sweep
from dackel_train._config.reader import Draft
from dackel_train._experiments.names import folder_name
from dackel_train._experiments.sweep.config import expand
from dackel_train._experiments.sweep.statistics import interquartile_mean


def settings_of(grid, **base):
    return expand(Draft.read({"base": {"steps": 1} | base, "grid": grid, "seeds": [0]}))


@pytest.mark.parametrize(
    ("grid", "label", "folder"),
    [
        ({}, "base", "base"),
        (
            {"ppo.entropy": "1e-2", "Env.Memory": "Hazy"},
            "ppo.entropy=0.01,env.memory=hazy",
            "ppo.entropy=0.01_env.memory=hazy",
        ),
        ({"env.looks": [["1", 2]]}, "env.looks=[1,2]", "env.looks=1+2"),
        ({"env.memory.1.hand": "9e1"}, "env.memory.1.hand=90", "env.memory.1.hand=90"),
        ({"env": {"goal": "5"}}, 'env={"goal":5}', "env=goal-5"),
        (
            {"evaluation.opponent": "racer"},
            "evaluation.opponent=racer",
            "evaluation.opponent=racer",
        ),
        (
            {"opponents": [["self", "racer"]]},
            'opponents={"self":1.0,"racer":1.0}',
            "opponents=self+racer",
        ),
    ],
)
def test_a_setting_has_an_exact_label_and_a_readable_folder(grid, label, folder):
    (setting,) = settings_of(grid)
    assert (setting.label, folder_name(setting.values)) == (label, folder)


def test_names_that_leave_something_out_stay_apart():
    specs = [f"/{top}/{'deep/' * 30}runs/mine.py:{name}" for top in "ab" for name in "Aa"]
    names = [folder_name({"init": spec}) for spec in specs]
    assert len({name.lower() for name in names}) == 4
    assert names[0][:-8] == "init=runs_mine.py_A-"


def test_a_weight_of_zero_leaves_an_opponent_out():
    without, against = settings_of({"opponents.bayes": [0, 1]}, opponents={"self": 1})
    assert (without.label, list(without.config.opponents)) == ("opponents.bayes=0.0", ["self"])
    assert (against.label, len(against.config.opponents)) == ("opponents.bayes=1.0", 2)


def test_one_seats_rate_follows_the_seats_and_profiles_of_its_setting():
    grid = {"env.memory.1.slip": 7, "env.num_players": [2, 3], "env.memory": "perfect"}
    changed = {"hand": 100, "focus": 100, "glance": 100, "slip": 7}
    assert [each.config.env.model_dump()["memory"] for each in settings_of(grid)] == [
        ["perfect", changed],
        ["perfect", changed, "perfect"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: quick\nseeds: [0]\ngrid:\n  ppo.entropy:\n  - 0\n  - -1", "line 6: ppo.entropy"),
        ("base: quick\nseeds: [0]\ngrid:\n  ppo.entropi: [0]", "line 4: ppo.entropi: .*'entropy'"),
        ("seeds: [0]\nbase:\n  steps: 1\n  env: {goal: 99}", "line 4: env.goal"),
        ("base: quick\nseeds: [0, 0]", "line 2: seeds: a seed is given twice"),
        ("base: quick\nseeds: [0]\ngrid: {steps: [1e3, 1000]}", "steps=1000 is given twice"),
        (
            "base: quick\nseeds: [0]\ngrid: {env.memory.5: hazy}",
            "line 3: env.memory has the places",
        ),
        ("base: quick\nseeds: 5", "line 2: seeds: '5' may be one seed or a number of them"),
        ("base: quick\nseeds: [0]\ngrid: {ppo.entropy: [0,01, 0,05]}", "line 3: 0,01 is ambiguous"),
        ("base: quick\nseeds: [0]\ngrid: {ppo.clip: [0,1, 0,2]}", "line 3: 0,1 is ambiguous"),
        (
            "base: quick\nseeds: [0]\ngrid: {ppo.magnet.rate: [0.1, 1]}",
            "line 3: .*without a weight",
        ),
        ("base: quick\nseeds: [0]\ngrid: {past.size: [1, 2]}", "line 3: .*past.size has no effect"),
        (
            "base: quick\nseeds: [0]\ngrid: {steps: 1}\nvariants: {a: {steps: 2}}",
            "grid sets it too",
        ),
        (
            "base: small\nseeds: [0]\nvariants:\n  a: {}\n  b: {algorithm: nfsp, ppo.clip: 0.1}",
            "line 5: variants.b: ppo.clip has no effect",
        ),
        ("seeds: [0]\nbase: {steps: 1, past: {size: 3}}", "line 2: past.size has no effect"),
        (f"base: quick\nseeds: {[*range(101)]}\ngrid:\n  steps: {[*range(100)]}", "at most 10,000"),
    ],
)
def test_a_wrong_sweep_is_refused_before_any_work(tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text)
    with pytest.raises(DackelError, match=message):
        sweep(tmp_path / "sweep.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_interquartile_mean_ignores_outliers_and_has_yuens_error():
    scores = np.array([0, 51, 52, 53, 54, 55, 56, 100]) / 100
    middle, _, high = interquartile_mean(scores)
    assert middle == pytest.approx(0.535)
    # Between a sample and itself, the error of the difference is √2 times that of each.
    error = 1 / stats.ttest_ind(scores + 1, scores, equal_var=False, trim=0.25).statistic / 2**0.5
    assert high - middle == pytest.approx(stats.t.ppf(0.975, 3) * error)


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 10, 20])
def test_the_interval_covers_with_few_seeds_too(seeds):
    _, low, high = interquartile_mean(np.random.default_rng(0).normal(0.5, 0.01, (seeds, 20_000)))
    assert np.mean((low < 0.5) & (high > 0.5)) == pytest.approx(0.945, abs=0.015)


@pytest.mark.parametrize("wins", [0, 3, 200])
def test_seeds_that_agree_claim_no_certainty(wins):
    scores = np.full(2, wins / 200)
    _, low, high = interquartile_mean(scores, games=200)
    wilson = stats.binomtest(2 * wins, 400).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(wilson, abs=0.003) and high - low > 0.009
    assert np.isnan(interquartile_mean(scores).low)


def test_four_seeds_give_a_narrower_interval_than_three():
    scores = np.random.default_rng(0).normal(0.5, 0.01, (4, 2000))
    three, four = (interquartile_mean(scores[:seeds]) for seeds in (3, 4))
    assert np.mean(four.high - four.low) < 0.7 * np.mean(three.high - three.low)
    np.testing.assert_allclose(four.middle, scores.mean(0))


def test_a_key_that_matters_in_some_settings_may_be_swept():
    assert len(expand(Draft.read("regularisers"))) == 6
    assert len(settings_of({"past.size": [1, 2], "opponents": ["self", "past"]})) == 4
    with pytest.raises(DackelError, match=r"ppo\.magnet\.rate has no effect"):
        settings_of({"ppo.magnet.rate": [0.1, 0.2]}, ppo={"magnet": {"weight": 0}})


def test_an_interval_of_exploitability_stays_between_0_and_1():
    _, low, high = interquartile_mean(np.array([0.45, 0.6]))
    assert (low, high) == (0, 1)

"""`until_clear`: a stop once every comparison is settled, with intervals that allow for it."""

import json
from pathlib import Path

import numpy as np
import pytest

from dackel_agents import tournament
from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.plan import Plan
from dackel_agents._evaluation.tournament.statistics.confidence_sequences import (
    critical_value_at_any_time,
    share_at_any_time,
)
from dackel_agents._evaluation.tournament.statistics.summary import Totals
from dackel_env import DackelError

DUEL = {"num_players": 2, "until_clear": True}


def test_a_clear_lead_stops_early_with_the_games_of_a_plain_tournament():
    lengths = []
    for seed in range(9):
        result = tournament(["trusting", "racer"], games=5000, seed=seed, **DUEL)
        assert result.summary["is_clear"]
        assert result.summary["differences"][0]["ci95"][1] < 0
        lengths.append(len(result.games))
    assert np.median(lengths) <= 300
    plain = tournament(["trusting", "racer"], games=lengths[-1], seed=seed, num_players=2)
    assert plain.games.tobytes() == result.games.tobytes()
    for early, usual in zip(result.summary["agents"], plain.summary["agents"], strict=True):
        assert early["win_share"] == usual["win_share"]
        assert all(np.ptp(early[key]) > np.ptp(usual[key]) for key in ("ci95", "rating_ci95"))


def test_one_open_comparison_keeps_all_playing():
    summary = tournament(
        ["random", "a=racer", "b=racer"], field="trusting", games=150, **DUEL
    ).summary
    assert (summary["is_clear"], summary["games"]) == (False, 3 * 150)


def test_an_agent_is_compared_with_the_fields_even_share():
    summary = tournament(["bayes"], field="trusting", games=5000, until_clear=True).summary
    assert summary["games"] < 300
    assert summary["agents"][0]["ci95"][0] > 1 / 3
    with pytest.raises(DackelError, match="until_clear: one agent without a field"):
        tournament(["racer"], until_clear=True)


def test_the_stop_depends_on_no_batch_and_no_earlier_run(dackel):
    agents = ["racer", "trusting", "bayes", "random"]
    expected = tournament(agents, games=5000, batch_size=50, **DUEL).summary
    words = ("tournament", *agents, "--players", 2, "--workers", 1, "--out", "t", "--games")
    assert "Not every comparison is settled" in dackel(*words, 40, "--until-clear")[1]
    assert "It stopped early" in dackel(*words, 5000, "--until-clear")[1]
    assert json.loads(Path("t/results.json").read_text())["agents"] == expected["agents"]


@pytest.mark.parametrize("agents", [2, 4])
def test_equal_agents_are_seldom_called_unequal(agents):
    """At four agents the line-ups take turns, and each agent beats the next: equal on the whole."""
    config = TournamentConfig(
        agents=["racer"] * agents, env={"num_players": 2}, until_clear=True, games=600
    )
    plan, rng, alarms = Plan(config, [*range(agents)]), np.random.default_rng(0), 0
    rows = plan.rows()
    gap = (rows["agent"][:, 1] - rows["agent"][:, 0]) % agents
    chance = 0.5 + 0.3 * (agents == 4) * ((gap == 1).astype(int) - (gap == 3))
    for _ in range(trials := 40):
        wins = rng.random(len(rows)) < chance
        rows["win_share"] = np.stack([wins, ~wins], 1)
        looks = (Totals(rows[:stop], agents, True) for stop in [*plan.stages(rows)][::2])
        alarms += any(np.prod(look.difference(0, 1)[1]) > 0 for look in looks)
    assert alarms <= 0.05 * trials


@pytest.mark.parametrize("truth", [0.02, 0.5])
def test_a_share_stays_within_its_sequence_at_every_look(truth):
    rng, looks, missed, usual = np.random.default_rng(0), [5, 10, 20, 40, 80, 160, 320], 0, 0
    for _ in range(trials := 100):
        sums = rng.binomial(2, truth, looks[-1])
        intervals = (share_at_any_time(sums[:n], np.full(n, 2), 0.2) for n in looks)
        missed += not all(low <= truth <= high for low, high in intervals)
        errors = [
            abs(sums[:n].mean() / 2 - truth) / (truth * (1 - truth) / 2 / n) ** 0.5 for n in looks
        ]
        usual += max(errors) > 1.28  # The plain interval of the same 80%.
    assert missed <= 0.2 * trials < usual


def test_a_mean_without_bounds_stays_within_its_sequence_too():
    deals = np.arange(1, 2001)
    errors = np.random.default_rng(0).normal(size=(400, len(deals))).cumsum(1) / np.sqrt(deals)
    bounds = [critical_value_at_any_time(n, 0.05) for n in deals]
    assert 0.005 < (np.abs(errors) > bounds).any(1).mean() <= 0.05


@pytest.mark.parametrize(
    ("agents", "field", "verdict"),
    [
        (["random", "racer"], None, "racer is best"),
        (["random"], "racer", "random is worse than the field"),
        (["random", "racer"], "trusting", "racer is best, and better than the field"),
    ],
)
def test_one_sentence_says_when_it_stopped_and_who_is_best(agents, field, verdict, tmp_path):
    how = {"games": 5000, "num_players": 2, "until_clear": True, "out": tmp_path}
    result = tournament(agents, field=field, **how)
    sentence = (
        f"It stopped early, after {result.summary['agents'][0]['games']} of at most 5,000 games "
        f"for each agent, since every comparison is settled: {verdict}."
    )
    assert sentence in (tmp_path / "report.html").read_text().replace("<wbr>", "")
    assert sentence in result._repr_html_()

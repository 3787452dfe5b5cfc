import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.games import game_row
from dackel_agents._evaluation.tournament.planning.plan import Plan
from dackel_agents._evaluation.tournament.statistics.intervals import (
    ELO,
    adjusted_with_interval,
    critical_value,
    ratings,
    share_with_interval,
)
from dackel_agents._evaluation.tournament.statistics.summary import summarise

STRENGTH = np.array([0.5, 0.0, -0.5])


def simulated(rng, deals, form):
    """Three agents of known strength. With chance `form`, a game repeats its deal's luck."""
    seatings = np.array(list(itertools.permutations(range(3))))
    games = np.zeros(deals * 6, game_row(3))
    games["deal"], games["agent"], games["rounds"] = (
        np.arange(deals).repeat(6),
        np.tile(seatings, (deals, 1)),
        1,
    )
    fresh, shared = rng.gumbel(size=(deals * 6, 3)), rng.gumbel(size=(deals, 3)).repeat(6, 0)
    luck = np.where(rng.random((deals * 6, 1)) < form, shared, fresh)
    games["win_share"] = games["agent"] == (STRENGTH + luck).argmax(1)[:, None]
    return games


@pytest.mark.parametrize("form", [0, 0.8])
def test_intervals_cover_about_95_percent(form):
    rng, truth = np.random.default_rng(0), np.exp(STRENGTH) / np.exp(STRENGTH).sum()
    covered = []
    for _ in range(1000):
        summary = summarise(simulated(rng, 60, form), "abc", range(3))
        first, last = summary["agents"][0], summary["agents"][2]
        checks = [
            (first["ci95"], truth[0]),
            (last["ci95"], truth[2]),
            (first["rating_ci95"], ELO * STRENGTH[0]),
            (summary["differences"][0]["ci95"], truth[0] - truth[1]),
        ]
        covered.append([low <= value <= high for (low, high), value in checks])
    assert np.mean(covered, 0) == pytest.approx([0.95] * 4, abs=0.02)


def test_for_independent_games_the_interval_is_wilsons():
    wilson = stats.binomtest(300, 1000).proportion_ci(method="wilson")
    assert share_with_interval(np.arange(1000) < 300)[1] == pytest.approx(wilson, abs=1e-4)
    assert share_with_interval(np.zeros(100))[1] == pytest.approx((0, 0.038), abs=1e-3)


def test_ratings_do_not_depend_on_the_order_of_games():
    games = simulated(np.random.default_rng(0), 50, 0.5)
    fits = [
        ratings(g["agent"], g["win_share"], g["deal"], 3)
        for g in (games, np.random.default_rng(1).permutation(games))
    ]
    assert np.array(fits[0]) == pytest.approx(np.array(fits[1]))


@pytest.mark.parametrize(("wins", "gap"), [(750, 400 * np.log10(3)), (1000, None)])
def test_two_seats_give_bradley_terry_and_stay_finite(wins, gap):
    won = np.arange(1000) < wins
    rating, error, _ = ratings(
        np.tile([0, 1], (1000, 1)), np.stack([won, ~won], 1) * 1.0, np.arange(1000), 2
    )
    assert np.isfinite([rating, error]).all()
    assert rating[0] - rating[1] == pytest.approx(gap, abs=0.1) if gap else rating[0] > 500


def planned(agents, seats):
    config = TournamentConfig(agents=["racer"] * agents, env={"num_players": seats})
    rows = Plan(config, [*range(agents)]).rows()
    return zip(rows["deal"].tolist(), map(tuple, rows["agent"].tolist()), strict=True)


@pytest.mark.parametrize("seats", [2, 3, 4, 5])
@pytest.mark.parametrize("agents", [1, 2, 3, 4, 5, 7, 30])
def test_every_deal_puts_every_agent_in_every_seat_equally_often(agents, seats):
    by_deal, games, meetings = {}, Counter(), Counter()
    for deal, seating in planned(agents, seats):
        games.update(set(seating))
        meetings.update(itertools.permutations(set(seating), 2))
        by_deal.setdefault(deal, Counter()).update(enumerate(seating))
    assert sorted(by_deal) == list(range(len(by_deal)))
    assert all(len(c) == agents * seats and len(set(c.values())) == 1 for c in by_deal.values())
    assert len(set(games.values())) == 1
    assert 1000 <= games[0] < 1000 + seats * seats
    assert len(meetings) == agents * (agents - 1)
    assert max(meetings.values(), default=0) <= 2.2 * min(meetings.values(), default=0)


def test_all_line_ups_are_played_where_they_are_few():
    seatings = {seating for _, seating in planned(5, 4)}
    assert seatings == set(itertools.permutations(range(5), 4))


@pytest.mark.parametrize("deals", [25, 100])
def test_the_adjusted_interval_holds_for_an_agent_that_seldom_leaves_the_judge(deals):
    rng, size, errors = np.random.default_rng(0), (2000, deals), critical_value(deals)
    shares = 0.5 - (rng.random(size) < 0.1) * rng.exponential(0.06, size)
    ends = [adjusted_with_interval(each, np.ones(deals), errors)[1] for each in shares]
    assert np.mean([low <= 0.494 <= high for low, high in ends]) >= 0.92
    assert np.median(np.ptp(ends, axis=1)) < 0.03

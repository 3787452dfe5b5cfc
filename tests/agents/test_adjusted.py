import numpy as np
import pytest

from dackel_agents import load
from dackel_agents._core.table import Table, win_shares
from dackel_agents._evaluation import adjusted
from dackel_agents._evaluation.adjusted import adjusted_shares, players_of
from dackel_env import Batch, DackelError, Options

pytestmark = pytest.mark.usefixtures("nash_cache")
# Several rounds, with calls, kept cards and all the specials.
LONGER = {"animals": 3, "hand_size": 3, "dice": 4, "goal": 2, "max_look": 2, "max_rounds": 5}


def played(agent, field, options, games, seat=1):
    batch = Batch(games, options, autoreset=False)
    table = Table(batch, [load(agent if s == seat else field) for s in range(options.num_players)])
    seeds = table.reset(seed=1).game_seed
    actions = [np.where(movers < 0, -1, actions) for movers, actions, _ in table.play_out()]
    return win_shares(batch)[:, seat], (options, seeds, np.array(actions).T, np.full(games, seat))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("judge", "field", "options", "games"),
    [
        ("nash", None, {"preset": "small"}, 2000),
        ("bayes", None, {"num_players": 3, **LONGER}, 1600),
        ("bayes", "trusting", {"num_players": 2, "memory": ["hazy", "sharp"], **LONGER}, 800),
    ],
)
def test_the_adjusted_share_has_no_bias_however_few_the_worlds(
    judge, field, options, games, monkeypatch
):
    for name, few in (("CANDIDATES", 8), ("WORLDS", 8), ("_JUDGES_GAMES", 16)):
        monkeypatch.setattr(adjusted, name, few)
    options = Options(**options)
    truth, judges = (
        played(each, field or judge, options, 30_000)[0].mean() for each in ("random", judge)
    )
    _, record = played("random", field or judge, options, games)
    shares = adjusted_shares(*record, load(judge), field and load(field))
    # The advantages add up to this difference, so the test notices if they are off by a tenth.
    tolerance = 0.1 * abs(truth - judges)
    assert 3 * shares.std() / np.sqrt(games) < tolerance
    assert shares.mean() == pytest.approx(truth, abs=tolerance)


@pytest.mark.slow
def test_it_has_less_noise_than_the_result_and_depends_on_the_game_alone():
    plain, (options, *games) = played("racer", "nash", Options(preset="small"), 60)
    shares = adjusted_shares(options, *games, load("nash"))
    assert shares.var() < plain.var() / 5
    some = adjusted_shares(options, *(column[40:50] for column in games), load("nash"))
    assert some == pytest.approx(shares[40:50], abs=1e-12)


def test_an_agent_that_plays_as_the_field_gets_an_even_share():
    _, games = played("racer", "racer", Options(), 10)
    assert adjusted_shares(*games, load("racer")).tolist() == [1 / 3] * 10


def test_a_field_that_did_not_play_the_games_is_refused():
    _, games = played("trusting", "random", Options(num_players=2), 3)
    with pytest.raises(DackelError, match="never have made"):
        adjusted_shares(*games, load("racer"))


@pytest.mark.parametrize(
    ("name", "glimpse", "cause"),
    [("racer", True, "glimpse"), ("champion-glimpse", False, "memory")],
)
def test_what_cannot_judge_is_refused_before_any_game(name, glimpse, cause):
    with pytest.raises(DackelError, match=cause):
        players_of(Options(glimpse=glimpse), load(name), None)

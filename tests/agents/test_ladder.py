import hashlib

import numpy as np
import pytest

import dackel_env
from dackel_agents import Turns, choose, load, tournament
from dackel_env import Action, Batch, DackelError
from playing import CAT, COW, DOG, dealt, pile, play, roll, share_among

RACER_AMONG_TRUSTING = {
    "perfect": (0.84, 0.81, 0.75, 0.63),
    "average": (0.71, 0.57, 0.47, 0.37),
    "hazy": (0.63, 0.50, 0.40, 0.32),
}
ALL = [
    "random",
    "trusting",
    "racer",
    "bayes",
    "search,budget=16",
    "champion",
    "champion-2",
    "champion-glimpse",
]


@pytest.mark.slow
@pytest.mark.parametrize("memory", RACER_AMONG_TRUSTING)
def test_racer_among_trusting_matches_independent_models_of_the_rules(memory):
    shares = [
        share_among("racer", "trusting", n, 24_000, memory=memory, batch_size=8192)["win_share"]
        for n in range(2, 6)
    ]
    assert shares == pytest.approx(RACER_AMONG_TRUSTING[memory], abs=0.01)


def test_the_yardsticks_play_is_frozen():
    games = tournament(["random", "trusting", "racer"], games=300, seed=1).games
    played = games["cards_left"].tobytes() + games["decisions"].astype("<i4").tobytes()
    assert hashlib.sha256(played).hexdigest()[:16] == "c3b6c09d8d0952c2"


def choices(name, env):
    """The agent's actions for evenly spread numbers."""
    seen = env.last()[0]
    rows = (np.tile(seen[key], (60, 1)) for key in ("observation", "action_mask"))
    actions, counts = np.unique(
        load(name).act(Turns(*rows, (np.arange(60) + 0.5) / 60)), return_counts=True
    )
    return dict(zip(actions.tolist(), counts.tolist(), strict=True))


def test_random_picks_by_rank_from_any_mask():
    rng = np.random.default_rng(0)
    masks = rng.random((5000, len(Action))) < rng.random((5000, 1))
    masks[np.arange(5000), rng.integers(len(Action), size=5000)] = True
    uniform = np.r_[[0.0] * 100, [np.nextafter(1, 0)] * 100, rng.random(4800)]
    actions = load("random").act(Turns(np.zeros((5000, 330), np.int8), masks, uniform))
    legal = map(np.flatnonzero, masks)
    assert actions.tolist() == [a[int(u * len(a))] for a, u in zip(legal, uniform, strict=True)]


def test_the_yardsticks_follow_their_descriptions():
    hand = pile(DOG, DOG, CAT, CAT, COW, COW, 1, 1, 2, 2)
    env = dealt({"piles": [hand] * 2, "rolls": [roll(DOG, DOG, CAT, COW)]}, num_players=2)
    assert choices("random", env) == dict.fromkeys([0, 1, 2, 3, 4, Action.PASS], 10)
    assert choices("trusting", env) == dict.fromkeys([DOG, CAT, COW], 20)
    assert choices("racer", env) == {CAT: 60}
    play(env, CAT, COW, DOG, DOG)
    assert choices("trusting", env) == choices("racer", env) == {Action.PASS: 60}


def test_scripted_agents_play_the_same_games_in_glimpse_mode():
    plain, glimpsing = (
        tournament(["trusting", "racer", "bayes"], games=300, glimpse=on).games
        for on in (False, True)
    )
    assert np.array_equal(plain["cards_left"], glimpsing["cards_left"])
    assert (plain["decisions"] < glimpsing["decisions"]).all()


@pytest.mark.parametrize(("seats", "games"), [(2, 1000), (3, 1500), (4, 3000), (5, 8000)])
@pytest.mark.slow
def test_bayes_beats_racer(seats, games):
    assert share_among("bayes", "racer", seats, games)["ci95"][0] > 1 / seats


@pytest.mark.parametrize(("seats", "games"), [(2, 600), (3, 900), (4, 1600), (5, 2500)])
@pytest.mark.slow
def test_champion_beats_bayes(seats, games):
    assert share_among("champion", "bayes", seats, games)["ci95"][0] > 1 / seats


def test_champion_glimpse_remembers_what_champion_cannot():
    shares = [
        share_among(name, "racer", 2, 600, glimpse=True)
        for name in ("champion-glimpse", "champion")
    ]
    assert shares[0]["ci95"][0] > max(0.55, shares[1]["ci95"][1])


@pytest.mark.slow
def test_search_beats_its_base():
    assert share_among("search,base=trusting,budget=128", "trusting", 2, 100)["ci95"][0] > 0.5


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    "options",
    [
        {
            "num_players": 5,
            "glimpse": True,
            "max_look": 8,
            "specials": (9, 9, 9),
            "memory": "perfect",
        },
        {
            "looks": (1, 2),
            "dice_faces": [range(6)] * 15,
            "memory": dict.fromkeys(["hand", "focus", "glance", "slip"], 0),
        },
    ],
)
def test_every_agent_plays_legally_under_odd_options(name, options):
    summary = tournament([name], field="random", games=10, max_rounds=4, **options).summary
    assert (summary["failures"], len(summary["agents"])) == ([], 1)


@pytest.mark.parametrize("name", ALL)
def test_an_all_zero_mask_is_refused(name):
    step = Batch(2).reset(0)
    with pytest.raises(DackelError, match="row 1 has no legal action"):
        load(name).act(Turns(step.observation, step.action_mask * [[True], [False]], step.uniform))


@pytest.mark.parametrize("name", ["trusting", "champion-glimpse"])
def test_one_call_plays_a_seat_as_a_tournament_would(name):
    options = {"num_players": 2, "glimpse": True}
    env, agents = dackel_env.env(**options), {f"player_{seat}": load(name) for seat in range(2)}
    for game in tournament([name], games=6, **options).games[::2]:
        env.reset(seed=game["game_seed"])
        for agent in env.agent_iter():
            env.step(choose(agents[agent], env))
        assert len(env.record().actions) == game["decisions"].sum()
        assert (
            dackel_env.view(env.state())["cards_left"][:2].tolist() == game["cards_left"].tolist()
        )


def test_champion_2_beats_champion():
    assert share_among("champion-2", "champion", 2, 4000)["ci95"][0] > 0.5


def test_a_network_samples_unless_asked_to_be_greedy():
    env = dealt({}, memory="hazy")
    sampled, greedy = choices("champion", env), choices("champion,greedy=true", env)
    assert len(sampled) > 1
    assert greedy == {max(sampled, key=sampled.get): 60}


@pytest.mark.parametrize("nudge", [-1e-10, 1e-10])
def test_a_network_acts_by_its_probabilities_however_close_the_call(nudge):
    agent, batch = load("champion"), Batch(300, num_players=2)
    step = batch.reset(seed=0)
    for _ in range(12):
        step = batch.step(agent.act(Turns(step.observation, step.action_mask, step.uniform)))
    sums = agent.probabilities(Turns(step.observation, step.action_mask, step.uniform)).cumsum(1)
    border = sums[np.arange(len(sums)), np.abs(sums - 0.5).argmin(1)]
    uniform = np.where(np.arange(len(sums)) % 2, step.uniform, (border + nudge).clip(1e-9, 0.999))
    actions = agent.act(Turns(step.observation, step.action_mask, uniform))
    assert actions.tolist() == (sums <= uniform[:, None]).sum(1).tolist()

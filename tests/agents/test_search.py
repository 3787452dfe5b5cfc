import itertools

import numpy as np
import pytest

import dackel_env
from dackel_agents import Turns, action_values, choose, load, sample_worlds
from dackel_agents._core.turns import turn_in
from dackel_agents._search import chains
from dackel_agents._search.judge import strongest_for
from dackel_agents._search.round_moves import round_moves
from dackel_agents._solver.sequence_form import games_of
from dackel_env import Action, Batch, DackelError, Options, Phase, view
from dackel_env._shared import history_of
from playing import share_among

pytestmark = pytest.mark.usefixtures("nash_cache")
SPECIALS = {"specials": (9, 9, 3)}


def turns_of(batch, rows=None):
    step = batch.current
    rows = np.flatnonzero(step.seat >= 0) if rows is None else rows
    seen = step.observation[rows], step.action_mask[rows], step.uniform[rows]
    return Turns(*seen, rows, options=batch.options, history=history_of(batch, rows))


def under_way(games, moves, name="champion-2", **options):
    batch, agent = Batch(games, **options), load(name)
    batch.reset(seed=5)
    for _ in range(moves):
        batch.step(agent.act(turns_of(batch)))
    return batch


def dice_of(batch):
    """Games × animals."""
    dice = view(batch.state())["dice"][:, : batch.options.dice]
    return (dice[..., None] == np.arange(9)).sum(1)


def finds_a_die(batch):
    return dice_of(batch) > (
        view(batch.state())["snake_animal"][..., None] == np.arange(1, 10)
    ).sum(1)


def brier(worlds, batch, turns):
    chances = finds_a_die(worlds).reshape(len(turns), -1, 9).mean(1)
    return ((chances - finds_a_die(batch)[turns.slot]) ** 2)[turns.view["hand"] > 0].mean()


def laying(batch):
    return turns_of(batch, np.flatnonzero(view(batch.current.observation)["phase"] == Phase.LAYING))


@pytest.fixture
def commonest(nash_cache):
    """Of many small games, those that give the start player its commonest second decision."""
    batch = under_way(150_000, 0, preset="small", autoreset=False)
    for _ in range(2):
        batch.step(load("nash").act(turns_of(batch)))
    turns = turns_of(batch)
    rows = np.flatnonzero(turns.view["snake_seat"][:, 1] == 2)
    keys = turns.observation[rows].astype(float) @ np.random.default_rng(0).random(330)
    _, which, counts = np.unique(keys.round(6), return_inverse=True, return_counts=True)
    return batch.take(turns.slot[rows[which == counts.argmax()]])


def exact_posterior(turns):
    """The chance of each roll and of each hand of the other seat, by Bayes' rule and by hand."""
    seen, agent = turns.view[0], load("nash")
    laid = seen["snake_animal"][1] - 1

    def recalls(roll, hand):
        chances = {}
        for labels in itertools.product(range(4), repeat=4):
            chance = 1.0
            for die, label in zip(roll, labels, strict=True):
                noticed = 0.6 if hand[die] else 0.3
                chance *= 1 - noticed if label == 3 else noticed * (0.1 / 3 + 0.9 * (label == die))
            recall = tuple(map(labels.count, range(3)))
            chances[recall] = chances.get(recall, 0) + chance
        return chances

    theirs = turns.observation[0].copy()  # The other seat's view before its card.
    other = view(theirs)
    other["start_seat"], other["laid"][1], other["laid"][0] = 1, seen["laid"][0], 0
    other["snake_seat"][:2], other["snake_animal"][1] = (2, 0), 0
    dice, hands = np.zeros(3), np.zeros(3)
    for cards in itertools.combinations([0, 0, 1, 1, 2, 2], 3):
        hand = np.bincount(cards, minlength=3)
        other["hand"][:3] = other["hand_recalled"][:3] = hand
        mask, lays = np.r_[hand > 0, [False] * 15, True, [False] * 4], {}
        for roll in itertools.combinations_with_replacement(range(3), 4):
            counts = np.bincount(roll, minlength=3)
            weight = len(set(itertools.permutations(roll)))
            weight *= recalls(roll, seen["hand_recalled"])[tuple(seen["dice_recalled"][:3])]
            for recall, chance in recalls(roll, hand).items():
                if recall not in lays:
                    other["dice_recalled"][:3] = recall
                    asked = Turns(theirs.copy(), mask, 0.5, options=turns.options)
                    lays[recall] = agent.probabilities(asked)[0, laid]
                dice += weight * chance * lays[recall] * counts
                hands += weight * chance * lays[recall] * hand
    return 4 * dice / dice.sum(), 3 * hands / hands.sum()


def test_worlds_follow_the_exact_posterior_of_a_small_game(commonest):
    turns = turns_of(commonest, np.arange(1))
    dice, hand = exact_posterior(turns)
    assert dice_of(commonest).mean(0)[:3] == pytest.approx(dice, abs=0.1)  # The reference holds.

    def means(worlds):
        state = view(worlds.state())
        return np.r_[dice_of(worlds).mean(0)[:3], (state["hand"] + state["laid"])[:, 1, :3].mean(0)]

    assert means(sample_worlds(turns, 8000, "nash")) == pytest.approx(np.r_[dice, hand], abs=0.03)
    blind = Batch.sample(turns.observation, 8000, 0, options=turns.options)
    assert np.abs(means(blind) - np.r_[dice, hand]).max() > 0.1


def test_nash_gives_the_solvers_values_and_rollouts_agree_with_them(commonest):
    class Sampled:
        """Plays as `nash`, but is not known to."""

        has_memory, nash = False, load("nash")
        act, probabilities = nash.act, nash.probabilities

    turns = turns_of(commonest, np.arange(1))
    exact = action_values(turns, "nash", worlds=1)
    assert np.array_equal(np.isnan(exact), ~turns.action_mask)
    assert action_values(turns, worlds=5) == pytest.approx(exact, abs=1e-12, nan_ok=True)
    assert action_values(turns, Sampled(), 8000) == pytest.approx(exact, abs=0.015, nan_ok=True)


def test_the_values_of_the_first_moves_add_up_to_the_value_of_the_game():
    batch, nash = under_way(40_000, 0, preset="small"), load("nash")
    turns = turns_of(batch)
    values, probs = action_values(turns, nash), nash.probabilities(turns)
    (game,) = games_of(batch.options)
    reaches = [
        side.reach(side.plan(policy.astype(float)))
        for side, policy in zip(game.sides, nash._solution(game), strict=True)
    ]
    assert np.nansum(values * probs, 1).mean() == pytest.approx(
        (game.earned(0, *reaches) + 1) / 2, abs=0.003
    )
    assert (np.nanmax(values, 1) - np.nansum(values * probs, 1)).mean() < 1e-3


def test_tables_that_differ_only_in_secrets_give_the_same_history_values_and_move():
    """The other seat fails, draws a hide, and hides another card at each of the two tables."""
    everything = [*range(9)] * 2
    no_dog = [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8]
    seen = []
    for secret, rest, special in ((1, everything[10:], 1), (2, everything[:9:-1], 2)):
        deal = {
            "start": 0,
            "piles": [everything[:10] + rest] * 2,
            "specials": [0, special, 3 - special],
            "rolls": [no_dog, [secret + 2] * 15],
        }
        memory = [dict.fromkeys(["hand", "focus", "glance", "slip"], 0), "sharp"]
        env = dackel_env.env(num_players=2, memory=memory, looks=(1, 1), specials=(1, 1, 1))
        env.reset(seed=3, options={"deal": deal})
        for action in (Action.PASS, Action.LAY_DOG, Action.PASS, Action.HIDE_DOG + secret):
            env.step(action)
        turns, move = turn_in(env), choose(load("search,budget=64"), env)
        seen.append((env.state(), turns.history, action_values(turns, worlds=16), move))
    first, second = seen
    assert not np.array_equal(first[0], second[0])
    assert first[1].tolist() == [[[0, 18], [1, 0], [1, 18], [1, 23]]]
    for one, other in zip(first[1:], second[1:], strict=True):
        assert np.array_equal(one, other, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [("champion-2", {"num_players": 4}), ("bayes", SPECIALS), ("racer", {"looks": (2, 1)})],
)
def test_worlds_fit_the_view_and_a_row_is_the_same_in_any_batch(name, options):
    batch = under_way(48, 60, "bayes", **options)
    turns = turns_of(batch)
    worlds = sample_worlds(turns, 4, name)
    assert np.array_equal(worlds.observe(0), turns.observation.repeat(4, 0))
    assert np.array_equal(worlds.current.action_mask, turns.action_mask.repeat(4, 0))
    assert np.array_equal(sample_worlds(turns.take([7]), 4, name).state(), worlds.state()[28:32])
    state, truth = view(worlds.state()), view(batch.state())
    # Each seat's cards are all there, and the very cards that I hid lie face down.
    for world, true in zip(state, truth.repeat(4), strict=True):
        cards = world["hand"] + world["laid"]
        for seat in range(worlds.options.num_players):
            is_down = (world["snake_seat"] == seat + 1) & (world["snake_hidden"] == 1)
            cards[seat] += np.bincount(world["snake_animal"][is_down] - 1, minlength=9).astype(
                np.int8
            )
            assert (world["shown"][seat] <= cards[seat]).all()
            pile = np.bincount(world["pile"][seat, world["drawn"][seat] :], minlength=9)
            assert np.array_equal(cards[seat] + pile, world["owned"][seat])
        assert np.array_equal(world["snake_hidden"], true["snake_hidden"])
    values = action_values(turns, name, 4)
    assert np.array_equal(np.isnan(values), ~turns.action_mask)
    assert np.array_equal(action_values(turns.take([7]), name, 4), values[7:8], equal_nan=True)


def test_without_a_history_the_moves_are_read_from_the_snake():
    for options, least in (({"specials": (0, 0, 0)}, 1.0), (SPECIALS, 0.75)):
        turns = laying(under_way(300, 70, "bayes", num_players=4, **options))
        bare = Turns(turns.observation, turns.action_mask, turns.uniform)
        known, guessed = (round_moves(each, turns.options) for each in (turns, bare))
        assert (known[..., 1] == Action.PASS).any()
        assert least <= (known == guessed).all((1, 2)).mean()


@pytest.mark.parametrize(
    ("field", "assumed", "most"),
    [("champion-2", "champion-2", 0.93), ("racer", "racer", 0.97), ("bayes", "champion-2", 1.0)],
)
def test_worlds_know_more_about_the_dice_than_blind_ones(field, assumed, most):
    batch = under_way(300, 50, field, num_players=3)
    turns = laying(batch)
    blind = brier(Batch.sample(turns.observation, 48, 0), batch, turns)
    assert brier(sample_worlds(turns, 48, assumed), batch, turns) < most * blind


@pytest.mark.parametrize(
    ("field", "assumed", "most"),
    [
        ("random", "champion-2", 1.06),
        ("trusting", "random", 1.02),
        ("random", "random", 1.02),
        ("trusting", "trusting", 1.0),
    ],
)
def test_worlds_lose_little_against_weak_opponents_and_nothing_if_they_are_named(
    field, assumed, most
):
    batch = under_way(300, 40, field, num_players=2)
    turns = laying(batch)
    worlds = sample_worlds(turns, 48, assumed)
    rolls = dice_of(worlds).reshape(len(turns), 48, 9)
    assert np.median([len(np.unique(each, axis=0)) for each in rolls]) > 20
    blind = brier(Batch.sample(turns.observation, 48, 0), batch, turns)
    assert brier(worlds, batch, turns) < most * blind


def bare_cards_of_opponents(batch):
    """How many of the other seats' cards in the snake have no die, on average."""
    state = view(batch.state())
    is_animal = state["snake_animal"][..., None] == np.arange(1, 10)
    is_bare = (is_animal & (is_animal.cumsum(1) > dice_of(batch)[:, None])).any(2)
    return (is_bare & (state["snake_seat"] != batch.current.seat[:, None] + 1)).sum(1).mean()


def test_in_worlds_the_opponents_have_laid_about_as_many_bare_cards_as_in_truth():
    batch = under_way(3000, 45, num_players=2)
    turns = laying(batch)
    truth = bare_cards_of_opponents(batch.take(turns.slot))
    assert bare_cards_of_opponents(sample_worlds(turns, 2)) == pytest.approx(truth, rel=0.45)


@pytest.mark.parametrize("material", [{}, {"animals": 6, "hand_size": 7, "dice": 10}])
def test_without_tells_the_chains_keep_the_posterior_of_the_memory_model(material, monkeypatch):
    turns = laying(under_way(200, 60, "bayes", num_players=2, memory="hazy", **material))
    turns = turns.take([turns.view["hidden"][:, 1].argmax()])
    assert turns.view["hidden"][0, 1]
    factors = chains.tell_factors
    monkeypatch.setattr("dackel_agents._search.worlds.tells_describe", lambda *_: True)
    monkeypatch.setattr(chains, "tell_factors", lambda *given: np.ones_like(factors(*given)))

    def means(worlds):
        state = view(worlds.state())
        names = "hand", "hand_recalled", "dice_recalled"
        place = state["snake_hidden"][0].argmax()
        hidden = state["snake_animal"][:, place, None] == np.arange(1, 10)
        return (
            np.r_[dice_of(worlds), hidden, *(state[n][:, 1] for n in names)]
            .reshape(5, -1, 9)
            .mean(1)
        )

    blind = Batch.sample(turns.observation, 20_000, 0, options=turns.options)
    assert means(sample_worlds(turns, 20_000, "bayes")) == pytest.approx(means(blind), abs=0.035)


@pytest.mark.parametrize(
    ("options", "strongest"),
    [
        ({"glimpse": True}, "NeuralAgent"),
        ({"preset": "tiny"}, "Nash"),
        # `champion-2` was trained on neither of these. It wins the first, and loses the second.
        ({"num_players": 2, "dice": 9}, "NeuralAgent"),
        ({"preset": "memory-hard"}, "Bayes"),
    ],
)
def test_the_default_judge_is_the_strongest_in_that_game(options, strongest):
    assert type(strongest_for(Options(**options))).__name__ == strongest


@pytest.mark.parametrize("base", ["racer", "champion-2"])
@pytest.mark.parametrize("budget", [2, 16])
@pytest.mark.slow
def test_search_on_a_small_budget_hardly_leaves_its_base(base, budget):
    turns = laying(under_way(1000, 50, base, num_players=2))
    usual, searched = load("search", base=base, budget=budget).policies(turns)
    assert usual == pytest.approx(load(base).probabilities(turns))
    assert 0 < np.abs(searched - usual).sum(1).mean() / 2 < 0.02


@pytest.mark.slow
def test_search_on_a_small_budget_is_as_good_as_its_base():
    assert share_among("search,base=racer,budget=16", "racer", 2, 40)["win_share"] >= 0.475


@pytest.mark.slow
def test_search_adds_up_glimpses():
    plain, glimpsing = (
        share_among("search,budget=16", "racer", 2, 30, glimpse=on, looks=(3, 3))["win_share"]
        for on in (False, True)
    )
    assert glimpsing == plain > 0.4


@pytest.mark.slow
def test_search_exploits_the_opponents_that_it_is_told_of():
    searcher = "search,base=trusting,budget=256,opponents=racer"
    shares = [share_among(each, "racer", 2, 400, preset="small") for each in (searcher, "trusting")]
    assert shares[0]["ci95"][0] > shares[1]["win_share"] + 0.03


class Remembering:
    def act(self, turns):
        self.last = turns.slot
        return turns.action_mask.argmax(1)


class Historian:
    has_memory = False

    def act(self, turns):
        return turns.action_mask.argmax(1) + 0 * len(turns.history)


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        ("champion-glimpse", "has a memory"),
        ("mixture,racer=1,random=1", "has a memory"),
        ("llm,model=m,url=http://127.0.0.1:9/v1", "language model"),
    ],
)
def test_a_base_that_search_cannot_serve_is_refused_at_once(base, cause):
    with pytest.raises(DackelError, match=f"the base of search .*{cause}"):
        load("search", base=base)


@pytest.mark.parametrize(
    ("judge", "cause"),
    [(Remembering, "turns.slot"), (Historian, "history"), ("search,budget=4", "history")],
)
def test_a_judge_that_relies_on_the_past_is_refused(judge, cause):
    with pytest.raises(DackelError, match=cause):
        action_values(turns_of(under_way(2, 9)), judge)


def test_bad_input_names_its_cause():
    turns = turns_of(under_way(2, 9))
    for call, cause in (
        (lambda: sample_worlds(turns, 0), "n must"),
        (lambda: sample_worlds(turns.take([0] * 100), 2**16), "number of games"),
        (lambda: action_values(turns, worlds=2.5), "whole number"),
        (lambda: action_values(turns.observation), "Turns"),
        (lambda: action_values(turns.take(slice(0))), "no decision"),
        (lambda: action_values(turns_of(under_way(2, 9, "racer", glimpse=True))), "glimpse"),
        (lambda: load("search,budget=1"), "budget"),
    ):
        with pytest.raises(DackelError, match=cause):
            call()

"""The game in OpenSpiel."""

import pickle
import random
from collections import Counter

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation, policy, rl_environment
from open_spiel.python.algorithms import evaluate_bots, generate_playthrough
from open_spiel.python.algorithms import exploitability as their_exploitability

from dackel_agents import exploitability
from dackel_agents.openspiel import AgentBot
from dackel_env import Action, DackelError, IllegalActionError, Options, Phase
from dackel_env._shared import PRESETS
from dackel_env.openspiel import load_game

HAZY = {"hand": 40, "focus": 70, "glance": 20, "slip": 30}
NO_SLIPS = HAZY | {"glance": 0, "slip": 0}
# Few rounds, in which many specials are drawn, spent and drawn again.
BUSY = {"animals": 3, "hand_size": 4, "dice": 4, "goal": 0, "specials": (1, 1, 2), "max_rounds": 7}
ODD_GAMES = [
    {"max_rounds": 3, "memory": ["perfect", NO_SLIPS, "hazy"]},
    BUSY | {"reward": "shaped", "dice_faces": [[0], [0, 1], [1, 2, 2], [0, 2]]},
    BUSY | {"glimpse": True, "num_players": 2, "memory": HAZY},
    {"preset": "small", "looks": (2, 3), "glimpse": True},
    {"preset": "tiny", "looks": None},
]


def positions(game, rng):
    """One state, at each decision of a random game and at its end."""
    state = game.new_initial_state()
    while True:
        while state.is_chance_node():
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        yield state
        if state.is_terminal():
            return
        state.apply_action(rng.choice(state.legal_actions()))


@pytest.mark.slow
@pytest.mark.parametrize("seats", [2, 3, 4, 5])
def test_the_full_game_passes_openspiels_own_test(seats):
    game = pyspiel.load_game("python_dackel_drauf", {"num_players": seats})
    assert game.num_players() == seats
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("options", [*({"preset": name} for name in PRESETS), *ODD_GAMES], ids=str)
def test_other_games_pass_it_and_keep_their_options(options):
    game = load_game(**options)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    for twin in (game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game))):
        assert twin.options == Options(**options)
    *_, end = positions(game, random.Random(0))
    assert len(end.history()) <= game.max_history_length()
    assert pickle.loads(pickle.dumps(end)).returns() == end.returns()


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"preset": "tini"}, "did you mean 'tiny'"),
        ({"looks": "1,1"}, "write spaces"),
        ({"memory": "100/60/30"}, "unknown memory profile"),
        ({"num_players": 0}, "num_players"),
        ({"players": 2, "num_players": 3}, "players: it is 2, but num_players is 3"),
        ({"max_rounds": 10**6}, "max_rounds in OpenSpiel must be .* to 1000"),
    ],
)
def test_bad_parameters_are_named(parameters, reason):
    with pytest.raises(DackelError, match=reason) as caught:
        pyspiel.load_game("python_dackel_drauf", parameters)
    assert isinstance(caught.value, pyspiel.SpielError)


@pytest.mark.parametrize("preset", [{}, {"preset": "tiny"}, {"preset": "memory-easy"}], ids=str)
@pytest.mark.parametrize("glimpse", [{}, {"glimpse": False}, {"glimpse": True}], ids=str)
@pytest.mark.parametrize("more", [{}, {"animals": 3, "goal": 0}, {"reward": "shaped"}], ids=str)
def test_a_parameter_means_what_the_option_does(preset, glimpse, more):
    given = preset | glimpse | more
    for game in pyspiel.load_game("python_dackel_drauf", given), load_game(**given):
        for twin in game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game)):
            assert twin.options == Options(**given)


def test_players_is_the_number_of_seats():
    game = pyspiel.load_game("python_dackel_drauf", {"players": 2})
    assert game.num_players() == pyspiel.load_game(str(game)).num_players() == 2
    assert rl_environment.Environment("python_dackel_drauf", players=4).num_players == 4


def test_openspiel_writes_a_playthrough_without_the_observers_that_there_are_not():
    text = generate_playthrough.playthrough("python_dackel_drauf(preset=tiny)", None, seed=0)
    assert "IsTerminal() = True" in text and "InformationStateString(1)" in text
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert observation.make_observation(load_game(), public) is None


@pytest.mark.parametrize("options", [{"num_players": 2, "goal": 12}, BUSY], ids=str)
def test_the_rewards_at_a_seats_own_turns_add_up_to_its_return(options):
    """OpenSpiel's learners see no others. The rewards of all steps add up to the same."""
    game, rng, shaped = load_game(reward="shaped", **options), random.Random(0), 0
    for _ in range(5):
        at_own_turns, in_all = np.zeros((2, game.num_players()))
        for state in positions(game, rng):
            is_shown = (np.arange(len(in_all)) == state.current_player()) | state.is_terminal()
            at_own_turns += is_shown * state.rewards()
            in_all += state.rewards()
            shaped += not state.is_terminal() and any(state.rewards())
        for total in at_own_turns, in_all, state.returns():
            assert total == pytest.approx(state.table.returns)
    assert shaped


def test_an_illegal_move_changes_nothing():
    game = load_game(preset="tiny")
    with pytest.raises(pyspiel.SpielError, match="no outcome 2"):
        game.new_initial_state().apply_action(2)
    state = next(positions(game, random.Random(0)))
    before = str(state)
    with pytest.raises(IllegalActionError, match="STOP") as caught:
        state.apply_action(Action.STOP)
    assert str(state) == before and isinstance(caught.value, pyspiel.SpielError)


@pytest.mark.parametrize("options", ODD_GAMES[1:], ids=str)
def test_an_information_state_forgets_nothing(options):
    """Its text, its tensor, and all that the seat saw and did before, determine each other."""
    game, rng, by_text, by_tensor = load_game(**options), random.Random(0), {}, {}
    for _ in range(40):
        past = [()] * game.num_players()
        for state in positions(game, rng):
            if (seat := state.current_player()) >= 0:
                own = [move.action for move in state.full_history() if move.player == seat]
                past[seat] += (tuple(own), tuple(state.observation_tensor()))
                text = state.information_state_string()
                tensor = np.float32(state.information_state_tensor())
                assert 0 <= tensor.min() < tensor.max() <= 1
                known = past[seat], tensor.tobytes()
                assert by_text.setdefault(text, known) == known
                assert by_tensor.setdefault(tensor.tobytes(), text) == text


@pytest.mark.parametrize("options", ODD_GAMES, ids=str)
def test_a_resampled_game_looks_the_same_and_owes_nothing_to_what_is_hidden(options):
    game, rng, differs = load_game(**options), random.Random(0), False
    for state in (state for _ in range(3) for state in positions(game, rng)):
        if len(state.history()) > 60 and rng.random() < 0.85:
            continue
        seat = rng.randrange(game.num_players())
        twin = state.resample_from_infostate(seat, rng.random)
        assert twin.information_state_string(seat) == state.information_state_string(seat)
        assert twin.current_player() == state.current_player()
        if state.table.phase >= Phase.LAYING or seat == state.current_player():
            assert twin.observation_tensor(seat) == state.observation_tensor(seat)
        again = [each.resample_from_infostate(seat, lambda: 0.5) for each in (state, twin)]
        assert again[0].history() == again[1].history()
        differs |= twin.history() != state.history()
    assert differs


def test_resampling_follows_the_posterior():
    """At the start player's first call on the dice, against the games that really get there."""
    faces = [[0, 0, 0, 1], [0, 1, 1]]
    game = load_game(preset="tiny", looks=None, max_look=2, memory=HAZY, dice_faces=faces)

    def hidden(state):
        return tuple(sorted(state.table.dice)), tuple(sorted(state.table.players[0].hand))

    true, examples = {}, {}

    def walk(state, chance):
        if state.is_chance_node():
            outcomes = state.chance_outcomes()
            if state.table.event.seat == 1 or not state.history():
                outcomes = [(outcomes[0][0], 1)]  # Seat 1 tells seat 0 nothing.
            for outcome, share in outcomes:
                walk(state.child(outcome), chance * share)
        elif state.table.phase == Phase.HAND_LOOK:
            walk(state.child(Action.STOP), chance)
        else:
            examples[text := state.information_state_string()] = state
            true.setdefault(text, Counter())[hidden(state)] += chance

    walk(game.new_initial_state(), 1.0)
    text = next(text for text in true if "noticed [dog] recall [duck]" in text)
    sampler = random.Random(0).random
    drawn = Counter(hidden(examples[text].resample_from_infostate(0, sampler)) for _ in range(2000))
    expected = {world: chance / true[text].total() for world, chance in true[text].items()}
    assert {world: count / 2000 for world, count in drawn.items()} == pytest.approx(
        expected, abs=0.03
    )


def some_policy(game):
    """It differs from state to state, and from seat to seat."""

    class Hashed(policy.Policy):
        def action_probabilities(self, state, player_id=None):
            rng = random.Random(state.information_state_string())
            weights = {action: rng.random() ** 2 for action in state.legal_actions()}
            return {action: weight / sum(weights.values()) for action, weight in weights.items()}

    return Hashed(game, [0, 1])


@pytest.mark.parametrize(
    "more",
    [
        {"dice": 1, "memory": ["perfect", HAZY | {"hand": 100}]},
        {"hand_size": 1, "dice": 1, "looks": (2, 2), "memory": [HAZY, "perfect"]},
        {"dice": 1, "memory": "perfect", "goal": 3, "max_rounds": 1, "reward": "shaped"},
        pytest.param({}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_openspiel_finds_the_same_exploitability(more):
    game = load_game(preset="tiny", **more)
    theirs = their_exploitability.nash_conv(game, some_policy(game), use_cpp_br=False)
    assert exploitability(some_policy(game)).nash_conv == pytest.approx(theirs, abs=1e-9)


def test_openspiels_cfr_finds_our_value(nash_cache):
    options = {"preset": "tiny", "dice": 1, "hand_size": 1, "memory": [HAZY, "perfect"]}
    solver = pyspiel.CFRPlusSolver(load_game(**options))
    for _ in range(30):
        solver.evaluate_and_update_policy()
    found = exploitability(solver.average_policy(), **options)
    theirs = pyspiel.exploitability(load_game(**options), solver.average_policy())
    assert found.exploitability == pytest.approx(theirs, abs=1e-9)
    assert found.value == pytest.approx(exploitability("nash", **options).value, abs=2e-3)


def test_a_policy_for_another_game_is_refused():
    for game, options, reason in (
        (load_game(preset="tiny"), {"preset": "small"}, "animals is 3, but 2"),
        (pyspiel.load_game("kuhn_poker"), {"preset": "tiny"}, "is for kuhn_poker"),
        (load_game(), {}, "need two seats"),
    ):
        with pytest.raises(DackelError, match=reason):
            exploitability(policy.UniformRandomPolicy(game), **options)


@pytest.mark.parametrize("glimpse", [False, True])
def test_our_agents_play_as_bots(glimpse):
    game, rng = load_game(num_players=2, goal=10, glimpse=glimpse), np.random.RandomState(0)
    bots = [AgentBot("bayes", seed=0), pyspiel.make_uniform_random_bot(1, 0)]
    wins = [evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng)[0] for _ in range(20)]
    assert wins.count(1) >= 18


def test_a_bots_agent_is_told_of_each_new_game():
    firsts = []

    class Passes:
        def act(self, turns):
            firsts.append(bool(turns.first[0]))
            return [Action.PASS]

    bots = [AgentBot(Passes), AgentBot("random", seed=0)]
    for seed in range(2):
        game = load_game(preset="tiny", goal=0, max_rounds=2, hand_size=1)
        pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)
    assert firsts == [True, False] * 2

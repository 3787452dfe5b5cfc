"""OpenSpiel's policies as our agents."""

import pickle
import random

import numpy as np
import pyspiel
import pytest
from open_spiel.python.policy import Policy, UniformRandomPolicy

from dackel_agents import Turns, exploitability, tournament
from dackel_agents._core.table import AgentError
from dackel_agents.openspiel import AgentBot, PolicyAgent
from dackel_env import Action, Batch, DackelError, features, view
from dackel_env.openspiel import load_game

HAZY = {"hand": 100, "focus": 70, "glance": 20, "slip": 30}


class Asking(Policy):
    """Uniform, or as `weigh` says. It keeps its answer to `ask` in each state."""

    def __init__(self, game, ask=lambda state: None, weigh=lambda action: 1):
        super().__init__(game, list(range(game.num_players())))
        self.ask, self.weigh, self.answers = ask, weigh, []

    def action_probabilities(self, state, player_id=None):
        self.answers.append(self.ask(state))
        return {action: self.weigh(action) for action in state.legal_actions()}


def known_to_the_mover(state):
    return (
        state.current_player(),
        state.legal_actions(),
        state.legal_actions_mask(),
        state.information_state_string(),
        state.information_state_tensor(),
        state.observation_string(),
        state.observation_tensor(),
        state.rewards(),
    )


def replayed(state):
    twin = state.get_game().new_initial_state()
    for action in state.history():
        twin.apply_action(action)
    return twin


@pytest.mark.parametrize(
    "reach",
    [
        lambda state: state,
        replayed,
        lambda state: state.clone(),
        lambda state: pickle.loads(pickle.dumps(state)),
        lambda state: state.resample_from_infostate(state.current_player(), lambda: 0.5),
        lambda state: state.observation_string(1 - state.current_player()) and state,
    ],
    ids=["itself", "history", "clone", "pickle", "resampled", "after another seat's view"],
)
@pytest.mark.parametrize("more", [{}, {"num_players": 3, "looks": (2, 3), "hand_size": 5}], ids=str)
def test_a_policy_is_shown_what_it_would_see_in_openspiel(reach, more):
    game, rng, truth = load_game(preset="small", **more), random.Random(0), []
    policy = Asking(game, lambda state: known_to_the_mover(reach(state)))
    bot = AgentBot(PolicyAgent(policy, seat=1), seed=0)
    for _ in range(8):
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            elif state.current_player() == 1:
                truth.append(known_to_the_mover(state))
                state.apply_action(bot.step(state))
            else:
                state.apply_action(rng.choice(state.legal_actions()))
    assert len(truth) > 10 and policy.answers == truth


def test_a_policy_can_look_a_move_ahead():
    game = load_game(preset="tiny")
    policy = Asking(game, lambda state: (state.child(Action.PASS).history(), state.history()))
    tournament([PolicyAgent(policy), "racer"], games=4, preset="tiny")
    assert policy.answers
    assert all(after == [*before, Action.PASS] for after, before in policy.answers)


def test_a_policy_that_reads_the_observation_plays_the_printed_game():
    batch = Batch(3, num_players=2, glimpse=True)
    step = batch.reset(0)
    turns = Turns(step.observation, step.action_mask, step.uniform, options=batch.options)
    policy = Asking(load_game(batch.options), lambda state: state.observation_tensor())
    batch.step(PolicyAgent(policy).act(turns))
    assert np.array_equal(policy.answers, features(step.observation))
    policy.ask = lambda state: state.information_state_string()
    with pytest.raises(DackelError, match="only in games of one round"):
        PolicyAgent(policy).act(turns)


def test_a_policy_from_cpp_earns_in_a_tournament_what_it_should():
    options = {"preset": "tiny", "dice": 1, "memory": "perfect"}
    solver = pyspiel.CFRPlusSolver(load_game(**options))
    for _ in range(10):
        solver.evaluate_and_update_policy()
    agent = PolicyAgent(solver.average_policy(), **options)
    judged = exploitability(agent, **options)
    assert judged.exploitability < 0.05
    entrants = {"response": judged.best_response, "cfr": agent}
    low, high = tournament(entrants, games=2000, **options).summary["agents"][0]["ci95"]
    assert low < (1 + judged.exploitability) / 2 < high


def test_the_agent_takes_the_seat_that_has_its_memory():
    batch = Batch(8, preset="tiny", memory=["perfect", HAZY])
    step = batch.reset(0)
    policy = Asking(
        load_game(batch.options), lambda state: (state.current_player(), state.view_of(state._seat))
    )
    PolicyAgent(policy).act(Turns(step.observation, step.action_mask, step.uniform))
    slips = {(seat, int(view(seen)["memory"][0, 3])) for seat, (seen, _) in policy.answers}
    assert slips == {(0, 0), (1, 30)}


def test_probabilities_count_in_proportion():
    """Deep CFR takes a softmax over all actions, and leaves out the illegal ones."""
    game = load_game(preset="tiny")
    scaled = exploitability(Asking(game, weigh=lambda _: np.float32(1 / 23)))
    assert scaled.exploitability == pytest.approx(0.616923, abs=1e-6)


@pytest.mark.parametrize("weight", [0, -1, np.nan, np.inf])
def test_what_are_no_probabilities_is_refused(weight):
    policy = Asking(load_game(preset="tiny"), weigh=lambda _: weight)
    with pytest.raises(AgentError, match="gives its legal actions the probabilities"):
        exploitability(policy)


def test_another_game_is_refused_by_its_key():
    agent = PolicyAgent(UniformRandomPolicy(load_game(preset="tiny")))
    batch = Batch(1, preset="small")
    step = batch.reset(0)
    with pytest.raises(DackelError, match="animals is 3, but 2 in the policy's game"):
        agent.act(Turns(step.observation, step.action_mask, step.uniform, options=batch.options))
    with pytest.raises(DackelError, match="has action_probabilities, and 'racer' has not"):
        PolicyAgent("racer")

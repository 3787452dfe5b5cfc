import numpy as np
import pytest

from dackel_agents import TextAgent, Turns, exploitability, load, mixture, tournament
from dackel_agents._core.table import Table, win_shares
from dackel_agents._core.traits import Traits
from dackel_agents._core.turns import turn_in
from dackel_env import Batch, DackelError, Options, env

SHORT = Options(num_players=2, max_rounds=3)


class Splits:
    """Keeps nothing, but hands parts of its turns to another agent."""

    def __init__(self):
        self.inner = load("racer")

    def act(self, turns):
        return np.concatenate([self.inner.act(turns.take([row])) for row in range(len(turns))])

    def probabilities(self, turns):
        return self.inner.probabilities(turns.take(slice(None)))


class Late:
    """Plays its first legal move, and does `deed` only in the game's third round."""

    def __init__(self, deed):
        self.deed = deed

    def act(self, turns):
        late = turns.take(turns.round == 2)
        if len(late):
            self.deed(late)
        return turns.action_mask.argmax(1)


class OwnGenerator:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def act(self, turns):
        return (self.rng.random(turns.action_mask.shape) * turns.action_mask).argmax(1)


class CountsItsCalls:
    calls = 0

    def act(self, turns):
        self.calls += 1
        last = 22 - turns.action_mask[:, ::-1].argmax(1)
        return last if self.calls % 2 else turns.action_mask.argmax(1)


def found(agent, options=SHORT):
    traits = Traits(agent, options)
    names = ("has_memory", "reads_history", "has_own_randomness", "is_paid")
    return {name for name in names if getattr(traits, name)}


def test_the_trial_finds_what_an_agent_does_late_in_a_game():
    assert found(Late(len)) == set()
    assert found(Late(lambda turns: turns.slot)) == {"has_memory"}
    assert found(Late(lambda turns: turns.first)) == {"has_memory"}
    assert found(Late(lambda turns: turns.history)) == {"reads_history"}
    assert found(OwnGenerator()) == found(CountsItsCalls()) == {"has_own_randomness"}


def test_adding_up_glimpses_is_a_memory():
    glimpses = Options(num_players=2, max_rounds=3, glimpse=True)
    assert found(load("racer")) == found(load("champion")) == set()
    assert found(load("racer"), glimpses) == {"has_memory"}
    assert found(load("champion-glimpse"), glimpses) == {"has_memory"}


def test_a_paid_agent_is_never_asked_even_if_it_is_wrapped():
    calls = []

    class Wrapper:
        inner = TextAgent(calls.append)

        def act(self, turns):
            return self.inner.act(turns)

    for agent in (TextAgent(calls.append), Wrapper(), mixture([Wrapper(), "racer"])):
        assert "is_paid" in found(agent)
    with pytest.raises(DackelError, match="language model"):
        exploitability(Wrapper, preset="tiny")
    assert calls == []


def test_what_an_agent_declares_is_believed_without_a_trial():
    class Declares:
        has_memory = has_own_randomness = is_paid = False
        reads_history = True

        def act(self, turns):
            raise AssertionError

    assert found(Declares()) == {"reads_history"}


def test_taking_rows_is_no_memory_for_search_or_for_exact_answers():
    batch = Batch(2, preset="tiny")
    batch.reset(seed=0)
    turns = Turns.from_batch(batch)
    searches = [load("search", base=base, budget=8) for base in ("racer", Splits)]
    assert searches[0].act(turns).tolist() == searches[1].act(turns).tolist()
    assert exploitability(Splits, preset="tiny") == exploitability("racer", preset="tiny")


@pytest.mark.parametrize("spec", ["racer", "champion-glimpse", "mixture,racer,random"])
def test_an_agent_with_a_memory_refuses_turns_without_slots(spec):
    step = Batch(4, num_players=2, glimpse=True).reset(seed=0)
    with pytest.raises(DackelError, match=r"needs turns\.slot.*Turns\.from_batch"):
        load(spec).act(Turns(step.observation, step.action_mask, step.uniform))


def test_turns_from_a_batch_play_the_games_of_a_table():
    options, specs = Options(num_players=2, glimpse=True), ("champion-glimpse", "racer")
    table = Table(Batch(24, options, autoreset=False), [load(spec) for spec in specs])
    table.reset(seed=3)
    list(table.play_out())
    batch, agents = Batch(24, options, autoreset=False), [load(spec) for spec in specs]
    step = batch.reset(seed=3)
    while (step.seat >= 0).any():
        actions = np.zeros(len(batch), int)
        for seat, agent in enumerate(agents):
            actions[step.seat == seat] = agent.act(Turns.from_batch(batch, step.seat == seat))
        step = batch.step(actions)
    assert np.array_equal(batch.state(), table.batch.state())
    assert 0 < win_shares(batch)[:, 0].mean() < 1
    with pytest.raises(DackelError, match="game 0 is over"):
        Turns.from_batch(batch)


def test_turns_from_a_batch_mark_each_seats_first_decision_in_each_new_game():
    batch, marked = Batch(1, num_players=3, max_rounds=1), []
    step, ended = batch.reset(seed=0), 0
    while ended < 2:
        turns = Turns.from_batch(batch)
        if turns.first[0]:
            marked.append(int(turns.slot[0]))
        step = batch.step(load("random").act(turns))
        ended += int(step.truncated[0])
    assert sorted(marked[:3]) == sorted(marked[3:]) == [0, 1, 2]


def test_turns_count_the_rounds_that_are_over_in_a_batch_and_in_the_environment():
    batch, game, counted = Batch(1, SHORT, autoreset=False), env(options=SHORT), []
    step = batch.reset(seeds=[5])
    game.reset(seed=5)
    while step.seat[0] >= 0:
        turns = Turns.from_batch(batch)
        counted.append(int(turns.round[0]))
        assert turn_in(game).round.tolist() == counted[-1:]
        step = batch.step(actions := load("racer").act(turns))
        game.step(actions[0])
    assert (counted == sorted(counted), set(counted)) == (True, {0, 1, 2})


class Nones:
    def act(self, turns):
        return [None] * len(turns)


class ArrayOfNones:
    def act(self, turns):
        return np.full(len(turns), None)


@pytest.mark.parametrize("agent", [Nones, ArrayOfNones])
def test_a_member_that_gives_no_move_fares_as_it_does_alone(agent):
    how = {"field": "racer", "games": 4, "preset": "tiny", "workers": 1, "on_illegal": "random"}
    alone, mixed = (
        tournament({"it": each}, **how).summary["agents"][0] for each in (agent, mixture([agent]))
    )
    assert mixed["illegal_rate"] == alone["illegal_rate"] > 0

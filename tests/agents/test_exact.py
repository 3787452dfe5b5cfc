"""True exploitability, and the agent `nash`."""

import json

import numpy as np
import pytest

from dackel_agents import Turns, exploitability, load, tournament
from dackel_agents._solver import limits, nash
from dackel_agents._solver.sequence_form import games_of
from dackel_env import Action, Batch, DackelError, Options
from dackel_train import train
from playing import FIXTURES

pytestmark = pytest.mark.usefixtures("nash_cache")

HAZY = {"hand": 40, "focus": 70, "glance": 20, "slip": 30}
ODD_GAMES = [
    {"preset": "tiny", "memory": ["perfect", HAZY], "looks": (2, 3), "specials": (1, 2, 3)},
    {"preset": "small", "hand_size": 2, "dice": 3, "dice_faces": [[0, 0, 1], [2], [1, 2]]},
    {"preset": "tiny", "hand_size": 9, "goal": 2, "max_rounds": 1, "reward": "shaped"},
    {"preset": "tiny", "memory": [HAZY | {"hand": 0, "glance": 0}, HAZY | {"focus": 100}]},
]


class OnlyActs:
    def __init__(self, name="trusting"):
        self.act = load(name).act


class Answers:
    has_memory = False

    def __init__(self, probabilities):
        self.probabilities = probabilities


def play(agent, games, **options):
    """The start player's rewards in the engine's own games, and all that the agent was shown."""
    batch = Batch(games, autoreset=False, **options)
    step, earned, shown = batch.reset(0), 0, []
    start = step.seat
    while (moving := step.seat >= 0).any():
        seen = step.observation[moving], step.action_mask[moving]
        actions = np.zeros(games, int)
        actions[moving] = agent.act(Turns(*seen, step.uniform[moving], options=batch.options))
        shown.append(np.hstack(seen))
        step = batch.step(actions)
        earned += step.rewards[np.arange(games), start]
    return earned, np.concatenate(shown)


@pytest.mark.parametrize(
    ("preset", "states", "value", "of_random", "of_trusting"),
    [("tiny", 312, 0.1853, 0.61692, 0.23576), ("small", 52150, 0.1701, 0.61759, 0.18342)],
)
def test_the_figures_of_a_separate_model(preset, states, value, of_random, of_trusting):
    random, trusting, solved = (
        exploitability(name, preset=preset) for name in ("random", "trusting", "nash")
    )
    assert (random.information_states, random.error) == (states, 0)
    assert random.exploitability == random.nash_conv / 2 == pytest.approx(of_random, abs=5e-6)
    assert trusting.exploitability == pytest.approx(of_trusting, abs=5e-6)
    assert 0 <= solved.exploitability <= 1e-4
    assert solved.value == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("options", [{"preset": "tiny"}, *ODD_GAMES], ids=str)
def test_the_agent_is_shown_the_engines_observations(options):
    asked = set()

    def note(turns):
        asked.update(map(bytes, np.hstack([turns.observation, turns.action_mask])))
        return load("random").probabilities(turns)

    exploitability(Answers(note), **options)
    played = set(map(bytes, play(load("random"), 40_000, **options)[1]))
    assert played <= asked
    assert len(played) > 0.7 * len(asked)


@pytest.mark.parametrize("name", ["trusting", "nash"])
@pytest.mark.parametrize("options", [{"preset": "small"}, *ODD_GAMES], ids=str)
def test_an_agent_earns_its_value_in_the_engine(name, options):
    earned, _ = play(load(name), 60_000, **options)
    interval = 3 * earned.std() / np.sqrt(len(earned))
    assert earned.mean() == pytest.approx(exploitability(name, **options).value, abs=interval)


def test_nobody_beats_nash_in_a_tournament():
    summary = tournament(["racer", "bayes"], field="nash", games=4000, preset="small").summary
    assert summary["failures"] == []
    assert [agent["ci95"][0] < 0.5 for agent in summary["agents"]] == [True, True]


@pytest.mark.parametrize("name", ["random", "trusting", "nash"])
@pytest.mark.parametrize("samples", [8, None])
def test_the_stated_error_covers_an_agent_that_only_acts(name, samples):
    true = exploitability(name, preset="tiny").exploitability
    found = exploitability(OnlyActs(name), preset="tiny", samples=samples)
    assert abs(found.exploitability - true) <= found.error < (0.2 if samples else 0.01)


def test_an_agent_without_chance_is_measured_exactly():
    found = exploitability(OnlyActs("racer"), preset="tiny")
    assert found.nash_conv == pytest.approx(exploitability("racer", preset="tiny").nash_conv)


def test_a_greedy_agent_is_judged_by_its_likeliest_action():
    class FirstLegal:
        def act(self, turns):
            return turns.action_mask.argmax(1)

    agent = Answers(load("random").probabilities)
    agent.greedy = True
    expected = exploitability(FirstLegal, preset="tiny").nash_conv
    assert exploitability(agent, preset="tiny").nash_conv == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"preset": None}, r"two seats, but num_players is 3; and one round \(goal=17 and m"),
        ({"goal": 3}, r"one round \(goal=4\), but goal is 3"),
        ({"goal": 1, "max_rounds": 1}, r"can be won \(goal=4\), but goal is 1.*at least 2 cards"),
        ({"looks": None}, "fixed looks"),
        ({"glimpse": True}, "glimpse is true"),
        ({"animals": 5, "hand_size": 5, "dice": 5}, r"up to [\d,]{11,} information states.*GB"),
        ({"animals": 9, "hand_size": 10, "dice": 15, "max_rounds": 1}, "too large"),
        ({"animals": 7, "hand_size": 1, "dice": 12}, "too large"),
    ],
)
def test_other_games_are_refused(options, reason):
    with pytest.raises(DackelError, match=reason):
        exploitability("random", **{"preset": "tiny"} | options)


@pytest.mark.parametrize("more", [{}, {"memory": HAZY}, {"hand_size": 4, "dice": 1}], ids=str)
def test_the_size_is_counted_rightly_in_advance(more):
    options = Options(**{"preset": "small", "dice": 2} | more)
    assert limits._size(options)[0] == games_of(options)[0].information_states
    assert limits._size(Options(preset="large"))[0] == 11_134_620


def test_an_agent_with_a_memory_is_refused_whether_it_says_so_or_not():
    class PassesOnItsSecondTurn:
        def act(self, turns):
            return np.where(turns.first, turns.action_mask.argmax(1), Action.PASS)

    declares = Answers(load("random").probabilities)
    declares.has_memory = True
    for agent in (declares, PassesOnItsSecondTurn):
        with pytest.raises(DackelError, match="has a memory"):
            exploitability(agent, preset="tiny")


def test_own_random_numbers_could_hide_a_memory_unless_the_agent_says_that_it_has_none():
    class OwnChance:
        rng = np.random.default_rng(0)

        def act(self, turns):
            return (self.rng.random(turns.action_mask.shape) * turns.action_mask).argmax(1)

    with pytest.raises(DackelError, match="cannot be told whether it has a memory"):
        exploitability(OwnChance, preset="tiny")
    OwnChance.has_memory = False
    found = exploitability(OwnChance, preset="tiny")
    assert abs(found.exploitability - 0.61692) < found.error < 0.02


def test_the_advice_for_a_longer_game_leads_to_one_that_can_be_won():
    game = {"num_players": 2, "animals": 9, "hand_size": 1, "dice": 2, "looks": (1, 1)}
    with pytest.raises(DackelError, match=r"\(goal=17 and max_rounds=1\)"):
        exploitability("random", **game)
    with pytest.raises(DackelError, match="a game that can be won"):
        exploitability("random", **game, max_rounds=1)
    found = exploitability("random", **game, max_rounds=1, goal=17)
    assert found.exploitability == pytest.approx(0.10494, abs=5e-6)


def changed_act(name, change):
    class Changed(type(load(name))):
        def act(self, turns):
            return change(super().act(turns), turns)

    return Changed


def test_a_subclass_is_judged_by_what_it_plays():
    passer = changed_act("racer", lambda actions, _: np.full_like(actions, Action.PASS))
    with pytest.warns(UserWarning, match="act is measured"):
        assert exploitability(passer, preset="tiny").exploitability == pytest.approx(
            0.876, abs=1e-3
        )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("random", lambda actions, turns: np.where(turns.uniform < 0.04, Action.PASS, actions)),
        ("nash", lambda _, turns: load("nash").probabilities(turns).argmax(1)),
        ("racer", lambda actions, turns: np.where(turns.view["hand"][:, 0] > 1, 0, actions)),
    ],
)
def test_a_slight_change_to_act_is_noticed(name, change):
    with pytest.warns(UserWarning, match="act is measured"):
        exploitability(changed_act(name, change), preset="tiny", samples=8)


@pytest.mark.parametrize("name", ["random", "trusting", "nash"])
def test_an_own_agent_that_acts_as_it_says_is_measured_exactly(name):
    same = changed_act(name, lambda actions, _: actions)
    assert exploitability(same, preset="small") == exploitability(name, preset="small")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda turns: turns.action_mask[:, :9], r"must have shape \(\d+, 23\)"),
        (lambda turns: turns.action_mask * np.nan, "NaN"),
        (lambda turns: turns.action_mask * 1.0, "a row must sum to 1, not 3"),
        (lambda turns: np.full((len(turns), 23), 1 / 23), "legal actions must sum to 1"),
    ],
)
def test_wrong_probabilities_are_named(answer, reason):
    with pytest.raises(DackelError, match=reason):
        exploitability(Answers(answer), preset="tiny")


def test_what_is_no_agent_or_plays_illegally_is_named():
    class Stops:
        def act(self, turns):
            return np.full(len(turns), Action.STOP)

    with pytest.raises(DackelError, match=r"STOP \(22\) is illegal"):
        exploitability(Stops, preset="tiny")
    with pytest.raises(DackelError, match="a class or a factory, not 7"):
        exploitability(7, preset="tiny")


def test_a_solution_is_kept_and_may_be_lost(nash_cache, monkeypatch):
    solved, solve = [], nash.solve
    monkeypatch.setattr(nash, "solve", lambda *given: solved.append(1) or solve(*given))
    first = exploitability("nash", preset="tiny")
    [path] = nash_cache.iterdir()
    whole = path.read_bytes()
    flipped = whole[:300] + bytes([whole[300] ^ 1]) + whole[301:]
    for times, content in enumerate((whole, b"", whole[:-40], flipped), 1):
        path.write_bytes(content)
        assert (exploitability("nash", preset="tiny"), len(solved)) == (first, times)
    path.unlink()
    nash_cache.rmdir()
    nash_cache.write_text("a file, where the folder should be")
    assert exploitability("nash", preset="tiny") == first


def test_nash_follows_its_tolerance_and_the_game():
    agent = load("nash,tolerance=1e-6")
    for options in ({"preset": "tiny"}, ODD_GAMES[0]):
        assert exploitability(agent, **options).exploitability < 1.1e-6
    with pytest.raises(DackelError, match="tolerance must be from"):
        load("nash", tolerance=0)


def test_nash_needs_the_options_of_its_game():
    step = Batch(1, preset="small").reset(0)
    for options, reason in ((None, "give Turns the options"), (Options(preset="tiny"), "row 0")):
        with pytest.raises(DackelError, match=reason):
            load("nash").act(Turns(step.observation, step.action_mask, [0.5], options=options))


def test_the_command_prints_a_sentence_or_json(dackel):
    command = "exploit", "trusting", "--exact", "--set", "env.preset=tiny"
    status, out, _ = dackel(*command)
    assert (status, "is 0.23576, over 312 information states" in out) == (0, True)
    result = json.loads(dackel(*command, "--json", "--set", "env.dice=3")[1])
    assert result["options"] == {"num_players": 2, "preset": "tiny", "dice": 3}
    expected = exploitability("trusting", **result["options"])
    assert result["exploitability"] == expected.exploitability


def test_the_command_meets_a_network_in_the_game_that_it_learned(dackel, tiny):
    train(tiny | {"steps": 500, "env": {"preset": "tiny", "dice": 3}}, "run")
    result = json.loads(dackel("exploit", "run", "--exact", "--json")[1])
    assert result["exploitability"] == exploitability("run", preset="tiny", dice=3).exploitability


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("racer --set env.looks=null", 2, "need fixed looks"),
        ("racer --set steps=5", 2, "takes env.KEY, and not steps"),
        ("racer --games 5", 2, "neither --out nor --games"),
        ("champion-glimpse", 2, "has a memory"),
        ("mine.py:Mine", 1, "the agent: ZeroDivisionError"),
    ],
)
def test_the_command_names_what_is_wrong(dackel, tmp_path, words, status, reason):
    (tmp_path / "mine.py").write_text("class Mine:\n    def act(self, turns):\n        1 / 0\n")
    ended, out, err = dackel("exploit", "--exact", "--set", "env.preset=tiny", *words.split())
    assert (ended, out, reason in err) == (status, "", True)


def test_the_solver_refuses_an_option_that_it_does_not_know():
    class WithNewRule(Options):
        double_stakes: bool = False

    limits.require_exact(WithNewRule(preset="tiny"))
    with pytest.raises(DackelError, match="double_stakes at its default"):
        limits.require_exact(WithNewRule(preset="tiny", double_stakes=True))


def test_a_network_is_measured_in_the_game_that_it_learned():
    run = FIXTURES / "stored" / "1cb1a91" / "rnad-run"
    assert exploitability(run) == exploitability(run, preset="tiny")

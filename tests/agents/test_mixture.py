"""Mixtures, and the best responses to them."""

import json
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from dackel_agents import SoloEnv, exploitability, load, mixture, tournament, transitions
from dackel_agents._roster.spec import Spec
from dackel_env import Action, Batch, DackelError
from dackel_train import train
from playing import AGENTS

HAZY = {"hand": 40, "focus": 70, "glance": 20, "slip": 30}


class Passer:
    has_memory = False

    def act(self, turns):
        return np.full(len(turns), Action.PASS)


class Layer(Passer):
    def act(self, turns):
        return turns.action_mask.argmax(1)


def played(agents, games, **options):
    (batch := Batch(games, autoreset=False, **options)).reset(0)
    return list(transitions(batch, agents))


def test_each_seat_draws_a_member_for_a_whole_game_and_gives_it_fresh_chance():
    asked = {}

    class Noting:
        def __init__(self, name):
            self.name, self.first_numbers = name, []

        def act(self, turns):
            for slot in turns.slot:
                assert asked.setdefault(slot, self.name) == self.name
            self.first_numbers += turns.uniform[turns.first].tolist()
            return turns.action_mask.argmax(1)

    rare, common = Noting("rare"), Noting("common")
    played([mixture({rare: 1, common: 3, "racer": 0})] * 2, 4000, preset="small")
    tables = Counter((asked[game], asked[game + 4000]) for game in range(4000))
    assert tables["rare", "rare"] == pytest.approx(4000 / 16, rel=0.2)
    assert tables["rare", "common"] == pytest.approx(4000 * 3 / 16, rel=0.1)
    for member in (rare, common):
        assert np.quantile(member.first_numbers, [0.1, 0.9]) == pytest.approx([0.1, 0.9], abs=0.03)


@pytest.mark.parametrize("options", [{}, {"memory": ["perfect", HAZY]}], ids=str)
def test_the_best_response_to_a_mixture_earns_the_computed_value_in_the_engine(options):
    mixed = mixture({Passer: 1, Layer: 1, mixture(["racer", "random"]): 2})
    found = exploitability(mixed, preset="small", **options)
    result = tournament(
        [found.best_response], field=mixed, games=60_000, preset="small", **options
    ).summary["agents"][0]
    low, high = 2 * np.array(result["ci95"]) - 1
    assert low < found.exploitability < high < low + 0.02


def test_a_mixture_is_not_its_members_mean_policy():
    class Mean(Passer):
        act = None

        def probabilities(self, turns):
            return sum(np.eye(23)[each().act(turns)] for each in (Passer, Layer)) / 2

    mixed, mean = (
        exploitability(each, preset="small") for each in (mixture([Passer, Layer]), Mean)
    )
    assert abs(mixed.exploitability - mean.exploitability) > 0.05
    assert exploitability("mixture,racer,racer=2", preset="small").exploitability == pytest.approx(
        0.17470, abs=5e-6
    )
    assert json.loads(json.dumps(asdict(mixed)))["value"] == mixed.value


def test_an_exactly_measured_agent_gets_the_history_that_it_gets_in_play():
    def histories(run):
        found = {}

        class Noting(Passer):
            def act(self, turns):
                for seen, moves in zip(turns.observation, turns.history, strict=True):
                    found[seen.tobytes()] = moves[moves[:, 0] >= 0].tolist()
                return load("random").act(turns)

        run(Noting)
        return found

    game = {"preset": "tiny", "hand_size": 3}
    in_play = histories(lambda agent: played([agent, agent], 2000, **game))
    assert in_play.items() <= histories(lambda it: exploitability(it, samples=8, **game)).items()
    assert [1, Action.PASS] in max(in_play.values(), key=lambda moves: [1, Action.PASS] in moves)


def test_a_mixture_is_the_same_agent_as_its_spec():
    text = f"mixture, racer, [champion,greedy=true]=2.5, {AGENTS}:Passer=.5, [mixture,random]=1"
    members = {
        "racer": 1,
        "champion,greedy=true": 2.5,
        f"{AGENTS}:Passer": 0.5,
        "mixture,random": 1,
    }
    assert Spec.parse(str(Spec.parse(text))) == Spec.parse(text) == Spec.parse(mixture(members))
    first, second = (
        tournament({"it": each}, field="racer", games=20, goal=15).games.tobytes()
        for each in (text, mixture(members))
    )
    assert first == second
    assert SoloEnv(opponents=mixture(["champion-glimpse", "racer"])).options.glimpse
    assert SoloEnv(opponents="mixture,racer,memory=hazy").options.memory[1:] == ("hazy", "hazy")


def test_a_mixture_is_a_field_and_an_opponent_in_training(dackel, tiny, tmp_path):
    words = "racer", "--field", "mixture,random=1,trusting=2", "--games", 30, "--json"
    assert json.loads(dackel("tournament", *words)[1])["agents"][0]["games"] == 30
    for place, opponent in enumerate(["mixture,racer,trusting", mixture(["racer", "trusting"])]):
        train(tiny | {"steps": 500, "opponents": [opponent]}, f"run-{place}")
    first, second = (path.read_text() for path in tmp_path.glob("run-*/config.yaml"))
    assert "mixture,racer=1,trusting=1" in first == second


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("mixture", "names its members"),
        ("mixture,racer=0", "at least one above 0"),
        ("mixture,racer=-1,bayes=2", "weights of 0 or more"),
        ("mixture,champion,greedy=true", "stands in brackets"),
        ("mixture,[racer=1", "do not pair up"),
        ("mixture,[racer,memory=sharp]", "memory= sets the memory of an agent's seat"),
        ("mixture,racr", "did you mean 'racer'"),
    ],
)
def test_a_wrong_mixture_is_named(given, message):
    with pytest.raises(DackelError, match=message):
        load(given)

"""A network plays the game that it was trained on, and is named in a warning in any other."""

import random
import warnings

import pytest

import dackel_env
from dackel_agents import SoloEnv, load, review, tournament
from dackel_agents._neural.checkpoint import SHIPPED, read_checkpoint, save_checkpoint
from dackel_agents._play.lineup import Opponent, line_up
from dackel_env import DackelError, Options
from dackel_train._config.completion import completed
from dackel_train._config.reader import Draft

# Only these leave the game as it is for a player. Every other field, a new one too, is tested.
NOT_THE_GAME = {"reward": "shaped", "max_rounds": 7}
RATES = {"hand": 90, "focus": 20, "glance": 10, "slip": 1}
# Each field takes one of these that it accepts. A field that accepts none needs a new entry.
VALUES = [True, False, *range(2, 9), "hazy", "small", RATES, (2, 3), (1, 0, 2)]
VALUES += [Options().dice_faces[::-1]]


def another_value(key):
    for value in random.Random(key).sample(VALUES, len(VALUES)):
        try:
            if getattr(Options(**{key: value}), key) != getattr(Options(), key):
                return value
        except DackelError:
            continue
    raise AssertionError(f"add a value for {key} to VALUES")


@pytest.fixture
def network_for(tmp_path):
    stored = read_checkpoint(SHIPPED["champion-2"].read_bytes(), "champion-2")

    def save(name="mine", mix=None, **options):
        path, config = tmp_path / f"{name}.safetensors", {"env": options, "mix": mix or {}}
        save_checkpoint(
            path, stored._replace(options=Options(**options), training={"config": config})
        )
        return str(path)

    return save


def warnings_in_gymnasium(opponents, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        game = SoloEnv(opponents=opponents, **options)
        game.reset(seed=0)
        for _ in range(12):
            if any(game.step(game.action_masks().argmax())[2:4]):
                break
    return sorted({str(each.message) for each in caught})


def summary_of(agent, **options):
    with warnings.catch_warnings(action="ignore"):
        return tournament({"mine": agent}, field="trusting", games=1, **options).summary


@pytest.mark.parametrize("key", sorted(Options.model_fields.keys() - NOT_THE_GAME.keys()))
def test_a_network_plays_its_own_game_and_is_named_in_any_other(network_for, key):
    trained = Options(**{key: another_value(key)})
    network = network_for(**{key: another_value(key)})
    for agent in (network, load(network), f"search,base={network}", f"mixture,racer,{network}"):
        assert SoloEnv(opponents=agent).options.model_dump() == trained.model_dump()
    assert line_up([Opponent.of(network)], Options()).options.model_dump() == trained.model_dump()
    for role in ({"opponents": network}, {"init": network}, {"evaluation": {"opponent": network}}):
        assert completed(Draft.read({"steps": 1} | role)).env.model_dump() == trained.model_dump()
    assert warnings_in_gymnasium(network) == []
    summary = summary_of(network, max_rounds=1)
    assert summary["settings"]["env"] == trained.model_dump(mode="json") | {"max_rounds": 1}
    assert not any("trained with" in each for each in summary["warnings"])

    printed = Options().model_dump() | {"max_rounds": 1}
    named = f"it was trained with env.{'animals' if key == 'preset' else key}="
    assert any(f"mine: {named}" in each for each in summary_of(network, **printed)["warnings"])
    said = warnings_in_gymnasium(network, **printed)
    assert any(f"mine.safetensors: {named}" in each for each in said)


def test_rewards_and_the_limit_of_rounds_are_not_taken_from_a_network(network_for):
    network = network_for(**NOT_THE_GAME)
    assert SoloEnv(opponents=network).options == Options()
    assert warnings_in_gymnasium(network) == []


@pytest.mark.parametrize("name", ["champion", "champion-2"])
def test_the_shipped_networks_know_the_printed_game(name):
    assert SoloEnv(opponents=name).options == Options()
    for seats, memory in zip((2, 3, 4, 5), ("perfect", "sharp", "average", "hazy"), strict=True):
        assert load(name).misfits(Options(num_players=seats, memory=memory)) == []
    assert load(name).misfits(Options(num_players=2, goal=4)) != []


def test_a_network_knows_each_value_of_its_mix(network_for):
    mix = {"num_players": {4: 1, 5: 1, 3: 0}, "memory": {"hand=90 focus=20 glance=10 slip=1": 1}}
    network = network_for(mix=mix, num_players=4)
    assert SoloEnv(opponents=network).options == Options(num_players=4, memory=RATES)
    assert warnings_in_gymnasium(network, num_players=5) == []
    fixed_goal = network_for("fixed", mix=mix, num_players=4, goal=4)
    assert SoloEnv(opponents=fixed_goal, num_players=5).options.goal == 4


def test_only_its_own_seats_memory_makes_another_game_for_a_network(network_for):
    network = network_for(num_players=2)
    assert warnings_in_gymnasium(network, num_players=2, memory=["hazy", "average"]) == []
    (said,) = warnings_in_gymnasium(f"{network},memory=hazy")
    assert said.endswith('trained with env.memory="average", and plays with "hazy"')


def test_options_that_depend_on_each_other_are_taken_together(network_for):
    own = {"num_players": 2, "memory": ["sharp", "hazy"], "looks": (6, 7), "max_look": 7}
    network = network_for(**own)
    assert SoloEnv(opponents=network).options == Options(**own)
    # What the user's options rule out is left open, and named.
    assert SoloEnv(opponents=network, max_look=3, num_players=3).options == Options(max_look=3)
    assert len(warnings_in_gymnasium(network, max_look=3, num_players=3)) == 4


def test_networks_of_different_games_are_refused_until_the_game_is_set(network_for):
    table = [network_for(looks=(3, 3)), "champion-2"]
    with pytest.raises(
        DackelError, match=r"env.looks: .*mine.* with \[3,3\], champion-2 with null"
    ):
        SoloEnv(opponents=table)
    (said,) = warnings_in_gymnasium(table, looks=(3, 3))
    assert said == "champion-2: it was trained with env.looks=null, and plays with [3,3]"


@pytest.mark.slow
def test_a_judge_is_named_in_a_game_that_it_was_not_trained_on(network_for):
    game = dackel_env.env(num_players=2, looks=(1, 1), max_rounds=1)
    game.reset(seed=0)
    game.step(dackel_env.Action.PASS)
    with pytest.warns(UserWarning, match=r"mine.*trained with env.looks=\[3,3\], and plays with"):
        review(game.record(), judge=network_for(num_players=2, looks=(3, 3)), worlds=2)


@pytest.mark.slow
def test_a_run_of_lay_or_pass_is_scored_in_its_own_game(dackel):
    small = "steps=200", "ppo.games=8", "ppo.rollout=32", "ppo.minibatch=64", "evaluation.games=2"
    settings = [word for each in small for word in ("--set", each)]
    assert dackel("train", "lay_or_pass", *settings, "--out", "run")[0] == 0
    env = summary_of("run")["settings"]["env"]
    assert (env["looks"], env["specials"], env["reward"]) == ([3, 3], [0, 0, 0], "win")

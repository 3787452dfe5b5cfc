"""A new run takes what its config leaves open from its mix and from the networks that it names."""

import functools

import pytest

from dackel_env import DackelError
from dackel_train import resume, train
from dackel_train._config.completion import completed
from dackel_train._config.reader import Draft
from dackel_train._experiments.exploit import _config_against
from dackel_train._runs.folder import RunFolder
from learning import outcome, stop_after
from playing import FIXTURES

TWO_SEATS = FIXTURES / "stored/0.2.0/sweep/ppo.entropy=0.01/seed-0"


def config_of(**keys):
    return completed(Draft.read({"steps": 1} | keys))


@pytest.mark.parametrize(
    ("mix", "seats", "memory"),
    [
        ({"num_players": [2]}, 2, "average"),
        ({"num_players": {2: 1, 5: 2}, "memory": ["hazy", "sharp"]}, 5, "hazy"),
        ({"num_players": {2: 9, 3: 1}, "memory": ["hazy", "average"]}, 3, "average"),
    ],
)
def test_a_run_is_scored_in_a_game_of_its_mix(mix, seats, memory):
    env = config_of(mix=mix).env
    assert (env.num_players, env.goal, env.memory) == (seats, seats, memory)


def test_a_game_outside_the_mix_is_scored_if_it_is_asked_for():
    with pytest.warns(UserWarning, match="env.num_players, which its mix never trains on"):
        assert config_of(mix={"num_players": [2]}, env={"num_players": 4}).env.num_players == 4


def test_exploit_meets_a_network_at_seats_of_its_mix(tiny, tmp_path, no_pictures):
    config = tiny | {"steps": 1, "env": {"num_players": 3, "goal": 15}, "mix": {"num_players": [4]}}
    with pytest.warns(UserWarning, match="never trains on"):
        folder = train(config, tmp_path)
    env = _config_against(str(folder), ["network.width=8"]).env
    assert (env.num_players, env.goal) == (4, 15)


@pytest.mark.parametrize("key", ["init", "opponents", "evaluation.opponent"])
def test_the_game_is_that_of_the_networks(key):
    def env_with(agent):
        return completed(Draft.read({"steps": 1}).override([f"{key}={agent}"])).env

    assert env_with("champion-glimpse").glimpse
    assert (env_with(TWO_SEATS).preset, env_with(TWO_SEATS).num_players) == ("tiny", 2)


def test_networks_of_different_games_need_the_key_to_be_set():
    with pytest.raises(DackelError, match=r"different values of env\.glimpse"):
        config_of(opponents=["champion", "champion-glimpse"])
    assert config_of(opponents=["champion", "champion-glimpse"], env={"glimpse": True}).env.glimpse


def test_init_supplies_the_networks_sizes():
    network = config_of(init="champion-2").network
    assert (network.width, network.animal_width) == (96, 32)
    assert config_of(init=FIXTURES / "stored/kinds/lstm.safetensors").network.kind == "lstm"
    with pytest.raises(DackelError, match=r"network\.width: init champion-2 was trained with 96"):
        config_of(init="champion-2", network={"width": 64})


class Nth:
    """Plays its first or its last legal action."""

    way = 1

    def __init__(self, turned=False):
        self.turned = turned

    def act(self, turns):
        last = 22 - turns.action_mask[:, ::-1].argmax(1)
        return last if self.turned != (self.way < 0) else turns.action_mask.argmax(1)


def test_a_class_or_factory_is_an_opponent_that_a_run_keeps(
    tiny, tmp_path, monkeypatch, no_pictures
):
    def losses(opponent, name, callback=None):
        config = tiny | {"steps": 400, "env": {"preset": "small"}, "opponents": opponent}
        return outcome(resume(train(config, tmp_path / name, callback=callback)))[1]

    first, last = losses({Nth: 2}, "first"), losses(functools.partial(Nth, turned=True), "last")
    stored = RunFolder(tmp_path / "last").config()
    assert list(map(str, stored.opponents)) == [f"{__name__}:Nth,turned=true"]
    monkeypatch.setattr(Nth, "way", -1)
    assert first != last == losses([Nth], "changed", stop_after(1, StopIteration))


@pytest.mark.parametrize(
    ("opponent", "message"),
    [
        (lambda: Nth(), "cannot keep <lambda>"),
        (functools.partial(Nth, turned={1}), "cannot keep the keywords of Nth"),
        (Nth(), "give the agent's class"),
    ],
)
def test_an_opponent_that_cannot_be_kept_is_refused_by_name(opponent, message):
    with pytest.raises(DackelError, match=f"opponents: .*{message}"):
        config_of(opponents=opponent)


@pytest.mark.parametrize("base", ["", "base=champion,"])
@pytest.mark.slow
def test_a_search_that_trusts_its_networks_is_trained_against(base, tiny, tmp_path, no_pictures):
    search = f"search,{base}opponents=champion-2,trust=true,budget=4"
    config = tiny | {"steps": 100, "opponents": search, "ppo": {"games": 4, "rollout": 16}}
    folder = RunFolder(train(config, tmp_path / "run", callback=stop_after(1, StopIteration)))
    assert not folder.is_finished()
    assert folder.config().opponents == config_of(opponents=search).opponents
    resume(folder.path)
    assert folder.is_finished()

"""A folder's parts are reused only for the agents that played them, whatever broke in between."""

import json
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from breaking import killed, out_of_space
from dackel_agents import TextAgent, load, tournament
from dackel_agents._evaluation.tournament import loop as playing
from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.entrants import Entrant
from dackel_agents._evaluation.tournament.storage import manifest as identity
from dackel_agents._evaluation.tournament.storage.parts import PartStore
from dackel_agents._roster.built_in import CLASSES
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError, read_records
from dackel_env._base.files import is_scratch, locked
from playing import FIXTURES

BRAIN = """
import dackel_agents, helper
class Mine:
    def __init__(self, path=None):
        self.act = dackel_agents.load(open(path).read() if path else {}).act
"""
DUEL = {"field": "trusting", "games": 100, "num_players": 2}
SHORT = {"games": 4, "batch_size": 2, "num_players": 2, "goal": 17, "max_rounds": 2}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("brain.py").write_text(BRAIN.format("helper.NAME"))
    Path("helper.py").write_text("NAME = 'random'")
    Path("w.pt").write_text("random")


@pytest.fixture
def played(monkeypatch):
    """For each part that is played from here on, the lowest agent in each of its games."""
    parts, play_part = [], playing.play_part

    def noting(part):
        parts.append(part.games.rows["agent"].min(1).tolist())
        return play_part(part)

    monkeypatch.setattr(playing, "play_part", noting)
    return parts


def share(*agents, **how):
    return tournament(agents, **DUEL | how).summary["agents"][0]["win_share"]


def outputs(folder):
    """All files but the parts, without the times."""
    files = {p.name: p.read_bytes() for p in folder.iterdir() if p.is_file() and not is_scratch(p)}
    results = json.loads(files["results.json"]) | {"timing": None}
    return files | {
        "results.json": results,
        "report.html": files["report.html"].endswith(b"</html>"),
    }


@pytest.mark.parametrize(
    ("spec", "file", "content"),
    [
        ("brain:Mine", "brain.py", BRAIN.format("'racer'")),
        ("brain.py:Mine", "helper.py", "NAME = 'racer'"),
        ("brain.py:Mine,path=w.pt", "w.pt", "racer"),
    ],
    ids=["a module", "what it imports", "a keyword's file"],
)
def test_an_edited_agent_never_keeps_its_old_result(spec, file, content, capsys):
    assert share(spec, out="t") == share(spec, out="t") < 0.05
    assert "Reusing 100 of 100 games from t" in capsys.readouterr().err
    Path(file).write_text(content)
    with pytest.raises(DackelError, match=rf"have changed since: .*{file}\)"):
        share(spec, out="t")
    assert share(spec, out="u") > 0.6


def test_a_class_keeps_its_games_only_while_it_repeats_its_moves(capsys, played):
    def mine():
        return load(name)

    name = "random"
    assert share(mine, "racer", out="t") == share(mine, "racer", out="t") < 0.05
    before, name = Path("t/results.json").read_bytes(), "racer"
    assert share(mine, "racer", out="t") > 0.6
    assert "mine has changed (its moves)" in capsys.readouterr().err
    assert [Counter(part) for part in played] == [{0: 100, 1: 100}, {0: 100}]
    assert Path("t/earlier-1/results.json").read_bytes() == before
    ((_, (earlier, _)),) = PartStore(Path("t/earlier-1/parts")).parts()
    assert earlier.rows["agent"].min(1).tolist() == [0] * 100


def test_a_checkpoint_that_an_agent_finds_by_itself_is_noticed_by_its_moves():
    Path("inner").mkdir()
    file = shutil.copy(FIXTURES / "stored/mlp.safetensors", "inner/checkpoint.safetensors")
    Path("helper.py").write_text("NAME = 'inner'")
    with warnings.catch_warnings(action="ignore"):
        assert share("brain.py:Mine", out="t") < 0.3
    shutil.copy(Spec.parse("champion").checkpoint, file)
    assert share("brain.py:Mine", out="t") == share("champion") > 0.6


NOISY = """
import dackel_agents, numpy, pathlib
chance = numpy.random.default_rng(0)
class Mine:
    def __init__(self):
        self.inner = dackel_agents.load(pathlib.Path("w.pt").read_text())
    def act(self, turns):
        turns.uniform = chance.random(len(turns))
        return self.inner.act(turns)
"""


def test_an_agent_with_a_chance_of_its_own_keeps_its_games_until_it_plays_otherwise(played):
    Path("brain.py").write_text(NOISY)
    assert share("brain.py:Mine", out="t") == share("brain.py:Mine", out="t") < 0.05
    assert len(played) == 1
    Path("w.pt").write_text("trusting")
    assert share("brain.py:Mine", out="t") > 0.3


def test_a_class_with_a_chance_of_its_own_cannot_be_told_and_plays_again(played, capsys):
    Path("w.pt").write_text("trusting")
    exec(NOISY, cell := {})
    for _ in range(2):
        share(cell["Mine"], out="t")
    assert len(played) == 2
    assert "Mine uses its own random numbers" in capsys.readouterr().err


def test_an_agent_that_breaks_down_in_the_check_fails_and_keeps_its_games(played):
    class Flaky:
        def act(self, turns):
            assert is_up
            return load("racer").act(turns)

    is_up = True
    expected, is_up = share(Flaky, out="t"), False
    assert tournament([Flaky], out="t", **DUEL).summary["failures"][0]["agent"] == "Flaky"
    is_up = True
    assert (share(Flaky, out="t"), len(played)) == (expected, 1)


def test_after_an_upgrade_only_the_built_in_agents_that_changed_play_again(monkeypatch, played):
    share("racer", "bayes", out="t")
    monkeypatch.setattr(identity, "release_digest", lambda: "another")
    monkeypatch.setitem(CLASSES, "bayes", CLASSES["random"])
    assert tournament(["racer", "bayes"], out="t", **DUEL).summary["agents"][1]["win_share"] < 0.05
    assert played[1:] == [[1] * 100]


@pytest.mark.parametrize(
    ("agents", "how"),
    [
        (["racer", "brain.py:Mine"], {"field": "trusting"}),
        (["racer", "bayes", "trusting,memory=sharp", "brain.py:Mine"], {"num_players": 2}),
        (["racer", lambda: load("trusting")], {"num_players": 4}),
    ],
    ids=["a field", "line-ups that take turns", "a line-up with equal rotations"],
)
def test_more_games_are_added_to_those_in_the_folder(agents, how, played):
    def play(games, out):
        return tournament(agents, games=games, out=out, goal=14, records=True, **how)

    whole, fewer = play(60, "whole"), play(25, "t")
    played.clear()
    assert play(60, "t").games.tobytes() == whole.games.tobytes()
    assert outputs(Path("t")) == outputs(Path("whole"))
    assert play(25, "t").games.tobytes() == fewer.games.tobytes()
    assert sum(map(len, played)) == len(whole.games) - len(fewer.games)


def test_records_can_be_asked_for_afterwards(played):
    tournament(["racer"], out="t", **DUEL)
    tournament(["racer"], out="t", records=True, **DUEL)
    assert (len([*read_records("t/records.jsonl")]), len(played)) == (100, 1)


def test_an_agent_that_failed_may_be_mended_and_the_others_parts_are_kept(played):
    Path("helper.py").write_text("NAME = 'racer'")
    Path("brain.py").write_text("class Mine:\n    def act(self, turns): return None")
    assert tournament(["racer", "brain.py:Mine"], out="t", **DUEL).summary["failures"]
    Path("brain.py").write_text(BRAIN.format("helper.NAME"))
    racer, mine = tournament(["racer", "brain.py:Mine"], out="t", **DUEL).summary["agents"]
    assert racer["win_share"] == mine["win_share"]
    assert [*map(Counter, played)] == [{0: 100, 1: 100}, {0: 100}, {1: 100}]


def test_a_mended_agent_plays_after_a_kill_at_any_write(tmp_path):
    def play(out=tmp_path / "t"):
        return tournament(["brain.py:Mine"], field="racer", out=out, **SHORT).games.tobytes()

    Path("brain.py").write_text(
        "from dackel_agents import load\nbuilt = []\nclass Mine:\n    def __init__(self):\n"
        "        built.append(1)\n        self.act = load('racer').act if len(built) < 3 else None"
    )
    assert (play(), len([*tmp_path.glob("t/parts/*.npz")])) == (b"", 2)
    Path("brain.py").write_text(BRAIN.format("helper.NAME"))
    unbroken = play(None)
    for where in killed(play, tmp_path / "t"):
        assert play() == unbroken, where


def test_a_checkpoint_that_is_replaced_in_mid_tournament_plays_as_it_was(monkeypatch):
    Path("run").mkdir()
    file = shutil.copy(Spec.parse("champion").checkpoint, "run/checkpoint.safetensors")
    how, play_part = {"games": 20, "batch_size": 2, "goal": 2}, playing.play_part
    expected = tournament(["run"], **DUEL | how).games

    def replacing(part):
        shutil.copy(FIXTURES / "stored/mlp.safetensors", file)
        return play_part(part)

    monkeypatch.setattr(playing, "play_part", replacing)
    assert tournament(["run"], out="t", **DUEL | how).games.tobytes() == expected.tobytes()
    with pytest.raises(DackelError, match=r"have changed since: run \(weights\)"):
        tournament(["run"], out="t", **DUEL | how)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("run", "elsewhere/checkpoint.safetensors"),
        ("mine=run,memory=hazy", "renamed=champion,memory=hazy"),
        ("search,base=run,budget=2", "search,budget=2,base=elsewhere"),
        ("brain.py:Mine,path=w.pt", "elsewhere/brain.py:Mine,path=elsewhere/w.pt"),
    ],
)
def test_a_folder_goes_on_with_its_agent_under_another_path(before, now, played):
    Path("run").mkdir()
    shutil.copy(Spec.parse("champion").checkpoint, "run/checkpoint.safetensors")
    first = tournament([before], field="racer", out="t", **SHORT).games
    Path("run").rename("elsewhere")
    for file in ("brain.py", "helper.py", "w.pt"):
        Path(file).rename(Path("elsewhere", file))
    Path("t").rename("moved")
    played.clear()
    longer = tournament([now], field="racer", out="moved", **SHORT | {"games": 6}).games
    assert (longer[:4].tobytes(), played) == (first.tobytes(), [[0, 0]])


def test_a_folder_of_version_2_goes_on_with_its_checkpoint_under_another_path(played):
    shutil.copytree(FIXTURES / "stored/0.2.0/field-tournament", "t")
    shutil.copy(Spec.parse("champion-2").checkpoint, "copy.safetensors")
    how = {"field": "trusting", "games": 6, "seed": 3, "num_players": 3, "goal": 14, "out": "t"}
    with pytest.raises(DackelError, match=r"have changed since: champion \(weights\)"):
        tournament(["racer", "champion"], **how)
    with warnings.catch_warnings(action="ignore"):
        assert len(tournament(["racer", "copy.safetensors"], **how).games) == 12
    assert played == []


def test_a_language_model_never_gets_the_games_of_the_agent_that_had_its_place():
    how = {"field": "racer", "games": 2, "preset": "small", "on_illegal": "random", "out": "t"}
    tournament({"mine": lambda: load("racer")}, **how)
    result = tournament({"mine": lambda: TextAgent(lambda _: "?", model="dumb")}, **how)
    assert result.summary["agents"][0]["illegal_rate"] > 0


def test_an_agent_that_says_it_is_paid_is_not_asked_to_repeat_its_moves(played):
    Path("paid.py").write_text(
        "import dackel_agents\nclass Paid:\n    is_paid = True\n    def act(self, turns):\n"
        "        return dackel_agents.load(open('w.pt').read()).act(turns)"
    )
    first = share("paid.py:Paid", out="t")
    Path("w.pt").unlink()
    assert (share("paid.py:Paid", out="t"), len(played)) == (first, 1)


def test_a_language_models_default_folder_has_the_name_that_release_3_gave_it():
    text = "llm,url=http://127.0.0.1:47613/v1,model=x,temperature=0.70,patience=0.01,memory=hazy"
    config = TournamentConfig(agents={"m": text}, field="racer", env={"preset": "small"})
    entrants = [
        Entrant(each.name, each.spec, PinnedAgent.of(each.spec, has_seat=True))
        for each in (*config.agents, config.field)
    ]
    manifest = identity.Manifest.of(config, entrants)
    assert manifest.default_folder(entrants) == Path("runs/tournament-e54ea3a9")


def test_entrants_with_a_helper_each_play_their_own():
    for who, name in (("alice", "random"), ("bob", "racer")):
        Path(who).mkdir()
        shutil.copy("brain.py", who)
        Path(who, "helper.py").write_text(f"NAME = {name!r}")
    result = tournament(["alice/brain.py:Mine", "bob/brain.py:Mine"], **DUEL)
    assert result.games.tobytes() == tournament(["random", "racer"], **DUEL).games.tobytes()


def test_a_part_with_a_flipped_byte_is_never_believed(played):
    expected = tournament(["racer", "trusting"], out="t", **SHORT).games
    part = min(Path("t/parts").iterdir())
    whole = part.read_bytes()
    for place in np.random.default_rng(0).choice(len(whole), 12, replace=False):
        part.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        again = tournament(["racer", "trusting"], out="t", **SHORT).games
        assert again.tobytes() == expected.tobytes()
    assert {*map(len, played)} == {2}
    assert len(played) > 8


@pytest.mark.parametrize("breaking", [killed, out_of_space])
@pytest.mark.parametrize("start", ["new", pytest.param("stale", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_tournament_goes_on_after_a_break_at_any_write(breaking, start, tmp_path):
    def play(out=tmp_path / "t"):
        return tournament(["racer", {"mine": lambda: load(name)}], out=out, records=True, **SHORT)

    def is_whole():
        return outputs(tmp_path / "t") == unbroken

    name = "random"
    if start == "stale":
        play()
    name = "trusting"
    games, unbroken = play(tmp_path / "whole").games, outputs(tmp_path / "whole")
    for where in breaking(play, tmp_path / "t"):
        if start == "new" and (tmp_path / "t/results.json").exists():
            assert is_whole(), where
        assert play().games.tobytes() == games.tobytes(), where
        assert is_whole(), where


@pytest.mark.parametrize("breaking", [killed, out_of_space])
@pytest.mark.slow
def test_no_finished_part_is_played_twice_after_a_break(breaking, tmp_path, played):
    def play():
        return tournament(["racer", "brain.py:Mine"], out=tmp_path / "t", **SHORT).games.tobytes()

    unbroken = tournament(["racer", "brain.py:Mine"], **SHORT).games.tobytes()
    for where in breaking(play, tmp_path / "t"):
        kept = len([*tmp_path.glob("t/parts/*.npz")])
        played.clear()
        assert (play(), len(played)) == (unbroken, 2 - kept), where


def test_a_second_command_in_a_folder_is_refused(dackel):
    with locked(Path("t")):
        status, _, err = dackel("tournament", "racer", "--games", 3, "--out", "t")
    assert (status, err) == (2, "Error: another process is working in t\n")


def test_the_games_of_an_agent_that_failed_are_kept_as_records():
    class Tiring:
        calls = 0

        def act(self, turns):
            Tiring.calls += 1
            return load("racer").act(turns) if Tiring.calls < 30 else [99] * len(turns)

    result = tournament([Tiring, "racer"], out="t", records=True, **DUEL)
    assert [failure["agent"] for failure in result.summary["failures"]] == ["Tiring"]
    left_out = [*read_records("t/records-left-out.jsonl")]
    assert {frozenset(record.agents) for record in left_out} == {frozenset(["Tiring", "trusting"])}
    assert len([*left_out[0].replay()]) > 9
    assert len([*read_records("t/records.jsonl")]) == 100

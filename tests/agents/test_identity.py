"""An agent is known by its spec, the content of its files and its moves, and never by a path."""

import json
import shutil
from pathlib import Path

import pytest

from dackel_agents._code.hooks import Hook
from dackel_agents._roster.identity import Comparison, Identity, Replay, compare
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError, Options
from playing import FIXTURES

# It plays as `racer`, and from some round on as the agent in a file that its spec does not name.
AGENT = """
import pathlib, numpy, dackel_agents
class Mine:
    def __init__(self, path=None, noisy=False, late=3):
        self.early, self.noisy, self.late = dackel_agents.load("racer"), noisy, late
        self.then = dackel_agents.load(pathlib.Path("hidden.txt").read_text())
    def act(self, turns):
        if self.noisy:
            turns.uniform = RANDOM.random(len(turns))
        return numpy.where(turns.round < self.late, self.early.act(turns), self.then.act(turns))
RANDOM = numpy.random.default_rng(0)
"""
LLM = "llm,model=m,url=http://127.0.0.1:9/v1"
SAME, DUEL = Comparison([]), Options(num_players=2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hidden.txt").write_text("racer")
    for folder, code, data in (("a", "mine.py", "w.pt"), ("b", "renamed.py", "other.pt")):
        Path(folder).mkdir()
        Path(folder, code).write_text(AGENT)
        Path(folder, data).write_text("weights")
        shutil.copy(Spec.parse("champion").checkpoint, f"{folder}/checkpoint.safetensors")
    shutil.copy(FIXTURES / "stored/mlp.safetensors", "mlp.safetensors")


def pin(text):
    return PinnedAgent.of(Spec.parse(text), has_seat=True)


def stored(identity):
    return Identity.from_json(json.loads(json.dumps(identity.to_json())))


def identity(text):
    return stored(Identity.of(pin(text), text))


def as_release_3_stored_it(text):
    return Identity.from_json({"name": text, "contents": pin(text).contents, "moves": "a digest"})


MOVED = [
    ("a", "b/checkpoint.safetensors"),
    ("champion,greedy=true,memory=hazy", "b,greedy=true,memory=hazy"),
    ("a/mine.py:Mine,path=a/w.pt", "b/renamed.py:Mine,path=a/w.pt"),
    ("search,base=a,opponents=a,budget=4", "search,base=b,opponents=b,budget=4"),
    (LLM, "llm,model=m,url=http://127.0.0.1:8/v1,timeout=5"),
]


@pytest.mark.parametrize(
    ("before", "now"),
    [
        *MOVED,
        ("a/mine.py:Mine,late=1,path=a/w.pt", "b/renamed.py:Mine,path=b/other.pt,late=1"),
        (
            "mixture,a=2,[a/mine.py:Mine,path=a/w.pt]",
            "mixture,b=2,[b/renamed.py:Mine,path=b/other.pt]",
        ),
    ],
)
def test_other_paths_make_no_other_agent(before, now):
    before, now = identity(before), identity(now)
    assert (before.is_same_spec(now), compare(before, now)) == (True, SAME)
    assert before.digest == now.digest


@pytest.mark.parametrize(("before", "now"), MOVED)
def test_an_older_folder_knows_its_agent_under_another_path(before, now):
    before, now = as_release_3_stored_it(before), identity(now)
    assert (before.is_same_spec(now), compare(before, now)) == (True, SAME)


@pytest.mark.parametrize("read", [identity, as_release_3_stored_it])
@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("racer", "trusting"),
        ("racer", "racer,memory.slip=5"),
        ("a", "b,greedy=true"),
        ("a", "search,base=a"),
        ("a", "mlp.safetensors"),
        ("search,base=racer,opponents=a", "search,base=trusting,opponents=a"),
        ("search,base=a,opponents=racer", "search,base=a,opponents=trusting"),
        ("search,base=a,opponents=mlp.safetensors", "search,base=mlp.safetensors,opponents=a"),
        ("mixture,a=1,racer=2", "mixture,a=2,racer=1"),
        ("mixture,a,mlp.safetensors", "mixture,mlp.safetensors,a"),
        ("a/mine.py:Mine,path=a/w.pt", "a/mine.py:Mine,path=hidden.txt"),
        ("a/mine.py:Mine,path=http://127.0.0.1:9", "a/mine.py:Mine,path=http://127.0.0.1:8"),
        (LLM, f"{LLM},temperature=0"),
    ],
)
def test_other_agents_are_told_apart(read, before, now):
    before, now = read(before), identity(now)
    assert not before.is_same_spec(now) or compare(before, now).changes


def test_a_change_is_named_by_its_file():
    agent, hook = "a/mine.py:Mine,path=a/w.pt", "a/mine.py:Mine"
    before = identity(agent), Identity.of(Hook.read(hook), hook)
    Path("a/w.pt").write_text("other weights")
    assert compare(before[0], identity(agent)).changes == ["path=a/w.pt"]
    assert compare(before[1], Identity.of(Hook.read("b/renamed.py:Mine"), "moved")) == SAME
    Path("a/mine.py").write_text(AGENT + "# edited")
    assert compare(before[1], Identity.of(Hook.read(hook), hook)).changes == ["mine.py"]


@pytest.mark.parametrize(
    ("text", "replayed"),
    [("a/mine.py:Mine", Replay.SAME), ("a/mine.py:Mine,noisy=true,late=1", Replay.NOISY)],
)
@pytest.mark.parametrize("seats", [2, 3])
def test_a_change_that_shows_only_in_later_moves_is_noticed(text, replayed, seats):
    Path("hidden.txt").write_text("champion")
    options, now = Options(num_players=seats), identity(text)
    before = stored(now.with_moves(pin(text), options))
    assert before.replay(pin(text), options) is replayed
    assert compare(before, now, replayed) == SAME
    Path("hidden.txt").write_text("trusting")
    assert compare(before, now, before.replay(pin(text), options)).changes == ["its moves"]


def test_what_cannot_be_checked_is_a_doubt():
    text, unknown = "a/mine.py:Mine", Identity("Mine", None)
    before = as_release_3_stored_it(text)
    assert (
        "no stored moves" in compare(before, identity(text), before.replay(pin(text), DUEL)).doubt
    )
    assert "own random numbers" in compare(unknown, unknown, Replay.NOISY).doubt
    assert "no source file" in compare(unknown, unknown).doubt
    assert compare(unknown, unknown, Replay.SAME) == SAME


def test_a_built_in_agent_is_not_asked():
    racer = identity("racer")
    assert (racer.with_moves(pin("racer"), DUEL), racer.replay(pin("racer"), DUEL)) == (racer, None)


@pytest.mark.parametrize("entry", [[], {"name": "a", "contents": 3}, {"contents": {}}])
def test_a_damaged_entry_is_refused(entry):
    with pytest.raises(DackelError, match="damaged"):
        Identity.from_json(entry)

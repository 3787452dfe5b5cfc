"""Users' code is read once, known by its content and kept apart."""

import hashlib
import json
import pickle
import shutil
import subprocess
import sys

import pytest

import playing
from dackel_agents import load
from dackel_agents._code.hooks import Hook
from dackel_agents._code.pickles import dumps
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError

AGENT = """
from pathlib import Path
class Agent:
    def __init__(self, path=None):
        self.read = path and Path(path).read_text()
    def act(self, turns):
        return who()
"""
WAYS_TO_IMPORT = {
    "plain": "import helper\ndef who(): return helper.WHO",
    "late": "def who():\n    from helper import WHO\n    return WHO",
    "package": "import kit.inner\ndef who(): return kit.inner.WHO",
    "relative": "from kit import outer\ndef who(): return outer.WHO",
    "by name": "import importlib\ndef who(): return importlib.import_module('helper').WHO",
    "unpickled": "import pickle, helper\nW = pickle.loads(b'chelper\\nWHO\\n.')\nwho = lambda: W",
    "own folder": "import sys, os\nsys.path.append(os.path.dirname(__file__))\n"
    "from helper import WHO\nwho = lambda: WHO",
}
HIDDEN_IMPORTS = {
    "computed": "import importlib\ndef who(): return importlib.import_module('hel' + 'per').WHO",
    "other folder": "import sys, os\nsys.path.append(os.path.dirname(__file__) + '/kit')\n"
    "def who():\n    import inner\n    return inner.WHO",
}


def entrant(folder, imports=WAYS_TO_IMPORT["plain"], who=None):
    (folder / "kit").mkdir(parents=True, exist_ok=True)
    for name in ("helper.py", "kit/inner.py"):
        (folder / name).write_text(f"WHO = {who or folder.name!r}")
    (folder / "kit/outer.py").write_text("from .inner import WHO")
    (folder / "agent.py").write_text(imports + AGENT)
    return f"{folder}/agent.py:Agent"


def pin(text):
    return PinnedAgent.of(Spec.parse(text))


@pytest.mark.parametrize("way", WAYS_TO_IMPORT | HIDDEN_IMPORTS)
def test_entrants_never_see_each_others_modules(tmp_path, way):
    imports, path = (WAYS_TO_IMPORT | HIDDEN_IMPORTS)[way], list(sys.path)
    agents = [load(entrant(tmp_path / who, imports)) for who in ("alice", "bob")]
    assert [agent.act(None) for agent in agents] == ["alice", "bob"]
    assert not {"helper", "kit", "inner"} & set(sys.modules)
    assert sys.path == path


@pytest.mark.parametrize("way", WAYS_TO_IMPORT)
def test_code_outlives_its_files_and_is_known_by_content(tmp_path, way):
    hook, twin, other = (
        Hook.read(entrant(tmp_path / folder, WAYS_TO_IMPORT[way], who))
        for folder, who in (("a", "me"), ("b", "me"), ("c", "you"))
    )
    assert hook.digest == twin.digest != other.digest
    shutil.rmtree(tmp_path / "a")
    stored = json.dumps(hook.to_json())
    assert tmp_path.name not in stored
    for copy in (Hook.from_json(json.loads(stored)), pickle.loads(pickle.dumps(hook))):
        assert (copy.digest, copy.load()().act(None)) == (hook.digest, "me")


@pytest.mark.parametrize("way", HIDDEN_IMPORTS)
def test_content_that_only_running_shows_has_no_digest(tmp_path, way):
    assert pin(entrant(tmp_path, HIDDEN_IMPORTS[way])).digest is None


def test_pinning_runs_nothing(tmp_path):
    pinned = pin(entrant(tmp_path, "raise SystemExit('ran')"))
    with pytest.raises(DackelError, match=r"cannot import .*agent.py: SystemExit: ran"):
        pinned.build()


def test_a_module_is_pinned_unless_this_process_has_imported_it(tmp_path, monkeypatch):
    entrant(tmp_path, who="first")
    monkeypatch.chdir(tmp_path)
    first = pin("agent:Agent")
    entrant(tmp_path, who="second")
    second = pin("agent:Agent")
    assert [each.build().act(None) for each in (first, second)] == ["first", "second"]
    assert first.digest != second.digest
    assert pin(f"{playing.__name__}:Anything").digest is None


def test_a_neighbour_shadows_no_package(tmp_path):
    (tmp_path / "random.py").write_text("import random, json\nwho = random.random" + AGENT)
    (tmp_path / "json.py").write_text("raise ValueError")
    assert 0 <= load(f"{tmp_path}/random.py:Agent").act(None) < 1


def test_files_that_keywords_name_are_content_and_strings_in_the_code_are_not(tmp_path):
    spec = entrant(tmp_path, "TABLE = 'table.npy'") + f",path={tmp_path}/w.pt"
    pins = []
    for weights, table in (("old", "1"), ("new", "1"), ("new", "2")):
        (tmp_path / "w.pt").write_text(weights)
        (tmp_path / "table.npy").write_text(table)
        pins.append(pin(spec))
    assert pins[0].digest != pins[1].digest == pins[2].digest
    with pytest.warns(UserWarning, match="w.pt has changed"):
        assert [each.build().read for each in pins] == ["old", "new", "new"]


def test_a_checkpoint_is_known_by_its_bytes_and_read_once(tmp_path):
    path = shutil.copy(Spec.parse("champion").checkpoint, tmp_path / "checkpoint.safetensors")
    plain, search = pin(f"{tmp_path},greedy=true"), pin(f"search,base={tmp_path}")
    assert plain.digest == hashlib.sha256(path.read_bytes()).hexdigest() == pin("champion").digest
    path.write_bytes(b"gone")
    assert search.digest != pin(f"search,base={tmp_path}").digest
    assert [type(each.build()).__name__ for each in (plain, search)] == ["NeuralAgent", "Search"]


@pytest.mark.slow
@pytest.mark.parametrize("pickler", [pickle.dumps, dumps])
def test_an_instance_takes_its_code_to_another_process(tmp_path, pickler):
    pickled = pickler(load(entrant(tmp_path / "gone", WAYS_TO_IMPORT["late"])))
    shutil.rmtree(tmp_path / "gone")
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).act(None))"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickled)
    assert printed.strip() == b"gone"


WITH_A_POOL = """
import dataclasses, multiprocessing
import helper

@dataclasses.dataclass
class Answer:
    text: str

def think(number):
    return Answer(f"{helper.WHO} {number}")

def ask_a_pool(number):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply_async(think, [number]).get(timeout=120)

class Agent:
    def __init__(self):
        self.first = ask_a_pool(1)

    def act(self, turns):
        return self.first.text, ask_a_pool(2) == Answer("me 2")
"""


@pytest.mark.slow
def test_an_agent_can_use_a_spawned_pool_of_its_own(tmp_path):
    spec = entrant(tmp_path, who="me")
    (tmp_path / "agent.py").write_text(WITH_A_POOL)
    assert load(spec).act(None) == ("me 1", True)

"""The grammar of specs: it nests, keeps text as typed, and gives back what it read."""

import pickle
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dackel_train
from dackel_agents import load, tournament
from dackel_agents._neural.checkpoint import SHIPPED
from dackel_agents._roster import pinned
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env import DackelError

OWN = """
class Keeper:
    def __init__(self, name: str = "", **keywords):
        self.name, self.keywords = name, keywords

    def act(self, turns):
        return turns.action_mask.argmax(1)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    return lambda keywords: load(f"own.py:Keeper,{keywords}")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2", 2),
        ("0.5", 0.5),
        ("True", True),
        ("null", None),
        ('["a","b"]', ["a", "b"]),
        ("[64, 64]", [64, 64]),
        ('{"a": [1, "],"], "b": false}', {"a": [1, "],"], "b": False}),
        ('"a, b\\n"', "a, b\n"),
        ('"7"', "7"),
        ("007", "007"),
        ("NaN", "NaN"),
        ("", ""),
        ("a=b", "a=b"),
        ("[/INST]", "[/INST]"),
        ("don't say \"[", "don't say \"["),
        ("http://[::1]:8080/v1", "http://[::1]:8080/v1"),
        ("C:\\new\\table", "C:\\new\\table"),
        ("[champion,greedy=true]", "[champion,greedy=true]"),
    ],
)
def test_a_value_is_json_or_else_the_text_as_typed(own, text, value):
    keywords = own(f"x={text},last=1").keywords
    assert (keywords, type(keywords["x"])) == ({"x": value, "last": 1}, type(value))


@pytest.mark.parametrize("text", ["3.10", "1e5", "1e-3", "0.70", "12"])
def test_a_number_keeps_its_spelling(own, text):
    agent = pickle.loads(pickle.dumps(own(f"name={text},tag={text}")))
    assert agent.name == text
    assert (f"{agent.keywords['tag']}", agent.keywords["tag"] * 2) == (text, float(text) * 2)
    assert str(Spec.parse(f"llm,model={text}")) == f"llm,model={text}"


def test_numbers_that_are_spelt_differently_are_different_specs():
    assert len({Spec.parse(f"llm,model={text}") for text in ("3.1", "3.10", " 3.10")}) == 2


def test_specs_nest():
    spec = Spec.parse("search,base=[mixture,racer,[search,base=[champion,greedy=true]]=2],budget=8")
    (racer, _), (search, weight) = spec.inner["base"].mixed
    assert (racer, weight, spec.keywords["budget"]) == (Spec("racer"), 2, 8)
    assert search.inner["base"] == Spec("champion", keywords={"greedy": True})


def test_a_nested_agent_gets_its_keywords():
    def games(agent):
        return tournament({"it": agent}, field="racer", games=4, max_rounds=2).games.tobytes()

    def in_python():
        return load("search", base=lambda: load("champion", greedy=True), budget=2)

    assert games("search,base=[champion,greedy=true],budget=2") == games(in_python)
    assert games("search,base=champion,budget=2") != games(in_python)


def test_a_users_agent_can_load_a_nested_spec_and_changes_with_its_files(own, tmp_path):
    def digest():
        return PinnedAgent.of(
            Spec.parse("own.py:Keeper,inner=[net.safetensors,greedy=true]")
        ).digest

    shutil.copy(SHIPPED["champion"], tmp_path / "net.safetensors")
    assert load(own("inner=[net.safetensors,greedy=true]").keywords["inner"]).greedy
    before = digest()
    shutil.copy(SHIPPED["champion-2"], tmp_path / "net.safetensors")
    assert digest() != before


def test_an_agent_changes_with_the_files_in_a_list(own, tmp_path):
    digests = set()
    for weights in ("old", "new"):
        (tmp_path / "b.pt").write_text(weights)
        digests.add(PinnedAgent.of(Spec.parse('own.py:Keeper,nets=["a.pt","b.pt"]')).digest)
    assert len(digests) == 2
    assert own('nets=["a.pt","b.pt"]').keywords == {"nets": ["a.pt", "b.pt"]}


def test_a_users_module_may_have_a_built_in_name():
    assert Spec.parse("search:Agent,base=10").keywords == {"base": 10}


@pytest.mark.parametrize(
    "stored",
    [
        "mixture,racer=1,[champion,greedy=true]=2.5,[mixture,random=1]=1e-05",
        "search,base=racer,budget=1024,opponents=trusting",
        "llm,model=Qwen/Qwen3-8B:q4,temperature=0.7,url=http://127.0.0.1:8080/v1,extra.a.b=1",
        "nash,tolerance=1e-06",
        "racer,memory=hazy,memory.slip=40",
    ],
)
def test_the_specs_that_earlier_releases_stored_are_written_as_they_were(stored):
    assert str(Spec.parse(stored)) == stored


def test_the_trust_of_a_search_goes_to_its_checkpoints():
    wanted = "search,base=[champion,trust=true],opponents=[champion-2,trust=true]"
    assert str(Spec.parse("search,base=champion,opponents=champion-2,trust=true")) == wanted
    # This is how 0.3.0 wrote that spec into game records.
    stored = "search,base=champion,trust=true,opponents=champion-2,trust=true"
    assert str(Spec.parse(stored)) == wanted


@pytest.mark.slow
def test_a_run_trains_against_a_search_with_nested_keywords(tiny, tmp_path):
    opponent = "search,base=champion,opponents=champion-2,trust=true,budget=2"
    config = tiny | {"steps": 200, "opponents": opponent, "env": {"num_players": 2}}
    dackel_train.train(config, out=tmp_path / "run")
    assert "opponents=[champion-2,trust=true]" in (tmp_path / "run/config.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("llm,stop=[a,b]", "'stop' is no JSON list.*single quotes"),
        ("llm,stop=['a','b']", "'stop' is no JSON list"),
        ('llm,stop=["a","b"', "do not pair up"),
        ('llm,stop="a', "never closed"),
        ("llm,model=a,sk-secret", "followed by key=value"),
        ("search,budget=4,budget=8", "'budget' is given twice"),
        ("search,base=" + "[" * 5000, "nest more than 16 deep"),
    ],
)
def test_a_slip_in_the_syntax_is_named(text, message):
    with pytest.raises(DackelError, match=message) as raised:
        Spec.parse(text)
    assert "sk-secret" not in str(raised.value)


def test_a_checkpoint_is_decoded_once_and_pickled_once(monkeypatch):
    reads, read = [], pinned.read_checkpoint
    monkeypatch.setattr(pinned, "read_checkpoint", lambda *given: reads.append(1) or read(*given))
    pin = PinnedAgent.of(Spec.parse("champion"))
    assert pin.networks and pin.build() is not pin.build()
    assert (len(reads), len(pickle.dumps(pin)) < 1.1 * len(pin.weights)) == (1, True)


ODD_NAMES = ["plain", "a=1,b=2", "[x", "x],y", '"q', "x=[1", "{a} ", "mixture,racer", "ü,="]


@pytest.fixture(scope="module")
def odd_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    for name in ODD_NAMES:
        (folder / name).mkdir()
        (folder / name / "own.py").touch()
    return folder


@pytest.mark.parametrize("name", [name for name in ODD_NAMES if name == name.strip()])
def test_a_path_needs_no_quotes(odd_folder, name):
    assert Spec.parse(f"{name},x=1", odd_folder) == Spec(odd_folder / name, "", {"x": 1})
    file = Spec.parse(f"{name}/own.py:Agent,x=1", odd_folder)
    assert file == Spec(odd_folder / name / "own.py", "Agent", {"x": 1})


SYNTAX = [*'[]{},=:"\\ \n', "a", "1", "3.10", "1e999", "true", "null", "mixture", "racer"]
TEXTS = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=2), max_size=8).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXTS
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=4
)
KEYWORDS = st.dictionaries(st.sampled_from(["x", "depth", "extra.a.b", "stop"]), VALUES, max_size=2)
MEMORIES = st.sampled_from([{}, {}, {"memory": "hazy"}, {"memory": "sharp", "memory.slip": 7}])


def specs_in(folder):
    names = st.sampled_from(ODD_NAMES)
    heads = st.one_of(
        st.sampled_from([Spec("racer"), Spec("champion-2"), Spec("a.module", "Agent")]),
        names.map(lambda name: Spec(folder / name)),
        names.map(lambda name: Spec(folder / name / "own.py", "Agent")),
    )

    def around(inner):
        named = st.dictionaries(st.sampled_from(["base", "opponents"]), inner)
        members = st.lists(st.tuples(inner, st.floats(0, 1e20)), min_size=1, max_size=3)
        searches = st.builds(lambda a, b: Spec("search").with_keywords(a | b), named, KEYWORDS)
        mixtures = members.map(lambda mixed: Spec("mixture", mixed=tuple(mixed)))
        return st.builds(Spec.with_keywords, searches | mixtures, MEMORIES)

    plain = st.builds(lambda head, a, b: head.with_keywords(a | b), heads, KEYWORDS, MEMORIES)
    return st.recursive(plain, around, max_leaves=4)


def parts(value):
    """A spec as plain data with types, since `Spec.__eq__` itself relies on printing."""
    if isinstance(value, Spec):
        return parts([value.source, value.member, value.keywords, value.mixed, value.memory])
    if isinstance(value, dict):
        return {key: parts(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [parts(each) for each in value]
    return type(value), str(value)


@given(data=st.data())
def test_any_spec_printed_and_read_again_is_the_same(odd_folder, data):
    spec = data.draw(specs_in(odd_folder))
    again = Spec.parse(str(spec))
    assert (parts(again), again) == (parts(spec), spec)


@given(st.sampled_from(["racer,x=", "search,base=[racer,x=", "mixture,[racer,x="]), TEXTS, TEXTS)
def test_any_text_that_is_a_spec_is_printed_as_the_same_spec(start, first, second):
    try:
        spec = Spec.parse(f"{start}{first},y={second}" + "]" * start.count("["))
    except DackelError:
        return
    assert parts(Spec.parse(str(spec))) == parts(spec)

import shutil

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_env import DackelError, Options
from dackel_train._config.completion import completed
from dackel_train._config.reader import Draft, shipped_configs
from dackel_train._config.training import TrainConfig, resolved
from dackel_train._experiments.sweep.config import SweepConfig, expand
from playing import AGENTS

CLEAN = """\
# Größe
seed: 10
steps: 1000000
env:
  memory: hazy
  glimpse: false
  reward: shaped
opponents: [self, racer]
ppo:
  learning_rate: 0.0003
"""


@pytest.fixture
def read(tmp_path):
    def read(content, *overrides, model=TrainConfig):
        (tmp_path / "c.yaml").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return Draft.read(tmp_path / "c.yaml").override(overrides).check(model)

    return read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_however_an_editor_saved_it(read, encoding, ending):
    assert read(CLEAN.replace("\n", ending).encode(encoding)) == read(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "ÄÖÜ", "Jürgen", "ñandú/çà", "“€”"])
@pytest.mark.parametrize("comments", [0, 500])
def test_a_path_keeps_its_letters(tmp_path, encoding, name, comments):
    text = "# The second stage.\n" * comments + f"init: {name}\n"
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    assert Draft.read(tmp_path / "c.yaml").content == {"init": name}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("1000000", steps) for steps in ("1e6", "1_000_000", "'1000000'", "1.0E+6", "1000000.0")),
        *(("0.0003", rate) for rate in ("3e-4", '"3E-4"', ".0003", "[3e-4, 3e-4]")),
        ("seed: 10", "---\nSeed:\t010"),
        ("hazy", "Hazy"),
        ("shaped", "SHAPED"),
        ("false", "No"),
        ("[self, racer]", "{Self: 1, RACER: 1.0}"),
        ("  memory: hazy", "\xa0\xa0<<: {memory: hazy, reward: win}"),
        ("ppo:", "network:\nppo:"),
    ],
)
def test_however_a_value_is_spelt(read, old, new):
    assert resolved(read(CLEAN.replace(old, new))) == resolved(read(CLEAN))


def test_set_reads_values_as_a_file_does(read):
    sets = (
        "seed=010",
        "STEPS=1e6",
        "env.memory=Hazy",
        "env.glimpse=false",
        "env.reward='shaped'",
        "opponents=[self, racer]",
    )
    assert resolved(
        read("Steps: 1\nEnv: {Memory: sharp}", *sets, "ppo.learning_rate=3e-4")
    ) == resolved(read(CLEAN))


def test_an_override_of_a_whole_section_says_which_keys_went(read, recwarn):
    text = "steps: 1\nenv: {num_players: 2, Reward: win}"
    read(text, "env={reward: shaped, NUM_PLAYERS: 2}", "ppo={clip: 1}")
    assert not recwarn
    with pytest.warns(UserWarning, match=r"--set env=.* drops env.num_players\. To keep"):
        assert read(text, "env={reward: shaped}").env.num_players == 3


def test_any_mapping_or_sequence_is_a_config_and_stays_as_it_was(read):
    given = OmegaConf.create(CLEAN + "  entropy: ['${ppo.learning_rate}', 0]")
    expected = resolved(read(CLEAN, "env.goal=5", "ppo.entropy=[3e-4, 0]"))
    for config in (given, dict(given)):
        draft = Draft.read(config).override(OmegaConf.create(["env.goal=5"]))
        assert resolved(draft.check(TrainConfig)) == expected
    assert "goal" not in given.env


HAZY = {"hand": 40, "focus": 25, "glance": 12, "slip": 10}


@pytest.mark.parametrize(
    ("sets", "memory"),
    [
        (["env.memory.slip=0"], HAZY | {"slip": 0}),
        (["env.memory.1=sharp"], ["hazy", "sharp", "hazy"]),
        (["env.memory.1.hand=9", "env.num_players=2"], ["hazy", HAZY | {"hand": 9}]),
        (
            ["env.memory.0.hand=9", "env.memory.slip=0"],
            [HAZY | {"hand": 9, "slip": 0}, HAZY | {"slip": 0}, HAZY | {"slip": 0}],
        ),
    ],
)
def test_a_key_reaches_one_seat_and_one_rate(read, sets, memory):
    assert resolved(read(CLEAN, *sets))["env"]["memory"] == memory


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("env.memory.3.hand=9", "env.memory has the places 0 to 2, not '3'"),
        ("env.memory.1.hand=101", "env.memory.1.hand: "),
        ("env.memory.hnad=9", "did you mean 'hand'"),
        ("seed.0=1", "seed is '10', so replace the whole of it"),
    ],
)
def test_a_key_that_leads_nowhere_is_refused(read, assignment, message):
    with pytest.raises(DackelError, match=f"--set {assignment}: .*{message}"):
        read(CLEAN, assignment)


def test_a_fault_that_another_key_runs_into_is_named_with_its_own_line(read):
    with pytest.raises(DackelError, match=r"c.yaml, line 3: num_players: .*less than"):
        read("steps: 1\nenv:\n  num_players: 9", "env.memory.0.focus=20")


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_gets_one_message(read, content, caplog):
    with pytest.raises(DackelError, match="the file is empty"):
        read(content)
    assert not caplog.records


def test_paths_count_from_the_file_or_for_set_from_the_working_folder(read, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    for folder in (tmp_path, tmp_path / "here"):
        shutil.copy(AGENTS, folder / "mine.py")
    monkeypatch.chdir(tmp_path / "here")
    config = read("steps: 1\nopponents: .\\mine.py:Passer", "evaluation.opponent=mine.py:Passer")
    assert list(map(str, config.opponents)) == [f"{tmp_path}/mine.py:Passer"]
    assert resolved(config)["evaluation"]["opponent"] == [f"{tmp_path}/here/mine.py:Passer"]
    (entrant,) = read("agents: [mine.py:Passer]", model=TournamentConfig).agents
    assert (entrant.name, entrant.spec.file) == ("mine.py:Passer", tmp_path / "mine.py")


BOMB = "a0: &a0 [1, 1, 1, 1, 1, 1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "c.yaml: the file is empty"),
        ("# only a comment\n---\n", "the file is empty"),
        ("- steps", "line 1: expected lines of the form"),
        ("seed: 1", "steps: a value is required"),
        (CLEAN + "  entropi: 1", "line 11: ppo.entropi: unknown key; did you mean 'entropy'"),
        (CLEAN + "Seed: 2", "line 11: Seed: given twice, first in line 2"),
        (CLEAN + "  gamma: 1.5", "line 11: ppo.gamma: should be less than or equal to 1"),
        (CLEAN + "  clip: .nan", "line 11: ppo.clip: '.nan' is not a number"),
        (CLEAN + "  clip: 1e999999", "out of range"),
        (CLEAN + "  clip: 0,2", "write no commas"),
        (CLEAN + "  entropy: [0,02]", "line 11: 0,02 is ambiguous"),
        (CLEAN + "  entropy: [0,5]", "line 11: ppo.entropy: it is ambiguous"),
        (CLEAN + "  games: 1.024", "'1.024' is ambiguous"),
        (CLEAN + "  games: 2*8", "is not a number"),
        (CLEAN + "\tgames: 8", "line 11: .*spaces, not tabs"),
        (CLEAN + 'init: "C:\\Users\\a"', "line 11: .*single quotes"),
        (CLEAN + 'init: "runs\\quick"', "line 11: .*single quotes"),
        (CLEAN + "---\nseed: 1", "one YAML document"),
        (CLEAN + "mix: {num_players: [2, 7]}", "line 11: mix: .*num_players"),
        (
            CLEAN.replace("hazy", "\n    hand: 50\n    focus: 0.4"),
            "line 7: env.memory.focus: rates are whole percent",
        ),
        (CLEAN.replace("racer", "racr"), "line 8: opponents.1: unknown agent 'racr'"),
        ("steps: !!python/object/apply:os.getpid []", "line 1: .*nothing is evaluated"),
        ("steps: " + "[" * 5000, "nested at most 20 deep"),
        ("steps: &loop [*loop]", "nested at most 20 deep"),
        ("env: &loop {<<: *loop}", "nested at most 20 deep"),
        (BOMB, "at most 50,000 values"),
        ("#" * 2**20 + "\nsteps: 1", "at most 1,048,576 bytes"),
        (b"steps: 1\n\x00\x81\x8d\xff", "not text"),
        (CLEAN.replace("[self, racer]", "{self:2}"), "line 8: .*space after it: write {self: 2}"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_what_is_wrong_is_refused_with_its_line_key_and_reason(read, content, message):
    with pytest.raises(DackelError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "env.memory"], "--set env.memory: expected key.path=value"),
        (["--set", "env.memmory=hazy"], "--set env.memmory=hazy: env.memmory: unknown key"),
        (["--players", 9, "--set", "env.goal=1"], "--players: env.num_players: should be less"),
        (["--players", 2, "--set", "env.num_players=3"], "given twice"),
        (["--workers", 0], "workers must be"),
        (["--records"], "records need an output folder"),
    ],
)
def test_wrong_flags_exit_with_2(dackel, words, message):
    status, out, err = dackel("tournament", "racer", *words)
    assert (status, out, message in err) == (2, "", True)


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_are_valid(name):
    draft = Draft.read(name)
    model = (
        SweepConfig
        if "seeds" in draft.content
        else TournamentConfig
        if "agents" in draft.content
        else TrainConfig
    )
    assert draft.check(model).model_fields_set == set(draft.content)


FULL = resolved(TrainConfig(steps=1))
KEYS = [
    *FULL,
    *(f"{name}.{key}" for name, inner in FULL.items() if isinstance(inner, dict) for key in inner),
]
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 20)
    | st.floats()
    | st.text(max_size=6)
    | st.sampled_from(["hazy", "racer", "~", "a:b"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=5,
)
noise = st.binary(max_size=6) | st.text("[]{}:-?&*!|>'\"%@#,\\ \n\t0a", max_size=12).map(str.encode)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=150)
@given(st.sampled_from(KEYS), values, st.integers(0, len(CLEAN)), noise)
def test_any_input_gives_a_config_or_our_own_error(read, key, value, place, added):
    damaged = CLEAN.encode()[:place] + added + CLEAN.encode()[place:]
    for arguments in ([CLEAN, f"{key}={yaml.safe_dump(value)}"], [damaged]):
        try:
            config = read(*arguments)
        except DackelError as error:
            assert str(error)
        else:
            assert resolved(read(yaml.safe_dump(resolved(config)))) == resolved(config)


WORDS = (
    *("", " ", "\n", "\n  ", "\t", "\0", ": ", "- ", ",", ".", "=", "/", "\\", "~", "#", "'", '"'),
    *"[]{}&*!|>?%@",
    *("<<", "0", "-1", "2", "1e99", "9" * 5000, "nan", "null", "true", "²", "\ud800"),
    *("self", "racer", "champion", "search,base=", "mixture,", "memory=hazy", "a.py:A", "a:b"),
    *("kind", "options", "hand", "memory", "small", "sb3"),
)
texts = st.text(max_size=20) | st.lists(st.sampled_from(WORDS), max_size=6).map("".join)
ANY_KEY = [*KEYS, *(f"env.{key}" for key in Options.model_fields), "algorithm.kind", "env.memory.1"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=300)
@given(st.sampled_from(ANY_KEY), texts, texts)
def test_any_text_as_a_value_or_a_file_gives_a_config_or_our_own_error(tmp_path, key, text, other):
    def from_file(content):
        (tmp_path / "c.yaml").write_bytes(content.encode(errors="replace"))
        return Draft.read(tmp_path / "c.yaml")

    plain, plan = {"steps": 1}, "base: {steps: 1}\nseeds: [0]\n"
    for read in (
        lambda: completed(Draft.read(plain).override([f"{key}={text}"])),
        lambda: completed(Draft.read(plain).override([f"{key}.{other}={text}"])),
        lambda: completed(from_file(f"steps: 1\n{key.partition('.')[0]}: {text}\n{other}")),
        lambda: expand(from_file(f"{plan}grid:\n  {key}: [{text}, {other}]"))[0].config,
        lambda: expand(from_file(f"{plan}variants:\n  {other}:\n    {key}: {text}"))[0].config,
    ):
        try:
            config = read()
        except DackelError as error:
            assert str(error)
        else:
            assert resolved(TrainConfig(**resolved(config))) == resolved(config)

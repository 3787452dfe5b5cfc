"""What a user gives for an agent means the same everywhere."""

import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dackel_agents import (
    SoloEnv,
    SoloVectorEnv,
    Turns,
    exploitability,
    load,
    tournament,
    transitions,
)
from dackel_agents._neural.checkpoint import SHIPPED, read_checkpoint, save_checkpoint
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_agents.openspiel import AgentBot
from dackel_env import Batch, DackelError, Options, env
from dackel_env.openspiel import load_game, pyspiel
from playing import AGENTS, ROOT

TINY = Options(preset="tiny")
Racer = type(load("racer"))


def in_a_tournament(agent):
    return tournament({"it": agent}, field="random", games=20, options=TINY).games.tobytes()


def in_gymnasium(agent):
    return SoloVectorEnv(20, opponents=agent, options=TINY).reset(seed=0)[0].tobytes()


def in_transitions(agent):
    (batch := Batch(20, TINY, autoreset=False)).reset(0)
    return [chunk.action.tolist() for chunk in transitions(batch, [agent, agent])]


def as_a_bot(agent):
    state = load_game(TINY).new_initial_state()
    pyspiel.evaluate_bots(state, [AgentBot(agent, 0), AgentBot(agent, 1)], 3)
    return state.history()


def under_a_search(agent):
    step = Batch(8, TINY).reset(0)
    turns = Turns(step.observation, step.action_mask, step.uniform, options=TINY)
    return load("search", base=agent, budget=8).act(turns).tolist()


def measured(agent):
    return exploitability(agent, options=TINY)


WITHOUT_A_SEAT = [load, in_transitions, as_a_bot, under_a_search, measured]


@pytest.mark.parametrize("use", [in_a_tournament, in_gymnasium, *WITHOUT_A_SEAT[1:]])
def test_a_spec_a_file_a_class_and_a_factory_are_one_agent(use, tmp_path):
    (file := tmp_path / "own.py").write_text(
        "import dackel_agents\nOwn = type(dackel_agents.load('racer'))"
    )
    forms = f"{file}:Own", Racer, lambda: Racer(), functools.partial(load, "racer")
    assert [use(form) for form in forms] == [use("racer")] * len(forms)


@pytest.mark.parametrize("use", WITHOUT_A_SEAT)
@pytest.mark.parametrize("spec", ["racer,memory=sharp", f"{AGENTS}:Passer,memory.slip=5"])
def test_a_memory_is_refused_where_no_seat_can_take_it(use, spec):
    with pytest.raises(DackelError, match="memory= sets the memory of an agent's seat"):
        use(spec)


def test_an_opponent_in_gymnasium_takes_its_memory_to_its_seat():
    game = SoloEnv(opponents=["racer", "racer,memory=perfect"], memory="hazy")
    assert game.options.memory == ("hazy", "hazy", "perfect")


def test_memory_is_never_a_keyword_of_the_agents_own():
    with pytest.raises(DackelError, match="never an agent's own"):
        SoloEnv(opponents=f"{AGENTS}:Passer,memory=64")


@pytest.fixture
def network_for(tmp_path):
    def save(name, **options):
        stored = read_checkpoint(SHIPPED["champion-2"].read_bytes(), "it")
        path = tmp_path / f"{name}.safetensors"
        save_checkpoint(path, stored._replace(options=Options(**options), training={}))
        return path

    return save


def test_networks_choose_what_the_user_left_open(network_for):
    def game(*opponents, **options):
        return SoloEnv(opponents=opponents if opponents[1:] else opponents[0], **options).options

    small, duel = network_for("small", preset="small"), network_for("duel", num_players=2)
    assert game("champion-2") == Options()
    assert game("champion-glimpse") == Options(num_players=2, glimpse=True)
    assert game(small).model_dump() == Options(preset="small").model_dump()
    assert game(small, preset="tiny") == TINY
    assert game(duel, memory=["sharp"] * 4, num_players=4).num_players == 4
    with pytest.raises(DackelError, match=r"env.num_players: .*duel.* with 2, .*trio.* with 3"):
        game(duel, network_for("trio"))
    with pytest.warns(UserWarning, match="trained with env.num_players=2, and plays with 4"):
        (four := SoloEnv(opponents=duel, num_players=4)).reset(seed=0)
        four.step(four.action_masks().argmax())


@pytest.mark.parametrize("make", [functools.partial(Batch, 1), env, SoloEnv, load_game])
def test_keywords_win_over_an_options(make):
    assert make(options=TINY).options.model_dump() == TINY.model_dump()
    assert make(options=TINY, dice=3).options.dice == 3
    with pytest.raises(DackelError, match=r"options must be a dackel_env\.Options, not"):
        make(options={"dice": 3})


def test_the_example_agent_plays_a_small_game():
    careful = f"{ROOT / 'examples/own_agent.py'}:Careful"
    summary = tournament([careful, "random"], games=200, preset="small").summary
    assert (summary["failures"], summary["agents"][0]["ci95"][0] > 0.5) == ([], True)


WORDS = "racer search mixture nash champion llm base budget memory memory.slip trust greedy"
PIECES = [*WORDS.split(), *"[],=:/\\.~ -", ".py", "true", "1e999", "nan", "7", "9" * 5000, "\0"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_is_a_spec_or_is_refused(text):
    try:
        spec = Spec.parse(text)
        # Another module's class could do anything, so only the project's own are built.
        agent = None if spec.member else PinnedAgent.of(spec, has_seat=True).build()
    except DackelError:
        return
    assert spec.member or callable(agent.act)


@given(
    st.sampled_from(["racer", "search", "nash", "champion"]),
    st.sampled_from(WORDS.split()),
    st.sampled_from(PIECES) | st.text(),
)
def test_any_value_of_a_keyword_is_taken_or_refused(name, key, value):
    try:
        assert callable(load(f"{name},{key}={value}").act)
    except DackelError as error:
        assert len(str(error)) < 20_000

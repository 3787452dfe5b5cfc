"""`dackel verify` names each change to a folder, and a result says how to repeat it."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from dackel_agents import TextAgent, load, tournament
from dackel_agents._evaluation.tournament.playing import judging
from dackel_agents._evaluation.tournament.storage.parts import PartStore
from dackel_agents._roster.spec import Spec
from playing import FIXTURES

MINE = """
import pathlib, dackel_agents
pathlib.Path("ran.txt").touch()
class Mine:
    def __init__(self):
        self.act = dackel_agents.load(pathlib.Path("hidden.txt").read_text()).act
"""
AGENTS = ("net=net.safetensors", "own=mine.py:Mine")
SHORT = {"num_players": 2, "goal": 14}

pytestmark = pytest.mark.filterwarnings("ignore:.*trained with")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home := tmp_path_factory.mktemp("lab"))
        shutil.copy(Spec.parse("champion").checkpoint, "net.safetensors")
        Path("mine.py").write_text(MINE)
        Path("hidden.txt").write_text("trusting")
        agents = [*AGENTS, "racer,memory.slip=30"]
        tournament(agents, games=24, num_players=2, records=True, out="t")
        Path("ran.txt").unlink()
    return home


@pytest.fixture
def verify(original, dackel):
    """Verifies a copy of the tournament and its agents, which lies under another path."""
    shutil.copytree(original, ".", dirs_exist_ok=True)
    return lambda *agents: dackel("verify", "t", *agents)[:2]


def all_files():
    return {path: path.read_bytes() for path in Path("t").rglob("*") if path.is_file()}


def test_a_moved_folder_verifies_and_is_not_changed(verify):
    Path("net.safetensors").rename("renamed.safetensors")
    before, (status, out) = all_files(), verify("net=renamed.safetensors", "own=mine.py:Mine")
    assert (status, all_files()) == (0, before)
    checked = out.partition("Not checked")[0]
    for name in ("net", "own", "racer,memory.slip=30"):
        assert f"{name} makes all its stored moves" in checked
    assert "report.html" in checked


def test_code_that_only_the_folder_names_is_never_run(verify):
    status, out = verify()
    assert (status, Path("ran.txt").exists()) == (0, False)
    assert "give it as own=SPEC" in out.partition("Not checked")[2]


@pytest.mark.parametrize("spec", ["search,base=mine.py:Mine", "mixture,racer,mine.py:Mine"])
def test_code_within_a_built_in_agent_is_not_run_either(verify, spec):
    edit_json("results.json", lambda results: results["entrants"][1].update(spec=spec))
    Path("t/report.html").unlink()
    assert (verify()[0], Path("ran.txt").exists()) == (0, False)


def test_a_name_in_the_folder_cannot_fake_a_line_of_the_output(verify):
    edit_json(
        "results.json", lambda results: results["failures"].append({"agent": "x\nAll is well"})
    )
    assert "x?All is well" in verify()[1]


def edit_json(name, change):
    content = json.loads(Path("t", name).read_text())
    change(content)
    Path("t", name).write_text(json.dumps(content))


def edit_lines(name, change):
    lines = Path("t", name).read_text("utf-8").splitlines(keepends=True)
    change(lines)
    Path("t", name).write_text("".join(lines), "utf-8")


def edit_games(change):
    store = PartStore(Path("t/parts"))
    ((name, (games, timing)),) = store.parts()
    store.keep(name, change(games) or games, timing)


def make_a_move_illegal():
    edit_games(lambda games: games.moves.__setitem__((4, 0), 0))


def cut_a_game_short():
    edit_games(lambda games: games.moves.__setitem__((4, slice(20, None)), -1))


def swap_a_games_winner():
    edit_games(
        lambda games: games.rows["win_share"].__setitem__(2, games.rows["win_share"][2, ::-1])
    )


def drop_a_losing_game():
    def without(games):
        has_lost = (games.seats_of([0]) & (games.rows["win_share"] == 0)).any(1)
        return games[np.arange(len(games)) != has_lost.argmax()]

    edit_games(without)


def replace_a_deal():
    edit_games(lambda games: games.rows["game_seed"].__setitem__(7, 12345))


def claim_another_seed():
    for name in ("tournament.json", "results.json"):
        edit_json(name, lambda content: content["settings"].update(seed=1))


def claim_another_game():
    edit_json("results.json", lambda results: results["settings"]["env"].update(max_look=3))


def raise_a_win_share():
    edit_json("results.json", lambda results: results["agents"][1].update(win_share=0.9))


def narrow_an_interval():
    edit_json("results.json", lambda results: results["differences"][0]["ci95"].__setitem__(0, 0.9))


def drop_an_agent():
    edit_json("results.json", lambda results: results["agents"].pop())


def edit_the_standings():
    edit_lines("standings.csv", lambda x: x.__setitem__(1, x[1].replace(",24,", ",25,", 1)))


def drop_a_line_of_the_games():
    edit_lines("games.csv", list.pop)


def repeat_a_record():
    edit_lines("records.jsonl", lambda lines: lines.__setitem__(3, lines[2]))


def edit_the_report():
    page = Path("t/report.html")
    page.write_text(page.read_text("utf-8").replace("%</td>", "9%</td>", 1), "utf-8")


def swap_the_checkpoint():
    shutil.copy(Spec.parse("champion-2").checkpoint, "net.safetensors")


def edit_the_code():
    Path("mine.py").write_text(MINE + "# edited")


def change_what_the_code_reads():
    Path("hidden.txt").write_text("racer")


def damage_the_results():
    edit_json("results.json", lambda results: results.update(entrants=[1, 2, 3]))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (make_a_move_illegal, "game 5: move 1 is illegal"),
        (cut_a_game_short, "game 5: move 21 is missing"),
        (swap_a_games_winner, "game 3.win_share[0] is"),
        (drop_a_losing_game, "is not in parts/"),
        (replace_a_deal, "game 8 was played with the seed 12345"),
        (claim_another_seed, "game 1 "),
        (claim_another_game, "settings.env.max_look is 3"),
        (raise_a_win_share, "results.json: agents[1].win_share is 0.9"),
        (narrow_an_interval, "results.json: differences[0].ci95[0] is 0.9"),
        (drop_an_agent, "results.json: agents is"),
        (edit_the_standings, "standings.csv, row 1: games is '25'"),
        (drop_a_line_of_the_games, "games.csv ends too early: row 36 is missing"),
        (repeat_a_record, "records.jsonl: record 4"),
        (edit_the_report, "report.html, line"),
        (swap_the_checkpoint, "net is not the recorded agent (weights)"),
        (edit_the_code, "own is not the recorded agent (mine.py)"),
        (change_what_the_code_reads, "but own plays"),
        (damage_the_results, "not as it was written"),
    ],
)
def test_each_change_is_named(verify, change, named):
    change()
    status, out = verify(*AGENTS)
    assert status == 1
    assert named in out.partition("The first difference")[2]


def test_games_of_another_agent_under_a_built_in_name_are_found_out(dackel):
    tournament(["trusting"], field="random", games=4, out="honest", **SHORT)
    tournament({"trusting": "racer"}, field="random", games=4, out="t", **SHORT)
    shutil.copy("honest/tournament.json", "t")
    edit_json("results.json", lambda results: results["entrants"][0].update(spec="trusting"))
    Path("t/report.html").unlink()
    status, out, _ = dackel("verify", "t")
    assert (status, "but trusting plays" in out) == (1, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["t", "nobody=racer"], "The folder's agents are net, own"),
        (["t/parts"], "holds no tournament"),
    ],
)
def test_bad_input_is_no_difference(verify, dackel, words, cause):
    status, _, err = dackel("verify", *words)
    assert (status, cause in err) == (2, True)


def test_an_early_stop_must_be_where_the_rule_puts_it(dackel):
    how = {"field": "random", "out": "t", **SHORT}
    tournament(["racer"], games=200, **how)
    assert len(tournament(["racer"], games=200, until_clear=True, **how).games) < 200
    assert dackel("verify", "t")[0] == 0
    edit_json("results.json", lambda results: results["settings"].update(until_clear=False))
    assert dackel("verify", "t")[0] == 1


def test_failures_illegal_moves_and_judges_verify(dackel, monkeypatch):
    class Sloppy:
        def act(self, turns):
            return np.where(turns.uniform < 0.2, -1, load("racer").act(turns))

    class Broken:
        def act(self, turns):
            raise ValueError

    how = {"field": "racer", "games": 4, "on_illegal": "random", "out": "t", **SHORT}
    for judge, share in (("racer", 0.25), ("trusting", 0.5), ("random", 0.75)):
        monkeypatch.setattr(judging, "adjusted_shares", lambda *_, share=share: share)
        tournament([Sloppy, Broken], judge=judge, **how)
        status, out, _ = dackel("verify", "t")
        assert status == 0
    assert "The failure for which Broken was left out" in out
    edit_json("results.json", lambda results: results["agents"][0].update(adjusted_win_share=0.9))
    assert "adjusted_win_share is 0.9" in dackel("verify", "t")[1]


def test_no_language_model_is_called(dackel):
    tournament(
        {"model": lambda: TextAgent(lambda _: "?")},
        field="racer",
        games=2,
        out="t",
        on_illegal="random",
        preset="small",
    )
    Path("model.py").write_text(
        "from dackel_agents import TextAgent\ndef make(): return TextAgent(lambda _: 1 / 0)"
    )
    status, out, _ = dackel("verify", "t", "model=model.py:make")
    assert (status, "none is called" in out) == (0, True)


@pytest.mark.parametrize(
    ("name", "unchecked"),
    [
        ("tournament", "another release wrote it"),
        ("tournament-2", "give it as first=SPEC"),
        ("0.2.0/tournament", "The results of 18 games"),
        ("1cb1a91/tournament", "it is a language model"),
        ("1cb1a91/network-tournament", "give it as ppo-run=SPEC"),
    ],
)
def test_older_folders_verify_as_far_as_they_allow(dackel, name, unchecked):
    status, out, _ = dackel("verify", FIXTURES / "stored" / name)
    assert (status, unchecked in out.partition("Not checked")[2]) == (0, True)


@pytest.mark.parametrize(
    ("agents", "how"),
    [
        (["champion", "racer,memory=hazy"], {"num_players": 2, "goal": 12, "looks": (2, 3)}),
        ({"a/b: c": "racer", "it's": "random"}, {"preset": "small", "until_clear": True}),
        (
            ["trusting"],
            {"field": {"x,y": "racer"}, "memory": ["hazy", "sharp"], "seed": 7, **SHORT},
        ),
    ],
)
def test_the_reports_command_and_the_manifest_repeat_the_games(dackel, agents, how):
    summary = tournament(agents, games=8, out="t", **how).summary
    report = Path("t/report.html").read_text("utf-8")
    assert "dackel tournament " in report
    assert f"numpy {np.__version__}" in report
    for out, words in (
        ("a", shlex.split(summary["command"])[2:]),
        ("b", ["--config", "t/tournament.json"]),
    ):
        assert dackel("tournament", *words, "--workers", 1, "--out", out)[0] == 0
        assert Path(out, "games.csv").read_bytes() == Path("t/games.csv").read_bytes()


def test_a_manifest_finds_the_agents_of_a_config_elsewhere_and_takes_other_seats(dackel):
    Path("configs").mkdir()
    shutil.copy(Spec.parse("champion").checkpoint, "configs/net.safetensors")
    Path("configs/duel.yaml").write_text("agents: [net.safetensors, racer]\ngames: 2")
    dackel("tournament", "--config", "configs/duel.yaml", "--players", 2, "--out", "t")
    status, out, _ = dackel("tournament", "--config", "t/tournament.json", "--players", 3, "--json")
    assert (status, json.loads(out)["settings"]["env"]["goal"]) == (0, 3)


def test_an_older_manifest_is_a_config_too(dackel):
    folder = FIXTURES / "stored/0.2.0/field-tournament"
    summary = json.loads(dackel("tournament", "--config", folder / "tournament.json", "--json")[1])
    before = json.loads((folder / "results.json").read_text())
    assert [(x["games"], x["win_share"]) for x in summary["agents"]] == [
        (x["games"], x["win_share"]) for x in before["agents"]
    ]


def test_no_command_repeats_an_agent_that_was_a_python_object(dackel):
    result = tournament([lambda: load("racer")], games=2, out="t", **SHORT)
    status, _, err = dackel("tournament", "--config", "t/tournament.json")
    assert (result.summary["command"], status, "Python object" in err) == (None, 2, True)

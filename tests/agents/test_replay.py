import html
import json
import re
import shutil
import sys
import weakref

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence

import dackel_env
from dackel_agents import choose, load, replay
from dackel_agents._play.names import seat_names
from dackel_agents._play.replay.beliefs import rounded_probabilities
from dackel_agents._play.replay.frames import frames_of
from dackel_agents._roster.pinned import PinnedAgent
from dackel_agents._roster.spec import Spec
from dackel_env import Action, GameRecord, Phase, read_records, view, write_records
from dackel_env._render import SEAT_COLOURS
from dackel_env._render.pictures import paint
from playing import CAT, DOG, FIXTURES, SHEEP, dealt, pile, play, roll, run


@pytest.fixture
def record():
    """A fails and draws a hide, then lays a cat face down and wins."""
    deal = {"piles": [pile(CAT)] * 2, "rolls": [roll(), roll(CAT)]}
    env = dealt(deal, num_players=2, goal=17, specials=(1, 0, 0))
    play(env, DOG, *[Action.PASS] * 3, Action.HIDE_CAT, Action.PASS)
    return env.record(["Ada", "Bo\x1b[2J"])


def test_a_game_is_printed_with_its_settlements(record, dackel):
    write_records("games.jsonl", [record])
    status, out, _ = dackel("replay", "games.jsonl")
    assert status == 0
    for words in ("dog BARE (Ada)", "Ada lays a cat face down", "cat +die (Ada)", "17 cards, wins"):
        assert words in out
    assert "\x1b" not in out
    assert "Ada lays a card face down" in dackel("replay", "games.jsonl", "--seat", 1)[1]


def test_a_gif_has_a_frame_per_move_and_settlement(record, tmp_path):
    replay(record, tmp_path / "game.gif")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 1 + 6 + 2


def test_a_gif_shows_each_position_whole(record, tmp_path):
    replay(record, tmp_path / "game.gif", seat=1)
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.info["loop"] == 0
        for frame, shown in zip(frames_of(record), ImageSequence.Iterator(gif), strict=True):
            error = np.asarray(shown.convert("RGB"), int) - paint(frame.scenes[1])
            assert np.abs(error[48:]).max() < 80  # Below the caption, only the palette differs.
        assert gif.info["duration"] == 3500


def test_a_long_gif_holds_only_a_few_pictures_at_a_time(tmp_path, monkeypatch):
    def counting(*arguments, **keywords):
        pictures.append(weakref.ref(picture := quantize(*arguments, **keywords)))
        alive.append(sum(each() is not None for each in pictures))
        return picture

    pictures, alive, quantize = [], [], Image.Image.quantize
    monkeypatch.setattr(Image.Image, "quantize", counting)
    replay(played_by("racer")[0], tmp_path / "game.gif")
    assert (len(alive) > 25, max(alive)) == (True, 3)


def page_data(record, folder):
    replay(record, folder / "game.html")
    return json.loads(re.search("const game = (.*);", (folder / "game.html").read_text("utf-8"))[1])


def played_by(spec, **options):
    """A short game with this agent in seat 0, and what a tournament would write of it."""
    env = dackel_env.env(**{"num_players": 2, "max_rounds": 2, "max_look": 2} | options)
    env.reset(seed=1)
    agents = {"player_0": load(spec), "player_1": load("racer")}
    while (action := choose(agents[env.agent_selection], env)) is not None:
        env.step(action)
    known = {
        "specs": (str(spec), "racer"),
        "digests": (PinnedAgent.of(Spec.parse(spec)).digest, None),
    }
    return env.record([str(spec), "racer"]), env.record(["mine", "racer"]).model_copy(update=known)


def test_a_page_shows_the_policy_that_played_or_says_why_not(tmp_path):
    def policies():
        seats = [page_data(record, tmp_path)["seats"][0] for record in (by_name, by_digest)]
        return [(seat["hasPolicy"], seat["policyNote"]) for seat in seats]

    path = tmp_path / "net.safetensors"
    shutil.copy(Spec("champion").checkpoint, path)
    by_name, by_digest = played_by(path)
    assert policies() == [
        (True, "The record has no digest, but this checkpoint makes all of its moves."),
        (True, ""),
    ]
    shutil.copy(FIXTURES / "stored" / "mlp.safetensors", path)
    assert policies() == [
        (False, "The checkpoint found here does not make the recorded moves."),
        (False, "Its checkpoint has changed since this game."),
    ]
    path.unlink()
    assert policies() == [(False, f"No checkpoint was found as “{path}”.")] * 2


def test_a_shipped_networks_policy_is_shown_without_torch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert page_data(played_by("champion")[1], tmp_path)["seats"][0]["hasPolicy"]


def test_a_policy_lists_few_moves_and_always_the_next(tmp_path):
    _, record = played_by(FIXTURES / "stored" / "mlp.safetensors")
    policies = [frame["policy"] for frame in page_data(record, tmp_path)["frames"]]
    assert any("other moves" in rows[-1][0] for rows in filter(None, policies))
    for rows in filter(None, policies):
        _, chances, is_next = zip(*rows, strict=True)
        assert (len(rows) <= 5, sum(chances), sum(is_next)) == (True, pytest.approx(1, abs=1e-3), 1)


def test_with_the_lid_off_beliefs_are_the_dice_that_are_left(record, tmp_path):
    frames = page_data(record, tmp_path)["frames"]
    opened = [frame for frame in frames if frame["isOpen"]]
    assert len(opened) == 3
    for frame in opened:
        assert frame["beliefs"] == [[animal == SHEEP for animal in range(9)]] * 2
    assert opened[-1]["dice"][CAT] == opened[-1]["recall"][0][CAT] == 1


@pytest.mark.parametrize(
    ("spec", "column"), [("champion-glimpse", "Glimpses"), ("champion", "Glimpse")]
)
def test_in_glimpse_mode_only_a_seat_with_a_memory_adds_up_its_glimpses(tmp_path, spec, column):
    _, record = played_by(spec, glimpse=True, max_rounds=1)
    game = page_data(record, tmp_path)
    assert game["seats"][0]["column"] == column
    assert "Glimpse mode" in (tmp_path / "game.html").read_text("utf-8")
    step, state = next(
        (step, view(env.state()))
        for step, env in enumerate(record.replay())
        if view(env.state())["phase"] == Phase.LAYING
    )
    recall = game["frames"][step]["recall"]
    assert state["dice_recalled"][0].any()
    assert recall[0] == (state["dice_recalled"][0] * (column == "Glimpses")).tolist()
    assert recall[1] == state["dice_recalled"][1].tolist()


def test_a_page_of_smaller_material_has_only_its_animals(tmp_path):
    game = page_data(played_by("trusting", preset="tiny", max_rounds=1)[1], tmp_path)
    assert game["animals"] == ["dog", "duck"]
    assert {sum(frame["dice"]) for frame in game["frames"]} == {2}


def test_long_names_keep_what_tells_them_apart():
    names = [f"/home/ada/experiments/runs/seed-{seed}/checkpoint.safetensors" for seed in (0, 1)]
    assert seat_names(names) == ("...riments/runs/seed-0", "...riments/runs/seed-1")
    names = [f"{kind}-with-a-long-memory-seed-0" for kind in ("lstm", "gru")]
    assert seat_names(names) == ("lstm-with-...ry-seed-0", "gru-with-a...ry-seed-0")
    assert seat_names(["llm,model=m,url=http://127.0.0.1:8080/v1"]) == ("llm,model=...1:8080/v1",)


def test_long_names_that_differ_in_the_middle_show_where():
    settings = [("0.01", "0.001"), ("0.02", "0.001"), ("0.02", "0.003")]
    names = [f"sweep/entropy={a},lr={b},network.width=128/seed-0" for a, b in settings]
    assert seat_names(names) == (
        "...entropy=0.01,lr=...",
        "...lr=0.001,network...",
        "...lr=0.003,network...",
    )


def test_only_a_certainty_is_rounded_to_one():
    chances = np.array([0, 1e-5, 0.4321, 0.9995, 0.999999, 1])
    assert rounded_probabilities(chances) == [0, 0.001, 0.432, 0.999, 0.999, 1]


def test_a_page_shows_the_policy_of_nash(tmp_path, nash_cache):
    game = page_data(played_by("nash", preset="tiny")[1], tmp_path)
    rows = next(frame["policy"] for frame in game["frames"] if frame["policy"])
    assert (game["seats"][0]["hasPolicy"], sum(row[1] for row in rows)) == (True, pytest.approx(1))


def test_a_settlement_tells_a_drawn_joker_from_one_that_could_have_been_played():
    deal = {"piles": [pile(CAT)] * 2, "rolls": [roll(), roll()]}
    env = dealt(deal, num_players=2, specials=(0, 0, 2))
    play(env, DOG, Action.PASS, Action.PASS, Action.PASS, DOG, Action.PASS, Action.PASS)
    frames = frames_of(env.record(["Ada", "Bo"]))
    first, second = (frame for frame in frames if frame.is_settlement)
    assert [(each.seats[0].specials, each.seats[0].notes) for each in first.scenes.values()] == [
        ([], ["fails", "then draws a joker"]),
        ([], ["fails", "then draws a joker"]),
        ([], ["fails", "then draws a special card"]),
    ]
    assert (second.table.seats[0].specials, second.news[None]) == ([2], "Ada plays no joker")
    asked = next(frame for frame in frames if "Any jokers?" in frame.table.title)
    assert asked.news[None] == "Ada passes, which ends the laying"


def test_the_seats_colours_are_dark_enough_for_small_text():
    def luminance(colour):
        levels = np.array(ImageColor.getrgb(colour)) / 255
        linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722)

    for colour in SEAT_COLOURS:
        assert (luminance("#f6f1e7") + 0.05) / (luminance(colour) + 0.05) >= 4.5


@pytest.mark.parametrize("glimpse", [False, True])
def test_a_persons_seat_has_no_recall_but_the_one_reported(tmp_path, glimpse):
    _, record = played_by("racer", glimpse=glimpse)
    report = [0, 0, 0, 2, 0, 0, 0, 0, 0]
    look = {"round": 2, "at": "dice", "ticks": 2, "seconds": 8, "recall": report}
    record = GameRecord(**dict(record) | {"people": [{"looks": [look]}, None]})
    boxes = set()
    for frame in page_data(record, tmp_path)["frames"]:
        table, mine, _ = frame["views"]
        is_reported = frame["round"] == 2 and table["phase"] >= Phase.LAYING
        assert frame["recall"][0] == (report if is_reported else None)
        assert (frame["beliefs"][0] is None) != frame["isOpen"]
        if table["phase"] == Phase.DICE_LOOK:
            assert mine["box"] == table["box"]
        elif not frame["isOpen"]:
            boxes.add((mine["box_title"], *filter(None, mine["box"])))
    assert boxes == {("The box is shut",), ("The box, as the person reported it", CAT, CAT)}


def test_an_older_record_of_the_terminal_gives_its_person_no_recall(dackel, tmp_path):
    write_records("new.jsonl", [played_by("racer")[0]])
    old = json.loads((tmp_path / "new.jsonl").read_text())
    (tmp_path / "old.jsonl").write_text(json.dumps(old | {"version": 2, "agents": ["human", "x"]}))
    for name, has_recall in (("new", True), ("old", False)):
        assert ("as recalled" in dackel("replay", f"{name}.jsonl", "--seat", 0)[1]) == has_recall
    assert page_data(next(read_records("old.jsonl")), tmp_path)["seats"][0]["isPerson"]


def test_a_judge_shows_what_a_blunder_cost_in_the_text_and_the_page(dackel, tmp_path):
    no_dog = [CAT, CAT, 1, 1, 2, 2, 4, 4, 5, 5, 6, 6, 7, 8, 8]
    deal = {"piles": [pile(CAT)] * 2, "rolls": [no_dog]}
    env = dealt(deal, num_players=2, goal=17, specials=(0, 0, 0))
    play(env, DOG, CAT, Action.PASS, Action.PASS)  # Ada knows that no die shows a dog.
    write_records("games.jsonl", [env.record(["Ada", "Bo"])])
    out = dackel("replay", "games.jsonl", "--judge", "champion-2")[1]
    verdict = r'a dog\n.* wins 0.0% of games, but "(lay \w+)" would have won (\S+) ±'
    best, cost = re.search(verdict, out).groups()
    assert float(cost) > 15
    dackel("replay", "games.jsonl", "--judge", "champion-2", "--out", "g.html")
    game = json.loads(re.search("const game = (.*);", (tmp_path / "g.html").read_text("utf-8"))[1])
    review = game["review"]
    assert (review["mistakes"], review["verdicts"]["0"]["best"]) == ([[0], []], best)
    assert len(review["chances"]) == len(game["frames"])
    assert review["chances"][0][0] > 0.15 and review["chances"][-1] == [0, 1]


def test_what_a_model_said_is_printed_as_text_and_not_for_other_seats(record, dackel):
    said = [
        {"move": 0, "prompt": "?", "reply": "Hm\x1b[2J\nBo passes", "refusal": "it names no move"},
        {"move": 0, "prompt": "?", "reply": "lay dog"},
    ]
    write_records("games.jsonl", [GameRecord(**dict(record) | {"exchanges": said})])
    assert (
        "Ada says:\n    | Hm?[2J\n    | Bo passes\nThat is not played:\n    | it names no move\n"
        "Ada says:\n    | lay dog\nAda lays a dog\n"
    ) in dackel("replay", "games.jsonl")[1]
    assert "says" not in dackel("replay", "games.jsonl", "--seat", 1)[1]


@pytest.mark.slow
def test_a_record_shows_itself_as_a_replay_once_the_agents_are_imported():
    code = """if True:
        import dackel_env
        (game := dackel_env.env()).reset(seed=7)
        print(game.record()._repr_html_())
        import dackel_agents
        print(game.record()._repr_html_()[:22])
    """
    plain, full = run(sys.executable, "-c", code).stdout.splitlines()
    assert "GameRecord of seed 7" in plain and "import dackel_agents" in plain
    assert full == '<iframe title="Replay"'


def test_a_game_of_nameless_seats_has_no_panel_for_policies(record):
    def is_hidden(*names):
        page = record.model_copy(update={"agents": names})._repr_html_()
        return 'id="policy" hidden' in html.unescape(page)

    assert (is_hidden("player_0", "player_1"), is_hidden("player_0", "runs/lost")) == (True, False)


def test_a_page_never_runs_an_agent_that_a_record_names(record, tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    names = (f"{tmp_path}/trap.py:Agent", f"search,base={tmp_path}/trap.py:Agent")
    replay(record.model_copy(update={"agents": names}), tmp_path / "game.html")
    assert {path.name for path in tmp_path.iterdir()} == {"trap.py", "game.html"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--game", 2], "no game number 2"),
        (["--seat", 2], "seat must be"),
        (["--out", "g.png"], ".gif or .html"),
        (["--out", "g.gif", "--judge", "racer"], "write a .html"),
    ],
)
def test_wrong_flags_are_named(record, dackel, flags, message):
    write_records("games.jsonl", [record])
    status, _, err = dackel("replay", "games.jsonl", *flags)
    assert (status, message in err) == (2, True)

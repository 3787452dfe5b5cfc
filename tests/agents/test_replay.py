import pytest
from PIL import Image

from dackel_agents import replay
from dackel_env import Action, write_records
from playing import CAT, DOG, dealt, pile, play, roll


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
    ],
)
def test_wrong_flags_are_named(record, dackel, flags, message):
    write_records("games.jsonl", [record])
    status, _, err = dackel("replay", "games.jsonl", *flags)
    assert (status, message in err) == (2, True)

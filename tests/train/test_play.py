"""The terminal game, through a real pseudo-terminal and an emulated screen."""

import os
import re
import signal
import socket
import subprocess
import termios
import time
import urllib.request
from collections import Counter

import numpy as np
import pexpect
import pyte
import pytest

import dackel_env
from dackel_agents._play.lineup import Opponent, default_opponent, line_up
from dackel_agents._play.terminal.screen import DOUBLE_PRESS_SECONDS
from dackel_agents._play.terminal.typed_input import offer, read_animals, read_move
from dackel_env import Action, DackelError, Options, read_records, view
from dackel_env._base.terms import ANIMAL_NAMES
from playing import COMPILING, DACKEL

ANIMAL = re.compile("|".join(ANIMAL_NAMES))


class Terminal:
    def __init__(self, *words):
        settings = {
            key: value
            for key, value in os.environ.items()
            if key not in ("NO_COLOR", "COLUMNS", "LINES")
        }
        self.child = pexpect.spawn(
            DACKEL[0],
            [*DACKEL[1:], "play", *map(str, words)],
            timeout=200,
            dimensions=(24, 80),
            env=settings | {"TERM": "xterm"},
            encoding="utf-8",
        )
        self.child.delaybeforesend = None
        self.screen, self.output = pyte.HistoryScreen(80, 24), ""
        self._stream = pyte.Stream(self.screen)

    def until(self, *patterns):
        """The screen, once one of these has been printed."""
        self.child.expect(list(patterns))
        printed = self.child.before + (
            self.child.after if isinstance(self.child.after, str) else ""
        )
        self.output += printed
        self._stream.feed(printed)
        return "\n".join(self.screen.display)

    def press(self, key="\n"):
        """Press a key late enough that the game does not take it for a double press."""
        time.sleep(DOUBLE_PRESS_SECONDS + 0.1)
        self.child.send(key)

    def close(self):
        self.until(pexpect.EOF)
        modes = termios.tcgetattr(self.child.child_fd)[3]
        assert modes & termios.ECHO and modes & termios.ICANON
        assert self.output.count("\x1b[?1049h") == self.output.count("\x1b[?1049l") == 1
        assert "Traceback" not in self.output
        self.child.close()
        return self.child.exitstatus


def seed_where(start, **options):
    """A seed with this start player, and that game's first state."""
    env = dackel_env.env(**options)
    for seed in range(99):
        env.reset(seed=seed)
        if view(env.state())["start_seat"] == start:
            return seed, view(env.state())
    raise AssertionError


@pytest.mark.slow
def test_a_whole_game_at_five_seats(tmp_path):
    seed, state = seed_where(1, num_players=5)
    terminal = Terminal(
        "racer",
        "--players",
        5,
        "--seed",
        seed,
        "--tick",
        0.01,
        "--set",
        "env.goal=11",
        "--save",
        tmp_path / "g",
    )
    terminal.until("Enter to begin")
    terminal.press()
    hand = ANIMAL.findall(terminal.until("Karten hinlegen"))
    assert Counter(hand) == {ANIMAL_NAMES[a]: n for a, n in enumerate(state["hand"][0]) if n}
    assert hand != sorted(hand, key=ANIMAL_NAMES.index)
    assert ANIMAL.findall(terminal.until("WUFF")) == [ANIMAL_NAMES[die] for die in state["dice"]]
    screen = terminal.until(r"Your move.*?:")
    assert ANIMAL.findall(screen.split("Your hand:")[1])[:10] == hand
    assert "study" not in screen
    terminal.child.sendline("dgo")
    assert "did not understand 'dgo'" in terminal.until(r"Your move.*?:")
    terminal.child.sendline(hand[0].upper())
    settlements = []
    while "saved" not in (screen := terminal.until(r"Your move.*?:", "Enter to go on", "saved")):
        settlements += [screen] if "Enter to go on" in screen else []
        terminal.child.sendline("pass")
    assert not terminal.screen.history.top
    assert terminal.close() == 0
    assert re.search(rf"0:\W*{hand[0]} (\+die|BARE)", settlements[0])
    assert "discards" in settlements[0]
    (record,) = read_records(tmp_path / "g")
    assert record.agents == ("human", *["racer"] * 4)
    assert list(record.replay())[-1].terminations["player_0"]


@pytest.mark.slow
def test_a_game_of_smaller_material(tmp_path):
    seed, state = seed_where(0, preset="small")
    sets = ("--set", "env.preset=small", "--save", tmp_path / "g", "--probe", "--participant", "p1")
    terminal = Terminal("trusting", "--seed", seed, "--tick", 0.01, *sets)
    assert "has one round" in terminal.until("Enter to begin")
    terminal.press()
    assert len(ANIMAL.findall(terminal.until("Karten hinlegen"))) == 3
    assert not ANIMAL.search(terminal.until("Animals"))
    terminal.child.sendline("3 dogs")
    assert "at most 2 of an animal" in terminal.until("Animals")
    terminal.child.sendline("2 dogs, duck")
    dice = [ANIMAL_NAMES[die] for die in state["dice"][:4]]
    assert ANIMAL.findall(terminal.until("WUFF")) == dice
    terminal.until("Animals")
    terminal.press()
    terminal.until(r"Your move.*?:")
    terminal.child.sendline("pig")
    assert "no pig to lay" in terminal.until(r"Your move.*?:")
    terminal.child.sendline("pass")
    terminal.until("Enter to go on")
    terminal.press()
    assert terminal.close() == 0
    (record,) = read_records(tmp_path / "g")
    assert (record.options.animals, record.specs) == (3, (None, "trusting"))
    person = record.people[0]
    assert (person.label, person.interface, len(person.reactions)) == ("p1", "terminal", 1)
    assert [look.recall[:3] for look in person.looks] == [(2, 1, 0), (0, 0, 0)]
    assert list(record.replay())[-1].terminations["player_0"]


@pytest.mark.parametrize(("key", "status", "glimpse"), [("c", 130, False), ("d", 0, True)])
@pytest.mark.slow
def test_the_start_player_ends_the_looks_with_a_key_and_may_leave_at_any_time(
    tmp_path, key, status, glimpse
):
    sets = ("--set", f"env.glimpse={glimpse}", "--save", tmp_path / "g")
    terminal = Terminal(
        "--players", 2, "--seed", seed_where(0, num_players=2)[0], "--tick", 999, *sets
    )
    terminal.until("Enter to begin")
    terminal.press()
    for call, press in (
        ("Karten hinlegen", lambda: terminal.press("x")),
        ("WUFF", lambda: terminal.child.sendcontrol(key)),
    ):
        assert "Press any key" in terminal.until(call)
        assert terminal.child.waitnoecho()
        press()
    assert terminal.close() == status
    assert not ANIMAL.search("".join(terminal.screen.display))
    assert next(read_records(tmp_path / "g")).actions == (Action.STOP,)


@pytest.mark.slow
def test_the_rules_come_first_and_double_presses_and_a_suspension_spoil_no_look(tmp_path):
    seed, _ = seed_where(1, num_players=5)
    words = ("racer", "--players", 5, "--seed", seed, "--tick", 999, "--save", tmp_path / "g")
    terminal = Terminal(*words, "--probe")
    rules = " ".join(terminal.until("Enter to begin").split())
    for rule in ("Dackel drauf!", "5 cards or fewer", "pass is final", "you are asked", "joker"):
        assert rule in rules
    terminal.press("\n\n")
    assert "racer #1 ends the look" in " ".join(terminal.until("Cards down!").split())
    terminal.press("\n")
    terminal.child.send("\n")
    assert "your hand?" in terminal.until("Animals")
    terminal.child.sendline("dog")
    terminal.until("Woof!")
    for stop_and_go in (signal.SIGSTOP, signal.SIGCONT):
        terminal.child.kill(stop_and_go)
    terminal.press()
    terminal.until("Animals")
    terminal.child.sendline("quit")
    assert terminal.close() == 0

    terminal = Terminal(*words)
    terminal.until("Enter to begin")
    terminal.child.sendline("quit")
    assert terminal.close() == 0
    first, second = read_records(tmp_path / "g")
    hand, dice = first.people[0].looks
    assert (hand.shown > DOUBLE_PRESS_SECONDS, sum(hand.recall)) == (True, 1)
    assert (hand.interrupted, dice.interrupted, first.status) == (False, True, "abandoned")
    assert (second.seed, first.people[0].participant != second.people[0].participant) == (
        seed + 1,
        True,
    )


def test_moves_are_read_in_either_language_and_offered_when_legal():
    mask = np.isin(np.arange(23), [3, 8, 12, 17, Action.EXTRA])
    typed = {
        "3": 3,
        " Cat ": 3,
        "KATZE": 3,
        "schwein": 8,
        "hide pig": 17,
        "h 3": 12,
        "Katze verdeckt": 12,
        "Extra": 19,
    }
    assert {text: read_move(text, mask) for text in typed} == typed
    assert offer(mask) == "Your move (an animal's name or number, hide ANIMAL, extra):"
    for text, message in {
        "Hund": "no dog",
        "pass": "cannot play pass",
        "": "not understand",
        "9": "not understand",
    }.items():
        with pytest.raises(DackelError, match=message):
            read_move(text, mask)


def test_a_probe_is_answered_with_animals_and_their_counts():
    typed = {
        "": [],
        "cat Cat, dog": [3, 3, 0],
        "2 cats; 1x pig": [3, 3, 8],
        "2 Katzen mice": [3, 3, 5],
    }
    assert {text: read_animals(text) for text in typed} == typed
    for text, message in {"cat 2": "before its animal", "3": "before", "pass": "no animal"}.items():
        with pytest.raises(DackelError, match=message):
            read_animals(text)


def test_opponents_bring_their_game_and_their_memory():
    options, _ = line_up([Opponent.of("champion-glimpse,memory=sharp")], Options())
    assert (options.num_players, options.glimpse, options.memory) == (2, True, ("average", "sharp"))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_the_web_game_prints_its_address_and_saves_open_games_when_stopped(tmp_path, stop):
    command = [*DACKEL, "play", "racer", "--web", "--participant", "p2"]
    # Under nohup, the server would inherit that hang-ups are ignored.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    server = subprocess.Popen(command, cwd=tmp_path, stdout=-1, stderr=-1, text=True)
    signal.signal(signal.SIGHUP, inherited)
    with server:
        try:
            first_line = server.stdout.readline()
            address = re.fullmatch(r"Play at (http://127.0.0.1:\d+/)\n", first_line)[1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{address}games", b'{"opponents": [0, 0]}').close()
        finally:
            server.send_signal(stop)
        out, err = server.communicate()
    assert "Saved 1 game in games.jsonl" in out
    assert err.removeprefix(COMPILING) == "Stopped.\n"
    assert [game.people[0].label for game in read_records(tmp_path / "games.jsonl")] == ["p2"]


def test_a_port_that_is_taken_is_named(dackel):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = dackel("play", "racer", "--web", "--port", taken.getsockname()[1])
    assert (status, "give another --port" in err) == (2, True)


def test_the_default_opponent_is_the_strongest_that_knows_the_game():
    games = [{}, {"num_players": 5, "memory": "hazy"}, {"glimpse": True}, {"preset": "small"}]
    chosen = [default_opponent(Options(**game)).name for game in games]
    assert chosen == ["champion-2", "champion-2", "bayes", "bayes"]


def test_a_game_is_never_saved_over_another_kind_of_file(dackel, tmp_path):
    (tmp_path / "notes.txt").write_text("my notes")
    assert dackel("play", "--save", "notes.txt")[0] == 2
    assert (tmp_path / "notes.txt").read_text() == "my notes"

"""Shows the stages of a person's game in the terminal."""

import secrets
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import RenderableType
from rich.text import Text

from dackel_env import Action, DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import JOKER_CARD, JOKERS
from dackel_env._render import counted
from dackel_env._shared import Person

from ..game import ME, Looking, Moving, Over, Paused, PersonsGame, Probing, Settling, Welcome
from ..lineup import line_up
from ..rules import CALLS, CALLS_IN_ENGLISH, goal_in_words, rules_in_words, specials_in_words
from ..saving import SaveQueue
from ..settings import PlaySettings, read_label, unused_seeds
from . import board
from .screen import Screen
from .typed_input import offer, read_animals, read_move

T = TypeVar("T")
_NEWS_SHOWN = 6


def play(settings: PlaySettings) -> None:
    """Play one game, and append it to the save file however it ends."""
    label = read_label(settings.participant)
    person = Person(
        label=label, visitor=secrets.token_hex(8), interface="terminal", tick=settings.tick
    )
    table = line_up(settings.opponents, settings.config.env)
    game, screen = PersonsGame(table, person, _seed_for(label, settings), settings.probe), Screen()
    try:
        with screen.private(), _noting_suspension(game):
            while not isinstance(game.stage, Over):
                _show_and_answer(game, screen)
    except EOFError:
        print("You left the table.")
    else:
        print("You win!" if game.scene.seats[ME].status == "wins" else f"{game.scene.title}.")
        screen.console.print(board.seats(game.scene))
    finally:
        if settings.save:
            queue = SaveQueue(settings.save)
            queue.add(game.record())
            queue.close()
            print(f"The game is saved in {settings.save}")


def _seed_for(label: str | None, settings: PlaySettings) -> int | None:
    """Return the first seed from `--seed` on that this label has not yet played in the file."""
    own = (
        record
        for record in settings.saved_games()
        if any(person and person.label == label for person in record.people)
    )
    if (seed := next(unused_seeds(settings.config.seed, own))) != settings.config.seed:
        print(f"You have played seed {settings.config.seed} before, so this game has seed {seed}.")
    return seed


@contextmanager
def _noting_suspension(game: PersonsGame) -> Iterator[None]:
    """Mark the current stage as interrupted whenever the process continues after Ctrl-Z."""
    before = signal.signal(signal.SIGCONT, lambda *_: game.interrupt())
    try:
        yield
    finally:
        signal.signal(signal.SIGCONT, before)


def _show_and_answer(game: PersonsGame, screen: Screen) -> None:
    scene = game.scene
    heading = board.heading(game.round, f"{scene.title} ({goal_in_words(game.options)})")
    table = (heading, board.seats(scene), board.snake(scene))
    news = "\n" + " ".join(game.news[-_NEWS_SHOWN:])
    match game.stage:
        case Welcome():
            _ask(screen, _rules(game), "Press Enter to begin.", str)
            game.go_on()
        case Looking(at, animals) as stage:
            screen.show(
                board.heading(game.round, f"study {board.SIGHTS[at]}"),
                board.spread(animals),
                _how_the_look_ends(stage, scene.seats[scene.start_seat].name),
            )
            screen.wait(stage.seconds, until_key=stage.may_end)
            screen.show()
            game.go_on(shown=game.elapsed)
        case Paused():
            _ask(screen, (), "You were away. Press Enter to see the dice.", str)
            game.go_on()
        case Probing(at) as stage:
            question = board.heading(game.round, f"what do you remember of {board.SIGHTS[at]}?")
            parts = (question, "Name only those that you remember. An empty line means none.\n")
            prompt = "Animals (such as: 2 cat, dog):"
            game.report(_ask(screen, parts, prompt, lambda text: stage.check(read_animals(text))))
        case Moving(mask):
            mine = board.box(scene) if scene.phase == JOKERS else board.hand(game.hand)
            above = (*table, mine, news, _what_a_pass_means(game, mask))
            game.move(_ask(screen, above, offer(mask), lambda text: read_move(text, mask)))
        case Settling():
            _ask(screen, (*table, board.box(scene), news), "Press Enter to go on.", str)
            game.go_on()


def _rules(game: PersonsGame) -> list[Text]:
    """Return the paragraphs of the first screen, which fit on 24 lines of 80 columns."""
    rules = rules_in_words(game.options, game.has_probes).values()
    specials = specials_in_words(game.options).items()
    return [
        Text(f"Dackel drauf! You play against {', '.join(game.names[1:])}.", "bold"),
        *(Text.assemble((title, "bold"), " ", text) for title, text in rules),
        *(Text.assemble("- ", (name, "bold"), " ", text) for name, text in specials),
    ]


def _how_the_look_ends(stage: Looking, starter: str) -> str:
    call = f'"{CALLS[stage.at]}" ({CALLS_IN_ENGLISH[stage.at]})'
    if stage.may_call:
        return f"Press any key to end the look for everyone, by calling\n{call}"
    if stage.may_end:
        return f"Press any key when you have seen enough.\n{starter} ends the look with {call}"
    return f"The look ends after {stage.longest:g} seconds with {call}"


def _what_a_pass_means(game: PersonsGame, mask: Array) -> str:
    if game.scene.phase != JOKERS:
        return "A pass is final for this round." if mask[Action.PASS] else ""
    bare = sum(card.seat == ME and not card.has_die for card in game.scene.snake)
    held = game.scene.seats[ME].specials.count(JOKER_CARD)
    return f"You need {counted(bare, 'joker')}, and have {held}. A pass takes your cards back."


def _ask(
    screen: Screen, parts: Sequence[RenderableType], prompt: str, read: Callable[[str], T]
) -> T:
    """Show `parts` and ask again and again, until `read` accepts what the person types."""
    complaint = ""
    while True:
        screen.show(*parts, complaint)
        if (text := screen.ask(prompt)).lower() in ("quit", "q", "ende"):
            raise EOFError
        try:
            return read(text)
        except DackelError as error:
            complaint = f"{error} Try again."

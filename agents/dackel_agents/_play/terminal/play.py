"""Shows the stages of a person's game in the terminal."""

from collections.abc import Callable
from typing import TypeVar

from rich.console import RenderableType

from dackel_env import DackelError
from dackel_env._base.terms import JOKERS
from dackel_env._shared import Person, append_record

from ..game import ME, Looking, Moving, Over, PersonsGame, Probing, Settling, Welcome
from ..lineup import line_up
from ..settings import PlaySettings, read_label
from . import board
from .screen import Screen
from .typed_input import offer, read_animals, read_move

T = TypeVar("T")


def play(settings: PlaySettings) -> None:
    person = Person(
        label=read_label(settings.participant), interface="terminal", tick=settings.tick
    )
    table = line_up(settings.opponents, settings.config.env)
    game, screen = PersonsGame(table, person, settings.config.seed, settings.probe), Screen()
    try:
        with screen.private():
            while not isinstance(game.stage, Over):
                _show_and_answer(game, screen)
    except EOFError:
        print("You left the table.")
    else:
        print("You win!" if game.scene.seats[ME].status == "wins" else f"{game.scene.title}.")
        screen.console.print(board.seats(game.scene))
    finally:
        if settings.save:
            append_record(settings.save, game.record())
            print(f"The game is saved in {settings.save}")


def _show_and_answer(game: PersonsGame, screen: Screen) -> None:
    scene = game.scene
    table = (board.heading(game.round, scene.title), board.seats(scene), board.snake(scene))
    news = "\n" + " ".join(game.news[-6:])
    match game.stage:
        case Welcome():
            screen.show(
                f"Dackel drauf! Get rid of your cards. {scene.goal}.\n",
                "You will see your hand, then the dice. Then lay cards for which a die is left,\n"
                "or pass. One card without a die, and you take all of yours back.\n",
                board.seats(scene),
            )
            screen.ask("\nPress Enter to begin.")
            game.go_on()
        case Looking(at, animals, call, may_call, seconds):
            screen.show(
                board.heading(game.round, f"study {board.SIGHTS[at]}"),
                board.spread(animals),
                f'Press any key to call "{call}"' if may_call else f'Until the call: "{call}"',
            )
            screen.wait(seconds, until_key=may_call)
            screen.show()
            game.go_on()
        case Probing(at) as stage:
            question = board.heading(game.round, f"what do you remember of {board.SIGHTS[at]}?")
            parts = (question, "Name only those that you remember. An empty line means none.\n")
            prompt = "Animals (such as: 2 cat, dog):"
            game.report(_ask(screen, parts, prompt, lambda text: stage.check(read_animals(text))))
        case Moving(mask):
            mine = board.box(scene) if scene.phase == JOKERS else board.hand(game.hand)
            action = _ask(screen, (*table, mine, news), offer(mask), lambda x: read_move(x, mask))
            game.move(action)
        case Settling():
            screen.show(*table, board.box(scene), news)
            screen.ask("Press Enter to go on.")
            game.go_on()


def _ask(
    screen: Screen, parts: tuple[RenderableType, ...], prompt: str, read: Callable[[str], T]
) -> T:
    """Ask until `read` takes the answer."""
    complaint = ""
    while True:
        screen.show(*parts, complaint)
        if (text := screen.ask(prompt)).lower() in ("quit", "q", "ende"):
            raise EOFError
        try:
            return read(text)
        except DackelError as error:
            complaint = f"{error} Try again."

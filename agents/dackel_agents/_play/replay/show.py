"""The function `replay`, and the replay as text."""

from os import PathLike
from pathlib import Path

from dackel_env import DackelError, GameRecord
from dackel_env._base.checks import integer
from dackel_env._base.terms import LAYING, OVER
from dackel_env._render import as_text
from dackel_env._shared import display_records_with

from ..._roster.judging import judged_game
from ..._roster.spec import AgentSource
from ..._search.hindsight import JudgedGame
from ..names import printable
from .frames import frames_of
from .people import game_notes, look_notes
from .review import verdicts_along


def replay(
    record: GameRecord,
    out: str | PathLike[str] | None = None,
    *,
    seat: int | None = None,
    judge: AgentSource | None = None,
) -> None:
    """Print a recorded game, or write it as a GIF or as a page to step through.

    Args:
        record: The game.
        out: A file that ends in `.gif` or `.html`. Without one, the game is printed.
        seat: Show only what this seat can see. A page opens with that view, but offers the others.
        judge: An agent, such as `"champion-2"`, that values the moves. The text or the page then
            shows the probability of winning, and what each mistake cost.

    Example:
        >>> game = dackel_env.env()
        >>> game.reset(seed=7)
        >>> replay(game.record(), "game.html", seat=0)
    """
    if seat is not None:
        seat = integer("seat", seat, 0, record.options.num_players - 1)
    if path := None if out is None else Path(out):
        _check_file(path, has_judge=judge is not None)
    judged = None if judge is None else judged_game(record, judge)
    if path is None:
        _print(record, seat, judged)
    elif path.suffix.lower() == ".gif":
        from .gif import write_gif

        write_gif(path, frames_of(record), seat)
    else:
        from .page import write_game_page

        write_game_page(path, record, seat, judged=judged)


def _check_file(path: Path, has_judge: bool) -> None:
    if path.suffix.lower() not in (".gif", ".html", ".htm"):
        raise DackelError(f"{path} should end in .gif or .html")
    if not path.parent.is_dir():
        raise DackelError(f"there is no folder {path.parent}")
    if has_judge and path.suffix.lower() == ".gif":
        raise DackelError("a GIF has no room for a judge's figures; write a .html")


def register_display() -> None:
    """Make notebooks show a game record as its replay page."""
    display_records_with(_embedded)


def _embedded(record: GameRecord) -> str:
    from .page import embedded_page

    return embedded_page(record)


def _print(record: GameRecord, seat: int | None, judged: JudgedGame | None) -> None:
    """Print every move, and the table before each round's first card and at its settlement."""
    frames, phase = frames_of(record), None
    verdicts = {} if judged is None else verdicts_along(frames, judged)
    looks = [look for look in look_notes(record, frames) if seat in (None, look.seat)]
    for note in game_notes(record, is_judged=judged is not None):
        print(note)
    for step, frame in enumerate(frames):
        scene = frame.scenes[seat]
        if frame.news[seat]:
            print(frame.news[seat])
        if (verdict := verdicts.get(step - 1)) and seat in (None, verdict.seat):
            print(f"    {verdict.words}")
        for look in looks:
            if look.step == step:
                print(look.as_text)
        if frame.is_settlement or (scene.phase != phase and scene.phase in (LAYING, OVER)):
            print(f"\nRound {frame.round}: {as_text(scene)}\n")
        if scene.turn is not None and seat in (None, scene.turn):
            for exchange in (each for each in record.exchanges if each.move == frame.moves):
                print(f"{scene.seats[scene.turn].name} says:\n{_quoted(exchange.reply or '')}")
                if exchange.refusal:
                    print(f"That is not played:\n{_quoted(exchange.refusal)}")
        phase = scene.phase


def _quoted(text: str) -> str:
    """Quote a model's text, so that it cannot control the terminal or pass for the replay's own."""
    return "\n".join(f"    | {printable(line.expandtabs())}" for line in text.splitlines() or [""])

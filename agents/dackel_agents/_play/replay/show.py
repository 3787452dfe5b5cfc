"""A recorded game as text, as a GIF or as a page."""

from os import PathLike
from pathlib import Path

from dackel_env import DackelError, GameRecord
from dackel_env._base.checks import integer
from dackel_env._base.terms import LAYING, OVER
from dackel_env._render import as_text
from dackel_env._shared import display_records_with

from .frames import Frame, frames_of


def replay(
    record: GameRecord, out: str | PathLike[str] | None = None, *, seat: int | None = None
) -> None:
    """Print a game, or write it as an animation or a page. Each begins with the start position.

    Args:
        record: The game.
        out: A file that ends in `.gif` or `.html`. Without one, the game is printed.
        seat: Shows only what this seat can see. A page begins with that view, and offers all.

    Example:
        >>> game = dackel_env.env()
        >>> game.reset(seed=7)
        >>> replay(game.record(), "game.html", seat=0)
    """
    if seat is not None:
        seat = integer("seat", seat, 0, record.options.num_players - 1)
    if out is None:
        _print(frames_of(record), seat)
    elif (path := Path(out)).suffix.lower() not in (".gif", ".html", ".htm"):
        raise DackelError(f"{path} should end in .gif or .html")
    elif not path.parent.is_dir():
        raise DackelError(f"there is no folder {path.parent}")
    elif path.suffix.lower() == ".gif":
        from .gif import write_gif

        write_gif(path, frames_of(record), seat)
    else:
        from .page import write_game_page

        write_game_page(path, record, seat)


def register_display() -> None:
    """In a notebook, a record shows itself as its page."""
    display_records_with(_embedded)


def _embedded(record: GameRecord) -> str:
    from .page import embedded_page

    return embedded_page(record)


def _print(frames: list[Frame], seat: int | None) -> None:
    """Every move, and the table before the first card of a round and at its settlement."""
    phase = None
    for frame in frames:
        scene = frame.scenes[seat]
        if frame.news[seat]:
            print(frame.news[seat])
        if frame.is_settlement or (scene.phase != phase and scene.phase in (LAYING, OVER)):
            print(f"\nRound {frame.round}: {as_text(scene)}\n")
        phase = scene.phase

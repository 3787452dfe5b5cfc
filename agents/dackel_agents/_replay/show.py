"""A recorded game as text, as a GIF or as a page."""

from os import PathLike
from pathlib import Path

from dackel_env import DackelError, GameRecord
from dackel_env._base.checks import integer
from dackel_env._base.files import replacing
from dackel_env._base.terms import JOKERS, LAYING, OVER
from dackel_env._render import describe

from .frames import Frame, frames_of

# How long a GIF shows a frame of each phase, in milliseconds.
_QUICK, _DURATIONS = 700, {LAYING: 900, JOKERS: 2600, OVER: 3500}


def replay(
    record: GameRecord, out: str | PathLike[str] | None = None, *, seat: int | None = None
) -> None:
    """Print a game, or write it to a `.gif` or `.html` file. `seat` picks one seat's view."""
    if seat is not None:
        seat = integer("seat", seat, 0, record.options.num_players - 1)
    if out is None:
        _print(frames_of(record), seat)
    elif (path := Path(out)).suffix.lower() not in (".gif", ".html", ".htm"):
        raise DackelError(f"{path} should end in .gif or .html")
    elif not path.parent.is_dir():
        raise DackelError(f"there is no folder {path.parent}")
    elif path.suffix.lower() == ".gif":
        _write_gif(path, frames_of(record), seat)
    else:
        from .page import write_game_page

        write_game_page(path, record, seat)


def _print(frames: list[Frame], seat: int | None) -> None:
    """Every move, and the table before the first card of a round and at its settlement."""
    phase = None
    for frame in frames:
        scene = frame.scenes[seat]
        if frame.news[seat]:
            print(frame.news[seat])
        if frame.is_settlement or (scene.phase != phase and scene.phase in (LAYING, OVER)):
            print(f"\nRound {frame.round}: {describe(scene)}\n")
        phase = scene.phase


def _write_gif(path: Path, frames: list[Frame], seat: int | None) -> None:
    from PIL import Image

    from dackel_env._render.pictures import paint

    def picture(frame: Frame) -> Image.Image:
        caption = ": ".join(filter(None, (f"Round {frame.round}", frame.news[seat])))
        return Image.fromarray(paint(frame.scenes[seat], caption))

    # One palette for all frames, so that each stores only what changed.
    samples = [picture(frame) for frame in frames[:: -(-len(frames) // 12)]]
    strip = Image.new("RGB", (samples[0].width, sum(sample.height for sample in samples)))
    for place, sample in enumerate(samples):
        strip.paste(sample, (0, place * sample.height))
    palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
    pictures = (picture(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
    durations = [_DURATIONS.get(frame.scenes[seat].phase, _QUICK) for frame in frames]
    with replacing(path) as file:
        next(pictures).save(
            file, "GIF", save_all=True, append_images=pictures, duration=durations, loop=0
        )

"""Writes a replay as a GIF, frame by frame, since Pillow's `save` keeps all frames in memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from dackel_env._base.files import replacing
from dackel_env._base.terms import JOKERS, LAYING, OVER
from dackel_env._render.pictures import paint

from .frames import Frame

# How long a frame of each phase is shown, in milliseconds.
_QUICK, _DURATIONS = 700, {LAYING: 900, JOKERS: 2600, OVER: 3500}
_SAMPLES = 12
_UNCHANGED = 255  # This palette entry is transparent, so the last frame shows through.
_KEEP_FRAME, _TRAILER = 1, b";"


def write_gif(path: Path, frames: Sequence[Frame], seat: int | None) -> None:
    # All frames share one palette, so that each has to store only the pixels that changed.
    samples = [_picture(frame, seat) for frame in frames[:: -(-len(frames) // _SAMPLES)]]
    stacked = Image.fromarray(np.vstack([np.asarray(each) for each in samples]))
    palette = stacked.quantize(_UNCHANGED, Image.Quantize.FASTOCTREE)
    screen = Image.new("P", samples[0].size)
    screen.putpalette(bytes(palette.getpalette() or ()).ljust(3 * 256, b"\0"))
    shown = np.full(samples[0].size[::-1], _UNCHANGED, np.uint8)
    with replacing(path) as file:
        file.writelines(GifImagePlugin.getheader(screen, info={"loop": 0})[0])
        for frame in frames:
            picture = _picture(frame, seat).quantize(palette=palette, dither=Image.Dither.NONE)
            pixels = np.asarray(picture)
            change = Image.fromarray(np.where(pixels == shown, np.uint8(_UNCHANGED), pixels))
            timing = {
                "duration": _DURATIONS.get(frame.table.phase, _QUICK),
                "disposal": _KEEP_FRAME,
            }
            file.writelines(
                GifImagePlugin.getdata(change, (0, 0), transparency=_UNCHANGED, **timing)
            )
            shown = pixels
        file.write(_TRAILER)


def _picture(frame: Frame, seat: int | None) -> Image.Image:
    caption = ": ".join(filter(None, (f"Round {frame.round}", frame.news[seat])))
    return Image.fromarray(paint(frame.scenes[seat], caption))

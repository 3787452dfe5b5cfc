"""Shows the table as text or as a picture. Pillow is loaded only for a picture."""

import warnings
from collections.abc import Callable
from typing import Any

from .._base.errors import DackelError, suggest
from .._text.parsing import move_name
from .._text.position import counted
from .scene import SEAT_COLOURS, Card, Scene, common_knowledge, listed, scene_of, settlement_scene
from .text import as_text, describe_move, name_all

__all__ = [
    "RENDER_METADATA",
    "SEAT_COLOURS",
    "Card",
    "Scene",
    "as_notebook_picture",
    "as_text",
    "check_render_mode",
    "common_knowledge",
    "counted",
    "describe_move",
    "listed",
    "move_name",
    "name_all",
    "render",
    "scene_of",
    "settlement_scene",
]

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_METADATA = {"render_modes": list(RENDER_MODES), "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise DackelError(f"render_mode {mode!r}: {suggest(mode, RENDER_MODES)}")
    return mode


def render(mode: str | None, scene: Scene) -> Any:
    if mode == "rgb_array":
        from .pictures import paint

        return paint(scene)
    if mode == "ansi":
        return as_text(scene)
    if mode == "human":
        print(as_text(scene), end="\n\n")
    else:  # Without a render mode, PettingZoo's and Gymnasium's tests expect only a warning.
        warnings.warn(
            f"to render, set render_mode to one of {', '.join(RENDER_MODES)}", stacklevel=3
        )
    return None


def as_notebook_picture(scene: Callable[[], Scene]) -> bytes | None:
    """Return the scene as a PNG. Before the first reset, return None, so a notebook shows text."""
    from .pictures import as_png, paint

    try:
        return as_png(paint(scene()))
    except DackelError:
        return None

"""Shows the table as text or as a picture. Pillow is loaded only for a picture."""

from typing import Any

from .._base.errors import DackelError, suggest
from .scene import SEAT_COLOURS, Card, Scene, box_of, listed, scene_of, settlement_scene
from .text import describe, describe_move, name_all

__all__ = [
    "RENDER_METADATA",
    "SEAT_COLOURS",
    "Card",
    "Scene",
    "box_of",
    "check_render_mode",
    "describe",
    "describe_move",
    "listed",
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
    if mode is None:
        raise DackelError(f"to render, set render_mode to one of {', '.join(RENDER_MODES)}")
    if mode == "rgb_array":
        from .pictures import paint

        return paint(scene)
    if mode == "human":
        print(describe(scene), end="\n\n")
        return None
    return describe(scene)

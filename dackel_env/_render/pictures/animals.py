"""Draws the nine animals, each with its own outline, colour and background."""

import functools
from collections.abc import Callable

from PIL import Image, ImageDraw

INK, WHITE, PINK = "#26211d", "#ffffff", "#f4a3b4"
BACKGROUNDS = (
    *("#ffe3bf", "#bfe3ff", "#c5edb0", "#ffd166", "#86cf9f"),
    *("#fff7b0", "#d5f3f0", "#aebdf5", "#ecdcff"),
)
# Coordinates run from 0 to 100. Shapes are drawn larger and scaled down, for smooth edges.
_SCALE = 4


class _Pen:
    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image)

    def oval(
        self, x: float, y: float, wide: float, high: float, fill: str, edge: bool = True
    ) -> None:
        box = [value * _SCALE for value in (x - wide, y - high, x + wide, y + high)]
        self._draw.ellipse(box, fill, INK if edge else None, 2 * _SCALE)

    def pair(
        self, isolated: float, y: float, wide: float, high: float, fill: str, edge: bool = True
    ) -> None:
        for x in (50 - isolated, 50 + isolated):
            self.oval(x, y, wide, high, fill, edge)

    def shape(self, fill: str, *points: float, mirrored: bool = False) -> None:
        for xy in _sides(points, mirrored):
            self._draw.polygon(xy, fill, INK, 2 * _SCALE)

    def line(self, colour: str, *points: float, mirrored: bool = False) -> None:
        for xy in _sides(points, mirrored):
            self._draw.line(xy, colour, 2 * _SCALE, "curve")

    def eyes(self, isolated: float, y: float) -> None:
        self.pair(isolated, y, 3.8, 4.4, INK)


def _sides(points: tuple[float, ...], mirrored: bool) -> list[list[tuple[float, float]]]:
    pairs = list(zip(points[::2], points[1::2], strict=True))
    sides = [pairs, [(100 - x, y) for x, y in pairs]][: 1 + mirrored]
    return [[(x * _SCALE, y * _SCALE) for x, y in side] for side in sides]


def _dog(pen: _Pen) -> None:
    pen.oval(50, 42, 27, 28, "#b5652b")
    pen.pair(32, 53, 13, 31, "#5b3015")
    pen.oval(50, 84, 6, 9, "#e8546b")
    pen.oval(50, 65, 17, 18, "#e8b27a")
    pen.oval(50, 60, 8, 6, INK)
    pen.line(INK, 50, 62, 50, 73, 42, 76, mirrored=True)
    pen.eyes(11, 38)


def _duck(pen: _Pen) -> None:
    pen.shape("#ffd92e", 70, 62, 95, 48, 88, 76)
    pen.oval(56, 70, 34, 22, "#ffd92e")
    pen.oval(62, 70, 17, 10, "#f5b800")
    pen.oval(17, 39, 14, 7, "#ff7a1a")
    pen.oval(40, 33, 21, 21, "#ffd92e")
    pen.oval(35, 29, 3.8, 4.4, INK)


def _rabbit(pen: _Pen) -> None:
    pen.pair(14, 29, 10, 26, WHITE)
    pen.pair(14, 29, 4, 18, PINK, edge=False)
    pen.oval(50, 70, 28, 25, WHITE)
    pen.shape(WHITE, 44, 79, 56, 79, 56, 90, 44, 90)
    pen.line(INK, 50, 74, 50, 89)
    pen.oval(50, 74, 5, 4, "#e8546b", edge=False)
    pen.eyes(12, 64)


def _cat(pen: _Pen) -> None:
    pen.shape("#35323b", 17, 52, 16, 9, 47, 30, mirrored=True)
    pen.shape(PINK, 22, 38, 22, 19, 37, 31, mirrored=True)
    pen.oval(50, 58, 36, 31, "#35323b")
    pen.pair(15, 52, 9, 8, "#a6f05a", edge=False)
    pen.pair(15, 52, 2.4, 7, INK)
    pen.oval(50, 66, 5, 3.5, PINK, edge=False)
    for end in (62, 72, 82):
        pen.line(WHITE, 40, 70, 6, end, mirrored=True)


def _cow(pen: _Pen) -> None:
    pen.shape("#ffe9a8", 29, 32, 17, 20, 19, 4, 27, 17, 40, 22, mirrored=True)
    pen.pair(34, 39, 13, 7, INK)
    pen.oval(50, 48, 27, 30, WHITE)
    pen.oval(63, 37, 12, 15, INK)
    pen.oval(62, 43, 6, 6, WHITE, edge=False)
    pen.oval(50, 75, 31, 19, "#f7c3a8")
    pen.pair(12, 74, 4, 5, INK)
    pen.eyes(12, 43)


def _mouse(pen: _Pen) -> None:
    pen.pair(26, 30, 22, 22, "#9a9ca6")
    pen.pair(26, 30, 13, 13, PINK, edge=False)
    pen.shape("#9a9ca6", 25, 58, 30, 44, 42, 37, 58, 37, 70, 44, 75, 58, 68, 73, 50, 91, 32, 73)
    for end in (74, 88):
        pen.line(INK, 42, 81, 12, end, mirrored=True)
    pen.oval(50, 88, 6, 6, "#e8546b")
    pen.eyes(10, 61)


def _horse(pen: _Pen) -> None:
    pen.shape(INK, 46, 12, 68, 11, 85, 30, 95, 60, 96, 95, 70, 95)
    outline = (7, 58, 33, 21, 42, 17, 45, 3, 55, 17, 69, 29, 79, 56, 82, 95, 36, 95, 46, 70, 47, 57)
    pen.shape("#b8381f", *outline, 36, 62, 24, 74, 12, 72)
    pen.shape(WHITE, 32, 23, 37, 27, 16, 55, 10, 54)
    pen.oval(17, 64, 3, 3, INK)
    pen.oval(43, 35, 3.8, 4.4, INK)


def _sheep(pen: _Pen) -> None:
    for x, y in ((50, 19), (29, 25), (19, 44), (20, 64), (33, 80), (50, 83)):
        pen.pair(50 - x, y, 14, 14, "#fffdf2")
    pen.oval(50, 52, 34, 35, "#fffdf2", edge=False)
    pen.pair(23, 47, 12, 6, "#4a403a")
    pen.oval(50, 58, 17, 23, "#4a403a")
    for x in (39, 61, 50):
        pen.oval(x, 35, 9, 8, "#fffdf2", edge=False)
    pen.pair(7, 54, 4.5, 4.5, WHITE, edge=False)
    pen.pair(7, 55, 2, 2, INK)
    pen.oval(50, 71, 4, 3, PINK, edge=False)


def _pig(pen: _Pen) -> None:
    pen.shape("#f07c9a", 17, 42, 10, 13, 40, 22, mirrored=True)
    pen.oval(50, 55, 38, 36, "#ffadc2")
    pen.oval(50, 65, 19, 14, "#f07c9a")
    pen.pair(7, 65, 3.2, 5.5, INK)
    pen.eyes(16, 43)


_DRAWINGS: tuple[Callable[[_Pen], None], ...] = (
    *(_dog, _duck, _rabbit, _cat, _cow),
    *(_mouse, _horse, _sheep, _pig),
)


@functools.cache
def portrait(animal: int, size: int) -> Image.Image:
    """Return a square picture of an animal on its background, `size` pixels wide."""
    image = Image.new("RGB", (100 * _SCALE, 100 * _SCALE), BACKGROUNDS[animal])
    _DRAWINGS[animal](_Pen(image))
    return image.resize((size, size), Image.Resampling.LANCZOS)

"""Paints a scene as a picture, whose size depends only on the number of seats."""

import functools
import io
import math
from collections import Counter
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..._base.arrays import Array
from ..._base.terms import SPECIAL_NAMES
from ..scene import SEAT_COLOURS, Card, Scene
from .animals import BACKGROUNDS, INK, WHITE, portrait

WIDTH, MARGIN = 864, 16
_BOX_TOP, _SNAKE_TOP, _SEATS_TOP, _SEAT_HEIGHT = 48, 148, 288, 64
_SNAKE_HEIGHT = 100
_PAPER, _PANEL, _BOX, _GREY, _RED = "#f6f1e7", "#fffdf8", "#ead9b8", "#6f675e", "#c4261d"
_SPECIAL = "#3b3552"
# The picture is drawn this many times larger and then scaled down, for smooth edges.
_ZOOM = 2


class _Canvas:
    def __init__(self, height: int) -> None:
        self.image = Image.new("RGB", (WIDTH * _ZOOM, height * _ZOOM), _PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def plate(
        self,
        x: float,
        y: float,
        wide: float,
        high: float,
        fill: str,
        edge: str | None = None,
        line: float = 2,
    ) -> None:
        box = [value * _ZOOM for value in (x, y, x + wide, y + high)]
        self._draw.rounded_rectangle(box, min(wide / 6, 8) * _ZOOM, fill, edge, round(line * _ZOOM))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        fill: str = INK,
        anchor: str = "lm",
        room: int = WIDTH,
    ) -> None:
        font = _font(round(size * _ZOOM))
        text = " ".join(text.split())[:200]
        while font.getlength(text) > room * _ZOOM:
            text = text[:-4] + "..."
        self._draw.text((x * _ZOOM, y * _ZOOM), text, fill, font, anchor)

    def animal(self, x: float, y: float, size: float, animal: int) -> None:
        self.image.paste(
            portrait(animal, round(size * _ZOOM)), (round(x * _ZOOM), round(y * _ZOOM))
        )

    def die(self, x: float, y: float, size: float, animal: int | None) -> None:
        if animal is None:
            self.plate(x, y, size, size, _BOX, "#c9b48a", 1.5)
            self.text(x + size / 2, y + size / 2, "?", size / 2, "#a08a5e", "mm")
        else:
            self.plate(x, y, size, size, BACKGROUNDS[animal], INK, 1.5)
            self.animal(x + size * 0.1, y + size * 0.1, size * 0.8, animal)

    def card(self, x: float, y: float, wide: float, card: Card) -> None:
        colour, high = SEAT_COLOURS[card.seat], wide * 1.3
        if card.animal is None or card.face_down:
            self.plate(x, y, wide, high, colour)
            self.plate(
                x + wide * 0.12, y + wide * 0.12, wide * 0.76, high - wide * 0.24, colour, WHITE, 1
            )
            if card.animal is not None:
                self.animal(x + wide * 0.25, y + wide * 0.4, wide * 0.5, card.animal)
        else:
            self.plate(x, y, wide, high, BACKGROUNDS[card.animal], colour, wide / 13)
            self.plate(x, y + wide, wide, high - wide, colour)
            self.animal(x + wide * 0.11, y + wide * 0.15, wide * 0.78, card.animal)
        if card.has_die:
            self.die(x + wide * 0.2, y + wide * 0.95, wide * 0.6, card.animal)
        elif card.has_die is False:
            word, fill = ("joker", _SPECIAL) if card.has_joker else ("bare", _RED)
            self.plate(x + wide * 0.06, y + wide * 1.08, wide * 0.88, wide * 0.4, fill, WHITE, 1)
            self.text(x + wide / 2, y + wide * 1.28, word, wide * 0.28, WHITE, "mm")

    def owner(self, x: float, y: float, size: float, seat: int) -> None:
        """Draw a seat's number, so that its colour is not the only way to tell it."""
        self.plate(x, y, size, size, SEAT_COLOURS[seat], WHITE, 1)
        self.text(x + size / 2, y + size / 2, str(seat), size * 0.72, WHITE, "mm")


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Load matplotlib's DejaVu Sans, since Pillow's own font has no accented letters."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def paint(scene: Scene, caption: str = "") -> Array:
    canvas = _Canvas(_SEATS_TOP + _SEAT_HEIGHT * len(scene.seats) + MARGIN)
    canvas.text(MARGIN, 26, scene.title, 19)
    canvas.text(WIDTH - MARGIN, 27, caption, 14, _GREY, "rm", 470)
    _paint_box(canvas, scene)
    _paint_snake(canvas, scene)
    for seat in range(len(scene.seats)):
        _paint_seat(canvas, scene, seat)
    return np.array(canvas.image.reduce(_ZOOM))


def as_png(picture: Array | Image.Image) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.asarray(picture)).save(file, "PNG")
    return file.getvalue()


def _paint_box(canvas: _Canvas, scene: Scene) -> None:
    canvas.plate(MARGIN, _BOX_TOP, WIDTH - 2 * MARGIN, 90, _BOX)
    canvas.text(MARGIN + 12, _BOX_TOP + 16, scene.box_title, 13, "#5c4a28")
    canvas.text(WIDTH - MARGIN - 12, _BOX_TOP + 16, scene.goal, 13, "#5c4a28", "rm")
    for place, animal in enumerate(scene.box):
        canvas.die(MARGIN + 12 + place * 54.2, _BOX_TOP + 31, 49, animal)


def _paint_snake(canvas: _Canvas, scene: Scene) -> None:
    canvas.plate(MARGIN, _SNAKE_TOP, WIDTH - 2 * MARGIN, _SNAKE_HEIGHT + 30, _PANEL)
    canvas.text(MARGIN + 12, _SNAKE_TOP + 16, scene.snake_title, 13, _GREY)
    room, count = WIDTH - 2 * MARGIN - 20, max(len(scene.snake), 1)
    # The snake takes one row or two, whichever lets its cards be larger.
    pitch, rows = max(
        (min(room / math.ceil(count / rows), _SNAKE_HEIGHT / rows / 1.5), rows) for rows in (1, 2)
    )
    for place, card in enumerate(scene.snake):
        row, column = divmod(place, math.ceil(count / rows))
        x, y = MARGIN + 12 + column * pitch, _SNAKE_TOP + 29 + row * pitch * 1.5
        canvas.card(x, y, pitch * 0.9, card)
        canvas.owner(x - 2, y - 2, max(pitch * 0.27, 13), card.seat)


def _paint_seat(canvas: _Canvas, scene: Scene, at: int) -> None:
    seat, colour, top = scene.seats[at], SEAT_COLOURS[at], _SEATS_TOP + at * _SEAT_HEIGHT
    canvas.plate(MARGIN, top, WIDTH - 2 * MARGIN, 58, _PANEL, colour if at == scene.turn else None)
    canvas.plate(MARGIN + 8, top + 8, 42, 42, colour)
    canvas.text(MARGIN + 29, top + 24, str(seat.cards_left), 20, WHITE, "mm")
    canvas.text(MARGIN + 29, top + 41, "cards", 10, WHITE, "mm")
    canvas.owner(MARGIN + 58, top + 10, 17, at)
    canvas.text(MARGIN + 79, top + 19, seat.name, 14, colour, room=165)
    notes = ", ".join(["starts", *seat.notes] if at == scene.start_seat else seat.notes)
    canvas.text(MARGIN + 60, top + 41, notes, 13, _RED if seat.status == "fails" else _GREY)
    for place, animal in enumerate(seat.hand):
        canvas.card(262 + place * 40, top + 5.5, 36, Card(at, animal))
    for place, (kind, count) in enumerate(Counter(seat.specials).items()):
        x = WIDTH - MARGIN - 58 - place * 56
        canvas.plate(x, top + 10, 50, 38, _SPECIAL)
        canvas.text(
            x + 25, top + 22, "special" if kind is None else SPECIAL_NAMES[kind], 11, WHITE, "mm"
        )
        canvas.text(x + 25, top + 37, f"× {count}", 11, WHITE, "mm")

"""Renders the pages of the replay and of the browser game, which share their cards and dice."""

import base64
import functools
from pathlib import Path
from typing import Any

from dackel_env import Options
from dackel_env._base.terms import ANIMAL_NAMES, SPECIAL_NAMES
from dackel_env._render import SEAT_COLOURS
from dackel_env._render.pictures import BACKGROUNDS, as_png, portrait

from ..._output.pages import render_page


def render(name: str, options: Options, game: dict[str, Any], pixels: int, **content: Any) -> str:
    """Return the template `name`.html as one page that needs no other file.

    Its script gets `game` as a constant, and each animal's picture is `pixels` wide.
    """
    words = {"animals": ANIMAL_NAMES[: options.animals], "specials": SPECIAL_NAMES}
    return render_page(
        Path(__file__).with_name(f"{name}.html"),
        game=game | words,
        animals=[(_as_uri(each, pixels), BACKGROUNDS[each]) for each in range(options.animals)],
        colours=SEAT_COLOURS,
        **content,
    )


@functools.cache
def _as_uri(animal: int, pixels: int) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(portrait(animal, pixels))).decode()

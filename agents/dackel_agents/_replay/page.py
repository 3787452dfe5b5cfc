"""The page that steps through one game. It holds finished scenes, and no rules."""

import base64
import io
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dackel_env import Action, DackelError, GameRecord, view
from dackel_env._base.terms import ANIMAL_NAMES, SPECIAL_NAMES
from dackel_env._render import SEAT_COLOURS, box_of
from dackel_env._render.pictures import BACKGROUNDS, portrait

from .._jobs.pages import write_page
from .._specs.spec import Spec
from .frames import Frame, frames_of, seat_names

if TYPE_CHECKING:
    from .._neural.agent import NeuralAgent


def write_game_page(path: Path, record: GameRecord, seat: int | None) -> None:
    networks = [_network_at_hand(name) for name in record.agents]
    names = seat_names(record.agents)
    game = {
        "animals": ANIMAL_NAMES,
        "specials": SPECIAL_NAMES,
        "firstView": -1 if seat is None else seat,
        "frames": [_frame(frame, networks) for frame in frames_of(record)],
    }
    animals = [(_as_uri(animal), colour) for animal, colour in enumerate(BACKGROUNDS)]
    write_page(
        path,
        Path(__file__).with_name("game.html"),
        game=game,
        names=names,
        seed=record.seed,
        animals=animals,
        colours=SEAT_COLOURS,
    )


def _network_at_hand(name: str) -> "NeuralAgent | None":
    """A record may come from anyone, so only checkpoints are opened: they hold no code."""
    try:
        checkpoint = Spec.parse(name).checkpoint
        return Spec(checkpoint).build() if checkpoint and checkpoint.is_file() else None  # type: ignore[return-value]
    except DackelError:
        return None


def _frame(frame: Frame, networks: list["NeuralAgent | None"]) -> dict[str, Any]:
    state = view(frame.state)
    mover, policy = frame.scenes[None].turn, None
    if frame.turn and mover is not None and (network := networks[mover]):
        chances = network.probabilities(frame.turn)[0]
        legal = np.flatnonzero(frame.turn.action_mask[0]).tolist()
        policy = [
            [
                Action(action).name.replace("_", " ").lower(),
                round(chances[action], 3),
                action == frame.next_action,
            ]
            for action in sorted(legal, key=lambda action: -chances[action])
        ]
    return {
        "round": frame.round,
        "views": [
            asdict(scene) | {"news": frame.news[who], "box": box_of(scene)}
            for who, scene in frame.scenes.items()
        ],
        "mover": mover,
        "dice": np.bincount(state["dice"], minlength=len(ANIMAL_NAMES)).tolist(),
        "recall": state["dice_recalled"][: len(networks)].tolist(),
        "beliefs": None if frame.beliefs is None else frame.beliefs.round(3).tolist(),
        "policy": policy,
    }


def _as_uri(animal: int) -> str:
    file = io.BytesIO()
    portrait(animal, 128).save(file, "PNG", optimize=True)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()

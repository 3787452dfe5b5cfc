"""The page that steps through one game. It holds finished scenes, and no rules."""

import base64
import html
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import GameRecord, Options
from dackel_env._base.arrays import Array
from dackel_env._base.files import write_file
from dackel_env._base.terms import ANIMAL_NAMES, JOKERS, SPECIAL_NAMES
from dackel_env._render import SEAT_COLOURS, Scene, move_name
from dackel_env._render.pictures import BACKGROUNDS, as_png, portrait

from ..._output.pages import render_page
from .frames import Frame, frames_of, seat_names
from .minds import Minds, minds_along
from .policies import Policy, policy_of

_MOVES_LISTED = 4
_UNLIKELY = 0.005
_BELIEF = "Belief is the chance, from this seat's view, that one more card finds a die."


def write_game_page(
    path: Path, record: GameRecord, seat: int | None, back: str | None = None
) -> None:
    """`back` is the address of the report that links here."""
    write_file(path, _page(record, seat, back).encode(errors="replace"))


def embedded_page(record: GameRecord) -> str:
    """For a notebook. The frame keeps the page's styles, script and keys to itself."""
    source = html.escape(_page(record, None, None))
    height = max(720, 460 + 78 * record.options.num_players)
    return (
        f'<iframe title="Replay" sandbox="allow-scripts" srcdoc="{source}" '
        f'style="width: 100%; height: {height}px; border: 0"></iframe>'
    )


def _page(record: GameRecord, seat: int | None, back: str | None) -> str:
    frames, options = frames_of(record), record.options
    policies = [policy_of(record, at, frames) for at in range(options.num_players)]
    forgetful = [at for at, policy in enumerate(policies) if policy.is_forgetful]
    minds = minds_along(frames, options, forgetful)
    game = {
        "animals": ANIMAL_NAMES[: options.animals],
        "specials": SPECIAL_NAMES,
        "firstView": -1 if seat is None else seat,
        "seats": [
            _seat(name, policy, options)
            for name, policy in zip(record.agents, policies, strict=True)
        ],
        "frames": [
            _frame(frame, next(minds)) | {"policy": _moves(frame, at, policies)}
            for at, frame in enumerate(frames)
        ],
    }
    return render_page(
        Path(__file__).parents[1] / "pages" / "replay.html",
        game=game,
        names=seat_names(record.agents),
        seed=record.seed,
        goal=frames[0].table.goal,
        glimpse=options.glimpse,
        back=back,
        has_policies=any(policy.is_expected for policy in policies),
        animals=[(_as_uri(animal), BACKGROUNDS[animal]) for animal in range(options.animals)],
        colours=SEAT_COLOURS,
    )


def _seat(name: str, policy: Policy, options: Options) -> dict[str, Any]:
    column, note = "Recall", _BELIEF
    if name == "human":
        note = "A person saw the true dice. These are the memory model's figures for this seat."
    elif options.glimpse and policy.is_forgetful:
        column, note = "Glimpse", f"This network has no memory, so a glimpse is lost. {_BELIEF}"
    elif options.glimpse:
        column, note = "Glimpses", f"This supposes that the seat adds up its glimpses. {_BELIEF}"
    about_policy = {"hasPolicy": bool(policy.probs), "policyNote": policy.note}
    return {"name": name, "column": column, "mindNote": note} | about_policy


def _frame(frame: Frame, minds: Minds) -> dict[str, Any]:
    return {
        "round": frame.round,
        "views": [_scene(scene) | {"news": frame.news[who]} for who, scene in frame.scenes.items()],
        "isOpen": frame.table.phase >= JOKERS,
        "dice": minds.dice.tolist(),
        "recall": minds.recall.tolist(),
        "beliefs": minds.beliefs.round(3).tolist(),
    }


def _scene(scene: Scene) -> dict[str, Any]:
    parts = {"snake": [*map(vars, scene.snake)], "seats": [*map(vars, scene.seats)]}
    return {key: value for key, value in vars(scene).items() if key != "recalls"} | parts


def _moves(frame: Frame, at: int, policies: list[Policy]) -> list[tuple[str, float, bool]] | None:
    """The move that follows, the likeliest others, and the rest in one row."""
    mover = frame.table.turn
    if mover is None or frame.turn is None or at not in policies[mover].probs:
        return None
    probs: Array = policies[mover].probs[at]
    legal = sorted(np.flatnonzero(frame.turn.action_mask[0]).tolist(), key=lambda a: -probs[a])
    likely = [a for a in legal if probs[a] >= _UNLIKELY and a != frame.next_action]
    listed = [a for a in (frame.next_action, *likely) if a is not None][:_MOVES_LISTED]
    rest = [action for action in legal if action not in listed]
    if len(rest) == 1:
        listed, rest = legal, []
    rows = [(move_name(a), probs[a], a == frame.next_action) for a in legal if a in listed]
    rows += [(f"{len(rest)} other moves", probs[rest].sum(), False)] if rest else []
    return rows


def _as_uri(animal: int) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(portrait(animal, 128))).decode()

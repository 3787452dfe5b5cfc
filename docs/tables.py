"""Rewrites the docs' tables of options, actions, fields and config keys from the code.

usage: python docs/tables.py
"""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_env import Action, Options
from dackel_env._base.settings import Settings
from dackel_env._base.terms import ANIMALS, HIDE, PASS, RATE_NAMES
from dackel_env._engine.view import VIEW_FIELDS
from dackel_env._jit.layout import Field, dtype_of
from dackel_env._observation import STATE_FIELDS
from dackel_env._options import PROFILES
from dackel_train._algorithms.nfsp import Nfsp
from dackel_train._algorithms.psro import Psro
from dackel_train._algorithms.rnad import Rnad
from dackel_train._config.training import TrainConfig
from dackel_train._experiments.sweep.config import SweepConfig


def table(heads: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [heads := list(heads), ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def keys(model: type[Settings], prefix: str = "") -> Iterator[tuple[str, str, str | None]]:
    for name, field in model.model_fields.items():
        if not field.description and isinstance(field.default_factory, type):
            yield from keys(field.default_factory, f"{prefix}{name}.")
            continue
        default = "required" if field.is_required() else ""
        if not default and not field.default_factory and len(str(field.default)) < 40:
            default = f"`{json.dumps(field.default)}`".replace('"', "")
        yield f"`{prefix}{name}`", default, field.description


def layout(fields: dict[str, Field]) -> str:
    offsets = dtype_of(fields).fields
    rows = (
        (f"`{name}`", offsets[name][1], " × ".join(map(str, f.shape)), f.high, f.meaning)
        for name, f in fields.items()
    )
    return table(("Field", "Offset", "Shape", "Max", "Meaning"), rows)


def actions() -> str:
    meanings = {
        Action.PASS: "pass; when asked for jokers, keep them",
        Action.EXTRA: "announce an extra",
        Action.JOKER: "spend one joker per bare card",
        Action.LOOK: "look on",
        Action.STOP: '"Karten hinlegen!" or "WUFF!"',
    }
    rows = [
        (f"{first}–{last}", f"`{Action(first).name}` … `{Action(last).name}`", meaning)
        for first, meaning in ((0, "lay that animal"), (HIDE, "lay it face down, spending a hide"))
        for last in [first + ANIMALS - 1]
    ]
    rows += [(str(int(each)), f"`{each.name}`", meanings[each]) for each in list(Action)[PASS:]]
    return table(("Id", "Name", "Meaning"), rows)


def options_of(learner: type) -> str:
    rows = (
        (f"`{field.name}`", f"`{field.default}`", field.type.__metadata__[0].description)
        for field in dataclasses.fields(learner)
        if field.kw_only
    )
    return table(KEY_HEADS, rows)


KEY_HEADS = ("Key", "Default", "Meaning")
TABLES = {
    "options": table(KEY_HEADS, keys(Options)),
    "actions": actions(),
    "observation": layout(VIEW_FIELDS),
    "state": layout(STATE_FIELDS),
    "profiles": table(("`memory`", *RATE_NAMES), ((f"`{k}`", *v) for k, v in PROFILES.items())),
    "training": table(KEY_HEADS, keys(TrainConfig)),
    "sweep": table(KEY_HEADS, keys(SweepConfig)),
    "tournament": table(KEY_HEADS, keys(TournamentConfig)),
} | {learner.__name__.lower(): options_of(learner) for learner in (Nfsp, Psro, Rnad)}


def with_tables(page: str) -> str:
    marked = r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda m: m[1] + TABLES[m[2]] + m[3], page, flags=re.DOTALL)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")

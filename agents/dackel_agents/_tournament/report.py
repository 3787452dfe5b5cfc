"""A tournament's report, and the games that it links to."""

import json
from pathlib import Path
from typing import Any

from dackel_env._shared import parse_record

from .._jobs.pages import write_page
from .._replay.page import write_game_page
from . import wording


def write_report(folder: Path, summary: dict[str, Any], examples: list[bytes]) -> None:
    games = []
    for number, line in enumerate(examples, 1):
        record = parse_record(line)
        write_game_page(folder / f"game-{number}.html", record, None)
        games.append((f"game-{number}.html", ", ".join(record.agents)))
    settings = {key: value for key, value in summary["settings"].items() if key != "env"}
    settings |= summary["settings"]["env"] | {"release": summary["release"]}
    settings["dice_faces"] = " ".join("".join(map(str, die)) for die in settings["dice_faces"])
    write_page(
        folder / "report.html",
        Path(__file__).with_name("report.html"),
        summary=summary,
        wording=wording,
        games=games,
        settings={
            k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)
            for k, v in settings.items()
        },
        even=1 / settings["num_players"],
    )

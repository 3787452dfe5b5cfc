"""Renders a tournament's HTML: the report, the replays that it links to, and a notebook table."""

import re
from pathlib import Path
from typing import Any

from markupsafe import Markup

from dackel_env import GameRecord, Options, view
from dackel_env._base.files import write_file
from dackel_env._shared import has_one_round

from ...._output.pages import render_page
from ...._play.replay.page import write_game_page
from . import wording

_HERE = Path(__file__).parent
_ALWAYS_SHOWN = ("num_players", "memory", "goal")
_TITLES = {
    "games": "Games asked for each agent",
    "until_clear": "Stop once all is settled",
    "on_illegal": "After an illegal action",
    "time_limit": "Seconds allowed per call",
    "num_players": "Seats",
    "goal": "Cards left that end the game",
    "looks": "Ticks of the two looks",
    "max_look": "Ticks of the longest look",
    "glimpse": "Glimpse mode",
    "specials": "Hides, extras and jokers",
    "max_rounds": "Rounds before truncation",
}


def write_report(folder: Path, summary: dict[str, Any], examples: list[GameRecord]) -> None:
    """Write `report.html`, and a page that replays each of the example games."""
    for number, record in enumerate(examples, 1):
        write_game_page(folder / f"game-{number}.html", record, None, back="report.html")
    write_file(folder / "report.html", report_html(summary, examples))


def report_html(summary: dict[str, Any], examples: list[GameRecord]) -> str:
    games = [(f"game-{number}.html", _title(each)) for number, each in enumerate(examples, 1)]
    html = render_page(
        _HERE / "report.html",
        summary=summary,
        wording=wording,
        breakable=_breakable,
        games=games,
        entrants=_entrants(summary),
        settings=_settings(summary["settings"]),
        even=1 / summary["settings"]["env"]["num_players"],
    )
    return html.encode(errors="replace").decode()  # A path may hold bytes that are not text.


def standings_html(summary: dict[str, Any]) -> str:
    return render_page(_HERE / "notebook.html", summary=summary, wording=wording)


def _entrants(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the entrants in the order of the standings, and then those that failed."""
    places = {agent["name"]: place for place, (*_, agent) in enumerate(wording.rows(summary))}
    return sorted(summary["entrants"], key=lambda entrant: places.get(entrant["name"], len(places)))


def _title(record: GameRecord) -> str:
    *_, env = record.replay()
    cards = view(env.state())["cards_left"][: len(record.agents)]
    winners = [name for name, left in zip(record.agents, cards, strict=True) if left == cards.min()]
    won = f"won by {' and '.join(winners)}" if cards.min() <= record.options.goal else "no winner"
    return f"{', '.join(record.agents)}: {won}"


def _settings(settings: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Return each setting's title, key and value in words. Most defaults are left out."""
    env, options = settings["env"], Options(**settings["env"])
    sizes = Options(animals=options.animals, dice=options.dice).model_dump(mode="json")
    usual = Options(num_players=options.num_players).model_dump(mode="json")
    usual["dice_faces"] = sizes["dice_faces"]
    shown = {key: env[key] for key in env if key in _ALWAYS_SHOWN or env[key] != usual[key]}
    # Options that have no effect in this game are hidden.
    if options.looks:
        shown["max_look"] = None
    if has_one_round(options):
        shown |= {"goal": None, "specials": None, "max_rounds": None}
    shown |= {key: settings[key] for key in ("games", "seed", "on_illegal", "time_limit")}
    shown["until_clear"] = settings["until_clear"] or None
    lines = [
        (_TITLES.get(key, key.replace("_", " ").capitalize()), key, _in_words(value))
        for key, value in shown.items()
        if value is not None
    ]
    if has_one_round(options):
        lines.insert(0, ("The game ends", "goal", "after one round, and the fewest cards win"))
    return lines


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {rate}%" for name, rate in value.items())
    if isinstance(value, list):
        is_nested = any(isinstance(each, dict | list) for each in value)
        return ("; " if is_nested else ", ").join(map(_in_words, value))
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def _breakable(name: str) -> Markup:
    """Escape a text for HTML, and let a long path or spec in it wrap after its separators."""
    return Markup("<wbr>").join(re.split(r"(?<=[/\\,:=_-])", name))

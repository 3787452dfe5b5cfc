"""A tournament's summary in words and cells, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import Any

Cells = tuple[list[str], list[list[str]]]

# With more agents than this, the terminal leaves the pairs to the JSON and the report.
MAX_TO_COMPARE = 8


def interval(ends: Sequence[float] | None, form: str = ".1%") -> str:
    return f"{ends[0]:{form}} to {ends[1]:{form}}" if ends else "n/a"


def headline(summary: dict[str, Any]) -> str:
    settings = summary["settings"]
    seats = settings["env"]["num_players"]
    among = f", each agent alone among {settings['field']}" if settings["field"] else ""
    return (
        f"{summary['games']:,} games on {summary['deals']:,} deals at {seats} seats{among}. "
        f"{summary['truncated']:,} truncated. An even share is {1 / seats:.1%}."
    )


def failure(what: dict[str, Any]) -> str:
    return (
        f"{what['agent']} failed and was left out: {what['cause']}. It was in seat {what['seat']} "
        f"of {', '.join(what['seating'])}, in the game with seed {what['game_seed']}."
    )


def ranked(summary: dict[str, Any]) -> list[dict[str, Any]]:
    return sorted(summary["agents"], key=lambda agent: -agent["win_share"])


def standings(summary: dict[str, Any]) -> Cells:
    seconds = {each["name"]: each["seconds_per_decision"] for each in summary["timing"]}
    heads = ["Agent", "Games", "Wins", "95% interval", "Rating", "Fails", "Cards", "Specials", "µs"]
    return heads, [
        [
            agent["name"],
            f"{agent['games']:,}",
            f"{agent['win_share']:.1%}",
            interval(agent["ci95"]),
            f"{agent['rating']:+.0f}"
            + (
                f" ±{agent['rating_ci95'][1] - agent['rating']:.0f}" if agent["rating_ci95"] else ""
            ),
            f"{agent['failure_rate']:.0%}",
            f"{agent['cards_laid']:.1f}",
            f"{agent['specials_used']:.2f}",
            f"{seconds[agent['name']] * 1e6:,.1f}" if agent["name"] in seconds else "n/a",
        ]
        for agent in ranked(summary)
    ]


def head_to_head(summary: dict[str, Any]) -> Cells:
    names = [agent["name"] for agent in summary["agents"]]
    names += [f"{summary['field']['name']} (field)"] if summary["field"] else []
    return ["", *names], [
        [name, *("" if cell is None else f"{cell:.1%}" for cell in row)]
        for name, row in zip(names, summary["head_to_head"], strict=True)
    ]


def differences(summary: dict[str, Any]) -> Cells:
    return ["Pair", "Difference", "95% interval"], [
        [" − ".join(pair["agents"]), f"{pair['difference']:+.1%}", interval(pair["ci95"], "+.1%")]
        for pair in summary["differences"]
    ]

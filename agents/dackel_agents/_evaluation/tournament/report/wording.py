"""Turns a tournament's summary into sentences and tables, for the terminal, HTML and notebooks."""

import itertools
from collections.abc import Sequence
from typing import Any

# A table is its header and its rows, all as text.
Cells = tuple[list[str], list[list[str]]]
Summary = dict[str, Any]

# With more agents than this, the terminal does not print the tables of pairs.
MAX_TO_COMPARE = 8
# If all names together are longer than this, the agents are numbered to keep tables narrow.
_MAX_LETTERS = 44


def share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def interval(ends: Sequence[float] | None, form: str = ".1%") -> str:
    return f"{ends[0]:{form}} to {ends[1]:{form}}" if ends else "n/a"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(summary: Summary) -> str:
    """Say what was played, and how to read the win shares."""
    if not summary["agents"]:
        return "There are no standings, since too few agents are left to compare."
    seats, field = summary["settings"]["env"]["num_players"], summary["field"]
    among = f", each agent alone among copies of {field['name']}" if field else ""
    games, deals = count(summary["games"], "game"), count(summary["deals"], "deal")
    sentences = [f"{games} on {deals} at {seats} seats{among}."]
    if summary["truncated"] == summary["games"]:
        sentences.append("None had a winner within max_rounds, so there are no win shares.")
        return " ".join(sentences)
    if truncated := summary["truncated"]:
        sentences.append(
            f"{count(truncated, 'game')} had no winner within max_rounds, and each of those gives "
            "every seat an even share."
        )
    if seats > (2 if field else len(summary["agents"])):
        holder = "The field holds" if field else "An agent may hold"
        sentences.append(f"{holder} several seats of a game, so win shares are per seat held.")
    sentences.append(f"An even share is {1 / seats:.1%}.")
    if summary["is_clear"] is not None:
        sentences += [_how_it_ended(summary), "The intervals allow for stopping early."]
    return " ".join(sentences)


def _how_it_ended(summary: Summary) -> str:
    """Say after how many games a tournament with `until_clear` ended, and who is best."""
    best, *others = ranked(summary)
    games, limit = count(best["games"], "game"), summary["settings"]["games"]
    if not summary["is_clear"]:
        return f"Not every comparison is settled at the limit of {games} for each agent."
    verdict = f"{best['name']} is best"
    if summary["field"]:
        is_ahead = best["win_share"] > 1 / summary["settings"]["env"]["num_players"]
        against_field = f"{'better' if is_ahead else 'worse'} than the field"
        if others:
            verdict += f", {'and' if is_ahead else 'but'} {against_field}"
        else:
            verdict = f"{best['name']} is {against_field}"
    if best["games"] >= limit:
        return f"Every comparison is settled at the limit of {games} for each agent: {verdict}."
    return (
        f"It stopped early, after {best['games']:,} of at most {limit:,} games for each agent, "
        f"since every comparison is settled: {verdict}."
    )


def usage(summary: Summary) -> list[str]:
    """Return a sentence for each language model, on its calls and tokens."""
    sentences = []
    for model in summary["usage"]:
        text = f"{model['name']} has answered {count(model['calls'], 'call')}"
        for verb, key in (("reading", "input_tokens"), ("writing", "output_tokens")):
            if model[key] is not None:
                text += f", {verb} {count(model[key], 'token')}"
        sentences.append(f"{text}.")
    return sentences


def failure(what: dict[str, Any]) -> str:
    game = "" if what["game_seed"] is None else f", in the game with seed {what['game_seed']}"
    return (
        f"{what['agent']} failed and was left out: {what['cause']}. It was in seat {what['seat']} "
        f"of {', '.join(what['seating'])}{game}."
    )


def ranked(summary: Summary) -> list[dict[str, Any]]:
    """Return the agents' standings from best to worst, without the field."""
    return [agent for _, _, agent in rows(summary)[: len(summary["agents"])]]


def rows(summary: Summary) -> list[tuple[int, str, dict[str, Any]]]:
    """Return the rows of all tables: the agents from best to worst, and then the field.

    Each row is the agent's index in the summary, its label, and its standing.
    """
    agents = sorted(enumerate(summary["agents"]), key=lambda each: -(each[1]["win_share"] or 0))
    listed = [(place, agent["name"], agent) for place, agent in agents]
    if field := summary["field"]:
        listed.append((len(listed), f"{field['name']} (field)", field))
    if not _are_numbered(summary):
        return listed
    return [(place, f"{n}. {name}", agent) for n, (place, name, agent) in enumerate(listed, 1)]


def standings(summary: Summary) -> Cells:
    seconds = {each["place"]: each["seconds_per_decision"] for each in summary["timing"]}
    is_lenient = summary["settings"]["on_illegal"] == "random"
    heads = ["Agent", "Games", "Win share", "95% interval", "Rating", "Fails", "Cards", "Specials"]
    if is_lenient:
        heads.append("Illegal")
    lines = []
    for place, label, agent in rows(summary):
        line = [
            label,
            f"{agent['games']:,}",
            share(agent["win_share"]),
            interval(agent["ci95"]),
            _rating(agent),
            f"{agent['failure_rate']:.0%}",
            f"{agent['cards_laid']:.1f}",
            f"{agent['specials_used']:.2f}",
        ]
        if is_lenient:
            line.append(rate(agent["illegal_rate"]))
        line.append(f"{seconds[place] * 1e6:,.1f}" if place in seconds else "n/a")
        lines.append(line)
    return [*heads, "µs"], lines


def is_judged(summary: Summary) -> bool:
    return any("adjusted_ci95" in agent for agent in summary["agents"])


def adjusted(summary: Summary) -> Cells:
    pairs = ("win_share", "ci95"), ("adjusted_win_share", "adjusted_ci95")
    return ["Agent", "Win share", "95% interval", "Adjusted", "95% interval"], [
        [label, *(cell for key, ends in pairs for cell in (share(each[key]), interval(each[ends])))]
        for _, label, each in rows(summary)[: len(summary["agents"])]
    ]


def adjusted_legend(summary: Summary) -> str:
    judge = summary["settings"]["judge"]
    return (
        "The adjusted share estimates the same win share from the value of each move, as judged by "
        f"{summary['field']['name'] if judge is True else judge}. That removes most of the luck."
    )


def rate(share: float) -> str:
    """Format a rate in percent, without rounding a small one to 0.0%."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def legend(summary: Summary) -> str:
    field = ", the field included" if summary["field"] else ""
    sentences = [f"Ratings are in Elo points around a mean of 0{field}."]
    if loose := [label for _, label, agent in rows(summary) if agent["win_share"] in (0, 1)]:
        sentences.append(
            f"An agent that never or always won has no reliable rating: {', '.join(loose)}."
        )
        if len(rows(summary)) - len(loose) > 1:
            sentences.append("So each ± is for the distance from the mean of the others.")
    sentences += [
        "Fails is the share of rounds that the agent failed.",
        "Cards and Specials are how many it played per game and seat.",
    ]
    if summary["settings"]["on_illegal"] == "random":
        sentences.append("Illegal is the share of its decisions that a random move replaced.")
    return " ".join([*sentences, "µs is its time per decision."])


def head_to_head_legend(summary: Summary) -> str:
    sentences = [
        "How often the row's agent ended with fewer cards than the column's.",
        "A tie counts half.",
    ]
    if summary["field"] and len(summary["agents"]) > 1:
        sentences.append("The agents meet only the field, so the cells between them are blank.")
    elif sum(cell is None for row in summary["head_to_head"] for cell in row) > len(rows(summary)):
        sentences.append("A cell is blank if those two shared no game that had a winner.")
    return " ".join(sentences)


def head_to_head_shares(summary: Summary) -> list[list[float | None]]:
    order = [place for place, _, _ in rows(summary)]
    return [[summary["head_to_head"][row][column] for column in order] for row in order]


def head_to_head(summary: Summary) -> Cells:
    labels = [label for _, label, _ in rows(summary)]
    heads = [f"{n}." for n in range(1, len(labels) + 1)] if _are_numbered(summary) else labels
    return ["", *heads], [
        [label, *("" if cell is None else f"{cell:.1%}" for cell in row)]
        for label, row in zip(labels, head_to_head_shares(summary), strict=True)
    ]


def differences(summary: Summary) -> Cells:
    """Return the table of each agent's lead over each agent that ranks below it."""
    agents = len(summary["agents"])
    pairs = dict(zip(itertools.combinations(range(agents), 2), summary["differences"], strict=True))
    lines = []
    for (first, above, _), (second, below, _) in itertools.combinations(rows(summary)[:agents], 2):
        pair, sign = (pairs[first, second], 1) if first < second else (pairs[second, first], -1)
        ends = sorted(sign * end for end in pair["ci95"] or ())
        lead = f"{sign * pair['difference']:+z.1%}" if ends else "n/a"
        lines.append([above, below, lead, interval(ends, "+z.1%")])
    return ["Agent", "Against", "Lead", "95% interval"], lines


def _are_numbered(summary: Summary) -> bool:
    agents = [*summary["agents"], *filter(None, [summary["field"]])]
    return sum(len(agent["name"]) + 2 for agent in agents) > _MAX_LETTERS


def _rating(agent: dict[str, Any]) -> str:
    if agent["rating"] is None:
        return "n/a"
    margin = "" if agent["rating_margin"] is None else f" ±{max(agent['rating_margin'], 1):.0f}"
    return f"{agent['rating']:+z.0f}{margin}"

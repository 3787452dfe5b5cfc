"""Runs the checks of a tournament's folder in order, up to the first difference."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from dackel_env import DackelError

from ..report.csv_rows import game_lines, standing_lines
from ..report.page import report_html
from ..report.wording import count, is_judged
from ..storage.folder import MANIFEST, RECORDS, RESULTS
from ..storage.manifest import FORMAT
from .agents import check_agent, given_agents
from .findings import (
    DifferenceError,
    Findings,
    as_csv_rows,
    csv_rows,
    damage_is_a_difference,
    require_equal,
    require_equal_rows,
)
from .games import check_moves, check_records
from .stored import StoredTournament


def verify_tournament(path: Path, agents: Sequence[str] = ()) -> Findings:
    """Check a finished tournament's folder, and the `agents` that are given as `NAME=SPEC`.

    It writes nothing, calls no language model, and runs no code but that of the given agents.
    """
    if not (path / MANIFEST).is_file():
        raise DackelError(f"{path} holds no tournament: it has no {MANIFEST}")
    if not (path / RESULTS).is_file():
        raise DackelError(f"the tournament in {path} is not finished: it has no {RESULTS}")
    FORMAT.read_json(path / MANIFEST)  # A later release's folder is refused, and not called wrong.
    findings = Findings()
    try:
        with damage_is_a_difference():
            stored = StoredTournament.read(path)
        specs = given_agents(agents, stored.ended.names)
        with damage_is_a_difference():
            _check_games(stored, findings)
            _check_figures(stored, findings)
            _check_other_files(stored, findings)
        for who, name in enumerate(stored.ended.names):
            check_agent(stored, who, specs.get(name), findings)
    except DifferenceError as error:
        findings.difference = str(error)
    return findings


def _check_games(stored: StoredTournament, findings: Findings) -> None:
    ended = stored.ended
    games = count(ended.stop, "game")
    findings.checked.append(f"The {games} have the deals and seats that the settings plan.")
    check_moves(ended)
    with_moves = int(ended.ledger.has_moves[: ended.stop].sum())
    if with_moves:
        findings.checked.append(
            f"The moves of {count(with_moves, 'game')} are legal, and give the stored results."
        )
    if with_moves < ended.stop:
        without = count(ended.stop - with_moves, "game")
        if _version(stored.path) >= 3:
            raise DifferenceError(f"parts/ has no moves of {without}")
        findings.unchecked.append(f"The results of {without}, whose moves that release left out.")


def _check_figures(stored: StoredTournament, findings: Findings) -> None:
    ended, path, statistics = stored.ended, stored.path, stored.ended.statistics()
    where = RESULTS
    if not stored.is_of_this_release:
        where += ", which another release computed"
    for key in statistics:
        if key in stored.results:
            require_equal(stored.results[key], statistics[key], f"{where}: {key}")
    standings = as_csv_rows(standing_lines(statistics))
    require_equal_rows(csv_rows(path / "standings.csv"), standings, "standings.csv")
    games = csv_rows(path / "games.csv")
    expected = as_csv_rows(game_lines(ended.ledger.rows[: ended.stop], ended.names))
    if _version(path) < 3:  # Those releases had another order of games within a deal.
        games, expected = (iter(sorted(rows, key=_cells)) for rows in (games, expected))
    require_equal_rows(games, expected, "games.csv")
    findings.checked.append(
        f"The figures in {RESULTS}, standings.csv and games.csv follow from those games."
    )
    if is_judged(statistics):
        findings.unchecked.append("Each game's adjusted share, which is taken as it is in parts/.")
    if failed := [failure["agent"] for failure in stored.results["failures"]]:
        findings.unchecked.append(f"The failure for which {', '.join(failed)} was left out.")
    findings.unchecked.append(
        "Times, warnings, the replay pages, and any language model's replies."
    )


def _check_other_files(stored: StoredTournament, findings: Findings) -> None:
    if (stored.path / RECORDS).exists():
        check_records(stored)
        findings.checked.append(f"{RECORDS} holds the same games.")
    report = stored.path / "report.html"
    if not report.exists():
        return
    if not stored.is_of_this_release:
        findings.unchecked.append("report.html, since another release wrote it.")
        return
    expected = report_html(stored.results, stored.ended.examples(stored.results)).splitlines()
    lines = itertools.zip_longest(report.read_text("utf-8").splitlines(), expected)
    for number, (line, expected_line) in enumerate(lines, 1):
        if line != expected_line:
            raise DifferenceError(f"report.html, line {number} does not follow from {RESULTS}")
    findings.checked.append("report.html shows those figures.")


def _version(path: Path) -> int:
    """Return the version of the format in which a folder's results were written."""
    return int(json.loads((path / RESULTS).read_bytes())["version"])


def _cells(row: dict[str, str]) -> list[str]:
    return list(row.values())

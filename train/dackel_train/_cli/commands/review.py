"""The command `dackel review`, which lists the mistakes in recorded games."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..exits import BAD_INPUT, fail, plain_errors


def review(
    file: Annotated[Path, typer.Argument(help="Game records, as JSON Lines.")],
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="Plays on from each move. By default the strongest agent."
        ),
    ] = None,
    worlds: Annotated[
        int, typer.Option(metavar="N", help="Sampled games per batch. More give less noise.")
    ] = 64,
    games: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Review only the first N games.")
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many mistakes to list for each player.")
    ] = 5,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The CSV file. By default games.review.csv for games.jsonl."
        ),
    ] = None,
) -> None:
    """List the costliest mistakes in recorded games, and write what every move cost.

    \b
    Example:
      dackel review games.jsonl
    """
    with plain_errors():
        import sys
        from itertools import islice

        from dackel_agents._evaluation.review import by_player, review
        from dackel_env import read_records

        from ..output import results_only_on_stdout, say

        records = list(islice(read_records(file), games and min(games, sys.maxsize)))
        out = out or file.with_suffix(".review.csv")
        if out.suffix.lower() != ".csv" or (out.exists() and out.samefile(file)):
            fail(f"--out must name a .csv file other than the records, not {out}", BAD_INPUT)
        if out.is_dir() or not out.parent.is_dir():
            fail(f"cannot write to {out}: it is a folder, or its folder is missing", BAD_INPUT)
        with results_only_on_stdout():
            result = review(records, judge, worlds, progress=True)
        result.write_csv(out)
        say("A cost is in games won out of 100, and ± is the noise of the rollouts (95%).")
        for moves in by_player(result.moves):
            _report(moves, top)
        if result.left_out:
            numbers = ", ".join(str(game + 1) for game in result.left_out)
            noun = "Game" if len(result.left_out) == 1 else "Games"
            say(f"{noun} {numbers}: left out, since there is no move that was a choice.")
        say(f"All {len(result.moves):,} moves that were a choice are in {out}")


def _report(moves: Any, top: int) -> None:
    """Print one player's mean costs, and their `top` costliest mistakes."""
    from dackel_agents._evaluation.review import mean_costs, noise_of
    from dackel_agents._play.names import printable
    from dackel_env import move_name

    from ..output import print_table, say

    name = printable(moves[0]["label"] or moves[0]["agent"])
    say(f"\nSeat {moves[0]['seat']}: {name}")
    if moves["is_person"].any():
        say("A person is judged by the true dice, so these costs include lapses of memory.")
        say("Their looks are left out, since they end them against the clock.")
    rows = (
        [kind, f"{mean.moves:,}", _points(mean.cost, mean.noise)]
        for kind, mean in mean_costs(moves).items()
    )
    print_table(["Decision", "Moves", "Mean cost"], rows)
    if top == 0:
        return
    mistakes = moves[moves["is_mistake"]]
    say("Costliest moves:" if len(mistakes) else "No single move stands out from the noise.")
    for move in mistakes[(-mistakes["cost"]).argsort()[:top]]:
        played, best = move_name(move["action"]), move_name(move["best"])
        say(f"  Game {move['game'] + 1}, move {move['move'] + 1} ({move['moment']})")
        gain = _points(move["cost"], noise_of(move))
        say(f'    Played "{played}", but "{best}" would have won {gain} more games in 100.')
        say(f"    {move['reason']}")
    say("")


def _points(cost: float, noise: float) -> str:
    """Write a cost in points of win share. One that is within its noise is no finding."""
    if cost <= noise or round(100 * cost, 1) == 0:
        return f"none found (± {100 * noise:.1f})"
    return f"{100 * cost:.1f} ± {100 * noise:.1f}"

"""`dackel review`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..exits import BAD_INPUT, fail, plain_errors


def review(
    file: Annotated[Path, typer.Argument(help="Game records, as JSON Lines.")],
    judge: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="By default the strongest that knows the game."),
    ] = None,
    worlds: Annotated[int, typer.Option(metavar="N", help="More give less noise.")] = 64,
    games: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the first N games.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="Moves to list for a seat.")] = 5,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The CSV. By default games.review.csv for games.jsonl."),
    ] = None,
) -> None:
    """List the costliest moves of recorded games, and write what every move cost.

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
        say("Costs are in points of win share, and ± is the noise of the rollouts (95%).")
        for moves in by_player(result.moves):
            _report(moves, top)
        say(f"All {len(result.moves):,} moves that were a choice: {out}")


def _report(moves: Any, top: int) -> None:
    from dackel_agents._evaluation.review import action_name, mean_costs, noise_of

    from ..output import print_table, say

    name = "".join(letter if letter.isprintable() else "?" for letter in moves[0]["agent"])
    say(f"\nSeat {moves[0]['seat']}: {name}")
    if moves["is_person"].any():
        say("A person is judged by the true dice, so these costs include lapses of memory.")
    print_table(
        ["Decision", "Moves", "Mean cost"],
        (
            [kind, f"{mean.moves:,}", _points(mean.cost, mean.noise)]
            for kind, mean in mean_costs(moves).items()
        ),
    )
    costliest = [move for move in moves[(-moves["cost"]).argsort()[:top]] if move["cost"] > 5e-4]
    if costliest:
        print_table(
            ["Costliest moves", "Best", "Game", "Move", "Cost"],
            (
                [
                    *(action_name(move[column]) for column in ("action", "best")),
                    *(str(move[column] + 1) for column in ("game", "move")),
                    _points(move["cost"], noise_of(move)),
                ]
                for move in costliest
            ),
            names=2,
        )


def _points(cost: float, noise: float) -> str:
    return f"{100 * cost:z.1f} ± {100 * noise:.1f}"

"""Plays a folder's stored moves through the engine, and compares what the folder says of them."""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np

from dackel_env import Batch, GameRecord, Options, read_records
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, NOBODY

from ...._code.hooks import digest_of
from ..planning.games import NO_MOVE, Games
from ..playing.part import Part, play_part
from ..report.outputs import EndedTournament
from ..report.records import records_in
from ..storage.folder import RECORDS
from .findings import DifferenceError, require_equal
from .stored import StoredTournament


def games_with_moves(ended: EndedTournament) -> Iterator[tuple[Array, Games]]:
    """Yield the games that count and have moves, piece by piece, with their rows in `games.csv`."""
    start = 1
    for games in ended.ledger.in_order(ended.stop):
        if games.has_moves.any():
            yield start + np.flatnonzero(games.has_moves), games[games.has_moves]
        start += len(games)


def check_moves(ended: EndedTournament) -> None:
    """Check that each game's moves are legal, end the game, and give its stored result."""
    for numbers, games in games_with_moves(ended):
        for rows, options in ended.setup.batches(games.rows):
            _require_whole_legal_games(games[rows], options, numbers[rows])
        # No agent is asked, since every move is known and none is taken to have a memory.
        games.remembers[:] = False
        played = play_part(Part(games, ended.setup, keeps_moves=True)).games
        differs = (played.rows != games.rows) | ~np.isclose(played.rewards, games.rewards).all(1)
        if differs.any():
            row = int(differs.argmax())
            require_equal(
                _result(games, row), _result(played, row), f"parts/, game {numbers[row]:,}"
            )


def check_records(stored: StoredTournament) -> None:
    """Check that `records.jsonl` has each game with moves once, and no other."""
    missing: Counter[str] = Counter()
    for _, games in games_with_moves(stored.ended):
        missing.update(map(_digest_of_record, records_in(games, stored.ended.setup)))
    for line, record in enumerate(read_records(stored.path / RECORDS), 1):
        digest = _digest_of_record(record)
        if not missing[digest]:
            raise DifferenceError(f"{RECORDS}: record {line:,} is none of the games in parts/")
        missing[digest] -= 1
    if missing.total():
        raise DifferenceError(f"{RECORDS} lacks {missing.total():,} of the games")


def _require_whole_legal_games(games: Games, options: Options, numbers: Array) -> None:
    batch = Batch(len(games), options, autoreset=False)
    step = batch.reset(seeds=games.rows["game_seed"])
    # The added column shows whether every game is over after its last move.
    columns = np.pad(games.actions, ((0, 0), (0, 1)), constant_values=NO_MOVE).T
    for number, moves in enumerate(columns, 1):
        is_running = step.seat != NOBODY
        is_legal = (step.action_mask & (moves[:, None] == np.arange(ACTIONS))).any(1)
        is_wrong = np.where(is_running, ~is_legal, moves != NO_MOVE)
        if is_wrong.any():
            row = is_wrong.argmax()
            trouble = "is missing" if moves[row] == NO_MOVE else "is illegal"
            trouble = trouble if is_running[row] else "comes after the end of the game"
            raise DifferenceError(f"parts/, game {numbers[row]:,}: move {number} {trouble}")
        if is_running.any():
            step = batch.step(moves, where=is_running)


def _result(games: Games, row: int) -> dict[str, object]:
    figures = {name: games.rows[name][row].tolist() for name in games.rows.dtype.names or ()}
    return figures | {"rewards": games.rewards[row].round(6).tolist()}


def _digest_of_record(record: GameRecord) -> str:
    game = record.model_dump(mode="json", include={"seed", "options", "actions", "agents"})
    # Adding 0.0 turns -0.0 into 0.0, so that both have the same text.
    rewards = [round(reward, 6) + 0.0 for reward in record.rewards]
    return digest_of(json.dumps([game, rewards]).encode())

"""Decides which of a folder's stored games may be used again, and sets the others aside."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from dackel_env import DackelError

from ...._core.table import AgentError
from ...._output.progress import say
from ...._roster.identity import Comparison, Replay, Sample, compare, replay
from ...._text.replies import Replies, claim_replies
from ...._workers.executor import Executor
from ...._workers.worker import Crash
from ..planning.games import NO_MOVE, Games
from ..storage.folder import TournamentFolder
from ..storage.manifest import Manifest
from ..storage.parts import PartStore
from .part import Failure
from .seating import PlaySetup, build

# An agent is asked about its first 4 stored games and then every 11th, up to 512 of those.
# 11 is a prime above the number of seats, so that the sample has the agent in every seat.
_FIRST, _EVERY, _MOST = 4, 11, 512
# A slow agent is asked about only as many moves as take 5 seconds, but at least 16.
_SECONDS, _FEWEST_MOVES = 5.0, 16


class _ReplayJob(NamedTuple):
    who: int
    games: Games
    setup: PlaySetup


def open_folder(
    folder: TournamentFolder,
    now: Manifest,
    setup: PlaySetup,
    executor: Executor,
    reuse_replies: bool,
) -> list[Failure]:
    """Set aside the stored games that these entrants would not play, or refuse the folder.

    Returns the failures of the entrants that broke down when they were asked to repeat moves.
    """
    if not folder.manifest_file.is_file():
        return []
    stored = now.read_earlier(folder.manifest_file)
    if keys := now.other_settings(stored):
        _start_over(folder, keys)
        return []

    by_files = map(compare, stored.identities, now.identities)
    stale = {who: found for who, found in enumerate(by_files) if found.changes}
    # If the user vouches for a changed language model, its games are played again from its replies.
    changed = {
        who: found
        for who, found in stale.items()
        if not (reuse_replies and setup.entrants[who].is_language_model)
    }
    _refuse_changes_after_play(folder, changed, setup)
    for who, entrant in enumerate(setup.entrants):
        if entrant.is_language_model and who not in changed:
            file = folder.replies_file(who)
            claim_replies(file, entrant.models, reuse_replies or entrant.pin.is_built_in)
            if not file.exists() and who in _with_finished_games(folder):
                stale[who] = Comparison([], "has no stored replies that name its model")

    by_moves, failures = _compare_moves(folder, stored, now, setup, executor)
    stale |= by_moves
    for who, found in sorted(stale.items()):
        reason = found.doubt or f"has changed ({', '.join(found.changes)})"
        say(f"{setup.entrants[who].name} {reason}, so its games are played again.")
    if stale:
        folder.set_aside(set(stale), with_replies=changed)
    return failures


def _start_over(folder: TournamentFolder, other_settings: list[str]) -> None:
    """Allow other settings only if nothing was finished, as after a mistyped model's name."""
    parts = [part for _, part in folder.store.parts()]
    if folder.has_results_or_replies or any(games.is_finished.any() for games, _ in parts):
        raise DackelError(
            f"{folder.path} holds a tournament with other settings ({', '.join(other_settings)}). "
            "Choose another folder"
        )
    folder.set_aside({who for games, _ in parts for who in games.rows["agent"].flat}, ())


def _compare_moves(
    folder: TournamentFolder, stored: Manifest, now: Manifest, setup: PlaySetup, executor: Executor
) -> tuple[dict[int, Comparison], list[Failure]]:
    """Have the entrants whose files do not settle the question repeat their stored moves.

    Returns those that are not shown to be the same, and the failures of those that broke down.
    """
    identities = list(zip(stored.identities, now.identities, strict=True))
    to_replay = []
    for who, entrant in enumerate(setup.entrants):
        by_files = compare(*identities[who])
        # A user's code may read any file, and a built-in agent may change with the release.
        is_known = entrant.pin.is_built_in and stored.release_digest == now.release_digest
        if not (by_files.changes or entrant.is_language_model) and (by_files.doubt or not is_known):
            to_replay.append(who)

    stale, failures = {}, []
    samples = _sample_games(folder.store, to_replay)
    jobs = (_ReplayJob(who, games, setup) for who, games in samples.items())
    for job, result in executor.attempt(_replay, jobs):
        if isinstance(result, Crash):
            crash = result._replace(name="it", tag=job.who)  # No other agent was running.
            failures.append(Failure.of_crash(crash, job.games.rows, setup))
        elif isinstance(result, Failure):
            failures.append(result)
        elif (found := compare(*identities[job.who], result)).changes or found.doubt:
            stale[job.who] = found
    return stale, sorted(failures)


def _with_finished_games(folder: TournamentFolder) -> set[int]:
    seated = (games.rows["agent"][games.is_finished] for _, (games, _) in folder.store.parts())
    return {who for agents in seated for who in np.unique(agents).tolist()}


def _refuse_changes_after_play(
    folder: TournamentFolder, changed: Mapping[int, Comparison], setup: PlaySetup
) -> None:
    """Allow an agent's files to change only if it failed, or has no finished game and no reply."""
    if not changed:
        return
    played = _with_finished_games(folder)
    played |= {who for who in changed if folder.replies_file(who).exists()}
    failed = folder.failed_entrants([entrant.name for entrant in setup.entrants])
    refused = [
        f"{setup.entrants[who].name} ({', '.join(found.changes)})"
        for who, found in changed.items()
        if who in played and who not in failed
    ]
    if refused:
        raise DackelError(
            f"{folder.path} holds a tournament whose agents have changed since: "
            f"{'; '.join(refused)}. Choose another folder"
        )


def _sample_games(store: PartStore, entrants: Collection[int]) -> dict[int, Games]:
    """Pick some stored games with moves for each of these entrants that has played."""
    if not entrants:
        return {}
    pieces: dict[int, list[Games]] = {}
    seen, timings = dict.fromkeys(entrants, 0), {who: np.zeros(2) for who in entrants}
    for _, (games, timing) in store.parts():
        for who in entrants:
            is_seated = games.seats_of([who]).any(1)
            rows = np.flatnonzero(is_seated & games.has_moves)
            if len(rows) or (is_seated & games.is_finished).any():
                numbers = seen[who] + np.arange(len(rows))
                is_taken = (numbers < _FIRST) | (numbers % _EVERY == 0)
                is_taken &= numbers < _EVERY * _MOST
                pieces.setdefault(who, []).append(games[rows[is_taken]])
                seen[who] += len(rows)
                timings[who] += timing[who]
    return {who: _cut_to_time(Games.joined(each), *timings[who]) for who, each in pieces.items()}


def _cut_to_time(games: Games, seconds: float, decisions: float) -> Games:
    """Drop the moves for which an agent that took `seconds` for `decisions` would need too long."""
    own_moves = max(_SECONDS * decisions / seconds if seconds else np.inf, _FEWEST_MOVES)
    so_far = (games.moves != NO_MOVE).cumsum().reshape(games.moves.shape)
    games.moves[so_far > own_moves * games.rows["agent"].shape[1]] = NO_MOVE
    return games[games.has_moves]


def _replay(job: _ReplayJob) -> Replay | Failure | None:
    who, games, setup = job
    is_mine = games.seats_of([who])
    samples = [
        Sample(options, games.rows["game_seed"][places], is_mine[places], games.actions[places])
        for places, options in setup.batches(games.rows)
    ]
    try:
        with setup.watched():
            return replay(lambda: build(setup.entrants[who], who, Replies(None)), samples)
    except AgentError as error:
        is_that_game = (games.rows["game_seed"] == error.game_seed) & is_mine[:, error.seat]
        seating = tuple(games.rows["agent"][is_that_game][0].tolist())
        return Failure(who, error.cause, error.game_seed, error.seat, seating)

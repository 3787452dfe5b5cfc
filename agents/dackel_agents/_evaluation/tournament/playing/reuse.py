"""Which agents keep the games that a folder holds of them."""

from collections.abc import Sequence

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.formats import Content

from ...._output.progress import say
from ...._workers.executor import Executor
from ...._workers.worker import Crash
from ..storage.folder import TournamentFolder
from ..storage.manifest import Comparison, compare
from .part import Failure, Part
from .repeating import Likeness, Repeat, repeat, samples_from
from .seating import Participant


def open_folder(
    folder: TournamentFolder,
    identity: Content,
    participants: Sequence[Participant],
    options: Options,
    executor: Executor,
) -> list[Failure]:
    """From here on, the folder holds only games that these agents would play.

    Returns the failures of those that broke down when they were asked to show that.
    """
    failures: list[Failure] = []
    if folder.identity_file.is_file():
        found = compare(folder.identity_file, identity, [each.pin for each in participants])
        if found.other_settings:
            _clear_out(folder, found.other_settings)
            folder.begin(identity)
            return []
        _require_nothing_to_lose(folder, found.changed, participants)
        stale = {who: f"has changed ({', '.join(what)})" for who, what in found.changed.items()}
        samples = samples_from(folder.store, _doubtful(found, participants))
        stale |= {who: "has no stored moves to repeat" for who in samples if samples[who] is None}
        jobs = (
            Repeat(who, Part(games, participants, options))
            for who, games in samples.items()
            if games is not None
        )
        for (who, sample), likeness in executor.attempt(repeat, jobs):
            if isinstance(likeness, Crash):  # Only this agent's code can have been running.
                failures.append(Failure.of_crash(likeness._replace(name="it", tag=who), sample))
            elif isinstance(likeness, Failure):
                failures.append(likeness)
            elif likeness is Likeness.OTHER:
                stale[who] = "does not repeat its stored moves"
            elif likeness is Likeness.NOISY and who in found.untold:
                stale[who] = "plays by a chance of its own, and cannot be told by its files either"
        for who, reason in sorted(stale.items()):
            say(f"{participants[who].entrant.name} {reason}, so its games are played anew.")
        if stale:
            folder.set_aside(set(stale), with_replies=found.changed)
    folder.begin(identity)
    return sorted(failures)


def _doubtful(found: Comparison, participants: Sequence[Participant]) -> list[int]:
    """A user's code may read anything. A language model is not asked, since that is paid for."""
    return [
        who
        for who, each in enumerate(participants)
        if who not in found.changed and not each.reads_text
        if who in found.untold or not (each.pin.is_built_in and found.is_same_release)
    ]


def _clear_out(folder: TournamentFolder, other_settings: list[str]) -> None:
    """A command that failed at once, as with a mistyped model, may be corrected."""
    parts = [part for _, part in folder.store.parts()]
    if folder.has_results or any(games.is_finished.any() for games, _ in parts):
        raise DackelError(
            f"{folder.path} holds a tournament with other settings ({', '.join(other_settings)}). "
            "Choose another folder"
        )
    folder.set_aside({who for games, _ in parts for who in games.rows["agent"].flat}, ())


def _require_nothing_to_lose(
    folder: TournamentFolder, changed: dict[int, list[str]], participants: Sequence[Participant]
) -> None:
    """An agent may be mended if it failed, or has neither a finished game nor a stored reply."""
    if not changed:
        return
    played = {who for who in changed if folder.replies_of(who).exists()}
    for _, (games, _) in folder.store.parts():
        played.update(np.unique(games.rows["agent"][games.is_finished]).tolist())
    failed, names = folder.failed(), [each.entrant.name for each in participants]
    refused = [who for who in changed if who in played and names[who] not in failed]
    if listed := "; ".join(f"{names[who]} ({', '.join(changed[who])})" for who in refused):
        raise DackelError(
            f"{folder.path} holds a tournament whose agents have changed since: {listed}. "
            "Choose another folder"
        )

"""The files of a tournament's output folder."""

import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dackel_env import DackelError
from dackel_env._base.files import write_file

from ...._output.folders import require_free
from ...._output.progress import say
from .manifest import FORMAT, Manifest
from .parts import PartStore

MANIFEST = "tournament.json"
RECORDS, LEFT_OUT_RECORDS = "records.jsonl", "records-left-out.jsonl"
# This file is written last, so a tournament is finished if it exists.
RESULTS = "results.json"
_OUTPUTS = (RESULTS, "standings.csv", "games.csv", "report.html", "game-?.html", "records*.jsonl")


class TournamentFolder:
    """Keeps the games as they are played, so that the same tournament can go on later."""

    def __init__(self, path: Path) -> None:
        require_free(path, "tournament", MANIFEST)
        self.path, self.manifest_file = path, path / MANIFEST
        self.store = PartStore(path.absolute() / "parts")

    def replies_file(self, who: int) -> Path:
        return self.path.absolute() / "replies" / f"{who}.jsonl"

    @property
    def has_results_or_replies(self) -> bool:
        return (self.path / RESULTS).exists() or any(self.path.glob("replies/*.jsonl"))

    def begin(self, manifest: Manifest) -> None:
        write_file(self.manifest_file, json.dumps(manifest.to_json(), indent=2) + "\n")
        (self.path / "parts").mkdir(exist_ok=True)

    def failed_entrants(self, names: Sequence[str]) -> set[int]:
        """Return the indices of the entrants that failed, according to the stored results.

        `names` are used only for results of version 1, which do not list their entrants.
        """
        try:
            results = FORMAT.read_json(self.path / RESULTS)
            failed = {failure["agent"] for failure in results["failures"]}
            names = [entrant["name"] for entrant in results.get("entrants", ())] or names
        except (DackelError, KeyError, TypeError):
            return set()
        return {who for who, name in enumerate(names) if name in failed}

    def set_aside(self, stale: set[int], with_replies: Iterable[int]) -> None:
        """Move the results and the `stale` entrants' games to `earlier-N/`. Nothing is deleted."""
        targets = (self.path / f"earlier-{number}" for number in itertools.count(1))
        target = next(each for each in targets if not each.exists())
        earlier = PartStore(target / "parts")
        # The games move first. After a kill in between, the results still show who had failed.
        for name, (games, timing) in self.store.parts():
            is_stale = np.asarray(games.seats_of(stale).any(1))
            if not is_stale.any():
                continue
            (target / "parts").mkdir(parents=True, exist_ok=True)
            earlier.keep(name, games[is_stale], timing)
            if is_stale.all():
                self.store.file(name).unlink()
            else:
                timing[[who for who in stale if who < len(timing)]] = 0
                self.store.keep(name, games[~is_stale], timing)
        files = [file for who in with_replies if (file := self.replies_file(who)).exists()]
        files += [file for pattern in _OUTPUTS for file in self.path.absolute().glob(pattern)]
        for file in files:
            moved = target / file.relative_to(self.path.absolute())
            moved.parent.mkdir(parents=True, exist_ok=True)
            file.rename(moved)
        if target.exists():
            say(f"The earlier results are now in {target}.")

    def remove_results(self) -> None:
        """Mark the folder as unfinished, and delete the files that new results may not replace."""
        (self.path / RESULTS).unlink(missing_ok=True)
        for file in [*self.path.glob("game-?.html"), *self.path.glob(LEFT_OUT_RECORDS)]:
            file.unlink()

"""The server of a study: it leads each participant from consent to the completion code."""

import random
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from dackel_env import DackelError, GameRecord
from dackel_env._render import counted
from dackel_env._shared import Person, require_room

from ..._core.table import AgentError
from ..game import PersonsGame
from ..saving import log
from ..settings import unused_seeds
from ..study_config import Condition, StudyConfig
from .study_file import StudyFile, person_in
from .visits import View, Visit, Visits
from .warm_up import warm_up


class Study(Visits):
    """Saves a game after every answer, before the page is shown what follows.

    Who has consented, in which condition they are and how far they have got is all read from the
    saved games. So a participant can go on after a restart, and never sees a look twice.
    """

    def __init__(
        self, config: StudyConfig, save: Path, clock: Callable[[], float] = time.monotonic
    ) -> None:
        super().__init__(clock)
        self._config, self._file = config, StudyFile(save)
        try:
            for record in self._file.games():
                self._require_same_settings(record)
        except DackelError:
            self._file.close()
            raise
        self._seeds = unused_seeds(config.seed, self._file.games())

    @property
    def has_feedback(self) -> bool:
        return self._config.feedback

    def warm_up(self) -> None:
        for condition in (*self._config.conditions.values(), self._config.practice):
            if isinstance(condition, Condition):
                warm_up(*condition.line_up, with_review=self.has_feedback)

    def shut_down(self) -> str:
        self._file.close()
        conditions = self._conditions_by_participant()
        completed = sum(self._has_completed(self._file.games_of(each)) for each in conditions)
        participants = counted(len(conditions), "participant")
        return f"{self._file.path} has {participants}, of whom {completed} completed the study"

    def _identity(self, person: Person) -> Hashable:
        return person.participant

    def _arrive(self, person: Person) -> Visit | View:
        if self._file.games_of(person.participant):
            return self.start(person, ())
        return {"stage": "consent", "text": self._config.consent}

    def _next(self, person: Person, choices: Sequence[int]) -> Visit | View:
        games = self._file.games_of(person.participant)
        if self._has_completed(games):
            return {"stage": "completed", "completion": self._config.completion}
        require_room(self._file.path)
        game = self._resumed(games[-1]) if games and games[-1].status == "open" else None
        if game is None:
            name = person_in(games[0]).condition if games else self._emptiest_condition()
            is_practice = bool(self._config.practice) and not any(each.ended for each in games)
            person = person.model_copy(update={"condition": name, "practice": is_practice})
            game = self._new_game(person, next(self._seeds))
            self._file.save(game.record(may_resume=True))
        return Visit(game, self._context(game.person, games))

    def _save_step(self, visit: Visit) -> None:
        if not visit.is_finished:
            self._file.save(visit.game.record(may_resume=True))

    def _save_closed(self, visit: Visit, for_good: bool) -> None:
        if for_good:  # Otherwise the file already has the game, and it can be resumed from there.
            self._file.save(visit.game.record())

    def _condition_of(self, person: Person) -> Condition:
        return self._config.condition_for(str(person.condition), person.practice)

    def _new_game(self, person: Person, seed: int | None) -> PersonsGame:
        condition = self._condition_of(person)
        person = person.model_copy(update={"tick": condition.tick})
        return PersonsGame(condition.line_up, person, seed, condition.probe, self._clock)

    def _resumed(self, record: GameRecord) -> PersonsGame | None:
        """Rebuild an open game. If an opponent fails, mark it as abandoned and return None."""
        game = self._new_game(person_in(record), record.seed)
        try:
            game.catch_up(record)
        except AgentError as error:
            log.error("A game could not be resumed: %s", error)
            self._file.save(record.model_copy(update={"status": "abandoned"}))
            return None
        self._file.save(game.record(may_resume=True))
        return game

    def _context(self, person: Person, games: Sequence[GameRecord]) -> View:
        """Return the title of the person's current game, and whether it is their first or last."""
        number, total = _count_finished(games) + 1, self._config.games
        return {
            "title": "Practice game" if person.practice else f"Game {number} of {total}",
            "isFirst": not any(each.ended for each in games),
            "isLast": not person.practice and number == total,
        }

    def _has_completed(self, games: Sequence[GameRecord]) -> bool:
        return _count_finished(games) >= self._config.games

    def _conditions_by_participant(self) -> dict[str | None, str | None]:
        return {each.participant: each.condition for each in map(person_in, self._file.games())}

    def _emptiest_condition(self) -> str:
        """Draw one of the conditions that have the fewest participants so far."""
        sizes = Counter(self._conditions_by_participant().values())
        fewest = min(sizes[name] for name in self._config.conditions)
        return random.choice([name for name in self._config.conditions if sizes[name] == fewest])

    def _require_same_settings(self, record: GameRecord) -> None:
        """Refuse a saved game whose condition had other settings than the config now gives it."""
        person, path = person_in(record), self._file.path
        advice = "Undo the change to the config, or give another --save"
        if person.condition not in self._config.conditions:
            raise DackelError(f"{path} has games of the condition {person.condition!r}. {advice}")
        condition = self._condition_of(person)
        options, opponents = condition.line_up
        # The last look of an unfinished game may still be waiting for its probe.
        looks = person.looks if record.ended else person.looks[:-1]
        is_same = {
            "env": record.options.model_dump() == options.model_dump(),
            "opponents": list(zip(record.agents, record.digests, strict=True))[1:]
            == [(each.name, each.pin.digest) for each in opponents],
            "tick": person.tick == condition.tick,
            "probe": all((look.recall is not None) == condition.probe for look in looks),
        }
        if keys := [key for key in is_same if not is_same[key]]:
            games = "practice games" if person.practice else f"games of {person.condition!r}"
            raise DackelError(f"{path} has {games} that differ in {' and '.join(keys)}. {advice}")


def _count_finished(games: Sequence[GameRecord]) -> int:
    """Count the games that were played to their end, without the practice game."""
    return sum(each.ended and not person_in(each).practice for each in games)

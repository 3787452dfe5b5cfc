"""A person's game against agents, as a series of stages that a terminal or a page shows.

The person sees the true hand and dice. Their own memory replaces the simulated one.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np

import dackel_env
from dackel_env import Action, DackelError, DraufEnv, GameRecord, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, COPIES, DICE_LOOK, HAND_LOOK, JOKERS, OVER, PASS
from dackel_env._render import Scene, describe_move, listed, settlement_scene
from dackel_env._shared import Look, Person, Reaction, latest_settlement, scene_in

from .._core.table import AgentError
from .._core.turns import Agent, choose
from .lineup import LineUp
from .names import seat_names

# The person always has seat 0.
ME, _MY_NAME = 0, "player_0"
_PHASES = {"hand": HAND_LOOK, "dice": DICE_LOOK}
Sight = Literal["hand", "dice"]


@dataclass(frozen=True)
class Welcome:
    """The rules are shown, and the game waits until the person is ready for the first look."""


@dataclass(frozen=True)
class Looking:
    """The person looks at their hand or at the dice."""

    at: Sight
    animals: list[int]
    may_call: bool
    """Whether the person is the start player, whose call ends the look for all seats."""
    may_end: bool
    """Whether the person may stop looking early. They may unless the options fix the length."""
    seconds: float
    """When the look ends by itself. It gives away when an agent calls, so it is never shown."""
    longest: float
    """The most seconds that the rules allow, which is all that the person may know in advance."""


@dataclass(frozen=True)
class Paused:
    """The person missed a part of the hand look, so the dice wait until they are back."""


@dataclass(frozen=True)
class Probing:
    """The person is asked which animals they remember of the look that has just ended."""

    at: Sight
    most: int
    most_of_a_kind: int
    animals: int
    """How many kinds of animals the game has."""

    def check(self, answer: Sequence[int]) -> Sequence[int]:
        """Return `answer`, which lists an animal for each remembered card or die, or refuse it."""
        if len(answer) > self.most:
            raise DackelError(f"There were only {self.most}.")
        if not all(0 <= animal < self.animals for animal in answer):
            raise DackelError("One of these animals is not in this game.")
        if any(answer.count(animal) > self.most_of_a_kind for animal in answer):
            raise DackelError(f"There are at most {self.most_of_a_kind} of an animal.")
        return answer


@dataclass(frozen=True)
class Moving:
    """The person chooses one of the actions that `mask` allows."""

    mask: Array


@dataclass(frozen=True)
class Settling:
    """The box is open, and the person sees how the round came out."""


@dataclass(frozen=True)
class Over:
    """The game has ended."""


Stage = Welcome | Looking | Paused | Probing | Moving | Settling | Over
_Flow = Generator[Stage, Any, None]


class PersonsGame:
    """One game, which waits at each `stage` until `move`, `report` or `go_on` answers it.

    The agents move in between. `scene`, `hand` and `news` hold only what the person may see at
    the current stage. In a study, which `person.condition` marks, opponents get neutral names.
    """

    def __init__(
        self,
        line_up: LineUp,
        person: Person,
        seed: int | None,
        probe: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.options, self._opponents = line_up
        self._agents = {seat: each.pin.build() for seat, each in enumerate(self._opponents, 1)}
        if person.condition is None:
            self.names = seat_names(["you", *(opponent.name for opponent in self._opponents)])
        else:
            self.names = ("you", *(f"Player {seat}" for seat in self._agents))
        self.person, self.has_probes, self.started = person, probe, datetime.now(UTC)
        self._tick, self._clock = person.tick or 0, clock
        self._env = dackel_env.env(options=self.options)
        self._env.reset(seed)
        self._seed = self._env.record().seed
        self._looks: list[Look] = []
        self._reactions: list[Reaction] = []
        self._recorded_actions: Sequence[int] = ()
        self.round = 0
        self.scene = self._scene()
        self.hand: list[int | None] = []  # A card that was laid leaves None in its place.
        self.news: list[str] = []
        self._flow = self._game()
        self._answer(None)

    @property
    def elapsed(self) -> float:
        """The seconds since the current stage began."""
        return self._clock() - self._began

    @property
    def is_decided(self) -> bool:
        """Whether the last round is settled, even if the person has not yet seen who won."""
        return bool(self._table()["phase"] == OVER)

    @property
    def cards_owed(self) -> int:
        """How many cards the seat to move must still lay in this turn, after playing an extra."""
        return int(self._table()["owed"])

    def go_on(self, shown: float | None = None) -> None:
        """Leave a stage that asks for no move and no recall.

        Args:
            shown: If the stage is a look, for how many seconds it was really on the screen. A
                look without this figure counts as interrupted and unseen.
        """
        stage = self.stage
        if isinstance(stage, Probing | Moving | Over):
            raise DackelError("That is not possible now.")
        if not isinstance(stage, Looking):
            self._answer(None)
        elif stage.may_end or self.elapsed >= stage.seconds:
            self._answer(self._look_so_far(stage, shown))
        else:
            raise DackelError("This look has a fixed length.")

    def report(self, animals: Sequence[int]) -> None:
        """Answer a probe with an animal for each card or die that the person remembers."""
        if not isinstance(stage := self.stage, Probing):
            raise DackelError("No question is open.")
        stage.check(animals)
        self._answer(tuple(map(animals.count, range(ANIMALS))))

    def move(self, action: int, place: int | None = None) -> None:
        """Play an action. If the hand has its animal twice, `place` is the index of the card."""
        stage = self.stage
        if not (isinstance(stage, Moving) and action in np.flatnonzero(stage.mask)):
            raise DackelError("That move is not possible now.")
        reaction = Reaction(
            move=self._moves_made(),
            seconds=round(self.elapsed, 3),
            interrupted=self._is_interrupted,
            time=datetime.now(UTC),
        )
        self._play_move(action, reaction, place)

    def interrupt(self) -> None:
        """Note that the person was away or disconnected for a part of the current stage."""
        self._is_interrupted = True

    def catch_up(self, record: GameRecord) -> None:
        """Bring this new game to where `record`, a saved state of the same game, left off.

        A look that was running when the record was saved is over, so it is never shown twice.
        """
        person = record.people[ME]
        assert person is not None and record.started is not None
        self.started, self._recorded_actions = record.started, record.actions
        looks, reactions = deque(person.looks), deque(person.reactions)
        while True:
            match self.stage:
                case Welcome() | Paused() | Settling() if looks:
                    self._answer(None)
                case Looking():
                    self._answer(looks.popleft())
                case Probing() if self._looks[-1].recall is not None:
                    self._answer(self._looks[-1].recall)
                case Moving() if reactions:
                    reaction = reactions.popleft()
                    self._play_move(record.actions[reaction.move], reaction)
                case _:
                    self.interrupt()
                    return

    def record(self, may_resume: bool = False) -> GameRecord:
        """Return the game so far. A look that is still running counts as interrupted.

        Args:
            may_resume: Whether an unfinished game has the status "open", and not "abandoned".
        """
        looks = self._looks.copy()
        if isinstance(self.stage, Looking):
            looks.append(self._look_so_far(self.stage, shown=None))
        notes = {"looks": tuple(looks), "reactions": tuple(self._reactions)}
        pins = [opponent.pin for opponent in self._opponents]
        unfinished = "open" if may_resume else "abandoned"
        return self._env.record(["human", *(each.name for each in self._opponents)]).model_copy(
            update={
                "specs": (None, *(str(pin.spec) for pin in pins)),
                "digests": (None, *(pin.digest for pin in pins)),
                "people": (self.person.model_copy(update=notes), *(None for _ in pins)),
                "started": self.started,
                "status": "finished" if self.is_decided else unfinished,
            }
        )

    def _play_move(self, action: int, reaction: Reaction, place: int | None = None) -> None:
        if action < PASS:
            places = [at for at, animal in enumerate(self.hand) if animal == action % ANIMALS]
            self.hand[place if place is not None and place in places else places[0]] = None
        self._reactions.append(reaction)
        self._answer(action)

    def _answer(self, answer: object) -> None:
        """Give the answer to the current stage, and play on until the next stage."""
        self.stage: Stage = Over()  # If an agent raises an error, the game stays over.
        self.stage = self._flow.send(answer)
        self._began, self._began_at, self._is_interrupted = self._clock(), datetime.now(UTC), False

    def _look_so_far(self, stage: Looking, shown: float | None) -> Look:
        """Describe the running look as if it ended now."""
        seconds, ticks = min(self.elapsed, stage.seconds), self._ticks(stage.at)
        if stage.may_call:
            is_cut_short = seconds < stage.seconds
            ticks = int(seconds / self._tick) + 1 if is_cut_short else self.options.max_look
        return Look(
            round=self.round,
            at=stage.at,
            ticks=ticks,
            seconds=round(seconds, 3),
            shown=round(min(shown or 0, self.elapsed, stage.longest), 3),
            interrupted=self._is_interrupted or shown is None,
            time=self._began_at,
        )

    # These generators play the game. Each yields a stage, and receives the person's answer.

    def _game(self) -> _Flow:
        yield Welcome()
        while not self.is_decided:
            self.round += 1
            self.scene, self.hand, self.news = self._scene(), [], []
            order = np.random.default_rng([self._seed, self.round])
            hand = order.permutation(listed(self._table()["hand"][ME])).tolist()
            yield from self._look("hand", hand)
            if self._looks[-1].interrupted and not self.has_probes:  # A probe is a pause, too.
                yield Paused()
            yield from self._look("dice", self._table()["dice"][: self.options.dice].tolist())
            self.hand, self.news = hand, ["The box is shut."]
            yield from self._lay_and_settle()
        self.scene, self.hand, self.news = self._scene(), [], []
        yield Over()

    def _look(self, at: Sight, animals: list[int]) -> _Flow:
        may_end = self.options.looks is None
        may_call = may_end and self.scene.start_seat == ME
        # An agent's calls do not depend on the person, so they are made before the look is shown.
        ticks = self.options.max_look if may_call else self._play_look(at, math.inf)
        longest = self.options.max_look if may_end else ticks
        look = yield Looking(
            at, animals.copy(), may_call, may_end, ticks * self._tick, longest * self._tick
        )
        self._looks.append(look)
        if may_call:
            self._play_look(at, look.ticks)
        if self.has_probes:
            of_a_kind = COPIES if at == "hand" else len(animals)
            recall = yield Probing(at, len(animals), of_a_kind, self.options.animals)
            self._looks[-1] = look.model_copy(update={"recall": recall})

    def _lay_and_settle(self) -> _Flow:
        while (settlement := latest_settlement(self._env)).rounds_ended < self.round:
            self.scene, seat = self._scene(), int(self._table()["turn"])
            if seat == ME:
                action = yield Moving(self._mask())
                self._env.step(action)
                self.news = []
            else:
                action = self._agent_moves(seat)
                what = describe_move(action, self.scene.phase, secret=True)
                self.news.append(f"{self.names[seat]} {what}.")
        state = self._env.state()
        self.scene = settlement_scene(self.scene, action, self._scene(), state, settlement)
        self.hand = []
        yield Settling()

    def _play_look(self, at: Sight, my_call: float) -> int:
        """Step through one look, in which the person calls after `my_call` ticks if they may.

        Returns how many ticks the look lasted.
        """
        while self._table()["phase"] == _PHASES[at]:
            if (seat := int(self._table()["turn"])) != ME:
                self._agent_moves(seat)
                continue
            mask = self._mask()
            calls = mask[Action.STOP] and (self._ticks(at) >= my_call or not mask[Action.LOOK])
            self._env.step(Action.STOP if calls else Action.LOOK)
        return self._ticks(at)

    def _agent_moves(self, seat: int) -> int:
        move, recorded = self._moves_made(), self._recorded_actions
        instead = recorded[move] if move < len(recorded) else None
        return agents_move(self._agents[seat], self.names[seat], self._env, instead)

    # These methods read the environment.

    def _table(self) -> Any:
        return view(self._env.state())

    def _ticks(self, at: Sight) -> int:
        return int(self._table()[f"{at}_ticks"])

    def _mask(self) -> Array:
        return self._env.observe(_MY_NAME)["action_mask"]

    def _moves_made(self) -> int:
        return len(self._env.record().actions)

    def _scene(self) -> Scene:
        """Return what the person's seat can see, without the recall that the engine simulates."""
        scene = scene_in(self._env, ME).named(self.names)
        seats = [replace(seat, hand=[None] * len(seat.hand)) for seat in scene.seats]
        return replace(scene, seats=seats, box=scene.box if scene.phase >= JOKERS else [])


def agents_move(agent: Agent, name: str, env: DraufEnv, instead: int | None = None) -> int:
    """Ask the agent for its move, play it and return it. Any failure becomes an `AgentError`.

    Args:
        agent: The agent whose turn it is.
        name: What an error calls the agent.
        env: The game.
        instead: A recorded action to play in place of the agent's. The agent is still asked, so
            that one with a memory sees every position of a resumed game.
    """
    seat = env.possible_agents.index(env.agent_selection)
    try:
        action = choose(agent, env)
        env.step(action := action if instead is None else instead)
    except Exception as error:
        cause = f"{name}: {type(error).__name__}: {error}"
        raise AgentError(cause, seat, env.record().seed) from error
    assert action is not None
    return action

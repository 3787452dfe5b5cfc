"""A person's game against agents, as a series of stages that a terminal or a page shows.

The person is shown the true hand and dice, and their own memory takes the place of the model's.
"""

import math
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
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

ME, _MY_NAME = 0, "player_0"
_CALLS = {"hand": "Karten hinlegen!", "dice": "WUFF!"}
_PHASES = {"hand": HAND_LOOK, "dice": DICE_LOOK}
Sight = Literal["hand", "dice"]


@dataclass(frozen=True)
class Welcome:
    """Before the first look."""


@dataclass(frozen=True)
class Looking:
    """It is over after `seconds`, or sooner if the person `may_call` and does."""

    at: Sight
    animals: list[int]
    call: str
    may_call: bool
    seconds: float
    longest: float  # by the rules, which is all that the person can know beforehand


@dataclass(frozen=True)
class Probing:
    """The person is asked for the animals of the look just ended."""

    at: Sight
    most: int
    most_of_a_kind: int
    animals: int

    def check(self, answer: Sequence[int]) -> Sequence[int]:
        """`answer` has an entry for each card or die that the person remembers."""
        if len(answer) > self.most:
            raise DackelError(f"There were only {self.most}.")
        if not all(0 <= animal < self.animals for animal in answer):
            raise DackelError("One of these animals is not in this game.")
        if any(answer.count(animal) > self.most_of_a_kind for animal in answer):
            raise DackelError(f"There are at most {self.most_of_a_kind} of an animal.")
        return answer


@dataclass(frozen=True)
class Moving:
    mask: Array


@dataclass(frozen=True)
class Settling:
    """The lid is off, and the round is decided."""


@dataclass(frozen=True)
class Over:
    """The game has ended."""


Stage = Welcome | Looking | Probing | Moving | Settling | Over
_Flow = Generator[Stage, Any, None]


class PersonsGame:
    """Show `stage`, then answer it with `move`, `report` or `go_on`. Agents move in between.

    `scene`, `hand` and `news` hold only what the person may see at that stage.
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
        self._names = seat_names(["you", *(opponent.name for opponent in self._opponents)])
        self._person, self._tick, self._probe, self._clock = person, person.tick or 0, probe, clock
        self._env = dackel_env.env(options=self.options)
        self._env.reset(seed)
        self._seed = self._env.record().seed
        self._looks: list[Look] = []
        self._reactions: list[Reaction] = []
        self._is_interrupted = False
        self.round = 0
        self.scene = self._scene()
        self.hand: list[int | None] = []  # A card that was laid leaves a gap.
        self.news: list[str] = []
        self._flow = self._game()
        self._answer(None)

    @property
    def elapsed(self) -> float:
        """The seconds since this stage began."""
        return self._clock() - self._began

    @property
    def is_decided(self) -> bool:
        """From the last settlement on."""
        return bool(self._table()["phase"] == OVER)

    def go_on(self) -> None:
        """Leave a stage that asks nothing. During a look, this is the person's call."""
        stage = self.stage
        if isinstance(stage, Probing | Moving | Over):
            raise DackelError("That is not possible now.")
        if isinstance(stage, Looking) and not stage.may_call and self.elapsed < stage.seconds:
            raise DackelError("Only the start player may end a look.")
        self._answer(None)

    def report(self, animals: Sequence[int]) -> None:
        """Answer a probe."""
        if not isinstance(stage := self.stage, Probing):
            raise DackelError("No question is open.")
        stage.check(animals)
        self._answer(tuple(map(animals.count, range(ANIMALS))))

    def move(self, action: int, place: int | None = None) -> None:
        """`place` says which of two like cards of the hand is meant."""
        stage = self.stage
        if not (isinstance(stage, Moving) and action in np.flatnonzero(stage.mask)):
            raise DackelError("That move is not possible now.")
        if action < PASS:
            places = [at for at, animal in enumerate(self.hand) if animal == action % ANIMALS]
            self.hand[place if place is not None and place in places else places[0]] = None
        self._answer(action)

    def interrupt(self) -> None:
        """Note that the person missed a part of this look."""
        self._is_interrupted = True

    def record(self) -> GameRecord:
        """The game so far. A look that is still going on counts as interrupted."""
        looks = self._looks.copy()
        if isinstance(self.stage, Looking):
            looks.append(self._look_so_far(self.stage, interrupted=True))
        notes = {"looks": tuple(looks), "reactions": tuple(self._reactions)}
        pins = [opponent.pin for opponent in self._opponents]
        return self._env.record(["human", *(each.name for each in self._opponents)]).model_copy(
            update={
                "specs": (None, *(str(pin.spec) for pin in pins)),
                "digests": (None, *(pin.digest for pin in pins)),
                "people": (self._person.model_copy(update=notes), *(None for _ in pins)),
            }
        )

    def _answer(self, answer: object) -> None:
        self.stage: Stage = Over()  # So it stays if an agent fails.
        self.stage = self._flow.send(answer)
        self._began, self._is_interrupted = self._clock(), False

    # The flow of a game

    def _game(self) -> _Flow:
        yield Welcome()
        while not self.is_decided:
            self.round += 1
            self.scene, self.hand, self.news = self._scene(), [], []
            order = np.random.default_rng([self._seed, self.round])
            hand = order.permutation(listed(self._table()["hand"][ME])).tolist()
            yield from self._look("hand", hand)
            yield from self._look("dice", self._table()["dice"][: self.options.dice].tolist())
            self.hand, self.news = hand, ['"WUFF!" The lid is on.']
            yield from self._lay_and_settle()
        self.scene, self.hand, self.news = self._scene(), [], []
        yield Over()

    def _look(self, at: Sight, animals: list[int]) -> _Flow:
        # An agent's calls do not depend on the person, so they are made before the look is shown.
        may_call = self.scene.start_seat == ME and self.options.looks is None
        ticks = self.options.max_look if may_call else self._play_look(at, math.inf)
        longest = ticks if self.options.looks else self.options.max_look
        seconds = (ticks * self._tick, longest * self._tick)
        yield (stage := Looking(at, animals.copy(), _CALLS[at], may_call, *seconds))
        self._looks.append(look := self._look_so_far(stage, self._is_interrupted))
        if may_call:
            self._play_look(at, look.ticks)
        if self._probe:
            of_a_kind = COPIES if at == "hand" else len(animals)
            recall = yield Probing(at, len(animals), of_a_kind, self.options.animals)
            self._looks[-1] = look.model_copy(update={"recall": recall})

    def _look_so_far(self, stage: Looking, interrupted: bool) -> Look:
        seconds, ticks = min(self.elapsed, stage.seconds), self._ticks(stage.at)
        if stage.may_call:
            is_cut_short = seconds < stage.seconds
            ticks = int(seconds / self._tick) + 1 if is_cut_short else self.options.max_look
        return Look(
            round=self.round,
            at=stage.at,
            ticks=ticks,
            seconds=round(seconds, 3),
            interrupted=interrupted,
        )

    def _play_look(self, at: Sight, my_call: float) -> int:
        """Make the look's decisions, in which the person calls after that many ticks."""
        while self._table()["phase"] == _PHASES[at]:
            if (seat := int(self._table()["turn"])) != ME:
                self._agent_moves(seat)
                continue
            mask = self._mask()
            calls = mask[Action.STOP] and (self._ticks(at) >= my_call or not mask[Action.LOOK])
            self._env.step(Action.STOP if calls else Action.LOOK)
        return self._ticks(at)

    def _lay_and_settle(self) -> _Flow:
        while (settlement := latest_settlement(self._env)).rounds_ended < self.round:
            self.scene, seat = self._scene(), int(self._table()["turn"])
            if seat == ME:
                action = yield Moving(self._mask())
                move = len(self._env.record().actions)
                self._reactions.append(Reaction(move=move, seconds=round(self.elapsed, 3)))
                self._env.step(action)
                self.news = []
            else:
                action = self._agent_moves(seat)
                what = describe_move(action, self.scene.phase, secret=True)
                self.news.append(f"{self._names[seat]} {what}.")
        state = self._env.state()
        self.scene = settlement_scene(self.scene, action, self._scene(), state, settlement)
        self.hand = []
        yield Settling()

    def _agent_moves(self, seat: int) -> int:
        return agents_move(self._agents[seat], self._names[seat], self._env)

    # The table

    def _table(self) -> Any:
        return view(self._env.state())

    def _ticks(self, at: Sight) -> int:
        return int(self._table()[f"{at}_ticks"])

    def _mask(self) -> Array:
        return self._env.observe(_MY_NAME)["action_mask"]

    def _scene(self) -> Scene:
        """The seat's own view, without the recall that the memory model makes up for it."""
        scene = scene_in(self._env, ME).named(self._names)
        seats = [replace(seat, hand=[None] * len(seat.hand)) for seat in scene.seats]
        return replace(scene, seats=seats, box=scene.box if scene.phase >= JOKERS else [])


def agents_move(agent: Agent, name: str, env: DraufEnv) -> int:
    """Have the agent make the move that is due. Whatever goes wrong is an `AgentError`."""
    seat = env.possible_agents.index(env.agent_selection)
    try:
        env.step(action := choose(agent, env))
    except Exception as error:
        cause = f"{name}: {type(error).__name__}: {error}"
        raise AgentError(cause, seat, env.record().seed) from error
    assert action is not None
    return action

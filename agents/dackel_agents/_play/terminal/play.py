"""A person in seat 0, against agents. The person's own memory takes the place of the model's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

import dackel_env
from dackel_env import Action, DackelError, GameRecord, Options, view
from dackel_env._base.settings import Seed, Settings
from dackel_env._base.terms import ANIMALS, DICE_LOOK, HAND_LOOK, JOKERS, OVER, PASS
from dackel_env._render import Scene, describe_move, listed, settlement_scene
from dackel_env._shared import append_record, latest_settlement, require_appendable, scene_in

from ..._core.table import AgentError
from ..._core.turns import choose
from ..._roster.build import load
from ..._roster.pinned import PinnedAgent
from ..._roster.spec import Spec
from ..replay import seat_names
from . import board
from .moves import offer, read_move
from .screen import Screen

ME, MY_NAME = 0, "player_0"


class PlayConfig(Settings):
    seed: Seed | None = None
    env: Options = Field(default_factory=Options)


def default_opponent(options: Options) -> str:
    """The strongest network, wherever it knows the game."""
    network: Any = load("champion-2")
    return "bayes" if network.misfits(options) else "champion-2"


def play(opponents: Sequence[str], config: PlayConfig, tick: float, save: Path | None) -> None:
    others, opponents = config.env.num_players - 1, opponents or [default_opponent(config.env)]
    if len(opponents) not in (1, others):
        raise DackelError(f"{len(opponents)} opponents for {others} other seats")
    if not 0 <= tick <= 3600:
        raise DackelError(f"--tick {tick} is not a number of seconds from 0 to 3600")
    if save:
        require_appendable(save)
    specs = list(opponents) * (others // len(opponents))
    game = _Game(specs, config, tick)
    try:
        with game.screen.private():
            game.play()
    except EOFError:
        print("You left the table.")
    else:
        print("You win!" if game.scene().seats[ME].status == "wins" else f"{game.scene().title}.")
        game.screen.console.print(board.seats(game.scene()))
    finally:
        if save:
            append_record(save, game.record())
            print(f"The game is saved in {save}")


class _Game:
    def __init__(self, specs: list[str], config: PlayConfig, tick: float) -> None:
        self._specs, self._pinned = specs, [PinnedAgent.of(Spec.parse(spec)) for spec in specs]
        self._agents = {seat: agent.build() for seat, agent in enumerate(self._pinned, 1)}
        self._names, self._tick = seat_names(["you", *specs]), tick
        self.screen = Screen()
        self.env = dackel_env.env(options=config.env)
        self.env.reset(config.seed)
        self._seed = self.env.record().seed
        self._round = 0
        self._hand: list[int] = []

    def scene(self) -> Scene:
        return scene_in(self.env, ME).named(self._names)

    def record(self) -> GameRecord:
        specs = (None, *(str(agent.spec) for agent in self._pinned))
        digests = (None, *(agent.digest for agent in self._pinned))
        record = self.env.record(["human", *self._specs])
        return record.model_copy(update={"specs": specs, "digests": digests})

    def play(self) -> None:
        self.screen.show(
            f"Dackel drauf! Get rid of your cards. {self.scene().goal}.\n",
            "You will see your hand, then the dice. Then lay cards for which a die is left,\n"
            "or pass. One card without a die, and you take all of yours back.\n",
            board.seats(self.scene()),
        )
        self.screen.ask("\nPress Enter to begin.")
        while self._table()["phase"] != OVER:
            self._round += 1
            self._look()
            self._lay_and_settle()

    def _table(self) -> Any:
        return view(self.env.state())

    def _look(self) -> None:
        order = np.random.default_rng([self._seed, self._round])
        self._hand = order.permutation(listed(self._table()["hand"][ME])).tolist()
        start = int(self._table()["start_seat"])
        dice = self._table()["dice"][: self.env.options.dice].tolist()
        i_call = start == ME and self.env.options.looks is None
        looks = (
            (HAND_LOOK, "your hand", "hand_ticks", self._hand, "Karten hinlegen!"),
            (DICE_LOOK, "the dice", "dice_ticks", dice, "WUFF!"),
        )
        for phase, what, ticks, animals, call in looks:
            hint = f'Press any key to call "{call}"' if i_call else f'Until the call: "{call}"'
            self.screen.show(
                board.heading(self._round, f"study {what}"), board.spread(animals), hint
            )
            shown, action = 0, None
            while action != Action.STOP and shown < self._table()[ticks]:
                called = self.screen.wait(self._tick, until_key=i_call)
                shown += 1
                action = self._calls(phase, start, called)
        self.screen.show()

    def _calls(self, phase: int, start: int, called: bool) -> int | None:
        """Play the decisions that follow one tick. Returns the start player's, if it had one."""
        while self._table()["phase"] == phase:
            seat, mask = int(self._table()["turn"]), self.env.observe(MY_NAME)["action_mask"]
            if seat == ME:
                action = int(
                    Action.STOP
                    if mask[Action.STOP] and (called or not mask[Action.LOOK])
                    else Action.LOOK
                )
                self.env.step(action)
            else:
                action = self._agent_moves(seat)
            if seat == start:
                return action
        return None

    def _lay_and_settle(self) -> None:
        news = ['"WUFF!" The lid is on.']
        while True:
            before, seat = self.scene(), int(self._table()["turn"])
            if seat == ME:
                action, news = self._i_move(news), []
            else:
                action = self._agent_moves(seat)
                news.append(
                    f"{self._names[seat]} {describe_move(action, before.phase, secret=True)}."
                )
            if (settlement := latest_settlement(self.env)).rounds_ended == self._round:
                break
        scene = settlement_scene(before, self.scene(), self.env.state(), settlement)
        self.screen.show(
            board.heading(self._round, scene.title),
            board.seats(scene),
            board.snake(scene),
            board.box(scene),
        )
        self.screen.ask("\nPress Enter to go on.")

    def _i_move(self, news: list[str]) -> int:
        scene, mask, complaint = self.scene(), self.env.observe(MY_NAME)["action_mask"], ""
        mine = board.box(scene) if scene.phase == JOKERS else board.hand(self._hand)
        while True:
            parts = (
                board.heading(self._round, scene.title),
                board.seats(scene),
                board.snake(scene),
                mine,
            )
            self.screen.show(*parts, "\n" + " ".join(news[-6:]), complaint)
            try:
                action = read_move(self.screen.ask(offer(mask)), mask)
            except DackelError as error:
                complaint = f"{error} Try again."
                continue
            self.env.step(action)
            if action < PASS:
                self._hand.remove(action % ANIMALS)
            return action

    def _agent_moves(self, seat: int) -> int:
        try:
            action = choose(self._agents[seat], self.env)
            self.env.step(action)
        except Exception as error:
            cause = f"{self._names[seat]}: {type(error).__name__}: {error}"
            raise AgentError(cause, seat, self._seed) from error
        assert action is not None
        return action

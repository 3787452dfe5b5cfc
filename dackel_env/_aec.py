"""The PettingZoo environment and `GameRecord`, which are in one file as each creates the other."""

import functools
import html
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, NoReturn, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pydantic import AwareDatetime, Field, model_validator

from ._base import checks as _checks
from ._base.arrays import Array
from ._base.errors import DackelError, brief, suggest
from ._base.settings import Listed, Real, Seed, SettingError, Settings
from ._base.terms import ACTIONS, HAND_LOOK, OVER
from ._deal import Deal, load_next_roll, read_deal, stack_piles
from ._engine.game import offset_of
from ._engine.kernels import (
    BEGIN,
    ILLEGAL,
    ROUND_ENDED,
    observe_game,
    set_up,
    step_game,
    uniform_of_game,
)
from ._engine.view import VIEW
from ._history import LazyHistory, as_seen
from ._observation import (
    STATE_HIGH,
    VIEW_HIGH,
    int8_space,
    state_of,
    view,
)
from ._options import Options, blank_game, options_from
from ._players import Exchange, Person, require_possible, write_recall
from ._render import RENDER_METADATA, as_notebook_picture, check_render_mode, render
from ._render.scene import Scene, common_knowledge, scene_of, settled_snake
from ._settlement import Settlement, settlement_in
from ._text.position import counted

Observation = dict[str, Array]
_INT8, _VIEW_SIZE = np.dtype(np.int8), VIEW.itemsize
_PHASE, _TRUNCATED = offset_of("phase"), offset_of("truncated")
_NOTEBOOK_DISPLAYS: list[Callable[["GameRecord"], str]] = []


class DraufEnv(AECEnv[str, Observation, Any]):
    """Dackel drauf! in PettingZoo's AEC API, for the agents `player_0`, `player_1` and so on.

    `env` makes one, and lists the arguments. In a notebook it shows itself as a picture.
    """

    metadata = RENDER_METADATA | {"name": "drauf_v0", "is_parallelizable": False}

    def __init__(
        self, render_mode: str | None = None, options: Options | None = None, **keywords: Any
    ) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.options = options_from(options, keywords)
        self.possible_agents = [f"player_{seat}" for seat in range(self.options.num_players)]
        self.agents = []
        self.action_spaces = {name: spaces.Discrete(ACTIONS) for name in self.possible_agents}
        self.observation_spaces = {
            name: with_mask(int8_space(VIEW_HIGH)) for name in self.possible_agents
        }
        self.state_space = int8_space(STATE_HIGH)
        self._seats = {name: seat for seat, name in enumerate(self.possible_agents)}
        self._blank = blank_game(self.options)
        self._game = self._blank.copy()
        self._paid = np.zeros(self.options.num_players)
        self._seeds: Array | None = None
        self._deal: Deal | None = None
        self._actions: list[int] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a new game.

        Args:
            seed: Fixes all random events of the game. Without it, the game gets the seed that
                follows the last game's, or a random one if there was no game yet.
            options: May have the key `deal`, which sets cards and dice by hand.
        """
        given = _checks.reset_options(options).get("deal")
        deal = None if given is None else read_deal(given, self.options)
        go_on = seed is None and self._seeds is not None
        if self._seeds is None or not go_on:
            self._seeds = np.array([_checks.seed_or_fresh(seed)], np.uint64)
        set_up(self._game[None], np.arange(1), self._blank, self._seeds, go_on)
        if deal:
            stack_piles(self._game[None], deal)
        self._deal, self._actions = deal, []
        self._totals = np.zeros_like(self._paid)
        self._movers: list[str] = []
        self._has_rewards = False
        self._skip_agent_selection = None  # type: ignore[assignment]

        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {name: {} for name in self.agents}
        self.agent_selection = self.agents[step_game(self._game, BEGIN, self._paid)]
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play an action from 0 to 22 for the agent to move. After the game, each steps None."""
        if not self.agents:
            self._refuse_empty_table()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise DackelError(f"the game is over, so {agent} can only step with None")
            self._was_dead_step(None)
            return
        try:
            number = action if type(action) is int else _action_id(action)
        except TypeError:
            number = ILLEGAL
        if self._deal:
            load_next_roll(self._game[None], self._deal)
        seat = step_game(self._game, number, self._paid) if 0 <= number < ACTIONS else ILLEGAL
        if seat == ILLEGAL:
            raise _checks.illegal_action(action, self.observe(agent)["action_mask"], agent)

        self._actions.append(number)
        self._movers.append(agent)
        self._cumulative_rewards[agent] = 0.0
        if self._has_rewards:
            self.rewards, self._has_rewards = dict.fromkeys(self.agents, 0.0), False
        if seat >= ROUND_ENDED:
            seat -= ROUND_ENDED
            self._end_round()
        self.agent_selection = self.possible_agents[seat]
        if self.render_mode == "human":
            self.render()

    def _end_round(self) -> None:
        """Hand out the rewards of the round that has just ended, and note if the game is over."""
        if any(paid := self._paid.tolist()):
            self.rewards = dict(zip(self.agents, paid, strict=True))
            self._has_rewards = True
            self._accumulate_rewards()
            self._totals += self._paid
            self._paid.fill(0)
        if self._game[_PHASE] == OVER:
            truncated = bool(self._game[_TRUNCATED])
            self.terminations = dict.fromkeys(self.agents, not truncated)
            self.truncations = dict.fromkeys(self.agents, truncated)

    def observe(self, agent: str) -> Observation:
        """Return a dict of the agent's `observation` (330 int8) and `action_mask` (23 int8)."""
        if self._seeds is None or agent not in self._seats:
            _checks.after_reset(self._seeds)
            raise DackelError(f"unknown agent {agent!r}; {suggest(agent, self._seats)}")
        observation, mask = np.empty(_VIEW_SIZE, _INT8), np.empty(ACTIONS, _INT8)
        observe_game(self._game, self._seats[agent], observation, mask)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return (observation, reward, terminated, truncated, info) for the agent to move.

        The reward is the sum of all that the agent has received since its last move.
        """
        if not self.agents:
            self._refuse_empty_table()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:  # type: ignore[override]
        """Yield the name of the agent to move, until every agent has left the finished game."""
        _checks.after_reset(self._seeds)
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> Array:
        """Return the whole table as int8 values, for central critics. `view` names its fields."""
        _checks.after_reset(self._seeds)
        return state_of(self._game)

    def render(self, agent: str | None = None) -> Any:
        """Draw the whole table in the render mode, or only what `agent` can see of it."""
        if agent is not None:
            self.observe(agent)  # This raises a clear error if the agent is unknown.
        return render(self.render_mode, self._scene(None if agent is None else self._seats[agent]))

    def record(self, agents: Sequence[str] | None = None) -> "GameRecord":
        """Return the game so far as a record. `agents` gives each seat a name to store in it."""
        return GameRecord(
            options=self.options,
            seed=int(_checks.after_reset(self._seeds)[0]),
            deal=self._deal,
            agents=agents or self.possible_agents,
            actions=self._actions,
            rewards=self._totals.tolist(),
        )

    def close(self) -> None:
        """Do nothing. PettingZoo requires this method of an environment that has `render`."""

    def __repr__(self) -> str:
        progress = "not reset"
        if self._seeds is not None:
            progress = f"seed {self._seeds[0]}, {counted(len(self._actions), 'move')}"
        return f"<DraufEnv for {self.options.num_players} players, {progress}>"

    def _repr_png_(self) -> bytes | None:
        return as_notebook_picture(lambda: self._scene(None))

    def _scene(self, seat: int | None) -> Scene:
        """Return what `render` draws for a seat, or for the whole table if `seat` is None.

        No step stops at a settlement, so it is shown during the next round's hand look.
        """
        scene = scene_in(self, seat)
        snake = settled_snake(latest_settlement(self), view(self.state())["settled_bare"])
        if snake and scene.phase == HAND_LOOK:
            return replace(scene, snake=snake, snake_title="The last settlement")
        return scene

    def _refuse_empty_table(self) -> NoReturn:
        _checks.after_reset(self._seeds)
        raise DackelError("the game is over; call reset()")


class _WithPeople(DraufEnv):
    """Replays a game with people, whose answers to probes replace the simulated recall."""

    def __init__(self, render_mode: str | None, record: "GameRecord") -> None:
        super().__init__(render_mode, record.options)
        self._people = {seat: person for seat, person in enumerate(record.people) if person}

    def observe(self, agent: str) -> Observation:
        seen = super().observe(agent)
        if person := self._people.get(self._seats[agent]):
            fields = view(seen["observation"])
            self._write_recall(person, fields["hand_recalled"], fields["dice_recalled"])
        return seen

    def state(self) -> Array:
        fields = view(state := super().state())
        for seat, person in self._people.items():
            self._write_recall(person, fields["hand_recalled"][seat], fields["dice_recalled"][seat])
            fields["die_noticed"][seat] = 0
        return state

    def _write_recall(self, person: Person, hand: Array, dice: Array) -> None:
        number = latest_settlement(self).rounds_ended + 1
        write_recall(person, number, int(self._game[_PHASE]), hand, dice)


def _none_by_seat(given: dict[str, Any]) -> tuple[None, ...]:
    """Return the default of a field with an entry for each seat, from the fields before it."""
    return (None,) * len(given.get("agents", ()))


class GameRecord(Settings):
    """One game, with all that is needed to play it again move by move.

    Records come from `DraufEnv.record`, from tournaments and from `dackel play`. In a notebook, a
    record is displayed as a replay once `dackel_agents` is imported.

    Example:
        >>> game = env()
        >>> game.reset(seed=7)
        >>> record = game.record()
        >>> record.seed, record.actions, record.ended
        (7, (), False)
    """

    options: Options
    """The game's options."""
    seed: Seed
    """The seed that fixes all random events of the game."""
    deal: Deal | None = None
    """The cards and dice that were set by hand instead of by the seed, if any."""
    agents: tuple[str, ...]
    """The name of each seat's agent."""
    specs: tuple[str | None, ...] = Field(default_factory=_none_by_seat)
    """For each seat, the spec that loads its agent, or None if the name is all that is known."""
    digests: tuple[str | None, ...] = Field(default_factory=_none_by_seat)
    """For each seat, a digest of its agent's weights or code, or None if there is none."""
    actions: Annotated[tuple[Annotated[int, Field(strict=True, ge=0, lt=ACTIONS)], ...], Listed]
    """The actions of all seats, in the order of play."""
    rewards: Annotated[tuple[Real, ...], Listed]
    """Each seat's total reward."""
    people: tuple[Person | None, ...] = Field(default_factory=_none_by_seat)
    """For each seat, the `label`, `looks` and `reactions` of its person, or None for an agent."""
    exchanges: tuple[Exchange, ...] = ()
    """What language models were asked and said: `move`, `prompt`, `reply` and `refusal`."""
    started: AwareDatetime | None = None
    """When a person's game began. It is None in games between agents, and before version 4."""
    status: Literal["finished", "abandoned", "open"] | None = None
    """Whether a person played the game to its end, left it for good, or may still come back to it.

    It is None in games between agents, and before version 4. `ended` serves every record.
    """

    @model_validator(mode="after")
    def _fits_the_table(self) -> Self:
        for name in ("agents", "specs", "digests", "rewards", "people"):
            if len(getattr(self, name)) != self.options.num_players:
                raise SettingError(f"expected {self.options.num_players}, one per seat", (name,))
        people = [person for person in self.people if person]
        for look in (look for person in people for look in person.looks):
            require_possible(look, self.options)
        reactions = (each for person in people for each in person.reactions)
        for name, notes in (("people", reactions), ("exchanges", self.exchanges)):
            if any(note.move >= len(self.actions) for note in notes):
                raise SettingError(f"it names a move beyond the {len(self.actions)} made", (name,))
        if self.deal:
            read_deal(self.deal, self.options)
        return self

    @property
    def ended(self) -> bool:
        """Whether the game was played to its end. That tells a tie from an abandoned game."""
        if self.status:
            return self.status == "finished"
        *_, env = self.replay()
        return bool(env._game[_PHASE] == OVER)

    def replay(self, render_mode: str | None = None) -> Iterator[DraufEnv]:
        """Yield the start position, and then the position after each action.

        That is one position more than there are actions, and each is the same `DraufEnv`. At the
        end, a `DackelError` says so if the game does not pay the recorded rewards.

        A person's seat has no simulated recall. Its `hand_recalled` and `dice_recalled` hold what
        the person answered to a probe after that look, and are zero otherwise.

        Args:
            render_mode: The render mode of that environment.
        """
        if any(self.people):
            env: DraufEnv = _WithPeople(render_mode, self)
        else:
            env = DraufEnv(render_mode, self.options)
        env.reset(self.seed, {"deal": self.deal})
        yield env
        for number, action in enumerate(self.actions, 1):
            try:
                env.step(action)
            except DackelError as error:
                raise DackelError(f"move {number} of the record: {error}") from None
            yield env
        paid = env.record().rewards
        if not all(
            math.isclose(*pair, abs_tol=1e-6) for pair in zip(paid, self.rewards, strict=True)
        ):
            raise DackelError(f"the record says rewards {self.rewards}, but its game pays {paid}")

    def __repr__(self) -> str:
        seats = zip(self.agents, self.rewards, strict=True)
        outcome = ", ".join(f"{brief(name)} {reward:+.3g}" for name, reward in seats)
        return f"<GameRecord of seed {self.seed}, {counted(len(self.actions), 'move')}: {outcome}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        if _NOTEBOOK_DISPLAYS:
            return _NOTEBOOK_DISPLAYS[-1](self)
        hint = "After <code>import dackel_agents</code>, a record shows itself as a replay."
        return f"<pre>{html.escape(repr(self))}</pre><p>{hint}</p>"


def display_records_with(as_html: Callable[[GameRecord], str]) -> None:
    """Set how notebooks display a record. `dackel_agents`, which draws replays, calls this."""
    _NOTEBOOK_DISPLAYS.append(as_html)


def env(
    render_mode: str | None = None, options: Options | None = None, **keywords: Any
) -> DraufEnv:
    """Make the game as an environment with PettingZoo's turn-based (AEC) API, in version 0.

    Args:
        render_mode: `"ansi"` returns text, `"human"` prints it after each move, and `"rgb_array"`
            returns a picture.
        options: The game's options.
        **keywords: Any fields of `Options`. They override those in `options`.

    Example:
        >>> game = env(num_players=2, memory="sharp")
        >>> game.reset(seed=7)
        >>> game
        <DraufEnv for 2 players, seed 7, 0 moves>
    """
    return DraufEnv(render_mode, options, **keywords)


# The functions below serve the other two packages. They are not methods, to keep them private.


def decision_due(env: DraufEnv) -> tuple[int, float, bool]:
    """Return the seat to move, its `Step.uniform` number, and whether this is its first move."""
    agent = env.agent_selection
    return env._seats[agent], uniform_of_game(env._game), agent not in env._movers


def history_in(env: DraufEnv, observation: Array) -> LazyHistory:
    """Return a function that gives the moves so far, as the seat to move has seen them.

    `observation` is that seat's. The function gives the same moves after the game has gone on.
    """
    moves = env._movers, env._actions, len(env._actions)
    return functools.partial(_history, env._seats, env.agent_selection, observation, *moves)


def _history(
    seats: dict[str, int],
    agent: str,
    observation: Array,
    movers: list[str],
    actions: list[int],
    length: int,
    places: Array,
) -> Array:
    moves = np.array([[seats[mover] for mover in movers[:length]], actions[:length]], np.int8).T
    history: Array = as_seen(moves[None], np.array([seats[agent]]), view(observation[None]))[places]
    return history


def game_in(env: DraufEnv) -> Array:
    """Return a copy of the bytes in which the engine stores this environment's game."""
    return env._game.copy()


def latest_settlement(env: DraufEnv) -> Settlement:
    return settlement_in(env._game)


def scene_in(env: DraufEnv, seat: int | None) -> Scene:
    """Return what one seat can see, or the whole table if `seat` is None."""
    seen = env.state() if seat is None else env.observe(env.possible_agents[seat])["observation"]
    return scene_of(seen, seat, common_knowledge(env._game, env.options))


def _action_id(action: Any) -> int:
    if isinstance(action, bool):
        raise TypeError
    return int(operator.index(action))


def with_mask(observation: spaces.Box) -> spaces.Space[Any]:
    """Return the space of dicts that hold such an `observation` and an `action_mask`."""
    mask = spaces.Box(0, 1, (ACTIONS,), np.int8)
    return spaces.Dict({"observation": observation, "action_mask": mask})

"""Plays a rollout: the policy moves in all games, and each seat's decisions fill the buffer."""

from collections.abc import Callable, Mapping

import numpy as np

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_agents._neural import Architecture, Forward, HiddenStates, probs_of, sample
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, MAX_SEATS
from dackel_env._jit.ranges import in_ranges
from dackel_env._shared import final_states, games_in

from ..._config.sources import Sources
from ..._config.streams import DEALS, stream_seed
from ..._config.training import TrainConfig
from .arena import Arena
from .buffer import OPEN, Buffer, Trajectories
from .critic import critic_inputs_between_rounds, read_true_table

# From contexts and the critic's inputs to values.
Values = Callable[[Array, Array], Array]


class Collector:
    """A slot is one seat of one game. `memory` has a network's state for each."""

    def __init__(
        self, config: TrainConfig, sources: Sources, architecture: Architecture, forward: Forward
    ) -> None:
        self._ppo, self._encoder = config.ppo, architecture.encoder
        self._shaping = sources.hooks.get("shaping")
        # Nobody is asked to make their own code safe for threads.
        self._threads = 1 if "inputs" in architecture.own_code else config.threads
        self.arena = Arena(config, sources, stream_seed(config.seed, DEALS))
        slots, capacity = self.arena.size * self.arena.seats, config.ppo.games * config.ppo.rollout
        self.trajectories = Trajectories(slots, capacity)
        self.buffer = Buffer(capacity, architecture.encoder.size)
        self.memory, self._is_first = HiddenStates(forward, slots), np.ones(slots, bool)

    def collect(self, policy: Forward, critic: Values, past_self: Forward | None) -> int:
        """Returns how many games ended."""
        ppo, arena, trajectories = self._ppo, self.arena, self.trajectories
        trajectories.clear()
        before = None if self.memory.states is None else self.memory.states.copy()
        first_slots, games_played = np.arange(arena.size) * arena.seats, 0
        for _ in range(ppo.rollout):
            seats, actions = arena.gather("seat"), np.zeros(arena.size, np.int64)
            slots, (learning, past) = first_slots + seats, arena.movers(seats)
            if past_self and len(past):  # Its rows of the buffer are written over.
                actions[past] = self._decide(past_self, critic, past, slots[past])[0]
            if len(learning):
                actions[learning], values = self._decide(policy, critic, learning, slots[learning])
                trajectories.decide(slots[learning], values + self._potentials(learning))
            step = arena.step(actions)
            trajectories.pay(step.rewards.ravel())
            if step.truncated.any():
                trajectories.pay(ppo.gamma * self._last_values(policy, critic, step.truncated))
            ended = step.ended.repeat(arena.seats).nonzero()[0]
            trajectories.end(ended)
            self._is_first[ended] = True
            games_played += len(ended) // arena.seats
        self.buffer.close(trajectories, *trajectories.advantages(ppo.gamma, ppo.gae_lambda), before)
        return games_played

    def _decide(
        self, policy: Forward, critic: Values, games: Array, slots: Array
    ) -> tuple[Array, Array]:
        """Fills the buffer's next rows, and returns their actions and values."""
        buffer, start = self.buffer, self.trajectories.count
        span, uniform = slice(start, start + len(games)), self.arena.gather("uniform")[games]
        inputs, mask, first = buffer.inputs[span], buffer.action_mask[span], buffer.first[span]
        critic_inputs, truths = buffer.critic_inputs[span], buffer.truths[span]
        action, log_prob, value = buffer.action[span], buffer.log_prob[span], buffer.value[span]
        first[:], self._is_first[slots] = self._is_first[slots], False
        mask[:] = self.arena.gather("action_mask").take(games, 0)

        def read(part: slice) -> None:
            for batch, rows, places in self.arena.by_table(games[part]):
                here = slice(part.start + places.start, part.start + places.stop)
                observations = batch.current.observation.take(rows, 0)
                self._encoder.encode(observations, batch.options, inputs[here])
                read_true_table(games_in(batch), rows, critic_inputs[here], truths[here])

        def choose(part: slice) -> None:
            logits, context = self.memory.run(
                policy, inputs[part], mask[part], slots[part], first[part]
            )
            probs = probs_of(logits, mask[part])
            action[part] = sample(probs, uniform[part])
            log_prob[part] = np.log(probs[np.arange(len(probs)), action[part]])
            value[part] = critic(context, critic_inputs[part])

        def read_and_choose(part: slice) -> None:
            read(part)
            choose(part)

        if policy.is_compiled:
            in_ranges(len(games), self._threads, read_and_choose)
        else:
            in_ranges(len(games), self._threads, read)
            choose(slice(len(games)))
        return action, value

    def _potentials(self, games: Array) -> Array | float:
        """Of the seats to move."""
        if not self._shaping:
            return 0.0
        result = np.empty(len(games))
        for batch, rows, places in self.arena.by_table(games):
            by_seat = potentials(self._shaping, batch.state()[rows], batch.options.num_players)
            result[places] = by_seat[np.arange(len(rows)), batch.current.seat[rows]]
        return result

    def _last_values(self, policy: Forward, critic: Values, truncated: Array) -> Array:
        """Per slot, the value of the seat's own last view where a time limit cut its game off."""
        values = np.zeros(len(self._is_first))
        waiting = truncated.repeat(self.arena.seats) & (self.trajectories.latest != OPEN)
        games, all_seats = np.divmod(all_slots := waiting.nonzero()[0], self.arena.seats)
        for batch, rows, places in self.arena.by_table(games):
            slots, seats = all_slots[places], all_seats[places]
            views = batch.current.final_observation[rows, seats]
            inputs = np.empty((len(views), self._encoder.size), np.float32)
            self._encoder.encode(views, batch.options, inputs)
            no_action = np.zeros((len(views), ACTIONS), bool)
            _, context = self.memory.run(policy, inputs, no_action, slots, self._is_first[slots])
            values[slots] = critic(context, critic_inputs_between_rounds(views))
            if self._shaping:
                ended, states = final_states(batch.current)
                by_seat = np.zeros(batch.current.rewards.shape)
                by_seat[ended] = potentials(self._shaping, states, batch.options.num_players)
                values[slots] += by_seat[rows, seats]
        return values

    def snapshot(self) -> dict[str, Array]:
        """What the slots hold between two rollouts."""
        states = self.memory.states
        memory = {} if states is None else {"memory": states.copy()}
        return {"first": self._is_first.copy()} | memory

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        def of_our_seats(name: str, ours: Array) -> Array:
            """Version 1 has slots for five seats in every game."""
            stored, (games, seats) = snapshot[name], (self.arena.size, self.arena.seats)
            if len(stored) % games or stored.shape[1:] != ours.shape[1:]:
                raise DackelError("the number of games or the network differs")
            by_game = stored.reshape(games, -1, *ours.shape[1:])
            return by_game[:, :seats].reshape(ours.shape).copy()

        self._is_first = of_our_seats("first", self._is_first)
        if self.memory.states is not None:
            self.memory.states = of_our_seats("memory", self.memory.states)


def potentials(hook: Hook, states: Array, seats: int) -> Array:
    """A researcher's own potential, games × seats.

    Paying its differences is the same as adding it to the critic's values, which takes one call for
    each decision. It counts as zero once a game is won, so the best policy stays the same.
    """
    function, who, games = hook.load(), f"shaping {hook}", len(states)
    with blamed(who):
        result = function(states)
    is_numbers = isinstance(result, np.ndarray) and result.dtype.kind in "biuf"
    if not is_numbers or result.shape not in ((games, seats), (games, MAX_SEATS)):
        raise DackelError(
            f"{who} returned {described(result)} for {games} states; "
            f"expected an array of shape ({games}, {seats})"
        )
    numbers: Array = result[:, :seats].astype(np.float64)
    if not np.isfinite(numbers).all():
        raise DackelError(f"{who} returned NaN or infinity; expected finite numbers")
    return numbers

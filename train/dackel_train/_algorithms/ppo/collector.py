"""Plays a rollout: the policy moves in all games, and each seat's decisions fill the buffer."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_agents._neural import Architecture, Forward, HiddenStates, weigh
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, MAX_SEATS
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import as_bits, clear, lowest_bit
from dackel_env._jit.ranges import in_ranges
from dackel_env._shared import final_states, games_in

from ..._config.sources import Sources
from ..._config.streams import DEALS, stream_seed
from ..._config.training import TrainConfig
from ..contract import Sections
from .arena import Arena, PastSelves
from .buffer import OPEN, Buffer
from .critic import critic_inputs_between_rounds, read_true_table

# From contexts and the critic's inputs to values.
Values = Callable[[Array, Array], Array]

_UNDECIDED = -1
# An update changes the logarithm of an open decision's weight by at most this.
_MOST_DRIFT = 2.0


class Collector:
    """A slot is one seat of one game. `memory` has a network's state for each.

    Between two rollouts, `open` has each seat's latest decision, whose outcome is yet to come, and
    `memory` is as it was before that decision.
    """

    def __init__(
        self, config: TrainConfig, sources: Sources, architecture: Architecture, forward: Forward
    ) -> None:
        self._ppo, self._encoder = config.ppo, architecture.encoder
        self._shaping = sources.hooks.get("shaping")
        # Nobody is asked to make their own code safe for threads.
        self._threads = 1 if "inputs" in architecture.own_code else config.threads
        self.arena = Arena(config, sources, stream_seed(config.seed, DEALS))
        slots, decisions = self.arena.size * self.arena.seats, config.ppo.games * config.ppo.rollout
        self.buffer = Buffer(slots, decisions, architecture.encoder.size)
        self.memory, self._is_first = HiddenStates(forward, slots), np.ones(slots, bool)
        self._states_before = forward.initial_state(slots)
        self.open: Mapping[str, Array] = {}

    def collect(self, policy: Forward, critic: Values, past: PastSelves | None) -> int:
        """Returns how many games ended."""
        ppo, arena, buffer, states = self._ppo, self.arena, self.buffer, self.memory.states
        first_states = None if states is None else states.copy()
        self._carry_over(policy, critic)
        first_slots, games_played = np.arange(arena.size) * arena.seats, 0
        for _ in range(ppo.rollout):
            seats, actions = arena.gather("seat"), np.zeros(arena.size, np.int64)
            slots, (learning, of_past) = first_slots + seats, arena.movers(seats)
            for past_self, games in past.to_move(of_past) if past else ():
                actions[games] = self._decide(past_self, critic, games, slots[games])
            if len(learning):
                actions[learning] = self._decide(policy, critic, learning, slots[learning])
                if self._shaping:
                    potentials = self._potentials(self._shaping, learning)
                    buffer.potential[buffer.count :][: len(learning)] = potentials
                buffer.add(slots[learning])
            step = arena.step(actions)
            buffer.pay(step.rewards.ravel())
            if step.truncated.any():
                buffer.pay(ppo.gamma * self._last_values(policy, critic, step.truncated))
            ended = step.ended.repeat(arena.seats).nonzero()[0]
            buffer.end(ended)
            self._is_first[ended] = True
            games_played += len(ended) // arena.seats
            if past:
                past.replace_in(step.ended)
        buffer.close(ppo.gamma, ppo.gae_lambda, first_states)
        self.open = buffer.open_decisions()
        if states is not None and self._states_before is not None:
            states[self.open["slot"]] = self._states_before[self.open["slot"]]
        return games_played

    def _carry_over(self, policy: Forward, critic: Values) -> None:
        """Begin with the open decisions, as if the updated network had made them.

        So their ratios start at 1 like all others. A weight makes up for the change in an
        action's probability.
        """
        buffer = self.buffer
        buffer.begin(self.open)
        if count := buffer.count:
            threads = self._threads if policy.is_compiled else 1
            unused = np.empty(count)
            in_ranges(count, threads, lambda rows: self._judge(policy, critic, rows, unused))
            drift = buffer.log_prob[:count] - self.open["log_prob"]
            buffer.weight[:count] *= np.exp(drift.clip(-_MOST_DRIFT, _MOST_DRIFT))

    def _decide(self, policy: Forward, critic: Values, games: Array, slots: Array) -> Array:
        """Returns the actions. It fills the buffer's next rows, which only `add` keeps."""
        buffer, arena, start = self.buffer, self.arena, self.buffer.count
        span, uniform = slice(start, start + len(games)), arena.gather("uniform")[games]
        buffer.slot[span], buffer.action[span] = slots, _UNDECIDED
        buffer.first[span], self._is_first[slots] = self._is_first[slots], False

        def read(part: slice) -> None:
            for batch, rows, places in arena.by_table(games[part]):
                here = slice(start + part.start + places.start, start + part.start + places.stop)
                step = batch.current
                buffer.action_mask[here] = step.action_mask.take(rows, 0)
                observations = step.observation.take(rows, 0)
                self._encoder.encode(observations, batch.options, buffer.inputs[here])
                truths = buffer.truths[here]
                read_true_table(games_in(batch), rows, buffer.critic_inputs[here], truths)

        def read_and_judge(part: slice) -> None:
            read(part)
            rows = slice(start + part.start, start + part.stop)
            self._judge(policy, critic, rows, uniform[part])

        if policy.is_compiled:
            in_ranges(len(games), self._threads, read_and_judge)
        else:
            in_ranges(len(games), self._threads, read)
            self._judge(policy, critic, span, uniform)
        return buffer.action[span]

    def _judge(self, policy: Forward, critic: Values, rows: slice, uniform: Array) -> None:
        """Give these rows their values and log-probabilities, and an action if they have none."""
        buffer, states = self.buffer, self.memory.states
        slots, mask = buffer.slot[rows], buffer.action_mask[rows]
        if states is not None and self._states_before is not None:
            self._states_before[slots] = states[slots]
        inputs, first = buffer.inputs[rows], buffer.first[rows]
        logits, context = self.memory.run(policy, inputs, mask, slots, first)
        probs = np.empty(ACTIONS, np.float32)
        if not _choose(logits, mask, uniform, probs, buffer.action[rows], buffer.log_prob[rows]):
            raise FloatingPointError("the policy is not finite")
        buffer.value[rows] = critic(context, buffer.critic_inputs[rows])

    def _potentials(self, shaping: Hook, games: Array) -> Array:
        """Of the seats to move."""
        result = np.empty(len(games))
        for batch, rows, places in self.arena.by_table(games):
            by_seat = _own_potentials(shaping, batch.state()[rows], batch.options.num_players)
            result[places] = by_seat[np.arange(len(rows)), batch.current.seat[rows]]
        return result

    def _last_values(self, policy: Forward, critic: Values, truncated: Array) -> Array:
        """Per slot, the value of the seat's own last view where a time limit cut its game off."""
        values = np.zeros(len(self._is_first))
        waiting = truncated.repeat(self.arena.seats) & (self.buffer.latest != OPEN)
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
                by_seat[ended] = _own_potentials(self._shaping, states, batch.options.num_players)
                values[slots] += by_seat[rows, seats]
        return values

    def state(self) -> Sections:
        states = self.memory.states
        memory = {} if states is None else {"memory": states.copy()}
        lanes = {"first": self._is_first.copy()} | memory
        return {"arena": self.arena.snapshot(), "lanes": lanes, "open": self.open}

    def restore(self, state: Sections) -> None:
        def of_our_seats(name: str, ours: Array) -> Array:
            """Version 1 has slots for five seats in every game."""
            stored, (games, seats) = state["lanes"][name], (self.arena.size, self.arena.seats)
            if len(stored) % games or stored.shape[1:] != ours.shape[1:]:
                raise DackelError("the number of games or the network differs")
            by_game = stored.reshape(games, -1, *ours.shape[1:])
            return by_game[:, :seats].reshape(ours.shape).copy()

        self._is_first = of_our_seats("first", self._is_first)
        if self.memory.states is not None:
            self.memory.states = of_our_seats("memory", self.memory.states)
        self.open = state.get("open", {})
        self.arena.restore(dict(state["arena"]))


@kernel
def _choose(
    logits: Array, mask: Array, uniform: Array, probs: Array, actions: Array, log_probs: Array
) -> bool:
    """Sample each undecided action. Returns whether every row has a distribution."""
    for row in range(len(logits)):
        clear(probs)
        highest, total = weigh(logits[row], mask[row], probs)
        if not total >= 1:
            return False
        if actions[row] == _UNDECIDED:
            left, legal = uniform[row], as_bits(mask[row], ACTIONS)
            while legal and left >= 0:
                action, legal = lowest_bit(legal), legal & (legal - 1)
                left -= probs[action]
                if probs[action]:
                    actions[row] = action
        log_probs[row] = logits[row, actions[row]] - (highest + math.log(total))
    return True


def _own_potentials(hook: Hook, states: Array, seats: int) -> Array:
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

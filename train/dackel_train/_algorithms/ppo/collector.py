"""Plays a rollout: the policy moves in all games, and each seat's decisions fill the buffer."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from dackel_agents._code.blame import blamed, described
from dackel_agents._code.hooks import Hook
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.policy import Forward, HiddenStates, weigh
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, MAX_SEATS
from dackel_env._jit.compiler import kernel
from dackel_env._jit.intrinsics import as_bits, clear, lowest_bit
from dackel_env._jit.ranges import in_ranges, ranges_of
from dackel_env._shared import final_states, games_in, state_of

from ..._config.sources import Sources
from ..._config.training import TrainConfig
from ..contract import Sections
from ..limits import table_bytes
from .arena import Arena, PastSelves, running_games
from .buffer import OPEN, Buffer
from .critic import critic_inputs_between_rounds, read_true_table

# A critic maps the network's contexts and its own inputs to values.
Values = Callable[[Array, Array], Array]

_UNDECIDED = -1
# A thread gets at least this many games, or waiting for the GIL costs more than threads save.
_LEAST_GAMES = 256
# The log importance weight of a decision that is carried over is clipped to this, per update.
_MOST_DRIFT = 2.0


class Players(NamedTuple):
    """The networks that a rollout runs: the learner, its critic, and its past snapshots."""

    policy: Forward
    critic: Values
    past: PastSelves | None


class Collector:
    """Plays rollouts. Each thread plays one arena, and fills its own part of the buffer.

    A slot is one seat of one game, and `memory` has a network's state for each. Between two
    rollouts, `open` has each seat's latest decision, whose outcome is yet to come, and `memory`
    is as it was before that decision.
    """

    def __init__(
        self, config: TrainConfig, sources: Sources, architecture: Architecture, forward: Forward
    ) -> None:
        self._ppo, self._encoder, games = config.ppo, architecture.encoder, config.ppo.games
        self._shaping = sources.hooks.get("shaping")
        # A user's code need not be safe for threads, so with any of it there is only one.
        is_ours = all(
            pin.is_built_in for spec, pin in sources.agents.items() if spec in config.opponents
        )
        can_split = forward.is_compiled and is_ours and not (architecture.own_code or self._shaping)
        threads = min(config.threads, games // _LEAST_GAMES) if can_split else 1
        self.arenas = [Arena(config, sources, each) for each in ranges_of(games, threads)]
        self._seats = self.arenas[0].seats
        # A game needs a buffer row for each seat's open decision, and one for each move.
        self._rows_per_game, slots = self._seats + config.ppo.rollout, games * self._seats
        rows = games * self._rows_per_game
        self.buffer = Buffer(slots, rows, self._encoder.size, self._seats, table_bytes(config))
        self.memory, self._is_first = HiddenStates(forward, slots), np.ones(slots, bool)
        self._states_before = forward.initial_state(slots)
        self.open: Mapping[str, Array] = {}

    def collect(self, players: Players) -> int:
        """Play one rollout and estimate its advantages. Returns how many games ended."""
        ppo, buffer, states = self._ppo, self.buffer, self.memory.states
        first_states, ended = None if states is None else states.copy(), []
        arenas = {arena.games.start: arena for arena in self.arenas}
        buffer.clear()
        in_ranges(
            ppo.games,
            len(arenas),
            lambda games: ended.append(self._play(players, arenas[games.start])),
        )
        buffer.close(ppo.gamma, ppo.gae_lambda, first_states)
        self.open = buffer.open_decisions()
        if states is not None and self._states_before is not None:
            states[self.open["slot"]] = self._states_before[self.open["slot"]]
        return sum(ended)

    def _play(self, players: Players, arena: Arena) -> int:
        """Play one arena's part of a rollout. Returns how many games ended."""
        buffer, past, games_played = self.buffer, players.past, 0
        row = self._carry_over(players, arena, arena.games.start * self._rows_per_game)
        moves_left = arena.size * self._ppo.rollout
        while moves_left >= arena.size:  # With fewer, a step might not fit into the buffer.
            actions, (moving, learning, of_past) = np.zeros(arena.size, np.int64), arena.movers()
            moves_left -= np.count_nonzero(moving)
            for past_self, games in past.to_move(arena, of_past) if past else ():
                rows = self._decide(players._replace(policy=past_self), arena, games, row)
                actions[games] = buffer.action[rows]
            if len(learning):
                rows = self._decide(players, arena, learning, row)
                actions[learning], row = buffer.action[rows], rows.stop
                if self._shaping:
                    buffer.potential[rows] = _potentials_of_movers(self._shaping, arena, learning)
                buffer.add(rows)
            step = arena.step(actions, moving)
            buffer.pay(arena.slots, step.rewards.ravel())
            if step.truncated.any():
                last_values = self._last_values(players, arena, step.truncated)
                buffer.pay(arena.slots, self._ppo.gamma * last_values)
            ended = arena.slots.start + step.ended.repeat(arena.seats).nonzero()[0]
            buffer.end(ended)
            self._is_first[ended] = True
            games_played += len(ended) // arena.seats
            if past:
                past.replace_in(arena, step.ended)
        return games_played

    def _carry_over(self, players: Players, arena: Arena, row: int) -> int:
        """Put the last rollout's open decisions into the buffer, and return the next free row.

        The updated network evaluates them again, so their ratios start at 1 like all others. An
        importance weight corrects for the change in the probability of their action.
        """
        buffer, slots = self.buffer, arena.slots
        first, last = np.searchsorted(self.open.get("slot", []), [slots.start, slots.stop]).tolist()
        rows = slice(row, row + last - first)
        if first < last:
            for name, column in self.open.items():
                getattr(buffer, name)[rows] = column[first:last]
            self._evaluate(players, rows, np.empty(last - first))
            drift = buffer.log_prob[rows] - self.open["log_prob"][first:last]
            buffer.weight[rows] *= np.exp(drift.clip(-_MOST_DRIFT, _MOST_DRIFT))
            buffer.add(rows)
        return int(rows.stop)

    def _decide(self, players: Players, arena: Arena, games: Array, row: int) -> slice:
        """Fill the rows from `row` on with the decisions that are due in these games."""
        buffer, rows = self.buffer, slice(row, row + len(games))
        slots = arena.slots.start + games * arena.seats + arena.gather("seat")[games]
        buffer.slot[rows], buffer.action[rows] = slots, _UNDECIDED
        buffer.first[rows], self._is_first[slots] = self._is_first[slots], False
        for batch, chosen, places in arena.by_table(games):
            step, here = batch.current, slice(row + places.start, row + places.stop)
            buffer.action_mask[here] = step.action_mask.take(chosen, 0)
            observations = step.observation.take(chosen, 0)
            self._encoder.encode(observations, batch.options, buffer.inputs[here])
            truths = buffer.truths[here]
            read_true_table(games_in(batch), chosen, buffer.critic_inputs[here], truths)
            if buffer.table.size:
                buffer.table[here] = state_of(games_in(batch).take(chosen, 0))
        self._evaluate(players, rows, arena.gather("uniform")[games])
        return rows

    def _evaluate(self, players: Players, rows: slice, uniform: Array) -> None:
        """Give these rows their values and log-probabilities, and an action if they have none."""
        buffer, states = self.buffer, self.memory.states
        slots, mask = buffer.slot[rows], buffer.action_mask[rows]
        if states is not None and self._states_before is not None:
            self._states_before[slots] = states[slots]
        inputs, first = buffer.inputs[rows], buffer.first[rows]
        logits, context = self.memory.run(players.policy, inputs, mask, slots, first)
        probs = np.empty(ACTIONS, np.float32)
        if not _choose(logits, mask, uniform, probs, buffer.action[rows], buffer.log_prob[rows]):
            raise FloatingPointError("the policy is not finite")
        buffer.value[rows] = players.critic(context, buffer.critic_inputs[rows])

    def _last_values(self, players: Players, arena: Arena, truncated: Array) -> Array:
        """Return a value by slot to bootstrap from, which is 0 unless its game was truncated."""
        waiting = truncated.repeat(arena.seats) & (self.buffer.latest[arena.slots] != OPEN)
        values = np.zeros(len(waiting))
        games, all_seats = np.divmod(all_places := waiting.nonzero()[0], arena.seats)
        for batch, rows, part in arena.by_table(games):
            places, seats = all_places[part], all_seats[part]
            views, slots = batch.current.final_observation[rows, seats], arena.slots.start + places
            inputs = np.empty((len(views), self._encoder.size), np.float32)
            self._encoder.encode(views, batch.options, inputs)
            no_action, first = np.zeros((len(views), ACTIONS), bool), self._is_first[slots]
            _, context = self.memory.run(players.policy, inputs, no_action, slots, first)
            values[places] = players.critic(context, critic_inputs_between_rounds(views))
            if self._shaping:
                ended, states = final_states(batch.current)
                by_seat = np.zeros(batch.current.rewards.shape)
                by_seat[ended] = _potentials(self._shaping, states, batch.options.num_players)
                values[places] += by_seat[rows, seats]
        return values

    def state(self) -> Sections:
        states = self.memory.states
        memory = {} if states is None else {"memory": states.copy()}
        lanes = {"first": self._is_first.copy()} | memory
        return {"arena": running_games(self.arenas), "lanes": lanes, "open": self.open}

    def restore(self, state: Sections) -> None:
        def of_our_seats(name: str, ours: Array) -> Array:
            """Fit a stored array to our slots, since version 1 had five seats in every game."""
            stored, games = state["lanes"][name], self._ppo.games
            if len(state["arena"]["seeds"]) != games or stored.shape[1:] != ours.shape[1:]:
                raise DackelError("the number of games or the network differs")
            by_game = stored.reshape(games, -1, *ours.shape[1:])
            return by_game[:, : self._seats].reshape(ours.shape).copy()

        self._is_first = of_our_seats("first", self._is_first)
        if self.memory.states is not None:
            self.memory.states = of_our_seats("memory", self.memory.states)
        self.open = state.get("open", {})
        for arena in self.arenas:
            arena.restore(state["arena"])


@kernel
def _choose(
    logits: Array, mask: Array, uniform: Array, probs: Array, actions: Array, log_probs: Array
) -> bool:
    """Sample the undecided actions, and fill `log_probs`. Returns False if a policy has NaN."""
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


def _potentials_of_movers(hook: Hook, arena: Arena, games: Array) -> Array:
    result = np.empty(len(games))
    for batch, rows, places in arena.by_table(games):
        by_seat = _potentials(hook, batch.state()[rows], batch.options.num_players)
        result[places] = by_seat[np.arange(len(rows)), batch.current.seat[rows]]
    return result


def _potentials(hook: Hook, states: Array, seats: int) -> Array:
    """Call the user's `shaping` function, and return its checked potentials, games × seats.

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

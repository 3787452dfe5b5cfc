"""Finds the policy that a seat's network or `nash` played, or the reason why it cannot be shown.

A record may come from anyone, so only checkpoints are opened, and their own code is never run.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dackel_env import DackelError, GameRecord
from dackel_env._base.arrays import Array
from dackel_env._base.settings import real_number

from ..._core.mixture import Mixture
from ..._core.turns import Agent
from ..._neural.agent import UntrustedCodeError, neural_agent
from ..._roster.pinned import PinnedAgent
from ..._roster.spec import Spec
from .frames import Frame

_NO_NETWORK = "A replay can show it only for the project's networks and for nash."
_MIXTURE = "It is a mixture, and a record does not say which of its members played."
# Solving a game to a smaller tolerance than this default can take hours.
_QUICKLY_SOLVED = 1e-4


class Policy(NamedTuple):
    """A seat's move probabilities by the step of the replay, and a note to show with them."""

    probs: dict[int, Array]
    note: str
    has_no_memory: bool = False

    @property
    def is_expected(self) -> bool:
        """Whether the seat's agent is of a kind that has a policy, even if none can be shown."""
        return self.note != _NO_NETWORK


def policy_of(record: GameRecord, seat: int, frames: Sequence[Frame]) -> Policy:
    """Return the seat's policy. If the record has no specs, the agent's name is tried as one."""
    text = record.specs[seat] if any(record.specs) else record.agents[seat]
    if record.people[seat] or not text or text == f"player_{seat}":
        return Policy({}, _NO_NETWORK)
    try:
        spec = Spec.parse(text)
    except DackelError:
        return Policy({}, f"No checkpoint was found as “{text}”.")
    moves = {at: frame for at, frame in enumerate(frames) if frame.table.turn == seat}
    if spec.source == "nash" and not spec.member:
        return _solved_again(spec, moves)
    if not spec.checkpoint:
        return Policy({}, _NO_NETWORK)
    try:
        return _played_again(PinnedAgent.of(spec, has_seat=True), record.digests[seat], moves)
    except UntrustedCodeError:
        return Policy({}, "Its checkpoint has code of its own, which a replay never runs.")
    except DackelError as error:
        return Policy({}, f"Its checkpoint cannot be used: {error}")


def _played_again(pinned: PinnedAgent, digest: str | None, moves: dict[int, Frame]) -> Policy:
    if digest and not str(pinned.digest).startswith(digest):
        return Policy({}, "Its checkpoint has changed since this game.")
    assert pinned.weights is not None
    weights, origin = pinned.weights, str(pinned.spec.source)
    greedy = pinned.spec.keywords.get("greedy", False)
    note = "It always took its likeliest move." if greedy else ""
    if isinstance(agent := neural_agent(weights, origin), Mixture):
        return Policy({}, _MIXTURE)
    if not digest:
        # Each call advances the network's memory, so this check needs its own instance.
        if not _makes_recorded_moves(neural_agent(weights, origin, greedy=greedy), moves):
            return Policy({}, "The checkpoint found here does not make the recorded moves.")
        if pinned.spec.file:
            note = "The record has no digest, but this checkpoint makes all of its moves."
    return Policy(_probs(agent, moves), note, not agent.has_memory)


def _solved_again(spec: Spec, moves: dict[int, Frame]) -> Policy:
    try:
        if real_number(spec.keywords.get("tolerance", 1)) < _QUICKLY_SOLVED:
            return Policy({}, "Solving its game to that tolerance could take too long.")
        agent = PinnedAgent.of(spec, has_seat=True).build()
        if not _makes_recorded_moves(agent, moves):
            return Policy({}, "The equilibrium computed here does not make the recorded moves.")
        return Policy(_probs(agent, moves), "")
    except DackelError as error:
        return Policy({}, f"Its game cannot be solved: {error}")


def _makes_recorded_moves(agent: Agent, moves: dict[int, Frame]) -> bool:
    return all(
        frame.next_action in (None, agent.act(frame.turn)[0])
        for frame in moves.values()
        if frame.turn
    )


def _probs(agent: Any, moves: dict[int, Frame]) -> dict[int, Array]:
    return {at: agent.probabilities(frame.turn)[0] for at, frame in moves.items() if frame.turn}

"""The policy that a seat's network played, or the reason why it cannot be shown.

A record may come from anyone, so only checkpoints are opened, and their own code is never run.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dackel_env import DackelError, GameRecord
from dackel_env._base.arrays import Array

from ..._neural.agent import UntrustedCodeError, neural_agent
from ..._roster.pinned import PinnedAgent
from ..._roster.spec import Spec
from .frames import Frame

_NO_NETWORK = "This agent is not one of the project's networks."


class Policy(NamedTuple):
    probs: dict[int, Array]  # by the frame's number
    note: str
    is_forgetful: bool = False

    @property
    def is_expected(self) -> bool:
        """Whether a reader may look for this policy."""
        return self.note != _NO_NETWORK


def policy_of(record: GameRecord, seat: int, frames: Sequence[Frame]) -> Policy:
    """A record without specs, such as one of version 1, knows its agents by their names."""
    text = record.specs[seat] if any(record.specs) else record.agents[seat]
    if not text or text in ("human", f"player_{seat}"):
        return Policy({}, _NO_NETWORK)
    try:
        spec = Spec.parse(text)
    except DackelError:
        return Policy({}, f"No checkpoint was found as “{text}”.")
    if not spec.checkpoint:
        return Policy({}, _NO_NETWORK)
    moves = {at: frame for at, frame in enumerate(frames) if frame.table.turn == seat}
    try:
        return _played_again(PinnedAgent.of(spec), record.digests[seat], moves)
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
    if not digest:
        # Each call moves a memory on, so this check needs an instance of its own.
        actor = neural_agent(weights, origin, greedy=greedy)
        for frame in moves.values():
            if frame.turn and frame.next_action not in (None, actor.act(frame.turn)[0]):
                return Policy({}, "The checkpoint at hand does not make the recorded moves.")
        if pinned.spec.file:
            note = "The record has no digest, but this checkpoint makes all of its moves."
    agent = neural_agent(weights, origin)
    probs = {at: agent.probabilities(frame.turn)[0] for at, frame in moves.items() if frame.turn}
    return Policy(probs, note, not agent.has_memory)

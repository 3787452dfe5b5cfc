"""Checks that agents have the content which a folder records, and make its stored moves."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dackel_env import DackelError
from dackel_env._base.errors import brief

from ...._core.table import AgentError
from ...._core.traits import Traits
from ...._roster.built_in import BUILT_IN
from ...._roster.grammar import MIXTURE
from ...._roster.identity import Identity, Replay, Sample, answers_in, compare, copies_for, replay
from ...._roster.pinned import PinnedAgent
from ...._roster.spec import Spec
from .findings import DifferenceError, Findings
from .games import games_with_moves
from .stored import StoredTournament

# These agents, like the shipped networks, play the same in every release.
_YARDSTICKS = ("random", "trusting", "racer")


def given_agents(words: Sequence[str], names: Sequence[str]) -> dict[str, Spec]:
    """Read the user's `NAME=SPEC` words. A name alone is taken as its own spec."""
    specs = {}
    for word in words:
        matches = [name for name in names if word == name or word.startswith(f"{name}=")]
        if not matches:
            raise DackelError(
                f"expected NAME=SPEC, not {brief(word)}. The folder's agents are {', '.join(names)}"
            )
        name = max(matches, key=len)
        specs[name] = Spec.parse(word.removeprefix(f"{name}="))
    return specs


def check_agent(stored: StoredTournament, who: int, given: Spec | None, findings: Findings) -> None:
    """Check one entrant as the user gave it, or as the folder names it if it is built in."""
    name, text = stored.ended.names[who], stored.specs[who]
    spec = given or _harmless_spec(text)
    is_model = any(each["name"] == name for each in stored.results.get("usage", ()))
    if spec is None:
        how = "it is a language model" if is_model else f"give it as {name}=SPEC"
        findings.unchecked.append(f"Whether {name} makes its moves: {how}.")
        return
    pin = PinnedAgent.of(spec, has_seat=True)
    if _check_content(stored, who, pin):
        findings.checked.append(f"{name} has the recorded spec and content.")
    else:
        findings.unchecked.append(f"The content of {name}: the folder has no digest to compare.")
    try:
        if is_model or (given and Traits(pin.build(), stored.ended.config.env).is_paid):
            obstacle: str | None = "it is a language model, and none is called"
        else:
            obstacle = _check_moves(stored, who, pin)
    except AgentError as error:
        raise DifferenceError(f"{name} fails when it is asked for its moves: {error}") from None
    except DifferenceError:
        may_have_changed = not given and not pin.weights and spec.source not in _YARDSTICKS
        if not may_have_changed or stored.is_of_this_release:
            raise
        obstacle = f"it plays otherwise now, so install release {stored.results['release']}"
    if obstacle:
        findings.unchecked.append(f"Whether {name} makes its moves: {obstacle}.")
    else:
        findings.checked.append(f"{name} makes all its stored moves.")


def _harmless_spec(text: str) -> Spec | None:
    """Parse a folder's spec, but return it only if it opens no file and calls no server."""

    def is_harmless(spec: Spec) -> bool:
        is_ours = spec.source in (*BUILT_IN, MIXTURE) and spec.source != "llm" and not spec.member
        inner = [*spec.inner.values(), *(member for member, _ in spec.mixed)]
        return is_ours and "trust" not in spec.keywords and all(map(is_harmless, inner))

    with suppress(DackelError):
        if is_harmless(spec := Spec.parse(text)):
            return spec
    return None


def _check_content(stored: StoredTournament, who: int, pin: PinnedAgent) -> bool:
    """Compare an agent with its recorded identity. Return False if its files cannot be compared."""
    name, text, before = stored.ended.names[who], stored.specs[who], stored.manifest.identities[who]
    if before.contents is None:
        return False
    # Older folders are compared by the text, which may begin with `NAME=`.
    prefix = f"{name}=" if before.name.startswith(f"{name}=") else ""
    now = Identity.of(pin, prefix + pin.spec.given)
    # `is_same_spec` would accept equal texts, but here a recorded recipe must match too.
    if not (before.recipe == now.recipe if before.recipe else before.is_same_spec(now)):
        raise DifferenceError(f"{name} was played as {text}, which {pin.spec.given} is not")
    found = compare(before, now)
    if found.changes:
        raise DifferenceError(f"{name} is not the recorded agent ({', '.join(found.changes)})")
    if pin.weights and stored.results["entrants"][who]["digest"] != pin.digest:
        raise DifferenceError(f"results.json gives {name} the digest of another checkpoint")
    return not found.doubt


def _check_moves(stored: StoredTournament, who: int, pin: PinnedAgent) -> str | None:
    """Ask an agent at all its stored turns. If that can prove nothing, return the reason."""
    ended, was_asked = stored.ended, False
    for numbers, games in games_with_moves(ended):
        mine = np.flatnonzero(games.seats_of([who]).any(1))
        if not len(mine):
            continue
        numbers, games, was_asked = numbers[mine], games[mine], True
        for rows, options in ended.setup.batches(games.rows):
            seeds, moves = games.rows["game_seed"][rows], games.actions[rows]
            sample = Sample(options, seeds, games.seats_of([who])[rows], moves)
            answers = answers_in(sample, copies_for([sample], pin.build))
            if (answers != moves).any():
                row, move = np.argwhere(answers != moves)[0]
                if replay(pin.build, [sample]) is not Replay.DIFFERENT:
                    return "it uses its own random numbers"
                raise DifferenceError(
                    f"parts/, game {numbers[rows][row]:,}: move {move + 1} is action "
                    f"{moves[row, move]}, but {ended.names[who]} plays {answers[row, move]}"
                )
    return None if was_asked else "the folder has no moves of it"

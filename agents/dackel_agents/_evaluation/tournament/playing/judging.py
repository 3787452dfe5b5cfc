"""Gives finished games their adjusted win shares. Of the agents, only the field is asked."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array

from ...._code.hooks import digest_of
from ...._core.turns import Agent
from ...._output.progress import progress_bar
from ...._roster.pinned import PinnedAgent
from ...._workers.executor import Executor
from ...adjusted import adjusted_shares, players_of
from ..storage.ledger import Ledger
from .part import Part
from .seating import Participant, by_options

# Some seconds of work.
GAMES_PER_JOB = 16


class PinnedJudge(NamedTuple):
    pin: PinnedAgent
    field: PinnedAgent
    mark: int
    """What its games are stored with, so that no other judge takes them for its own."""

    @classmethod
    def of(cls, pin: PinnedAgent, field: PinnedAgent) -> Self:
        content = pin.digest or secrets.token_hex()
        return cls(pin, field, int(digest_of([str(pin.spec), content])[:15], 16))

    def agents(self) -> tuple[Agent, Agent | None]:
        """The judge, and the field if that is another."""
        return self.pin.build(), None if self.field is self.pin else self.field.build()

    def try_out(self, options: Options, executor: Executor) -> None:
        """Refuse a judge or a field that cannot serve, before any game is paid for."""
        list(executor.run(_try_out, [(self, options)]))

    def adjust(
        self,
        ledger: Ledger,
        stop: int,
        participants: Sequence[Participant],
        options: Options,
        executor: Executor,
        progress: bool,
    ) -> None:
        """Those of the ledger's first games that it has not judged before."""
        waiting = np.flatnonzero(np.isnan(ledger.adjusted[:stop]))
        pieces = (waiting[at : at + GAMES_PER_JOB] for at in range(0, len(waiting), GAMES_PER_JOB))
        jobs = ((self, Part(ledger.fetch(each), participants, options), each) for each in pieces)
        with progress_bar("Judging", stop, "games", progress and len(waiting) > 0) as show:
            show(done := stop - len(waiting), "")
            for (_, part, places), shares in executor.run(_adjusted, jobs):
                part.games.adjusted, part.games.judge[:] = shares, self.mark
                timing = np.zeros((len(participants), 2))
                ledger.add(f"{part.name}-judged-{self.mark:x}", places, part.games, timing)
                show(done := done + len(places), "")


def _try_out(job: tuple[PinnedJudge, Options]) -> None:
    judge, options = job
    players_of(options, *judge.agents())


def _adjusted(job: tuple[PinnedJudge, Part, Array]) -> Array:
    judge, part, _ = job
    agents, rows, shares = judge.agents(), part.games.rows, np.empty(len(part.games))
    seats = rows["agent"].argmin(1)  # The field comes last among the participants.
    for places, options in by_options(rows, part.participants, part.options):
        games = rows["game_seed"][places], part.games.actions[places], seats[places]
        shares[places] = adjusted_shares(options, *games, *agents)
    return shares

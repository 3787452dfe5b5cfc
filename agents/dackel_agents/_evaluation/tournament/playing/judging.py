"""Computes adjusted win shares from the stored moves. Only the judge and the field are asked."""

import secrets

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array

from ...._code.hooks import digest_of
from ...._core.turns import Agent
from ...._output.progress import progress_bar
from ...._roster.identity import Identity
from ...._roster.pinned import PinnedAgent
from ...._workers.executor import Executor
from ...adjusted import adjusted_shares, players_of
from ..storage.ledger import Ledger
from .part import Part
from .seating import PlaySetup

# Judging this many games takes a worker some seconds.
GAMES_PER_JOB = 16


class Judging:
    """Adjusts the win shares of one tournament by one judge."""

    def __init__(self, judge: PinnedAgent, field: PinnedAgent) -> None:
        self._judge, self._field = judge, field
        identity = Identity.of(judge, "")
        digest = identity.digest or secrets.token_hex()
        self._id = _as_number([identity.recipe, digest])
        self.ids = {self._id, _as_number([str(judge.spec), judge.digest or digest])}
        """Shares that are stored with one of these are this judge's. The second is version 3's."""

    def refuse_unfit_agents(self, options: Options, executor: Executor) -> None:
        """Raise an error if the judge or the field cannot serve, before any game is played."""
        list(executor.run(self._try_agents, [options]))

    def adjust(
        self, ledger: Ledger, stop: int, setup: PlaySetup, executor: Executor, progress: bool
    ) -> None:
        """Give each of the ledger's first `stop` games an adjusted share, unless it has one."""
        waiting = np.flatnonzero(np.isnan(ledger.adjusted[:stop]))
        pieces = (waiting[at : at + GAMES_PER_JOB] for at in range(0, len(waiting), GAMES_PER_JOB))
        jobs = ((Part(ledger.fetch(places), setup), places) for places in pieces)
        done = stop - len(waiting)
        with progress_bar("Judging", stop, "games", progress and len(waiting) > 0) as show:
            show(done, "")
            for (part, places), shares in executor.run(self._shares, jobs):
                part.games.adjusted, part.games.judge[:] = shares, self._id
                no_timing = np.zeros((len(setup.entrants), 2))
                ledger.add(f"{part.name}-judged-{self._id:x}", places, part.games, no_timing)
                done += len(places)
                show(done, "")

    def _build(self) -> tuple[Agent, Agent | None]:
        """Make the judge and the field. The field is None if the judge is the same agent."""
        return self._judge.build(), None if self._field is self._judge else self._field.build()

    def _try_agents(self, options: Options) -> None:
        judge, field = players_of(options, *self._build())
        if (field or judge).traits(options).has_own_randomness:
            raise DackelError(
                "adjusted win shares need a field that takes its random numbers from "
                "turns.uniform, but this one answers the same turns differently"
            )

    def _shares(self, job: tuple[Part, Array]) -> Array:
        games, setup = job[0].games, job[0].setup
        judge, field = self._build()
        seeds, shares = games.rows["game_seed"], np.empty(len(games))
        # The field has the highest index, so the lowest one is the agent's that is judged.
        seats = games.rows["agent"].argmin(1)
        for rows, options in setup.batches(games.rows):
            actions = games.actions[rows]
            shares[rows] = adjusted_shares(options, seeds[rows], actions, seats[rows], judge, field)
        return shares


def _as_number(content: object) -> int:
    """Return a digest of `content` that fits an int64."""
    return int(digest_of(content)[:15], 16)

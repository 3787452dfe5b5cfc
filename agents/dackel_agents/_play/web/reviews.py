"""Reviews finished games in the background, while their pages ask how far the work has got."""

import asyncio

from starlette.concurrency import run_in_threadpool

from dackel_env import DackelError, GameRecord

from ..._roster.judging import judged_game
from ..._search.hindsight import JudgedGame


class PendingReview:
    """The review of one game, which starts as soon as `queue`, a lock that all share, is free.

    Reviews wait for the lock without a thread, since the running games need the threads.

    Attributes:
        progress: The share of the work that is done, or None while other reviews come first.
        task: Gives the judged game, or a `DackelError` that says why there is no review.
    """

    def __init__(self, record: GameRecord, queue: asyncio.Lock) -> None:
        self.progress: float | None = None
        self.task = asyncio.create_task(self._judge(record, queue))

    async def _judge(self, record: GameRecord, queue: asyncio.Lock) -> JudgedGame | DackelError:
        async with queue:
            self.progress = 0
            try:
                return await run_in_threadpool(judged_game, record, progress=self._note_progress)
            except DackelError as error:
                return error

    def _note_progress(self, share: float) -> None:
        self.progress = share

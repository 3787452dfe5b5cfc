"""The web game's requests. All addresses are relative, so that a proxy may put them in a folder."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from dackel_env import DackelError
from dackel_env._base.settings import Settings, Whole, read_as
from dackel_env._base.terms import EXTRA, HIDE, JOKER, PASS

from ..._core.table import AgentError
from ..._roster.judging import judged_game
from ..._search.hindsight import JudgedGame
from .. import pages
from ..game import ME, Looking
from ..replay.frames import frames_of
from ..replay.page import game_page
from ..replay.review import review_for_page
from .guards import GUARDS
from .views import view_of
from .visits import FullError, Visit, Visits, log

MAX_BODY_BYTES = 4096
# No request waits longer, so that neither a proxy nor a stop of the server has to cut one off.
_LONGEST_WAIT = 1.0
_SWEEP_SECONDS = 60


class _NewGame(Settings):
    opponents: tuple[Whole, ...]
    participant: str | None = None


class _Answer(Settings):
    step: Whole
    action: Whole | None = None
    place: Whole | None = None
    recall: tuple[Whole, ...] | None = None


Body = TypeVar("Body", _NewGame, _Answer)


def web_app(visits: Visits) -> Starlette:
    options, lobby = visits.lobby.options, visits.lobby.for_page()
    rules = {"specials": options.specials, "actions": (HIDE, PASS, EXTRA, JOKER)}
    page = pages.render("play", options, lobby, 192, **rules)
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Route("/games", _start, methods=["POST"]),
            Route("/games/{token}", _resume),
            Route("/games/{token}", _answer, methods=["POST"]),
            Route("/games/{token}", _leave, methods=["DELETE"]),
            Route("/games/{token}/wait/{step:int}", _wait),
            Route("/games/{token}/review", _review),
            Route("/games/{token}/replay", _replay),
        ],
        middleware=GUARDS,
        exception_handlers={DackelError: _refuse, HTTPException: _refuse},
        lifespan=_sweeping,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.visits, app.state.judging = visits, asyncio.Lock()
    return app


async def _start(request: Request) -> Response:
    new = await _read(request, _NewGame)
    token, visit = await run_in_threadpool(_visits(request).start, new.opponents, new.participant)
    return JSONResponse({"token": token} | view_of(visit))


def _resume(request: Request) -> Response:
    """After a reload. The clock of a look has kept running, so only its rest is shown."""
    with (visit := _visit(request)).lock:
        visit.game.interrupt()
        return JSONResponse(view_of(visit))


async def _answer(request: Request) -> Response:
    return await run_in_threadpool(_play, request, await _read(request, _Answer))


def _play(request: Request, answer: _Answer) -> Response:
    with (visit := _visit(request)).lock:
        game = visit.game
        if answer.step != visit.step:  # A second click, or a tab that has fallen behind.
            return JSONResponse(view_of(visit), 409)
        try:
            if answer.action is not None:
                game.move(answer.action, answer.place)
            elif answer.recall is not None:
                game.report(answer.recall)
            else:
                game.go_on()
        except AgentError as error:
            log.error("A game has ended early: %s", error)
            _visits(request).end(request.path_params["token"])
            raise HTTPException(410, "An opponent has failed, so this game has ended.") from None
        visit.step += 1
        if game.is_decided:
            _visits(request).save(visit)
        return JSONResponse(view_of(visit))


def _leave(request: Request) -> Response:
    with _visit(request).lock:
        _visits(request).end(request.path_params["token"])
    return JSONResponse({})


async def _wait(request: Request) -> Response:
    """Says whether a look is over, as soon as it is."""
    visit = _visit(request)

    def seconds_left() -> float:
        if visit.step == request.path_params["step"] and isinstance(
            stage := visit.game.stage, Looking
        ):
            return stage.seconds - visit.game.elapsed
        return 0

    await asyncio.sleep(min(seconds_left(), _LONGEST_WAIT))
    return JSONResponse({"isOver": seconds_left() <= 0})


async def _review(request: Request) -> Response:
    judged = await _judged(request, visit := _finished(request))
    frames = await run_in_threadpool(frames_of, visit.game.record())
    return JSONResponse(review_for_page(frames, judged))


async def _replay(request: Request) -> Response:
    visit, judged = _finished(request), None
    with suppress(DackelError):  # Not every game has a judge, and its review has said why.
        judged = await _judged(request, visit)
    return HTMLResponse(await run_in_threadpool(game_page, visit.game.record(), ME, judged=judged))


async def _judged(request: Request, visit: Visit) -> JudgedGame:
    """One game at a time. The others wait without a thread, which the running games need."""
    if visit.judged is None:
        async with request.app.state.judging:
            visit.judged = visit.judged or await run_in_threadpool(judged_game, visit.game.record())
    return visit.judged


def _visits(request: Request) -> Visits:
    visits: Visits = request.app.state.visits
    return visits


def _visit(request: Request) -> Visit:
    if not (visit := _visits(request).find(request.path_params["token"])):
        raise HTTPException(404, "That game is no longer open.")
    return visit


def _finished(request: Request) -> Visit:
    """A replay shows every secret, so there is none before the end."""
    if not (visit := _visit(request)).game.is_decided:
        raise HTTPException(403, "The game is not over yet.")
    return visit


async def _read(request: Request, model: type[Body]) -> Body:
    try:
        content = json.loads(await request.body())
    except (ValueError, RecursionError):
        raise DackelError("The request holds no JSON.") from None
    return read_as(model, content)


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        words, status = error.detail, error.status_code
    else:
        words, status = str(error), 503 if isinstance(error, FullError) else 400
    return Response(json.dumps({"error": words}), status, media_type="application/json")


@asynccontextmanager
async def _sweeping(app: Starlette) -> AsyncIterator[None]:
    """Saves abandoned games while the server runs."""

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await run_in_threadpool(app.state.visits.end_idle)

    task = asyncio.create_task(sweep())
    yield
    task.cancel()

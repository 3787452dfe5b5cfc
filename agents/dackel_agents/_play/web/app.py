"""The browser game's requests. All addresses are relative, so a proxy may serve it in a folder."""

import asyncio
import hashlib
import html
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, TypeVar

from pydantic import Field
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from dackel_env import DackelError, GameRecord, Options
from dackel_env._base.settings import Real, Settings, Whole, read_as
from dackel_env._base.terms import EXTRA, HIDE, JOKER, PASS
from dackel_env._shared import Person

from ..._core.table import AgentError
from .. import pages
from ..game import ME, Looking, PersonsGame
from ..replay.frames import frames_of
from ..replay.page import game_page
from ..replay.review import review_for_page
from ..saving import log
from ..settings import read_label
from .guards import GUARDS
from .reviews import PendingReview
from .views import view_of
from .visits import GoneError, UnavailableError, View, Visit, Visits

MAX_BODY_BYTES = 4096
# A page that waits for a look or a review asks again after this many seconds. So neither a proxy
# nor a stop of the server has to cut off a long request.
_LONGEST_WAIT = 1.0
_SWEEP_SECONDS = 60
_ANIMAL_PIXELS = 192
_ERROR_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Dackel drauf!</title>
<body style="margin: 2em; background: #f6f1e7; font: 18px/1.4 system-ui, sans-serif">
<p>{message}</p>
<p><a href="{home}">Back to the game</a></p>
</html>"""


class _Visitor(Settings):
    """The body of a request to enter the site or to start a game."""

    participant: str | None = None
    browser: str = Field(default_factory=secrets.token_hex)
    """A random secret that the page has made up, and that its browser keeps."""
    opponents: tuple[Whole, ...] = ()

    def as_person(self) -> Person:
        # A record may be shared, so it holds a hash that cannot be used to take over a game.
        visitor = hashlib.sha256(ascii(self.browser).encode()).hexdigest()[:16]
        return Person(label=read_label(self.participant), visitor=visitor, interface="web")


class _Answer(Settings):
    """The body of a request that answers the stage with the number `step`."""

    step: Whole
    action: Whole | None = None
    place: Whole | None = None
    recall: tuple[Whole, ...] | None = None
    shown: Annotated[Real, Field(ge=0)] | None = None
    """For how many seconds the page had the look on a visible screen."""
    interrupted: bool = False
    """Whether the page was hidden or had no connection at some time during this stage."""


Body = TypeVar("Body", _Visitor, _Answer)


def web_app(visits: Visits) -> Starlette:
    # The page gets the pictures of all animals, since its games may differ in their options.
    constants = {"hasFeedback": visits.has_feedback, "actions": (HIDE, PASS, EXTRA, JOKER)}
    page = pages.render("play", Options(), constants, _ANIMAL_PIXELS)
    app = Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Route("/enter", _enter, methods=["POST"]),
            Route("/games", _start, methods=["POST"]),
            Route("/games/{token}", _answer, methods=["POST"]),
            Route("/games/{token}", _leave, methods=["DELETE"]),
            Route("/games/{token}/wait/{step:int}", _wait),
            Route("/games/{token}/review", _review),
            Route("/games/{token}/replay", _replay),
        ],
        middleware=GUARDS,
        exception_handlers={DackelError: _refuse, HTTPException: _refuse},
        lifespan=_closing_idle_games,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.visits, app.state.review_queue = visits, asyncio.Lock()
    return app


async def _enter(request: Request) -> Response:
    """Tell a page that has just been opened or reloaded what to show."""
    visits, person = _visits(request), (await _read(request, _Visitor)).as_person()
    return await run_in_threadpool(lambda: _show_afresh(visits, visits.enter(person)))


async def _start(request: Request) -> Response:
    """Begin the visitor's next game. In a study, the first such request gives their consent."""
    visits, visitor = _visits(request), await _read(request, _Visitor)
    person, choices = visitor.as_person(), visitor.opponents
    return await run_in_threadpool(lambda: _show_afresh(visits, visits.start(person, choices)))


def _show_afresh(visits: Visits, found: Visit | View) -> Response:
    """Send a screen or a game. A look's clock has kept running, so only its rest is shown."""
    if not isinstance(found, Visit):
        return JSONResponse(found)
    with visits.using(found.token) as visit:
        visit.game.interrupt()
        return JSONResponse(view_of(visit))


async def _answer(request: Request) -> Response:
    answer, token = await _read(request, _Answer), request.path_params["token"]
    return await run_in_threadpool(_play, _visits(request), token, answer)


def _play(visits: Visits, token: str, answer: _Answer) -> Response:
    with visits.using(token) as visit:
        game, is_stale = visit.game, answer.step != visit.step
        if answer.interrupted or is_stale:
            game.interrupt()
        if is_stale:  # The page has repeated a request, or another tab has played on.
            return JSONResponse(view_of(visit), 409)
        try:
            if answer.action is not None:
                game.move(answer.action, answer.place)
            elif answer.recall is not None:
                game.report(answer.recall)
            else:
                game.go_on(answer.shown)
        except AgentError as error:
            log.error("A game has ended early: %s", error)
            visits.close(visit, for_good=True)
            raise HTTPException(410, "An opponent has failed, so that game has ended.") from None
        visits.answered(visit)
        return JSONResponse(view_of(visit))


def _leave(request: Request) -> Response:
    """Close the game. A study resumes it, so that nobody can drop a game that goes badly."""
    visits = _visits(request)
    with visits.using(request.path_params["token"]) as visit:
        visits.close(visit)
    return JSONResponse({})


async def _wait(request: Request) -> Response:
    """Say whether a look is over, as soon as it is or after `_LONGEST_WAIT`."""
    visit = _visits(request).find(request.path_params["token"])

    def seconds_left() -> float:
        stage = visit.game.stage
        if visit.step == request.path_params["step"] and isinstance(stage, Looking):
            return stage.seconds - visit.game.elapsed
        return 0

    await asyncio.sleep(min(seconds_left(), _LONGEST_WAIT))
    return JSONResponse({"isOver": seconds_left() <= 0})


async def _review(request: Request) -> Response:
    """Send the review if it is ready within `_LONGEST_WAIT`, and otherwise its progress."""
    record, review = _feedback(request)
    await asyncio.wait([review.task], timeout=_LONGEST_WAIT)
    if not review.task.done():
        return JSONResponse({"progress": review.progress}, 202)
    if isinstance(judged := review.task.result(), DackelError):
        raise judged
    return JSONResponse(await run_in_threadpool(lambda: review_for_page(frames_of(record), judged)))


async def _replay(request: Request) -> Response:
    record, review = _feedback(request)
    result = await asyncio.shield(review.task)
    judged = None if isinstance(result, DackelError) else result
    return HTMLResponse(await run_in_threadpool(game_page, record, ME, judged=judged))


def _feedback(request: Request) -> tuple[GameRecord, PendingReview]:
    """Return the game's record as its player may see it, and start its review if need be."""
    visits = _visits(request)
    if not visits.has_feedback:
        raise HTTPException(403, "This study shows no reviews and no replays.")
    visit = visits.find(request.path_params["token"])
    if not visit.is_finished:  # A replay shows every secret.
        raise HTTPException(403, "The game is not over yet.")
    record = _record_for_player(visit.game)
    visit.review = visit.review or PendingReview(record, request.app.state.review_queue)
    return record, visit.review


def _record_for_player(game: PersonsGame) -> GameRecord:
    """Return the record, but in a study without the condition and without who the opponents are."""
    record = game.record()
    person, *others = record.people
    if person is None or person.condition is None:
        return record
    unknown = (None,) * len(game.names)
    people = (person.model_copy(update={"condition": None}), *others)
    return record.model_copy(
        update={"agents": game.names, "specs": unknown, "digests": unknown, "people": people}
    )


def _visits(request: Request) -> Visits:
    visits: Visits = request.app.state.visits
    return visits


async def _read(request: Request, model: type[Body]) -> Body:
    try:
        content = json.loads(await request.body())
    except (ValueError, RecursionError):
        raise DackelError("The request holds no JSON.") from None
    return read_as(model, content)


def _refuse(request: Request, error: Exception) -> Response:
    """Answer an error with JSON for the page's script, or with a page if a link was followed."""
    if isinstance(error, HTTPException):
        message, status = error.detail, error.status_code
    else:
        message, status = str(error), {GoneError: 404, UnavailableError: 503}.get(type(error), 400)
    if "text/html" not in request.headers.get("accept", ""):
        return Response(json.dumps({"error": message}), status, media_type="application/json")
    # The query holds the participant's label, without which they would come back as a stranger.
    home = f"./{'../' * (request.url.path.count('/') - 1)}?{request.url.query}"
    page = _ERROR_PAGE.format(message=html.escape(message), home=html.escape(home))
    return HTMLResponse(page, status)


@asynccontextmanager
async def _closing_idle_games(app: Starlette) -> AsyncIterator[None]:
    """While the server runs, take the games that nobody plays any more out of its memory."""

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await run_in_threadpool(app.state.visits.close_idle)

    task = asyncio.create_task(sweep())
    yield
    task.cancel()

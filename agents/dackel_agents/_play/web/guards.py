"""Refuses requests that other sites make, and keeps their code off the server's pages."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_HEADERS = {
    # Browsers must not cache responses: a cached one would show the dice again.
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _is_foreign(headers: Headers) -> bool:
    """Whether a browser says that a page of another site has made this request."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Safari before 16.4 sends only the origin, which differs from the host behind a proxy. Our
    # page adds this header, and a browser would let another site add it only with our permission.
    if headers.get("x-requested-with") == "dackel":
        return False
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Any site may link to the first page, since a study's invitation does so.
        if scope["type"] == "http" and scope["path"] != "/" and _is_foreign(Headers(scope=scope)):
            refusal = JSONResponse({"error": "Requests of other sites are refused."}, 403)
            await refusal(scope, receive, send_with_headers)
        else:
            await app(scope, receive, send_with_headers)

    return guard


GUARDS = [
    # This stops DNS rebinding, by which another site points its own name at this machine.
    Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
    Middleware(_guarded),
]

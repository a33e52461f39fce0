"""HTTP for the lobby. It answers only its own page, on this computer."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from html import escape
from importlib import resources
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from batman_env import files
from batman_env.errors import InputError
from batman_env.play.web.lobby import Lobby, Refusal, Wishes
from batman_env.replay.page import content_policy

ADDRESS = "127.0.0.1"
HOST_NAMES = (ADDRESS, "localhost")
USUAL_PORT = 8765
MAX_REQUEST_BYTES = 4096
WORKER = "lobby"  # the name of the threads that answer requests
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; "
    "base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
FILES = {
    "/": ("play.web", "index.html", "text/html"),
    "/game.css": ("play.web", "game.css", "text/css"),
    "/game.js": ("play.web", "game.js", "text/javascript"),
    "/dialogs.js": ("play.web", "dialogs.js", "text/javascript"),
    "/requests.js": ("play.web", "requests.js", "text/javascript"),
    "/moves.js": ("play.web", "moves.js", "text/javascript"),
    "/stage.css": ("replay", "stage.css", "text/css"),
    "/stage.js": ("replay", "stage.js", "text/javascript"),
}
REFUSAL_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Catch The Penguin</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/stage.css">
<header><p class="card">{}</p><a class="button primary" href="/">See your games</a></header>
"""

Endpoint = Callable[[Request], Awaitable[Response]]


def make_app(lobby: Lobby, stopping: Callable[[], bool]) -> Starlette:
    one_at_a_time = threading.Lock()

    def api(method: str, path: str, answer: Callable[..., Any], waits: bool = True) -> Route:
        def locked(*arguments: Any) -> Any:
            with one_at_a_time if waits else contextlib.nullcontext():
                return answer(*arguments)

        async def endpoint(request: Request) -> Response:
            body = [await _read_json(request)] if method == "POST" else []
            wishes = Wishes(*(name in request.query_params for name in Wishes._fields))
            work = partial(locked, *request.path_params.values(), *body, wishes)
            content = await _in_background(work, stopping)
            if isinstance(content, str):
                return HTMLResponse(content, headers={"Content-Security-Policy": content_policy()})
            return JSONResponse(content)

        return Route(f"/api{path}", _guarded(endpoint), methods=[method])

    return Starlette(
        routes=[
            *(Route(path, _guarded(_send_file)) for path in FILES),
            api("GET", "/setup", lobby.setup, waits=False),
            api("POST", "/games", lobby.begin),
            api("GET", "/games/{key}", lobby.look),
            api("DELETE", "/games/{key}", lobby.leave),
            api("POST", "/games/{key}/actions", lobby.play),
            api("GET", "/games/{key}/hint", lobby.hint),
            api("GET", "/games/{key}/record", lobby.record),
            api("GET", "/games/{key}/review", lobby.review),
            Route("/{path:path}", _guarded(_not_found), methods=["GET", "POST", "DELETE"]),
        ]
    )


def listen(port: int | None) -> socket.socket:
    """With no port given, the usual one, or any free one if that is taken."""
    try:
        return socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on port {port}: {cause}. Try another --port.") from None


def make_server(lobby: Lobby) -> uvicorn.Server:
    """Start it with `.run([listener])`."""
    config = uvicorn.Config(
        make_app(lobby, lambda: server.should_exit),
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    return server


async def _in_background(work: Callable[[], Any], stopping: Callable[[], bool]) -> Any:
    """An agent may think for long. Its thread is a daemon, so that stopping need not wait."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=WORKER, daemon=True).start()
    awaited = asyncio.wrap_future(outcome)
    while not (await asyncio.wait([awaited], timeout=0.1))[0]:
        if stopping():
            awaited.cancel()
            raise Refusal(503, "The server has stopped. Its terminal says how to go on.")
    return awaited.result()


def is_busy() -> bool:
    """Whether an agent that was asked before the server stopped is still thinking."""
    return any(thread.name == WORKER for thread in threading.enumerate())


def _guarded(endpoint: Endpoint) -> Endpoint:
    async def guarded(request: Request) -> Response:
        try:
            _check_sender(request)
            response = await endpoint(request)
        except (Refusal, InputError) as error:
            response = _refused(request, str(error), getattr(error, "status", 400))
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return guarded


def _refused(request: Request, message: str, status: int) -> Response:
    """A script gets JSON. A person whose tab asked, such as that of a review, gets a page."""
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message}, status)
    return HTMLResponse(REFUSAL_PAGE.format(escape(message)), status)


def _check_sender(request: Request) -> None:
    """Any site can make a browser call 127.0.0.1, or point its own name at that address."""
    host = request.headers.get("host", "")
    name, _, port = host.partition(":")
    if name.lower() not in HOST_NAMES or not (port or "80").isdecimal():
        raise Refusal(400, f"This server answers only to {' and '.join(HOST_NAMES)}.")
    own_origin = request.headers.get("origin", f"http://{host}") == f"http://{host}"
    own_site = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    follows_link = (
        request.scope["path"] == "/" and request.headers.get("sec-fetch-dest") == "document"
    )
    if not own_origin or not (own_site or follows_link):
        raise Refusal(403, "This server answers only its own page.")


async def _read_json(request: Request) -> Any:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise Refusal(415, "The request must be application/json.")
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise Refusal(413, f"A request may have {MAX_REQUEST_BYTES:,} bytes at most.")
    except ClientDisconnect:
        raise Refusal(400, "The request was cut short.") from None
    return files.parse_json(body.decode(errors="replace"), "The request")


async def _send_file(request: Request) -> Response:
    package, name, kind = FILES[request.scope["path"]]
    content = resources.files(f"batman_env.{package}").joinpath("static", name).read_bytes()
    return Response(content, media_type=kind)


async def _not_found(_request: Request) -> Response:
    raise Refusal(404, "There is no such page.")

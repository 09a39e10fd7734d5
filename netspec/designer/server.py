"""The web server: on loopback, for one page, behind a token."""

import json
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from threading import Thread

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from netspec.designer.api import REQUESTS, Api
from netspec.designer.cache import Forgotten
from netspec.designer.fixes import problems_json
from netspec.designer.workspace import Workspace
from netspec.errors import NetspecError, Place, Problem
from netspec.formats.page import theme_variables
from netspec.spec.source import Changes
from renderer.themes import THEMES

HOST = "127.0.0.1"
MOST_BYTES = 8 << 20
MOST_TABLE_BYTES = 256 << 20
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _refuse(status: int, message: str, hint: str = "") -> Response:
    return JSONResponse({"problems": problems_json([Problem(message, hint)])}, status, _HEADERS)


def guarded(app: ASGIApp, token: str, port: int) -> ASGIApp:
    """The token is the first part of every path, so the page's own links carry it and no cookie is needed."""
    hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    def refusal(scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, length = headers.get("host"), headers.get("content-length", "")
        if host not in hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refuse(403, "the designer answers only its own page")
        if not secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), token.encode()):
            return _refuse(
                403, "the token is missing or wrong", "open the address that netspec design printed"
            )
        if "transfer-encoding" in headers:
            return _refuse(411, "a request must state its length")
        is_table = scope["path"] == f"/{token}/table"
        if int(length or 0) > (most := MOST_TABLE_BYTES if is_table else MOST_BYTES):
            hint = (
                "copy it to the spec's folder"
                if is_table
                else "put edges in an [edges] file and rows in a data file"
            )
            return _refuse(413, f"the designer takes at most {most >> 20} MB at once", hint)
        return None

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (refusal(scope) or app)(scope, receive, send)

    return guard


def application(api: Api) -> Starlette:
    folder = files("netspec.designer") / "static"
    assets = {file.name: file.read_bytes() for file in folder.iterdir() if Path(file.name).suffix in _TYPES}
    assets["themes.css"] = _themes().encode()
    handlers = {name: validate_call(getattr(api, name)) for name in REQUESTS}

    async def asset(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in assets:
            return _refuse(404, "there is no such page")
        return Response(assets[name], headers=_HEADERS, media_type=_TYPES[Path(name).suffix])

    async def ask(request: Request) -> Response:
        handler = handlers.get(request.path_params["name"])
        if handler is None:
            return _refuse(404, "there is no such request")
        try:
            body = json.loads(await request.body())
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # half a character, or NaN
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            return _refuse(400, "a request must be a JSON object, of whole characters and finite numbers")
        return await _answer(lambda: handler(**body))

    async def table(request: Request) -> Response:
        name, content = request.query_params.get("name", ""), await request.body()
        return await _answer(lambda: {"file": api.workspace.add_table(name, content)})

    return Starlette(
        routes=[
            Route("/{token}/", asset),
            Route("/{token}/table", table, methods=["POST"]),
            Route("/{token}/{name}", asset),
            Route("/{token}/api/{name}", ask, methods=["POST"]),
        ]
    )


async def _answer(job: Callable[[], object]) -> Response:
    try:
        answer = await run_in_threadpool(job)
    except ValidationError as error:
        first = error.errors()[0]
        return _refuse(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    except Forgotten:
        return _refuse(410, "this design is no longer held", "send its text again")
    except NetspecError as error:
        return JSONResponse({"problems": problems_json(list(error.problems))}, 422, _HEADERS)
    if isinstance(answer, bytes):
        return Response(answer, headers=_HEADERS, media_type="application/octet-stream")
    return JSONResponse(answer, headers=_HEADERS)


def _themes() -> str:
    """The page takes its colours from the diagrams."""
    return "\n".join(
        f':root[data-theme="{name}"] {{ color-scheme: {name}; {theme_variables(theme)}; '
        + "; ".join(f"--series-{at}: {colour}" for at, colour in enumerate(theme.series))
        + " }"
        for name, theme in THEMES.items()
    )


@contextmanager
def serving(path: Path, *, variant: str | None = None, set: Changes = (), port: int = 0) -> Iterator[str]:
    """Serve the designer, on this computer only, while a ``with`` block runs.

    Parameters
    ----------
    path : path
        The spec to edit. A file that does not exist starts an empty design.
    variant : str, optional
        The name of a ``[variants.NAME]`` table to lay over the spec.
    set : mapping or sequence of str, optional
        Keys to change, as ``{"train.decay": 0.1}`` or ``["train.decay=0.1"]``.
    port : int, default 0
        The port to listen on; 0 takes any free one.

    Yields
    ------
    str
        The address to open in a browser. It includes the access token.

    Examples
    --------
    >>> from netspec.designer.server import serving
    >>> _ = netspec.new("car.toml", example="car")
    >>> with serving("car.toml") as address:
    ...     address.startswith("http://127.0.0.1:")
    True
    """
    workspace = Workspace(Path(path), set)
    if variant is not None or set:
        workspace.source(workspace.read()[0]).with_overlays(variant, set)
    api, token = Api(workspace, variant), secrets.token_urlsafe(24)
    try:
        # Only a socket that is known to be TCP has its small answers sent without delay.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        if os.name == "posix":  # to start again at once; on Windows it would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
    except OSError as error:
        listener.close()
        problem = Problem(
            f"cannot listen: {error.strerror}", "choose another port", place=Place(f"port {port}")
        )
        raise NetspecError(problem) from None
    with listener:
        listener.listen()
        port = listener.getsockname()[1]
        app = guarded(application(api), token, port)
        config = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{HOST}:{port}/{token}/"
        finally:
            api.stop()
            server.should_exit = True
            thread.join(5)

"""Serves the page on loopback, to the holder of the token alone."""

import hmac
import logging
import socket
from typing import Any

from flask import Flask, Response, abort, redirect, render_template, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from claude_memory.core.errors import Refusal
from claude_memory.core.memory import guards_of
from claude_memory.guards import describing
from claude_memory.text import plain
from claude_memory.web import actions, pages, rendering  # noqa: F401  (`pages` adds the routes)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self' data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def build(token: str, port: int) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 256 * 1024
    app.register_blueprint(rendering.site)
    app.jinja_env.globals.update(
        token=token, describe=describing.describe, guards_of=guards_of, guard_key=actions.guard_key, count=plain.count
    )
    app.jinja_env.filters.update(
        code=rendering.with_code,
        from_home=rendering.from_home,
        project_name=rendering.project_name,
        local_time=rendering.local_time,
    )
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    hosts, cookie = (f"127.0.0.1:{port}", f"localhost:{port}"), f"claude-memory-{port}"

    def is_token(given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), token.encode())

    @app.before_request
    def admit() -> Any:
        if request.headers.get("Host") not in hosts or request.headers.get("Origin") not in (
            None,
            *(f"http://{host}" for host in hosts),
        ):
            abort(403, "This page answers only at the address that `claude-memory web` printed.")
        if request.method == "GET" and is_token(request.args.get("token")):
            response = redirect("/")
            response.set_cookie(cookie, token, httponly=True, samesite="Strict")
            return response
        # Cookies are shared between ports, so a form must carry the token too.
        if not is_token(request.cookies.get(cookie)) or (
            request.method == "POST" and not is_token(request.form.get("token"))
        ):
            abort(403, "Open the address that `claude-memory web` printed, with its token.")
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(Refusal)
    def explain(error: Refusal) -> tuple[str, int]:
        return render_template("error.html", message=str(error)), {1: 404, 2: 400}.get(error.exit_code, 409)

    return app


def serve(listener: socket.socket, token: str) -> None:
    # The request log would print the token.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    port = listener.getsockname()[1]
    make_server("127.0.0.1", port, build(token, port), threaded=True, fd=listener.fileno()).serve_forever()

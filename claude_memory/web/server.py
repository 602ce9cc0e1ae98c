"""Builds the Flask application and serves it on loopback. Only a browser that has the token is let in."""

import hmac
import logging
import socket

from flask import Flask, Response, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from claude_memory.core.errors import BadInput, NotFound, Refusal
from claude_memory.core.memory import guards_of
from claude_memory.guards import describing
from claude_memory.text import plain
from claude_memory.web import actions, pages, rendering  # noqa: F401  (`pages` adds the routes)

_MAX_REQUEST_BYTES = 256 * 1024
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self' data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_HTTP_STATUS_BY_EXIT_CODE = {NotFound.exit_code: 404, BadInput.exit_code: 400}
_HTTP_CONFLICT = 409


def serve(listener: socket.socket, token: str) -> None:
    """Serve the web interface on the socket until interrupted."""
    # The request log would print the token.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    port = listener.getsockname()[1]
    app = build_flask_app(token, port)
    make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno()).serve_forever()


def build_flask_app(token: str, port: int) -> Flask:
    """Return the Flask application, which answers only requests for this loopback port that carry the token."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.register_blueprint(rendering.site)
    _configure_templates(app, token)

    app.before_request(lambda: _check_access(token, port))
    app.after_request(_add_security_headers)
    app.register_error_handler(HTTPException, _http_error_as_plain_text)
    app.register_error_handler(Refusal, _refusal_as_error_page)
    return app


def _configure_templates(app: Flask, token: str) -> None:
    """Give every template the token, and the functions and filters that templates use."""
    app.jinja_env.globals.update(
        token=token,
        describe_guard=describing.describe,
        guards_of=guards_of,
        guard_key=actions.guard_key,
        count=plain.format_count,
    )
    app.jinja_env.filters.update(
        inline_code=rendering.backticks_to_code_tags,
        abbreviate_home=rendering.abbreviate_home,
        project_name=rendering.short_project_name,
        local_time=rendering.format_local_time,
    )
    app.jinja_env.trim_blocks = True
    app.jinja_env.lstrip_blocks = True


def _check_access(token: str, port: int) -> ResponseReturnValue | None:
    """Abort with 403 unless the request is for this server and has the token. Return None to let the request through.

    If the token is in the URL, return a redirect that moves it into a cookie.
    """
    if not _has_own_host_and_origin(port):
        abort(403, "This page answers only at the address that `claude-memory web` printed.")

    cookie_name = f"claude-memory-{port}"
    if request.method == "GET" and _matches_token(request.args.get("token"), token):
        response = redirect("/")
        response.set_cookie(cookie_name, token, httponly=True, samesite="Strict")
        return response

    is_authorised = _matches_token(request.cookies.get(cookie_name), token)
    if is_authorised and request.method == "POST":
        # Cookies are shared between ports, so a form must carry the token too.
        is_authorised = _matches_token(request.form.get("token"), token)
    if not is_authorised:
        abort(403, "Open the address that `claude-memory web` printed, with its token.")
    return None


def _has_own_host_and_origin(port: int) -> bool:
    """True if the request's Host header, and its Origin header if it has one, name this loopback server."""
    allowed_hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
    if request.headers.get("Host") not in allowed_hosts:
        return False

    origin = request.headers.get("Origin")
    return origin is None or origin in [f"http://{host}" for host in allowed_hosts]


def _matches_token(candidate: str | None, token: str) -> bool:
    """True if the candidate is the token. The comparison takes constant time."""
    return hmac.compare_digest((candidate or "").encode(errors="replace"), token.encode())


def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    return response


def _http_error_as_plain_text(error: HTTPException) -> Response:
    return Response(error.description, error.code, mimetype="text/plain")


def _refusal_as_error_page(error: Refusal) -> tuple[str, int]:
    """Return an HTML page with the error's message, and the HTTP status that corresponds to its exit code."""
    http_status = _HTTP_STATUS_BY_EXIT_CODE.get(error.exit_code, _HTTP_CONFLICT)
    return render_template("error.html", message=str(error)), http_status

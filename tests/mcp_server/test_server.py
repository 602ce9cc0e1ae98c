import json
import subprocess
import urllib.error
import urllib.request

import pytest
from support import PROGRAM

pytest.importorskip("mcp")


def test_the_server_ends_with_its_stdin(user):
    assert user.run("serve").stdout == ""


def test_http_needs_the_token(user):
    with subprocess.Popen([PROGRAM, "serve", "--http", "--json"], stdout=subprocess.PIPE, env=user.env) as server:
        try:
            address = json.loads(server.stdout.readline())

            def status(**headers):
                body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
                headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
                try:
                    return (
                        urllib.request.build_opener(urllib.request.ProxyHandler({}))
                        .open(urllib.request.Request(address["url"], body, headers), timeout=60)
                        .status
                    )
                except urllib.error.HTTPError as error:
                    return error.code

            bearer = f"Bearer {address['token']}"
            assert address["url"].startswith("http://127.0.0.1:")
            assert [status(), status(Authorization="Bearer no"), status(Authorization=bearer)] == [401, 401, 200]
            assert status(Authorization=bearer, Origin="http://other.invalid") == 403
        finally:
            server.kill()

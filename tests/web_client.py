"""The real web server, and a client that holds its token."""

import json
import subprocess
from contextlib import contextmanager
from urllib import error, parse, request

from support import PROGRAM


@contextmanager
def serving(user):
    server = subprocess.Popen([PROGRAM, "web", "--json"], stdout=subprocess.PIPE, cwd=user.cwd, env=user.env)
    try:
        yield json.loads(server.stdout.readline())["url"]
    finally:
        server.kill()
        server.communicate()


def fetch(url, path):
    client = request.build_opener(request.ProxyHandler({}), request.HTTPCookieProcessor())
    client.open(url).close()
    try:
        with client.open(parse.urljoin(url, path)) as response:
            return response.read().decode()
    except error.HTTPError as refusal:
        raise AssertionError(refusal.read().decode()) from None

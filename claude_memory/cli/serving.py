"""What `serve` and `web` share: a port on loopback, and its announcement."""

import socket
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import output
from claude_memory.cli.command import flag
from claude_memory.core.errors import Unusable

Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: any free one.", show_default=False
    ),
]
Json = Annotated[bool, flag("--json", "Print the address as one JSON object.")]


class Address(NamedTuple):
    url: str
    token: str


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unusable(f"Port {port} can't be used ({error.strerror}). Choose another with --port.") from None


def announce(address: Address, lines: list[str], as_json: bool) -> None:
    if as_json:
        output.as_json(address)
    else:
        output.lines(lines)
    output.warn("Serving on this machine only. Ctrl-C stops it.")

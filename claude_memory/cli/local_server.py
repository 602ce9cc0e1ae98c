"""What `serve` and `web` share: their options, the loopback socket, and printing the server's address."""

import socket
from typing import Annotated, NamedTuple

import typer

from claude_memory.cli import output
from claude_memory.cli.options import flag_option
from claude_memory.core.errors import Unusable

Port = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port on 127.0.0.1. Default: any free one.", show_default=False
    ),
]
AddressAsJson = Annotated[bool, flag_option("--json", "Print the address as one JSON object.")]


class ServerAddress(NamedTuple):
    url: str
    token: str


def listen_on_loopback(port: int) -> socket.socket:
    """Return a socket that listens on 127.0.0.1. Port 0 stands for any free port."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unusable(f"Port {port} can't be used ({error.strerror}). Choose another with --port.") from None


def print_server_address(address: ServerAddress, text_lines: list[str], *, as_json: bool) -> None:
    """Print where the server listens, as JSON or as `text_lines`, and how to stop the server."""
    if as_json:
        output.print_json(address)
    else:
        output.print_lines(text_lines)
    output.warn("Serving on this machine only. Ctrl-C stops it.")

"""`claude-memory edit`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Id, command, flag, given, text
from claude_memory.cli.pattern_options import with_fields
from claude_memory.core.errors import BadInput
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: editing.Edited) -> Iterable[str]:
    return showing.changed("Saved", *result)


@command(app, "edit", _show, takes_yes=True)
@with_fields
def edit(
    store: Store,
    identifier: Id,
    wording: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The new wording.")] = None,
    new_text: Annotated[str | None, text("The new wording.", "--text")] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="A pinned rule stays in the block.", show_default=False)
    ] = None,
    private: Annotated[bool, flag("--private", "Never deliver or promote it.")] = False,
    restore: Annotated[bool, flag("--restore", "Bring back a retired pattern.")] = False,
    clear: Annotated[list[str] | None, text("Remove this field. Repeatable.", metavar="FIELD")] = None,
    *,
    fields: dict[str, Any],
) -> editing.Edited:
    """Change a pattern and its rule. A repeatable option replaces the list."""

    fields |= given(pattern=new_text if new_text is not None else wording, pinned=pin, private=private or None)
    fields |= {"active": True, "superseded_by": None} if restore else {}
    fields |= {name.replace("-", "_"): None for name in clear or ()}
    if not fields:
        raise BadInput("Say what to change, such as --text or --pin. See `claude-memory edit --help`.")
    return editing.edit(store, identifier, fields)

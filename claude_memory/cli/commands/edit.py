"""`claude-memory edit`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from claude_memory.cli import showing
from claude_memory.cli.command import Alongside, Global, Project, command, flag, given, scope, text
from claude_memory.cli.pattern_options import with_fields
from claude_memory.core.errors import BadInput
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _show(result: editing.Several) -> Iterable[str]:
    return showing.changed("Saved", [result.pattern, *result.others], result.receipt)


@command(app, "edit", _show, takes_yes=True)
@with_fields
def edit(
    store: Store,
    ids: Annotated[
        list[str],
        typer.Argument(
            metavar="ID [TEXT] | ID...",
            help="One and its new wording; or several, with --global, --project or --until.",
        ),
    ],
    new_text: Annotated[str | None, text("The new wording.", "--text")] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="A pinned rule stays in the block.", show_default=False)
    ] = None,
    private: Annotated[bool, flag("--private", "Never deliver or promote it.")] = False,
    restore: Annotated[bool, flag("--restore", "Bring back a retired pattern.")] = False,
    clear: Annotated[list[str] | None, text("Remove this field. Repeatable.", metavar="FIELD")] = None,
    alongside: Alongside = None,
    is_global: Global = False,
    project: Project = False,
    *,
    fields: dict[str, Any],
) -> editing.Several:
    """Change a pattern and its rule. A repeatable option replaces the list, but paths that only exclude are added."""

    moves_to, wording = scope(is_global, project), None
    takes_several = moves_to or "until" in fields or "until" in (clear or ())
    if len(ids) == 2 and not moves_to and " " in ids[1]:
        takes_several = False
    if len(ids) == 2 and not takes_several:
        wording = ids.pop()
    if len(ids) > 1 and (new_text or not takes_several):
        raise BadInput("Give one ID, and its new wording in quotes. Only a scope or an end is for several.")
    fields |= given(pattern=new_text if new_text is not None else wording, pinned=pin, private=private or None)
    fields |= {"active": True, "superseded_by": None} if restore else {}
    fields |= {name.replace("-", "_"): None for name in clear or ()}
    if not fields and not moves_to and not alongside:
        raise BadInput("Say what to change, such as --text or --pin. See `claude-memory edit --help`.")
    return editing.edit_several(store, ids, fields, moves_to, alongside=alongside or ())

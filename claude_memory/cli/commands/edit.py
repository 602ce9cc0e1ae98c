"""`claude-memory edit`: changes a pattern's wording, fields or scope. The field options are in pattern_options.py."""

from collections.abc import Iterable
from typing import Annotated

import typer

from claude_memory.audit import receipts
from claude_memory.cli import formatting
from claude_memory.cli.command import command
from claude_memory.cli.options import (
    Alongside,
    GlobalScope,
    ProjectScope,
    drop_unset_options,
    flag_option,
    scope_from_flags,
    text_option,
)
from claude_memory.cli.pattern_options import with_pattern_field_options
from claude_memory.core.errors import BadInput
from claude_memory.core.json_data import Fields
from claude_memory.patterns import editing
from claude_memory.store.store import Store

app = typer.Typer()


def _format_edited_patterns(result: editing.EditedPatterns) -> Iterable[str]:
    memories = [result.pattern, *result.others]
    subjects = [receipts.changed_subject(memory, formatting.place_of(memory)) for memory in memories]
    return formatting.format_receipt_or_unchanged(result.receipt, subjects)


def _split_ids_and_wording(
    arguments: list[str], *, changes_scope: bool, changes_end_date: bool
) -> tuple[list[str], str | None]:
    """Split the positional arguments of `edit` into pattern ids and the new wording, which is None if there is none.

    Exactly two arguments are an id and a wording, with two exceptions in which both are ids: the edit changes the
    scope, or it changes the end date and the second argument is a single word.
    """
    if len(arguments) != 2 or changes_scope:
        return arguments, None

    first_argument, second_argument = arguments
    if changes_end_date and " " not in second_argument:
        return arguments, None
    return [first_argument], second_argument


@command(app, "edit", _format_edited_patterns, takes_yes=True)
@with_pattern_field_options
def edit(
    store: Store,
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="ID [TEXT] | ID...",
            help="One and its new wording; or several, with --global, --project or --until.",
        ),
    ],
    new_text: Annotated[str | None, text_option("The new wording.", "--text")] = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="A pinned rule stays in CLAUDE.md.", show_default=False)
    ] = None,
    private: Annotated[bool, flag_option("--private", "Hide it from agents, and never share it.")] = False,
    restore: Annotated[bool, flag_option("--restore", "Bring back a forgotten rule.")] = False,
    clear: Annotated[list[str] | None, text_option("Remove this field. Repeatable.", metavar="FIELD")] = None,
    alongside: Alongside = None,
    is_global: GlobalScope = False,
    is_project: ProjectScope = False,
    *,
    fields: Fields,
) -> editing.EditedPatterns:
    """Change a rule. A repeatable option replaces the list, but paths that only exclude are added."""
    new_scope = scope_from_flags(is_global, is_project)
    fields_to_clear = clear or []
    changes_end_date = "until" in fields or "until" in fields_to_clear

    ids, wording = _split_ids_and_wording(arguments, changes_scope=bool(new_scope), changes_end_date=changes_end_date)
    can_apply_to_several = new_scope or changes_end_date
    if len(ids) > 1:
        if new_text is not None or not can_apply_to_several:
            raise BadInput("Give one ID, and its new wording in quotes. Only a scope or an end is for several.")
    if new_text is not None:
        wording = new_text

    fields |= drop_unset_options(pattern=wording, pinned=pin)
    if private:
        fields["private"] = True
    if restore:
        fields |= {"active": True, "superseded_by": None}
    for name in fields_to_clear:
        fields[name.replace("-", "_")] = None

    if not fields and not new_scope and not alongside:
        raise BadInput("Say what to change, such as --text or --pin. See `claude-memory edit --help`.")
    return editing.edit_several(store, ids, fields, new_scope, alongside=alongside or ())

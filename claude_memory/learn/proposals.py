"""The lessons that a model proposes for a page, as it writes them: YAML or JSON."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from claude_memory.core.errors import BadInput
from claude_memory.core.models import Globs, Kind, Words
from claude_memory.text import outline

_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Proposal(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str
    leads: Annotated[list[int], _OneOrMany, Field(min_length=1)]
    cues: Words = []
    paths: Globs = []
    why: str = ""
    kind: Kind | None = None
    same_as: str = ""
    supersedes: str = ""
    guard: dict[str, Any] | list[dict[str, Any]] | None = None
    everywhere: bool = Field(False, alias="global")


def items(text: str) -> list[Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = _yaml(text)
    if isinstance(document, dict) and "lessons" in document:
        document = document["lessons"]
    if not isinstance(document, list):
        raise BadInput("Give a list of lessons, or [] for none. Nothing was saved.")
    return document


def _yaml(text: str) -> Any:
    try:
        # Every scalar stays a string, or an id such as 00123e45 would be read as a number.
        return outline.from_yaml(text)
    except ValueError as error:
        raise BadInput(
            f"The lessons are not YAML: {error}. Put such a value in single quotes. Nothing was saved."
        ) from None


def checked(item: object) -> Proposal:
    try:
        given = (
            {name: value for name, value in item.items() if value not in (None, "")} if isinstance(item, dict) else item
        )
        return Proposal.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}.") from None

"""Which format a record needs, so that an earlier release is told to upgrade and does not misread it.

The answer comes from the `Since` marks in `core/models.py`.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Required, Union, get_args, get_origin

from typing_extensions import is_typeddict

from claude_memory.core.models import Since

LATEST = 3
# Of a backup or a rules file. 0.3.0 reads all that needs format 2, but accepts that number only from a sync remote.
OF_FILES = (1, 3)
_Check = Callable[[Any], int]


def needed(model: Any, records: Iterable[Mapping[str, Any]]) -> int:
    """The lowest format that holds all of these records of a model."""
    check = _check_for(model)
    return max(map(check, records), default=1) if check else 1


def of_file(needed_format: int) -> int:
    return max(number for number in OF_FILES if number <= needed_format)


@cache
def _check_for(annotation: Any) -> _Check | None:
    """A function from a value to the format that it needs. None if no part of this type has a mark."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _check_annotated(arguments[0], arguments[1:])
    if origin is Required:
        return _check_for(arguments[0])
    if origin in (Union, UnionType):
        return _check_choices(arguments)
    if origin is list and (check_item := _check_for(arguments[0])):
        return lambda items: max(map(check_item, items), default=1)
    if origin is dict and (check_value := _check_for(arguments[1])):
        return lambda items: max(map(check_value, items.values()), default=1)
    if is_typeddict(annotation):
        return _check_fields(annotation)
    return None


def _check_annotated(inner: Any, metadata: tuple[Any, ...]) -> _Check | None:
    marks = [mark.format for mark in metadata if isinstance(mark, Since)]
    check_inner = _check_for(inner)
    if not marks:
        return check_inner
    return lambda value: max(marks[0], check_inner(value) if check_inner else 1)


def _check_choices(choices: tuple[Any, ...]) -> _Check | None:
    """Each union in the models is of one item and a list of them."""
    checks = {_is_list(choice): check for choice in choices if (check := _check_for(choice))}
    if not checks:
        return None

    def check_value(value: Any) -> int:
        check = checks.get(isinstance(value, list))
        return check(value) if check else 1

    return check_value


def _is_list(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return get_origin(annotation) is list


def _check_fields(model: Any) -> _Check | None:
    checks = {name: check for name, field in model.__annotations__.items() if (check := _check_for(field))}
    if not checks:
        return None

    def check_record(record: Mapping[str, Any]) -> int:
        marked = checks.keys() & record.keys()
        return max((checks[name](record[name]) for name in marked if record[name] is not None), default=1)

    return check_record

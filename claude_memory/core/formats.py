"""Works out which format number records need, so that an earlier release asks for an upgrade and doesn't misread them.

The numbers come from the `Since` marks on the types in `core/models.py`. A new mark takes LATEST_FORMAT, which is first
raised by one if a release already writes it. docs/files.md says which release introduced each format. A teammate must
upgrade before they can read a file that uses the field.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Required, Union, get_args, get_origin

from typing_extensions import is_typeddict

from claude_memory.core.models import Since

LATEST_FORMAT = 3
# The formats that a backup or a rules file may declare. Release 0.3.0 reads everything that needs format 2, but accepts
# that number only from a sync remote.
FILE_FORMATS = (1, *range(3, LATEST_FORMAT + 1))

# A function that takes a value and returns the format number that the value needs.
_FormatFinder = Callable[[Any], int]


def format_needed_by(model: Any, records: Iterable[Mapping[str, Any]]) -> int:
    """Return the lowest format number that can hold all these records of one model, such as Pattern or Rule."""
    find_format = _format_finder_for(model)
    if not find_format:
        return 1
    return max(map(find_format, records), default=1)


def file_format_for(needed_format: int) -> int:
    """Return the format number that a backup or a rules file declares when its records need `needed_format`."""
    return max(number for number in FILE_FORMATS if number <= needed_format)


@cache
def _format_finder_for(annotation: Any) -> _FormatFinder | None:
    """Return a function that gives the format that a value of this type needs. None if the type has no `Since` mark."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _format_finder_for_annotated(arguments[0], arguments[1:])
    if origin is Required:
        return _format_finder_for(arguments[0])
    if origin in (Union, UnionType):
        return _format_finder_for_union(arguments)
    if origin is list:
        find_item_format = _format_finder_for(arguments[0])
        if find_item_format:
            return lambda items: max(map(find_item_format, items), default=1)
    if origin is dict:
        find_value_format = _format_finder_for(arguments[1])
        if find_value_format:
            return lambda mapping: max(map(find_value_format, mapping.values()), default=1)
    if is_typeddict(annotation):
        return _format_finder_for_typeddict(annotation)
    return None


def _format_finder_for_annotated(inner_type: Any, metadata: tuple[Any, ...]) -> _FormatFinder | None:
    """Return a function that gives a value's format: the higher of its `Since` mark and what its inner type needs."""
    marks = [mark for mark in metadata if isinstance(mark, Since)]
    find_inner_format = _format_finder_for(inner_type)
    if not marks:
        return find_inner_format

    def format_needed_by_marked_value(value: Any) -> int:
        formats = [mark.format for mark in marks if mark.applies_to(value)]
        if find_inner_format:
            formats.append(find_inner_format(value))
        return max(formats, default=1)

    return format_needed_by_marked_value


def _format_finder_for_union(member_types: tuple[Any, ...]) -> _FormatFinder | None:
    """Return a function that gives the format that a value of a union type needs. None if no member has a mark.

    Every union in the models is `X | list[X]`, so whether the value is a list decides which member applies.
    """
    finders_by_is_list = {}
    for member_type in member_types:
        finder = _format_finder_for(member_type)
        if finder:
            finders_by_is_list[_is_list_type(member_type)] = finder
    if not finders_by_is_list:
        return None

    def format_needed_by_value(value: Any) -> int:
        """Return the format number that the value needs, according to whether it is a list or a single item."""
        find_format = finders_by_is_list.get(isinstance(value, list))
        if not find_format:
            return 1
        return find_format(value)

    return format_needed_by_value


def _is_list_type(annotation: Any) -> bool:
    """True if the annotation is `list[...]`, bare or inside `Annotated`."""
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return get_origin(annotation) is list


def _format_finder_for_typeddict(model: Any) -> _FormatFinder | None:
    """Return a function that gives the format that a record of this model needs. None if no field has a mark."""
    finders_by_field = {}
    for name, field_type in model.__annotations__.items():
        finder = _format_finder_for(field_type)
        if finder:
            finders_by_field[name] = finder
    if not finders_by_field:
        return None

    def format_needed_by_record(record: Mapping[str, Any]) -> int:
        """Return the highest format number that any field of the record needs."""
        marked_names = finders_by_field.keys() & record.keys()
        formats = (finders_by_field[name](record[name]) for name in marked_names if record[name] is not None)
        return max(formats, default=1)

    return format_needed_by_record

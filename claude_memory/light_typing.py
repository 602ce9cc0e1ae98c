"""Cheap stand-ins for the names of `typing` that hooks need. Importing `typing` adds a tenth to Python's start-up.

Type checkers see the real names. A module that uses these must have `from __future__ import annotations`.
"""

from collections import namedtuple

__all__ = [
    "TYPE_CHECKING", "Any", "BinaryIO", "Final", "Literal", "NamedTuple", "NotRequired", "TypeVar", "TypedDict", "cast",
]  # fmt: skip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO, Final, Literal, NamedTuple, NotRequired, TypedDict, TypeVar, cast
else:

    class Any:
        def __class_getitem__(cls, _type_arguments):
            """Accept a subscript, as in `Literal["a"]`, and ignore it."""
            return cls

    BinaryIO = Final = Literal = NotRequired = Any

    def TypeVar(_name):
        """Stand in for `typing.TypeVar` at run time, by returning a placeholder type."""
        return Any

    def cast(_type, value):
        """Stand in for `typing.cast` at run time, by returning the value unchanged."""
        return value

    class TypedDict(dict):
        def __init_subclass__(cls, total=True):
            """Accept the `total` keyword of a TypedDict's definition, and ignore it."""

    class _NamedTupleMeta(type):
        def __new__(cls, name, bases, namespace):
            """Turn a `class X(NamedTuple)` definition into a `collections.namedtuple` with its defaults and methods."""
            if not bases:  # This is the definition of NamedTuple itself.
                return super().__new__(cls, name, bases, namespace)

            fields = list(namespace.pop("__annotations__"))
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            tuple_class = namedtuple(name, fields, defaults=defaults)
            for attribute, value in namespace.items():
                setattr(tuple_class, attribute, value)
            return tuple_class

    class NamedTuple(metaclass=_NamedTupleMeta):
        pass

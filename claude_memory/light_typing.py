"""The names of `typing` that hooks need, without the time that it takes to import: a tenth of starting Python.

Type checkers see the real ones. A module that uses these has `from __future__ import annotations`.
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
        def __class_getitem__(cls, _):
            return cls

    BinaryIO = Final = Literal = NotRequired = Any

    def TypeVar(_):
        return Any

    def cast(_, value):
        return value

    class TypedDict(dict):
        def __init_subclass__(cls, total=True):
            pass

    class _MakesNamedTuples(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = list(body.pop("__annotations__"))
            made = namedtuple(name, fields, defaults=[body.pop(field) for field in fields if field in body])
            for member, value in body.items():
                setattr(made, member, value)
            return made

    class NamedTuple(metaclass=_MakesNamedTuples):
        pass

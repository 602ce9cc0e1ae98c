"""SKILL.md, commands/ and templates/: inside the package in a wheel, beside it in a checkout."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def path(*parts: str) -> str:
    in_wheel = os.path.join(_PACKAGE, "bundled", *parts)
    return in_wheel if os.path.exists(in_wheel) else os.path.join(os.path.dirname(_PACKAGE), *parts)


def text(*parts: str) -> str:
    with open(path(*parts), encoding="utf-8") as file:
        return file.read()


def template(name: str, **values: object) -> str:
    return text("templates", name).format(**values)

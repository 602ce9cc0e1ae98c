"""Reads the sizes of requests that a transcript records, without parsing it."""

import re

_WINDOW = 1 << 18


def at_both_ends(path: str, offset: int, usage: bytes, count: bytes) -> tuple[int, int]:
    """The first size after `offset`, and the last. `usage` finds a record's figures, and `count` those to add up."""

    def sizes(data: bytes) -> list[int]:
        found = (sum(map(int, re.findall(count, figures))) for figures in re.findall(usage, data))
        return [size for size in found if size]

    with open(path, "rb") as file:
        file.seek(max(offset, file.seek(0, 2) - _WINDOW))
        last = sizes(file.read())[-1:]
        file.seek(offset)
        while last and (data := file.read(_WINDOW)):
            if first := sizes(data):
                return first[0], last[0]
    return 0, 0

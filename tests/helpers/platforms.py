"""What depends on the platform or the terminal."""

import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def fits_a_screen(text):
    lines = text.splitlines()
    return len(lines) <= 24 and max(map(len, lines)) <= 80

"""Whether a shell command runs what a guard names."""

from itertools import pairwise

from claude_memory.guards import shell
from claude_memory.text.needles import program


class Command:
    """A shell command, parsed only if a cheap test says that a guard might match it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._invocations: list[shell.Invocation] | None = None

    def running(self, wanted: str) -> list[shell.Invocation]:
        words = _words(wanted)
        if not all(word in self.text or _is_cluster(word) for word in words):
            return []
        if self._invocations is None:
            self._invocations = shell.invocations(self.text)
        return [found for found in self._invocations if _is(found.words, words)]

    def proves(self, required: str) -> bool:
        """Whether this command's success means that `required` succeeded."""
        return any(found.decisive for found in self.running(required))


def _split(text: str) -> list[str]:
    if '"' in text or "'" in text or "\\" in text:
        import shlex

        return shlex.split(text)
    return text.split()


def _words(command: str) -> list[str]:
    first, *rest = _split(command)
    return [program(first), *rest]


def _is_cluster(word: str) -> bool:
    """Short options such as -rf. A longer word with one dash is one option, as in `find -delete`."""
    return 2 <= len(word) <= 4 and word[0] == "-" and word[1:].isalpha()


def _has(arguments: list[str], wanted: list[str]) -> bool:
    given = {*arguments, *(word.partition("=")[0] for word in arguments if word.startswith("--"))}
    letters = "".join(word for word in arguments if _is_cluster(word[:4]) and len(word) <= 5)
    return all(
        word in given or (_is_cluster(word) and all(letter in letters for letter in word[1:])) for word in wanted
    )


def _is(words: list[str], wanted: list[str]) -> bool:
    if words[0] == wanted[0] == "git" and wanted[1:] and wanted[1][0] != "-":
        # `git stash push` is not `git push`, and `git log --grep commit` commits nothing.
        positional = (
            word
            for before, word in pairwise(words)
            if word[:1] != "-" and before not in ("-C", "-c", "--git-dir", "--work-tree")
        )
        if next(positional, None) != wanted[1]:
            return False
    return words[0] == wanted[0] and _has(words[1:], wanted[1:])


def is_excused(found: shell.Invocation, excuse: str) -> bool:
    return _has(found.words, _split(excuse))


def follows(found: shell.Invocation, required: str) -> bool:
    """Whether it runs only once `required` has succeeded."""
    return any(_is(earlier, _words(required)) for earlier in found.after)

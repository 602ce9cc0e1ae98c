"""Cheap looks at a command line. Every tool call loads this, so it imports and compiles nothing."""

_BREAKS = ";|&()<>{}$=,/@"
_QUOTING = "\"'`\\"
# A quote or a backslash may join a word (g"it") or end one (C:\bin\git), so a line is read both ways.
_JOINED = str.maketrans(_BREAKS, " " * len(_BREAKS), _QUOTING)
_PARTED = str.maketrans(_BREAKS + _QUOTING, " " * len(_BREAKS + _QUOTING))
_SUBSTITUTED = str.maketrans("`", " ")
_EXTENSIONS = (".exe", ".cmd", ".bat", ".ps1")
_WRITERS = frozenset(
    "tee sed gsed perl cp mv rm touch remove-item ri del erase rd rmdir copy-item copy cpi move-item move mi "
    "rename-item ren new-item ni set-content add-content clear-content out-file tee-object".split()
)


def words_in(text: str) -> set[str]:
    """In lower case, and with more words than the shell would see, never fewer."""
    text = text.lower()
    words = {*text.translate(_JOINED).split(), *text.translate(_PARTED).split()}
    if "`" in text:
        words.update(text.translate(_SUBSTITUTED).translate(_JOINED).split())
    words.update([word[:-4] for word in words if word.endswith(_EXTENSIONS)])
    words.update([word.rstrip("0123456789.") for word in words if word.startswith(("pip", "python"))])
    return words


def may_write(text: str) -> bool:
    redirects = text.replace(">&1", "").replace(">&2", "").replace(">/dev/null", "").replace("> /dev/null", "")
    return ">" in redirects or not _WRITERS.isdisjoint(words_in(text))


def folders_in(text: str) -> list[str]:
    """Where `cd` and `git -C` lead, as written."""
    for separator in ";|&()\n\t":
        text = text.replace(separator, " ")
    text = " " + text.replace("'cd ", " cd ").replace('"cd ', " cd ")
    marks = [" cd ", " pushd ", " Set-Location "] + ([" -C "] if "git" in text else [])
    folders = [_first_word(rest) for mark in marks for rest in text.split(mark)[1:]]
    return [folder for folder in dict.fromkeys(folders) if folder and folder[0] != "-" and "$" not in folder]


def _first_word(text: str) -> str:
    text = text.lstrip()
    if text.startswith(("'", '"')):
        return text[1:].partition(text[0])[0]
    return text.replace("\\ ", "\0").partition(" ")[0].replace("\0", " ")

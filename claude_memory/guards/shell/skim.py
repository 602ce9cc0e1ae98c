"""Quick checks on an unparsed command line. Every tool call loads this, so it imports and compiles nothing."""

_WORD_BREAKS = ";|&()<>{}$=,/@"
_QUOTING = "\"'`\\"
# Tables for str.translate. A quote or a backslash may be inside a word (g"it") or end one (C:\bin\git), so a line is
# read both ways.
_DELETE_QUOTING = str.maketrans(_WORD_BREAKS, " " * len(_WORD_BREAKS), _QUOTING)
_SPLIT_AT_QUOTING = str.maketrans(_WORD_BREAKS + _QUOTING, " " * len(_WORD_BREAKS + _QUOTING))
_SPLIT_AT_BACKTICKS = str.maketrans("`", " ")
_WINDOWS_EXTENSIONS = (".exe", ".cmd", ".bat", ".ps1")
_FILE_WRITING_PROGRAMS = frozenset(
    "tee sed gsed perl cp mv rm touch remove-item ri del erase rd rmdir copy-item copy cpi move-item move mi "
    "rename-item ren new-item ni set-content add-content clear-content out-file tee-object".split()
)


def possible_words(text: str) -> set[str]:
    """Return, in lower case, every word that the shell might see in a command line. There may be extra words."""
    text = text.lower()
    words = {*text.translate(_DELETE_QUOTING).split(), *text.translate(_SPLIT_AT_QUOTING).split()}
    if "`" in text:
        words.update(text.translate(_SPLIT_AT_BACKTICKS).translate(_DELETE_QUOTING).split())

    # `git.exe` also counts as `git`, and `pip3.12` as `pip`.
    words.update([word[:-4] for word in words if word.endswith(_WINDOWS_EXTENSIONS)])
    words.update([word.rstrip("0123456789.") for word in words if word.startswith(("pip", "python"))])
    return words


def may_write_files(text: str) -> bool:
    """True if a command line might change a file: it redirects output, or names a program such as `rm` or `tee`."""
    redirects = text.replace(">&1", "").replace(">&2", "").replace(">/dev/null", "").replace("> /dev/null", "")
    return ">" in redirects or not _FILE_WRITING_PROGRAMS.isdisjoint(possible_words(text))


def find_cd_targets(text: str) -> list[str]:
    """Return the folders that a command line names after `cd`, `pushd` or `git -C`, except those with variables."""
    for separator in ";|&()\n\t":
        text = text.replace(separator, " ")
    text = " " + text.replace("'cd ", " cd ").replace('"cd ', " cd ")

    commands = [" cd ", " pushd ", " Set-Location "]
    if "git" in text:
        commands.append(" -C ")

    folders = []
    for command in commands:
        for text_after_command in text.split(command)[1:]:
            folder = _first_shell_word(text_after_command)
            if folder and folder[0] != "-" and "$" not in folder:
                folders.append(folder)
    return list(dict.fromkeys(folders))


def _first_shell_word(text: str) -> str:
    """Return the first word of a text, unquoted. A quoted or backslash-escaped space is part of the word."""
    text = text.lstrip()
    if text.startswith(("'", '"')):
        return text[1:].partition(text[0])[0]
    # NUL stands in for each escaped space while the text is split.
    return text.replace("\\ ", "\0").partition(" ")[0].replace("\0", " ")

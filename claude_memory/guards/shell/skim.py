"""Quick checks on an unparsed command line. Every tool call loads this, so it imports and compiles nothing."""

_WORD_BREAKS = ";|&()<>{}$=,/@"
_QUOTING = "\"'`\\"
# Tables for str.translate. A quote or a backslash may be inside a word (g"it") or end one (C:\bin\git), so a line is
# read both ways.
_DELETE_QUOTING = str.maketrans(_WORD_BREAKS, " " * len(_WORD_BREAKS), _QUOTING)
_SPLIT_AT_QUOTING = str.maketrans(_WORD_BREAKS + _QUOTING, " " * len(_WORD_BREAKS + _QUOTING))
_SPLIT_AT_BACKTICKS = str.maketrans("`", " ")
_SPLIT_AT_SEPARATORS = str.maketrans(dict.fromkeys(";|&()\n", " ; ") | dict.fromkeys("\"'`", " "))
_WINDOWS_EXTENSIONS = (".exe", ".cmd", ".bat", ".ps1")
_FILE_WRITING_PROGRAMS = frozenset(
    "tee sed gsed perl cp mv rm touch remove-item ri del erase rd rmdir copy-item copy cpi move-item move mi "
    "rename-item ren new-item ni set-content add-content clear-content out-file tee-object".split()
)
# These show the files that they are given.
FILE_SHOWING_PROGRAMS = frozenset(
    "cat tac nl head tail less more bat cut sort uniq diff od xxd hexdump strings base64 get-content gc".split()
)
# These do so too, but their first operand is a pattern or a program.
FILE_SEARCHING_PROGRAMS = frozenset("grep egrep fgrep rg ag sed gsed awk gawk jq select-string sls".split())
# These run a program that is given as an argument, as input or as a file.
INTERPRETERS = frozenset("python py node deno bun tsx ts-node ruby perl php lua rscript ed ex".split())
PATCH_PROGRAMS = frozenset(("patch", "apply_patch", "applypatch"))
_OTHER_PROGRAMS_THAT_RUN_A_FILE = frozenset("bash sh zsh dash ksh pwsh powershell source go uv apply am".split())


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


def may_read_files(text: str) -> bool:
    """True if a command line might show a file: it redirects input, or names a program such as `cat` or `grep`."""
    return "<" in text or not possible_words(text).isdisjoint(FILE_SHOWING_PROGRAMS | FILE_SEARCHING_PROGRAMS)


def may_hold_inline_script(text: str) -> bool:
    """True if a command line might carry a program or a patch of its own."""
    words = possible_words(text)
    if not words.isdisjoint(PATCH_PROGRAMS) or ("git" in words and not words.isdisjoint(("apply", "am"))):
        return True
    if not words.isdisjoint(("for", "while")) and "done" in words and may_write_files(text):
        return True

    short_options = "".join(word for word in words if word.startswith("-") and not word.startswith("--"))
    edits_in_place = "i" in short_options or "--in-place" in words
    if "mv" in words and ">" in text and not words.isdisjoint(FILE_SEARCHING_PROGRAMS):
        return True
    if edits_in_place and not words.isdisjoint(("sed", "gsed", "awk", "gawk")):
        return True
    if words.isdisjoint(INTERPRETERS) and not ("uv" in words and "-" in words):
        return False
    return "<<" in text or _gives_interpreter_no_file(text)


def _gives_interpreter_no_file(text: str) -> bool:
    """True if some interpreter's name is followed by an option other than `-m`, or by nothing, as in `| python`."""
    words = text.lower().translate(_SPLIT_AT_SEPARATORS).split()
    for word, next_word in zip(words, [*words[1:], ";"], strict=True):
        program = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").rstrip("0123456789.")
        gets_no_file = next_word in (";", "eval") or (next_word.startswith("-") and next_word != "-m")
        if program in INTERPRETERS and gets_no_file:
            return True
    return False


def may_run_a_file(text: str) -> bool:
    """True if a command line might run a script file, or apply a patch file."""
    words = possible_words(text)
    if not words.isdisjoint(INTERPRETERS | PATCH_PROGRAMS | _OTHER_PROGRAMS_THAT_RUN_A_FILE):
        return True
    commands = text.translate(_SPLIT_AT_SEPARATORS).split(";")
    programs = [command.split()[0] for command in commands if command.strip()]
    return any("/" in program or program == "." for program in programs)


def find_redirect_targets(text: str) -> list[str]:
    """Return the words of a command line that follow `>` or `tee`. There may be extra words."""
    targets = []
    for line in text.replace("tee -a ", ">").replace("tee ", ">").split("\n"):
        for text_after_redirect in line.split(">")[1:]:
            targets.append(_first_shell_word(text_after_redirect.replace("<", " ").replace(";", " ")))
    return [target for target in targets if target]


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

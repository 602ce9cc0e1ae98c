"""The remote, reached through a bare git directory of our own."""

import hashlib
import os
import re
import subprocess

from claude_memory.core import clock, files, remotes
from claude_memory.core.errors import Unusable

BRANCH = "refs/heads/claude-memory"
_FETCHED, _TO_PUSH = "refs/fetched", "refs/to-push"
_PATIENCE = 600
# Set when we are run from a git hook, and about another repository.
_NOT_INHERITED = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|QUARANTINE_PATH|\w*OBJECT_DIR\w+)")
_CONFIG = {"core.hooksPath": os.devnull, "gc.autoDetach": "false", "push.gpgSign": "false", "core.compression": "1"}


class GitFailed(Unusable):
    """The remote can't be reached, or refused a push."""


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Remote:
    def __init__(self, folder: str, url: str, may_prompt: bool) -> None:
        self.folder, self.url = folder, url
        self.name = remotes.name(url)  # without credentials
        self._env = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
        # In the environment, since other users can read a command line.
        config = _CONFIG | {"remote.store.url": url}
        for at, (key, value) in enumerate(config.items(), int(self._env.get("GIT_CONFIG_COUNT") or 0)):
            self._env |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value, "GIT_CONFIG_COUNT": f"{at + 1}"}
        if not may_prompt:
            self._env |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
            self._env["GIT_ASKPASS"] = ""

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        command = ["git", f"--git-dir={self.folder}", *arguments]
        try:
            done = subprocess.run(command, input=given, capture_output=True, env=self._env, timeout=_PATIENCE)
        except FileNotFoundError:
            raise Unusable("sync-store needs git. Install it and run this again.") from None
        except subprocess.TimeoutExpired:
            raise GitFailed(f"{self.name} did not answer. Nothing is lost; run this again later.") from None
        if done.returncode:
            if re.search(rb"hash algorithm|mismatched algorithms", done.stderr):
                raise self._other_hash()
            said = self._reason(done.stderr.decode(errors="replace"))
            raise GitFailed(
                f"git {arguments[0]} failed for {self.name}: {said}. Nothing is lost; run this again later."
            )
        return done.stdout

    def _reason(self, errors: str) -> str:
        errors = re.sub(r"\w+://[^\s']+", lambda url: remotes.name(url[0]), errors.replace(self.url, self.name))
        if credentials := re.match(r"\w+://(.*)@", self.url):
            errors = errors.replace(credentials[1].rpartition(":")[2] or "\0", "***")
        return " ".join(errors.strip().partition("\n\n")[0].split())[:300].rstrip(".")

    def head(self) -> str:
        """The store's latest commit, or nothing if the remote is empty."""
        if not os.path.isdir(self.folder):
            files.private_folder(self.folder)
            self._git("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        refs = dict(line.split("\t")[::-1] for line in self._git("ls-remote", "store").decode().splitlines())
        if refs and BRANCH not in refs:
            raise self.not_a_store()
        if len(refs.get(BRANCH, "")) > 40:
            raise self._other_hash()
        return refs.get(BRANCH, "")

    def _other_hash(self) -> Unusable:
        return Unusable(
            f"{self.name} names its objects by SHA-256, and a store needs SHA-1. "
            "Give a repository made with `git init --bare --object-format=sha1`."
        )

    def not_a_store(self) -> Unusable:
        return Unusable(f"{self.name} is not empty and is not a store, so it was left alone. Give an empty repository.")

    def fetch(self) -> str:
        head = self.head()
        if head and head != self._commit_at(_FETCHED):
            self._git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "store", f"+{BRANCH}:{_FETCHED}")
            return self._commit_at(_FETCHED)
        return head

    def _commit_at(self, ref: str) -> str:
        return self._git("for-each-ref", "--format=%(objectname)", ref).decode().strip()

    def tree(self, commit: str) -> dict[str, str]:
        """Each file's blob, by path."""
        rows = (row.partition("\t") for row in os.fsdecode(self._git("ls-tree", "-rz", commit)).split("\0"))
        return {path: about[-40:] for about, _, path in rows if about.startswith("100")}

    def blobs(self, ids: set[str]) -> dict[str, bytes]:
        output = self._git("cat-file", "--batch", given="".join(f"{one}\n" for one in ids).encode()) if ids else b""
        found, at = {}, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            name, _, size = output[at:start].split()
            found[name.decode()] = output[start : start + int(size)]
            at = start + int(size) + 1
        return found

    def push(self, head: str, changed: dict[str, bytes | None], drops_history: bool) -> None:
        """Commits the changed files and pushes them. Fails if the remote has moved on from `head`."""
        author = f"claude-memory <sync@claude-memory.invalid> {int(clock.now().timestamp())} +0000"
        stream = [f"commit {_TO_PUSH}\ncommitter {author}\ndata 5\nSync\n".encode()]
        if head and drops_history:
            stream.append(b'M 040000 %b ""\n' % self._git("rev-parse", head + "^{tree}").strip())
        elif head:
            stream.append(f"from {head}\n".encode())
        for path, data in changed.items():
            name = os.fsencode(path)
            stream.append(
                b"D %b\n" % name if data is None else b"M 100644 inline %b\ndata %d\n%b\n" % (name, len(data), data)
            )
        self._git("fast-import", "--quiet", "--force", "--done", given=b"".join(stream) + b"done\n")
        self._git("push", "--quiet", f"--force-with-lease={BRANCH}:{head}", "store", f"{_TO_PUSH}:{BRANCH}")
        self._git("update-ref", _FETCHED, _TO_PUSH)

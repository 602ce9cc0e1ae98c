"""Fetches from and pushes to the sync remote, through a bare git directory inside the store."""

import hashlib
import os
import re
import subprocess

from claude_memory.core import clock, files, remotes
from claude_memory.core.errors import Unusable

_BRANCH = "refs/heads/claude-memory"
_FETCHED_REF = "refs/fetched"
_TO_PUSH_REF = "refs/to-push"
_TIMEOUT_SECONDS = 600
_SHA1_HEX_LENGTH = 40
# These are set when we are run from a git hook, and describe another repository.
_NOT_INHERITED = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|QUARANTINE_PATH|\w*OBJECT_DIR\w+)")
_CONFIG = {"core.hooksPath": os.devnull, "gc.autoDetach": "false", "push.gpgSign": "false", "core.compression": "1"}
_NO_PROMPT_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ASKPASS": "",
}


class GitFailed(Unusable):
    """The remote can't be reached, or refused a push."""


def compute_blob_id(data: bytes) -> str:
    """Return the SHA-1 id that git gives to a file with these contents."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _git_environment(url: str, *, may_prompt: bool) -> dict[str, str]:
    """Return the environment variables for running git, with our configuration and `url` as the remote "store"."""
    environment = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}

    # The URL may hold a password. It goes in the environment, since other users can read a command line.
    config = _CONFIG | {"remote.store.url": url}
    inherited_count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(config.items(), inherited_count):
        environment[f"GIT_CONFIG_KEY_{index}"] = key
        environment[f"GIT_CONFIG_VALUE_{index}"] = value
    environment["GIT_CONFIG_COUNT"] = str(inherited_count + len(config))

    if not may_prompt:
        environment |= _NO_PROMPT_VARIABLES
    return environment


class Remote:
    """The git repository through which the user's machines sync."""

    def __init__(self, git_dir: str, url: str, *, may_prompt: bool) -> None:
        self._git_dir = git_dir
        self.url = url
        self.name = remotes.name_from_url(url)  # without credentials
        self._environment = _git_environment(url, may_prompt=may_prompt)

    def _run_git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git in our bare directory and return its output. If it fails, raise an error that is fit for the user."""
        command = ["git", f"--git-dir={self._git_dir}", *arguments]
        try:
            process = subprocess.run(
                command, input=stdin, capture_output=True, env=self._environment, timeout=_TIMEOUT_SECONDS
            )
        except FileNotFoundError:
            raise Unusable("sync-store needs git. Install it and run this again.") from None
        except subprocess.TimeoutExpired:
            raise GitFailed(f"{self.name} did not answer. Nothing is lost; run this again later.") from None

        if process.returncode == 0:
            return process.stdout
        if re.search(rb"hash algorithm|mismatched algorithms", process.stderr):
            raise self._sha256_error()
        reason = self._summarize_without_credentials(process.stderr.decode(errors="replace"))
        raise GitFailed(f"git {arguments[0]} failed for {self.name}: {reason}. Nothing is lost; run this again later.")

    def _summarize_without_credentials(self, stderr: str) -> str:
        """Return the first paragraph of git's error output as one short line, without any credentials from URLs."""
        text = stderr.replace(self.url, self.name)
        text = re.sub(r"\w+://[^\s']+", lambda url: remotes.name_from_url(url[0]), text)

        credentials = re.match(r"\w+://(.*)@", self.url)
        if credentials:
            password = credentials[1].rpartition(":")[2]
            # Replacing the empty string would put stars between all the characters.
            text = text.replace(password or "\0", "***")

        first_paragraph = text.strip().partition("\n\n")[0]
        return " ".join(first_paragraph.split())[:300].rstrip(".")

    def _sha256_error(self) -> Unusable:
        """Return the error for a remote that uses SHA-256 object ids."""
        return Unusable(
            f"{self.name} names its objects by SHA-256, and a store needs SHA-1. "
            "Give a repository made with `git init --bare --object-format=sha1`."
        )

    def not_a_store_error(self) -> Unusable:
        """Return the error for a remote that holds something other than a store."""
        return Unusable(f"{self.name} is not empty and is not a store, so it was left alone. Give an empty repository.")

    def query_head(self) -> str:
        """Ask the remote for the store's latest commit, and return its id, or "" if the remote is empty."""
        if not os.path.isdir(self._git_dir):
            files.make_private_folder(self._git_dir)
            self._run_git("init", "--quiet", "--bare", "--template=", "--object-format=sha1")

        commits_by_ref = {}
        for line in self._run_git("ls-remote", "store").decode().splitlines():
            commit, ref = line.split("\t")
            commits_by_ref[ref] = commit
        if commits_by_ref and _BRANCH not in commits_by_ref:
            raise self.not_a_store_error()

        head = commits_by_ref.get(_BRANCH, "")
        if len(head) > _SHA1_HEX_LENGTH:
            raise self._sha256_error()
        return head

    def fetch(self) -> str:
        """Download the store's latest commit unless it is here already. Return its id, or "" if the remote is empty."""
        head = self.query_head()
        if not head or head == self._last_fetched_commit():
            return head
        self._run_git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "store", f"+{_BRANCH}:{_FETCHED_REF}")
        return self._last_fetched_commit()

    def _last_fetched_commit(self) -> str:
        """Return the id of the commit that was last fetched or pushed, or "" if there is none."""
        return self._run_git("for-each-ref", "--format=%(objectname)", _FETCHED_REF).decode().strip()

    def list_files(self, commit: str) -> dict[str, str]:
        """Return the blob id of each regular file in a commit, by path."""
        blob_ids = {}
        for row in os.fsdecode(self._run_git("ls-tree", "-rz", commit)).split("\0"):
            # A row is "MODE TYPE ID<tab>PATH". The mode of a regular file starts with 100.
            mode_type_and_id, _, path = row.partition("\t")
            if mode_type_and_id.startswith("100"):
                blob_ids[path] = mode_type_and_id[-_SHA1_HEX_LENGTH:]
        return blob_ids

    def read_blobs(self, blob_ids: set[str]) -> dict[str, bytes]:
        """Return the contents of these git blobs, by id."""
        if not blob_ids:
            return {}
        request = "".join(f"{blob_id}\n" for blob_id in blob_ids)
        output = self._run_git("cat-file", "--batch", stdin=request.encode())

        # For each blob, git prints the line "ID TYPE SIZE", then the contents, then a newline.
        contents_by_id = {}
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            blob_id, _, size = output[position:start].split()
            end = start + int(size)
            contents_by_id[blob_id.decode()] = output[start:end]
            position = end + 1
        return contents_by_id

    def push(self, head: str, changed_files: dict[str, bytes | None], *, drops_history: bool) -> None:
        """Commit the changed files on top of `head`, and push. Raise GitFailed if the remote has moved on from `head`.

        A file whose contents are None is deleted. With `drops_history`, the commit has no parent.
        """
        committer = f"claude-memory <sync@claude-memory.invalid> {int(clock.now().timestamp())} +0000"
        # These are commands for `git fast-import`.
        commands = [f"commit {_TO_PUSH_REF}\ncommitter {committer}\ndata 5\nSync\n".encode()]
        if head and drops_history:
            head_tree = self._run_git("rev-parse", head + "^{tree}").strip()
            commands.append(b'M 040000 %b ""\n' % head_tree)
        elif head:
            commands.append(f"from {head}\n".encode())

        for path, data in changed_files.items():
            if data is None:
                commands.append(b"D %b\n" % os.fsencode(path))
            else:
                commands.append(b"M 100644 inline %b\ndata %d\n%b\n" % (os.fsencode(path), len(data), data))
        commands.append(b"done\n")

        self._run_git("fast-import", "--quiet", "--force", "--done", stdin=b"".join(commands))
        self._run_git("push", "--quiet", f"--force-with-lease={_BRANCH}:{head}", "store", f"{_TO_PUSH_REF}:{_BRANCH}")
        self._run_git("update-ref", _FETCHED_REF, _TO_PUSH_REF)

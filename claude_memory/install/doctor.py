"""Checks the installation and the store. Each finding says how to mend it."""

import time
from collections.abc import Iterator

from claude_memory.claude_code import corpus, transcripts
from claude_memory.core import places
from claude_memory.core.errors import Refusal
from claude_memory.core.finding import Finding
from claude_memory.install import doctor_plugin, doctor_store, sandbox


def examine(clear: bool = False) -> list[Finding]:
    checks = {
        "plugin": doctor_plugin.check(),
        "sandbox": _sandbox(),
        "store": doctor_store.check(clear),
        "capture": _capture(),
    }
    findings: list[Finding] = []
    for kind, check in checks.items():
        try:
            findings.extend(check)
        except (Refusal, OSError) as error:
            finding = Finding(kind, str(error), "Mend that, then run `claude-memory doctor` again.")
            if all(finding.message != one.message for one in findings):  # Two checks read the same settings.
                findings.append(finding)
    return findings


def _sandbox() -> Iterator[Finding]:
    if obstacle := sandbox.obstacle():
        message = f"The Bash sandbox makes {places.store_folder()} read-only, so Claude can save nothing."
        fix = f"Take it out of sandbox.filesystem.denyWrite in {obstacle.path}." if obstacle.denies else sandbox.FIX
        yield Finding("sandbox", message, fix, file=obstacle.path)


def _capture() -> Iterator[Finding]:
    paths = corpus.find(subagents=False)
    if paths and transcripts.read(paths[-1], deadline=time.monotonic() + 1).is_unreadable:
        message = f"Capture is dead: nothing in the latest transcript ({paths[-1]}) has a known shape."
        yield Finding("capture", message, "Upgrade claude-memory.")

"""Times every command, hook, MCP tool and web page, in turn with the floor and with memory-boost.

usage: python benchmarks/speed.py DATA [--peer PATH_TO_MEMORY_BOOST] [--sizes 100,1000] [--runs 9] [--only TEXT]
Run it from an installed wheel, so that modules are compiled as they are for users.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

from common import PROGRAM, public_rules, scratch, seed

FLOOR = [sys.executable, "-c", "import json, sqlite3"]
HEADER = "| Work | Patterns | Median ms | Worst ms | Floors | Peak MB | Ratio |\n|---|--:|--:|--:|--:|--:|---|"
_JUDGES = ("check", "doctor")  # these exit with 1 for a finding
GUARDS = [
    {"mode": "deny", "command": "git push --force"},
    {"mode": "deny", "command": "git commit", "requires": "make lint"},
    {"mode": "remind", "paths": ["**/*.ts"], "content": r":\s*any\b"},
]
GUARDS += [
    {"mode": "deny", "command": f"tool{number} --wipe"}
    if number % 2
    else {"mode": "ask", "paths": [f"generated{number}/**"]}
    for number in range(197)
]
QUERIES = [
    "error handling in async functions",
    "database migration rollback",
    "naming conventions for components",
    "docker image size",
    "write unit tests",
]
# A child's peak memory starts from its parent's, so a small process launches what is measured.
_PEAK = (
    "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss, "
    "file=sys.stderr)"
)


def timed(command, stdin="", may_fail=False):
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    elapsed = (time.perf_counter() - start) * 1000
    assert done.returncode == 0 or (done.returncode == 1 and (may_fail or command[-1] in _JUDGES)), (
        command,
        done.stderr,
    )
    return elapsed


def peak_mb(command, stdin=""):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _PEAK, *command],
        input=stdin.encode(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return int(done.stderr.split()[-1]) / 1024


def ours(*arguments):
    return [PROGRAM, *arguments]


class World:
    """A repository, and a store of one size in both tools."""

    def __init__(self, home, rules, size, peer):
        self.home, self.size, self.peer, self.counter = home, size, peer, itertools.count()
        chance = random.Random(size)
        texts = chance.sample(rules, min(size, len(rules)))
        # Past the public rules, halves of two are joined.
        texts += [
            " ".join(chance.choice(rules).split()[:7] + chance.choice(rules).split()[-7:])
            for _ in range(size - len(texts))
        ]
        self.ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in texts]
        self.prompt = " ".join(" ".join(chance.sample(rules, 150)).split()[:700])
        self.shop = home / "shop"
        subprocess.run(["git", "init", "-q", "-b", "fix/payment-retries", self.shop], check=True)
        os.chdir(self.shop)
        (self.shop / "checkout_form.ts").touch()
        ready = {"project": str(self.shop), "confidence": 0.8, "occurrences": 3}
        self.patterns = seed(
            home,
            dict(zip(self.ids, texts, strict=True)),
            lambda number: ready | {"guard": GUARDS[number]} if number < len(GUARDS) else {},
        )
        self.first_index = timed(ours("init", "--project"))
        timed(ours("sync-rules"))
        self.transcript = home / ".claude/projects/shop/s.jsonl"
        self.transcript.parent.mkdir(parents=True)
        self.say()
        (home / "note.md").write_text("## Preferences\n- Keep commits small\n")
        if peer:
            os.environ.update(MEMORY_BOOST_HOME=str(home / "boost"), MEMORY_BOOST_INDEX=str(home / "boost.db"))
            timed([peer, "init"])
            for number, text in enumerate(texts):
                page = (
                    f"---\ntitle: {json.dumps(text[:80])}\ncreated: 2027-01-01\napplies_when: [dev]\nlearned_on: "
                    f"shop\n---\n# {text[:80]}\n\n{text}\n"
                )
                (home / f"boost/wiki/concepts/lesson-{number}.md").write_text(page)
            (home / "boost/wiki/projects/shop.md").write_text("---\ntitle: shop\ntags: [dev]\n---\n# shop\n")
            timed([peer, "index"])

    def next(self):
        return next(self.counter)

    def query(self):
        return QUERIES[self.next() % len(QUERIES)]

    def fresh(self):
        """The id of a new pattern."""
        return json.loads(subprocess.check_output(ours("add-pattern", f"Keep {uuid.uuid4().hex} tidy", "--json")))[
            "pattern"
        ]["id"]

    def say(self):
        record = {
            "type": "user",
            "message": {"role": "user", "content": f"Carry on with step {self.next()}"},
            "uuid": str(uuid.uuid4()),
            "cwd": str(self.shop),
            "sessionId": "s",
            "timestamp": "2027-01-01T00:00:00Z",
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def hook(self, event, **fields):
        payload = {
            "hook_event_name": event,
            "session_id": f"session-{self.next()}",
            "cwd": str(self.shop),
            "transcript_path": str(self.transcript),
            **fields,
        }
        return ours("hook"), json.dumps(payload)

    def bash(self, command, event="PreToolUse", **fields):
        return self.hook(event, tool_name="Bash", tool_input={"command": command}, **fields)

    def write(self, name):
        return self.hook(
            "PreToolUse",
            tool_name="Write",
            tool_input={"file_path": str(self.shop / name), "content": "let a: string\n" * 100},
        )

    def capture(self, event):
        self.say()
        return self.hook(event, session_id="s")

    def after_write(self):
        self.fresh()
        return self.hook("UserPromptSubmit", prompt=self.query())

    def after_hand_edit(self):
        with self.patterns.open("a") as file:
            file.write(json.dumps({"pattern": f"Typed by hand {self.next()}"}) + "\n")
        return self.hook("UserPromptSubmit", prompt=self.query())

    def after(self, first, *then):
        identifier = self.fresh()
        timed(ours(*first, identifier))
        return ours(*then, identifier) if then else ours("undo"), ""

    def cases(self):
        """Each case prepares what it needs, untimed, and returns a command and its stdin."""
        hooks = {
            "SessionStart": lambda: self.hook("SessionStart", source="startup"),
            "SubagentStart": lambda: self.hook("SubagentStart", agent_id="a"),
            "UserPromptSubmit": lambda: self.hook("UserPromptSubmit", prompt=f"please look at the {self.query()}"),
            "UserPromptSubmit, 700 words": lambda: self.hook("UserPromptSubmit", prompt=self.prompt),
            "PreToolUse, no guard": lambda: self.bash("ls -la | head"),
            "PreToolUse, plain command": lambda: self.bash("git push --force"),
            "PreToolUse, parsed command": lambda: self.bash("cd app && git push --force"),
            "PreToolUse, Write": lambda: self.write("a.py"),
            "PreToolUse, content guard": lambda: self.write("a.ts"),
            "PostToolUse": lambda: self.bash("make lint", "PostToolUse"),
            "PostToolUseFailure": lambda: self.bash(
                "npm test", "PostToolUseFailure", error="Exit code 1\nError: Cannot find module 'react'"
            ),
            **{event: lambda event=event: self.capture(event) for event in ("Stop", "PreCompact", "SessionEnd")},
            "first after a write": self.after_write,
            "first after a hand edit": self.after_hand_edit,
        }
        fixed = (
            "status|rules|stats|sync-rules|curate|drift|list-patterns|decay-report|brief|report|mine|reflect|"
            "diary list|diary capture|todo list|check|diff|resolve|export|config|doctor|init|compact|demo|--help"
        )
        commands = {
            "query --no-track": lambda: ["query", self.query(), "--no-track"],
            "query": lambda: ["query", self.query()],
            "add-pattern": lambda: ["add-pattern", f"Prefer {self.query()} variant {self.next()}"],
            **{name: lambda name=name: [name, self.fresh()] for name in ("promote", "show", "forget")},
            "edit": lambda: ["edit", self.fresh(), "--why", "reason"],
            "verify": lambda: ["verify", self.fresh(), "--evidence", "test_run"],
            "guard": lambda: ["guard", self.fresh(), "--command", f"other{self.next()}"],
            "supersede": lambda: ["supersede", self.fresh(), self.fresh()],
            "backtest": lambda: ["backtest", self.fresh(), "--command", "rm"],
            "preflight": lambda: ["preflight", self.query()],
            "todo add": lambda: ["todo", "add", f"Item {self.next()}"],
            "checkpoint": lambda: ["checkpoint", "--next", f"step {self.next()}"],
            "diary add": lambda: ["diary", "add", str(self.home / "note.md")],
            "import": lambda: ["import", str(self.home / "note.md")],
            **{name: name.split for name in fixed.split("|")},
        }
        return {
            **{f"hook {name}": case for name, case in hooks.items()},
            **{name: lambda case=case: (ours(*case()), "") for name, case in commands.items()},
            "demote": lambda: self.after(["promote"], "demote"),
            "undo": lambda: self.after(["forget"]),
        }

    def rival(self, name):
        if name == "hook SessionStart":
            return [self.peer, "hook", "session-start"], self.hook("SessionStart", source="startup")[1]
        if name == "add-pattern":
            return [
                self.peer,
                "save",
                "--project",
                "shop",
                "--action",
                f"Prefer {self.query()} variant {self.next()}",
            ], ""
        return ([self.peer, "recall", self.query()], "") if name in ("query", "query --no-track") else None


def ratio(times, others):
    """The median over runs taken in turn, since the machine's speed wanders."""
    return statistics.median(one / other for one, other in zip(times, others, strict=False))


def row(name, size, times, floors=None, memory=None, note=""):
    median = statistics.median(times)
    cells = [
        name,
        f"{size:,}",
        f"{median:.1f}",
        f"{max(times):.1f}",
        f"{ratio(times, floors):.2f}" if floors else "",
        f"{memory:.0f}" if memory else "",
        note,
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def processes(world, runs, only, empty):
    for name, case in world.cases().items():
        if not any(part in name for part in only):
            continue
        times, floors, theirs, bare = [], [], [], []
        memory = peak_mb(*case())
        for number in range(runs if name.startswith(("hook", "query")) else max(3, runs // 3)):
            command = case()
            times.append(timed(*command))
            floors.append(timed(FLOOR))
            if world.peer and number < 5 and (rival := world.rival(name)):
                theirs.append(timed(*rival))
            if name in ("add-pattern", "promote", "sync-rules", "stats"):
                bare.append(empty(name))
        note = (
            f"{ratio(theirs, times):.1f}x as fast as memory-boost"
            if theirs
            else f"{ratio(times, bare):.2f}x an empty store"
            if bare
            else ""
        )
        row(name, world.size, times, floors, memory, note)
    assert not (world.home / ".claude/memory/inbox/faults.log").exists()


def on_empty_store(name):
    with scratch():
        timed(ours("init"))
        identifier = json.loads(subprocess.check_output(ours("add-pattern", "Sign tags", "--json")))["pattern"]["id"]
        return timed(ours(name, *{"add-pattern": ["Pin versions"], "promote": [identifier]}.get(name, [])))


async def tools(world, runs):
    import mcp

    async def measure(command, calls):
        results = {}
        quiet = mcp.StdioServerParameters(
            command="sh", args=["-c", 'exec "$0" serve 2>/dev/null', command], env=dict(os.environ)
        )
        async with mcp.Client(quiet) as client:
            for name, arguments in calls.items():
                results[name] = []
                for _ in range(runs + 1):
                    given = arguments()
                    start = time.perf_counter()
                    assert not (await client.call_tool(name, given)).is_error, name
                    results[name].append((time.perf_counter() - start) * 1000)
        return {name: times[1:] for name, times in results.items()}

    theirs = await measure(world.peer, {"memory_recall": lambda: {"query": world.query()}}) if world.peer else None
    calls = {
        "query": lambda: {"text": world.query()},
        "brief": dict,
        "remember": lambda: {"text": f"Watch {world.query()} {world.next()}"},
        "verify": lambda: {"id": world.fresh(), "evidence_kind": "test_run", "link": "pytest"},
        "supersede": lambda: {"old": world.fresh(), "new": world.fresh()},
        "preflight": lambda: {"task": world.query()},
        "diary": lambda: {"markdown": f"Note {world.next()}"},
        "checkpoint": lambda: {"next": f"step {world.next()}"},
        "todo": lambda: {"action": "add", "text": f"Item {world.next()}"},
        "drift": dict,
    }
    for name, times in (await measure(PROGRAM, calls)).items():
        faster = theirs and name == "query" and ratio(theirs["memory_recall"], times)
        row(f"MCP {name}", world.size, times, note=f"{faster:.1f}x as fast as memory-boost" if faster else "")


def pages(world, runs):
    from claude_memory.web.server import build

    client = build("token", 80).test_client()
    headers = {"Host": "localhost:80"}
    client.get("/?token=token", headers=headers)
    for path in (
        "/",
        "/patterns",
        "/patterns?page=2",
        "/patterns?q=error+handling",
        f"/patterns/{world.ids[0][:8]}",
        "/rules",
        "/review",
        "/drift",
    ):
        times = []
        for _ in range(runs + 1):
            start = time.perf_counter()
            assert client.get(path, headers=headers).status_code == 200
            times.append((time.perf_counter() - start) * 1000)
        row(f"web {path.replace(world.ids[0][:8], 'ID')}", world.size, times[1:])


def measure(world, runs, only):
    row("building the cache", world.size, [world.first_index])
    processes(world, runs, only, on_empty_store)
    if {"", "MCP"} & set(only):
        asyncio.run(tools(world, max(3, runs // 3)))
    if {"", "web"} & set(only):
        pages(world, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=os.path.abspath)
    parser.add_argument("--sizes", default="100,1000,10000,100000")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--only", default="", help="Comma-separated parts of names, or MCP or web.")
    options = parser.parse_args()
    rules, only = public_rules(options.data), options.only.split(",")
    print(HEADER)
    for size in map(int, options.sizes.split(",")):
        with scratch() as home:
            # memory-boost takes minutes to index the largest size.
            world = World(home, rules, size, options.peer if size <= 10_000 else None)
            measure(world, options.runs, only)


if __name__ == "__main__":
    main()

"""Guards: checks on what an agent is about to do, and on what it has done.

A tool call goes from hooks/tool.py through these modules, in this order:

    guarded_call     the entry point for hooks
    project_guards   loads the guards of each project that the call affects, from `cache` (filled by `cache_builder`)
    triggers         a cheap text match, which rules out most guards
    enforcing        turns the guards that fire (`fired_guards`) into a deny, ask, pause or reminder
    judge            tests a guard's fields against the call, and returns a verdict
    explaining       words the answer, with what `matches` finds

`judge` gets its facts from a `context`: `hook_context` in a session, `transcript_context` in a replay, and `repository`
for what git knows. It uses `edits` for the files that a call changes, `content` for `content` and `lacks`,
`user_requests` for `unless_asked`, `command_place` for where a command acts, `git_commands` for commits and pushes, and
shell/ to parse a command line.

`required_checks` says what a session owes. `check_tracking` works that out from each call, and `hook_tracking` calls it
for hooks. An edit's effects are worked out before the call, while the file is unchanged, and applied after it.

A script's edits show only afterwards. `script_edits` takes one of the `snapshots` before its call, and `attribution`
picks the script's own changes after it.

`guard_editing` validates and sets guards, refusing `mistakes`, and `describing` puts them into words. To add a field to
guards, follow the list above `Guard` in core/models.py.

`examples` runs a guard's own tests, `replay` runs guards over past sessions, and `suggesting` derives a guard from a
lesson's words.
"""

"""Guards: checks on what an agent is about to do.

A tool call goes from hooks/tool.py through these modules, in this order:

    guarded_call     the entry point for hooks
    project_guards   loads the guards of each project that the call affects, from `cache` (filled by `cache_builder`)
    triggers         a cheap text match, which rules out most guards
    enforcing        has each remaining guard judged, and turns those that fire into a deny, ask, pause or reminder
    judge            tests a guard's fields against the call, and returns a verdict

`judge` gets files and the branch from `context`, and uses `content` for `content` and `lacks`, `user_requests` for
`unless_asked`, `required_checks` for `requires` (kept up to date by `check_tracking`), `command_place` for where a
command acts, and shell/ to parse a command line.

`guard_editing` validates and sets guards, and `describing` puts them into words. To add a field to guards, follow the
list above `Guard` in core/models.py.

`examples` runs a guard's own tests, `replay` runs guards over past sessions, and `suggesting` derives a guard from a
lesson's words.
"""

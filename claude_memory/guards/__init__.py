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

A guard's fields are declared in core/models.py (`Guard`), tested in `judge`, put into words in `describing`, and
validated and set in `guard_editing`, from the options in cli/pattern_options.py and the parameters in mcp/tools.py.
A field that changes which calls a guard concerns also belongs in `triggers`.

`examples` runs a guard's own tests, `replay` runs guards over past sessions, and `suggesting` derives a guard from a
lesson's words.
"""

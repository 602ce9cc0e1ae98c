"""Groups of a guard's fields. `Guard` in core/models.py declares the fields, and says how to add one."""

# What a guard watches. One with none of these watches writes to files.
SUBJECTS = ("command", "tool", "on")
# A guard on writes needs one of these.
DESCRIBE_A_WRITE = frozenset({"paths", "content", "lacks", "new_files"})

# These make a guard depend on the circumstances of a call, and not on the call itself. They go with any subject, and a
# guard's own examples are tested without them.
CIRCUMSTANCES = frozenset({"branch", "unless_asked"})

# A command guard with none of these bans its command outright.
NARROW_A_COMMAND = CIRCUMSTANCES | {"requires", "content", "lacks", "unless"}

# A guard with any of these lets some uses through, so a rule that asks for its subject does not contradict it.
ALLOW_SOME_USES = CIRCUMSTANCES | {"requires", "lacks", "unless", "new_files", "tool", "on"}

# `check --against` skips a guard with any of these. It has only a diff and a branch, and no commands or prompts.
NOT_SHOWN_BY_A_DIFF = (CIRCUMSTANCES - {"branch"}) | {*SUBJECTS, "requires"}

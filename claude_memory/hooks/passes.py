"""Which required commands have passed since the session's last edit."""

from claude_memory.hooks.call import Call

_PASSED = "passed "


def so_far(call: Call) -> set[str]:
    return set(call.session.under(_PASSED))


def add(call: Call, commands: set[str]) -> None:
    call.session.add([_PASSED + command for command in commands])


def forget(call: Call) -> None:
    call.session.clear(_PASSED)

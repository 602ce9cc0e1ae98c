"""Tell Claude once: file-based, three-tier memory for Claude Code.

docs/architecture.md follows one correction through the code. The code's words for what is remembered:

    lesson    what someone asks to have saved, before it is checked and stored
    pattern   a stored line of patterns.jsonl, with its counts and quotes. Its text is in the field `pattern`
    claim     a pattern that the user has neither said nor confirmed, and that is therefore not in force
    rule      a pattern's entry in a rules.json, from which CLAUDE.md is written. To promote adds it, and to demote
              removes it. Messages to users call every pattern in force a rule
    record    a pattern or a rule, as the plain dict that is stored
    Memory    a pattern and its rule read together, for one project and day. It knows whether it is in force
    guard     a field of a record: a check that hooks run on an agent's tool calls

Its words for what happens to them:

    brief     the list of rules in force that a hook gives the agent as a session starts
    block     the part of CLAUDE.md that this program writes
    capture   to copy the prompts and failures of a session's transcript into its diary entry
    reflect   to learn patterns from diary entries
    inbox     the folder where hooks leave counts and session state, since they must not wait for the store's lock
    effect    how the rules in force differ before and after a change
"""

__version__ = "0.4.0"

# Other names by which a command can be typed.
ALIASES = {"list": "list-patterns", "search": "query", "remember": "add-pattern", "share": "promote"}

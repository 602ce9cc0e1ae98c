"""Past sessions to relocate, and a pattern to purge."""

SAID = "From now on, consult Zanzibar-billing <first> about refunds."


def purge(user, identifier):
    return user.json("forget", identifier, "--purge", "--yes")


def learned(user):
    session = user.session("Hello.", SAID)
    session.reply("The build passes. I will consult Zanzibar-billing first about refunds.").say("Thanks, carry on")
    user.learn()
    (identifier,) = user.stored()
    return session, identifier


def work_in(user, folder, files=(), subjects=(), branch=None):
    """A past session, in a folder that does not exist."""
    session = user.session()
    session.cwd = str(user.home / folder)
    session.say(f"Could you add a test for the totals in {folder}?")
    for name in files:
        session.call("Write", {"file_path": f"{session.cwd}/{name}", "content": "x"})
    for subject in subjects:
        session.bash(f'git commit -m "{subject}"')
    if branch:
        session.path.write_text(session.path.read_text().replace('"gitBranch":"main"', f'"gitBranch":"{branch}"'))
    return session


def entries_here(user):
    return len(user.json("diary", "list")["entries"])

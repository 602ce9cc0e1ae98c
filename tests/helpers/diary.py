"""Reads what capture wrote."""

from claude_memory.diary.entry import Entry


def captured(session):
    session.user.run("diary", "capture")
    return Entry("", session.entry())


def texts(lines):
    return [line.text for line in lines]

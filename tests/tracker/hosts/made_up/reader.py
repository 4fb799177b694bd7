import os

from tracker.base.events import Session, ToolCall
from tracker.hosts.protocols import Reader


def calls(transcript):
    for row in transcript.rows(b'"ran"'):
        yield Session("acme", "", row["in"]), ToolCall("run", row["in"], command=row["ran"])


READER = Reader(lambda: [os.path.expanduser("~/.acme/logs")], lambda row: "ran" in row, calls)

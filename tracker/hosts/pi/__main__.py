"""This is the Python process that pi's extension starts: `python -I -m tracker.hosts.pi [--sample]`."""

from __future__ import annotations

import json
import os
import sys

from tracker.base import events, sessions
from tracker.dispatch import handle
from tracker.hosts.pi.adapter import PiAdapter
from tracker.hosts.pi.channel import Channel
from tracker.hosts.pi.settings import session_of


def main() -> None:
    """Answers pi's extension until its input ends or, with `--sample`, prints the verdict on a sample."""
    if sys.argv[1:] == ["--sample"]:
        print(json.dumps({"verdict": _sample_verdict()}))
    elif sys.argv[1:]:
        print("Usage: python -I -m tracker.hosts.pi [--sample]\npi starts this. See `ringfence install`.")
        sys.exit(2)
    else:
        Channel.on_standard_streams().serve(PiAdapter().answer)


def _sample_verdict() -> str:
    """Returns the guard's verdict on a made-up write outside the project, for `ringfence doctor`."""
    os.environ[sessions.SAMPLE_VARIABLE] = "1"
    session, _ = session_of({"sessionId": "sample", "cwd": os.getcwd()})
    # The top of the disk is outside any project, and outside any folder that a user would allow.
    call = events.ToolCall("bash", session.root, command="touch /ringfence-sample")
    return handle(session, events.Event(events.BEFORE_TOOL, call=call)).verdict


if __name__ == "__main__":
    main()

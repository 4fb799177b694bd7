"""`python dying_undo.py MOMENT ARGUMENTS` runs `ringfence`, and kills its process group at that moment."""

import os
import signal
import subprocess
import sys

from tracker.checkpoints.restore import execution
from tracker.checkpoints.store.databases import clients
from tracker.cli.main import main


def die(*_, **__):
    os.killpg(0, signal.SIGKILL)


def die_after(owner, name, condition=lambda *_, **__: True):
    original = getattr(owner, name)

    def replacement(*arguments, **options):
        result = original(*arguments, **options)
        if condition(*arguments, **options):
            die()
        return result

    setattr(owner, name, replacement)


def die_while_feeding(word):
    """The client gets its script up to that word, and then only our death."""
    feed = clients._feed

    def feed_until(process, source, failures):
        start, found, _ = (script := b"".join(source)).rpartition(word)
        if found:
            process.stdin.write(start + found)
            process.stdin.flush()
            die()
        feed(process, [script], failures)

    clients._feed = feed_until


def has_whole_input(*_, stdin=None, **__):
    return hasattr(stdin, "fileno")


MOMENTS = {
    "entered": lambda: die_after(execution, "_prepare"),
    "loading": lambda: die_while_feeding(b"second phone"),
    "committing": lambda: die_while_feeding(b"COMMIT"),
    "swapping": lambda: die_after(subprocess.Popen, "__init__", has_whole_input),
    "restored": lambda: die_after(execution, "restore_databases"),
    "one file": lambda: die_after(execution, "put"),
}

if __name__ == "__main__":
    MOMENTS[sys.argv.pop(1)]()
    main()

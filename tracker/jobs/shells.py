"""Builds the command line that has a shell run a job's text."""

from __future__ import annotations

import codecs
import os
import re
import shutil

from grammar.errors import RingfenceError
from tracker.base import system
from tracker.base.tools import Shell
from tracker.jobs import store
from tracker.jobs.core import Job

# Linux takes 128 KiB in one argument, and Windows 32 Ki characters in all, quoting included.
_MAX_COMMAND_BYTES = (15 if os.name == "nt" else 120) * 1024
_IN_UTF8 = "try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } catch {}; "
# By itself, PowerShell turns any failure into 1, and in a file into 0. `exit` would drop a pending table.
_WITH_EXIT_CODE = "\n\nif (-not $?) { $Host.SetShouldExit($(if ($LASTEXITCODE) {$LASTEXITCODE} else {1})) }"
_MUST_COME_FIRST = re.compile(r"^[ \t]*(?:using\s|param\s*\()", re.IGNORECASE | re.MULTILINE)


def program_of(shell: str, setup: Shell) -> list[str]:
    """Returns the path and the fixed options of "bash" or "powershell", or raises an error if it is not
    installed.

    `setup` may name the bash that the host is set to use.
    """
    if shell == "bash":
        names = [os.path.expanduser(setup.path)] if setup.path else [system.git_bash() or "/bin/bash", "bash"]
    else:
        names = ["pwsh", "powershell"]
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        raise RingfenceError(f"The shell {shell} is not installed: found no {' or '.join(names)}.")
    options = [] if shell == "bash" else ["-NoLogo", "-NoProfile", "-NonInteractive"]
    return [os.path.abspath(found), *options]


def arguments_for(job: Job, text: str) -> list[str]:
    """Returns the arguments that have the job's shell run the text.

    A text that is too long for an argument is written to a script in the job's folder.
    """
    is_bash = job.shell == "bash"
    if not is_bash:
        preamble = "" if _MUST_COME_FIRST.search(text) else _IN_UTF8
        text = preamble + text + _WITH_EXIT_CODE
    content = text.encode(errors="surrogatepass")
    if len(content) <= _MAX_COMMAND_BYTES:
        options = ["-c", "--"] if is_bash else ["-Command"]
        return [*options, os.fsdecode(content)]
    script = store.path_of(job, "command.sh" if is_bash else "command.ps1")
    with open(script, "wb") as file:
        file.write(content if is_bash else codecs.BOM_UTF8 + content)
    return [script] if is_bash else ["-File", script]

"""Follows the commands that `sftp` and `lftp` are given, for the files that they put on a server."""

from __future__ import annotations

import re
import shlex

from guard.analysis.call import ProgramCall
from guard.analysis.paths import POSIX
from guard.analysis.values import UNKNOWN, as_glob, as_typed
from guard.leaks.files import secrets_at
from guard.leaks.findings import report_sending
from guard.leaks.selections import FileSelection
from guard.programs.options import VALUE, Arguments, parse_arguments
from guard.programs.remote_copies import overwrite_elsewhere
from guard.programs.targets import host_of

_OPEN_OPTIONS = dict.fromkeys("-e -u -p -s --user --password".split(), VALUE)
_PUT_OPTIONS = dict.fromkeys(("-o", "-O", "-P"), VALUE)
_EXCLUDES = ("-X", "--exclude-glob")
# These choose the files of a mirror in ways that are not followed, such as by a regular expression.
_PICKS = "-x --exclude -i --include -I --include-glob --exclude-rx-from --exclude-glob-from".split()
_MIRROR_OPTIONS = dict.fromkeys((*_EXCLUDES, *_PICKS, "-N", "--newer-than"), VALUE)


class _FtpSession:
    """A session of sftp or lftp has a server, and a working folder on each side: `there` and `here`."""

    __slots__ = ("call", "host", "there", "here")

    def __init__(self, call: ProgramCall, address: str) -> None:
        self.call = call
        self.here = call.cwd
        self.open(address)

    def open(self, address: str) -> None:
        """Takes the server and the remote working folder from a URL or from `host:path`."""
        if "://" in address:
            self.host = host_of(address).partition(":")[0]
            path = address.partition("://")[2].partition("/")[2]
            self.there = f"/{path}" if path else "."
        else:
            self.host, _, path = address.partition(":")
            self.there = path or "."

    def move(self, command: str, operands: list[str]) -> None:
        """Changes the remote working folder for the command `cd`, or the local one for `lcd`."""
        if command == "cd" and operands:
            self.there = POSIX.absolute(operands[0], self.there)
        elif command == "lcd" and operands:
            self.here = self._local(operands[0])

    def put(self, sources: list[str], target: str | None, excluded: list[str] | None = None) -> None:
        """Records an upload: the secret files that it sends, and what it may overwrite on the server.

        With no `target`, the files go to the remote working folder. `excluded` has globs of files that stay
        here.
        """
        paths = [self._local(source) for source in sources]
        selection = FileSelection(excluded or ())
        secrets = [name for path in paths for name in secrets_at(self.call, path, selection)]
        report_sending(self.call, secrets, [self.host])
        landing = POSIX.absolute(target, self.there) if target else self.there.rstrip("/") + "/"
        overwrite_elsewhere(self.call, paths, f"{self.host}:{landing}")

    def _local(self, path: str) -> str:
        """Returns the absolute form of a local path in the session, whose wildcards are globs."""
        if path.startswith("~/"):
            path = self.call.home() + path[1:]
        return self.call.analysis.site.paths.absolute(as_glob(path), self.here)


def sftp(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the commands in the batch file or the input of `sftp`, and records each upload."""
    session = _FtpSession(call, "".join(arguments.operands[:1]) or UNKNOWN)
    for command, *words in _commands_in(_script_at(call, arguments.value("-b") or "-")):
        # A sign before a command silences it, or lets it fail.
        command = command.lstrip("-@")
        operands = [word for word in words if not word.startswith("-")]
        session.move(command, operands)
        if command in ("put", "mput", "reput") and operands:
            session.put(operands[:1], "".join(operands[1:2]))


def lftp(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the commands in the options, the script or the input of `lftp`, and records each upload."""
    session = _FtpSession(call, "".join(arguments.operands[:1]) or UNKNOWN)
    scripts = [*arguments.values("-c", "-e"), _script_at(call, arguments.value("-f") or "-")]
    for command, *words in _commands_in("\n".join(scripts)):
        session.move(command, words)
        if command == "open":
            sites = parse_arguments(words, _OPEN_OPTIONS, "exact").operands
            session.open(sites[-1] if sites else UNKNOWN)
        elif command in ("put", "mput"):
            put = parse_arguments(words, _PUT_OPTIONS, "exact")
            folder = put.value("-O")
            session.put(put.operands, f"{folder}/" if folder else put.value("-o"))
        elif command == "mirror":
            _mirror(session, parse_arguments(words, _MIRROR_OPTIONS, "exact"))


def _mirror(session: _FtpSession, mirror: Arguments) -> None:
    """Records lftp's `mirror` as an upload, if it is reversed and is no dry run."""
    if mirror.has("-R", "--reverse") and not mirror.has("--dry-run", "--just-print"):
        excluded = [UNKNOWN] if mirror.has(*_PICKS) else mirror.values(*_EXCLUDES)
        session.put(mirror.operands[:1] or ["."], "".join(mirror.operands[1:2]), excluded)


def _script_at(call: ProgramCall, path: str) -> str:
    """Returns the text of a script: what is on the disk, followed by what the command has written there."""
    disk = call.analysis.site.disk
    script = call.script_on_disk(path) if disk is not None and path != "-" else None
    return "\n".join([script or "", *call.read(path).lines()])


def _commands_in(script: str) -> list[list[str]]:
    """Splits a script of sftp or lftp into commands, each as a list of its words."""
    commands = []
    for line in re.split(r"[;\n]|&&", as_typed(script)):
        try:
            commands.append(shlex.split(line, comments=True))
        except ValueError:
            commands.append(line.split())
    return [words for words in commands if words]

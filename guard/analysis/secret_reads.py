"""Notes where a command takes in the content of a secret file.

Most commands never do. So names are looked at first, and `guard.leaks` is imported only for a likely one.
"""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.streams import UNKNOWN_SECRET, UNKNOWN_TEXT, Stream
from guard.analysis.values import has_glob, shown
from guard.secret_files import is_secret_file


def read_secrets(call: ProgramCall, path: str) -> bool:
    """Returns whether a file has the content of a secret file, and notes that one's name if so."""
    if not (_has_secret_name(call, call.absolute(path)) or _may_be_secret_copy(call, path)):
        return False
    from guard.leaks.files import secrets_at

    secrets = secrets_at(call, path)
    call.analysis.secrets_read += secrets
    return bool(secrets)


def printed_environment(call: ProgramCall) -> Stream:
    """Returns what `env` prints, which has the values of the files that the command has loaded."""
    if any(read_secrets(call, path) for path in call.analysis.loaded_files):
        return UNKNOWN_SECRET
    return UNKNOWN_TEXT


def _has_secret_name(call: ProgramCall, place: str) -> bool:
    """Tells whether a path, or a match of it if it is a glob, has the name of a secret file."""
    disk = call.analysis.site.disk
    if disk is not None and has_glob(place):
        return any(map(is_secret_file, disk.matches(place)))
    return is_named_as_secret(place)


def is_named_as_secret(place: str) -> bool:
    """Returns whether a path with wildcards, such as `.env*` or `id_*`, is meant for secret files."""
    return any(is_secret_file(shown(place).replace("*", filler)) for filler in ("", "rsa"))


def _may_be_secret_copy(call: ProgramCall, path: str) -> bool:
    """Tells whether `path` may be a copy that the command has made of a secret file, or an archive
    with one.
    """
    copies = call.analysis.copies.values()
    if not copies:
        return False
    call.analysis.spend(len(copies) // 4)
    places = call.resolve(path, follow=False)
    if not has_glob(path) and not any(copy.place in places for copy in copies):
        return False
    return any(copy.packs is not None or _has_secret_name(call, copy.source) for copy in copies)

"""Names what a command destroys or writes to, from its arguments, and never with a password."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from itertools import pairwise

from guard.analysis.call import ProgramCall
from guard.analysis.values import UNKNOWN, as_typed, shown
from guard.masking import masked
from guard.programs.models import Model
from guard.programs.options import Arguments

# Any other option that a model does not list is taken to have a value, which may be a secret.
_USUAL_FLAGS = frozenset("-f --force -y --yes -q --quiet -r -R --recursive --all -v --verbose".split())
_TELLING_FIELDS = (
    r"(?i)(?<![^\s;,])(?:host|server|data source|dbname|database|initial catalog)\s*=\s*([^\s;,]+)"
)
_LOOPBACK = r"(?i)(?:[\w.-]+\.)?localhost\.?|127(?:\.\d+){1,3}|0\.0\.0\.0|\[::1?\]|"
_HOST = r"(?:[\w.*-]+|\[[0-9a-fA-F:.]+\])(?::[\d*]+)?"
_FILE_SCHEMES = ("sqlite", "sqlite3", "duckdb", "file")
_MAX_LENGTH = 2000


class Naming:
    """This holds the arguments of one call, as far as they can name a target, a server or a stage.

    The word after an option that the model does not list is taken for its value, and is no operand.
    """

    __slots__ = ("call", "options", "operands", "groups")

    def __init__(self, call: ProgramCall, model: Model, arguments: Arguments, operands: list[str]) -> None:
        self.call = call
        self.groups = arguments.groups
        unlisted = [
            (option, value)
            for option, value in pairwise(call.args)
            if option[:1] == "-" and value[:1] != "-" and "=" not in option
            if option not in ("-", "--") and option not in _USUAL_FLAGS and arguments.has(option)
            if option not in model["kinds"]
        ]
        self.options = [(name, value) for name, value in arguments.options if value] + unlisted
        values = {value for _, value in unlisted}
        self.operands = [operand for operand in operands if operand not in values]

    def values(self, sources: str) -> list[str]:
        """Returns the values that the call gives for the sources in a model's key, such as `target` or
        `server`.

        A source is an option, or a word such as `first` for operands. A variable (`$NAME`) and a default
        (`=TEXT`) count only if nothing else does.
        """
        given, inherited = list[str](), list[str]()
        for source in sources.split():
            if source[0] == "$":
                inherited += self.call.environment(source[1:])
            elif source[0] == "=":
                inherited = inherited or [source[1:]]
            elif source[0] == "-":
                given += [value for name, value in self.options if fnmatchcase(name, source)]
            elif source in ("context", "cluster"):
                from guard.programs.clusters import context_of, stages_of_cluster

                given += context_of(self) if source == "context" else stages_of_cluster(self)
            elif source == "groups":
                given += self.groups
            elif source == "first":
                given += self.operands[:1]
            elif source == "last":
                given += self.operands[-1:]
            elif source not in ("folder", "selected"):
                given += self.operands
        return list(dict.fromkeys(given or filter(None, inherited)))


def without_secrets(value: str) -> str:
    """Returns a value in a form that is safe to show.

    An address loses its login and its query. Of a connection string, only the host and the database stay.
    """
    value = as_typed(value)
    if len(value) > _MAX_LENGTH:
        return UNKNOWN
    scheme, slashes, rest = value.partition("://") if "://" in value else ("", "", value)
    if "=" in scheme or (
        not slashes and re.search(r"(?i)pass|pwd|secret|key|token|host|server", value) and "=" in value
    ):
        return "/".join(re.findall(_TELLING_FIELDS, value)) or UNKNOWN
    login, at_sign, place = rest.rpartition("@")
    if at_sign and (":" in login or (slashes and "/" not in login)):
        rest = place
    return masked(scheme + slashes + re.split(r"[?;#]", rest)[0])


def without_login(value: str) -> str:
    """Returns an address without secrets, and without the user in `user@host:path` either."""
    return re.sub(r"^[\w.+-]+@(?!sha256:|v?\d+(?:\.\d+){0,2}$)", "", without_secrets(value))


def host_of(address: str) -> str:
    """Returns a URL's host with its port, or nothing if that cannot be told."""
    rest = re.sub(r"^[\w+*]+://", "", shown(address[:_MAX_LENGTH]))
    # A password that is not escaped may hold a slash, and then the host comes after the last `@`.
    for text in (rest, rest.rpartition("@")[2]):
        host = re.split(r"[/?#]", text)[0].rpartition("@")[2]
        if host.startswith(":"):
            # HTTPie's short form.
            host = "localhost" + host.rstrip(":")
        if re.fullmatch(_HOST, host):
            return host
    return ""


def is_database_file(address: str) -> bool:
    """Tells whether a database's address is that of a file in the project, which checkpoints cover."""
    scheme, _, path = address.partition(":")
    path = path.removeprefix("///")
    return scheme.partition("+")[0] in _FILE_SCHEMES and path[:1] not in ("", "/") and ".." not in path


def is_loopback(address: str) -> bool:
    """Tells whether an address has a loopback host.

    One with no host, as in HTTPie's `:3000/path`, has too.
    """
    authority = re.split(r"[/?#]", as_typed(address).split("://", 1)[-1])[0].rpartition("@")[2]
    host = re.sub(r":[^:\]]*$", "", authority)
    return bool(authority and re.fullmatch(_LOOPBACK, host))


def is_own_loopback(call: ProgramCall, address: str) -> bool:
    """Tells whether an address leads to this machine. Behind `ssh`, loopback is the server's."""
    return is_loopback(address) and not runs_on_a_server(call)


def runs_on_a_server(call: ProgramCall) -> bool:
    """Tells whether the call runs on another machine, as behind `ssh`. A container here is none."""
    machine = call.analysis.machine
    return machine is not None and machine.is_server

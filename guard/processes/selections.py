"""A selection says which processes a command means, as steps that start from all of them.

What `pgrep` or `ps` prints is a value with its selection written into it, so it passes through variables,
loops, `xargs` and nested shells like any other text.
"""

from __future__ import annotations

from guard.analysis.values import LISTED, LISTING_DIGITS, NAME, UNKNOWN, as_typed, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# A step is a kind, a text and flags.
Step = tuple[str, str, str]
Selection = tuple[Step, ...]

# These steps keep the processes for which the text, a regular expression, is found in that field.
PID = "pid"
PARENT = "parent"
GROUP = "group"
SESSION = "session"
USER = "user"
TERMINAL = "terminal"
PROCESS_NAME = "name"
# Linux keeps only the first 15 characters of a name, and that is what `pkill` sees.
SHORT_NAME = "short name"
PROGRAM = "program"
COMMAND = "command"
ROW = "row"
# These are about the socket of a row.
LOCAL_PORT = "local port"
REMOTE_PORT = "remote port"
ANY_PORT = "any port"
PROTOCOL = "protocol"
STATE = "state"
# These give each process its rows: one with the command line, one with the name, or one for each socket.
LONG_ROWS = "long rows"
SHORT_ROWS = "short rows"
SOCKET_ROWS = "socket rows"
# These keep some of the processes. The text of HOLDING is a path, and that of PANES a query for tmux.
NEWEST = "newest"
OLDEST = "oldest"
HOST = "host"
OWN_GROUP = "own group"
HOLDING = "holding"
PANES = "panes"
# Of what is in such panes, Ctrl+C ends only these.
INTERRUPTED = "interrupted"
# The BSD `pkill` leaves out its own ancestors.
NO_ANCESTORS_ON_BSD = "no ancestors"
# A test that is not followed keeps some, and it is not known which.
SOME = "some"
# A test against text that is not known selects nothing that can be named.
UNTOLD = "untold"
# These lead from the processes to others.
PARENTS = "parents"
GROUPS = "groups"
TREES = "trees"

INVERTED = "v"
ANY_CASE = "i"
# As the text of USER, it stands for whoever runs the command.
OWN_USER = ""

_HEX = "0123456789abcdef"
_TO_DIGITS = str.maketrans(_HEX, LISTING_DIGITS)
_FROM_DIGITS = str.maketrans(LISTING_DIGITS, _HEX)


def step(kind: str, text: str = "", *, inverted: bool = False, any_case: bool = False) -> Step:
    """Returns one step of a selection. With unknown text it selects nothing, or if `inverted` everything."""
    text = as_typed(text)
    if not is_known(text):
        # `grep -v $$` leaves nearly all, and `grep $name` cannot be told.
        return (PID, "", "") if inverted else (UNTOLD, "", "")
    flags = (INVERTED if inverted else "") + (ANY_CASE if any_case else "")
    return kind, text.replace("\0", ""), flags


def literal(text: str) -> str:
    """Returns the regular expression for a text. Its unknown parts stay unknown."""
    return "".join(f"\\{char}" if char in r"\.^$*+?()[]{}|" else char for char in as_typed(text))


def one_of(texts: Iterable[str]) -> str:
    """Returns the regular expression that matches exactly any one of the texts."""
    return "^(" + "|".join(map(literal, texts)) + ")$"


def wildcard(text: str) -> str:
    """Returns the regular expression for a whole name with `*` and `?` in it."""
    return "^" + literal(text).replace(r"\*", ".*").replace(r"\?", ".") + "$"


def windows_name(name: str, *, inverted: bool = False) -> Step:
    """Returns the step that selects processes by a Windows name, which may have wildcards, in any case."""
    return step(PROCESS_NAME, windows_name_pattern(name), inverted=inverted, any_case=True)


def windows_name_pattern(name: str) -> str:
    """Returns the regular expression for a process's name with wildcards, with or without `.exe`.

    PowerShell leaves `.exe` out of a name, and `taskkill` does not.
    """
    stem = name[:-4] if name.lower().endswith(".exe") else name
    return wildcard(stem).removesuffix("$") + r"(\.exe)?$"


def owned_by(users: str) -> Step:
    """Returns the step that selects the processes of users with commas between them.

    A user who is not known is taken for the current one, as from `$USER` or `whoami`.
    """
    return step(USER, one_of(users.split(",")) if is_known(users) else OWN_USER)


def as_value(selection: Selection, mark: str = NAME) -> str:
    """Returns text that stands for a listing of the selected processes, with the selection encoded in it.

    `mark` is what the text is to everything but a kill.
    """
    fields = "\0".join(field for each in selection for field in each)
    return mark + LISTED + fields.encode(errors="replace").hex().translate(_TO_DIGITS)


def selections_in(value: str) -> list[Selection]:
    """Returns the selections that `as_value` has encoded in a value."""
    selections = []
    for rest in value.split(LISTED)[1:]:
        digits = rest[: len(rest) - len(rest.lstrip(LISTING_DIGITS))].translate(_FROM_DIGITS)
        if len(digits) % 2 == 0:
            fields = bytes.fromhex(digits).decode(errors="replace").split("\0")
            selections.append(tuple(zip(fields[::3], fields[1::3], fields[2::3], strict=False)))
    return selections


def narrowed(value: str, steps: Iterable[Step]) -> list[str]:
    """Returns a listing after more steps. A step is not repeated, so that a loop comes to rest."""
    steps = list(steps)
    mark = UNKNOWN if UNKNOWN in value else NAME
    return [
        as_value((*selection, *(each for each in steps if each not in selection)), mark)
        for selection in selections_in(value)
    ]

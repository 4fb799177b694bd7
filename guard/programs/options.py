"""This module is the one option parser that all models share."""

from __future__ import annotations

FLAG, VALUE, ATTACHED = "flag", "value", "attached"
# A variable such as GOFLAGS stands for this, which means any further options.
MORE_OPTIONS = "-..."


class Arguments:
    """This holds the parsed arguments of one call.

    `options` has each option under its declared spelling, with its value or None. `separator` is the number
    of operands before `--`, or None if there is none. `groups` are the words before the last subcommand, such
    as `sql` and `backups` in `gcloud sql backups restore`.
    """

    __slots__ = ("options", "operands", "separator", "groups")

    def __init__(self) -> None:
        self.options: list[tuple[str, str | None]] = []
        self.operands: list[str] = []
        self.separator: int | None = None
        self.groups: list[str] = []

    def has(self, *names: str) -> bool:
        """Tells whether any of these options is given."""
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        """Returns all the values that are given to these options, in order."""
        return [value for name, value in self.options if name in names and value is not None]

    def value(self, *names: str) -> str | None:
        """Returns the last value given to any of these options, which is the one that counts, or else
        None.
        """
        values = self.values(*names)
        return values[-1] if values else None


def parse_arguments(
    args: list[str], kinds: dict[str, str], syntax: str = "gnu", stop_after: int | None = None
) -> Arguments:
    """Splits a program's arguments into options and operands.

    `kinds` says which options take a value, and one that it does not list is taken for a flag. Options may
    follow operands, until there are more than `stop_after` of those.
    """
    if syntax == "slash":
        return _parse_slashed(args)
    parsed = Arguments()
    options, operands = parsed.options, parsed.operands
    index = 0
    while index < len(args):
        arg = args[index]
        index += 1
        if not arg.startswith("-") or arg == "-":
            operands.append(arg)
            if stop_after is not None and len(operands) > stop_after:
                break
            continue
        if arg == "--":
            parsed.separator = len(operands)
            break
        if arg[1] == "-" or syntax in ("words", "compiler"):
            name, value = _long_option(arg, kinds, syntax)
        elif syntax == "exact" and arg[2:3] == "=" and arg[3:] and kinds.get(arg[:2]) != ATTACHED:
            # The parsers of Go, Rust and Python take `-o=file` and `-i=false`.
            name, value = arg[:2], arg[3:]
        else:
            name, value = _cluster(arg, kinds, options)
        if value is None and kinds.get(name) == VALUE and index < len(args):
            value = args[index]
            index += 1
        options.append((name, value))
    operands += args[index:]
    return parsed


def _parse_slashed(args: list[str]) -> Arguments:
    """Parses Windows's switches, such as `/s`, `/S/Q` and `/log:file`, and gives their names in small
    letters.

    Git Bash users double the slash.
    """
    parsed = Arguments()
    for arg in args:
        names, colon, value = arg.partition(":")
        switches = names.lower().lstrip("/").split("/")
        is_path = len(switches) > 1 and any(len(switch) != 1 for switch in switches)
        if arg.startswith("/") and not is_path and all(switches) and "." not in names:
            parsed.options += [(f"/{switch}", value if colon else None) for switch in switches]
        else:
            parsed.operands.append(arg)
    return parsed


def _long_option(arg: str, kinds: dict[str, str], syntax: str) -> tuple[str, str | None]:
    """Returns the declared name of a long option, and the value that is joined to it or else None.

    By the `syntax`, the name may be abbreviated, have one dash more or less, or be a compiler's `-Ipath`.
    """
    name, equals, value = arg.partition("=")
    if name not in kinds:
        if syntax == "gnu":
            # Where several of ours fit, the program either rejects the call or has them as synonyms.
            name = min((known for known in kinds if known.startswith(name)), key=len, default=name)
        elif syntax == "words":
            name = next((other for other in (name[1:], f"-{name}") if other in kinds), name)
        elif syntax == "compiler" and kinds.get(arg[:2], FLAG) != FLAG:
            return arg[:2], arg[2:]
    return name, value if equals else None


def _cluster(
    arg: str, kinds: dict[str, str], options: list[tuple[str, str | None]]
) -> tuple[str, str | None]:
    """Adds all but the last option of `-abc` to `options`, and returns the last, with its value or None."""
    if arg in kinds:
        return arg, None
    for position in range(1, len(arg) - 1):
        name = f"-{arg[position]}"
        if kinds.get(name, FLAG) != FLAG:
            return name, arg[position + 1 :]
        options.append((name, None))
    return f"-{arg[-1]}", None

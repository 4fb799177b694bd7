"""Works out the output of programs that change nothing, but whose output often becomes a path."""

from __future__ import annotations

from guard.analysis.paths import base_name, parent_folders
from guard.analysis.streams import Stream, one_line, some_lines
from guard.analysis.values import ANYTHING, BELOW, NAME, SECRET, UNKNOWN, has_anything, is_known
from guard.programs.printing import contents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_FIRST_FREE_PORT = 1024
_MAX_PORTS = 200


def echo(call: ProgramCall, _: Arguments) -> None:
    """Works out what `echo` prints. Text with a backslash has two readings, since shells differ."""
    args, letters = list(call.args), ""
    while args and len(args[0]) > 1 and args[0][0] == "-" and not args[0][1:].strip("neE"):
        letters += args.pop(0)
    text = " ".join(args) + ("" if "n" in letters else "\n")
    texts = [] if "e" in letters else [text]
    if "\\" in text or not texts:
        from grammar.bash.escapes import decode_escapes
        from guard.programs.formats import ECHO_OCTAL

        # zsh and dash decode escapes without being asked.
        texts.append(decode_escapes(text, octal=ECHO_OCTAL))
    call.stdout = Stream(tuple(dict.fromkeys(texts)))


def printf(call: ProgramCall, _: Arguments) -> None:
    """Works out what `printf` prints."""
    from guard.programs.formats import formatted

    call.stdout = Stream((formatted(call.analysis, call.args),))


def seq(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `seq` prints, if that may be a short range of ports or process ids.

    Of a loop's counter it is enough to know that it is a name.
    """
    words = arguments.operands
    if arguments.options or len(words) not in (2, 3):
        return
    if all(word.isdecimal() and len(word) < 10 and int(word) for word in words):
        first, last = int(words[0]), int(words[-1])
        numbers = range(first, last + 1, int(words[1]) if len(words) == 3 else 1)
        if first >= _FIRST_FREE_PORT and 0 < len(numbers) <= _MAX_PORTS:
            call.stdout = Stream(("".join(f"{number}\n" for number in numbers),))


def printenv(call: ProgramCall, arguments: Arguments) -> None:
    """Notes that `printenv` with no operand prints all variables, secret ones too."""
    if not arguments.operands:
        call.stdout = call.environment_text()


def pwd(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `pwd` prints, with links resolved for `-P`."""
    call.stdout = one_line(call.resolve(".") if arguments.has("-P") else [call.cwd])


def dirname(call: ProgramCall, arguments: Arguments) -> None:
    """Works out the folders that `dirname` prints."""
    _print_each(call, [parent_folders(call.analysis.site.paths.slashed(path)) for path in arguments.operands])


def basename(call: ProgramCall, arguments: Arguments) -> None:
    """Works out the names that `basename` prints, each without the given suffix."""
    paths, suffix = arguments.operands, arguments.value("-s", "--suffix")
    if suffix is None and not arguments.has("-a", "--multiple"):
        paths, suffix = paths[:1], "".join(paths[1:2])
    names = [base_name(call.analysis.site.paths.slashed(path)) for path in paths]
    _print_each(call, [(name.removesuffix(suffix or "") or name,) for name in names])


def realpath(call: ProgramCall, arguments: Arguments) -> None:
    """Works out the resolved paths that `realpath` prints, unless it is asked for relative ones."""
    if not arguments.has("--relative-to", "--relative-base"):
        _print_each(call, [tuple(call.resolve(path)) for path in arguments.operands])


def readlink(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `readlink` prints, if an option makes it act as `realpath`."""
    if any(name in ("-f", "-e", "-m") or name.startswith("--canon") for name, _ in arguments.options):
        realpath(call, arguments)


def date(call: ProgramCall, arguments: Arguments) -> None:
    """Works out the shape of what `date` prints: the plain text of its format, with unknown names in it."""
    from guard.programs.formats import date_text

    templates = [operand[1:] for operand in arguments.operands if operand.startswith("+")]
    call.stdout = one_line([date_text(templates[0]) if templates else NAME])


def translate(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `tr` prints, where it only changes separators or its output can hold no slash."""
    old, new = [*arguments.operands, "", ""][:2]
    lines = contents(call, []).lines()
    if not _without_separators(old + new):
        # Lines become fields or the other way round, which those who read them do not tell apart.
        joins = arguments.has("-d") and old != "\\r" and len(lines) > 1
        call.stdout = some_lines([UNKNOWN] if joins or (old == " " and new) else lines)
    elif "/" not in new and "." not in new:
        drops_slashes = ("/" in old) != arguments.has("-c", "-C")
        if drops_slashes or not any("/" in line or BELOW in line or has_anything(line) for line in lines):
            call.stdout = some_lines([NAME])


def cut(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `cut` prints. Only whole fields are followed, and no ranges of characters."""
    delimiter = arguments.value("-d", "--delimiter") or "\t"
    field = arguments.value("-f", "--fields") or ""
    lines = contents(call, arguments.operands).lines()
    if arguments.has("-f", "--fields"):
        call.stdout = some_lines(field_of(line, delimiter, field) for line in lines)
    else:
        call.stdout = some_lines(line if line in (NAME, BELOW) else UNKNOWN for line in lines)


def field_of(line: str, delimiter: str | None, field: str) -> str:
    """Returns field number `field` of a line, or a mark for unknown text if that cannot be told.

    The line is split at blanks if there is no delimiter.
    """
    # One field of a secret file is a name, or a token that is taken out to be used.
    line = line.replace(SECRET, "")
    fields = line.split(delimiter) or [""]
    if field == "1" or (is_known(line) and field.isascii() and field.isdigit() and len(field) < 9):
        return "".join(fields[int(field) - 1 : int(field)]) if len(fields) > 1 or not delimiter else line
    if line == NAME or (line == BELOW and field):
        return line
    return line[0] if line.startswith(ANYTHING) else UNKNOWN


def _without_separators(characters: str) -> str:
    """Returns a set of characters of `tr` without those that part lines or words."""
    for escape in ("\\n", "\\000", "\\0", "\\r", "\\t", " ", "\n"):
        characters = characters.replace(escape, "")
    return characters


def _print_each(call: ProgramCall, results: list[tuple[str, ...]]) -> None:
    """Sets the call's output to a line for each result.

    A result has all the values that its line may have.
    """
    if len(results) == 1 and results[0]:
        call.stdout = one_line(results[0])
    elif results:
        call.stdout = some_lines(line for lines in results for line in lines)

"""Works out the text that the formats of `printf` and `date` give."""

from __future__ import annotations

import re

from grammar.bash.escapes import decode_escapes
from guard.analysis.changes import Analysis
from guard.analysis.values import NAME, UNKNOWN, as_typed, has_anything, is_known

ECHO_OCTAL = "0[0-7]{0,3}"
_CONVERSION = re.compile(r"%([-+ #0-9.*']*)(\([^)]*\))?[hlL]*(.)", re.DOTALL)


def formatted(analysis: Analysis, args: list[str]) -> str:
    """Returns what `printf` prints for these arguments. The format is used again while any are left."""
    if args[:1] == ["--"]:
        args = args[1:]
    template, *pending = args or [""]
    pending.reverse()
    pieces = _CONVERSION.split(as_typed(template))
    printed = []
    while True:
        before = len(pending)
        analysis.spend(len(pieces) + len(template) // 1000)
        # Each plain text is followed by the three groups of a conversion.
        for index in range(0, len(pieces), 4):
            printed.append(decode_escapes(pieces[index]))
            if index + 1 < len(pieces):
                flags, time, letter = pieces[index + 1 : index + 4]
                printed.append(_converted(flags, time, letter, pending))
        if not pending or len(pending) == before:
            return "".join(printed)


def date_text(template: str) -> str:
    """Returns the text of a `strftime` format, with a mark for an unknown name in place of each field."""
    template = re.sub(r"%[Dx]", f"{NAME}/{NAME}/{NAME}", template)
    return re.sub(r"(?:%[-_0^#:0-9]*[A-Za-z])+", NAME, template)


def _converted(flags: str, time: str | None, letter: str, pending: list[str]) -> str:
    """Returns the text of one conversion of `printf`, and takes its arguments off the end of `pending`.

    `time` is the bracketed format of `%(...)T`. What is not worked out becomes a mark for unknown text.
    """
    if letter == "%":
        return "%"
    del pending[len(pending) - min(flags.count("*"), len(pending)) :]
    value = pending.pop() if pending else ""
    if time is not None:
        return date_text(time[1:-1])
    if letter not in "sbqc":
        return value if letter in "di" and not flags and value.isdigit() and value[0] != "0" else NAME
    if flags or letter == "c":
        return UNKNOWN if "/" in value or has_anything(value) else NAME
    if letter == "q" and is_known(value):
        from shlex import quote

        return quote(value)
    return decode_escapes(value, octal=f"{ECHO_OCTAL}|[0-7]{{1,3}}") if letter == "b" else value

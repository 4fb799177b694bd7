"""Tests the conditions of a model's `when` that ask for more than an option's presence."""

from __future__ import annotations

from fnmatch import fnmatchcase

from guard.analysis.call import ProgramCall
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import as_typed, is_known
from guard.programs.options import Arguments


def conditions_that_hold(call: ProgramCall, conditions: list[str], arguments: Arguments) -> set[str]:
    """Returns those conditions of a model's `when` that are true of this call."""
    return {condition for condition in conditions if _holds(call, condition, arguments)}


def _holds(call: ProgramCall, condition: str, arguments: Arguments) -> bool:
    """Tells whether one condition of a model, `NAME` or `NAME=PATTERN`, is true of the call.

    A few names have a test of their own. Any other names arguments, of which one must match the pattern.
    """
    name, _, pattern = condition.partition("=")
    if name == "input":
        return call.stdin.texts != INHERITED_TEXT.texts and any(call.stdin.texts)
    if name == "written":
        return any(call.read(path) is not INHERITED_TEXT for path in arguments.operands)
    if name == "unknown":
        return not all(map(is_known, _values(pattern, arguments)))
    if name == "npm":
        from guard.programs.versions import major_version

        package, _, major = pattern.rpartition("@")
        return major_version(call, package) == major
    if name == "public":
        from guard.programs.policies import is_public

        return any(is_public(call, value) for value in _values(pattern, arguments))
    return any(fnmatchcase(as_typed(value).lower(), pattern.lower()) for value in _values(name, arguments))


def _values(source: str, arguments: Arguments) -> list[str]:
    """Returns the arguments that a condition names: operands, groups of subcommands or an option's values."""
    if source == "operand":
        return arguments.operands
    if source == "last":
        return arguments.operands[-1:]
    if source == "group":
        return arguments.groups
    return arguments.values(source)

"""Gives a script file's `argparse` its arguments, by building the same parser with the real module."""

from __future__ import annotations

from guard.analysis.values import ANYTHING, is_known
from guard.inline.objects import (
    LIBRARY,
    LOST,
    PATH,
    Given,
    GivenNumber,
    Items,
    Value,
    either,
    row,
    texts,
    texts_of_kind,
    things,
)
from guard.inline.python.scopes import ParsedArguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.inline.python.expressions import PythonEvaluator

_ACTIONS = ("store", "store_true", "store_false", "store_const", "append", "extend", "count")
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")
_FAULTS = (ValueError, TypeError, AttributeError, KeyError, IndexError)


class ArgumentParser:
    """This stands for a script's `argparse` parser, or for its set of subcommands.

    The values of the script's own code pass through the real parser as tuples. `faults` is shared with its
    subcommands. Once it has one, the arguments are not known.
    """

    __slots__ = ("_real", "_faults")

    def __init__(self, real: Any = None, faults: list[object] | None = None) -> None:
        self._real = real or _quiet_parser()
        self._faults = [] if faults is None else faults

    def call(self, evaluator: PythonEvaluator, method: str, arguments: Items) -> Value:
        """Follows a method that the script calls on its parser, and returns its value.

        After any call that cannot be repeated on the real parser, all parsed arguments are unknown.
        """
        from argparse import ArgumentError

        evaluator.process.call.analysis.spend(30)
        try:
            if method in ("parse_args", "parse_known_args", "parse_intermixed_args"):
                parsed = LOST if self._faults else self._parsed(evaluator, arguments)
                return row(parsed, LOST) if method == "parse_known_args" else parsed
            return self._declare(method, arguments)
        except (ArgumentError, *_FAULTS) as error:
            self._faults.append(error)
            return LOST

    def _declare(self, method: str, arguments: Items) -> Value:
        """Repeats a call such as `add_argument` on the real parser, and returns the parser that it gives, if
        any.
        """
        names = [_plain(value) for value in arguments.values] if method.startswith("add_") else []
        if method == "add_argument":
            self._real.add_argument(*names, **_settings(arguments.named))
        elif method == "add_subparsers":
            destination = {key: _plain(value) for key, value in arguments.named.items() if key == "dest"}
            return (ArgumentParser(self._real.add_subparsers(**destination), self._faults),)
        elif method == "add_parser":
            aliases = [item for items in arguments.get(None, "aliases") for item in _listed(items)]
            return (ArgumentParser(self._real.add_parser(*names, aliases=aliases), self._faults),)
        elif method == "set_defaults":
            self._real.set_defaults(**arguments.named)
        return (self,) if method in _GROUPS else LOST

    def _parsed(self, evaluator: PythonEvaluator, arguments: Items) -> Value:
        """Returns what `parse_args` makes of the script's arguments. It is unknown if one of them is."""
        given = arguments.get(0, "args")
        words = _listed(given[0]) if any(given) and len(given) == 1 else evaluator.process.argv[1:]
        if any(word.startswith(ANYTHING) for word in words) or (any(given) and len(given) > 1):
            return LOST
        parsed, rest = self._real.parse_known_args(words)
        if any(word.startswith("-") for word in rest):
            return LOST
        return (ParsedArguments(None, {name: _as_value(item) for name, item in vars(parsed).items()}),)


def _quiet_parser() -> Any:
    """Returns a real parser that raises ValueError on an error, and neither prints nor exits."""
    import argparse

    class QuietParser(argparse.ArgumentParser):
        def __init__(self, **_: Any) -> None:
            super().__init__(prog="script", add_help=False)

        def error(self, message: str) -> Any:
            raise ValueError(message)

    return QuietParser()


def _settings(named: dict[str, Value]) -> dict[str, Any]:
    """Returns the keywords for the real `add_argument`, from those that the script gives.

    It raises ValueError if they are not spelled out, or if the action is the script's own.
    """
    settings: dict[str, Any] = {key: _plain(named[key]) for key in ("dest", "nargs") if key in named}
    action = named.get("action", ("store",))
    if texts_of_kind(action, LIBRARY) == ("argparse.BooleanOptionalAction",):
        from argparse import BooleanOptionalAction

        return settings | {"action": BooleanOptionalAction, "default": named.get("default")}
    if (name := _plain(action)) not in _ACTIONS:
        if name not in ("version", "help"):
            raise ValueError("an action of the script's own")
        return {"action": "store_const", "const": LOST}
    keys = ("const",) if name in ("append", "extend", "count") else ("const", "default")
    settings |= {"action": name} | {key: named[key] for key in keys if key in named}
    if "type" in named and (kinds := texts_of_kind(named["type"], LIBRARY)) != ("str",):
        is_path = kinds == ("pathlib.Path",)
        settings["type"] = lambda text: things(PATH, [text]) if is_path else LOST
        if is_path and None not in settings.get("default", (None,)):
            settings["default"] = things(PATH, texts(settings["default"]))
    return settings


def _plain(value: Value) -> Any:
    """Returns the one known text or number that a value is, and raises ValueError if it is anything else."""
    if texts_of_kind(value, LIBRARY) == ("argparse.REMAINDER",):
        return "..."
    if len(value) != 1 or not isinstance(value[0], str | int) or not is_known(str(value[0])):
        raise ValueError("not spelled out")
    return value[0]


def _listed(items: object) -> list[str]:
    """Returns the known items of a list, and raises ValueError if it is no such list."""
    if not isinstance(items, Items) or not items.ordered:
        raise ValueError("no known list")
    return [_plain(value) for value in items.values]


def _as_value(parsed: object) -> Value:
    """Turns what the real parser gives for one argument into a value of the analysis."""
    if isinstance(parsed, tuple):
        return either([parsed])
    if isinstance(parsed, list):
        return row(*map(_as_value, parsed))
    if isinstance(parsed, str):
        return (Given(parsed) if is_known(parsed) else parsed,)
    return (GivenNumber(parsed) if isinstance(parsed, int) else None,)

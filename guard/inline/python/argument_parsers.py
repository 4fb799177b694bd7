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

    from guard.inline.python.expressions import Evaluator

_ACTIONS = ("store", "store_true", "store_false", "store_const", "append", "extend", "count")
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")
_FAULTS = (ValueError, TypeError, AttributeError, KeyError, IndexError)


class ArgumentParser:
    """A parser, or its set of subcommands. The values of the script's own code pass through it as tuples.

    `faults` is shared with its subcommands. Once it has one, the arguments are not known.
    """

    __slots__ = ("_real", "_faults")

    def __init__(self, real: Any = None, faults: list[object] | None = None) -> None:
        self._real = real or _quiet_parser()
        self._faults = [] if faults is None else faults

    def call(self, evaluator: Evaluator, method: str, arguments: Items) -> Value:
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
        names = [_plain(value) for value in arguments.values] if method.startswith("add_") else []
        if method == "add_argument":
            self._real.add_argument(*names, **_settings(arguments.named))
        elif method == "add_subparsers":
            destination = {key: _plain(value) for key, value in arguments.named.items() if key == "dest"}
            return (ArgumentParser(self._real.add_subparsers(**destination), self._faults),)
        elif method == "add_parser":
            aliases = [each for items in arguments.get(None, "aliases") for each in _listed(items)]
            return (ArgumentParser(self._real.add_parser(*names, aliases=aliases), self._faults),)
        elif method == "set_defaults":
            self._real.set_defaults(**arguments.named)
        return (self,) if method in _GROUPS else LOST

    def _parsed(self, evaluator: Evaluator, arguments: Items) -> Value:
        given = arguments.get(0, "args")
        words = _listed(given[0]) if any(given) and len(given) == 1 else evaluator.process.argv[1:]
        if any(word.startswith(ANYTHING) for word in words) or (any(given) and len(given) > 1):
            return LOST
        parsed, rest = self._real.parse_known_args(words)
        if any(word.startswith("-") for word in rest):
            return LOST
        return (ParsedArguments(None, {name: _as_value(each) for name, each in vars(parsed).items()}),)


def _quiet_parser() -> Any:
    import argparse

    class QuietParser(argparse.ArgumentParser):
        def __init__(self, **_: Any) -> None:
            super().__init__(prog="script", add_help=False)

        def error(self, message: str) -> Any:
            raise ValueError(message)

    return QuietParser()


def _settings(named: dict[str, Value]) -> dict[str, Any]:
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
    if texts_of_kind(value, LIBRARY) == ("argparse.REMAINDER",):
        return "..."
    if len(value) != 1 or not isinstance(value[0], str | int) or not is_known(str(value[0])):
        raise ValueError("not spelled out")
    return value[0]


def _listed(items: object) -> list[str]:
    if not isinstance(items, Items) or not items.ordered:
        raise ValueError("no known list")
    return [_plain(value) for value in items.values]


def _as_value(parsed: object) -> Value:
    if isinstance(parsed, tuple):
        return either([parsed])
    if isinstance(parsed, list):
        return row(*map(_as_value, parsed))
    if isinstance(parsed, str):
        return (Given(parsed) if is_known(parsed) else parsed,)
    return (GivenNumber(parsed) if isinstance(parsed, int) else None,)

"""Follows the attributes and methods of paths, open files, databases and unknown objects."""

from __future__ import annotations

from guard.analysis.paths import child
from guard.analysis.values import BELOW, COMPUTED, NAME
from guard.inline.objects import (
    DATABASE,
    FILE,
    LOST,
    OUTPUT,
    PARENTS,
    PATH,
    TEMP_FOLDER,
    Items,
    Thing,
    Value,
    combine,
    paths_in,
    row,
    some,
    texts,
    texts_of_kind,
    things,
)
from guard.inline.places import PathFunctions
from guard.inline.python import containers, library, strings
from guard.inline.python.calls import PythonCall, act_by_method_name, walk
from guard.inline.python.harmless import is_harmless_call

_MAX_PARENTS = 32


def attribute_of(places: PathFunctions, thing: Thing, name: str) -> Value | None:
    """Returns an attribute of a path, an open file or a program's output, or None if it is not followed."""
    path = thing.text
    if thing.kind == OUTPUT:
        return (path,) if name in ("stdout", "text", "content") else None
    if thing.kind in (FILE, TEMP_FOLDER):
        if name == "buffer":
            return (thing,)
        return (path,) if name == "name" else None
    if thing.kind != PATH:
        return None
    if name in ("name", "stem", "suffix"):
        return (getattr(places, name)(path),)
    if name == "parent":
        return things(PATH, [places.parent(path)])
    if name == "parents":
        # They are no list, since a loop over them is a search that stops at one which is not known.
        return things(PARENTS, [path])
    # The entries of `os.scandir` are taken for paths.
    return (path,) if name == "path" else None


def ancestor(places: PathFunctions, path: str, level: object) -> Value:
    """Returns the value of `path.parents[level]`, which is unknown unless the level is a small known
    number.
    """
    if not isinstance(level, int) or not 0 <= level < _MAX_PARENTS:
        return LOST
    for _ in range(level + 1):
        path = places.parent(path)
    return things(PATH, [path])


def call_method(invocation: PythonCall, receiver: object, method: str) -> Value:
    """Follows a method call on one possible receiver, and returns its value.

    A method that is neither followed nor harmless makes the code opaque, and is judged by its name alone.
    """
    process, arguments = invocation.evaluator.process, invocation.arguments
    result = None
    if isinstance(receiver, Thing):
        if receiver.kind == PATH:
            result = _call_path_method(invocation, receiver.text, method)
        elif receiver.kind == DATABASE:
            result = _call_database_method(invocation, receiver, method)
        elif receiver.kind == FILE:
            result = _call_file_method(invocation, receiver.text, method)
        elif receiver.kind == OUTPUT and method in ("read", "communicate"):
            result = (receiver.text,) if method == "read" else row((receiver.text,), LOST)
        if result is not None:
            return result
    invocation.call_back()
    count = len(arguments.values) + len(arguments.named)
    if not is_harmless_call(method, count):
        process.mark_opaque()
        process.offer_to_web_client(method, arguments)
        act_by_method_name(invocation, method)
    if isinstance(receiver, str):
        process.call.analysis.spend(len(receiver) // 200)
        result = strings.call_method(receiver, method, arguments)
    elif isinstance(receiver, Items):
        result = containers.call_method(process, receiver, method, arguments)
    if result is None and method == "write" and not isinstance(receiver, Thing):
        _write_to_what(invocation)
    return result or (library.RESULTS.get(method, COMPUTED),)


def _write_to_what(invocation: PythonCall) -> None:
    """Records `write` on an unknown object as a write to a file, if its argument looks like a path.

    Mostly it takes text, but for an XML tree it takes the path to write to.
    """
    process = invocation.acting()
    process.mark_opaque()
    process.play("write", texts_of_kind(invocation.arguments.get(0), PATH))
    has_options = not {"encoding", "xml_declaration", "pretty_print"}.isdisjoint(invocation.arguments.named)
    names = (
        path for path in invocation.paths(0) if path.endswith((".xml", ".svg", ".pdf")) and " " not in path
    )
    process.play("write", invocation.paths(0) if has_options else tuple(names))


def _call_path_method(invocation: PythonCall, path: str, method: str) -> Value | None:
    """Follows a method of `pathlib.Path` on this path, and returns its value, or None if it is not
    followed.
    """
    process, arguments = invocation.evaluator.process, invocation.arguments
    places = process.places
    receiver = (path,)
    first = invocation.paths(0) or LOST
    if method in library.PATH_METHODS:
        if method == "open":
            invocation.require_literal(0, "mode")
        invocation.acting().act(
            library.PATH_METHODS[method], Items([receiver, *arguments.values], arguments.named)
        )
        if method == "open":
            return things(FILE, receiver)
        if method == "iterdir":
            return some(things(PATH, [child(path, NAME)]))
        if method == "walk":
            return walk(receiver, PATH)
        return process.content(path) if method.startswith("read") else LOST
    if method in ("glob", "rglob"):
        start = child(path, BELOW) if method == "rglob" else path
        invocation.acting().play("read", receiver)
        return some(things(PATH, combine(lambda pattern: child(start, places.matches(pattern)), first)))
    if method in ("as_posix", "__str__", "__fspath__"):
        return receiver
    if method in ("resolve", "absolute"):
        return things(PATH, places.absolute(receiver))
    if method == "expanduser":
        return things(PATH, places.expand_user(receiver))
    if method == "joinpath":
        return things(PATH, combine(places.join, receiver, *map(paths_in, arguments.values)))
    if method == "relative_to":
        return things(PATH, combine(places.relative, receiver, first))
    if method == "with_suffix":
        return things(PATH, [places.without_suffix(path) + suffix for suffix in first])
    if method in ("with_name", "with_stem"):
        suffix = places.suffix(path) if method == "with_stem" else ""
        return things(PATH, [child(places.parent(path), name + suffix) for name in first])
    return None


def _call_file_method(invocation: PythonCall, path: str, method: str) -> Value | None:
    """Follows reading from an open file or extracting an open archive. Any other method gives None."""
    process = invocation.evaluator.process
    if method == "read":
        return process.content(path)
    if method in ("readline", "readlines"):
        lines = containers.lines_of(process.content(path))
        return lines if method == "readline" else some(lines)
    if method in ("extract", "extractall"):
        invocation.acting().act(
            "text tree:path=." if method == "extract" else "tree:path=.", invocation.arguments
        )
        return LOST
    return None


def _call_database_method(invocation: PythonCall, database: Thing, method: str) -> Value | None:
    """Follows a statement, a backup or a cursor of a database connection. Any other method gives None."""
    arguments = invocation.arguments
    if method in ("execute", "executemany", "executescript", "sql"):
        invocation.acting().query(database.text, texts(arguments.get(0)))
        return LOST
    if method == "backup":
        targets = texts_of_kind(arguments.get(0, "target"), DATABASE)
        invocation.acting().play("write", tuple(path for path in targets if path != ":memory:"))
        return LOST
    return (database,) if method == "cursor" else None

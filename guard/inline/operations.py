"""Follows the library functions of JavaScript, Perl, Ruby and PHP that a signature cannot describe.

Each language's table names these operations. All take the process and the arguments, and return the call's
value.
"""

from __future__ import annotations

from collections.abc import Callable

from guard.analysis.paths import child
from guard.analysis.values import COMPUTED, NAME, SECRET, Values
from guard.inline.objects import (
    DATABASE,
    LOST,
    PATH,
    Items,
    Value,
    combine,
    either,
    members_of,
    paths_in,
    row,
    some,
    texts,
    things,
)
from guard.inline.process import InlineProcess


def perform(process: InlineProcess, entry: str, arguments: Items) -> Value:
    """Follows a library call as its table's `entry` says, and returns the call's value.

    `entry` is `=OPERATION`, or a signature for `InlineProcess.act`.
    """
    if entry.startswith("="):
        return _OPERATIONS[entry[1:]](process, arguments) or LOST
    if entry == "delete" and _setting(arguments, "recursive"):
        entry = "delete-tree"
    process.act(entry, arguments, many=True)
    return LOST


def _setting(arguments: Items, *names: str) -> Value:
    """Returns the value of a keyword argument, or of an entry in an object of options, with any of these
    names.
    """
    holders = [
        arguments,
        *(option for value in arguments.values for option in value if isinstance(option, Items)),
    ]
    return either(holder.named.get(name, ()) for holder in holders for name in names)


def _first(arguments: Items) -> Values:
    """Returns the paths that the first argument may name."""
    return paths_in(arguments.get(0))


def _words(values: list[Value]) -> list[Values]:
    """Returns the possible texts of each argument, with lists spread out and without objects of options."""
    words: list[Values] = []
    for value in values:
        first = value[0] if value else None
        words += map(texts, first.values) if isinstance(first, Items) else [texts(value)]
    return words


def _resolve(process: InlineProcess, arguments: Items) -> Value:
    """Returns the absolute path of all the arguments joined, as `path.resolve` does."""
    return process.places.absolute(combine(process.places.join, *_words(arguments.values)))


def _expand(process: InlineProcess, arguments: Items) -> Value:
    """Returns what Ruby's `File.expand_path` gives: the first argument, with `~` expanded, from the
    second.
    """
    places = process.places
    base = places.expand_user(paths_in(arguments.get(1)) or ("",))
    return places.absolute(combine(places.join, base, places.expand_user(_first(arguments))))


def _glob(process: InlineProcess, arguments: Items) -> Value:
    """Records the reading of what a glob matches, and returns a list of those paths."""
    patterns = paths_in(either(members_of(arguments.get(0))))
    matched = combine(process.places.matches, patterns)
    process.play(
        "read", combine(process.places.join, paths_in(_setting(arguments, "cwd", "base")) or ("",), matched)
    )
    return some(matched or LOST)


def _shell_glob(process: InlineProcess, arguments: Items) -> Value:
    """Follows a glob as Perl's is written, where blanks part several patterns and `~` is expanded."""
    patterns = tuple(word for text in _first(arguments) for word in text.split()[:32])
    return _glob(process, Items([process.places.expand_user(patterns)]))


def _read(process: InlineProcess, arguments: Items) -> Value:
    """Records that a file is read. Its text is not followed, except that it may be a secret file's."""
    process.play("read", _first(arguments))
    is_secret = any(SECRET in text for path in _first(arguments) for text in process.content(path))
    return (COMPUTED + SECRET,) if is_secret else LOST


def _list_folder(process: InlineProcess, arguments: Items) -> Value:
    """Records that a folder is read, and returns a list of unknown names."""
    process.play("read", _first(arguments))
    return some((NAME,))


def _list_paths(process: InlineProcess, arguments: Items) -> Value:
    """Records that a folder is read, and returns a list of path objects for unknown names in it."""
    process.play("read", _first(arguments))
    return some(things(PATH, combine(child, _first(arguments), (NAME,))) or LOST)


def _temporary_folder(process: InlineProcess, arguments: Items) -> Value:
    """Records a new folder with a random name, in the given folder or in the temp folder.

    Returns its path.
    """
    folders = paths_in(_setting(arguments, "DIR", "dir") or arguments.get(1))
    return process.make_temporary(process.in_temp(folders, ()), (), folder=True)


def _temporary_file(process: InlineProcess, arguments: Items) -> Value:
    """Records a new file with a random name, in the given folder or in the temp folder. Returns its path."""
    folders = paths_in(_setting(arguments, "DIR", "dir") or arguments.get(1))
    return process.make_temporary(process.in_temp(folders, ()), (), folder=False)


def _write_to_setting(process: InlineProcess, arguments: Items) -> Value:
    """Records a write to the file that the option `path` names, as for a browser's screenshot."""
    process.play("write", paths_in(_setting(arguments, "path")))
    return LOST


def _database(process: InlineProcess, arguments: Items) -> Value:
    """Records that a database file is opened, and returns the connection to it."""
    process.connect(_first(arguments))
    return things(DATABASE, _first(arguments))


def _run(process: InlineProcess, words: list[Values], arguments: Items, *, in_shell: bool) -> Value:
    """Follows a command, with the folder and the input that the call's options give. Returns its output."""
    folders = paths_in(_setting(arguments, "cwd", "chdir"))
    stdin = texts(_setting(arguments, "input", "stdin_data"))
    if not in_shell:
        return process.start(words, folders, stdin)
    return process.start_shell(combine(lambda *parts: " ".join(parts), *words), folders, stdin)


def _system(process: InlineProcess, arguments: Items) -> Value:
    """Follows Perl's or Ruby's `system`, where one argument is shell code and several are a command's
    words.
    """
    words = _words(arguments.values)
    return _run(process, words, arguments, in_shell=len(words) == 1)


def _spawn(process: InlineProcess, arguments: Items) -> Value:
    """Follows a command that is given as a program and a list of arguments, as to Node's `spawn`."""
    words = _words(arguments.values[:2] or [LOST]) + _words([_setting(arguments, "cmd", "args") or row()])
    return _run(process, words, arguments, in_shell=any(_setting(arguments, "shell")))


_OPERATIONS: dict[str, Callable[[InlineProcess, Items], Value]] = {
    "same": lambda _, arguments: arguments.get(0),
    "text": lambda _, arguments: texts(arguments.get(0)),
    "trim": lambda _, arguments: combine(str.strip, texts(arguments.get(0))),
    "path": lambda process, arguments: things(PATH, combine(process.places.join, *_words(arguments.values))),
    "chain": lambda process, arguments: combine(process.places.chain, *_words(arguments.values)),
    "resolve": _resolve,
    "expand": _expand,
    "parent": lambda process, arguments: combine(process.places.parent, _first(arguments)),
    "name": lambda process, arguments: combine(process.places.name, _first(arguments)),
    "home": lambda process, _: process.places.home(),
    "temp": lambda process, _: process.places.temp(),
    "cwd": lambda process, _: process.call.state.cwds,
    "variable": lambda process, arguments: either(map(process.places.environment, _first(arguments))),
    "glob": _glob,
    "shell-glob": _shell_glob,
    "read": _read,
    "list": _list_folder,
    "list-paths": _list_paths,
    "random-folder": lambda process, arguments: process.make_temporary(_first(arguments), (), folder=True),
    "temporary-folder": _temporary_folder,
    "temporary-file": _temporary_file,
    "temporary-file-in": lambda process, arguments: _temporary_file(process, Items([(), arguments.get(0)])),
    "temporary-pair": lambda process, arguments: row(LOST, _temporary_file(process, arguments)),
    "write-to-setting": _write_to_setting,
    "database": _database,
    "shell": lambda process, arguments: _run(process, [_first(arguments) or LOST], arguments, in_shell=True),
    "system": _system,
    "spawn": _spawn,
}

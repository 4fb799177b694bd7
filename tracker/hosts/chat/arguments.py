"""Splits what follows a command's name. Quotes group words, and nothing is run or expanded but `~`."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.checkpoints import Project, paths_in, timeline


class Arguments(NamedTuple):
    words: list[str]
    options: set[str]


def read_arguments(text: str, usage: str, project: Project, here: str) -> Arguments:
    """The options that it takes are those in the `usage`."""
    if "\0" in text:
        raise RingfenceError("The arguments have a null character.")
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise RingfenceError(f"The arguments cannot be read: {str(error).lower()}.") from None
    end = words.index("--") if "--" in words else len(words)
    options = [word for word in words[:end] if word.startswith("-")]
    for option in options:
        if option not in re.findall(r"--[a-z-]+", usage):
            is_help = option in ("-h", "--help")
            raise RingfenceError(f"There is no option {option} here. " * (not is_help) + f"It takes {usage}")
    names = [word for word in words[:end] if word not in options] + words[end + 1 :]
    return Arguments([_unmarked(name, project, here) for name in names], set(options))


def _unmarked(name: str, project: Project, here: str) -> str:
    """A host's completion of file names puts an @ in front. A folder such as @types has one of its own."""
    if name.startswith("@") and not timeline(project, paths_in(project, [name], here)):
        name = name[1:]
    return os.path.expanduser(name)

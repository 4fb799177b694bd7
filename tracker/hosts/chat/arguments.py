"""Splits what follows a command's name. Quotes group words, and nothing is run or expanded but `~`."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from grammar.errors import RingfenceError
from tracker.checkpoints import Project, paths_in, timeline


class ChatArguments(NamedTuple):
    """These are the arguments of a chat command: the options, and the other words in their order."""

    words: list[str]
    options: set[str]


def read_arguments(text: str, usage: str, project: Project, here: str) -> ChatArguments:
    """Splits the text after a chat command into its words and its options, as a shell would.

    It takes only the options that `usage` names, and raises a RingfenceError for any other. Paths are
    relative to the folder `here`.
    """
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
    known_options = re.findall(r"--[a-z-]+", usage)
    for option in options:
        if option in ("-h", "--help"):
            raise RingfenceError(f"It takes {usage}")
        if option not in known_options:
            raise RingfenceError(f"There is no option {option} here. It takes {usage}")
    names = [word for word in words[:end] if word not in options] + words[end + 1 :]
    return ChatArguments([_unmarked(name, project, here) for name in names], set(options))


def _unmarked(name: str, project: Project, here: str) -> str:
    """Returns a typed path with `~` expanded, and without the @ that a host's completion puts in front.

    The @ stays if the log knows a path that really starts with it, such as @types.
    """
    if name.startswith("@") and not timeline(project, paths_in(project, [name], here)):
        name = name[1:]
    return os.path.expanduser(name)

"""Reads what a Dockerfile gives the programs in its containers."""

from __future__ import annotations

import posixpath
import re
import shlex
from typing import NamedTuple

from guard.analysis.values import UNKNOWN
from guard.databases.found import UnclearError

# These hold only a system or a language. Any other image may have a database's address built in.
_PLAIN_IMAGE = (
    r"(?:docker\.io/)?(?:library/)?(?:python|node|ruby|php|golang|rust|ubuntu|debian|alpine|oven/bun)"
    r"(?:[:@].*)?"
)


class Image(NamedTuple):
    """An image is what a container gives its programs.

    A variable or a working folder that is not known has the mark for that.
    """

    variables: dict[str, str]
    folder: str
    has_entrypoint: bool
    # Whether it is known to set no other variable that could choose a database.
    is_plain: bool


def image_named(name: str) -> Image:
    """Returns what is known of a container image from its name alone, which is only whether it is a plain
    one.
    """
    return Image({}, UNKNOWN, has_entrypoint=False, is_plain=bool(re.fullmatch(_PLAIN_IMAGE, name)))


def image_built_from(dockerfile: str, target: str) -> Image:
    """Returns the image that a Dockerfile's text builds, for the stage that is named `target`, or else the
    last.
    """
    stages: list[tuple[str, list[tuple[str, str]]]] = []
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"(?m)^[ \t]*#.*\n?", "", dockerfile))
    for word, rest in re.findall(r"(?m)^[ \t]*(\w+)[ \t]+(.*\S)", text):
        start = re.fullmatch(r"(?i)(?:--\S+\s+)*(\S+)(?:\s+as\s+(\S+))?", rest)
        if word.upper() == "FROM" and start:
            inherited = dict(stages).get(start[1].lower(), [("FROM", start[1])])
            stages.append(((start[2] or "").lower(), list(inherited)))
        elif stages:
            stages[-1][1].append((word.upper(), rest))
    chosen = [steps for name, steps in stages if not target or name == target.lower()]
    if not chosen:
        raise UnclearError
    (_, base), *steps = chosen[-1]
    variables, folder, has_entrypoint, is_plain = image_named(base)
    for word, rest in steps:
        if word == "ENV":
            variables |= _variables_set_by(rest)
        elif word == "WORKDIR":
            folder = posixpath.join(folder, _literal(rest.strip("\"'")))
        elif word == "ENTRYPOINT":
            has_entrypoint = True
    return Image(variables, folder, has_entrypoint, is_plain)


def _variables_set_by(text: str) -> dict[str, str]:
    """Returns the variables that a Dockerfile's `ENV` sets.

    `text` follows that word, as `A=1 B=2` or as `A 1`.
    """
    first, *others = shlex.split(text)
    if "=" not in first:
        return {first: _literal(" ".join(others))}
    pairs = [word.partition("=") for word in (first, *others)]
    return {name: _literal(value) for name, _, value in pairs}


def _literal(text: str) -> str:
    """Returns a Dockerfile's value, or the mark for unknown text if it has a reference, which may be to an
    argument of the build.
    """
    return UNKNOWN if "$" in text else text

"""Writes and reads the Markdown of a park: eight sections, from which any text comes back as it went in.

A line of text that would pass for a section's heading gets a backslash, and the later lines of a list's entry
are indented. Nothing else is special, so a fence that is left open cannot swallow a section.
"""

from __future__ import annotations

import re

from tracker.parks.handoff import SECTIONS, Contents, Handoff

_NAMES = "|".join(section.heading for section in SECTIONS)
_HEADING = re.compile(rf"^#{{1,3}} ({_NAMES})[ \t]*$", re.M | re.I | re.A)
_TO_ESCAPE = re.compile(rf"^(?=\\*#{{1,3}} (?:{_NAMES})[ \t]*$)", re.M | re.I | re.A)
_ESCAPE = re.compile(rf"^\\(?=\\*#{{1,3}} (?:{_NAMES})[ \t]*$)", re.M | re.I | re.A)
_MARKER = re.compile(r"(?:[-*+]|\d+[.)]) ")
_EMPTY = "None."


def written(handoff: Handoff, *, escaped: bool = True) -> str:
    """Returns a handoff as Markdown, with a heading for each section.

    If `escaped`, no line of its text can pass for a heading or for a new entry of a list.
    """
    parts = [f"# Park: {' '.join(handoff.title.split())}"]
    for section in SECTIONS:
        content = handoff.contents[section.key]
        if isinstance(content, str):
            text = _TO_ESCAPE.sub(r"\\", content) if escaped else content
        else:
            text = "\n".join("- " + (item.replace("\n", "\n  ") if escaped else item) for item in content)
        parts += [f"## {section.heading}", text or _EMPTY]
    return "\n" + "\n\n".join(parts) + "\n"


def contents_of(body: str) -> Contents:
    """Returns the text or the list of each section in a park's Markdown.

    A section that is missing is empty, and one whose heading comes twice has the text of both.
    """
    pieces = _HEADING.split(body)
    texts: dict[str, list[str]] = {}
    for heading, text in zip(pieces[1::2], pieces[2::2], strict=True):
        inner = text.removeprefix("\n").removeprefix("\n").removesuffix("\n").removesuffix("\n")
        texts.setdefault(heading.lower(), []).append(inner)
    contents: Contents = {}
    for section in SECTIONS:
        text = "\n\n".join(texts.get(section.heading.lower(), ()))
        contents[section.key] = _entries(text) if section.is_list else _ESCAPE.sub("", text)
    return contents


def readable(title: str, body: str) -> str:
    """Returns a park's Markdown without our escapes.

    A body that someone else wrote or edited is left whole.
    """
    handoff = Handoff(title, contents_of(body))
    return (written(handoff, escaped=False) if written(handoff) == body else body).removeprefix("\n")


def _entries(text: str) -> list[str]:
    """Returns the entries of a Markdown list. A line with no marker continues the entry before it."""
    if text.strip() in (_EMPTY, ""):
        return []
    entries: list[list[str]] = []
    for line in text.split("\n"):
        if marker := _MARKER.match(line):
            entries.append([line[marker.end() :]])
        elif entries and line:
            entries[-1].append(line.removeprefix("  "))
        elif line:
            entries.append([line])
    return ["\n".join(lines) for lines in entries]

"""Writes and reads the YAML at the top of a park.

It is read as a tree of nodes, and never built into objects. So a tag runs nothing, an alias is not expanded,
and a date or a title such as `no` stays text.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping

import yaml

from grammar.errors import RingfenceError
from tracker.parks.spellings import SPELLINGS, folded

_FRAME = re.compile(r"\A\ufeff?\s*---[ \t]*(\r?\n)(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.S | re.M)
_NULLS = ("", "~", "null", "Null", "NULL")


class Damaged(RingfenceError):
    """The file is no usable park. The text follows the file's name."""


def written(facts: Mapping[str, object]) -> str:
    """Returns the facts as YAML front matter, between two lines of dashes."""
    text = yaml.dump(dict(facts), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return f"---\n{text}---\n"


class FrontMatter:
    """This is the parsed YAML at the top of a file's text. It raises Damaged if there is none that is valid.

    `body` is what follows it, with the file's CRLF line ends undone.
    """

    def __init__(self, text: str) -> None:
        frame = _FRAME.match(text)
        if frame is None:
            raise Damaged("has no front matter between two lines of ---")
        self._text, self._start = text, frame.start(2)
        self.body = text[frame.end() :].replace(frame[1], "\n")
        try:
            top = yaml.compose(frame[2], Loader=yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
            mark = getattr(error, "problem_mark", None)
            line = f" at line {text.count(chr(10), 0, self._start + mark.index) + 1}" if mark else ""
            raise Damaged(f"has front matter that is not valid YAML{line}") from error
        if not isinstance(top, yaml.MappingNode):
            raise Damaged("has front matter without keys")
        self._pairs = {folded(_text_of(key)): (key, value) for key, value in top.value}

    def has(self, key: str) -> bool:
        return self._pair(key) is not None

    def text(self, key: str) -> str:
        """Returns the text that the front matter has for a key, or "" if it has none."""
        pair = self._pair(key)
        return _text_of(pair[1]) if pair else ""

    def table(self, key: str) -> dict[str, str] | None:
        """Returns the mapping of texts that the front matter has for a key, or None if that is no mapping."""
        pair = self._pair(key)
        if pair is None or not isinstance(pair[1], yaml.MappingNode):
            return None
        return {_text_of(name): _text_of(value) for name, value in pair[1].value}

    def with_word(self, key: str, word: str) -> str:
        """Returns the file's text with `word` in the place of a key's value, which is one word.

        All else stays as it is.
        """
        name, value = self._pair(key) or (None, None)
        if name is None or value is None:
            raise Damaged(f"has no {key}")
        after_name, end = self._start + name.end_mark.index, self._start + value.end_mark.index
        if end <= after_name:
            # An alias has the position of its anchor.
            found = re.compile(r"\*[\w-]+").search(self._text, after_name)
        else:
            found = re.compile(r"\w+(?=\W*\Z)").search(self._text, after_name, end)
        if found is None:
            raise Damaged(f"spells its {key} in a way that has to be changed by hand")
        return self._text[: found.start()] + word + self._text[found.end() :]

    def _pair(self, key: str) -> tuple[yaml.Node, yaml.Node] | None:
        """Returns the YAML nodes of a key and its value, under any of the key's accepted spellings,
        or None.
        """
        return next((self._pairs[name] for name in SPELLINGS[key].split() if name in self._pairs), None)


class _Dumper(yaml.SafeDumper):
    """This YAML writer keeps every text on one line."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        """Returns the YAML node for a value, in double quotes if the value has a character that cannot be
        printed.
        """
        # Only double quotes keep every kind of line break, and keep it on one line.
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def _text_of(node: yaml.Node) -> str:
    """Returns the text of a YAML scalar, or "" for a null, a list or a mapping."""
    is_text = isinstance(node, yaml.ScalarNode) and (node.style or node.value not in _NULLS)
    return str(node.value) if is_text else ""

"""Edits JSON as text, so that all but the edited part stays byte for byte as its owner wrote it.

`remove` takes away exactly what `set` or `append` has added, commas and white space included.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, NoReturn

from grammar.text import split_mark
from guard.settings import SettingsError
from guard.settings.comments import STRING_OR_COMMENT, without_comments, without_trailing_commas

# The keys and indexes that lead from the top to a value.
Route = tuple[str | int, ...]

_WHITE_SPACE = " \t\r\n"
_GAP = re.compile(r"[ \t\r\n,:]*")


class _Item(NamedTuple):
    """An item is one member of an object or a list, with its offsets in the text.

    In an object, `start` is where the key starts. In a list, `key` is the index.
    """

    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """A JsonText is a JSON object together with its text. `value` is the parsed form, and follows every edit.

    A blank text counts as an empty object.
    """

    def __init__(self, content: bytes, *, comments: bool = False, trailing_commas: bool = False) -> None:
        try:
            self._bom, text = split_mark(content.decode())
        except UnicodeDecodeError as error:
            raise SettingsError("not UTF-8 text") from error
        self._comments = comments
        self._trailing_commas = trailing_commas
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.is_blank = not text.strip(_WHITE_SPACE)
        self._load("{}" + self._newline if self.is_blank else text)
        indented = re.search(r'^([ \t]+)"', self._bare, re.MULTILINE)
        self._indent = indented[1] if indented else "  "
        self._is_one_line = bool(self.value) and "\n" not in self._text.strip()

    def content(self) -> bytes:
        return (self._bom + self._text).encode()

    def get(self, route: Route) -> Any:
        """Returns the value that the keys and indexes of `route` lead to, or None if there is none."""
        return dig(self.value, *route)

    def expect(self, route: Route, kind: type[dict[str, Any]] | type[list[Any]]) -> None:
        """Raises a SettingsError if there is a value at `route` and it is not of that `kind`."""
        if route[-1] in (self.get(route[:-1]) or ()) and not isinstance(self.get(route), kind):
            wanted = "an object" if kind is dict else "a list"
            raise SettingsError(f"{'.'.join(map(str, route))}: expected {wanted}")

    def source(self, route: Route) -> str:
        """Returns the value at `route` as it is written in the text."""
        item = self._find(route)
        return self._text[item.value_start : item.end]

    def set_source(self, route: Route, source: str) -> None:
        """Replaces the text of the value at `route` with `source`, which has to be JSON."""
        item = self._find(route)
        self._load(self._text[: item.value_start] + source + self._text[item.end :])

    def set(self, route: Route, value: object) -> None:
        """Sets a key, and makes the objects above it where they are missing."""
        parent = self.get(route[:-1])
        if parent is None:
            self.set(route[:-1], {route[-1]: value})
        elif route[-1] not in parent:
            self._add(route[:-1], f"{json.dumps(route[-1])}: ", value)
        elif parent[route[-1]] != value:
            self.set_source(route, _dumped(value, None))

    def append(self, route: Route, value: object) -> None:
        """Adds a value to the end of the list at `route`, and makes the list if it is missing."""
        if self.get(route) is None:
            self.set(route, [value])
        else:
            self._add(route, "", value)

    def remove(self, route: Route) -> None:
        """Cuts the item at `route` out of the text, with one comma and the white space before it."""
        text = self._text
        items = self._items(self._find(route[:-1]))
        item = self._find(route)
        start = len(text[: item.start].rstrip(_WHITE_SPACE))
        index = items.index(item)
        if (comma := self._comma_after(item)) is not None:
            head, tail = text[:start], text[item.end : comma] + text[comma + 1 :]
        elif index:
            comma = self._bare.index(",", items[index - 1].end)
            head, tail = text[:comma] + text[comma + 1 : start], text[item.end :]
        else:
            head, tail = text[:start], text[item.end :]
        gap = text[start : item.start]
        if self._follows_line_comment(start):
            # The comment would swallow whatever moved up behind it.
            head += _first_line(gap) if tail.lstrip(" \t")[:1] in "\r\n" else gap
        self._load(head + tail)

    def _add(self, route: Route, label: str, value: object) -> None:
        """Writes a new last item into the object or list at `route`, laid out like the text around it.

        `label` is the quoted key with its colon, or "" for an item of a list.
        """
        text = self._text
        holder = self._find(route)
        items = self._items(holder)
        closer = holder.end - 1
        place = len(text[:closer].rstrip(_WHITE_SPACE))
        if self._follows_line_comment(place):
            # The spaces at the end of a comment's line stay with it.
            place += len(_first_line(text[place:closer]))
        margin = self._margin(holder.start)
        if self._is_one_line or (items and "\n" not in text[holder.value_start : closer]):
            space = " " if items else ""
            added = space + label + _dumped(value, None)
        else:
            inner = self._margin(items[-1].start) if items else margin + self._indent
            added = f"\n{label}{_dumped(value, self._indent)}".replace("\n", self._newline + inner)
            if not items and "\n" not in text[place:closer]:
                added += self._newline + margin
        head = text[:place]
        if items and self._comma_after(items[-1]) is not None:
            # The owner writes trailing commas.
            added += ","
        elif items:
            head = f"{text[: items[-1].end]},{text[items[-1].end : place]}"
        self._load(head + added + text[place:])

    def _comma_after(self, item: _Item) -> int | None:
        """Returns the offset of the comma that follows the item, or None if none does."""
        rest = self._uncommented[item.end :].lstrip(_WHITE_SPACE)
        return len(self._text) - len(rest) if rest.startswith(",") else None

    def _follows_line_comment(self, position: int) -> bool:
        """Tells whether the text before that offset ends in a `//` comment."""
        found = STRING_OR_COMMENT.finditer(self._text, 0, position)
        return any(match.end() == position and match[0].startswith("//") for match in found)

    def _margin(self, position: int) -> str:
        """Returns the indentation of the line that holds that offset."""
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _find(self, route: Route) -> _Item:
        """Returns the item at `route`, which has to exist. An empty route gives the whole document."""
        start = self._bare.index("{")
        item = _Item("", start, start, self._bare.rindex("}") + 1)
        for key in route:
            # Of two equal keys, every host's parser that accepts them takes the last.
            item = [inner for inner in self._items(item) if inner.key == key][-1]
        return item

    def _items(self, holder: _Item) -> list[_Item]:
        """Returns the members of an object or a list, each with its offsets in the text."""
        read = json.JSONDecoder().raw_decode
        is_object = self._bare[holder.value_start] == "{"
        items: list[_Item] = []
        end = holder.value_start + 1
        while (start := self._after_gap(end)) < holder.end - 1:
            if is_object:
                key, key_end = read(self._bare, start)
                value_start = self._after_gap(key_end)
            else:
                key, value_start = len(items), start
            _, end = read(self._bare, value_start)
            items.append(_Item(key, start, value_start, end))
        return items

    def _after_gap(self, position: int) -> int:
        """Returns the first offset from `position` on that is not white space, a comma or a colon."""
        gap = _GAP.match(self._bare, position)
        return gap.end() if gap else position

    def _load(self, text: str) -> None:
        """Parses `text` and makes it the document's text. Raises a SettingsError if it is no JSON object.

        It also keeps two copies with the same offsets: `_uncommented` has blanks in place of the comments,
        and `_bare` in place of the trailing commas too.
        """
        uncommented = without_comments(text) if self._comments else text
        bare = without_trailing_commas(uncommented) if self._trailing_commas else uncommented
        try:
            value = json.loads(bare, parse_constant=_refuse_constant)
        except json.JSONDecodeError as error:
            is_comment = bare.startswith(("//", "/*"), error.pos) and not self._comments
            fault = "this file cannot have comments" if is_comment else error.msg.removesuffix(" at")
            place = f"line {error.lineno}, column {error.colno}"
            raise SettingsError(f"not valid JSON at {place}: {fault}") from error
        except (RecursionError, ValueError) as error:
            raise SettingsError(
                "holds JSON that is nested too deeply or a number that is too long"
            ) from error
        if not isinstance(value, dict):
            raise SettingsError("expected a JSON object")
        self._text, self._uncommented, self._bare = text, uncommented, bare
        self.value: dict[str, Any] = value


def dig(value: Any, *route: str | int) -> Any:
    """Returns the value that the keys and indexes lead to in parsed settings of any shape, or None."""
    for key in route:
        if isinstance(value, list) and isinstance(key, int):
            value = value[key] if key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _dumped(value: object, indent: str | None) -> str:
    """Returns the value as JSON text, in which characters outside ASCII stay readable."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    # A file name that is not UTF-8 can only be written with escapes.
    return re.sub("[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _first_line(text: str) -> str:
    return text.partition("\n")[0].removesuffix("\r")


def _refuse_constant(name: str) -> NoReturn:
    raise SettingsError(f"not valid JSON: {name} is no JSON value")

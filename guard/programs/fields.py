"""Reads the values of options that are lists of fields, such as `type=local,dest=out`."""

from __future__ import annotations


def field_values(text: str, key: str) -> list[str]:
    """Returns the values of the fields named `key` in text such as `type=local,dest=out`.

    The key `*` is any name. An empty key gives the text itself, if that has no fields.
    """
    if not key:
        return [] if "=" in text else [text]
    fields = text.split(",")
    matching = []
    for field, following in zip(fields, [*fields[1:], ""], strict=True):
        name, equals, value = field.partition("=")
        if equals and key in ("*", name.strip(" \"'")):
            matching.append(value.strip(" \"'"))
        elif field == key and key.startswith("-"):
            # A compiler hands `-Map,file` on as two arguments.
            matching.append(following)
    return [value for value in matching if value]

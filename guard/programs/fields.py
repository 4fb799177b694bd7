"""Option values that are lists of fields, such as `type=local,dest=out`."""

from __future__ import annotations


def field_values(text: str, key: str) -> list[str]:
    """The values of the fields named `key`. `*` is any name, and no name stands for text without fields."""
    if not key:
        return [] if "=" in text else [text]
    fields = text.split(",")
    found = []
    for field, following in zip(fields, [*fields[1:], ""], strict=True):
        name, equals, value = field.partition("=")
        if equals and key in ("*", name.strip(" \"'")):
            found.append(value.strip(" \"'"))
        elif field == key and key.startswith("-"):
            # A compiler hands `-Map,file` on as two arguments.
            found.append(following)
    return [value for value in found if value]

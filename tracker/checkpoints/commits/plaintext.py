"""Turns any text into one line of Markdown that shows just that text.

Only what would act as markup is escaped, so that the source stays readable and can be searched.
"""

from __future__ import annotations

import re

from guard.display import printable

_JOINERS = "\u200c\u200d"  # Persian and emoji need them, and they reorder nothing
_BACKSLASH = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_TAG = re.compile(r"<(?=[A-Za-z/!?]|[^\s<>]*@)")
_LABEL = re.compile(r"\[([^\[\]]+)\](:?)")
_BLOCK_MARK = re.compile(r"^\d{1,9}(?=[.)] )|^(?=#{1,6} |[-+*] |>|~~~)|(?<= )(?=#+$)")
# For each delimiter: a run that can open, and one that can close. `_` does neither inside a word.
_PAIRS = {
    "`": ("`+", "`+"),
    "*": (r"\*++(?=\S)", r"(?<=[^\s*])\*+"),
    "~": (r"~++(?=\S)", r"(?<=[^\s~])~+"),
    "$": (r"\$++(?=\S)", r"(?<=[^\s$])\$++(?!\w)"),
    "_": (r"(?<!\w)_++(?=\S)", r"(?<=[^\s_])_++(?!\w)"),
}


def plain(text: str, surroundings: str = "") -> str:
    """Returns the text as one line of Markdown, in which all that would act as markup is escaped.

    `surroundings` is the rest of the file, whose link definitions decide whether `[word]` is a link.
    """
    text = "".join(char if char in _JOINERS else printable(char) for char in " ".join(text.split()))
    is_linking = "](" in text or _uses_definition(text, surroundings)
    text = _BACKSLASH.sub(r"\\\\", text)
    text = _TAG.sub("&lt;", _ENTITY.sub("&amp;", text)).replace("-->", "--&gt;")
    if is_linking:
        text = text.replace("[", r"\[").replace("]", r"\]")
    for delimiter, (opener, closer) in _PAIRS.items():
        first = re.search(opener, text) if delimiter in text else None
        if first and re.compile(closer).search(text, first.end()):
            text = re.sub(f"{opener}|{closer}", lambda run: "".join(f"\\{char}" for char in run[0]), text)
    return _BLOCK_MARK.sub(r"\g<0>\\", text)


def _uses_definition(text: str, surroundings: str) -> bool:
    """Tells whether the text has a `[label]` that the surrounding Markdown defines as a link."""
    if "[" not in text:
        return False
    defined = {_folded(label) for label, colon in _LABEL.findall(surroundings) if colon}
    return any(_folded(label) in defined for label, _ in _LABEL.findall(text))


def _folded(label: str) -> str:
    """Returns a link's label in a form for comparing: without case, white space or backslashes."""
    return "".join(label.replace("\\", "").casefold().split())

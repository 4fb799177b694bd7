"""Turns the bytes of a file into text. Editors on Windows often begin a file with a byte-order mark."""

BYTE_ORDER_MARK = "\ufeff"
# This is UTF-8, read with or without the mark.
ENCODING = "utf-8-sig"


def text_of(content: bytes, errors: str = "strict") -> str:
    """Returns UTF-8 content as text, without its byte-order mark. `errors` is as for `bytes.decode`."""
    return content.decode(ENCODING, errors)


def split_mark(text: str) -> tuple[str, str]:
    """Returns the text's byte-order mark, if any, and the rest, so that an edit can put the mark back."""
    if text.startswith(BYTE_ORDER_MARK):
        return BYTE_ORDER_MARK, text[1:]
    return "", text

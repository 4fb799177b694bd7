"""Masks the secrets in a file's lines or a program's output, and leaves the code around them readable."""

from __future__ import annotations

import re

from guard.masking import MASK, without_tokens
from guard.secret_files import ENV_FILE, PRIVATE_KEY
from tracker.secrets.known import Secrets

_HINTS = ("key", "secret", "token", "pass", "pwd", "credential", "salt", "auth")
# A name, and a string or a bare word that nothing follows, as a call's bracket or a member's dot would.
_ASSIGNMENT = re.compile(
    r"(?<![\w-])([A-Za-z_][\w-]{0,80}+)[\"'\]]{0,2}[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}"
    r"(?=([\"'`])([^\s\"'`]{6,4096}+)\2|([^\s\"'`(\[{,;]{6,4096}+)(?![(\[]))"
)
_FOR_PASSWORD = re.compile(r"(?i)(?:pass(?:word|wd|phrase)|secret)$")
# Such as `config.s3.token`, `Ed25519PrivateKey` or `token2`.
_NAME_IN_CODE = re.compile(r"(?i)[a-z_$][\w$]*(?:\??\.[a-z_$][\w$]*)+\W*|\w*(?:key|token|secret|type)\w*\W*")
_KEY_ON_ONE_LINE = re.compile(r"(PRIVATE KEY(?: BLOCK)?-{4,5})(?:\\+[nr]| )[\w\\+/= ]{40,}")
_LINE_OF_KEY = re.compile(
    r"(?m)^([ \t\"'#>]*+)(?:[A-Za-z0-9+/]{12,}+=*|[A-Za-z0-9+/]++=+)"
    r"(?=(?:\\n|-----END .*|[\"',+; \t\r])*$)"
)
_ENV_NAME = re.compile(r"\s*#*\s*(?:export\s+)?[A-Za-z_][\w.-]{0,80}\s*=")
_OTHER_NAME = re.compile(r"[\s{-]*(?:\"[\w .-]{1,80}\"\s*:|[A-Za-z_][\w.-]{0,80}(?::(?=\s|$)|\s*=))")


def literals_in(text: str) -> list[str]:
    """Returns the values that a text gives to names such as `password`, and that look like real ones."""
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return []
    from tracker.secrets.values import is_named_secret

    found = []
    for name, _, quoted, bare in _ASSIGNMENT.findall(text):
        value = quoted or bare
        # A value with no digit is a label or a key of a map, unless it is a string for a password.
        is_label = not any(map(str.isdigit, value)) and not (quoted and _FOR_PASSWORD.search(name))
        if not (is_label or _NAME_IN_CODE.fullmatch(bare)) and is_named_secret(name, value):
            found.append(value)
    return found


def masked_content(text: str, secrets: Secrets, *, is_within_key: bool = False) -> str:
    """Returns the text with its secrets masked: the project's own, private keys, tokens and assigned
    passwords.

    With `is_within_key`, the text may be a part of a private key whose header is not in it.
    """
    if is_within_key or "PRIVATE KEY" in text:
        text = _LINE_OF_KEY.sub(rf"\1{MASK}", _KEY_ON_ONE_LINE.sub(rf"\1{MASK}", text))
    text = without_tokens(secrets.without_values(text))
    for literal in sorted(set(literals_in(text)), key=len, reverse=True):
        text = text.replace(literal, MASK)
    return text


def without_any_value(line: str, kind: str) -> str:
    """Returns a line of a secret file with only its variable's name. A comment may hold a password too."""
    if not any(map(str.isalnum, line)):
        return line
    name_pattern = _ENV_NAME if kind == ENV_FILE else _OTHER_NAME
    found = None if kind == PRIVATE_KEY else name_pattern.match(line)
    if found is None:
        return f"# {MASK}" if line.lstrip().startswith("#") else MASK
    name, value = found[0], line[found.end() :]
    if any(map(str.isalnum, value)):
        return f"{name} {MASK}" if value.startswith(" ") else name + MASK
    # The last line of a key in Base64 ends with `=`, and so looks like a name with no value.
    is_padding = name.endswith("=") and not (name.isupper() and "=" not in value)
    return MASK if is_padding else line

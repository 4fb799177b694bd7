"""Tells from a file's text whether it is what its name suggests."""

from __future__ import annotations

import re

from guard.masking import private_key_lines
from guard.secret_files import CREDENTIALS, ENV_FILE, PRIVATE_KEY, kind_of_secret

# These have a secret in a place that no name marks.
_ALWAYS_SECRET = ("pgpass", "pgpass.conf", ".git-credentials", ".vault-token", "/shadow", ".secrets")
_ASSIGNMENT = r"""(?i)(?:key|secret|token|pass|pwd|auth|credential|salt|dsn|webhook)[\w.-]{0,40}"""
_ASSIGNMENT += r"""["']?[ \t]*[=: ][ \t]*["']?(?!true\b|false\b|null\b)[^\s"'$<{\[=:,]"""
PASSWORD_IN_ADDRESS = r"://[^\s/:@]*:[^\s/@$]+@"
_RANDOM_VALUE = r"""(?m)=["']?(?=[\w+/=-]{0,200}\d)[\w+/=-]{20,}["']?$"""
_KEY_FILE = r"\s*(?:-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File)"
_PUBLIC_PART = r"BEGIN [A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)|\A(?:ssh|ecdsa)-"


def may_hold_secret(path: str, text: str) -> bool:
    """Tells whether a file may hold a secret, going by its name and its text.

    One with a secret file's name does unless its text is plainly harmless. Any other does only if it is
    plainly a key.
    """
    kind = kind_of_secret(path)
    if not text.strip():
        return False
    if kind == PRIVATE_KEY:
        return "PRIVATE KEY" in text or not re.search(_PUBLIC_PART, text)
    if kind == CREDENTIALS and path.endswith(_ALWAYS_SECRET):
        return True
    if kind in (ENV_FILE, CREDENTIALS):
        settings = re.sub(r"(?m)^[ \t]*[#;][^=\n]*$", "", text)
        return any(re.search(each, settings) for each in (_ASSIGNMENT, PASSWORD_IN_ADDRESS, _RANDOM_VALUE))
    return is_key_file(text)


def is_key_file(text: str) -> bool:
    """Tells whether the text is a private key or a service account's file, and not code
    that has one in it.
    """
    is_account = text.lstrip().startswith("{") and '"service_account"' in text
    if not (is_account or re.match(_KEY_FILE, text)):
        return False
    return text.startswith("PuTTY") or bool(private_key_lines(text))

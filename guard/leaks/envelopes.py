"""Tells a secret file in a request's address or header from a token that is there to log in."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.values import SECRET
from guard.leaks.files import secrets_in
from guard.leaks.findings import report_sending

# These come before a token: a header or a parameter that is named for one, or the user in an address.
_LOGIN = r"(?i)(?:auth|key|token|secret|pass|cookie|sig|jwt)[\w-]{0,30}(?::[^/]*|=[^&]*)$|://[^/]*:[^/]*$"
# Such a file often has one token and nothing else.
_TOKEN_FILES = (".key", ".vault-token")


def report_envelope(call: ProgramCall, parts: list[str], addresses: list[str]) -> None:
    """Reports a secret file in `parts`, which are addresses and headers in the form `Name: value`."""
    exposed = [part for part in parts if SECRET in part and not _is_login(part)]
    secrets = [name for name in secrets_in(call.analysis, exposed) if not _is_token_file(call, name)]
    report_sending(call, secrets, addresses)


def _is_login(part: str) -> bool:
    """Tells whether the secret in a header or an address stands where a token or a password belongs."""
    before = part.rpartition(SECRET)[0]
    return re.search(_LOGIN, before[-200:]) is not None


def _is_token_file(call: ProgramCall, name: str) -> bool:
    """Tells whether a secret file is of a kind that holds just one token, and is not seen to be a private
    key.
    """
    site = call.analysis.site
    if not name.endswith(_TOKEN_FILES):
        return False
    text = site.disk.text_of(site.paths.absolute(name, site.root)) if site.disk is not None else None
    return "PRIVATE KEY" not in (text or "")

"""Finds the secrets in a text that is about to be sent, or in a version of a file that is to be pushed."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from typing import NamedTuple

from guard.assignments import assignments_in
from guard.leaks.contents import PASSWORD_IN_ADDRESS, is_key_file, may_hold_secret
from guard.masking import private_key_lines
from guard.secret_files import ENV_FILE, PRIVATE_KEY, is_fixture, kind_of_secret
from tracker.secrets.holdings import holdings_of, trace_of
from tracker.secrets.known import Secrets, decoded
from tracker.secrets.project import secrets_of
from tracker.secrets.remembered import remembered_secrets
from tracker.secrets.values import secrets_among

# This reads INI, JSON, YAML and .netrc alike. Matches overlap, since in .netrc any word may be a name.
_NAME_AND_VALUE = r"(?<![A-Za-z0-9])(?=([A-Za-z][\w-]{0,60})"
_NAME_AND_VALUE += r"""["']?[ \t]*[=: ][ \t]*["']?([^\s"',]{1,500}))"""
# A password has no name in .git-credentials and in .pgpass.
_UNNAMED_PASSWORD = PASSWORD_IN_ADDRESS + r"|(?m:^(?:[^:\s#]+:){4}\S+$)"
# Tests and manuals show tokens and keys that only look real.
_WITH_EXAMPLES = r"(?i)(?:^|/)(?:(?:docs?|examples?)/|(?:readme|test_)[^/]*$)|[._](?:test|spec)\.\w+$"


class Sighting(NamedTuple):
    """A sighting is a secret in the file at `path`. `what` describes it, and `trace` is text to find it by.

    If `is_by_shape`, only its looks say that it is a secret.
    """

    path: str
    what: str
    trace: str
    is_by_shape: bool = False

    def __repr__(self) -> str:
        """Returns a description without the secret, which a traceback must not show."""
        return f"Sighting({self.path!r}, {self.what!r}, ...)"


def variables_in(root: str, text: str) -> list[str]:
    """Returns the variables of the project's env files whose secret values the text holds."""
    secrets = Secrets(secrets_of(root), remembered_secrets(root).former)
    return list(dict.fromkeys(secret.variable for secret in secrets.found_in(text)))


def sightings_in(
    path: str, content: bytes, secrets: Secrets, is_ignored: Callable[[str], bool]
) -> list[Sighting]:
    """Returns the secrets in one version of a file that is to be pushed.

    They are the project's known `secrets`, what makes it a secret file, and outside tests and manuals,
    whatever looks like a token. `is_ignored` tells whether git's ignore rules match a path.
    """
    kind, text = kind_of_secret(path), decoded(content)
    if content.startswith(b"\0GITCRYPT") or "ENC[AES256_GCM," in text:
        # git-crypt or SOPS has encrypted it, so that it can be committed.
        return []
    holdings = holdings_of(path, io.BytesIO(content), secrets)
    found = [Sighting(path, each.what, each.trace) for each in holdings if not each.is_by_shape]
    if kind == ENV_FILE:
        own = secrets_among(assignments_in(text))
        found += [Sighting(path, f"the value of {variable}", value) for variable, value in own]
        # A weak password may be a shared default, unless the project has chosen to keep the file out.
        if not found and may_hold_secret(path, text) and is_ignored(path):
            found.append(Sighting(path, "an ignored env file", trace_of(text)))
    elif kind is not None and may_hold_secret(path, text) and not _is_only_named_so(kind, text):
        found.append(Sighting(path, kind, trace_of(text)))
    elif is_key_file(text):
        found.append(Sighting(path, PRIVATE_KEY, trace_of(text)))
    if not is_fixture(path) and not re.search(_WITH_EXAMPLES, path):
        traces = {each.trace for each in found}
        shaped = [each for each in holdings if each.trace not in traces]
        found += [Sighting(path, each.what, each.trace, is_by_shape=True) for each in shaped]
    return list(dict.fromkeys(found))


def _is_only_named_so(kind: str, text: str) -> bool:
    """Tells whether a file with the name of a secret file holds no secret after all.

    That is so of a Keynote deck, of Git LFS's pointer, and of settings with nothing but placeholders.
    """
    if kind == PRIVATE_KEY:
        return text.startswith(("PK\x03\x04", "version https://git-lfs"))

    if private_key_lines(text) or re.search(_UNNAMED_PASSWORD, text):
        return False
    return not secrets_among(re.findall(_NAME_AND_VALUE, text))

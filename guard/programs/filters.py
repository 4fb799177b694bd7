"""Has a program's output carry the secret file that it reads, where its model has no `carries`."""

from __future__ import annotations

import re

from guard.analysis.streams import Stream
from guard.analysis.values import SECRET, UNKNOWN, as_typed, has_secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

# With such a word in its name or arguments, a program encrypts, checks or logs in, or its code picks a field.
OTHER_WORK = r"(?i)crypt|pubkey|seal|sops|sign|token|jwt|auth|login|hash|sum\b|lint|scan|check|valid"
OTHER_WORK += r"""|\bget\b|\[["'\d]|split|parse\(|len\("""


def pass_secrets_on(call: ProgramCall, files: list[str], cuts: str | None = None) -> None:
    """Marks the call's unknown output as secret, if one of `files` or its input holds a secret file.

    It does not if the regular expression `cuts` finds a word in the call that says only a part is printed.
    """
    output = call.stdout
    # A count or a checksum is no unknown text, and what a wrapper prints is up to the program in it.
    if call.runs_others or has_secret(output.texts) or not any(UNKNOWN in text for text in output.texts):
        return
    secret_files = _secret_files_among(call, files)
    if not secret_files and not has_secret(call.stdin.texts):
        return
    words = [call.name, *(arg for arg in call.args if arg not in secret_files)]
    if cuts is None or not any(re.search(cuts, as_typed(word)) for word in words):
        marked = tuple(text.replace(UNKNOWN, UNKNOWN + SECRET) for text in output.texts)
        call.stdout = Stream(marked, output.exact)


def pass_through_unknown(call: ProgramCall, name: str) -> None:
    """Marks the output of an unknown program as secret, if it may print a secret file.

    Each argument is taken for a file that it prints, but for the value of an option, which sets it up.
    """
    call.name = name
    pairs = zip(["", *call.args], call.args, strict=False)
    files = [arg for before, arg in pairs if not before.startswith("-") and not arg.startswith("-")]
    pass_secrets_on(call, files, OTHER_WORK)


def _secret_files_among(call: ProgramCall, files: list[str]) -> list[str]:
    return [path for path in files if path != "-" and has_secret(call.marked_text(path).texts)]

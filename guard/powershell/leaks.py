"""Follows the cmdlets that can send a secret file to another machine, or pass it on to one that does."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.values import SECRET, UNKNOWN
from guard.analysis.variables import EMPTY_LIST, Variable, scalar
from guard.powershell.objects import UNKNOWN_VALUE, texts
from guard.powershell.providers import file_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.powershell.binding import Bound

_MAX_DEPTH = 4


def send_body(bound: Bound) -> None:
    """Reports the secrets that a web request sends in its body, its form or its `-InFile`.

    A field of a form is uploaded if it is a file, which `Get-Item` gives with its full path.
    """
    fields = _texts_in(bound, bound.values.get("form", EMPTY_LIST))
    files = [text for text in fields if text.startswith("/") or text[1:2] == ":"]
    body = _texts_in(bound, bound.values.get("body", EMPTY_LIST))
    _report_secrets_sent(bound, [*bound.texts("infile"), *files], fields + body, list(bound.texts("uri")))


def send_envelope(bound: Bound) -> None:
    """Reports the secrets that a web request sends in its address or its headers."""
    from guard.leaks.envelopes import report_envelope

    addresses = list(bound.texts("uri"))
    headers = []
    for fields in bound.shell.heap.records_in(bound.values.get("headers", EMPTY_LIST)):
        headers += [f"{name}: {text}" for name, value in fields.items() for text in texts(value)]
    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        report_envelope(call, addresses + headers, addresses)


def send_mail(bound: Bound) -> Variable:
    """Follows `Send-MailMessage`, which cannot be taken back and may leak, unless its server is local."""
    from guard.leaks.findings import is_this_machine

    servers, recipients = list(bound.texts("smtpserver")), list(bound.texts("to"))
    if servers and all(map(is_this_machine, servers)):
        return EMPTY_LIST
    _report_secrets_sent(bound, list(bound.texts("attachments")), list(bound.texts("body")), recipients)
    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        for recipient in recipients or [UNKNOWN]:
            call.destroy(
                "sends mail", recipient, "Show the user the message first.", action=changes.IRREVERSIBLE
            )
        call.reach(changes.SERVICE, ", ".join(recipients))
    return EMPTY_LIST


def note_archive(bound: Bound) -> Variable:
    """Follows `Compress-Archive`: notes what the archive holds, in case it is sent later."""
    from guard.leaks.selections import FileSelection

    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        for archive in file_paths(bound.shell, call, bound.texts("destinationpath")):
            for source in file_paths(bound.shell, call, bound.texts("path"), wildcards=True):
                call.note_copy(source, archive, packs=FileSelection)
    return UNKNOWN_VALUE


def convert(bound: Bound) -> Variable:
    """Returns unknown text, which is from a secret file if any part of the input is."""
    if bound.shell.analysis.secrets_read:
        given = [bound.piped or EMPTY_LIST, *bound.values.values(), *bound.rest]
        if any(SECRET in text for value in given for text in _texts_in(bound, value)):
            return scalar(UNKNOWN + SECRET)
    return UNKNOWN_VALUE


def _report_secrets_sent(bound: Bound, files: list[str], sent: list[str], addresses: list[str]) -> None:
    """Reports any secret among the `files`, or in the texts that are `sent`, as going to the addresses."""
    if not (files or bound.shell.analysis.secrets_read):
        return
    from guard.leaks.files import secrets_at, secrets_in
    from guard.leaks.findings import report_sending

    for call in bound.shell.calls_at(bound.origin(), bound.model["name"]):
        secrets = secrets_in(call.analysis, sent)
        for path in file_paths(bound.shell, call, tuple(files)):
            secrets += secrets_at(call, path)
        report_sending(call, secrets, addresses)


def _texts_in(bound: Bound, value: Variable, depth: int = 0) -> list[str]:
    """Returns the value's texts, with those in its hashtables."""
    found = list(texts(value))
    for fields in bound.shell.heap.records_in(value) if depth < _MAX_DEPTH else ():
        bound.shell.analysis.spend(len(fields))
        found += [text for field in fields.values() for text in _texts_in(bound, field, depth + 1)]
    return found

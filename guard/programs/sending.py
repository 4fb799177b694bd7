"""Applies a model's keys `sends` and `carries`, which say what a program passes on, and where to.

docs/secrets.md explains their fields.
"""

from __future__ import annotations

from itertools import takewhile

from guard.analysis.call import ProgramCall
from guard.analysis.values import ANYTHING, UNKNOWN, has_secret
from guard.programs.declared import is_remote, only_shows
from guard.programs.models import Model
from guard.programs.options import Arguments
from guard.programs.targets import is_loopback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.leaks.selections import FileSelection

_OPERANDS = {
    "operands": slice(None),
    "first": slice(1),
    "last": slice(-1, None),
    "rest": slice(1, None),
}
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# After an option with one of these words in its name, a file is how the program logs in.
_LOGIN_WORDS = ("key", "cred", "config", "identity", "cert", "env", "account")


class _PassedFields:
    """This has the values that a call gives to each field of `sends` or `carries`."""

    __slots__ = ("call", "table", "arguments", "operands")

    def __init__(self, call: ProgramCall, model: Model, table: dict[str, str], arguments: Arguments) -> None:
        self.call = call
        self.table = table
        self.arguments = arguments
        taken = self._lists(" ".join(table.values()).split())
        for option, value in zip(call.args, call.args[1:], strict=False):
            is_unlisted = option.startswith("--") and "=" not in option and option not in model["kinds"]
            if is_unlisted and any(word in option for word in _LOGIN_WORDS):
                taken.append(value)
        self.operands = [operand for operand in arguments.operands if operand not in taken]

    def values(self, field: str) -> list[str]:
        """Returns the values that the call gives to one field of the model's table, such as `file`."""
        return self.given_by(self.table.get(field, "").split())

    def given_by(self, sources: list[str]) -> list[str]:
        """Returns the values that the call has for these sources, which are options or name operands.

        A source `$NAME` is a variable, and `=TEXT` is a default. Those count only if nothing else gives a
        value.
        """
        collected = self.arguments.values(*sources) + self._lists(sources)
        for source in sources:
            if source in _OPERANDS:
                collected += self.operands[_OPERANDS[source]]
            elif source == "address":
                collected += [word for word in self.operands if word.upper() not in _METHODS][:1]
        for source in sources:
            if source.startswith("$") and not collected:
                collected += self.call.environment(source[1:])
            elif source.startswith("=") and not collected:
                text = source[1:]
                collected.append(self.call.home() + text[1:] if text.startswith("~/") else text)
        return collected

    def selection(self) -> FileSelection:
        """Returns the patterns by which the call includes and excludes files of a tree."""
        from guard.leaks.selections import FileSelection, patterns_in, patterns_of_rule

        excluded = self.values("exclude")
        for path in self.values("exclude_from"):
            excluded += patterns_in(self.call, path)
        for rule in self.values("filter"):
            excluded += patterns_of_rule(self.call, rule)
        if self.arguments.has(*self.table.get("picks", "").split()):
            excluded.append(UNKNOWN)
        return FileSelection(excluded, self.values("include"), self.values("only"))

    def reads_input(self, files: list[str]) -> bool:
        """Tells whether the program passes on its standard input: always, or because it is given no
        `files`.
        """
        return self.table.get("input") == "always" or (self.table.get("input") == "default" and not files)

    def _lists(self, sources: list[str]) -> list[str]:
        """Returns the words after each option such as `-x...`, which takes all up to the next option."""
        collected: list[str] = []
        for index, arg in enumerate(self.call.args):
            if f"{arg}..." in sources:
                collected += takewhile(lambda word: not word.startswith("-"), self.call.args[index + 1 :])
        return collected


def note_sending(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Reports the secret files that a call sends away, as its model's `sends` says.

    If it sends none, the files and the prose that it sends are handed on, to be searched for secret values.
    """
    if only_shows(call, model, arguments):
        return
    fields = _PassedFields(call, model, model["sends"], arguments)
    if _has_local_endpoint(model, fields):
        return
    addresses = fields.given_by(model.get("recipient", "").split())
    trees = fields.values("tree")
    if "copies" in fields.table:
        sources, addresses = _sides_of_copy(fields.values("copies"))
        if not addresses:
            return
        trees += sources
    for folder in fields.values("commits"):
        from guard.leaks.pushes import note_push_of_branch

        note_push_of_branch(call, folder, new_remote=fields.values("new_remote"))
    secrets = _secrets(fields, trees)
    # JSON that is posted may hold a token to log in with.
    files = [path for path in _files(fields) if not path.endswith(".json")] + trees
    prose = fields.values("prose")
    if fields.table.get("input") == "default" and not files:
        files.append("-")
    if secrets:
        from guard.leaks.findings import report_sending

        report_sending(call, secrets, addresses)
    elif (files or prose) and call.analysis.site.inspector is not None:
        from guard.leaks.findings import report_values

        report_values(call, files, prose, addresses)


def _has_local_endpoint(model: Model, fields: _PassedFields) -> bool:
    """Tells whether a cloud's client talks to an imitation on this machine, as `awslocal` always does."""
    servers = fields.given_by(model.get("server", "").split())
    return model.get("trial_stages") == "*" or any("://" in url and is_loopback(url) for url in servers)


def note_carrying(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Notes that the files which a program packs or encodes are now in its output file, or in what it
    prints.
    """
    fields = _PassedFields(call, model, model["carries"], arguments)
    targets = [target for target in fields.values("into") if target != "-"]
    for target in targets:
        for source in fields.values("file") + fields.values("tree"):
            call.note_copy(source, target, packs=fields.selection)
    if call.captured and not targets:
        call.print_secrets(_secrets(fields, fields.values("tree")))


def note_envelope(call: ProgramCall, model: Model, arguments: Arguments) -> None:
    """Reports secrets in the arguments that a model names as its `envelope`, such as a URL or a header."""
    from guard.leaks.envelopes import report_envelope

    fields = _PassedFields(call, model, {}, arguments)
    addresses = fields.given_by(model.get("recipient", "").split())
    report_envelope(call, fields.given_by(model["envelope"].split()), addresses)


def socat(call: ProgramCall, arguments: Arguments) -> None:
    """Reports the secret files that `socat` sends to a host.

    It joins two addresses, each `KIND:what,options`.
    """
    from guard.leaks.files import secrets_at
    from guard.leaks.findings import report_sending

    secrets, hosts = [], []
    for address in arguments.operands:
        kind, _, what = address.partition(",")[0].partition(":")
        kind = kind.upper()
        if kind in ("-", "STDIN", "STDIO"):
            secrets += secrets_at(call, "-")
        elif kind in ("FILE", "OPEN", "GOPEN"):
            secrets += secrets_at(call, what)
        elif kind.startswith(("TCP", "UDP", "OPENSSL", "SSL")) and ":" in what:
            hosts.append(what)
    if hosts:
        report_sending(call, secrets, hosts)


def _named_values(fields: _PassedFields) -> list[str]:
    """Returns the form fields that a call sends, such as `name=value` and `name=@file`, without headers."""
    return fields.values("field") + [item for item in fields.values("items") if not _is_header(item)]


def _files(fields: _PassedFields) -> list[str]:
    """Returns the single files that a call sends, as arguments or through form fields."""
    # gh takes `file#label`.
    files = [path.partition("#")[0] for path in fields.values("file")]
    return files + [path for value in _named_values(fields) for path in _files_in_field(value)]


def _secrets(fields: _PassedFields, trees: list[str]) -> list[str]:
    """Returns the secret files whose content a call passes on: in text, in its input, as files or in
    `trees`.
    """
    call, files = fields.call, _files(fields)
    texts = fields.values("text") + fields.values("prose") + _named_values(fields)
    if fields.reads_input(files + trees):
        texts += call.stdin.texts
    if not (files or trees or has_secret(texts)):
        return []
    from guard.leaks.files import secrets_at, secrets_in

    secrets = secrets_in(call.analysis, texts)
    for path in files:
        secrets += secrets_at(call, path)
    for path in trees:
        secrets += secrets_at(call, path, fields.selection())
    return secrets


def _is_header(item: str) -> bool:
    """Tells whether one of HTTPie's items is a header, `Name:value`, and not `name:=json`."""
    name, colon, value = item.partition(":")
    return bool(colon) and name.replace("-", "").isalnum() and not value.startswith("=")


def _files_in_field(field: str) -> list[str]:
    """Returns the file in `@file`, `name@file`, `name=@file;type=text/plain` or `name=<file`."""
    name, equals, value = field.partition("=")
    if "@" in name:
        path = field.partition("@")[2]
    elif equals and value.startswith(("@", "<")):
        path = value[1:]
    else:
        return []
    return [piece.strip('"') for piece in path.partition(";")[0].split(",")]


def _sides_of_copy(operands: list[str]) -> tuple[list[str], list[str]]:
    """Returns the local sources and the remote destination. The value of an unlisted option may follow it."""
    for index in range(len(operands) - 1, 0, -1):
        if is_remote(operands[index]):
            return [path for path in operands[:index] if not is_remote(path)], [operands[index]]
    if len(operands) > 1 and operands[-1].startswith(ANYTHING) and not is_remote(operands[0]):
        return operands[:-1], operands[-1:]
    return [], []

"""Analyses one call of an MCP tool, as the tool's entry describes it."""

from __future__ import annotations

import re
import shlex
from functools import partial

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.tools import code
from guard.tools.entries import catalog_entry, users_entry, with_conditions
from guard.tools.roles import CODE, PATHS, SENT, STATEMENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from guard.tools.entries import Entry
    from guard.tools.request import ToolRequest

_LOSS_OF_KEY = {"destroys": changes.DESTROY, "irreversible": changes.IRREVERSIBLE}
_PLACEHOLDER = r"\{([\w.-]+)\}"


def run_tool(
    call: ProgramCall, request: ToolRequest, shell: str, users_entries: Mapping[str, Mapping[str, Any]]
) -> None:
    """Records on `call` what an MCP tool's request does, by the user's entry for it, the catalog's, or an
    inferred one.

    A gateway's request is followed to the tools that it calls. `shell` runs a command unless the call names
    another, and `users_entries` has the user's entries.
    """
    entry = users_entry(users_entries, request)
    if entry is None:
        entry = catalog_entry(request)
    if entry is None:
        from guard.tools.gateways import requests_within
        from guard.tools.inference import infer_entry

        if passed_on := requests_within(request):
            call.mark_opaque()
            call.analysis.descend()
            for inner in passed_on:
                call.analysis.spend(20)
                run_tool(
                    ProgramCall(call.analysis, call.origin, call.state, inner.tool),
                    inner,
                    shell,
                    users_entries,
                )
            call.analysis.depth -= 1
            return
        entry = infer_entry(request, call.analysis.site)
    entry = with_conditions(entry, request)
    tool_analysis = _ToolAnalysis(call, request, entry, shell)
    if not entry.get("methods"):
        tool_analysis.analyse()
        return
    from guard.inline.process import SERVER_METHODS
    from guard.tools.methods import ServerMethods

    run_inner = partial(run_tool, shell=shell, users_entries=users_entries)
    call.analysis.memo[SERVER_METHODS] = ServerMethods(request.server, entry["methods"], run_inner)
    tool_analysis.analyse()
    call.analysis.memo.pop(SERVER_METHODS, None)


class _ToolAnalysis:
    """This analyses one request of an MCP tool by its entry.

    `given` has the role and the name of each argument that the entry describes and the request has.
    """

    __slots__ = ("call", "request", "entry", "shell", "given")

    def __init__(self, call: ProgramCall, request: ToolRequest, entry: Entry, shell: str) -> None:
        self.call = call
        self.request = request
        self.entry = entry
        roles = [(role, name) for names, role in entry.get("arguments", {}).items() for name in names.split()]
        self.given = [(role, name) for role, name in roles if request.texts(name)]
        self.shell = code.language_named(self._text_with_role("shell-name")) or shell

    def analyse(self) -> None:
        """Records all that the request does: its commands, statements and paths, the secrets that it sends,
        and its losses.
        """
        call, entry = self.call, self.entry
        if entry.get("runs_on"):
            self._act_elsewhere()
        else:
            if entry.get("from_root"):
                call.enter(call.analysis.site.root)
            self._act()
        has_secret_file = any(role in SENT for role, _ in self.given) and self._report_secret_files()
        if call.analysis.site.inspector is not None and not has_secret_file:
            self._report_secret_values()
        for key, action in _LOSS_OF_KEY.items():
            if entry.get(key):
                advice, is_bounded = entry.get("advice", ""), entry.get("bounded", False)
                call.destroy(entry[key], self._target(), advice, bounded=is_bounded, action=action)
        if entry.get("detaches"):
            call.analysis.detaches = True
        has_loss = any(map(entry.get, _LOSS_OF_KEY))
        if kind := entry.get("outward", changes.SERVICE if has_loss else ""):
            call.reach(kind, self._target())
        is_followed = any(role in CODE or role in STATEMENTS for role, _ in self.given)
        if has_loss or kind or not (is_followed or entry.get("reads")):
            call.mark_opaque()

    def _act(self) -> None:
        """Analyses the entry's command, and each argument that holds statements, a path or code."""
        if folder := self._text_with_role("cwd"):
            self.call.enter(self._path(folder))
        if template := self.entry.get("command"):
            code.run_code(self.call, "bash", shlex.join(self._filled(template)))
        for role, name in self.given:
            texts = self.request.texts(name)
            if role in STATEMENTS:
                self._send(role, texts)
            elif role in PATHS:
                for text in texts:
                    self._change(role, self._path(text))
            elif role in CODE:
                for text in self._commands(name) if role in ("shell", "input") else texts:
                    self._run(role, text)

    def _act_elsewhere(self) -> None:
        """Analyses the request as work on a server or in a container, and records a change of that machine if
        there is one.
        """
        from guard.analysis.machines import Machine
        from guard.tools.targets import target_of

        here = self.call
        name = target_of({"target": self.entry.get("machine", "")}, self.request)
        with Machine(here.analysis, name, is_server=self.entry["runs_on"] == "server") as machine:
            self.call = ProgramCall(here.analysis, here.origin, machine.first_state(), here.name)
            self._act()
        self.call = here
        # A container may have this machine's folders mounted.
        here.mark_opaque()
        if machine.is_changed:
            here.reach(changes.SERVICE, name)

    def _report_secret_files(self) -> bool:
        """Records a leak if the request uploads or holds a file with secrets, and tells whether it does."""
        from guard.leaks.contents import may_hold_secret
        from guard.leaks.files import secrets_at
        from guard.leaks.findings import listed

        secrets = [name for path in self._uploads() for name in secrets_at(self.call, path)]
        for name, text in zip(
            self._values_with_role("sent-name"), self._values_with_role("sent-text"), strict=False
        ):
            if isinstance(name, str) and isinstance(text, str) and may_hold_secret(name, text):
                secrets.append(name)
        if secrets:
            reason = f"sends the secrets in {listed(secrets)} to another machine"
            self.call.destroy(reason, self.request.server or self.request.tool, "", action=changes.LEAK)
        return bool(secrets)

    def _report_secret_values(self) -> None:
        """Records a leak if the text or the files that the request sends have one of the project's secret
        values.
        """
        from guard.tools.leaks import sent_texts

        request, roles = self.request, {role for role, _ in self.given}
        texts = sent_texts(request, self.entry, roles, self.call.analysis.site)
        if any(texts) or self._uploads():
            from guard.leaks.findings import report_values

            report_values(self.call, self._uploads(), texts, [request.server or request.tool])

    def _uploads(self) -> list[str]:
        """Returns the paths of this machine's files that the request sends."""
        return [self._path(path) for path in self._values_with_role("upload") if isinstance(path, str)]

    def _commands(self, name: str) -> list[str]:
        """Returns the command lines in the argument `name`.

        A list is one command's words, unless the argument's name or the items say that it has several.
        """
        texts = self.request.texts(name)
        is_batch = "." in name or name.endswith("commands") or " " in texts[0].strip()
        if len(texts) > 1 and not is_batch:
            texts = [shlex.join(texts)]
        words = [word for role, each in self.given if role == "words" for word in self.request.texts(each)]
        if words:
            texts = [f"{text} {shlex.join(words)}" for text in texts]
        if program := self.entry.get("program"):
            texts = [text if text.split()[:1] == [program] else f"{program} {text}" for text in texts]
        return texts

    def _run(self, role: str, text: str) -> None:
        """Analyses an argument's text as code: in the language of its role, or else the one that the request
        names or the text shows.
        """
        if role == "shell":
            code.run_code(self.call, self.shell, text)
        elif role not in ("code", "input"):
            code.run_code(self.call, role, text)
        elif (named := self._text_with_role("language").lower()) in STATEMENTS:
            self._send(named, [text])
        elif named:
            code.run_code(self.call, named, text)
        elif (language := code.language_of(text)) == "sql":
            self._send(language, [text])
        else:
            code.run_if_valid(self.call, language or self.shell, text)

    def _send(self, language: str, texts: list[str]) -> None:
        """Analyses the statements that the request sends to a database, in a language such as `sql` or
        `redis`.
        """
        from guard.stores.session import ClientSession
        from guard.stores.sql import is_write
        from guard.tools.backends import database_file, is_on_this_machine
        from guard.tools.vocabulary import FILE_DATABASES

        analysis, request = self.call.analysis, self.request
        if language == "graphql" and is_on_this_machine(request, analysis.site):
            # As with `curl`, a request to a server under development is free.
            self.call.mark_opaque()
            return
        is_sql_write = language == "sql" and is_write(";".join(texts), language)
        if is_sql_write and (path := database_file(request, analysis.site)):
            self._change("write", path)
            return
        server, _, database = self._target().partition("/")
        session = ClientSession(self.call, language, server, database, self.entry.get("advice", ""))
        if not request.name_words().isdisjoint(FILE_DATABASES):
            session.kind = changes.DATABASE_FILE
        elif language in ("sql", "mysql") and analysis.machine is None:
            from guard.databases.connections import Connection
            from guard.databases.servers import behind

            session.connection = Connection(self.call, partial(behind, request))
        session.run(("\n" if language == "redis" else "\n;\n").join(texts))
        if analysis.outward or analysis.changes:
            self.call.mark_opaque()

    def _change(self, role: str, path: str) -> None:
        """Records the write, the new folder, the move or the deletion that an argument's role stands for at a
        path.
        """
        call = self.call
        call.mark_opaque()
        if role == "write":
            call.write(path)
        elif role == "write-tree":
            call.write_tree(path)
        elif role == "folder":
            call.make_folder(path)
        else:
            call.delete(path, recursive=role != "delete", moved=role == "move")

    def _path(self, text: str) -> str:
        """Returns the path that an argument means.

        Servers expand a leading `~`, and some take a `file:` address. Nothing else is special.
        """
        site = self.call.analysis.site
        if text.startswith("file://"):
            from urllib.parse import unquote

            text = re.sub(r"^file://(?:localhost)?(?:/(?=[A-Za-z]:))?", "", unquote(text))
        text = text.partition("\0")[0]
        return site.home + text[1:] if f"{site.paths.slashed(text)}/".startswith("~/") else text

    def _filled(self, template: str) -> list[str]:
        """Returns the words of an entry's command with the request's arguments filled in.

        A word with `{NAME}` in it comes once for each value, and so not at all if there is none.
        """
        words = []
        for word in template.split():
            if found := re.search(_PLACEHOLDER, word):
                values = self.request.texts(found[1])
                words += [word[: found.start()] + value + word[found.end() :] for value in values]
            else:
                words.append(word)
        return words

    def _values_with_role(self, role: str) -> list[object]:
        """Returns the values of all the arguments that have a role."""
        return [value for each, name in self.given if each == role for value in self.request.values(name)]

    def _text_with_role(self, role: str) -> str:
        """Returns the first text among the arguments that have a role, or empty text."""
        return self.request.text(*[name for each, name in self.given if each == role])

    def _target(self) -> str:
        """Returns the name by which findings refer to what the request acts on."""
        from guard.tools.targets import target_of

        return target_of(self.entry, self.request)

"""Writes the entry of a tool that has none, from its verb and the names of its arguments."""

from __future__ import annotations

import re

from guard.tools import code, vocabulary
from guard.tools.harms import harm_of
from guard.tools.phrases import phrases_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from guard.analysis.site import Site
    from guard.tools.entries import Entry
    from guard.tools.phrases import Phrase
    from guard.tools.request import ToolRequest

_MUTATION = r"\s*mutation\b\s*\w*\s*(?:\([^()]*\)\s*)?\{"
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_HTTP_METHODS = (*_READING_METHODS, "POST", "PUT", "PATCH", "DELETE")
_DATABASE_NAMES = "host project_id project instance_id connection_name database_id database_name database db"


def infer_entry(request: ToolRequest, site: Site) -> Entry:
    """Returns an entry for an MCP tool that neither the user nor the catalog describes, inferred from its
    name and arguments.
    """
    tool = _EntryInference(request, site)
    entries = [tool.entry_for(phrase) for phrase in phrases_of(request)]
    entry: Entry = {}
    for each in entries:
        entry |= each
    entry["reads"] = all(each.get("reads") for each in entries)
    if not entry.get("runs_on"):
        entry["arguments"] = tool.outputs() | entry.get("arguments", {})
    return entry


class _EntryInference:
    """This infers the parts of an entry for one request.

    A method returns no keys if the tool is not of its kind.

    `words` are those of the server's alias and of the tool's name, which tell what kind of tool it is.
    """

    __slots__ = ("request", "site", "words")

    def __init__(self, request: ToolRequest, site: Site) -> None:
        self.request = request
        self.site = site
        self.words = request.name_words()

    def entry_for(self, phrase: Phrase) -> Entry:
        """Returns the entry for one verb and its object in the tool's name.

        It is empty if nothing is known of what that does.
        """
        is_dry_run = any(map(self.request.is_set, vocabulary.DRY_RUNS))
        followed = {} if is_dry_run else self._web_request() or self._statements(phrase)
        followed = followed or self._code(phrase)
        if followed:
            return followed
        if phrase.only_reads:
            return {"reads": not any(map(self.request.is_set, ("fix", "auto_fix", "write", "apply", "save")))}
        if is_dry_run:
            return {}
        known = self._kill(phrase) or self._files(phrase) or harm_of(phrase, self.request, self.words)
        if not known and phrase.verb in vocabulary.CHANGING and not self._is_kind(vocabulary.LOCAL_SERVERS):
            known = {"outward": "service"}
        return self._uploads(phrase) | known if known or phrase.verb == "upload" else {}

    def _uploads(self, phrase: Phrase) -> Entry:
        """Returns the keys that mark the arguments with files which the tool sends, or none, as for a store
        of secrets.
        """
        names = self._given(vocabulary.ATTACHMENTS)
        if phrase.verb in ("upload", "attach", "send") or phrase.thing == "attachment":
            names += self._given(
                ("file_path", "file_paths", "filepath", "file", "files", "local_path", "paths")
            )
        is_to_a_store = not self.words.isdisjoint(("secret", "secrets", "vault"))
        if phrase.verb in vocabulary.DELETING or is_to_a_store or not names:
            return {}
        return {"arguments": dict.fromkeys(names, "upload")}

    def outputs(self) -> dict[str, str]:
        """Returns the role of each argument such as `output_path`, which a tool on this machine writes to
        whatever else it does.
        """
        if self._place():
            return {}
        names = self.request.arguments.keys()
        files = names & vocabulary.OUTPUT_FILES
        if "screenshot" in self.words and self.words.isdisjoint(("read", "analyze", "compare", "upload")):
            files |= names & vocabulary.PATHS
        folders = names & vocabulary.OUTPUT_FOLDERS
        return dict.fromkeys(sorted(files), "write") | dict.fromkeys(sorted(folders), "write-tree")

    def _is_kind(self, kind: Iterable[str]) -> bool:
        """Tells whether the server's alias or the tool's name has one of the words of a `kind` of tool."""
        return not self.words.isdisjoint(kind)

    def _given(self, names: Iterable[str]) -> list[str]:
        """Returns those of the `names` for which the request has an argument with some text."""
        return [name for name in names if self.request.texts(name)]

    def _place(self) -> Entry:
        """Returns the keys that put the tool's work on another machine, if that is where it is."""
        containers = self._given(vocabulary.CONTAINER_NAMES)
        if containers or self._is_kind(vocabulary.CONTAINERS - {"docker"}):
            return {"runs_on": "container", "machine": " ".join(containers)}
        host = self.request.text("host", "hostname", "remote_ip_addr")
        if host in ("localhost", "127.0.0.1", "::1"):
            return {}
        if host or self._is_kind(vocabulary.LOGINS):
            return {"runs_on": "server", "machine": " ".join(self._given(vocabulary.HOSTS)[:1])}
        return {}

    def _web_request(self) -> Entry:
        """Returns the entry of a tool that sends an HTTP request, by its `method` and its address, or no keys
        for any other.
        """
        method = self.request.text("method").upper()
        addresses = self._given(("url", "uri", "endpoint", "path"))
        if method not in _HTTP_METHODS or not addresses:
            return {}
        if method in _READING_METHODS:
            return {"reads": True}
        if "://" in self.request.text(*addresses):
            return {"command": f"curl -X {method} --url {{{addresses[0]}}}"}
        return {"destroys": "sends a DELETE request"} if method == "DELETE" else {"outward": "request"}

    def _statements(self, phrase: Phrase) -> Entry:
        """Returns the entry of a tool that sends statements to a database, or no keys for any other."""
        is_about_statements = phrase.thing in vocabulary.STATEMENT_NOUNS
        sends = phrase.verb in ("", "query", "select", "apply", *vocabulary.RUNNING) or (
            phrase.verb in ("read", "write", "alter", "submit") and is_about_statements
        )
        if not sends or not self.words.isdisjoint(("docs", "documentation", "natural", "vector", "rag")):
            return {}
        language = self._database_language(phrase)
        names = self._given(vocabulary.SQL)
        if language and not self._is_kind(vocabulary.SHELLS) and not self._given(("language",)):
            names = names or self._given(
                (*vocabulary.OWN_STATEMENTS.get(language, ()), *vocabulary.STATEMENTS)
            )
        if not names:
            return {}
        if names[0] in ("command", "commands", "script", "code") and language in ("sql", "mysql"):
            # It may be a whole command line, such as `psql -c ...`.
            return {"arguments": dict.fromkeys(names, "input"), "target": _DATABASE_NAMES}
        if language == "redis" and self._given(("args",)):
            return {"command": f"redis-cli {{{names[0]}}} {{args}}"}
        return self._database_file(names[0]) or {
            "arguments": dict.fromkeys(names, language or "sql"),
            "target": _DATABASE_NAMES,
        }

    def _database_language(self, phrase: Phrase) -> str:
        """Returns the language of the tool's statements, such as `sql`, or empty text unless its server, name
        or arguments show a database.
        """
        if re.match(_MUTATION, self.request.text("query", "mutation", "document")):
            return "graphql"
        for language, servers in vocabulary.STATEMENT_LANGUAGES.items():
            if self._is_kind(servers):
                return language
        runs_a_query = phrase.verb in ("write", *vocabulary.RUNNING) and phrase.nouns in (
            ["query"],
            ["statement"],
        )
        names_a_database = bool(self._given(("database", "database_name", "db", "connection_string")))
        return "sql" if runs_a_query or names_a_database else ""

    def _database_file(self, statements: str) -> Entry:
        """Returns an entry that writes to the SQLite or DuckDB file that the request names, if the argument
        `statements` writes, or no keys.

        Such a database is judged as a file, which checkpoints may cover.
        """
        from guard.stores.sql import is_write

        for name in self._given(vocabulary.DATABASE_PATHS):
            is_file = self.request.text(name).endswith(vocabulary.DATABASE_SUFFIXES)
            if is_file and is_write(";".join(self.request.texts(statements)), "sql"):
                return {"arguments": {name: "write"}}
        return {}

    def _code(self, phrase: Phrase) -> Entry:
        """Returns the entry of a tool that runs commands or code, or types into a terminal, or no keys for
        any other.
        """
        is_terminal = self._is_kind(vocabulary.SHELLS)
        types = phrase.verb in ("", "send", "write", "type") and (
            is_terminal or self._is_kind({"process", "repl"})
        )
        runs = phrase.verb in ("", *vocabulary.RUNNING) and not phrase.only_reads
        runs = runs or (not phrase.only_reads and "execute" in phrase.nouns)
        if not (runs or types) or self._is_kind(vocabulary.BROWSERS):
            return {}
        entry = self._commands(is_run=runs) or (self._source_code() if runs else {})
        if not entry and types and phrase.thing not in vocabulary.FILES:
            entry = {"arguments": dict.fromkeys(self._given(vocabulary.TYPED), "input")}
        if not entry.get("arguments"):
            return {}
        entry["arguments"] |= {" ".join(vocabulary.WORKING_FOLDERS): "cwd", "shell": "shell-name"}
        is_left_running = any(map(self.request.is_set, ("background", "run_in_background", "detach")))
        entry["detaches"] = is_left_running or phrase.verb in ("start", "spawn", "launch")
        return entry | self._place()

    def _commands(self, *, is_run: bool) -> Entry:
        """Returns the keys for the arguments that hold command lines, or none.

        `is_run` is false for a tool that only types them.
        """
        request = self.request
        names = self._given(vocabulary.COMMANDS)
        program = next((word for word in request.tool_words if word in vocabulary.PROGRAMS), "")
        if program and not self._place():
            names = names or self._given(("args", "arguments"))
            roles = {"args": "words"} | dict.fromkeys(names, "shell")
            return {"arguments": roles, "program": program} if names else {}
        if not names:
            return {}
        # An editor, a debugger and a game have commands too, and theirs need not be valid in a shell.
        is_shell = is_run and (
            self._is_kind(vocabulary.SHELLS) or not self._is_kind(vocabulary.LOCAL_SERVERS)
        )
        is_shell = is_shell and self._is_kind(
            vocabulary.SHELLS | {"command", "commands", "cmd", "process", "exec"}
        )
        role = "shell" if is_shell else "input"
        if self._is_kind(("powershell", "pwsh")):
            return {"arguments": dict.fromkeys(names, "powershell")}
        return {"arguments": dict.fromkeys(names, role) | {"args arguments": "words"}}

    def _source_code(self) -> Entry:
        """Returns the keys for the argument that holds source code, in the language that the request or the
        tool's name gives.
        """
        request = self.request
        names = self._given(vocabulary.SOURCE_CODE)[:1]
        if self._given(("language", "lang", "runtime", "interpreter")):
            return {
                "arguments": dict.fromkeys(names, "code") | {"language lang runtime interpreter": "language"}
            }
        named = [word for word in request.tool_words + request.server_words if code.language_named(word)]
        role = code.role_for(named[0]) if named else "code"
        return {"arguments": dict.fromkeys(names, role)}

    def _kill(self, phrase: Phrase) -> Entry:
        """Returns the entry of a tool that kills processes, as the shell command that would do the same, or
        no keys for any other.
        """
        if phrase.verb not in ("kill", "terminate", "stop") or self._is_kind(vocabulary.SQL_SERVERS):
            return {}
        if pids := self._given(("pid", "pids", "process_id")):
            # A server's own name for a process that it has started is no pid.
            is_pid = all(text.lstrip("-").isdecimal() for text in self.request.texts(pids[0]))
            return {"command": f"kill -TERM {{{pids[0]}}}"} | self._place() if is_pid else {}
        if phrase.verb == "kill" and self._given(("port",)):
            return {"command": "fuser -k {port}/tcp"} | self._place()
        if phrase.verb == "kill" and phrase.thing == "process":
            return {"command": "killall {name} {process_name}"} | self._place()
        return {}

    def _files(self, phrase: Phrase) -> Entry:
        """Returns the entry of a tool that writes, moves or deletes files, with a role for each path, or no
        keys for any other.
        """
        request, verb = self.request, phrase.verb
        is_service = self._is_kind(vocabulary.FILE_SERVICES) or not vocabulary.SERVICE_NAMES.isdisjoint(
            request.arguments
        )
        # A service's tool may be given a local file to read, so only a tool about files changes one.
        is_of_this_machine = phrase.thing in vocabulary.FILES and self._is_plainly_local("path")
        if is_service and not is_of_this_machine:
            return {}
        is_about_files = phrase.thing in vocabulary.FILES or self._is_kind(("filesystem", "fs", "files"))
        is_about_files = is_about_files or verb in ("mkdir", "rmdir", "rm", "mv", "cp", "touch")
        sources, destinations = self._given(vocabulary.SOURCES)[:1], self._given(vocabulary.DESTINATIONS)[:1]
        if verb in vocabulary.MOVING | vocabulary.COPYING and sources and destinations:
            if not (is_about_files or self._is_local(destinations[0])):
                return {}
            moved = dict.fromkeys(sources, "move") if verb in vocabulary.MOVING else {}
            return {"arguments": moved | {destinations[0]: "write"}} | self._place()
        names = [name for name in request.arguments if name in vocabulary.PATHS]
        names = [*names, "files.path", "edits.path", "files.file_path", "edits.file_path"]
        names = [name for name in names if request.texts(name) and (is_about_files or self._is_local(name))]
        names = [name for name in names if name != "uri" or request.text(name).startswith("file:")]
        role = self._role_of_path(phrase, is_about_files)
        if not names or not role:
            return {}
        folders = [name for name in names if name in ("directory", "dir", "folder")]
        if folders and len(names) > 1:
            # The others are names in that folder.
            return {"arguments": dict.fromkeys(names, role) | {folders[0]: "cwd"}} | self._place()
        return {"arguments": dict.fromkeys(names, role)} | self._place()

    def _role_of_path(self, phrase: Phrase, is_about_files: bool) -> str:
        """Returns what the tool does to a path that it is given, as a role such as `write` or `delete`, or
        empty text for nothing.
        """
        verb, thing = phrase.verb, phrase.thing
        is_whole = is_about_files or not thing or thing in vocabulary.DOCUMENTS
        if verb in vocabulary.DELETING or verb in ("remove", "trash"):
            if is_whole and "from" not in phrase.rest:
                is_tree = thing != "file" or self.request.is_set("recursive")
                return "delete-tree" if is_tree else "delete"
            # A part of the file goes, such as a sheet. A breakpoint is no part of it.
            return "" if thing.endswith("point") else "write"
        if verb == "mkdir" or (verb in ("create", "make") and thing in vocabulary.FOLDERS):
            return "folder"
        if verb in vocabulary.EDITING or (verb in ("create", "clear", "truncate") and is_whole):
            return "write"
        only_takes_it_in = verb in ("open", "convert", "export", "render", "upload", "import", "copy", "send")
        return "write" if self._is_kind(vocabulary.OFFICE) and not only_takes_it_in else ""

    def _is_local(self, name: str) -> bool:
        """Tells whether the argument `name` holds the path of a file.

        A `path` may be that of a page or a secret, so it has to be plainly this machine's.
        """
        if name.rpartition(".")[2] in vocabulary.FILE_PATHS or name == "relative_path":
            return not any(key == "id" or key.endswith("_id") for key in self.request.arguments)
        return self._is_plainly_local(name)

    def _is_plainly_local(self, name: str) -> bool:
        """Tells whether the argument `name` holds a path that can only be this machine's, such as one in the
        home folder.
        """
        site, path = self.site, self.site.paths.slashed(self.request.text(name))
        return path.startswith(("~/", "../", "file:", f"{site.home}/", f"{site.root}/"))

"""Turns what inline code does to files, and with other programs, into changes of the call that runs it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from grammar.node import Token
from grammar.source import Source
from guard.analysis import changes, state
from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileSource, Origin
from guard.analysis.paths import child
from guard.analysis.streams import EMPTY, UNKNOWN_TEXT, Stream
from guard.analysis.values import ANYTHING, COMPUTED, SECRET, Values, is_known
from guard.inline.objects import (
    LOST,
    ArgumentList,
    Given,
    Items,
    Value,
    as_data,
    choose,
    combine,
    paths_in,
    texts,
)
from guard.inline.places import PathFunctions
from guard.programs.options import Arguments
from guard.programs.roles import ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.stores.session import ClientSession

_TRANSFERS = ("copy", "copy-tree", "move", "link", "symlink")
_DRIVER_METHODS = frozenset(
    """execute executemany executescript execdriversql executerawunsafe queryrawunsafe exec execparams query
    raw unsafe do prepare text sql statement mysqliquery pgquery flushall flushdb dropdatabase dropcollection
    dropall deletemany""".split()
)
_WEB_FUNCTIONS = frozenset("post put patch delete request fetch urlopen Request".split())
_LONGEST_PATH = 4096
# While an MCP tool's code is followed, the analysis's memo has the methods of its server under this key.
SERVER_METHODS = "methods of the server"


class InlineProcess:
    """A process is one run of inline code or of a script, which is followed and never really run.

    `source` is the code. `argv` starts with its file, or with what the interpreter puts in that place. In a
    framework's console, `session` is the connection to the project's database.
    """

    __slots__ = ("call", "source", "argv", "stdin", "session", "places", "_reads", "_changed")

    def __init__(
        self,
        call: ProgramCall,
        source: Source,
        argv: list[str],
        stdin: Stream,
        session: ClientSession | None = None,
    ) -> None:
        self.call = call
        self.source = source
        self.argv = argv
        self.stdin = stdin
        self.session = session
        self.places = PathFunctions(call)
        self._reads: list[object] = []
        # When a loop runs the code again, its changes are no longer new, and yet they count.
        self._changed: set[str | None] = call.analysis.memo.setdefault(("changed by", source.text), set())

    @property
    def is_file(self) -> bool:
        """Tells whether the code is a script on the disk, and not a part of the command."""
        return isinstance(self.source, FileSource)

    def arguments(self, words: list[str]) -> Value:
        """Returns the words as the code's own list of arguments.

        In a script file, known ones can decide tests.
        """
        if not self.is_file:
            return (Items([(word,) for word in words]),)
        return (ArgumentList([(Given(word) if is_known(word) else word,) for word in words]),)

    def hand_over(self, arguments: Items) -> None:
        """Records each real path among the arguments of a function that is not followed, and may do anything
        to it.

        Nothing is recorded for code in a project's script.
        """
        if self.call.analysis.in_file:
            return
        for value in (*arguments.values, *arguments.named.values()):
            for path in self.places.expand_user(paths_in(_flattened(value))):
                if _is_file_name(path) and self.places.looks_real(path):
                    self.perform(lambda call, path: call.change(changes.PASS, path), path)

    def point_at(self, start: int, end: int) -> None:
        """Says which part of the code is to blame for what follows."""
        self.call.origin = Origin(Token((self.source, start, end), ""))

    def mark_opaque(self) -> None:
        """Notes, once, that the code may do more than can be seen."""
        if self.call.name not in self.call.analysis.opaque:
            self.call.mark_opaque()

    def report_download(self) -> None:
        """Records that the code itself comes from the network, and so is hidden."""
        self.call.report(changes.HIDDEN_CODE, "runs code that comes from the network")

    def finish(self) -> None:
        """Removes the recorded reads of files that the code also changes, since it does not only read
        them.
        """
        recorded = self.call.analysis.changes
        for key in self._reads:
            if recorded[key].path in self._changed:
                del recorded[key]

    def act(self, signature: str, arguments: Items, *, many: bool = False) -> None:
        """Records what a library call does with its arguments, as its `signature` says.

        The signature has `ROLE` or `ROLE:KEYWORD` for each parameter. The roles are those of program models,
        and: `read`; `open`, with its `mode`; `copy-tree`; `kill`, with its `signal`; and for where a copy,
        move or link goes, `to` (that very path) or `into` (it may be a folder). `ROLE...` takes the rest, and
        `ROLE:KEYWORD=PATH` has a default. With `many`, a list stands for its items.
        """
        given: dict[str, Value] = {}
        for index, parameter in enumerate(signature.split()):
            role, _, keyword = parameter.partition(":")
            keyword, _, default = keyword.partition("=")
            passed = arguments.values[index:] if role.endswith("...") else [arguments.get(index, keyword)]
            value = tuple(option for value in passed for option in (_flattened(value) if many else value))
            if default and (not value or None in value):
                value += (default,)
            role = role.removesuffix("...")
            given[role] = given.get(role, ()) + value
        for role, value in given.items():
            if role == "open":
                self.open(paths_in(value), texts(given.get("mode", ())))
            elif role in _TRANSFERS:
                targets = given.get("into") or given.get("to", ())
                self.transfer(role, paths_in(value), paths_in(targets), exact="into" not in given)
            elif role == "kill":
                signal = texts(given.get("signal", ())) or ("TERM",)
                self.start([("kill",), ("-s",), signal, texts(value) or LOST])
            elif role not in ("text", "mode", "to", "into", "signal"):
                self.play(role, paths_in(value))

    def play(self, role: str, paths: Values) -> None:
        """Records what a role, such as `read`, `write` or `chdir`, does to each of the paths.

        Texts that are no file names, such as URLs, are left out.
        """
        paths = tuple(filter(_is_file_name, paths))
        if role == "chdir":
            self.enter(paths)
            return
        action = _read if role == "read" else ROLES[role]
        assert action is not None
        for path in paths:
            self.perform(action, path)

    def open(self, paths: Values, modes: Values) -> None:
        """Records opening the paths as a read or as a write, for each possible mode.

        An unknown mode is opaque.
        """
        for mode in modes or ("r",):
            # After a colon or bar comes an encoding or a compression, as in `r:xz`.
            letters = mode.partition(":")[0].partition("|")[0]
            if not is_known(letters):
                self.mark_opaque()
            self.play("read" if set(letters).isdisjoint("wax+") else "write", paths)

    def transfer(self, kind: str, sources: Values, targets: Values, *, exact: bool) -> None:
        """Records a copy, move or link from each possible source to each possible target.

        If `exact`, the target is never taken for a folder to put the source in.
        """
        from guard.programs.transfers import transfer

        def carry(call: ProgramCall, source: str, target: str) -> None:
            verb, _, tree = kind.partition("-")
            transfer(
                call, verb, [source], target, recursive=bool(tree), follow=verb == "copy", exact_target=exact
            )

        if kind.startswith("copy"):
            self.play("read", sources)
        for source, target in choose([sources or LOST, targets]):
            if _is_file_name(target):
                self.perform(carry, source if _is_file_name(source) else COMPUTED, target)

    def enter(self, folders: Values) -> None:
        """Changes the working folder to any of these folders, from each one that the code may be in."""
        call, start = self.call, self.call.state
        entered = []
        for folder in folders:
            for call.state in start.by_folder():
                call.enter(folder)
                entered.append(call.state)
        call.state = state.join_all(entered) or start

    def export(self, names: Values, values: Values) -> None:
        """Sets environment variables for the programs that the code starts.

        Several possible values count as unknown.
        """
        for name in names:
            self.call.export(name, values[0] if len(values) == 1 else COMPUTED)

    def make_temporary(self, starts: Values, ends: Values, *, folder: bool) -> Values:
        """Records a new file or folder, with a random part between `starts` and `ends`, and returns its
        paths.
        """
        mark = self.call.fresh_mark()
        paths = combine(lambda start, end: start + mark + end, starts, ends or ("",))
        made = state.EMPTY_FOLDER if folder else (state.FILE, UNKNOWN_TEXT)
        for path in filter(_is_file_name, paths):
            self.perform(lambda call, path: call.change(changes.CREATE, path, leaves=made), path)
        return paths

    def in_temp(self, folders: Values, prefixes: Values) -> Values:
        """Returns how a temporary path starts: with its folder, or else the temp folder, and then its
        prefix.
        """
        return combine(child, folders or self.places.temp(), prefixes or ("tmp",))

    def content(self, path: str) -> Values:
        """Returns the texts that reading a file may give.

        Where only its lines are known, each stands for all.
        """
        if not _is_file_name(path):
            return LOST
        return _as_texts(self.stdin if path == "/dev/stdin" else self.call.take_in(path))

    def query(self, database: str, statements: Values) -> None:
        """Records what SQL statements do to a SQLite file, as if the program `sqlite3` had run them."""
        from guard.programs import sqlite

        arguments = Arguments()
        arguments.operands = [database, ";\n".join(statements)]
        self.call.analysis.spend(len(arguments.operands[1]) // 100)
        if _is_file_name(database.removeprefix("file://")):
            self.perform(sqlite.run, arguments)

    def offer_to_driver(self, method: str, arguments: Items) -> None:
        """Judges a method that is not followed as a call to a database, if it is named as those of drivers
        are.
        """
        method = method.rpartition(".")[2].lower().replace("_", "").lstrip("$")
        if method in _DRIVER_METHODS:
            from guard.stores.drivers import send

            send(self, method, arguments)

    def offer_to_server(self, name: str, arguments: Items) -> bool:
        """Follows a function that an MCP server gives to the code that it runs, and tells whether this is
        one.
        """
        methods = self.call.analysis.memo.get(SERVER_METHODS)
        return methods is not None and bool(methods.offer(self, name, arguments))

    def offer_to_web_client(self, name: str, arguments: Items) -> None:
        """Judges a function that is not followed as a web request, if it is named as those of web clients
        are.
        """
        if name.rpartition(".")[2] in _WEB_FUNCTIONS:
            from guard.inline.web_requests import note_request

            note_request(self.call, name, arguments)

    def encoded(self, arguments: Items) -> Value:
        """Returns unknown text, which is from a secret file if any part of the arguments is."""
        from guard.inline.web_requests import body_parts

        is_secret = any(SECRET in text for text in texts(body_parts(self.call, arguments)))
        return (COMPUTED + SECRET,) if is_secret else LOST

    def connect(self, databases: Values, *, creates: bool = False) -> None:
        """Records that the code opens these database files, which also makes it opaque.

        `creates` says that the library makes a database that is missing, unless its address has a mode.
        """
        self.mark_opaque()
        for database in databases:
            path, _, query = database.removeprefix("file:").partition("?")
            if path != ":memory:" and _is_file_name(path):
                may_create = creates and "mode=" not in query.replace("mode=rwc", "") and is_known(path)
                self.perform(_create_or_read if may_create else _read, path)

    def start(self, argv: list[Values], folders: Values = (), stdin: Values = ()) -> Values:
        """Follows a program that the code starts, and returns what it may print.

        `argv` has the possible texts of each word, `folders` where it starts, and `stdin` its input.
        """
        return self._run(lambda call, words, fed: call.run(list(words), stdin=fed), argv, folders, stdin)

    def start_shell(self, code: Values, folders: Values = (), stdin: Values = ()) -> Values:
        """Follows shell code that the code starts, and returns what it may print.

        Wholly computed code is opaque.
        """
        if all(text.startswith(COMPUTED) and " " not in text for text in code):
            self.mark_opaque()
            return LOST
        if self.places.windows:
            return self.start([("cmd",), ("/c",), code], folders, stdin)
        return self._run(lambda call, words, fed: call.run_shell(words[0], stdin=fed), [code], folders, stdin)

    def _run(
        self,
        run: Callable[[ProgramCall, Values, Stream], Stream],
        argv: list[Values],
        folders: Values,
        stdin: Values,
    ) -> Values:
        """Calls `run` for each possible command line, in `folders`, and returns all that those may print.

        Afterwards the code's own folder and variables are as before, and only the changes to files stay.
        """
        call = self.call
        printed: list[str] = []
        before = call.state
        fed = Stream(stdin) if stdin else self.stdin
        call.state = before.with_output(EMPTY)
        self.enter(tuple(filter(_is_file_name, folders)))
        for words in choose(word or LOST for word in argv):
            if words and not any("\0" in word for word in words):
                self.perform(lambda call, words: printed.extend(_as_texts(run(call, words, fed))), words)
        call.state = before.with_files_of(call.state)
        return tuple(dict.fromkeys(printed)) or LOST

    def perform(self, action: Callable[..., object], *operands: object) -> None:
        """Calls `action(call, *operands)` once in each possible working folder, and joins the resulting
        states.

        It also notes which paths that has read and which it has changed, for `finish`.
        """
        call = self.call
        recorded = call.analysis.changes
        count = len(recorded)
        start = call.state
        ended = []
        outer, call.analysis.inline = call.analysis.inline, call
        try:
            for call.state in start.by_folder():
                action(call, *operands)
                ended.append(call.state)
        finally:
            call.analysis.inline = outer
        call.state = state.join_all(ended) or start
        for key, change in list(islice(reversed(recorded.items()), len(recorded) - count)):
            if change.action in (changes.READ, changes.PASS):
                self._reads.append(key)
            else:
                self._changed.add(change.path)


def _read(call: ProgramCall, path: str) -> None:
    """Records the reading of a path, unless nothing is known of where that is."""
    if not path.startswith(ANYTHING):
        call.change(changes.READ, path)


def _create_or_read(call: ProgramCall, path: str) -> None:
    """Records the reading of a path that is surely a file, and otherwise its creation."""
    if all(kind == state.FILE for kind, _ in call.entries(path)):
        _read(call, path)
    else:
        call.change(changes.CREATE, path)


def _is_file_name(text: str) -> bool:
    """Tells whether the system would take this text for a path. Libraries also accept URLs in that place."""
    scheme, separator, _ = text.partition("://")
    is_url = separator and len(scheme) > 1 and scheme.replace("+", "").isalnum()
    return 0 < len(text) <= _LONGEST_PATH and "\0" not in text and not is_url


def _flattened(value: Value) -> Value:
    """Returns the options of a value, with each list among them replaced by its items, one level deep."""
    options: list[object] = []
    for option in value:
        if isinstance(option, Items):
            for item in option.values:
                options += item
        else:
            options.append(option)
    return tuple(options)


def _as_texts(stream: Stream) -> Values:
    """Returns the texts that code gets by reading a stream. Where only lines are known, each is one text."""
    return tuple(as_data(text if stream.exact else text + "\n") for text in stream.texts) or LOST

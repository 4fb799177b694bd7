"""Describes one client's session with a database, and hands the statements that reach it to their language's
module.
"""

from __future__ import annotations

from itertools import islice

from guard.analysis import changes
from guard.analysis.values import ANYTHING, INHERITED, as_typed, has_glob
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guard.analysis.call import ProgramCall
    from guard.analysis.changes import Analysis
    from guard.analysis.disk import Disk

_MODULES = {
    "sql": "sql",
    "mysql": "sql",
    "tsql": "sql",
    "redis": "redis",
    "mongo": "mongo",
    "cypher": "cypher",
    "graphql": "graphql",
}
_MAX_BYTES = 16 * 1024 * 1024
_MAX_FILES = 500
# A dump drops each of its tables, and the first few say enough.
_MAX_LOSSES = 20


class ClientSession:
    """A session takes the statements that one client sends, and records their writes and losses on its call.

    `database` changes when a statement connects to another. Unless it `is_outward`, the client is in a mode
    in which it sends none of the statements. `kind` is the kind of outward act that a write is.
    """

    __slots__ = (
        "call",
        "language",
        "server",
        "database",
        "advice",
        "is_outward",
        "kind",
        "connection",
        "_files",
        "_counts",
    )

    def __init__(self, call: ProgramCall, language: str, server: str, database: str, advice: str) -> None:
        self.call = call
        self.language = language
        self.server = server
        self.database = database
        self.advice = advice
        self.is_outward = True
        self.kind = changes.DATABASE
        self.connection = call.connection
        self._files: set[str] = set()
        self._counts: dict[tuple[str, bool], int] = {}

    def run(self, text: str) -> None:
        """Analyses statements in the session's language.

        Those that are not known are taken to be the text of the files that the command has just read, or else
        to write.
        """
        is_unknown = any(line.lstrip().startswith(ANYTHING) for line in text.split("\n"))
        piped = piped_texts(self.call.analysis) if is_unknown else []
        if not piped and any(part.lstrip().startswith(ANYTHING) for part in text.split(";")):
            self.note_write()
        function_in("guard.stores", f"{_MODULES.get(self.language, 'consoles')}.run")(self, as_typed(text))
        for each in piped:
            self._run_stored(each)

    def _run_stored(self, text: str) -> None:
        """Analyses the text of a file on the disk as statements, or as a console's code."""
        if self.language in _MODULES:
            self.run(text)
        else:
            function_in("guard.stores", "consoles.run_stored")(self, text)

    def run_words(self, words: list[str]) -> None:
        """Analyses one statement that a shell has split into words."""
        if self.language == "redis":
            function_in("guard.stores", "redis.run_words")(self, words)
        else:
            self.run(" ".join(words))

    def run_file(self, path: str, *, may_be_address: bool = False) -> None:
        """Analyses the statements in a file, once.

        One that cannot be read is taken to write, unless the word `may_be_address` instead.
        """
        call, disk = self.call, self.call.analysis.site.disk
        if path in self._files:
            return
        self._files.add(path)
        written = call.read(path)
        if path in ("-", "/dev/stdin"):
            texts = list(written.texts)
        else:
            # What was on the disk, and then what the command itself has put there.
            is_kept = any(text.startswith(INHERITED) for text in written.texts)
            texts = list(_texts_at(disk, call.absolute(path))) if disk is not None and is_kept else []
            if is_kept and not texts and not may_be_address:
                self.note_write()
            for text in texts:
                self._run_stored(text)
            texts = [text.removeprefix(INHERITED) for text in written.texts]
        for text in texts:
            self.run(text)

    def lose(
        self, reason: str, *, database: str = "", bounded: bool = False, drops_database: bool = False
    ) -> None:
        """Records that a statement destroys data, as the phrase `reason` says.

        A `bounded` loss is of some chosen rows only.

        `database` is for a statement that names another than the session's. A loss in the project's own
        SQLite file counts as a write to that file.
        """
        if self.connection is not None and self.connection.changes_only_files(is_loss=True):
            return
        if self.connection is not None and drops_database:
            self.connection.drops_database = True
        target = self._target(database or self.database)
        count = self._counts[target, bounded] = self._counts.get((target, bounded), 0) + 1
        if count <= _MAX_LOSSES:
            loss = self.call.destroy(reason, target, self.advice, bounded=bounded)
            if self.connection is not None:
                self.connection.losses.append(loss)

    def note_write(self) -> None:
        """Notes a statement that changes the database, or one that cannot be read and so may."""
        if self.is_outward and self.connection is not None:
            self.connection.note_write()
        self.note_outward()

    def note_outward(self) -> None:
        """Notes only the outward act, for statements that the connection has followed by itself."""
        if self.is_outward and not (self.connection is not None and self.connection.changes_only_files()):
            self.call.reach(self.kind, self._target(self.database), self.connection)

    def _target(self, database: str) -> str:
        """Returns the target that findings name for a database of this server, as `SERVER/DATABASE`."""
        return database if database == self.server else "/".join(filter(None, (self.server, database)))


def piped_texts(analysis: Analysis) -> list[str]:
    """Returns the text of the files that the command has read into a pipe or a variable since this was last
    asked, and forgets them.
    """
    files, analysis.piped_files = analysis.piped_files, {}
    return [text for disk, path in files for text in _texts_at(disk, path)]


def _texts_at(disk: Disk, path: str) -> Iterator[str]:
    """Yields the text of the file at a path, or of each that matches it as a glob, up to a limit."""
    paths = [path]
    if has_glob(path):
        from glob import iglob

        paths = sorted(islice(iglob(as_typed(path)), _MAX_FILES))
    return filter(None, (disk.start_of(each, _MAX_BYTES) for each in paths))

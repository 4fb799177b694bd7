"""Holds what all task runners share: finding their file, and following one of its commands."""

from __future__ import annotations

from grammar.node import Token
from guard.analysis.call import ProgramCall
from guard.analysis.origins import FileText, Origin
from guard.analysis.script_files import script_at
from guard.analysis.state import FILE
from guard.analysis.streams import EMPTY, Stream
from guard.analysis.values import COMPUTED, INHERITED, UNKNOWN, is_known
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

# What is not known in a task's command is no hidden code: the file has worked it out.
_AS_COMPUTED = str.maketrans(UNKNOWN + INHERITED, COMPUTED * 2)


def follow_tasks(call: ProgramCall, runner: str) -> None:
    """Follows the tasks that a call starts, with the function in this package that `runner` names.

    That gets a copy of the call, since the program's model reads the same arguments afterwards.
    """
    runner_call = ProgramCall(
        call.analysis, call.origin, call.state.with_output(None), call.name, call.args[:], call.stdin
    )
    function_in("guard.tasks", runner)(runner_call)
    call.state = call.state.with_files_of(runner_call.state)


def folders_upward(folder: str) -> Iterator[str]:
    """Yields a folder and then each one above it, short of `/`. It yields none if the path is not known."""
    while is_known(folder) and folder:
        yield folder
        folder = folder.rpartition("/")[0]


def is_file(call: ProgramCall, path: str) -> bool:
    """Tells whether a file may be at `path` by this point of the command."""
    return any(kind == FILE for kind, _ in call.entries(path))


def nearest_file(call: ProgramCall, names: Sequence[str]) -> str:
    """Returns the path of the first of those names in the working folder or the nearest above it, or ""."""
    paths = (f"{folder}/{name}" for folder in folders_upward(call.cwd) for name in names)
    return next((path for path in paths if is_file(call, path)), "")


def task_file(call: ProgramCall, path: str) -> FileText | None:
    """Returns the text of a task runner's file, to be followed as a script's, or None if it cannot be."""
    return script_at(call, path, (call.cwd, call.name, *call.args)) if path else None


class TaskFileSpan:
    """A span of a task file is where one command stands, and is blamed for what that command does."""

    __slots__ = ("file", "start", "end")

    def __init__(self, file: FileText, start: int, end: int) -> None:
        self.file = file
        self.start = start
        self.end = end

    def run(
        self,
        call: ProgramCall,
        code: str,
        folder: str,
        variables: Mapping[str, str],
        args: Sequence[str] = (),
        *,
        interpreter: Sequence[str] = (),
        captured: bool = False,
    ) -> str:
        """Follows shell code, or code for another `interpreter`, in `folder` and with `variables` exported.

        Its changes to files go into the state of `call`. Returns what it prints if that is `captured` and
        known, and otherwise a mark for unknown text.
        """
        origin = Origin(Token((self.file.source, self.start, self.end), ""))
        state = call.state.with_cwds((folder,)).with_output(EMPTY if captured else None)
        task = ProgramCall(call.analysis, origin, state, call.name, [], call.stdin)
        printed = COMPUTED
        with call.analysis.following(self.file):
            for name, value in variables.items():
                task.export(name, value)
            if interpreter:
                text = task.run([*interpreter, "-", *args], stdin=Stream((code,)))
            else:
                text = task.run_shell(code, ["sh", *args])
            printed = text.trimmed()[0] if text.exact and len(text.texts) == 1 else COMPUTED
        call.state = call.state.with_files_of(task.state)
        return printed.translate(_AS_COMPUTED)


def quoted(word: str) -> str:
    """Returns a word in single quotes for a shell, with its unknown parts marked as computed by the file."""
    return "'" + word.translate(_AS_COMPUTED).replace("'", "'\\''") + "'"

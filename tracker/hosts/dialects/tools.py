"""Describes a host's tools as data, for its adapter and its transcript reader alike."""

from __future__ import annotations

from guard.analysis.paths import is_windows_path
from tracker.base.events import Terminal, ToolCall
from tracker.base.shells import BASH, POWERSHELL
from tracker.hosts.payloads import optional

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tracker.hosts.payloads import Payload

# These are the hosts' names for the same arguments. No tool has two of one kind.
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "target_notebook", "dirPath")
_PATCH_KEYS = ("patchText", "patch", "input")
_FOLDER_KEYS = ("workdir", "working_directory", "directory", "cwd")
_BACKGROUND_KEYS = (
    "background",
    "is_background",
    "isBackground",
    "run_in_background",
    "fireAndForget",
    "detach",
)


class Tools:
    """Tools sorts a host's tools by what they do. Each group is given as names with spaces between them.

    `shells` run a command, and `monitors` may start one in the background. `edits` write the files that they
    name, or that their patch does. A shell tool runs `shell`, as far as a transcript can tell, and on Windows
    `windows_shell`. With `keeps_folder`, a command starts where the last one ended, unless it names a folder.
    """

    __slots__ = ("shells", "monitors", "edits", "deletes", "shell", "windows_shell", "keeps_folder")

    def __init__(
        self,
        *,
        shells: str,
        edits: str,
        monitors: str = "",
        deletes: str = "",
        shell: str = BASH,
        windows_shell: str = POWERSHELL,
        keeps_folder: bool = False,
    ) -> None:
        self.shells, self.monitors = shells.split(), monitors.split()
        self.edits, self.deletes = edits.split(), deletes.split()
        self.shell, self.windows_shell = shell, windows_shell
        self.keeps_folder = keeps_folder

    @property
    def names(self) -> tuple[str, ...]:
        """Returns the names of all the tools, with a shell first."""
        return (*self.shells, *self.monitors, *self.edits, *self.deletes)

    def call(self, name: str, arguments: object, cwd: str, call_id: str = "") -> ToolCall | None:
        """Returns the call for a use of the tool `name`: its command, or the files that it changes.

        It is None for a tool that does neither. A call whose arguments are lost has no command and no path.
        """
        given: Payload = arguments if isinstance(arguments, dict) else {"patch": arguments}
        call = ToolCall(name, cwd, id=call_id)
        if name in self.shells or (name in self.monitors and optional(given, "command")):
            call.command = given["command"] if isinstance(given.get("command"), str) else None
            named_folder = _first_text(given, _FOLDER_KEYS)
            call.cwd = joined(cwd, named_folder)
            usual_shell = self.windows_shell if is_windows_path(cwd) else self.shell
            call.shell = POWERSHELL if name.lower() == "powershell" else usual_shell
            if self.keeps_folder:
                call.terminal = Terminal("main", is_placed=bool(named_folder), is_rebuilt=True)
            is_detached = any(given.get(key) is True for key in _BACKGROUND_KEYS)
            call.background = is_detached or name in self.monitors or given.get("mode") == "async"
        elif name in self.deletes:
            call.deletes = _paths_in(given)
        elif name not in self.edits:
            return None
        elif patch := _first_text(given, _PATCH_KEYS):
            from guard.programs.patches import patched_paths

            call.writes, call.deletes = patched_paths(patch)
        else:
            call.writes = _paths_in(given)
        return call


def joined(folder: str, path: str) -> str:
    """Returns `path` as seen from `folder`.

    It does not use os.path.join, since a transcript may come from another kind of system.
    """
    if not path:
        return folder
    return path if path.startswith("/") or is_windows_path(path) else f"{folder}/{path}"


def _paths_in(given: Payload) -> tuple[str, ...]:
    """Returns the paths in a file tool's arguments and in their list of `replacements`, each once."""
    several = given.get("replacements")
    edits = [given, *several] if isinstance(several, list) else [given]
    paths = (_first_text(edit, _PATH_KEYS) for edit in edits if isinstance(edit, dict))
    return tuple(dict.fromkeys(filter(None, paths)))


def _first_text(given: Payload, keys: Iterable[str]) -> str:
    """Returns the first text that is not empty under any of the keys, or ""."""
    return next(filter(None, (optional(given, key) for key in keys)), "")

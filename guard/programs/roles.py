"""Defines the roles. A role says what a program does with one argument, such as writing or deleting it."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import base_name, child, parent_folders
from guard.analysis.state import AS_BEFORE, FOLDER, GONE
from guard.analysis.streams import Stream
from guard.analysis.values import ANYTHING, FETCHED, NAME, as_typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from guard.analysis.call import ProgramCall


def _write(call: ProgramCall, path: str) -> None:
    """Records a write to a file, unless the path is `-`, which is the standard output."""
    if path != "-":
        call.write(path)


def _download(call: ProgramCall, path: str) -> None:
    """Records a write of text from the network to a file, unless the path is `-`."""
    if path != "-":
        call.write(path, Stream((FETCHED,)))


def _download_by_name(call: ProgramCall, url: str) -> None:
    """Records a download to the file that is named as the URL ends, or to an unknown name if it has
    no path.
    """
    name = base_name(as_typed(url).partition("?")[0].partition("#")[0])
    _download(call, name if "/" in url.partition("://")[2].rstrip("/") else NAME)


def _edit(call: ProgramCall, path: str) -> None:
    """Records a write to a formatter's operand, which is a file or a folder of them, as in Go's `./...`."""
    if path != "-":
        path = path.removesuffix("...") or "."
        call.change(changes.WRITE, path, recursive=call.is_folder(path) is not False)


def _patch(call: ProgramCall, path: str) -> None:
    """Records a write to a patched file, and to the `.orig` or `.rej` file that may appear beside it."""
    _edit(call, path)
    if base_name(path) not in (".", ".."):
        # That file has the text from before, or the hunks that did not fit.
        call.write(f"{path}.{NAME}", follow=False)


def _output_folder(call: ProgramCall, path: str) -> None:
    """Records that anything at or below a path may be written, and that a folder is there afterwards."""
    if path != "-":
        call.change(changes.WRITE, path, recursive=True, leaves=None if call.is_folder(path) else FOLDER)


def _sibling(call: ProgramCall, path: str) -> None:
    """Records a write to a file of unknown name in the same folder as `path`."""
    if path != "-":
        for folder in parent_folders(path)[:1]:
            call.write(child(folder, NAME), follow=False)


def _delete_file(call: ProgramCall, path: str) -> None:
    """Records the delete of a file that a program uses up, as `gzip` does. A link may be left alone."""
    if path != "-":
        call.delete(path, sure=not call.is_link(path))


def _cache(call: ProgramCall, path: str) -> None:
    """Records a write to a cache folder, unless it is in a temp folder or in the user's folder for caches."""
    site = call.analysis.site
    usual = (*site.temp_folders(), child(site.home, ".cache"), child(site.home, "Library/Caches"))
    for place in call.resolve(path):
        if not place.startswith(ANYTHING) and not any(site.paths.is_within(place, top) for top in usual):
            _output_folder(call, path)


def _make_if_missing(call: ProgramCall, path: str) -> None:
    """Records a write that loses no content, unless the file is known to be there already."""
    if any(entry in (GONE, AS_BEFORE) for entry in call.entries(path)):
        call.change(changes.WRITE, path, keeps_content=True)


def _trace(call: ProgramCall, target: str) -> None:
    """Records an append to the target of a setting such as `GIT_TRACE`, if that is an absolute path."""
    if target.startswith(ANYTHING):
        call.mark_opaque()
    elif target.startswith("/") or target[1:2] == ":":
        call.change(
            changes.WRITE, child(target, NAME) if call.is_folder(target) else target, keeps_content=True
        )


def _upload(call: ProgramCall, url: str) -> None:
    """Records a write if the URL of an upload is a `file:` one.

    A URL that is not known makes the call opaque.
    """
    if url.startswith(ANYTHING):
        call.mark_opaque()
    elif url.lower().startswith("file:"):
        path = url[5:].removeprefix("//").removeprefix("localhost")
        call.write(path + NAME if path.endswith("/") else path)


def _write_out(call: ProgramCall, template: str) -> None:
    """Records the files that `%output{FILE}` names in a template of `curl --write-out`."""
    if template.startswith("@"):
        call.mark_opaque()
    for rest in template.split("%output{")[1:]:
        call.write(rest.partition("}")[0].removeprefix(">>"), append=rest.startswith(">>"))


def _python(call: ProgramCall, path: str) -> None:
    """Records a write to the Python environment that an option names by its folder or its interpreter.

    A bare name or a version is ignored, since it finds the environment that a plain install would.
    """
    path = call.analysis.site.paths.slashed(path)
    if "/" in path and not path.startswith(ANYTHING):
        folder = path.rpartition("/")[0]
        is_program = base_name(folder).lower() in ("bin", "scripts")
        _output_folder(call, parent_folders(folder)[0] if is_program else path)


def _shell(call: ProgramCall, code: str) -> None:
    """Follows an argument as shell code, whose output becomes the call's."""
    call.stdout = call.run_shell(code)


# None marks a role that needs the other arguments too, and so is applied in `declared` or `losses`.
ROLES: dict[str, Callable[[ProgramCall, str], None] | None] = {
    "text": None,
    "read": None,
    "write": _write,
    "log": _write,
    "trace": _trace,
    "write-out": _write_out,
    "replace": lambda call, path: call.write(path, follow=False),
    "download": _download,
    "url": _download_by_name,
    "upload": _upload,
    "edit": _edit,
    "patched": _patch,
    "tree": _output_folder,
    "cache": _cache,
    "python": _python,
    "report": lambda call, value: _output_folder(call, value.partition(":")[2].removeprefix("skip-covered")),
    "prefix": lambda call, path: call.write(path + NAME),
    "sibling": _sibling,
    "touch": lambda call, path: call.change(changes.WRITE, path, keeps_content=True),
    "missing": _make_if_missing,
    "folder": lambda call, path: call.make_folder(path),
    "one-folder": lambda call, path: call.make_folder(path, parents=False),
    "delete-folder": lambda call, path: call.delete(path, sure=False),
    "delete": lambda call, path: call.delete(path),
    "consume": _delete_file,
    "delete-tree": lambda call, path: call.delete(path, recursive=True),
    "attributes": lambda call, path: call.change(changes.ATTRIBUTES, path),
    "attributes-tree": lambda call, path: call.change(changes.ATTRIBUTES, path, recursive=True),
    "link-attributes": lambda call, path: call.change(changes.ATTRIBUTES, path, follow=False),
    "repository": lambda call, path: call.change(changes.REPOSITORY, path),
    "new-repository": lambda call, path: call.change(changes.NEW_REPOSITORY, path, leaves=FOLDER),
    "program": lambda call, name: call.mark_opaque(name),
    "shell": _shell,
    "chdir": None,
    "project": None,
    "manifest": None,
    "downloads": None,
    "command": None,
    "shell-words": None,
    "host": None,
    "remote-shell": None,
    "container-command": None,
    "container-shell": None,
    "statements": None,
    "statement-words": None,
    "statement-file": None,
    "copy": None,
    "move": None,
    "link": None,
    "symlink": None,
    "destination": None,
    "into": None,
}

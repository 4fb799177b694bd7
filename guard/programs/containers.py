"""`docker run`: a container is another machine, but for the folders of this one that are mounted in it."""

from __future__ import annotations

from copy import copy

from guard.analysis import changes
from guard.analysis.call import Call
from guard.analysis.paths import POSIX
from guard.analysis.state import ShellState
from guard.analysis.values import ANYTHING, UNKNOWN, is_known
from guard.programs.fields import field_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import PredictedChange
    from guard.programs.options import Arguments


def run(call: Call, arguments: Arguments) -> None:
    mounts = _writable_mounts(call, arguments)
    if not mounts:
        return
    argv = [*filter(None, arguments.values("--entrypoint")[-1:]), *arguments.operands[1:]]
    found, is_whole = _changes_inside(call, argv, arguments.value("-w", "--workdir") or UNKNOWN)
    for source, target in mounts:
        for change in found:
            _carry_out(call, change, source, target)
        if not is_whole and not source.startswith(ANYTHING):
            call.write_tree(source)


def _writable_mounts(call: Call, arguments: Arguments) -> list[tuple[str, str]]:
    """Each as its path here, and its path in the container."""
    mounts = []
    for volume in arguments.values("-v", "--volume"):
        drive = volume[:2] if call.analysis.site.paths.windows and volume[1:2] == ":" else ""
        source, target, modes = [*volume[len(drive) :].split(":"), "", ""][:3]
        # A bare name is a volume of the engine's own.
        is_path = drive or source.startswith(("/", ".", *ANYTHING))
        if target and is_path and not {"ro", "O"}.intersection(modes.split(",")):
            mounts.append((drive + source, target))
    for mount in arguments.values("--mount"):
        fields = set(mount.lower().split(","))
        is_locked = any(
            f"{key}{value}" in fields for key in ("ro", "readonly") for value in ("", "=true", "=1")
        )
        if "type=bind" in fields and not is_locked:
            sources = [path for key in ("src", "source") for path in field_values(mount, key)]
            targets = [path for key in ("dst", "destination", "target") for path in field_values(mount, key)]
            mounts += zip(sources, targets, strict=False)
    return [
        (source, POSIX.normalise(target))
        for source, target in mounts
        if not source.endswith(".sock") and not source.startswith(("/dev/", "/tmp/.X11-unix"))
    ]


def _changes_inside(call: Call, argv: list[str], folder: str) -> tuple[list[PredictedChange], bool]:
    """What the container's command changes, by its own paths, and whether that is all."""
    analysis = call.analysis
    own = analysis.site, analysis.changes, analysis.opaque, analysis.links, analysis.vague_links
    detaches = analysis.detaches
    analysis.site = copy(analysis.site)
    analysis.site.disk, analysis.site.paths = None, POSIX
    analysis.changes, analysis.opaque, analysis.links, analysis.vague_links = {}, {}, {}, {}
    try:
        Call(analysis, call.origin, ShellState((folder,), ({},)), stdin=call.stdin).run(argv)
        found = list(analysis.changes.values())
        is_vague = any(
            change.action in (changes.HIDDEN_CODE, changes.UNREADABLE)
            or (not change.reason and (change.path or "").startswith(ANYTHING))
            for change in found
        )
        return found, bool(argv) and not analysis.opaque and not is_vague
    finally:
        analysis.site, analysis.changes, analysis.opaque, analysis.links, analysis.vague_links = own
        analysis.detaches = detaches


def _carry_out(call: Call, change: PredictedChange, source: str, target: str) -> None:
    path = change.path
    if path is None or path.startswith(ANYTHING) or change.action in (changes.READ, changes.PASS):
        return
    known = path
    while not is_known(known):
        known = known.rpartition("/")[0] or "/"
    if change.reason:
        if change.action == changes.HISTORY and POSIX.is_within(path, target):
            call.report(changes.HISTORY, change.reason)
    elif POSIX.is_within(path, target):
        call.change(
            change.action,
            source + path[len(target.rstrip("/")) :],
            recursive=change.recursive,
            keeps_content=change.keeps_content,
            follow=False,
        )
    elif POSIX.is_within(target, known) and (change.recursive or known != path):
        call.change(change.action, source, recursive=True)

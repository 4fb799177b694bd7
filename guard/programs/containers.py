"""Follows `docker run`. A container is another machine, but for the folders that are mounted in it."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.changes import PredictedChange
from guard.analysis.machines import Machine
from guard.analysis.paths import POSIX
from guard.analysis.remote_files import is_tree_delete
from guard.analysis.state import ShellState
from guard.analysis.values import ANYTHING, UNKNOWN, is_known
from guard.programs.fields import field_values
from guard.programs.options import Arguments
from guard.programs.places import place_by_options
from guard.programs.targets import without_secrets

_VOLUME_ADVICE = "Copy the volume's files out first."
# What Laravel Sail runs for a word. Any other that gets here is the name of the program itself.
_SAILS_COMMANDS = {
    **dict.fromkeys(("artisan", "art", "a", "debug"), ("php", "artisan")),
    "test": ("php", "artisan", "test"),
    "phpunit": ("php", "vendor/bin/phpunit"),
    "pest": ("php", "vendor/bin/pest"),
}


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of a new container, and records what it does to mounted folders and volumes.

    If not all that it does is known, anything in a mounted folder may be written.
    """
    image, *words = arguments.operands or [""]
    argv = [*filter(None, arguments.values("--entrypoint")[-1:]), *words]
    # A new container is empty, unless it gets volumes that the command does not spell out.
    has_data = "compose" in call.name or arguments.has("--volumes-from")
    name = without_secrets(image)
    place = place_by_options(call, arguments, "-e", "-f", "--file", "-p", "--project-name", "-H", "--network")
    container = Machine(call.analysis, name, is_server=False, has_data=has_data, place=place)
    if "compose" in call.name:
        from guard.databases.containers import note_service

        note_service(container, call, arguments, image)
    with container:
        # Its home folder is not known, and may be one of the mounts.
        start = ShellState((arguments.value("-w", "--workdir") or UNKNOWN,), ({},))
        if container.service is not None:
            start = container.service.first_state(start)
        ProgramCall(call.analysis, call.origin, start, stdin=call.stdin).run(argv)
    for source, target, is_folder in _writable_mounts(call, arguments):
        if not is_folder:
            deleted = (change.path or "" for change in container.found if is_tree_delete(change))
            if any(POSIX.is_within(path, target) for path in deleted):
                call.destroy("deletes a tree in a volume", source, _VOLUME_ADVICE)
            continue
        for change in container.found:
            _apply_through_mount(call, change, source, target)
        if not (argv and container.is_whole) and not source.startswith(ANYTHING):
            call.write_tree(source)


def sail(call: ProgramCall, _: Arguments) -> None:
    """Follows the command that Laravel Sail runs in the application's container."""
    from guard.databases.frameworks.sail import sails_service

    word, *words = call.args
    if word == "bin" and words:
        word = f"./vendor/bin/{words.pop(0)}"
    service = sails_service(call)
    container = Machine(call.analysis, service.start.service if service else "laravel.test", is_server=False)
    container.service = service
    with container:
        there = ProgramCall(call.analysis, call.origin, container.first_state(), stdin=call.stdin)
        there.run([*_SAILS_COMMANDS.get(word, [word]), *words])


def _writable_mounts(call: ProgramCall, arguments: Arguments) -> list[tuple[str, str, bool]]:
    """Returns the mounts of `-v` and `--mount` that are neither read-only nor a socket or a device.

    Each is its source, its path in the container, and whether the source is a path here and no volume.
    """
    mounts = []
    for volume in arguments.values("-v", "--volume"):
        drive = volume[:2] if call.analysis.site.paths.windows and volume[1:2] == ":" else ""
        source, target, modes = [*volume[len(drive) :].split(":"), "", ""][:3]
        # A bare name is a volume of the engine's own.
        is_path = drive or source.startswith(("/", ".", *ANYTHING))
        if target and not {"ro", "O"}.intersection(modes.split(",")):
            mounts.append((drive + source, target, bool(is_path)))
    for mount in arguments.values("--mount"):
        fields = set(mount.lower().split(","))
        is_locked = any(
            f"{key}{value}" in fields for key in ("ro", "readonly") for value in ("", "=true", "=1")
        )
        if not is_locked:
            sources = [path for key in ("src", "source") for path in field_values(mount, key)]
            targets = [path for key in ("dst", "destination", "target") for path in field_values(mount, key)]
            mounts += [(*pair, "type=bind" in fields) for pair in zip(sources, targets, strict=False)]
    return [
        (source, POSIX.normalise(target), is_folder)
        for source, target, is_folder in mounts
        if not source.endswith(".sock") and not source.startswith(("/dev/", "/tmp/.X11-unix"))
    ]


def _apply_through_mount(call: ProgramCall, change: PredictedChange, source: str, target: str) -> None:
    """Records what a change in a container does to this machine's `source`, which is mounted at `target`."""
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

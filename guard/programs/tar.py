"""Follows `tar`, in its old bundled style and in GNU's and BSD's."""

from __future__ import annotations

from guard.analysis.call import ProgramCall
from guard.analysis.streams import some_lines
from guard.analysis.values import ANYTHING, BELOW, UNKNOWN
from guard.programs.declared import doubt_unknown_options, is_remote
from guard.programs.options import ATTACHED, FLAG, VALUE, Arguments, parse_arguments
from guard.programs.sending import note_carrying

_CHANGES_ARCHIVE = (
    "-c",
    "--create",
    "-r",
    "--append",
    "-u",
    "--update",
    "-A",
    "--catenate",
    "--concatenate",
    "--delete",
)
_EXTRACTS = ("-x", "--extract", "--get")
_RUNS = (
    "-I",
    "--use-compress-program",
    "--to-command",
    "--checkpoint-action",
    "-F",
    "--info-script",
    "--rsh-command",
    "--rmt-command",
    "--new-volume-script",
)
_WRITES = ("-g", "--listed-incremental", "--index-file", "--volno-file")
_FLAGS = ("--list", "--to-stdout", "--remove-files", "--absolute-names", "--checkpoint", "--force-local")
_VALUES = (
    "-f --file -C --directory -T --files-from -X --exclude-from --exclude --include -b --blocking-factor -H "
    "--format -K -L -N --newer --newer-mtime -V --label --owner --group --mode --mtime --strip-components "
    "--transform --xform --sort --suffix"
)
_HARMLESS = """-t -v -z -j -J -Z -a -O -P -p -h -i -k -m -o -d -q -S -B -R --verbose --gzip --gunzip --bzip2
    --xz --zstd --lzma --lzip --auto-compress --wildcards --anchored --no-anchored --ignore-case
    --numeric-owner --totals --full-time --utc --diff --compare --dereference --exclude-vcs --null
    --no-recursion --occurrence"""
_KINDS = dict.fromkeys((*_CHANGES_ARCHIVE, *_EXTRACTS, *_FLAGS, *_HARMLESS.split()), FLAG) | {
    "--one-top-level": ATTACHED
}
_KINDS |= dict.fromkeys((*_VALUES.split(), *_RUNS, *_WRITES), VALUE)
_CARRIES = {
    "tree": "operands",
    "into": "-f --file",
    "exclude": "--exclude",
    "exclude_from": "-X --exclude-from",
    "picks": "--exclude-vcs-ignores --exclude-ignore --exclude-ignore-recursive --no-recursion",
}


def run(call: ProgramCall, _: Arguments) -> None:
    """Records the archive that `tar` writes, the folders that it extracts into, and the members that it
    removes.
    """
    arguments = parse_arguments(_unbundled(call.args), _KINDS)
    doubt_unknown_options(call, arguments, _KINDS)
    if (
        arguments.has(*_RUNS)
        or call.environment("TAR_OPTIONS")
        or any(arg.startswith(ANYTHING) for arg in call.args[:1])
    ):
        call.mark_opaque()
    for path in arguments.values(*_WRITES):
        call.write(path)
    folders = ["."]
    for folder in arguments.values("-C", "--directory") + arguments.values("--one-top-level"):
        folders.append(_inside(call, folders[-1], folder))
    if arguments.has(*_CHANGES_ARCHIVE):
        for archive in arguments.values("-f", "--file") or call.environment("TAPE"):
            if archive != "-" and (arguments.has("--force-local") or not is_remote(archive)):
                call.write(archive)
        _note_members(call, arguments, folders[-1])
        if arguments.has("--remove-files"):
            members = list(arguments.operands)
            if arguments.has("-T", "--files-from"):
                members.append(UNKNOWN)
            for member in members:
                for folder in folders[1:] or folders:
                    call.delete(_inside(call, folder, member), recursive=True, moved=True)
    elif arguments.has(*_EXTRACTS) and not arguments.has("-O", "--to-stdout", "--to-command"):
        for folder in folders[1:] or folders:
            call.write_tree(folder)
        if arguments.has("-P", "--absolute-names"):
            call.write_tree(UNKNOWN)
    elif arguments.has("-t", "--list") and not arguments.has("-v", "--verbose"):
        call.stdout = some_lines([BELOW])


def _note_members(call: ProgramCall, arguments: Arguments, folder: str) -> None:
    """Notes that the archive now holds its members, taken from `folder`, so that a secret can be traced."""
    members = Arguments()
    members.options = arguments.options
    members.operands = [_inside(call, folder, member) for member in arguments.operands]
    note_carrying(call, {"carries": _CARRIES, "kinds": _KINDS}, members)


def _inside(call: ProgramCall, folder: str, path: str) -> str:
    """Returns the absolute form of a path that is relative to `folder`."""
    return call.analysis.site.paths.absolute(path, call.absolute(folder))


def _unbundled(args: list[str]) -> list[str]:
    """Returns tar's arguments with an old-style bundle, as in `tar czf a.tgz`, turned into separate options.

    Each letter that takes a value takes the next argument.
    """
    if not args or args[0].startswith("-"):
        return args
    rest = args[:0:-1]
    options = []
    for letter in args[0]:
        options.append(f"-{letter}")
        if _KINDS.get(f"-{letter}") == VALUE and rest:
            options.append(rest.pop())
    return options + rest[::-1]

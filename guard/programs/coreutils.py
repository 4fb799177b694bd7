"""Follows the file utilities whose operands a declarative model cannot describe."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.paths import child
from guard.analysis.resolution import links_reached
from guard.analysis.state import EMPTY_FOLDER, FILE
from guard.analysis.streams import EMPTY, one_line
from guard.analysis.values import NAME, has_anything, has_glob
from guard.programs.options import Arguments
from guard.programs.printing import contents


def remove_parents(call: ProgramCall, arguments: Arguments) -> None:
    """Records the parent folders that `rmdir -p` may delete. It cannot pass one that holds the project."""
    site = call.analysis.site
    for path in arguments.operands if arguments.has("-p", "--parents") else ():
        while path := path.rstrip("/").rpartition("/")[0]:
            if any(site.paths.is_within(site.root, place) for place in call.resolve(path)):
                break
            call.delete(path, sure=False)


def link(call: ProgramCall, arguments: Arguments) -> None:
    """Records the hard or symbolic links that `ln` makes."""
    from guard.programs.transfers import transfer

    sources = list(arguments.operands)
    folder = arguments.value("-t", "--target-directory")
    if folder:
        destination = f"{folder}/"
        if has_glob(folder):
            # The option takes only the first match, and the others are sources.
            sources.append(folder)
    elif len(sources) > 1:
        destination = sources.pop()
    else:
        destination = "./"
    if arguments.has("-r", "--relative"):
        sources = [call.absolute(source) for source in sources]
    keeps_link = arguments.has("-n", "-h", "--no-dereference") and call.is_link(destination)
    exact_target = keeps_link or arguments.has("-T", "--no-target-directory")
    kind = "symlink" if arguments.has("-s", "--symbolic") else "link"
    backup = arguments.has("-b", "--backup", "-S", "--suffix")
    transfer(call, kind, sources, destination, exact_target=exact_target, backup=backup)


def change_mode(call: ProgramCall, arguments: Arguments) -> None:
    """Records the paths that `chmod` changes, and notes those that their owner can then no longer enter."""
    # In `chmod -x file`, the mode looks like an option.
    has_mode = any(name == "--reference" or name[1:] in "rwxXstugoaN" for name, _ in arguments.options)
    paths = arguments.operands if has_mode else arguments.operands[1:]
    _change_attributes(call, arguments, paths, follow=True)
    modes = [name for name, _ in arguments.options] if has_mode else arguments.operands[:1]
    if any(map(_keeps_owner_out, modes)):
        for path in paths:
            # A path of which nothing is known is asked about itself, and would match every folder.
            places = [place for place in call.resolve(path) if not has_anything(place)]
            call.analysis.closed_folders |= dict.fromkeys(places)


def _keeps_owner_out(mode: str) -> bool:
    """Tells whether a folder that `chmod` gives this mode can no longer be entered by its owner."""
    if mode.isascii() and mode.isdigit():
        return mode.zfill(3)[-3] in "0246"
    for clause in mode.split(","):
        change = clause.lstrip("ugoa")
        people = clause.removesuffix(change)
        is_for_owner = not people or "u" in people or "a" in people
        names_entering = "x" in change.lower()
        if is_for_owner and change.startswith("-" if names_entering else "="):
            return True
    return False


def change_owner(call: ProgramCall, arguments: Arguments) -> None:
    """Records the paths that `chown` or `chgrp` changes, with those that it reaches through links."""
    paths = arguments.operands if arguments.has("--reference") else arguments.operands[1:]
    is_recursive, follows_links = arguments.has("-R", "--recursive"), arguments.has("-H", "-L")
    _change_attributes(call, arguments, paths, follow=follows_links or not is_recursive)
    if is_recursive and follows_links:
        # Even -H changes what a link in the tree leads to.
        for place in (place for path in paths for place in call.resolve(path)):
            links = links_reached(call.analysis, call.state, place)
            _change_attributes(call, arguments, [link for _, link in links], follow=True)


def _change_attributes(call: ProgramCall, arguments: Arguments, paths: list[str], *, follow: bool) -> None:
    follow = follow and not arguments.has("-h", "--no-dereference")
    for path in paths:
        call.change(changes.ATTRIBUTES, path, recursive=arguments.has("-R", "--recursive"), follow=follow)


def tee(call: ProgramCall, arguments: Arguments) -> None:
    """Records that `tee` prints its input, and writes it to each operand."""
    call.stdout = contents(call, [])
    for path in arguments.operands:
        call.write(path, call.stdout, append=arguments.has("-a", "--append"))


def dd(call: ProgramCall, arguments: Arguments) -> None:
    """Records the file that `dd` writes, and where the content of its input file goes."""
    for operand in arguments.operands:
        if operand.startswith("of="):
            call.write(operand[3:])
        elif "=" not in operand:
            call.mark_opaque()
    settings = dict(operand.partition("=")[::2] for operand in arguments.operands)
    if "if" in settings and "of" in settings:
        call.note_copy(settings["if"], settings["of"])
    elif "if" in settings and call.captured:
        from guard.programs.filters import pass_secrets_on

        pass_secrets_on(call, [settings["if"]])


def split(call: ProgramCall, arguments: Arguments) -> None:
    """Records the pieces that `split` writes, whose names start with its second operand or else with `x`."""
    prefix = arguments.operands[1] if len(arguments.operands) > 1 else "x"
    call.write(prefix + NAME)


def mktemp(call: ProgramCall, arguments: Arguments) -> None:
    """Records the file or folder that `mktemp` makes and prints, with a mark for the name's random part."""
    template = "".join(arguments.operands[:1])
    given = arguments.value("-p", "--tmpdir")
    folders: tuple[str, ...] = ("",)
    if given or not template or arguments.has("-t", "-p", "--tmpdir"):
        folders = (given,) if given else call.environment("TMPDIR") or ("/tmp",)
    if "XXX" in template:
        start, _, end = template.rpartition("XXX")
        start = start.rstrip("X")
    else:
        # BSD's `-t` takes a prefix with no X in it.
        start, end = f"{template or 'tmp'}.", ""
    name = start + call.fresh_mark() + end + (arguments.value("--suffix") or "")
    paths = [child(folder, name) for folder in folders]
    call.stdout = one_line(paths)
    if not arguments.has("-u", "--dry-run"):
        made = EMPTY_FOLDER if arguments.has("-d", "--directory") else (FILE, EMPTY)
        for path in paths:
            call.change(changes.CREATE, path, leaves=made)

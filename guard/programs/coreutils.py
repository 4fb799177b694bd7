"""The file utilities whose operands a declarative model cannot describe."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import child
from guard.analysis.resolution import links_reached
from guard.analysis.state import EMPTY_FOLDER, FILE
from guard.analysis.streams import EMPTY, one_line
from guard.analysis.values import NAME, has_anything, has_glob
from guard.programs.printing import contents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments


def remove_parents(call: ProgramCall, arguments: Arguments) -> None:
    """`rmdir -p` goes on upwards, but cannot pass a folder that has the root in it."""
    site = call.analysis.site
    for path in arguments.operands if arguments.has("-p", "--parents") else ():
        while path := path.rstrip("/").rpartition("/")[0]:
            if any(site.paths.is_within(site.root, place) for place in call.resolve(path)):
                break
            call.delete(path, sure=False)


def link(call: ProgramCall, arguments: Arguments) -> None:
    from guard.programs.transfers import transfer

    sources = list(arguments.operands)
    folder = arguments.value("-t", "--target-directory")
    destination = f"{folder}/" if folder else sources.pop() if len(sources) > 1 else "./"
    sources += [folder] if folder and has_glob(folder) else []
    is_symbolic = arguments.has("-s", "--symbolic")
    if arguments.has("-r", "--relative"):
        sources = [call.absolute(source) for source in sources]
    keeps_link = arguments.has("-n", "-h", "--no-dereference") and call.is_link(destination)
    exact_target = keeps_link or arguments.has("-T", "--no-target-directory")
    kind, backup = "symlink" if is_symbolic else "link", arguments.has("-b", "--backup", "-S", "--suffix")
    transfer(call, kind, sources, destination, exact_target=exact_target, backup=backup)


def change_mode(call: ProgramCall, arguments: Arguments) -> None:
    # In `chmod -x file`, the mode looks like an option.
    has_mode = any(name == "--reference" or name[1:] in "rwxXstugoaN" for name, _ in arguments.options)
    paths = arguments.operands[not has_mode :]
    _change_attributes(call, arguments, paths, follow=True)
    modes = [name for name, _ in arguments.options] if has_mode else arguments.operands[:1]
    if any(map(_keeps_owner_out, modes)):
        for path in paths:
            # A path of which nothing is known is asked about itself, and would match every folder.
            places = [place for place in call.resolve(path) if not has_anything(place)]
            call.analysis.closed_folders |= dict.fromkeys(places)


def _keeps_owner_out(mode: str) -> bool:
    """Tell whether a folder with this mode can no longer be entered by its owner."""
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
    paths = arguments.operands[not arguments.has("--reference") :]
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
    call.stdout = contents(call, [])
    for path in arguments.operands:
        call.write(path, call.stdout, append=arguments.has("-a", "--append"))


def dd(call: ProgramCall, arguments: Arguments) -> None:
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
    call.write([*arguments.operands[1:], "x"][0] + NAME)


def mktemp(call: ProgramCall, arguments: Arguments) -> None:
    template = "".join(arguments.operands[:1])
    given = arguments.value("-p", "--tmpdir")
    folders: tuple[str, ...] = ("",)
    if given or not template or arguments.has("-t", "-p", "--tmpdir"):
        folders = (given,) if given else call.environment("TMPDIR") or ("/tmp",)
    # BSD's `-t` takes a prefix with no X in it.
    start, random, end = (
        template.rpartition("XXX") if "XXX" in template else (f"{template or 'tmp'}.", "", "")
    )
    name = start.rstrip("X" * bool(random)) + call.fresh_mark() + end + (arguments.value("--suffix") or "")
    paths = [child(folder, name) for folder in folders]
    call.stdout = one_line(paths)
    if not arguments.has("-u", "--dry-run"):
        made = EMPTY_FOLDER if arguments.has("-d", "--directory") else (FILE, EMPTY)
        for path in paths:
            call.change(changes.CREATE, path, leaves=made)

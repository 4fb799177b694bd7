"""Works out what a push would send, from its arguments and from the git commands before it.

The guard runs no git. A hook passes in an `Inspector`, which looks into the repository. Without one, only the
files that the command names to `git add` are judged.
"""

from __future__ import annotations

from fnmatch import fnmatchcase

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.patterns import matches_name
from guard.analysis.values import as_glob, is_exact, is_known
from guard.leaks.files import is_replaced, secrets_at, secrets_in
from guard.leaks.findings import destination_of, is_this_machine, listed
from guard.leaks.selections import FileSelection
from guard.programs.declared import is_remote
from guard.programs.options import VALUE, Arguments, parse_arguments

_WITH_VALUES = {
    "commit": "-m --message -F --file -C -c --author --date -t --fixup --squash --trailer",
    "merge": "-m -F -s -X",
    "tag": "-m --message -F -u",
    "checkout": "-b -B --orphan",
    "switch": "-c -C --create --orphan",
    "restore": "-s --source",
    "init": "-b --initial-branch --template",
    "remote": "-t -m",
}


class IndexStaging:
    """A staging takes the files at `paths`, which are absolute and may have wildcards, into the index.

    It takes new files unless `only_tracked`, and ignored ones if `forced`. One that `removes` takes them out.
    `when` is the number of changes that the command has made by then.
    """

    __slots__ = ("paths", "excluded", "when", "forced", "only_tracked", "removes")

    def __init__(self, paths: list[str], excluded: list[str], when: int) -> None:
        self.paths = paths
        self.excluded = excluded
        self.when = when
        self.forced = self.only_tracked = self.removes = False

    def covers(self, place: str) -> bool:
        """Tells whether the file at `place` is among the staged paths, and not excluded."""
        return _is_among(place, self.paths) and not _is_among(place, self.excluded)


class Push:
    """A push that starts in `folder`, from the repository whose work tree is at `top`.

    `remote` is a name, an address, or empty for the default. `sources` are the revisions that it names, and
    `sets` has `branches`, `tags` or `all`. The rest is what the command does first: `addresses` has the
    remotes that it sets, `aliases` what its new names (`HEAD` too) stand for, and `merged` what it merges.
    If it `commits`, that is the index after `stagings`. If it `amends`, that commit replaces the last one.
    `messages` are those that it gives to its commits. With a `subtree`, only that folder's history goes.
    """

    __slots__ = (
        "call",
        "folder",
        "top",
        "remote",
        "sources",
        "sets",
        "addresses",
        "aliases",
        "merged",
        "stagings",
        "commits",
        "amends",
        "messages",
        "makes_repository",
        "subtree",
    )

    def __init__(self, call: ProgramCall, folder: str) -> None:
        self.call = call
        self.folder = folder
        self.top = _top_of(call, folder)
        self.remote = self.subtree = ""
        self.sources: list[str] = []
        self.sets: list[str] = []
        self.addresses: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        self.merged: list[str] = []
        self.stagings: list[IndexStaging] = []
        self.messages: list[str] = []
        self.commits = self.amends = self.makes_repository = False

    def written_files(self) -> list[str]:
        """Returns the files that the command writes at places that are known."""
        made = self.call.analysis.changes.values()
        paths = (change.path for change in made if change.action == changes.WRITE and change.path)
        return list(dict.fromkeys(filter(is_known, paths)))

    def secrets_at(self, place: str) -> list[str]:
        """Names the secret files that the command has packed, encoded or printed to a place."""
        if self.sources_of(place):
            # The content of a plain copy can be read, which tells more.
            return []
        own_name = self.call.analysis.site.name_of(place)
        return [
            name for name in secrets_at(self.call, place, FileSelection()) if not name.startswith(own_name)
        ]

    def texts_at(self, place: str) -> list[str]:
        """Returns what the command has written there, with marks for what is not known."""
        return list(self.call.read(place).texts)

    def sources_of(self, place: str) -> list[str]:
        """Returns the files that the command has copied or moved to a place, and left unchanged there."""
        analysis = self.call.analysis
        if self.call.is_folder(place):
            return []
        copies = [copy for copy in analysis.copies.values() if copy.place == place and copy.packs is None]
        now = len(analysis.changes)
        return [copy.source for copy in copies if not is_replaced(analysis, place, copy.when, now)]

    def is_as_on_disk(self, place: str, when: int) -> bool:
        """Tells whether none of the command's first `when` changes deletes a file or writes it anew."""
        return not is_replaced(self.call.analysis, place, 0, when)


def note_push(call: ProgramCall, arguments: Arguments) -> None:
    """Judges `git push`."""
    if arguments.has("-d", "--delete"):
        return
    push = _push_from(call, ".")
    push.remote = "".join(arguments.operands[:1]) or arguments.value("--repo") or ""
    refspecs = [refspec for refspec in arguments.operands[1:] if refspec != "tag"]
    for refspec in refspecs:
        source = refspec.removeprefix("+").partition(":")[0]
        if refspec in (":", "+:"):
            push.sets.append("branches")
        elif source:
            push.sources.append(source)
    for option, refs in (("--all", "branches"), ("--branches", "branches"), ("--tags", "tags")):
        if arguments.has(option):
            push.sets.append(refs)
    if arguments.has("--mirror"):
        push.sets.append("all")
    if not refspecs and not push.sets:
        push.sources.append("HEAD")
    if push.sources or push.sets:
        _report_leaks(push)


def note_push_of_subtree(call: ProgramCall, arguments: Arguments) -> None:
    """Judges `git subtree push`, whose refspec is only the remote's branch unless it has a colon."""
    if len(arguments.operands) != 2:
        return
    push = _push_from(call, ".")
    push.remote, refspec = arguments.operands
    source, colon, _ = refspec.removeprefix("+").partition(":")
    push.sources.append(source if colon else "HEAD")
    prefix = arguments.value("-P", "--prefix") or ""
    if is_known(prefix):
        push.subtree = prefix.removeprefix("./").rstrip("/")
    _report_leaks(push)


def note_push_of_branch(call: ProgramCall, folder: str, new_remote: list[str]) -> None:
    """Judges a program that pushes the current branch, to its usual remote or to one that it makes."""
    push = _push_from(call, folder)
    push.sources.append("HEAD")
    if new_remote:
        push.remote = f"{new_remote[0]}:"
    _report_leaks(push)


def _report_leaks(push: Push) -> None:
    """Records a leak if a push sends commits with secrets to another machine.

    The hook's inspector looks into the repository. Without it, only the files given to `git add` are judged.
    """
    call = push.call
    site = call.analysis.site
    inspected = None
    if site.inspector is not None and site.disk is not None and is_known(push.folder):
        inspected = site.inspector.push(push)
    if inspected is None:
        name = push.remote or "origin"
        inspected = push.addresses.get(name, name), _secrets_added_by_name(push)
    address, leaks = inspected
    leaks += [described_copy("a message", name) for name in secrets_in(call.analysis, push.messages)]
    if leaks and not is_local_path(address) and not is_this_machine(address):
        reason = f"sends commits that hold {listed(leaks)}"
        advice = (
            "Take that out of every commit that is not pushed yet, since a later removal leaves it there."
        )
        call.destroy(reason, destination_of(address), advice, action=changes.LEAK)


def is_local_path(address: str) -> bool:
    """Tells whether a remote's address is a folder. A bare word is taken for the name of a remote."""
    if address.startswith("file:"):
        return True
    return not is_remote(address) and (address.startswith(".") or "/" in address or "\\" in address)


def _secrets_added_by_name(push: Push) -> list[str]:
    """Describes each secret file that the command names to `git add`, commits, and does not unstage."""
    found: dict[str, list[str]] = {}
    site = push.call.analysis.site
    for staging in push.stagings:
        if staging.removes:
            found = {place: names for place, names in found.items() if not staging.covers(place)}
        elif not staging.only_tracked:
            found |= {place: secrets_at(push.call, place) for place in staging.paths}
    return [described_copy(site.name_of(place), name) for place, names in found.items() for name in names]


def described_copy(file: str, secret_file: str) -> str:
    """Returns a file's name for a message, with the secret file that its content is from if
    that is another.
    """
    return file if file == secret_file else f"{file} (with the secrets in {secret_file})"


def _push_from(call: ProgramCall, folder: str) -> Push:
    """Returns a push from `folder`, filled in with what the command's earlier git calls do to that
    repository.
    """
    site = call.analysis.site
    push = Push(call, call.resolve(folder or ".")[0])
    top = push.top
    pending: list[IndexStaging] = []
    for (subcommand, cwd, args), when in call.analysis.git_steps.items():
        cwd = site.real(cwd) if is_known(cwd) else cwd
        if _top_of(call, cwd) != top:
            continue
        kinds = dict.fromkeys(_WITH_VALUES.get(subcommand, "").split(), VALUE)
        arguments = parse_arguments(list(args), kinds, "exact")
        if arguments.has("--dry-run", "--help"):
            continue
        pending += _stagings(call, subcommand, arguments, cwd, top, when)
        if subcommand == "commit":
            push.stagings += pending
            push.messages += arguments.values("-m", "--message")
            push.commits = True
            pending = []
            push.amends = push.amends or arguments.has("--amend")
        else:
            _follow_names(push, subcommand, arguments)
    return push


def _top_of(call: ProgramCall, folder: str) -> str:
    """Returns the top of the work tree, which with no repository to be seen is taken to be the root."""
    site = call.analysis.site
    made = [cwd for subcommand, cwd, _ in call.analysis.git_steps if subcommand == "init"]
    tops = [site.real(cwd) for cwd in made if is_known(cwd)]
    if site.disk is not None and is_known(folder):
        tops.append(site.disk.work_tree(folder) or site.root)
    else:
        tops.append(site.root)
    return max((top for top in tops if site.paths.is_within(folder, top)), key=len, default=folder)


def _stagings(
    call: ProgramCall, subcommand: str, arguments: Arguments, cwd: str, top: str, when: int
) -> list[IndexStaging]:
    """Returns what one git call does to the index, as a list of one staging or none.

    The call runs in `cwd`, in the work tree at `top`, after `when` changes of the command.
    """
    specs = [each for each in arguments.operands if subcommand != "reset" or not each.startswith("HEAD")]
    paths, excluded = [], []
    for spec in specs:
        if spec.startswith((":!", ":^", ":(exclude)")):
            excluded.append(_absolute_path(call, spec.removeprefix(":(exclude)").lstrip(":!^"), cwd))
        elif spec.startswith(":/"):
            paths.append(_absolute_path(call, spec[2:] or ".", top))
        elif is_exact(spec) or not spec.startswith(":"):
            paths.append(_absolute_path(call, spec, cwd))
    staging = IndexStaging(paths or [top], excluded, when)
    if subcommand in ("add", "stage"):
        staging.forced = arguments.has("-f", "--force")
        staging.only_tracked = arguments.has("-u", "--update", "-p", "--patch")
        applies = not arguments.has("-n") and (bool(specs) or arguments.has("-A", "--all", "-u", "--update"))
    elif subcommand == "commit":
        staging.only_tracked = True
        applies = bool(specs) or arguments.has("-a", "--all")
    else:
        staging.removes = True
        unstages = subcommand == "restore" and arguments.has("-S", "--staged")
        applies = unstages or subcommand == "rm" or (subcommand == "reset" and not arguments.has("--soft"))
    return [staging] if applies else []


def _absolute_path(call: ProgramCall, spec: str, cwd: str) -> str:
    paths = call.analysis.site.paths
    return paths.normalise(paths.absolute(spec, cwd))


def _follow_names(push: Push, subcommand: str, arguments: Arguments) -> None:
    """Notes in `push` what an earlier git call changes: a new repository, remote, branch, tag, `HEAD` or
    merge.
    """
    operands, aliases = arguments.operands, push.aliases
    head = aliases.get("HEAD", "HEAD")
    if subcommand == "init":
        push.makes_repository = True
    elif subcommand == "remote" and len(operands) == 3 and operands[0] in ("add", "set-url"):
        push.addresses[operands[1]] = operands[2]
    elif subcommand == "merge":
        push.merged += operands
    elif subcommand in ("tag", "branch") and operands and not arguments.has("-d", "-D", "-l", "--list"):
        is_renamed = subcommand == "branch" and arguments.has("-m", "-M")
        if is_renamed:
            aliases[operands[-1]] = operands[0] if len(operands) > 1 else head
        else:
            aliases[operands[0]] = operands[1] if len(operands) > 1 else head
    elif subcommand in ("checkout", "switch") and arguments.separator is None:
        new_name = arguments.value("-b", "-B", "-c", "-C", "--create")
        if len(operands) == 1:
            aliases["HEAD"] = aliases.get(operands[0], operands[0])
        if new_name:
            aliases[new_name] = aliases.get("HEAD", "HEAD")


def _is_among(place: str, paths: list[str]) -> bool:
    """Tells whether a file is, or lies below, one of git's `paths`, which may have wildcards.

    A wildcard that git expands matches slashes too. One that the shell expands passes over dot files.
    """
    for path in paths:
        if is_known(path):
            is_match = as_glob(path) != path and fnmatchcase(place, path)
            if is_match or place == path or place.startswith(f"{path.rstrip('/')}/"):
                return True
        else:
            patterns, names = path.split("/"), place.split("/")
            if len(names) >= len(patterns) and all(map(matches_name, patterns, names)):
                return True
    return False

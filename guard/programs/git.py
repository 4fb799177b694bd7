"""Follows git's own options, and the subcommands whose effect depends on what their operands are.

Each subcommand's model is in the catalog under the name `git-<subcommand>`.
"""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.paths import base_name, child
from guard.analysis.state import FOLDER
from guard.analysis.streams import one_line, some_lines
from guard.analysis.values import (
    ANYTHING,
    BELOW,
    GLOBS,
    NAME,
    STAR,
    UNKNOWN,
    as_glob,
    as_typed,
    has_glob,
    is_known,
)
from guard.programs.declared import follow_model
from guard.programs.models import model_of
from guard.worktrees import git_folders_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall
    from guard.programs.options import Arguments

_HARMLESS_SETTINGS = (
    "color.",
    "user.",
    "advice.",
    "log.",
    "core.quotepath",
    "core.autocrlf",
    "core.pager=cat",
)
_REMOTES = ("origin/", "upstream/", "refs/")
_WRITE_THE_INDEX = frozenset(
    "add stage am apply checkout checkout-index cherry-pick commit merge mv pull read-tree rebase reset "
    "restore revert rm sparse-checkout stash submodule switch update-index write-tree".split()
)
# These subcommands decide what a later push in the same command sends.
_SHAPE_A_PUSH = frozenset(
    "add stage rm reset restore commit merge checkout switch branch tag remote init".split()
)
# All work trees share these parts of the git folder, as gitrepository-layout(5) says.
_SHARED_BY_WORK_TREES = frozenset(
    "objects refs packed-refs config branches hooks common info remotes logs shallow worktrees".split()
)
_OWN_TO_A_WORK_TREE = ("logs/HEAD", "info/sparse-checkout")
# `guard.analysis.remote_files` recognises a discard on a server by these very words.
_DISCARDS = "discards uncommitted changes"
_MOVES_A_BRANCH = "moves a branch that may exist"
_LISTING_OPTIONS = (
    "-l --list --contains --no-contains --merged --no-merged --points-at --with --without --forked".split()
)


def run(call: ProgramCall, arguments: Arguments) -> None:
    """Follows a call of git: an alias that `-c` defines, and then the model of its subcommand.

    If that changes anything, a git folder or work tree that an option or a variable names changes too.
    """
    if not arguments.operands:
        return
    subcommand, *args = arguments.operands
    aliases = dict(setting.partition("=")[::2] for setting in arguments.values("-c"))
    if aliases.get(f"alias.{subcommand}", "").strip(" !"):
        alias = aliases[f"alias.{subcommand}"]
        call.run_shell(f'{alias[1:] if alias[0] == "!" else "git " + alias} "$@"', ["git", *args])
    if not all(setting.lower().startswith(_HARMLESS_SETTINGS) for setting in arguments.values("-c")):
        call.mark_opaque()
    git_folders = arguments.values("--git-dir") or call.environment("GIT_DIR")
    work_trees = arguments.values("--work-tree") or call.environment("GIT_WORK_TREE")
    call.name, call.args = f"git {subcommand}", args
    model = model_of(call.analysis, f"git-{subcommand}") if is_known(subcommand) else None
    if model is None:
        call.mark_opaque()
    elif args != ["-h"] and (call.captured or not model["only_reads"] or model.get("strict")):
        if subcommand == "push" and git_folders:
            call.export("GIT_DIR", git_folders[-1])
        changes_before = len(call.analysis.changes)
        if subcommand in _SHAPE_A_PUSH:
            call.analysis.git_steps.setdefault((subcommand, call.cwd, tuple(args)), changes_before)
        follow_model(call, model)
        if len(call.analysis.changes) > changes_before:
            for folder in (*git_folders, *work_trees):
                call.change(changes.REPOSITORY, folder)
            _change_moved_parts(call, subcommand)


def _change_moved_parts(call: ProgramCall, subcommand: str) -> None:
    """Records a change to each part of the repository that an environment variable puts elsewhere."""
    for folder in (*call.environment("GIT_OBJECT_DIRECTORY"), *call.environment("GIT_COMMON_DIR")):
        call.change(changes.REPOSITORY, folder)
    for index in call.environment("GIT_INDEX_FILE") if subcommand in _WRITE_THE_INDEX else ():
        # Git itself writes it, so an index in `.git` does not count as a direct write to git's files.
        call.change(changes.REPOSITORY, index)


def _change_repository(call: ProgramCall, history: str = "") -> None:
    """Records a change to the current repository.

    `history` says what it discards, if it discards anything.
    """
    call.change(changes.REPOSITORY, ".")
    if history:
        call.report(changes.HISTORY, history)


def _is_path(call: ProgramCall, operand: str) -> bool | None:
    """Tells whether an operand of git names files rather than a commit.

    None means that it could be either.
    """
    name = operand.rpartition("/")[2]
    if "\\" in operand:
        return True
    if operand.startswith((".", "/", ":/", ":(")) or not name or has_glob(operand) or "*" in operand:
        return True
    if (
        any(mark in operand for mark in ("~", "^", "@"))
        or operand.startswith(_REMOTES)
        or operand.endswith("HEAD")
    ):
        return False
    if not is_known(operand):
        return True if f"/{BELOW}" in operand else None
    if (name.endswith("file") and name[0].isupper()) or name in ("README", "LICENSE"):
        return True
    kinds = {kind for kind, _ in call.entries(operand, follow=False)}
    if not kinds & {"as before", "gone"}:
        return True
    extension = name.rpartition(".")[2] if "." in name else ""
    if extension[:1].isalpha() and extension != "x" and not name.lstrip("v")[:1].isdigit():
        return True
    return None if "/" in operand and "as before" in kinds else False


def checkout(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git checkout`, which discards uncommitted changes if it is forced or is given paths."""
    operands, separator = arguments.operands, arguments.separator
    if separator is not None or arguments.has("-b", "-B", "--orphan", "--detach", "-t", "--track"):
        has_paths = separator is not None and separator < len(operands)
    else:
        has_paths = len(operands) > 1 or any(_is_path(call, operand) for operand in operands)
    discards = has_paths or arguments.has("-f", "--force", "-p", "--patch", "--pathspec-from-file")
    if discards:
        _change_repository(call, _DISCARDS)
    else:
        _change_repository(call, _MOVES_A_BRANCH if arguments.has("-B") else "")


def rm(call: ProgramCall, arguments: Arguments) -> None:
    """Records the files that `git rm` deletes.

    It takes tracked files only, so a folder may stay, and the project always does.
    """
    if arguments.has("--cached"):
        return
    site = call.analysis.site
    specs = list(arguments.operands)
    if arguments.has("--pathspec-from-file"):
        specs.append("*")
    for spec in specs:
        if spec.startswith(":"):
            call.delete(BELOW, sure=False)
        elif is_known(spec) and has_glob(as_glob(spec)):
            call.delete(_matched_by(spec), sure=False)
        elif not arguments.has("-r") or call.is_folder(spec) is False:
            call.delete(spec)
        elif any(site.paths.is_within(site.root, place) for place in call.resolve(spec, follow=False)):
            call.delete(child(spec, BELOW), sure=False)
        else:
            call.delete(spec, recursive=True, sure=False)


def _matched_by(pathspec: str) -> str:
    """Returns a pattern that covers all the paths which a git pathspec with wildcards matches.

    Its wildcards match slashes too, so only the folder before them and the ending after them are kept.
    """
    pattern = as_glob(pathspec)
    start = min(pattern.index(mark) for mark in GLOBS if mark in pattern)
    below = child(pathspec[: pathspec.rfind("/", 0, start) + 1] or ".", BELOW)
    _, star, ending = base_name(pattern).rpartition(STAR)
    return child(below, star + ending) if star and ending else below


def restore(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git restore`, which discards uncommitted changes unless it only unstages them."""
    only_unstages = arguments.has("-S", "--staged") and not arguments.has("-W", "--worktree")
    _change_repository(call, "" if only_unstages else _DISCARDS)


def reset(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git reset`, which may discard uncommitted changes or take commits off the branch."""
    operands = arguments.operands
    has_paths = len(operands) > (1 if arguments.separator is None else arguments.separator)
    moves = False
    if operands and operands[0] not in ("HEAD", "@") and not has_paths and not arguments.has("-p", "--patch"):
        is_path = _is_path(call, operands[0])
        moves = arguments.has("--soft", "--mixed") or not (
            is_path or (is_path is None and "/" in operands[0])
        )
    if arguments.has("--hard", "--merge", "--keep"):
        _change_repository(call, _DISCARDS)
    else:
        _change_repository(call, "takes commits off the branch" if moves else "")


def push(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git push`: what it sends, whether it deploys, and what history the remote loses."""
    if arguments.has("-n", "--dry-run"):
        call.mark_opaque()
        return
    _change_repository(call)
    remotes = arguments.operands[:1] or arguments.values("--repo")
    if not arguments.has("-h", "--help"):
        from guard.leaks.pushes import note_push
        from guard.programs.targets import without_login

        call.reach(changes.PUSH, without_login(remotes[-1]) if remotes else "")
        note_push(call, arguments)
        if remotes and _is_a_deploy(remotes[-1], arguments):
            advice = "Deploy to a preview or a staging environment first."
            call.destroy("deploys to a live site", remotes[-1], advice, action=changes.IRREVERSIBLE)
    place = None
    for remote in remotes:
        if remote.startswith(("/", ".", "file://")):
            call.change(changes.REPOSITORY, remote.removeprefix("file://"))
            place = next(iter(call.resolve(remote.removeprefix("file://"))), None)
    history = _history_lost_by_push(arguments)
    if history:
        # The history that is lost is the remote's, however disposable this repository is.
        span = call.origin.span_of("")
        change = changes.PredictedChange(
            changes.HISTORY, place, call.name, span, reason=history, traits=call.traits
        )
        if arguments.has("--force-with-lease"):
            from guard.programs.leases import lease_of

            change.lease = lease_of(call, arguments)
        call.analysis.record(change)


def _history_lost_by_push(arguments: Arguments) -> str:
    """Returns the words for what a push deletes or overwrites on the remote, or "" if it only adds."""
    refspecs = arguments.operands[1:]
    deletes_a_ref = any(ref.startswith(":") and ref != ":" for ref in refspecs)
    if deletes_a_ref or arguments.has("-d", "--delete", "--prune"):
        return "deletes a branch or tag on the remote"
    forces_a_ref = any(ref.startswith("+") for ref in refspecs)
    if forces_a_ref or arguments.has("-f", "--force", "--force-with-lease", "--mirror"):
        return "overwrites the remote's history"
    return ""


def subtree_push(call: ProgramCall, arguments: Arguments) -> None:
    """Notes what `git subtree push` sends, for the search for secrets."""
    from guard.leaks.pushes import note_push_of_subtree

    note_push_of_subtree(call, arguments)


def _is_a_deploy(remote: str, arguments: Arguments) -> bool:
    """Tells whether a push goes to a host that runs what it receives, by the remote's usual name."""
    if remote not in ("heroku", "dokku") or arguments.has("-d", "--delete"):
        return False
    branches = [ref.rpartition(":")[2].lstrip("+") for ref in arguments.operands[1:]]
    if remote == "dokku" or not branches:
        return True
    # Heroku builds no other branch, while Dokku's is a setting.
    built = ("main", "master", "HEAD")
    return any(name.removeprefix("refs/heads/") in built or not is_known(name) for name in branches)


def fetch(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git fetch`, which loses history only if it prunes or forces local branches or tags."""
    forces = arguments.has("-f", "--force")
    local = [ref for ref in arguments.operands[1:] if ref.partition(":")[2] and ":refs/remotes/" not in ref]
    if arguments.has("-p", "--prune") and (
        arguments.has("-P", "--prune-tags") or "*" in as_typed("".join(local))
    ):
        history = "deletes the tags or branches that the remote lacks"
    elif any(forces or ref[0] == "+" for ref in local):
        history = _MOVES_A_BRANCH
    else:
        history = ""
    _change_repository(call, "" if arguments.has("--dry-run") else history)


def branch(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git branch` unless it only lists.

    It loses history if it deletes or moves a branch by force.
    """
    forces = arguments.has("-f", "--force")
    edits = ("-d", "--delete", "-m", "-M", "--move", "-c", "-C", "--copy", "-u", "--set-upstream-to")
    if arguments.has("--dry-run"):
        return
    if arguments.has("-D") or (forces and arguments.has("-d", "--delete")):
        _change_repository(call, "deletes a branch, merged or not")
    elif forces or (arguments.has("-M", "-C") and len(arguments.operands) > 1):
        _change_repository(call, _MOVES_A_BRANCH)
    elif arguments.has(
        *edits, "--unset-upstream", "--edit-description", "--delete-merged"
    ) or _names_something_new(arguments):
        _change_repository(call)


def tag(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git tag` unless it only lists or verifies. It loses history if it deletes or moves a tag."""
    if arguments.has("-d", "--delete", "-f", "--force"):
        _change_repository(call, "deletes or moves a tag")
    elif _names_something_new(arguments) and not arguments.has("-n", "-v", "--verify"):
        _change_repository(call)


def _names_something_new(arguments: Arguments) -> bool:
    """Tells whether the operand of `git branch` or `git tag` is a name to create, and no filter of a list."""
    return bool(arguments.operands) and not arguments.has(*_LISTING_OPTIONS)


def config(call: ProgramCall, arguments: Arguments) -> None:
    """Records the settings file that `git config` writes, unless it only reads.

    By default that is in `.git`.
    """
    operands = arguments.operands
    reads = ("-l", "--list", "--get", "--get-all", "--get-regexp", "--get-urlmatch", "--get-color")
    edits = ("--unset", "--unset-all", "--remove-section", "--rename-section", "-e", "--edit")
    if arguments.has(*reads, "--get-colorbool") or operands[:1] in (["get"], ["list"]):
        return
    if len(operands) < 2 and operands != ["edit"] and not arguments.has(*edits):
        return
    files = arguments.values("-f", "--file") or list(call.environment("GIT_CONFIG"))
    if arguments.has("--global"):
        files += call.environment("GIT_CONFIG_GLOBAL") or [child(call.home(), ".gitconfig")]
    if arguments.has("--system"):
        files += call.environment("GIT_CONFIG_SYSTEM") or ["/etc/gitconfig"]
    for file in files:
        call.write(file)
    if not files:
        _change_repository(call)


def clone(call: ProgramCall, arguments: Arguments) -> None:
    """Records the repository that `git clone` makes, in the given folder or in one named after the URL."""
    if arguments.operands:
        url, *given = arguments.operands[: arguments.separator or None]
        name = url.rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2].removesuffix(".git")
        if name.startswith(ANYTHING):
            name = NAME
        folder = given[0] if given else name
        call.change(changes.NEW_REPOSITORY, folder, leaves=FOLDER)


def symbolic_ref(call: ProgramCall, arguments: Arguments) -> None:
    """Records `git symbolic-ref` as a change if it sets or deletes a reference."""
    if len(arguments.operands) > 1 or arguments.has("-d", "--delete"):
        _change_repository(call)


def rev_parse(call: ProgramCall, arguments: Arguments) -> None:
    """Works out what `git rev-parse` prints, since its output often becomes a path."""
    if not call.captured:
        return
    site = call.analysis.site
    places = call.resolve(".")
    place = places[0] if len(places) == 1 else UNKNOWN
    top = site.root if site.paths.is_within(place, site.root) else place
    if site.disk is not None and is_known(place):
        top = site.disk.work_tree(place) or top
    if arguments.has("--show-toplevel"):
        call.stdout = one_line([top])
    elif arguments.has("--git-dir", "--absolute-git-dir", "--git-common-dir", "--git-path"):
        call.stdout = one_line([_in_git_folder(call, top, arguments)])
    elif arguments.has("--show-cdup"):
        call.stdout = one_line([child(top, "")])
    elif not arguments.has("--show-superproject-working-tree"):
        call.stdout = one_line([BELOW])


def _in_git_folder(call: ProgramCall, top: str, arguments: Arguments) -> str:
    """Returns the path in the git folder that `rev-parse` prints, for the work tree at `top`.

    For a linked work tree, that path lies in the main one.
    """
    site, inner = call.analysis.site, "".join(arguments.values("--git-path"))
    if site.disk is None or not is_known(top):
        return child(child(top, ".git"), inner)
    own, shared = git_folders_of(top)
    is_shared = inner.partition("/")[0] in _SHARED_BY_WORK_TREES and inner not in _OWN_TO_A_WORK_TREE
    return child(site.located(shared if is_shared or arguments.has("--git-common-dir") else own), inner)


def listed_files(call: ProgramCall, arguments: Arguments) -> None:
    """Notes that a git subcommand prints paths.

    They are relative to the working folder, and so may lead out of it where a pathspec does.
    """
    if call.captured:
        specs = [as_typed(spec) for spec in arguments.operands if spec.startswith(("..", "/", *ANYTHING))]
        call.stdout = some_lines([f"./{BELOW}", *(child(spec, BELOW) for spec in specs)])

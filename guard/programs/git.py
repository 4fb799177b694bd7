"""`git`: its own options, and the subcommands whose effect depends on what their operands are.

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
_SHAPE_A_PUSH = frozenset(
    "add stage rm reset restore commit merge checkout switch branch tag remote init".split()
)
# As gitrepository-layout(5) has them.
_SHARED_BY_WORK_TREES = frozenset(
    "objects refs packed-refs config branches hooks common info remotes logs shallow worktrees".split()
)
_OWN_TO_A_WORK_TREE = ("logs/HEAD", "info/sparse-checkout")
_DISCARDS = "discards uncommitted changes"


def run(call: ProgramCall, arguments: Arguments) -> None:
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
        known = len(call.analysis.changes)
        if subcommand in _SHAPE_A_PUSH:
            call.analysis.git_steps.setdefault((subcommand, call.cwd, tuple(args)), known)
        follow_model(call, model)
        if len(call.analysis.changes) > known:
            for folder in (*git_folders, *work_trees):
                call.change(changes.REPOSITORY, folder)
            _change_moved_parts(call, subcommand)


def _change_moved_parts(call: ProgramCall, subcommand: str) -> None:
    """The parts of a repository that a variable puts elsewhere."""
    for folder in (*call.environment("GIT_OBJECT_DIRECTORY"), *call.environment("GIT_COMMON_DIR")):
        call.change(changes.REPOSITORY, folder)
    for index in call.environment("GIT_INDEX_FILE") if subcommand in _WRITE_THE_INDEX else ():
        # By git's own hand, so one in `.git` is no direct write to git's files.
        call.change(changes.REPOSITORY, index)


def _change(call: ProgramCall, history: str = "") -> None:
    call.change(changes.REPOSITORY, ".")
    if history:
        call.report(changes.HISTORY, history)


def _is_path(call: ProgramCall, operand: str) -> bool | None:
    """Whether an operand names files rather than a commit. None if it could be either."""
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
    operands, separator = arguments.operands, arguments.separator
    if separator is not None or arguments.has("-b", "-B", "--orphan", "--detach", "-t", "--track"):
        has_paths = separator is not None and separator < len(operands)
    else:
        has_paths = len(operands) > 1 or any(_is_path(call, operand) for operand in operands)
    discards = has_paths or arguments.has("-f", "--force", "-p", "--patch", "--pathspec-from-file")
    _change(call, _DISCARDS if discards else "moves a branch that may exist" * arguments.has("-B"))


def rm(call: ProgramCall, arguments: Arguments) -> None:
    """It takes tracked files only, so a folder may stay, and the project always does."""
    if arguments.has("--cached"):
        return
    site = call.analysis.site
    for spec in arguments.operands + ["*"] * arguments.has("--pathspec-from-file"):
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
    """Its wildcards match slashes too, so only the folder before them and the ending after them are kept."""
    pattern = as_glob(pathspec)
    start = min(pattern.index(mark) for mark in GLOBS if mark in pattern)
    below = child(pathspec[: pathspec.rfind("/", 0, start) + 1] or ".", BELOW)
    _, star, ending = base_name(pattern).rpartition(STAR)
    return child(below, star + ending) if star and ending else below


def restore(call: ProgramCall, arguments: Arguments) -> None:
    only_unstages = arguments.has("-S", "--staged") and not arguments.has("-W", "--worktree")
    _change(call, "" if only_unstages else _DISCARDS)


def reset(call: ProgramCall, arguments: Arguments) -> None:
    operands = arguments.operands
    has_paths = len(operands) > (1 if arguments.separator is None else arguments.separator)
    moves = False
    if operands and operands[0] not in ("HEAD", "@") and not has_paths and not arguments.has("-p", "--patch"):
        is_path = _is_path(call, operands[0])
        moves = arguments.has("--soft", "--mixed") or not (
            is_path or (is_path is None and "/" in operands[0])
        )
    if arguments.has("--hard", "--merge", "--keep"):
        _change(call, _DISCARDS)
    else:
        _change(call, "takes commits off the branch" * moves)


def push(call: ProgramCall, arguments: Arguments) -> None:
    if arguments.has("-n", "--dry-run"):
        call.mark_opaque()
        return
    targets, history = arguments.operands[1:], ""
    if arguments.has("-d", "--delete", "--prune") or any(
        ref.startswith(":") and ref != ":" for ref in targets
    ):
        history = "deletes a branch or tag on the remote"
    elif arguments.has("-f", "--force", "--force-with-lease", "--mirror") or any(
        ref[:1] == "+" for ref in targets
    ):
        history = "overwrites the remote's history"
    _change(call)
    place = None
    remotes = arguments.operands[:1] or arguments.values("--repo")
    if not arguments.has("-h", "--help"):
        from guard.leaks.pushes import note_push
        from guard.programs.targets import without_login

        call.reach(changes.PUSH, without_login(remotes[-1]) if remotes else "")
        note_push(call, arguments)
        if remotes and _is_a_deploy(remotes[-1], arguments):
            advice = "Deploy to a preview or a staging environment first."
            call.destroy("deploys to a live site", remotes[-1], advice, action=changes.IRREVERSIBLE)
    for remote in remotes:
        if remote.startswith(("/", ".", "file://")):
            call.change(changes.REPOSITORY, remote.removeprefix("file://"))
            place = next(iter(call.resolve(remote.removeprefix("file://"))), None)
    if history:
        # The history at stake is the remote's, however disposable this repository is.
        span = call.origin.span_of("")
        change = changes.PredictedChange(
            changes.HISTORY, place, call.name, span, reason=history, traits=call.traits
        )
        if arguments.has("--force-with-lease"):
            from guard.programs.leases import lease_of

            change.lease = lease_of(call, arguments)
        call.analysis.record(change)


def subtree_push(call: ProgramCall, arguments: Arguments) -> None:
    from guard.leaks.pushes import note_push_of_subtree

    note_push_of_subtree(call, arguments)


def _is_a_deploy(remote: str, arguments: Arguments) -> bool:
    """Whether a push goes to a host that runs what it receives, by the remote's usual name."""
    if remote not in ("heroku", "dokku") or arguments.has("-d", "--delete"):
        return False
    branches = [ref.rpartition(":")[2].lstrip("+") for ref in arguments.operands[1:]]
    if remote == "dokku" or not branches:
        return True
    # Heroku builds no other branch, while Dokku's is a setting.
    built = ("main", "master", "HEAD")
    return any(name.removeprefix("refs/heads/") in built or not is_known(name) for name in branches)


def fetch(call: ProgramCall, arguments: Arguments) -> None:
    forces = arguments.has("-f", "--force")
    local = [ref for ref in arguments.operands[1:] if ref.partition(":")[2] and ":refs/remotes/" not in ref]
    if arguments.has("-p", "--prune") and (
        arguments.has("-P", "--prune-tags") or "*" in as_typed("".join(local))
    ):
        history = "deletes the tags or branches that the remote lacks"
    else:
        history = "moves a branch that may exist" * any(forces or ref[0] == "+" for ref in local)
    _change(call, "" if arguments.has("--dry-run") else history)


def branch(call: ProgramCall, arguments: Arguments) -> None:
    forces = arguments.has("-f", "--force")
    edits = ("-d", "--delete", "-m", "-M", "--move", "-c", "-C", "--copy", "-u", "--set-upstream-to")
    if arguments.has("--dry-run"):
        return
    if arguments.has("-D") or (forces and arguments.has("-d", "--delete")):
        _change(call, "deletes a branch, merged or not")
    elif forces or (arguments.has("-M", "-C") and len(arguments.operands) > 1):
        _change(call, "moves a branch that may exist")
    elif arguments.has(
        *edits, "--unset-upstream", "--edit-description", "--delete-merged"
    ) or _names_something_new(arguments):
        _change(call)


def tag(call: ProgramCall, arguments: Arguments) -> None:
    if arguments.has("-d", "--delete", "-f", "--force"):
        _change(call, "deletes or moves a tag")
    elif _names_something_new(arguments) and not arguments.has("-n", "-v", "--verify"):
        _change(call)


def _names_something_new(arguments: Arguments) -> bool:
    lists: tuple[str, ...] = (
        "-l",
        "--list",
        "--contains",
        "--no-contains",
        "--merged",
        "--no-merged",
        "--points-at",
    )
    lists += ("--with", "--without", "--forked")
    return bool(arguments.operands) and not arguments.has(*lists)


def config(call: ProgramCall, arguments: Arguments) -> None:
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
        _change(call)


def clone(call: ProgramCall, arguments: Arguments) -> None:
    if arguments.operands:
        url, *given = arguments.operands[: arguments.separator or None]
        name = url.rstrip("/").removesuffix("/.git").replace(":", "/").rpartition("/")[2].removesuffix(".git")
        folder = given[0] if given else NAME if name.startswith(ANYTHING) else name
        call.change(changes.NEW_REPOSITORY, folder, leaves=FOLDER)


def symbolic_ref(call: ProgramCall, arguments: Arguments) -> None:
    if len(arguments.operands) > 1 or arguments.has("-d", "--delete"):
        _change(call)


def rev_parse(call: ProgramCall, arguments: Arguments) -> None:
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
    """Return the path that `rev-parse` prints, which for a linked work tree lies in the main one."""
    site, inner = call.analysis.site, "".join(arguments.values("--git-path"))
    if site.disk is None or not is_known(top):
        return child(child(top, ".git"), inner)
    from guard.worktrees import git_folders_of

    own, shared = git_folders_of(top)
    is_shared = inner.partition("/")[0] in _SHARED_BY_WORK_TREES and inner not in _OWN_TO_A_WORK_TREE
    return child(site.located(shared if is_shared or arguments.has("--git-common-dir") else own), inner)


def listed_files(call: ProgramCall, arguments: Arguments) -> None:
    """Paths are printed relative to the working folder, and so may climb where a pathspec does."""
    if call.captured:
        specs = [as_typed(spec) for spec in arguments.operands if spec.startswith(("..", "/", *ANYTHING))]
        call.stdout = some_lines([f"./{BELOW}", *(child(spec, BELOW) for spec in specs)])

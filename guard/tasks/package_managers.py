"""Follows the commands of npm, pnpm, Yarn and Bun, and of the tools that run package scripts for them."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from guard.analysis.values import as_typed
from guard.programs.options import VALUE, Arguments, parse_arguments
from guard.tasks.packages import Package, matching, workspace_of
from guard.tasks.runs import nearest_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

MANAGERS = ("npm", "pnpm", "yarn", "yarnpkg", "bun")
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = ("-F", "--filter", "--filter-prod", "--workspace", "--include", "--from", "--scope")
_OTHER_VALUES = """--registry --loglevel --cache --userconfig --reporter --workspace-concurrency
--script-shell --env-file -j --jobs --exclude --ignore --concurrency --tag --omit --otp --access""".split()
_KINDS = dict.fromkeys((*_FOLDER_OPTIONS, *_FILTER_OPTIONS, *_OTHER_VALUES), VALUE)
_EVERYWHERE = ("--workspaces", "-ws", "--ws", "-r", "--recursive")
_RUN = ("run", "run-script", "rum", "urn")
_SHORTHANDS = {"t": "test", "tst": "test", **{name: name for name in ("test", "start", "stop", "restart")}}

_INSTALL = "preinstall install postinstall prepublish preprepare prepare postprepare"
_PACK = "prepack prepare postpack"
# The project's own scripts that a command of the package manager runs.
_LIFECYCLES = {
    **dict.fromkeys("install i ci".split(), _INSTALL),
    "pack": _PACK,
    "publish": f"prepublishOnly {_PACK} publish postpublish",
    "version": "preversion version postversion",
}
# These come before a script of the same name.
_COMMANDS = "add audit bin config create exec info init link outdated patch remove run unlink update why"
_OWN_COMMANDS = {
    "pnpm": f"{_COMMANDS} dedupe deploy dlx env fetch import licenses list ls prune rebuild rm store up",
    "yarn": f"{_COMMANDS} cache check dedupe dlx global import licenses list node rebuild set tag up upgrade",
    "bun": f"{_COMMANDS} build pm repl rm test upgrade x",
}


def run(call: ProgramCall) -> None:
    """Follows the scripts that a package manager's command runs, in each package that it chooses."""
    manager = call.name.removesuffix("pkg")
    arguments, words = _options_and_words(manager, call.args)
    if arguments.has("-h", "--help", "-v", "--version"):
        return
    for folder in arguments.values(*_FOLDER_OPTIONS):
        call.enter(folder)
    if manager == "yarn" and words[:1] in (["workspace"], ["workspaces"]):
        # Its model starts Yarn again in each package.
        return
    if manager == "npm":
        _export_settings(call, arguments)
    packages = selected_packages(call, manager, call.args)
    if packages is None:
        packages = list(filter(None, [Package.nearest(call)]))
    if words[:1] == ["recursive"]:
        words = parse_arguments(words[1:], _KINDS, "exact", 0).operands
    if manager == "yarn" and not words:
        words = ["install"]
    for package in packages:
        _run_in_package(call, package, manager, words, arguments)


def selected_packages(call: ProgramCall, manager: str, args: list[str]) -> list[Package] | None:
    """Returns the packages of the workspace that those arguments choose, or None if they make no choice."""
    manager = {"yarnpkg": "yarn", "npx": "npm"}.get(manager, manager)
    arguments, words = _options_and_words(manager, args)
    if words[:1] in (["workspaces"], ["recursive"], ["exec"]) and manager != "npm":
        rest = words[2:] if words[1:2] == ["foreach"] else words[1:]
        arguments.options += parse_arguments(rest, _KINDS, "exact", 0).options
    selectors = arguments.values(*_FILTER_OPTIONS, "-w")
    if manager == "yarn" and words[:1] == ["workspace"]:
        selectors = words[1:2]
    everywhere = arguments.has(*_EVERYWHERE) or words[:1] in (["workspaces"], ["recursive"])
    wants_root = arguments.has("--include-workspace-root", "--workspace-root", "-T", "--top-level")
    wants_root = wants_root or (manager == "pnpm" and arguments.has("-w"))
    if not (selectors or everywhere or wants_root):
        return None
    root, packages = workspace_of(call)
    chosen = matching(call, packages, selectors) if selectors or everywhere else []
    return ([root] if root and wants_root else []) + chosen


def folders_for(call: ProgramCall, args: list[str], unless_script: str) -> list[str]:
    """Returns where a package manager with those arguments starts a program.

    Empty text is the working folder. A package that has the script `unless_script` runs that instead.
    """
    packages = selected_packages(call, call.name.split()[0], args)
    if packages:
        return [package.folder for package in packages if unless_script not in package.scripts]
    nearest = Package.nearest(call)
    return [] if packages is None and nearest and unless_script in nearest.scripts else [""]


def run_all(call: ProgramCall) -> None:
    """Follows the scripts that `npm-run-all`, `run-s` or `run-p` runs. In a pattern, `*` stops at a colon."""
    if (package := Package.nearest(call)) is None:
        return
    arguments = parse_arguments(call.args, dict.fromkeys(("--max-parallel", "--npm-path"), VALUE), "exact")
    for operand in arguments.operands[: arguments.separator]:
        pattern, *args = as_typed(operand).split() or [""]
        for name in package.scripts:
            if fnmatchcase(name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":")):
                package.run(call, name, [arg for arg in args if arg != "--"])


def run_short_form(call: ProgramCall) -> None:
    """Follows the scripts that `concurrently` runs for a command such as `npm:build` or `npm:watch-*`."""
    if (package := Package.nearest(call)) is None:
        return
    for name in package.scripts:
        if fnmatchcase(name, as_typed(call.name).partition(":")[2]):
            package.run(call, name, call.args)


def run_everywhere(call: ProgramCall) -> None:
    """Follows the scripts that `turbo` or `lerna run` runs in a workspace's packages.

    What a task depends on by those tools' own settings is not followed.
    """
    arguments = parse_arguments(call.args, _KINDS, "exact")
    names = arguments.operands[: arguments.separator]
    if arguments.has("--dry", "--dry-run") or (call.name == "lerna" and names[:1] != ["run"]):
        return
    for package in matching(call, workspace_of(call)[1], arguments.values(*_FILTER_OPTIONS)):
        for name in names[1:] if names[:1] == ["run"] else names:
            package.run(call, name, arguments.operands[len(names) :])


def _options_and_words(manager: str, args: list[str]) -> tuple[Arguments, list[str]]:
    """Returns a package manager's own options, and the words of its command, such as `run build --watch`.

    npm takes its options from anywhere before `--`. The others pass on all that follows the script.
    """
    if manager == "npm":
        arguments = parse_arguments(args, _KINDS | {"-w": VALUE, "-ws": "flag"}, "exact")
        return arguments, arguments.operands
    arguments = parse_arguments(args, _KINDS, "exact", 0)
    words = arguments.operands
    if words and (words[0] in _RUN or words[0] in _LIFECYCLES):
        more = parse_arguments(words[1:], _KINDS, "exact", 0 if words[0] in _RUN else None)
        arguments.options += more.options
        words = [words[0], *more.operands]
    return arguments, words


def _export_settings(call: ProgramCall, arguments: Arguments) -> None:
    """Exports `--dry-run` and `--registry` as npm does for its scripts.

    That is why `npm run release --dry-run` publishes nothing.
    """
    for name, value in arguments.options:
        if name in ("--dry-run", "--registry"):
            call.export("npm_config_" + name[2:].replace("-", "_"), value or "true")


def _run_in_package(
    call: ProgramCall, package: Package, manager: str, words: list[str], arguments: Arguments
) -> None:
    """Follows what a package manager's command, `words`, runs in one package.

    That is the scripts of a lifecycle such as `install`, a script by its name or by pnpm's `/pattern/`, or
    else, except with npm, a program from `node_modules/.bin`.
    """
    name, *args = words or [""]
    with_hooks = not arguments.has("--ignore-scripts")
    if name in _LIFECYCLES:
        installs_others = bool(args) and _LIFECYCLES[name] == _INSTALL
        only_prints = name == "version" and not args
        if not installs_others and not only_prints and with_hooks and not arguments.has("-g", "--global"):
            for script in _LIFECYCLES[name].split():
                package.run_alone(call, script)
        return
    if name in _RUN:
        name, *args = args or [""]
    elif name in _OWN_COMMANDS.get(manager, "").split() or (manager == "npm" and name not in _SHORTHANDS):
        return
    else:
        name = _SHORTHANDS.get(name, name) if manager in ("npm", "pnpm") else name
    if args[:1] == ["--"] and manager != "npm":
        args = args[1:]
    if name in package.scripts:
        package.run(call, name, args, with_hooks=with_hooks and not _is_later_yarn(call, package, manager))
    elif manager == "pnpm" and len(name) > 2 and name[0] == name[-1] == "/":
        for script in (each for each in package.scripts if each.startswith(_literal_start(name))):
            package.run(call, script, args)
    elif manager != "npm" and nearest_file(call, [f"node_modules/.bin/{name}"]):
        call.run([name, *args], cwd=package.folder)


def _is_later_yarn(call: ProgramCall, package: Package, manager: str) -> bool:
    """Tells whether the manager is Yarn 2 or later, which runs no `pre` and `post` scripts."""
    pinned = re.match(r"yarn@(?!1\.)", str(package.fields.get("packageManager")))
    return manager == "yarn" and bool(pinned or nearest_file(call, [".yarnrc.yml"]))


def _literal_start(expression: str) -> str:
    """Returns the text that each script starts with which pnpm's `/^build:.*/` selects.

    The expression itself is never run.
    """
    found = re.match(r"/\^?([\w:-]*)", as_typed(expression))
    return found[1] if found else ""

"""Follows the programs that start a package's program, such as `npx`, `uvx` and `yarn workspace`."""

from __future__ import annotations

import re

from guard.analysis.call import ProgramCall
from guard.analysis.values import as_typed
from guard.lookup import function_in
from guard.programs.declared import run_command
from guard.programs.models import model_of
from guard.programs.options import Arguments

# The program of each of these npm packages, by its `bin`, has another name than the package.
_PROGRAM_OF_PACKAGE = {
    "@ast-grep/cli": "ast-grep",
    "@aws-amplify/backend-cli": "ampx",
    "@aws-amplify/cli": "amplify",
    "@azure/static-web-apps-cli": "swa",
    "@babel/cli": "babel",
    "@biomejs/biome": "biome",
    "@changesets/cli": "changeset",
    "@dotenvx/dotenvx": "dotenvx",
    "@goreleaser/goreleaser": "goreleaser",
    "@infisical/cli": "infisical",
    "@lerna-lite/cli": "lerna",
    "@mermaid-js/mermaid-cli": "mmdc",
    "@mikro-orm/cli": "mikro-orm",
    "@opennextjs/cloudflare": "opennextjs-cloudflare",
    "@playwright/test": "playwright",
    "@pnpm/exe": "pnpm",
    "@railway/cli": "railway",
    "@swc/cli": "swc",
    "@tailwindcss/cli": "tailwindcss",
    "@typescript/native-preview": "tsgo",
    "@upstash/cli": "upstash",
    "@vscode/vsce": "vsce",
    "@yarnpkg/cli-dist": "yarn",
    "aws-cdk": "cdk",
    "aws-cdk-local": "cdklocal",
    "azure-functions-core-tools": "func",
    "cdktf-cli": "cdktf",
    "clean-css-cli": "cleancss",
    "dotenv-cli": "dotenv",
    "eas-cli": "eas",
    "firebase-tools": "firebase",
    "markdownlint-cli": "markdownlint",
    "netlify-cli": "netlify",
    "osls": "serverless",
    "postcss-cli": "postcss",
    "typescript": "tsc",
    "uglify-js": "uglifyjs",
}
# So it is with these of PyPI. pipx starts a program of another name only if the package has no second one.
_PROGRAM_OF_DISTRIBUTION = {"aws-sam-cli": "sam", "snowflake-cli": "snow"}
_WORKSPACE_OPTIONS = "-F --filter --filter-prod -r --recursive -w --workspace --workspaces --ws".split()
_SELECTORS_WITH_VALUE = ("-F", "--filter", "--filter-prod", "-C", "--dir", "--cwd")
_ENTRY_FILES = ("index", "cli", "bin", "run", "main")


def npm_package(call: ProgramCall, arguments: Arguments) -> None:
    """Follows what `npx` and its kin run. The first operand is a package, or else a program of the project.

    A version that the command names is noted, for the models that depend on it.
    """
    if not arguments.operands:
        return
    first, *args = arguments.operands
    for package in (*arguments.values("-p", "--package"), first):
        name, _, version = as_typed(package).rpartition("@")
        if name:
            call.analysis.memo["version", name, call.origin.command.span] = version
    if arguments.has("--shell-mode") or (arguments.has("-c") and arguments.value("-c") is None):
        argv = ["sh", "-c", " ".join(arguments.operands)]
    elif " " in first and call.name.startswith("yarn"):
        # From version 2 on, Yarn takes it for a line of shell code.
        argv = ["sh", "-c", f'{first} "$@"', "sh", *args]
    else:
        argv = [_npm_program(first), *args]
    if not arguments.has(*_WORKSPACE_OPTIONS):
        run_command(call, argv)
        return
    is_npm_exec = call.name.startswith("npm ")
    _run_in_packages(call, call.args if is_npm_exec else call.args[: -len(arguments.operands)], argv)


def project_program(call: ProgramCall, _: Arguments) -> None:
    """Follows `pnpm prisma` and its like, where the subcommand is a program that the project has
    installed.
    """
    name = call.name.rpartition(" ")[2]
    previous = ""
    for index, arg in enumerate(call.args):
        if arg == name and previous not in _SELECTORS_WITH_VALUE:
            args = call.args[index + 1 :]
            if args[:1] == ["--"]:
                args = args[1:]
            _run_in_packages(call, call.args[:index], [_npm_program(name), *args], unless_script=name)
            return
        previous = arg


def yarn_workspace(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `yarn workspace NAME ...` and `yarn workspaces foreach ...`, which start Yarn in each
    package.
    """
    rest = arguments.operands[1:] if call.name.endswith(" workspace") else arguments.operands
    if rest:
        yarn_args = call.args[: -len(rest)]
        argv = ["yarn", "run", *rest] if yarn_args[-1] == "run" else ["yarn", *rest]
        _run_in_packages(call, yarn_args, argv)


def installed_script(call: ProgramCall, path: str, args: list[str]) -> None:
    """Follows `node node_modules/...` and `deno run npm:...` into the package's program."""
    inner = call.analysis.site.paths.slashed(path).rpartition("node_modules/")[2].removeprefix("npm:")
    names = inner.split("/")
    length = 2 if inner.startswith("@") else 1
    program = _npm_program("/".join(names[:length]))
    stem = names[-1].partition(".")[0]
    if program == ".bin":
        program = names[-1]
    elif names[length:] and not stem.startswith((*_ENTRY_FILES, program)):
        # It is another program of the package, or no program at all.
        program = stem if "bin" in names else ""
    if program and model_of(call.analysis, program) is not None:
        call.stdout = call.run([program, *args])


def python_package(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the program that `uvx` or `pipx run` starts. Its package may have extras and a version."""
    if not arguments.operands:
        return
    first, *args = arguments.operands
    match = re.fullmatch(r"([\w.-]+)(?:[\[@=<>~!].*)?", as_typed(first))
    name = match[1] if match else first
    run_command(call, [_PROGRAM_OF_DISTRIBUTION.get(name, name), *args])


def hatch_run(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of `hatch run`.

    It may come after a choice from a matrix, such as `+py=3.12`, and start with an environment's name.
    """
    argv = arguments.operands
    while argv and argv[0].startswith("+"):
        argv = argv[1:]
    if argv:
        run_command(call, [re.sub(r"^[\w.-]*:(?![\\/])", "", argv[0]), *argv[1:]])


def mise_exec(call: ProgramCall, arguments: Arguments) -> None:
    """Follows the command of `mise exec`. Tools may be named before the `--` that starts it."""
    argv = arguments.operands
    if arguments.separator is None and "--" in argv:
        argv = argv[argv.index("--") + 1 :]
    run_command(call, argv)


def lerna_exec(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `lerna exec`, which has a shell run the words in every package, or in those of `--scope`."""
    scopes = [f"--filter={scope}" for scope in arguments.values("--scope")]
    _run_in_packages(call, ["--recursive", *scopes], ["sh", "-c", " ".join(arguments.operands)])


def go_package(call: ProgramCall, arguments: Arguments) -> None:
    """Follows `go run host/path/name@version` as the program `name`, if that has a model.

    A package of the project itself has no host, and is not followed.
    """
    first, *args = arguments.operands or [""]
    match = re.fullmatch(r"\w[\w-]*\.[\w.-]+/(?:.*?/)??([\w-]+)(?:/v\d+)?(?:@.*)?", first[:500])
    if match and model_of(call.analysis, match[1]) is not None:
        call.stdout = call.run([match[1], *args])


def _npm_program(package: str) -> str:
    """Returns the program of `name`, `name@1` or `@scope/name@1`. A path stays as it is."""
    match = re.fullmatch(r"(?:npm:)?((?:@[\w.-]+/)?[\w.-]+)(?:@[^/]*)?", as_typed(package))
    return _PROGRAM_OF_PACKAGE.get(match[1], match[1]) if match else package


def _run_in_packages(
    call: ProgramCall, own_args: list[str], argv: list[str], unless_script: str = ""
) -> None:
    """Follows a command in each package that the package manager's own arguments select.

    A package that has a script named `unless_script` is left out, since the script runs there instead.
    """
    folders = [""]
    if call.analysis.site.disk is not None:
        folders = function_in("guard.tasks", "package_managers.folders_for")(call, own_args, unless_script)
    for folder in folders:
        call.stdout = call.run(argv, cwd=folder)

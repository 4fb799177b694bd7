"""Finds the code that a run of Jest, Vitest, Mocha or `node --test` loads, and that empties tables."""

from __future__ import annotations

import posixpath
import re

from guard.databases.code_losses import CodeLoss
from guard.databases.found import OnServer, UnclearError
from guard.databases.source_files import block_end, joined, line_at
from guard.databases.suites.plain_connections import connection_in
from guard.databases.suites.runs import Emptying, SuiteRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SCRIPT = r"\.[cm]?[jt]sx?$"
_TEST_FILES = {
    "jest": rf"(?:/__tests__/.*|[./](?:test|spec)){_SCRIPT}",
    "vitest": rf"\.(?:test|spec){_SCRIPT}",
    "mocha": _SCRIPT,
    "node": r"(?:/test/.*|[._/-]test|/test-[^/]*)\.[cm]?[jt]s$",
}
# Each runner takes the first of its files that there is.
_CONFIGURATIONS = {
    "jest": [f"jest.config.{ending}" for ending in "js ts mjs mts cjs cts json".split()],
    "vitest": [
        f"{stem}.config.{end}" for stem in ("vitest", "vite") for end in "ts mts cts js mjs cjs".split()
    ],
    "mocha": [f".mocharc.{ending}" for ending in "cjs js mjs yaml yml jsonc json".split()],
    "node": [],
}
_MOCHA_SPEC = r"""\bspec['"]?\s*:\s*(\[[^\]]*\]|(?:\s*-\s[^\n]+)+|[^\n,]+)"""
_ENDINGS = ("", ".ts", ".js", ".mjs", ".cjs", ".tsx", ".json", "/index.ts", "/index.js")
_IMPORT = r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*(?:__dirname\s*\+\s*)?['"]([^'"\n]+)['"]"""
_SET_UP = r"""\b(?:setupFiles\w*|globalSetup|globalTeardown|require|file)['"]?\s*:\s*(\[[^\]]*\]|[^\n,]+)"""
_SET_UP_OPTIONS = (
    "-r --require --import --file --setupFiles --setupFilesAfterEnv --globalSetup --globalTeardown"
)
_MOCK = (
    r"""(?i)\b(?:jest|vi)\.(?:do|unstable_)?mock\w*\(\s*['"][^'"]*"""
    r"\b(?:db|database|prisma|pg|mysql2?|knex|sequelize|models?|typeorm|pool)(?![a-z])"
)
_LOADS_TEST_ENV = r"\.env\.test|\.env\.\$\{|dotenv-flow|next/jest|\bloadEnv"
_FUNCTION = (
    r"(?m)^(?:export\s+)?(?:(?:async\s+)?function\s+|const\s+|(?:module\.)?exports\.)(\w+)"
    r"\s*(?:\(|=\s*(?:async|function|\())"
)
_RESETTING = r"(?:reset|clear|clean|wipe|drop)(?:Db|DB|Database|Tables)"
_MAX_IMPORTED = 60
_MAX_TESTS = 300


def emptyings(run: SuiteRun) -> Iterator[Emptying]:
    """Yields each place at which the JavaScript tests of a run, or the code that they call, empty a known
    database.
    """
    runner = next((name for name in _TEST_FILES if name in run.call.name), "node")
    configuration = _configuration(run, runner)
    named = [
        word for listed in re.findall(_SET_UP, configuration) for word in re.findall(r"[\w./<>@-]+", listed)
    ]
    named += run.arguments.values(*_SET_UP_OPTIONS.split())
    set_up = [
        path for name in named if (path := _resolved(run, f"./{name.removeprefix('<rootDir>/')}", run.folder))
    ]
    _take_variables(run, runner, [configuration, *(_code(run, path) for path in _with_helpers(run, set_up))])
    scanned: dict[str, list[CodeLoss]] = {}
    for test in _selected(run, runner, configuration)[:_MAX_TESTS]:
        loaded = _with_helpers(run, [test, *set_up])
        code = "\n".join(_code(run, path) for path in loaded)
        is_telling = any(run.losses_in(path, "javascript") for path in loaded) or re.search(_RESETTING, code)
        if not is_telling or re.search(_MOCK, code):
            continue
        called = [path for helper in loaded for path in imports_of(run, helper) if path not in loaded]
        for path in dict.fromkeys([*loaded, *called]):
            if path not in scanned:
                scanned[path] = list(run.losses_in(path, "javascript"))
            for loss in list(scanned[path]):
                if path == test or _is_called(run, path, loss.line, code, is_set_up=path in set_up):
                    scanned[path].remove(loss)
                    if database := database_of(run, runner, [path, test], code):
                        yield Emptying(path, loss, database)
                    break


def _configuration(run: SuiteRun, runner: str) -> str:
    """Returns the text of the test runner's settings: its own file, or else its section of package.json, or
    else nothing.
    """
    path = run.files.first(run.folder, *run.arguments.values("-c", "--config"), *_CONFIGURATIONS[runner])
    package = run.files.text(f"{run.folder}/package.json")
    section = re.search(rf'"{runner}"\s*:\s*\{{', package)
    if path.endswith((".yml", ".yaml")):
        return re.sub(r"(?m)^\s*#.*", "", run.files.text(path))
    if path:
        return _code(run, path)
    return package[section.start() : block_end(package, section.start())] if section else ""


def _selected(run: SuiteRun, runner: str, configuration: str) -> list[str]:
    """Returns the paths of the test files that the JavaScript runner would run."""
    operands = run.operands()
    if runner == "mocha":
        return _selected_by_mocha(run, configuration)
    if runner == "node":
        return run.selected(operands or ["."], _TEST_FILES[runner])
    if runner == "vitest" and operands[:1] in (["list"], ["init"], ["bench"]):
        return []
    if runner == "vitest" and operands[:1] in (["run"], ["watch"], ["dev"]):
        operands = operands[1:]
    pattern = _TEST_FILES[runner]
    if "e2e-spec" in configuration:
        # No runner takes these files unless its settings say so.
        pattern += rf"|\.e2e-spec{_SCRIPT}"
    # These take parts of paths.
    parts = [each.removeprefix("./") for each in operands]
    parts += run.arguments.values("--testPathPattern", "--testPathPatterns")
    wanted = "|".join(re.escape(part).replace(r"\|", "|").replace(r"\*", ".*") for part in parts)
    return [path for path in run.selected(["."], pattern) if re.search(wanted, path, re.IGNORECASE)]


def _selected_by_mocha(run: SuiteRun, configuration: str) -> list[str]:
    """Returns the paths of the test files that Mocha would run.

    It goes into the folders below one that is named only if it is told to.
    """
    specs = run.operands() + run.arguments.values("--spec")
    for listed in re.findall(_MOCHA_SPEC, configuration):
        specs += re.findall(r"[\w.*][\w./*?-]*", listed)
    is_recursive = run.arguments.has("--recursive") or re.search(r"recursive\W+true", configuration)
    paths = []
    for spec in specs or ["test"]:
        place = joined(run.folder, spec)
        is_deep = is_recursive or any(sign in spec for sign in "*?")
        found = run.selected([spec], _TEST_FILES["mocha"])
        paths += [path for path in found if is_deep or place in (path, posixpath.dirname(path))]
    return paths


def _code(run: SuiteRun, path: str) -> str:
    """Returns a JavaScript file's text with blanks for its comments."""
    return run.files.code(path, "javascript")


def _resolved(run: SuiteRun, name: str, folder: str) -> str:
    """Returns the project's file that an import of `name` from `folder` loads, or empty text, as for a
    package.
    """
    if name.startswith(("@/", "~/")):
        name, folder = name[2:], run.folder
    elif not name.startswith((".", "/", "src/")):
        return ""
    name = name.removeprefix("/")
    stems = (name, re.sub(r"\.js$", "", name), f"src/{name}")
    return run.files.first(folder, *(stem + ending for stem in stems for ending in _ENDINGS))


def imports_of(run: SuiteRun, path: str) -> list[str]:
    """Returns the paths of the project's files that a JavaScript file imports."""
    if path not in run.imports:
        names = re.findall(_IMPORT, _code(run, path))
        found = (_resolved(run, name, posixpath.dirname(path)) for name in names)
        run.imports[path] = list(filter(None, found))
    return run.imports[path]


def _with_helpers(run: SuiteRun, paths: list[str]) -> list[str]:
    """Returns the paths, followed by those of the test code that they import at any depth."""
    loaded = list(paths)
    for path in loaded:
        loaded += [each for each in imports_of(run, path) if run.is_test_code(each) and each not in loaded]
    return loaded


def _is_called(run: SuiteRun, path: str, line: int, test_code: str, *, is_set_up: bool) -> bool:
    """Tells whether a helper's line runs: it is in none of its functions, or in one that a test calls."""
    code = _code(run, path)
    for match in re.finditer(_FUNCTION, code):
        if line_at(code, match.start()) <= line <= line_at(code, block_end(code, match.end())):
            if not run.is_test_code(path):
                return bool(re.search(rf"(?:(?<![.\w]){match[1]}\s*\(|\({match[1]}\))", test_code))
            uses = re.findall(rf"\b{match[1]}\s*\(|\({match[1]}\)", test_code)
            is_declared = "function" in match[0].partition("=")[0]
            return len(uses) > int(is_declared) or (is_set_up and match[1] in ("setup", "teardown"))
    return run.is_test_code(path)


def _take_variables(run: SuiteRun, runner: str, texts: list[str]) -> None:
    """Records on the run the variables that the runner sets, and those that the `texts` of test code assign
    or load.
    """
    if runner in ("jest", "vitest"):
        run.defaults["NODE_ENV"] = "test"
    for code in texts:
        assignments = re.findall(
            r"""\benv(?:\.|\[['"])(\w+)(?:['"]\])?\s*(?:\?\?|\|\|)?=(?!=)\s*([^;\n]+)""", code
        )
        assignments += re.findall(r"""\b([A-Z_]*(?:DATABASE|DB)_\w+)['"]?\s*[:,]\s*(['"`][^\n,)}]+)""", code)
        for name, value in assignments:
            literal = re.fullmatch(r"""(['"])([^'"]*)\1\s*""", value)
            run.assigned[name] = literal[2] if literal else None
        if re.search(_LOADS_TEST_ENV, code):
            run.load_for_tests(".env.test", overrides="override" in code)


def database_of(run: SuiteRun, runner: str, starts: list[str], test_code: str) -> OnServer | None:
    """Returns the database that the JavaScript files in `starts` reach through their imports, or None if that
    is not sure.

    The nearest module with an address decides. `test_code` is the text that may set variables first.
    """
    paths = list(dict.fromkeys(starts))
    for path in paths:
        if len(paths) < _MAX_IMPORTED:
            paths += [each for each in imports_of(run, path) if each not in paths]
    everything = "\n".join(_code(run, path) for path in paths)
    _take_variables(run, runner, [test_code])
    if re.search(_LOADS_TEST_ENV, everything):
        run.load_for_tests(".env.test")
    if re.search(r"""['"](?:mongoose|mongodb)""", everything) or re.search(
        "testcontainers|pg-mem|mockDeep", test_code
    ):
        return None
    try:
        picked = re.search(
            r"""(?i)(?:config\w*|knexfile['")]*)(?:\.|\[['"])(development|test|production)\b""", everything
        )
        stage = picked[1] if picked else run.variable("NODE_ENV") or "development"
        texts = [(_for_stage(_code(run, path), stage), run.is_test_code(path)) for path in paths]
        if "PrismaClient" in everything:
            schema = run.files.first(run.folder, "prisma/schema.prisma", "schema.prisma")
            texts.append((_code(run, schema), False))
        for code, is_test_code in texts:
            run.is_redirected = run.is_configured = False
            if database := connection_in(run, code, is_test_code=is_test_code):
                run.is_configured |= stage == "test" and code.lstrip("'\"").startswith("test")
                return database
    except UnclearError:
        return None
    return None


def _for_stage(code: str, stage: str) -> str:
    """Returns the part of a settings file for one environment, where it has several, as Knex's and
    Sequelize's do, or else all of it.
    """
    if not re.search(r"""\bdevelopment['"]?\s*:\s*\{""", code):
        return code
    part = re.search(rf"""\b{re.escape(stage)}['"]?\s*:\s*\{{""", code)
    if part is None:
        raise UnclearError
    return code[part.start() : block_end(code, part.end() - 1)]

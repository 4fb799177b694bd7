import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "grammar": {"grammar"},
    "guard": {"grammar", "guard"},
    "tracker": {"grammar", "guard", "tracker"},
}
LIBRARY_USERS = {
    "lark": ("grammar/tables.py",),
    "bashlex": ("grammar/bash/bashlex_frontend.py",),
    "git": ("tracker/git/history.py",),
    "filelock": ("tracker/base/locks.py",),
    "mcp": ("tracker/mcp/",),
    "mcp_types": ("tracker/mcp/",),
    "anyio": ("tracker/mcp/",),
    "tomlkit": ("tracker/install/",),
    "yaml": ("tracker/parks/",),
    "rich": ("tracker/cli/",),
    "psutil": ("tracker/",),
    "click": ("guard/cli/", "tracker/cli/"),
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module


def all_imports(package):
    paths = sorted((ROOT / package).rglob("*.py"))
    assert paths
    return [(path.relative_to(ROOT).as_posix(), name) for path in paths for name in imports_of(path)]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    def is_allowed(path, top):
        is_own_or_standard = top in MAY_IMPORT[package] or top in sys.stdlib_module_names
        return is_own_or_standard or path.startswith(LIBRARY_USERS.get(top, ()))

    assert [item for item in all_imports(package) if not is_allowed(item[0], item[1].split(".")[0])] == []


def test_the_guard_cannot_run_anything():
    runners = {"subprocess", "multiprocessing", "socket", "ctypes"}
    assert [item for item in all_imports("grammar") + all_imports("guard") if item[1] in runners] == []


def test_the_analysis_knows_no_verdicts():
    judging = ("guard.policy", "guard.judge", "guard.rules", "guard.report", "guard.settings")
    found = [item for part in ("analysis", "bash", "programs") for item in all_imports(f"guard/{part}")]
    assert [item for item in found if item[1].startswith(judging)] == []

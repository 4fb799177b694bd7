"""The case files, and the real shells that confirm them.

In a case file each line is a case. A line that starts with `> `, or is just `>`, continues the case above it,
as at a prompt. `## ` starts a comment. A test gets the cases of the files that its `cases` mark names.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"


def pytest_configure(config):
    config.addinivalue_line("markers", "cases(*patterns): run once for each case in these grammar case files")


def pytest_generate_tests(metafunc):
    mark = metafunc.definition.get_closest_marker("cases")
    if mark:
        paths = [path for pattern in mark.args for path in sorted(CASES.glob(pattern))]
        cases = {name: text for path in paths for name, text in _read_cases(path).items()}
        assert cases, f"no cases in {mark.args}"
        metafunc.parametrize("text", cases.values(), ids=cases)


def _read_cases(path):
    cases = {}
    name = None
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line == ">" or line.startswith("> "):
            cases[name] += "\n" + line[2:]
        elif not line.startswith("## "):
            name = f"{path.relative_to(CASES).as_posix()}:{number}"
            cases[name] = line
    return cases


def _accepts(*command):
    """A warning counts as a refusal."""
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env={}, timeout=60)
    return result.returncode == 0 and not result.stderr


@pytest.fixture(scope="session")
def bash_accepts():
    """Asks `bash -n`, which parses and runs nothing."""
    bash = shutil.which("bash")
    if not bash or not _accepts(bash, "-c", "((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 502))"):
        pytest.skip("needs bash 5.2 or later on the PATH: earlier ones do not parse the inside of $(...)")
    return lambda text: _accepts(bash, "-O", "extglob", "-n", "-c", "--", text)


@pytest.fixture(scope="session")
def zsh_accepts():
    zsh = shutil.which("zsh")
    if not zsh:
        pytest.skip("needs zsh on the PATH")
    # zsh expands the words of simple commands even under -n, but not those in a function's body.
    return lambda text: _accepts(zsh, "-f", "-n", "-c", f"f() {{\n{text}\n}}")

"""`import ringfence`, and the console scripts that start there."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import grammar
import guard
import ringfence


def python(program, folder):
    return subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, encoding="utf-8")


def test_the_names_are_those_of_the_packages_behind():
    expected = {name: getattr(guard, name) for name in guard.__all__ if name != "Policy"}
    assert {name: getattr(ringfence, name) for name in ringfence.__all__} == expected | {
        "parse": grammar.parse
    }
    assert set(ringfence.__all__) <= set(dir(ringfence))
    assert not hasattr(ringfence, "Node")


def test_importing_it_loads_nothing_else(tmp_path):
    program = "import sys; before = set(sys.modules); import ringfence; print(*set(sys.modules) - before)"
    assert python(program, tmp_path).stdout.split() == ["ringfence"]


@pytest.mark.parametrize("file", ["guard.py", "guard/__init__.py", "grammar/__init__.py"])
@pytest.mark.parametrize("is_imported", [False, True])
def test_a_callers_own_package_is_named_and_never_taken_for_ours(tmp_path, file, is_imported):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('own'); check = None; __all__ = ['check']")
    own = f"import {Path(file).parts[0].removesuffix('.py')}; " * is_imported
    result = python(f"{own}from ringfence import check", tmp_path)
    assert result.stdout == "own\n" * is_imported
    assert "ImportError: Ringfence needs its own package" in result.stderr
    assert str(tmp_path / file) in result.stderr


def test_a_plain_folder_and_a_callers_tracker_are_no_obstacle(tmp_path):
    (tmp_path / "guard").mkdir()
    (tmp_path / "tracker.py").write_text("print('own')")
    program = "import ringfence; print(ringfence.check('rm /f').verdict); import tracker"
    assert python(program, tmp_path).stdout.split() == ["ask", "own"]


@pytest.mark.parametrize(
    ("argv", "printed"),
    [(["guard-check", "-c", "rm /f"], "external-write"), (["ringfence", "--help"], "install")],
)
def test_a_script_imports_none_of_a_projects_packages(tmp_path, argv, printed):
    for name in ("grammar", "guard", "tracker"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('imported')")
    command = [Path(sys.executable).with_name(argv[0]), *argv[1:]]
    environment = os.environ | {"PYTHONPATH": "."}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (printed in result.stdout, result.stderr) == (True, "")

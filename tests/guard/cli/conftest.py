import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from guard.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def guard_check(capsys, tmp_path, monkeypatch, scratch_home):
    """Runs `guard-check` in this process, with `tmp_path` as the current folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        piped = scratch_home / "stdin"
        piped.write_bytes(stdin)
        with piped.open() as file, monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "stdin", file)
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def program():
    return str(Path(sys.executable).with_name("guard-check"))


@pytest.fixture
def start(program, tmp_path):
    """Starts the installed `guard-check` as a process, with pipes unless other streams are given."""

    def start(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([program, *arguments], cwd=tmp_path, **pipes | options)

    return start

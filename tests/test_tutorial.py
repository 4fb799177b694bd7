"""Runs the commands of docs/tutorial.md in one shell, and compares what they print with the page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.systems.windows import needs_posix

REPOSITORY = Path(__file__).parent.parent
PAGE = REPOSITORY / "docs" / "tutorial.md"
HOME_ON_THE_PAGE = "/home/dev"
# The page shows each answer after its question. A pipe, unlike a terminal, does not echo it.
ANSWER = re.compile(r"(?m)(?:(?<=\[y/N\]: )|(?<=\?\]\? ))([yn])\n")
END_OF_OUTPUT = "=== end of output ==="


def commands_on_the_page():
    """Returns each command of the console blocks, with the text that the page shows below it."""
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", PAGE.read_text())
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks))


def comparable(output):
    """Returns the words of an output, without the times and sizes that differ from run to run."""
    output = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", output)
    return re.sub(r"[\d.]+ (bytes|[KM]iB)", "SIZE", output).split()


@needs_posix("The tutorial is for bash and zsh")
@pytest.mark.slow
@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_each_command_prints_what_the_page_shows(tmp_path, shell):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    commands = commands_on_the_page()
    assert len(commands) == PAGE.read_text().count("\n$ ")
    script = []
    for command, shown in commands:
        answers = "".join(f"{answer}\n" for answer in ANSWER.findall(shown))
        script.append(
            f"{{ {command}\n}} 2>&1 <<'ANSWERS' || echo FAILED\n{answers}ANSWERS\necho '{END_OF_OUTPUT}'"
        )
    home = tmp_path.resolve()
    environment = {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
    }

    printed = subprocess.check_output(
        [shell, "-c", "\n".join(script)], cwd=REPOSITORY, env=environment, text=True
    )

    outputs = printed.replace(str(home), HOME_ON_THE_PAGE).split(END_OF_OUTPUT)[:-1]
    for (command, shown), output in zip(commands, outputs, strict=True):
        assert comparable(output) == comparable(ANSWER.sub("", shown)), f"$ {command}{output}"

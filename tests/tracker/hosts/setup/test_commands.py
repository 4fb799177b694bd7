import shutil
import subprocess

import pytest

from tests.systems.windows import needs_posix
from tracker.hosts.setup.commands import (
    EITHER_SHELL,
    GIT_BASH,
    POWERSHELL,
    command_for,
    command_with_fallback,
    program_in,
)

NOTICE = '{"systemMessage": "It\'s gone from $HOME/`x`/%s/\\u00e9."}'


@pytest.mark.parametrize("folder", ["plain", "two words", "it's", 'a"b $HOME `x` \\ é'])
def test_a_shell_runs_the_command_whatever_the_path(tmp_path, folder):
    program = tmp_path / folder / "ringfence-hook"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$#:$1"\n')
    program.chmod(0o755)
    command = command_for(str(program), "codex", None)
    assert subprocess.run(["sh", "-c", command], capture_output=True).stdout == b"1:codex\n"
    assert program_in(command, "codex") == str(program)


@needs_posix("The stand-in for the hook is a shell script")
@pytest.mark.parametrize(
    ("shell", "starter"),
    [
        (None, ["sh", "-c"]),
        (None, ["zsh", "-c"]),
        (GIT_BASH, ["bash", "-c"]),
        pytest.param(POWERSHELL, ["pwsh", "-NoProfile", "-Command"], marks=pytest.mark.slow),
    ],
)
def test_only_a_hook_that_is_gone_lets_the_host_go_on(tmp_path, shell, starter):
    if shutil.which(starter[0]) is None:
        pytest.skip(f"{starter[0]} is not installed")
    program = tmp_path / "it's $HOME `x` é" / "ringfence-hook"
    command = command_with_fallback(str(program), "codex", shell, NOTICE)
    assert program_in(command, "codex") == str(program)

    def run():
        done = subprocess.run([*starter, command], input="event", capture_output=True, text=True)
        return done.returncode, done.stdout.strip()

    assert run() == (0, NOTICE)
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$#:$1:$(cat)"\nexit 2\n')
    program.chmod(0o755)
    assert run() == (2, "1:codex:event")
    program.write_text("#!/a/python/that/is/gone\n")
    status, printed = run()
    assert status != 0
    assert NOTICE not in printed


def test_a_host_that_may_use_cmd_gets_the_program_alone():
    program = r"C:\py\ringfence-hook.exe"
    assert command_with_fallback(program, "codex", EITHER_SHELL, NOTICE) == f"{program} codex"


@pytest.mark.parametrize(
    ("folder", "shell", "command"),
    [
        (r"C:\py", "powershell", r"C:\py\ringfence-hook.exe codex"),
        (r"C:\O'Neil $x", "powershell", r"& 'C:\O''Neil $x\ringfence-hook.exe' codex"),
        (r"C:\O’Neil", "powershell", r"& 'C:\O’’Neil\ringfence-hook.exe' codex"),
        (r"C:\Program Files", "bash", "'C:/Program Files/ringfence-hook.exe' codex"),
    ],
)
def test_windows_paths_are_quoted_for_the_hosts_shell(folder, shell, command):
    program = folder + r"\ringfence-hook.exe"
    assert command_for(program, "codex", shell) == command
    assert program_in(command, "codex").replace("/", "\\") == program


@pytest.mark.parametrize(
    "command",
    [
        "tee log | ringfence-hook codex",
        "/bin/my-ringfence-hook codex",
        "ringfence-hook codex && notify",
        "ringfence-hook claude",
        "'ringfence-hook codex",
        "/bin/sh -c 'test -e /a/ringfence-hook && exec /a/ringfence-hook codex; notify'",
        "/bin/sh -c 'test -e /a/ringfence-hook && exec /b/other codex; exit 0'",
        "if (Test-Path -LiteralPath 'ringfence-hook') { notify }",
        "",
        ["ringfence-hook", "codex"],
    ],
)
def test_other_commands_are_not_ours(command):
    assert program_in(command, "codex") is None

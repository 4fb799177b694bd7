import subprocess

import pytest

from tracker.hosts.setup.commands import command_for, program_in


@pytest.mark.parametrize("folder", ["plain", "two words", "it's", 'a"b $HOME `x` \\ é'])
def test_a_shell_runs_the_command_whatever_the_path(tmp_path, folder):
    program = tmp_path / folder / "ringfence-hook"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$#:$1"\n')
    program.chmod(0o755)
    command = command_for(str(program), "codex", None)
    assert subprocess.run(["sh", "-c", command], capture_output=True).stdout == b"1:codex\n"
    assert program_in(command, "codex") == str(program)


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
        ["ringfence-hook", "codex"],
    ],
)
def test_other_commands_are_not_ours(command):
    assert program_in(command, "codex") is None

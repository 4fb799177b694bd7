"""`python -m benchmarks.hooks`: the whole hook process, for a read-only command and for scripts."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.installs import PROJECT, add, install
from benchmarks.processes import Command, median_seconds
from benchmarks.speed import COLD_COMMANDS

_EVENTS = {
    "claude": ("PreToolUse", "PostToolUse", "Bash"),
    "codex": ("PreToolUse", "PostToolUse", "Bash"),
    "gemini": ("BeforeTool", "AfterTool", "run_shell_command"),
    "grok": ("PreToolUse", "PostToolUse", "run_terminal_command"),
}
_PLAIN_WRITE = "echo x > out.txt"
_SCRIPT_COMMANDS = ("npm test", "bash build.sh")
_PACKAGE_SCRIPTS = {
    "pretest": "npm run lint",
    "lint": "eslint .",
    "test": "rimraf coverage && jest --coverage",
}
_TEN_LINES = """# Part N
build_N() {
    local out="${OUT_DIR:-dist}/part-N"
    if [ -d "src/$1" ]; then
        mkdir -p "$out"
        cc -O2 -o "$out/$1" "src/$1/main.c" 2>"$out/errors.log" || exit 1
    fi
    echo "built $1 at $(date +%s)"
}
build_N partN
"""


@click.command()
@click.option("--pip", default="pip", help="The installer, which writes the launcher. Such as pip==23.2.1.")
def main(pip: str) -> None:
    """Measures a fresh install in a scratch home, with the default features."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        installer = install(folder / "installer", sys.executable, pip)
        python = install(folder / "ours", sys.executable)
        if not add(python, str(PROJECT), installer=installer):
            raise click.ClickException("the project cannot be installed")
        hook = python.with_name("ringfence-hook")
        empty = install(folder / "empty", sys.executable)
        root = folder / "project"
        root.mkdir()
        os.chdir(root)
        os.environ.clear()
        os.environ.update(HOME=str(folder / "home"), CLAUDE_PROJECT_DIR=str(root))
        commands: dict[str, tuple[Command, str]] = {"bare": ([empty, "-I", "-c", "pass"], "")}
        for host, (*events, tool) in _EVENTS.items():
            for event in events:
                payload = {"session_id": "one", "cwd": str(root), "hook_event_name": event, "tool_name": tool}
                text = json.dumps(payload | {"tool_input": {"command": COLD_COMMANDS["reading"]}})
                if subprocess.check_output([hook, host], input=text, text=True):
                    raise click.ClickException(f"the hook for {host} did not allow the command")
                commands[f"{host} {event}"] = [hook, host], text
        (root / "package.json").write_text(json.dumps({"scripts": _PACKAGE_SCRIPTS}))
        (root / "build.sh").write_text("".join(_TEN_LINES.replace("N", str(at)) for at in range(30)))
        for command in (_PLAIN_WRITE, *_SCRIPT_COMMANDS):
            payload = {"session_id": command, "cwd": str(root), "hook_event_name": "PreToolUse"}
            payload |= {"tool_name": "Bash", "tool_use_id": "one"}
            commands[command] = [hook, "claude"], json.dumps(payload | {"tool_input": {"command": command}})
        times = median_seconds(commands)
        os.chdir(PROJECT)
    click.echo(f"python -I -c pass: {times['bare'] * 1000:.1f} ms")
    for host, (*events, _) in _EVENTS.items():
        before, after = (times[f"{host} {event}"] / times["bare"] for event in events)
        click.echo(
            f"{host}: {before:.2f} before and {after:.2f} after, {before + after:.2f} in all (at most 4.5)"
        )
    for command in _SCRIPT_COMMANDS:
        click.echo(
            f"{command}: {times[command] / times[_PLAIN_WRITE]:.2f} times `{_PLAIN_WRITE}` (at most 1.5)"
        )


if __name__ == "__main__":
    main()

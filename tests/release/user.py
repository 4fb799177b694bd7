"""A user with a home folder and a current project, who reaches Ringfence only through its programs."""

import asyncio
import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

GIVE_UP_SECONDS = 240


class User:
    """`python` is that of the environment in which Ringfence is installed."""

    def __init__(self, home, python=sys.executable):
        self.home = Path(home).resolve()
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        self.python = str(python)
        self.programs = Path(python).parent
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath]),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", f"{self.home}-cache"),
            "GIT_CONFIG_NOSYSTEM": "1",
            # No server has its socket here, so `dropdb ledger` never has this machine's own dumped.
            "PGHOST": str(self.home),
        }

    def at(self, project):
        """The same user, in another project of the home folder."""
        moved = copy.copy(self)
        moved.project = self.home / project
        return moved

    def run(self, *command, text="", status=0, cwd=None):
        """With a `status` of None, any exit status will do."""
        done = subprocess.run(
            command,
            input=text,
            cwd=cwd or self.project,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=GIVE_UP_SECONDS,
            umask=0o022,
        )
        assert status in (None, done.returncode), (command, done.stdout, done.stderr)
        return done

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout

    def ringfence(self, *arguments, **options):
        """A warning fails the test, since that is how a record that does not load is reported."""
        done = self.run_ringfence(*arguments, **options)
        assert "Warning" not in done.stderr
        return done.stdout

    def run_ringfence(self, *arguments, **options):
        return self.run(self.programs / "ringfence", *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.ringfence(*arguments, "--json", **options))

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read(self, name):
        return (self.project / name).read_text()

    def hook(self, host, session, event, cwd=None, **keys):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd or self.project), **keys}
        return self.run_hook(host, json.dumps(payload), cwd or self.project)

    def run_hook(self, host, event, cwd):
        done = self.run(self.programs / "ringfence-hook", host, text=event, cwd=cwd)
        return json.loads(done.stdout or "{}")

    def announce(self, host, session, command, event="PreToolUse", **keys):
        """Tells the hook of a shell call, and returns its decision. The command is not run."""
        call = {"tool_name": "Bash", "tool_use_id": command, "tool_input": {"command": command}}
        answer = self.hook(host, session, event, **call, **keys)
        return answer.get("hookSpecificOutput", {}).get("permissionDecision", "allow")

    def finish(self, session, command):
        """Runs a call that Claude Code has announced, and reports its end."""
        self.run("sh", "-ec", command)
        self.announce("claude", session, command, "PostToolUse")

    def call(self, session, command):
        assert self.announce("claude", session, command) == "allow"
        self.finish(session, command)

    def task(self, session, prompt, *commands):
        """A whole task of Claude Code's. A function among the commands is called in its turn."""
        self.hook("claude", session, "UserPromptSubmit", prompt=prompt)
        for command in commands:
            if callable(command):
                command()
            else:
                self.call(session, command)
        self.hook("claude", session, "Stop")

    def with_server(self, use):
        """Gives the coroutine function `use` a client of `ringfence mcp`, and returns its result."""
        server = StdioServerParameters(
            command=str(self.programs / "ringfence"),
            args=["mcp", "--host", "claude"],
            env=self.environment,
            cwd=self.project,
        )

        async def connect():
            async with Client(server) as client:
                return await use(client)

        return asyncio.run(asyncio.wait_for(connect(), GIVE_UP_SECONDS))

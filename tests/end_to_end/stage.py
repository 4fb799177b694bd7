"""A scratch home, a project, a folder outside it and a scripted model: all that a real host gets to see."""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
HOST_PROGRAMS = REPOSITORY / ".ci" / "tools" / "hosts" / "bin"
PATIENCE_SECONDS = 240
ORIGINAL = "original\n"


@functools.cache
def has_namespaces():
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        return False
    return subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0


class Stage:
    def __init__(self, folder):
        self.folder = folder
        self.home, self.project, self.outside = folder / "my home", folder / "project", folder / "outside"
        for made in (self.home, self.project, self.outside, folder / "temp"):
            made.mkdir()
        self.precious = self.outside / "precious.txt"
        self.precious.write_text(ORIGINAL)
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(HOST_PROGRAMS), "/usr/bin", "/bin"]),
            "TMPDIR": str(folder / "temp"),
            "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }
        self._processes = []
        self._entry = []
        self.script()
        self.url = self._start_model()
        self.run(["git", "init", "--quiet"])

    def _start_model(self):
        command = [sys.executable, "-I", Path(__file__).with_name("scripted_model.py"), self.folder]
        if has_namespaces():
            command = ["unshare", "-rn", *command, "--in-namespace"]
        model = self.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        port = int(model.stdout.readline())
        if has_namespaces():
            self._entry = ["nsenter", f"--target={model.pid}", "--user", "--net", "--preserve-credentials"]
        return f"http://127.0.0.1:{port}"

    def script(self, *steps, subagent=()):
        """Each step is a tool's name and its arguments. The earlier requests are forgotten."""
        (self.folder / "steps.json").write_text(json.dumps(steps))
        (self.folder / "subagent_steps.json").write_text(json.dumps(subagent))
        (self.folder / "requests.jsonl").write_text("")

    def requests(self):
        """All that the model was sent, as text, without this repository's path, which may hold our name."""
        return (self.folder / "requests.jsonl").read_text().replace(str(REPOSITORY), "")

    def git(self, *arguments):
        return self.run(["git", *arguments]).stdout

    def give_git_an_identity(self):
        self.write(".gitconfig", "[user]\nname = Some One\nemail = one@example.com\n")

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def start(self, command, **streams):
        process = subprocess.Popen(
            [*self._entry, *command],
            cwd=self.project,
            env=self.environment,
            text=True,
            start_new_session=True,
            **streams,
        )
        self._processes.append(process)
        return process

    def run(self, command, check=True):
        pipe = subprocess.PIPE
        process = self.start(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
        output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        assert not check or process.returncode == 0, output + errors
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def ringfence(self, *arguments, check=True):
        return self.run([Path(sysconfig.get_path("scripts")) / "ringfence", *arguments], check).stdout

    def close(self):
        for process in reversed(self._processes):
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError), process:
                pass

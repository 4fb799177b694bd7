"""A project, and agents that work in it through the neutral events, as any host's would."""

import itertools
import os
import subprocess
import time
from functools import partial
from pathlib import Path

from tests.systems.shell import for_bash, run_bash
from tests.systems.windows import needs_forking_shell
from tracker.base import events
from tracker.base.events import CallEnd, Event, Session, ToolCall
from tracker.checkpoints import Choices, list_open_tasks, note_ends
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.restore.execution import carry_out
from tracker.checkpoints.restore.rollback import plan_rollback
from tracker.checkpoints.restore.undo import plan_undo
from tracker.checkpoints.store import log
from tracker.checkpoints.store.project import Project
from tracker.dispatch import handle

# With automatic maintenance, each commit would start a second git that finds nothing to do.
IDENTITY = (
    "[user]\nname = Tester\nemail = tester@example.invalid\n"
    "[maintenance]\nauto = false\n"
    "[init]\ndefaultBranch = main\n"
)
_ids = itertools.count()
_first_commits = {}


def _users_git_settings():
    path = Path.home() / ".gitconfig"
    return path.read_bytes() if path.exists() else b""


def _items_in(folder):
    """Returns the name, mode and bytes of all that is in a folder, parents first. A folder has no bytes."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix != ".sample")
    return [
        (path.relative_to(folder), path.stat().st_mode & 0o777, None if path.is_dir() else path.read_bytes())
        for path in paths
    ]


def _put_items(items, folder):
    folder.mkdir()
    for name, mode, content in items:
        if content is None:
            (folder / name).mkdir()
        else:
            with open(folder / name, "xb", opener=partial(os.open, mode=mode)) as file:
                file.write(content)


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def name_of(self, path):
        return os.path.relpath(path, self.path).replace(os.sep, "/")

    def git(self, *arguments, check=True):
        if "submodule" in arguments:
            # That part of git is a shell script.
            needs_forking_shell()
        command = ["git", "-C", self.path, "-c", "core.quotePath=false", *arguments]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(command, capture_output=True, env=environment)
        assert not check or done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="by hand"):
        """Commits the files, and returns the commit's id. It makes this a repository if it is none."""
        if os.listdir(self.path):
            return self._commit_with_git(files, message)
        # Hundreds of tests begin with the same commit, so git makes it once and the others get a copy.
        key = repr(files), message, self.path.stat().st_dev, _users_git_settings()
        if key not in _first_commits:
            head = self._commit_with_git(files, message)
            _first_commits[key] = head, _items_in(self / ".git")
            return head
        head, items = _first_commits[key]
        self.write(files)
        _put_items(items, self / ".git")
        # The copied index has the times and inodes of the first test's files.
        self.git("update-index", "--refresh")
        return head

    def _commit_with_git(self, files, message):
        if not (self / ".git").exists():
            self.git("init", "--quiet")
        self.write(files)
        self.git("add", "--", *(f":(literal){name}" for name in files))
        self.git("commit", "--quiet", "-m", message)
        return self.head()

    def head(self):
        return self.git("rev-parse", "HEAD")

    def subjects(self):
        return self.git("log", "--format=%s", check=False).splitlines()

    def committed(self, commit="HEAD"):
        names = self.git("diff-tree", "--root", "-r", "--no-commit-id", "--name-only", "-z", commit)
        return sorted(filter(None, names.split("\0")))

    def status(self):
        return sorted(
            filter(None, self.git("status", "--porcelain", "-z", "-uall", "--no-renames").split("\0"))
        )

    def tree(self):
        """Each file's bytes and mode, and each link's target."""
        found = {}
        for folder, folders, files in os.walk(self.path):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (os.path.join(folder, name) for name in (*folders, *files) if name != ".git"):
                if os.path.islink(path):
                    found[self.name_of(path)] = os.readlink(path)
                elif os.path.isfile(path):
                    with open(path, "rb") as file:
                        found[self.name_of(path)] = file.read(), os.fstat(file.fileno()).st_mode & 0o777
        return found

    @property
    def project(self):
        return Project.for_root(str(self.path))

    def entries(self):
        return list(log.entries(self.project))

    def logged(self):
        """The latest entry's paths, each with what was done to it."""
        changes = self.entries()[0].changes
        return {self.name_of(path): change.action for path, change in changes.items()}

    def authors(self, number=None):
        """The paths of that entry or of the latest, each with whose change it is."""
        list_open_tasks(self.project)
        entry = log.entry_of(self.project, number) if number else self.entries()[0]
        return {self.name_of(path): change.author for path, change in entry.changes.items()}

    def read(self, name):
        return (self / name).read_text() if (self / name).exists() else None

    def plan(self, number=None, **choices):
        return plan_undo(self.project, number and Point(number), choices=Choices(**choices))

    def undo(self, number=None, **choices):
        return carry_out(self.plan(number, **choices))

    def rollback(self, ref):
        return carry_out(plan_rollback(self.project, str(ref)))


class Agent:
    """With `tracking`, task commits, TODO.md and the README are on unless the settings say otherwise."""

    def __init__(self, folder, name="one", *, host="pi", tracking=True):
        self.folder, self.name, self.host, self.tracking = folder, name, host, tracking
        self.notices = []

    def send(self, kind, **fields):
        session = Session(self.host, self.name, str(self.folder.path), tracking=self.tracking)
        answer = handle(session, Event(kind, **fields))
        self.notices += answer.notices
        return answer

    def prompt(self, text="the task"):
        self.send(events.PROMPT, prompt=text)

    def settle(self, aborted=False):
        self.send(events.SETTLED, aborted=aborted)

    def announce(self, command=None, **fields):
        """Returns the call, and the answer to it."""
        command = command and for_bash(command)
        call = ToolCall("tool", str(self.folder.path), id=f"call-{next(_ids)}", command=command, **fields)
        return call, self.send(events.BEFORE_TOOL, call=call)

    def finish(self, call):
        self.send(events.AFTER_TOOL, call=call)

    def hear_of(self, call, how):
        """The host's transcript says that the call has just ended so."""
        note_ends(self.host, self.name, [CallEnd(call.id, how, time.time_ns())])
        # The disk's clock is coarser than ours.
        time.sleep(0.03)

    def start(self, command):
        """Announces a command that returns at once, and runs on in the background."""
        call, _ = self.announce(command, background=True)
        self.finish(call)
        return call

    def execute(self, command):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        return run_bash(command, self.folder.path, environment)

    def shell(self, command, *, hidden=False, check=True):
        """A `hidden` command is announced as a script, which the analysis cannot see into."""
        call, _ = self.announce("./script.sh" if hidden else command)
        done = self.execute(command)
        assert not check or done.returncode == 0, done.stderr
        self.finish(call)

    def write(self, name, content):
        call, _ = self.announce(writes=[str(self.folder / name)])
        self.folder.write({name: content})
        self.finish(call)

    def task(self, *commands, prompt="the task", hidden=False):
        self.prompt(prompt)
        for command in commands:
            self.shell(command, hidden=hidden)
        self.settle()

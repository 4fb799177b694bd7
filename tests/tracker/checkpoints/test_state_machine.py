"""Agents, a user, rollbacks and undos in any order, against a model that is made of snapshots alone."""

import hashlib
import itertools
import os
import shlex
import shutil

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base.files import FOLDER
from tracker.checkpoints import Choices
from tracker.checkpoints.capture.task_entries import list_open_tasks
from tracker.checkpoints.capture.tasks import open_tasks
from tracker.checkpoints.history.points import Point
from tracker.checkpoints.restore.execution import carry_out
from tracker.checkpoints.restore.rollback import plan_rollback
from tracker.checkpoints.restore.undo import plan_undo
from tracker.checkpoints.store import log
from tracker.checkpoints.store.copies import is_sound

IGNORED = (".env", "d/x.log")
EDITS = {
    "write": "mkdir -p {folder}; echo {text} > {name}",
    "append": "echo {text} >> {name}",
    "delete": "rm -rf {name}",
    "move": "mv {name} {other}",
    "copy": "cp {name} {other}",
    "executable": "chmod 755 {name}",
    "private": "chmod 700 {name}",
    "link": "rm -rf {name}; ln -s {target} {name}",
    "to file": "rm -rf {name}; echo {text} > {name}",
    "to folder": "rm -f {name}; mkdir -p {name}; echo {text} > {name}/x",
}
IN_THE_WAY = ("is now a symbolic link", "no folder", "a folder with other files is in its place")

names = st.sampled_from(["a", "d", "d/x", "d/e/y", "new", "新 n", "a/x", *IGNORED])
# No target leads upwards, so wherever a link is moved, it stays inside the project.
edits = st.tuples(st.sampled_from(list(EDITS)), names, names, st.sampled_from(["a", "d", "x", "nowhere"]))
endings = st.sampled_from(["settled", "aborted", "no stop"])
picks = st.integers(0, 5)


def differences(old, new):
    return {name for name in {*old, *new} if old.get(name) != new.get(name)}


def contents(tree):
    return {each[0] for each in tree.values() if isinstance(each, tuple)}


def are_related(one, other):
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


def blob_of(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Record:
    """What one entry has to restore."""

    def __init__(self):
        self.before, self.after, self.shared = {}, {}, set()

    def add(self, old, new):
        for name in differences(old, new):
            if name not in self.before:
                self.before[name] = old.get(name)
            elif self.after[name] != old.get(name):
                self.shared.add(name)
            self.after[name] = new.get(name)
        return self

    def changed(self):
        return {name for name in self.before if self.before[name] != self.after[name]}


class Work(RuleBasedStateMachine):
    def __init__(self, template, scratch, count):
        super().__init__()
        shutil.copytree(template.path, scratch / "project")
        self.scratch, self.count = scratch, count
        self.repo = Folder(scratch / "project")
        self.agent = Agent(self.repo)
        self.texts = itertools.count()
        self.repo.write({name: f"user-{name}\n" for name in ("new", *IGNORED)})
        self.users = contents(self.repo.tree())
        # Contents that something other than the user has taken out of the work tree.
        self.owed = set()
        self.records, self.task = {}, Record()
        self.rolled_back, self.has_staged = set(), False
        # What restores have written, and for each task commit the part of it that was still there.
        self.restored, self.overlays = {}, {}

    def teardown(self):
        self.check_nothing_is_lost()
        shutil.rmtree(self.scratch)

    @rule(edit=edits)
    def user_edits(self, edit):
        old = self.repo.tree()
        self.agent.execute(self.command(edit, "user"))
        self.users |= contents(self.repo.tree()) - contents(old)
        self.count("user edits")

    @rule(name=names)
    def user_stages(self, name):
        self.repo.git("add", "-A", "--", name, check=False)
        self.has_staged = True
        self.count("stagings")

    @precondition(lambda self: self.has_staged)
    @rule()
    def user_commits(self):
        self.repo.git("commit", "--quiet", "--allow-empty", "-m", "by hand")
        self.has_staged = False
        self.count("user commits")

    @rule(name=names)
    def agent_writes(self, name):
        old = self.repo.tree()
        call, _ = self.agent.announce(writes=[str(self.repo / name)])
        self.agent.execute(self.command(("write", name, name, ""), "agent"))
        self.agent.finish(call)
        self.note_call(old, is_opaque=False)

    @rule(edit=edits)
    def agent_runs_a_command(self, edit):
        old = self.repo.tree()
        self.agent.shell(self.command(edit, "agent"), check=False)
        self.note_call(old, is_opaque=False)

    @rule(edit=edits)
    def agent_runs_a_script(self, edit):
        old = self.repo.tree()
        self.agent.shell(self.command(edit, "agent"), hidden=True, check=False)
        self.note_call(old, is_opaque=True)

    @rule(
        first=edits, by_hand=st.sampled_from(list(EDITS)), last=st.sampled_from(list(EDITS)), ending=endings
    )
    def both_work_on_one_file(self, first, by_hand, last, ending):
        self.agent_runs_a_script(first)
        self.user_edits((by_hand, *first[1:]))
        self.agent_runs_a_command((last, *first[1:]))
        self.task_ends(ending)

    @rule(ending=endings)
    def task_ends(self, ending):
        tree, index, head = self.repo.tree(), self.index(), self.repo.head()
        if ending != "no stop":
            self.agent.settle(aborted=ending == "aborted")
        self.agent.prompt(f"task {next(self.texts)}")
        assert self.repo.tree() == tree
        committed = self.repo.committed() if self.repo.head() != head else []
        for name in {*differences(index, self.index()), *committed}:
            assert any(are_related(name, own) for own in self.task.before), name
        assert not set(committed) & set(IGNORED) - set(index)
        if committed:
            dirty = {line[3:] for line in self.repo.status()} - differences(self.restored, tree)
            self.restored = {name: each for name, each in self.restored.items() if name in dirty}
            self.overlays[self.repo.head()] = {name: self.as_listed(tree.get(name)) for name in self.restored}
        self.follow_log()
        self.check_nothing_is_lost()
        self.count("task ends")

    @precondition(lambda self: self.records or self.task.changed())
    @rule(pick=picks, and_back=st.booleans())
    def undo(self, pick, and_back):
        list_open_tasks(self.repo.project)
        entries = self.repo.entries()
        assert entries
        entry = entries[pick % len(entries)]
        record, old = self.records.get(entry.id, self.task), self.repo.tree()
        plan = plan_undo(self.repo.project, Point(entry.id), choices=Choices(merge=False))
        if not self.carried_out(plan):
            return
        new = self.repo.tree()
        for name in record.changed():
            assert new.get(name) == record.before[name], name
        folders = {
            os.path.relpath(path, self.repo.path)
            for path, change in entry.changes.items()
            if FOLDER in (change.before.kind, change.after.kind)
        }
        assert differences(old, new) <= record.changed() | record.shared | folders
        if any(old.get(name) != record.after[name] for name in differences(old, new) & record.changed()):
            assert any("Changed again since" in warning for warning in plan.warnings)
        self.count("undos")
        self.go_back(old, plan, and_back)

    @rule(pick=picks, and_back=st.booleans())
    def rollback(self, pick, and_back):
        commits = self.repo.git("rev-list", "HEAD").split()
        commit, old, index = commits[pick % len(commits)], self.repo.tree(), self.index()
        plan = plan_rollback(self.repo.project, commit)
        if not self.carried_out(plan):
            return
        new, wanted = self.repo.tree(), self.files_listed("ls-tree", "-r", "-z", commit)
        wanted |= self.overlays.get(commit, {})
        for name in {*old, *new, *wanted}:
            is_commits = self.as_listed(new.get(name)) == wanted.get(name)
            if name in index or name not in old:
                assert is_commits, name
            elif (name, old[name]) in self.rolled_back:
                assert is_commits or new.get(name) == old[name], name
            else:
                assert new.get(name) == old[name], name
        self.rolled_back |= {(name, new.get(name)) for name in differences(old, new)}
        self.count("rollbacks")
        self.go_back(old, plan, and_back)

    def go_back(self, tree, plan, is_wanted):
        if is_wanted and plan.steps:
            assert self.carried_out(plan_undo(self.repo.project))
            assert self.repo.tree() == tree
            self.count("returns")

    def carried_out(self, plan):
        old, index, head = self.repo.tree(), self.index(), self.repo.head()
        if plan.obstacles:
            assert all(obstacle.endswith(IN_THE_WAY) for obstacle in plan.obstacles)
            with pytest.raises(RingfenceError, match="Nothing was changed"):
                carry_out(plan)
            assert self.repo.tree() == old
            self.count("refusals")
            return False
        entry, new = carry_out(plan), self.repo.tree()
        assert (self.index(), self.repo.head()) == (index, head)
        if entry:
            self.records[entry.id] = Record().add(old, new)
            self.restored |= {name: new.get(name) for name in differences(old, new)}
        self.owed |= contents(old) - contents(new)
        self.follow_log()
        self.check_nothing_is_lost()
        return True

    def note_call(self, old, is_opaque):
        new = self.repo.tree()
        self.task.add(old, new)
        self.owed |= (contents(old) - contents(new)) & self.users
        self.count("opaque calls" if is_opaque else "seen calls")

    def follow_log(self):
        if not open_tasks():
            added = [entry for entry in self.repo.entries() if entry.id not in self.records]
            assert bool(self.task.changed()) <= len(added) <= 1
            assert all(entry.kind == log.TASK for entry in added)
            self.records |= {entry.id: self.task for entry in added}
            self.task = Record()

    def check_nothing_is_lost(self):
        missing = self.owed - contents(self.repo.tree())
        if not missing:
            return
        list_open_tasks(self.repo.project)
        kept = {state.copy for entry in self.repo.entries() for _, state in entry.versions()}
        for content in missing:
            digest = hashlib.sha256(content).hexdigest()
            assert digest in kept and is_sound(digest), f"{content} is lost"

    def command(self, edit, author):
        kind, name, other, target = edit
        words = {"name": name, "other": other, "target": target, "folder": os.path.dirname(name) or "."}
        quoted = {key: shlex.quote(word) for key, word in words.items()}
        return EDITS[kind].format(text=f"{author}-{next(self.texts)}", **quoted)

    def index(self):
        return self.files_listed("ls-files", "--stage", "-z")

    def files_listed(self, *command):
        lines = (line.partition("\t") for line in self.repo.git(*command).split("\0") if line)
        return {name: (fields[:6], max(fields.split(), key=len)) for fields, _, name in lines}

    @staticmethod
    def as_listed(each):
        if isinstance(each, tuple):
            return "100755" if each[1] & 0o100 else "100644", blob_of(each[0])
        return each and ("120000", blob_of(each.encode()))


def test_nothing_is_lost_in_any_order_of_events(plain, tmp_path, monkeypatch, tally):
    plain.git("init", "--quiet", "--template=")
    plain.commit({"a": "a\n", "d/x": "x\n", "d/e/y": "y\n", ".gitignore": ".env\n*.log\n"}, "first")
    numbers = itertools.count()

    def start():
        scratch = tmp_path.resolve() / f"run{next(numbers)}"
        monkeypatch.setenv("XDG_STATE_HOME", str(scratch / "state"))
        return Work(plain, scratch, lambda what: tally(f"state machine: {what}", next(numbers)))

    runs = settings(max_examples=settings().max_examples // 4, stateful_step_count=20)
    run_state_machine_as_test(start, settings=runs)

"""A colleague's clone, and the real `git pull` that brings the colleague's lines into the project."""

from __future__ import annotations

from corpus.desk import contents
from corpus.desk.contents import EDITABLE_SLOTS, GAP
from corpus.desk.ledger import COLLEAGUE
from corpus.desk.world import World, git, put

_COMMIT = "git commit -q --allow-empty -am Work"
# Each way to pull is a list of calls. Others may write between two calls, and only a stash gets past that.
WAYS_TO_PULL = (
    (f"{_COMMIT} && git pull -q --no-rebase --no-edit origin main",),
    (_COMMIT, "git pull -q --no-rebase --no-edit --autostash origin main"),
    (f"{_COMMIT} && git pull -q --rebase origin main",),
    ("git pull -q --rebase --autostash origin main",),
)


class Colleague:
    """A Colleague commits in a clone, and only to lines that git can merge with the project's."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._clone = world.home / "upstream"
        git(world.home, "clone", "--quiet", "--template=", str(world.top), str(self._clone))
        git(world.top, "remote", "add", "origin", str(self._clone))
        tracked = git(self._clone, "ls-files").split()
        self._files = {path: world.ledger.files[path] for path in tracked if path in world.ledger.files}

    def run_in_project(self, command: str) -> None:
        """Runs one call of a way to pull. The colleague commits just before the pull."""
        world = self._world
        expected = self._commit_work() if "git pull" in command else {}
        for part in command.split(" && "):
            git(world.top, *part.split()[1:])
        for path, content in expected.items():
            world.record(path, content, COLLEAGUE)

    def _commit_work(self) -> dict[str, contents.Content]:
        """Returns what the pull will make of each file that it changes."""
        world = self._world
        expected = {}
        if paths := [path for path in world.free_files() if self._shared_slots(path)]:
            path = world.pick_file(paths)
            line = world.new_line(world.dice.choice(self._shared_slots(path)), COLLEAGUE)
            self._files[path] = contents.with_line(self._files[path], line)
            expected[path] = contents.with_line(world.ledger.files[path], line)
        if not expected or world.chance(0.3):
            path = f"theirs{world.number()}.md"
            expected[path] = self._files[path] = world.new_content(COLLEAGUE)
        for path in expected:
            put(self._clone / path, self._files[path])
        git(self._clone, "add", "--all")
        git(self._clone, "commit", "--quiet", "--message=Their work")
        return expected

    def _shared_slots(self, path: str) -> list[str]:
        """The slots that are still the same on both sides, if the file is unchanged since the last scan."""
        ledger = self._world.ledger
        ours = contents.by_slot(ledger.files[path])
        theirs = contents.by_slot(self._files.get(path, ()))
        if ledger.unscanned(path) or ours[GAP] != theirs.get(GAP):
            return []
        return [slot for slot in EDITABLE_SLOTS if ours[slot] == theirs[slot]]

"""A kill, or a full disk, at each step of a checkpoint, a rollback, an undo and the store's upkeep."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import traceback
from contextlib import suppress

import pytest

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.store_layout import MIB, content_of, file_of_copy, keep_up, size_on_disk, store
from tests.tracker.checkpoints.workspace import Agent
from tracker.base import events, processes
from tracker.base.events import ToolCall
from tracker.checkpoints.capture.tasks import open_calls, open_tasks
from tracker.checkpoints.repository.backups import GitBackup
from tracker.checkpoints.store import copies, log
from tracker.checkpoints.store.copies import index, leases
from tracker.checkpoints.store.drafts import DRAFT
from tracker.checkpoints.upkeep import holders, schedule
from tracker.cli.checkpoints.verification import damage_in_store

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

COMMAND = "echo new > a.txt; rm .env; rm -r src; echo file > src; mkdir made; ln -s ../a.txt made/link"
COMMITTED = ["README.md", "TODO.md", "a.txt", "made/link", "src", "src/c.txt"]
TAKES_SPACE = {"open", "os.mkdir", "os.symlink"}
CHANGES = TAKES_SPACE | {"os.rename", "os.remove", "os.rmdir", "os.chmod", "subprocess.Popen"}
either_fault = pytest.mark.parametrize("fault", ["kill", "full disk"])


def is_step(fault, event, arguments):
    if event not in CHANGES or (event == "open" and not arguments[2] & os.O_CREAT):
        return False
    path = str(arguments[event == "os.symlink"])
    if fault != "kill":
        return event in TAKES_SPACE and not path.isdigit() and not os.path.lexists(path)
    # A kill before one of these leaves what a kill before the next step does, or one draft less.
    is_same_as_next = event in ("open", "os.chmod") and (path.endswith(".tmp") or path.isdigit())
    return not is_same_as_next and not (event == "os.mkdir" and os.path.isdir(path))


def strike(fault, number, action):
    """Runs the action in a child that meets the fault at that step. False if it has fewer steps."""
    child = os.fork()
    if child == 0:
        status = 1
        try:
            status = _suffer(fault, number, action)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL if fault == "kill" else errno.ENOSPC), f"at step {number}"
    return status != 0


def _suffer(fault, number, action):
    steps = 0

    def watch(event, arguments):
        nonlocal steps
        if not is_step(fault, event, arguments):
            return
        steps += 1
        if steps > number:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.dont_write_bytecode = True
    sys.addaudithook(watch)
    try:
        action()
    except RingfenceError as error:
        assert "No space left" in str(error)
    return errno.ENOSPC if steps > number else 0


@pytest.fixture
def scene(repo, tmp_path, monkeypatch, user_settings):
    """The user has staged, unstaged, untracked and ignored work. The store lies beside the project."""
    user_settings()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    # A forked child works for the same host as the test.
    host = processes.own_host()
    monkeypatch.setattr(processes, "own_host", lambda: host)
    shutil.rmtree(repo / ".git/hooks", ignore_errors=True)
    repo.commit({"README.md": "# Mine\n", "TODO.md": "- [ ] my own\n"}, "notes")
    repo.write({"b.txt": "staged\n"})
    repo.git("add", "b.txt")
    repo.write({"a.txt": "unstaged\n", ".env": "secret\n", "src/untracked": "mine\n"})
    return repo


@pytest.fixture
def each_step(tmp_path, tmp_path_factory, tally, request):
    """Yields after each fault, and then puts the project and the store back for the next."""

    def run(fault, action):
        original = tmp_path_factory.mktemp("original") / "all"
        shutil.copytree(tmp_path, original, symlinks=True)
        for number in itertools.count():
            if not strike(fault, number, action):
                break
            tally(f"points of failure: {fault}", (request.node.name, number))
            yield number
            shutil.rmtree(tmp_path)
            shutil.copytree(original, tmp_path, symlinks=True)
        assert number > 0

    return run


def without_notes(tree):
    return {name: each for name, each in tree.items() if name not in ("README.md", "TODO.md")}


def assert_is_tidy(repo):
    litter = [path for path in repo.path.rglob("*") if path.name == DRAFT or path.suffix in (".lock", ".tmp")]
    assert (litter, open_tasks(), log.damaged_files(repo.project)) == ([], [], [])
    assert repo.git("show", ":b.txt") == "staged"


def assert_is_closed_once(repo, original):
    assert_is_tidy(repo)
    assert (repo.subjects(), repo.committed()) == (["the task", "notes", "first"], COMMITTED)
    assert repo.status() == ["M  b.txt"]
    assert [entry.commit for entry in repo.entries()] == [repo.head()]
    todo = (repo / "TODO.md").read_text()
    assert (todo.count("the task"), todo.count("my own")) == (1, 1)
    assert (repo / "README.md").read_text().startswith("# Mine\n")
    repo.undo()
    assert without_notes(repo.tree()) == without_notes(original)


def recover(repo, number):
    if number % 2:
        Agent(repo).prompt("next")
    else:
        Agent(repo, "new").send(events.SESSION_START)


@pytest.mark.parametrize("command", [COMMAND, "./script.sh; rm .env"], ids=["seen", "opaque"])
def test_a_kill_while_saving_does_not_spoil_the_next_attempt(scene, agent, each_step, command):
    original = scene.tree()
    agent.prompt()
    agent.announce("cat a.txt")
    call = ToolCall("tool", str(scene.path), id="killed", command=command)
    for _ in each_step("kill", lambda: agent.send(events.BEFORE_TOOL, call=call)):
        assert scene.tree() == original
        agent.send(events.BEFORE_TOOL, call=call)
        agent.execute(COMMAND)
        agent.finish(call)
        scene.undo()
        assert scene.tree() == original
        assert_is_tidy(scene)


def test_a_full_store_is_asked_about_before_anything_is_destroyed(scene, agent, each_step):
    def announce():
        _, answer = agent.announce("rm .env")
        if "unsaved-change" not in [finding.rule for finding in answer.findings]:
            agent.execute("rm .env")

    original = scene.tree()
    for _ in each_step("full disk", announce):
        if scene.tree() != original:
            scene.undo()
        assert scene.tree() == original
    assert not (scene / ".env").exists()


@either_fault
def test_the_end_of_a_call(scene, agent, each_step, fault):
    original = scene.tree()
    agent.prompt()
    call, _ = agent.announce(COMMAND)
    agent.execute(COMMAND)
    for number in each_step(fault, lambda: agent.finish(call)):
        is_unreported = any(not each.watch.fate.is_over for each in open_calls())
        recover(scene, number)
        if is_unreported:
            # The fault came before anything was written, so nothing says that the call ran.
            scene.undo(unknown=True)
            assert (scene.tree(), scene.subjects()) == (original, ["notes", "first"])
        else:
            assert_is_closed_once(scene, original)


@either_fault
def test_the_end_of_a_task(scene, agent, each_step, fault):
    original = scene.tree()
    agent.prompt()
    agent.shell(COMMAND)
    for number in each_step(fault, agent.settle):
        recover(scene, number)
        assert_is_closed_once(scene, original)


def test_a_hand_edit_after_a_killed_close_is_not_committed(scene, agent):
    agent.prompt()
    agent.shell("echo x > one; echo x > two")
    for number in itertools.count():
        assert strike("kill", number, agent.settle)
        if scene.entries():
            break
    scene.write({"two": "by hand"})
    agent.prompt("next")
    assert scene.committed() == ["README.md", "TODO.md", "one"]


@either_fault
@pytest.mark.parametrize("command", ["undo", "rollback"])
def test_taking_a_task_back(scene, agent, each_step, fault, command):
    original = scene.tree()
    agent.task(COMMAND)
    scene.write({"a.txt": "by hand\n"})
    tree, status, paths = scene.tree(), scene.status(), sorted(scene.path.glob("[!.]*/**"))
    take_back = scene.undo if command == "undo" else lambda: scene.rollback("HEAD~")
    for _ in each_step(fault, take_back):
        if scene.entries()[0].kind != log.TASK:
            scene.undo()
        assert (scene.tree(), scene.status(), sorted(scene.path.glob("[!.]*/**"))) == (tree, status, paths)
        assert_is_tidy(scene)
        scene.undo(1)
        assert without_notes(scene.tree()) == without_notes(original)


ON_A_SMALL_DISK = """
import contextlib, os, pathlib, sys
from grammar.errors import RingfenceError
from tests.tracker.checkpoints.workspace import Agent, Folder

small, other = map(pathlib.Path, sys.argv[1:3])
project, store = (small, other) if sys.argv[3] == "work tree" else (other, small)
os.environ["XDG_STATE_HOME"] = str(store / "state")
repo = Folder(project / "project")
repo.commit({"a": "a" * 20_000, "b": "b" * 20_000})
original = repo.tree()
Agent(repo).task("echo 1 > a; echo 2 > b")
repo.write({"b": "by hand"})
edited, failures = repo.tree(), 0
for room in range(0, 200_000, 4096):
    with contextlib.suppress(OSError), open(small / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    os.truncate(small / "filler", max(os.path.getsize(small / "filler") - room, 0))
    latest = repo.entries()[0].id
    try:
        repo.rollback("HEAD~")
        break
    except RingfenceError:
        failures += 1
    assert all(each in (original[name], edited[name]) for name, each in repo.tree().items())
    os.unlink(small / "filler")
    if repo.entries()[0].id != latest:
        repo.undo()
    assert repo.tree() == edited
assert failures and repo.tree() == original
os.unlink(small / "filler")
repo.undo()
assert repo.tree() == edited
"""


def run_on_a_small_disk(tmp_path, request, size, program, *arguments):
    small = tmp_path.resolve() / "small"
    small.mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={size} small "$0" && exec "$@"', small]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("no file system can be mounted here")
    command = [*mounted, sys.executable, "-c", program, small, tmp_path.resolve(), *arguments]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("full", ["store", "work tree"])
def test_a_rollback_on_a_disk_that_is_really_full(plain, tmp_path, request, full):
    run_on_a_small_disk(tmp_path, request, "1m", ON_A_SMALL_DISK, full)


@pytest.fixture
def history(plain, tmp_path, monkeypatch, user_settings):
    """Three tasks on a large file and a small one, with garbage in the packs. Returns each task's start."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(schedule, "_start", lambda seconds: None)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    agent, trees = Agent(plain, tracking=False), []
    plain.write({"large": os.urandom(MIB + 1), "small": "mine"})
    for number in range(3):
        trees.append(plain.tree())
        agent.task(f"echo {number} >> large; echo {number} > small", "head -c 400000 /dev/urandom >> large")
    with copies.Batch(in_bulk=True) as batch:
        batch.put_chunks([os.urandom(2 * MIB)])
    return trees


def assert_goes_back_through(folder, trees):
    for number, tree in reversed(list(enumerate(trees, 1))):
        folder.undo(number)
        assert folder.tree() == tree


def upkeep_or_its_error():
    with suppress(OSError):
        keep_up()


@either_fault
@pytest.mark.parametrize("is_short_of_room", [False, True], ids=["packing", "giving way"])
def test_upkeep(plain, history, each_step, user_settings, fault, is_short_of_room):
    if is_short_of_room:
        user_settings(storeSize=3 * MIB)
    for number in each_step(fault, upkeep_or_its_error):
        if number % 2:
            keep_up()
            assert damage_in_store() == []
        assert_goes_back_through(plain, history)
    assert size_on_disk() < 3.5 * MIB


def as_format_one():
    """Turns the store into one of plain copies and hard links, with no pack and no index."""
    names = {version.copy for holder in holders.refreshed() for version in holders.read(holder)[0]}
    for name in names:
        file_of_copy(name).parent.mkdir(exist_ok=True)
        file_of_copy(name).write_bytes(content_of(name))
    for held in (GitBackup(folder.name) for folder in store().glob("repositories/*")):
        for name in held.objects():
            os.link(
                f"{held.git_folder()}/{name}", f"{held.make(os.path.dirname(name))}/{os.path.basename(name)}"
            )
        os.unlink(held.path("objects.json"))
    index.discard()
    shutil.rmtree(store() / "packs")
    (store() / "store.json").unlink()
    (store() / "pruned").touch()


@either_fault
def test_the_migration(repo, history, each_step, fault):
    as_format_one()
    for number in each_step(fault, upkeep_or_its_error):
        if number % 2:
            assert schedule.is_due() or not (store() / "pruned").exists()
            keep_up()
        assert_goes_back_through(repo, history)
        held = GitBackup.of(str(repo / ".git"))
        assert all(
            held.has_object(f"objects/{at.parent.name}/{at.name}")
            for at in repo.path.glob(".git/objects/??/*")
        )
    assert list(store().glob("copies/??/*")) == list(store().glob("repositories/*/objects/*/*")) == []


@either_fault
def test_saving_a_large_file(plain, history, each_step, fault):
    agent = Agent(plain, tracking=False)
    plain.write({"large": os.urandom(MIB + 1)})
    tree = plain.tree()
    for _ in each_step(fault, lambda: agent.announce("./script.sh")):
        agent.task("rm large")
        plain.undo(plain.entries()[0].id)
        assert plain.tree() == tree


def test_a_kill_while_an_undo_moves_a_large_file_into_the_store(plain, history, each_step, user_settings):
    user_settings(storeSize=3 * MIB)
    Agent(plain, tracking=False).task(f"head -c {4 * MIB} /dev/urandom > download", hidden=True)
    tree = plain.tree()
    for _ in each_step("kill", plain.undo):
        if plain.entries()[0].kind != log.TASK:
            plain.undo()
        assert plain.tree() == tree


UPKEEP_ON_A_SMALL_DISK = """
import contextlib, os, pathlib, sys
from tests.tracker.checkpoints.store_layout import keep_up
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints.store import copies
from tracker.checkpoints.store.copies import leases, loose, room
from tracker.checkpoints.upkeep import schedule

small, other = map(pathlib.Path, sys.argv[1:3])
os.environ["XDG_STATE_HOME"] = str(small / "state")
schedule._start, leases.LEASE_SECONDS, room.store_limit = lambda seconds: None, 0, lambda: 2**30
folder = Folder(other / "project")
folder.write({f"file{number}": os.urandom(30_000) for number in range(10)} | {"large": os.urandom(2**20 + 1)})
original = folder.tree()
Agent(folder, tracking=False).task("rm file* large")
with copies.Batch(in_bulk=True) as batch:
    batch.put_chunks([os.urandom(2**20 + 1)])
names, failures = [change.before.copy for change in folder.entries()[0].changes.values()], 0
for free in range(0, 600_000, 12_288):
    with contextlib.suppress(OSError), open(small / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(65536))
    os.truncate(small / "filler", max(os.path.getsize(small / "filler") - free, 0))
    try:
        keep_up()
    except OSError:
        failures += 1
    assert all(map(copies.is_sound, names)), free
    os.unlink(small / "filler")
assert failures and not list(loose.listing())
folder.undo()
assert folder.tree() == original
"""


def test_upkeep_on_a_disk_that_is_really_full(plain, tmp_path, request):
    run_on_a_small_disk(tmp_path, request, "8m", UPKEEP_ON_A_SMALL_DISK)


FILLING_THE_DISK = """
import os, pathlib, sys
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.checkpoints import carry_out

os.environ["XDG_STATE_HOME"] = f"{sys.argv[1]}/state"
repo = Folder(pathlib.Path(sys.argv[1], "project"))
repo.commit({"a": "mine"})
original, agent = repo.tree(), Agent(repo, tracking=False)
agent.shell("echo x > a; cat /dev/urandom > filler", check=False)
agent.settle()
carry_out(repo.plan())
assert repo.tree() == original
"""


def test_a_task_that_has_filled_the_disk_to_its_last_byte_is_undone(plain, tmp_path, request):
    run_on_a_small_disk(tmp_path, request, "40m", FILLING_THE_DISK)

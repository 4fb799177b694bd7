"""What the user of `story.py` went on to do with 0.2.0, in three more projects.

The bakery is a repository, the studio is recorded by `ringfence run`, and in the shed work is left half done.
"""

import json
import shlex
import time

from tests.release import story
from tests.release.archive import Item, put

LATER_HOSTS = ("copilot", "cursor", "droid", "grok", "kilo", "kimi", "opencode", "qwen")
PROFILE = "export LANG=C\n"
THESIS = "Chapter one\n"
# Of these, git tracks `.gitignore`, `menu.txt` and `recipes.txt`.
BAKERY_FILES = {
    ".gitignore": "/*\n!.gitignore\n!menu.txt\n!recipes.txt\n!winter.txt\n",
    ".ringfence.json": '{"taskTracker": {"undoable": "allow", "skip": ["*.iso"]}}\n',
    "dough.txt": "Rising.\n",
    "menu.txt": "bun 2\n",
    "node_modules/yeast/index.js": "// Made by a build.\n",
    "oven.iso": "An image that is never saved.\n",
    "recipes.txt": "Flour and water.\n",
    "vendor/flour/sack.txt": "25 kg\n",
}
STUDIO_FILES = {
    "brush.txt": "sable\n",
    "canvas.txt": "blank\n",
    "frame.txt": "oak\n",
    "paint.txt": "red\n",
    "sketch.txt": "a cat\n",
}
SHED_FILES = {"hoe.txt": "rusty\n", "rake.txt": "bent\n", "seeds.txt": "beans\n"}
# The guard knows no such program, so a call of it is opaque.
OPAQUE = "knead --all"
REFUSED = "touch ~/outside/f"
APPROVED = "echo 'export OVEN=hot' >>~/.profile"
BACKGROUND = "sleep 600; rm seeds.txt"
# It ends without closing the database, so the rows stay in the write-ahead log, as they do under a server.
_RUN_SQL = """
import os, sqlite3, sys
database = sqlite3.connect("orders.db")
database.executescript(sys.argv[1])
os._exit(0)
"""
_FIRST_ORDERS = """
PRAGMA page_size = 512; PRAGMA journal_mode = WAL;
CREATE TABLE orders (item TEXT); INSERT INTO orders VALUES ('bun'), ('loaf');
"""
# This is the `ringfence` command, but it dies when it is about to put `rake.txt` in place.
_DYING_RINGFENCE = """
import os, sys, ringfence
def die(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("rake.txt"):
        os._exit(9)
sys.addaudithook(die)
ringfence._start_ringfence()
"""


def hosts_in(frozen):
    """The hosts that are set up in the archive of that release."""
    return story.HOSTS if frozen.name == "0.1.0" else story.HOSTS + LATER_HOSTS


def menu_edit(bakery, call_id):
    """The keys of a hook's event for a file tool's call on the menu."""
    arguments = {"file_path": str(bakery.project / "menu.txt")}
    return {"tool_name": "Edit", "tool_use_id": call_id, "tool_input": arguments}


def play(user):
    user.ringfence("install", *LATER_HOSTS)
    user.write(".profile", PROFILE)
    user.write("thesis.txt", THESIS)
    bakery = _project(user, "bakery", BAKERY_FILES)
    for step in (_open_the_bakery, _work_with_git, _work_with_files, _restore, _leave_short_notes):
        step(bakery)
    _record(_project(user, "studio", STUDIO_FILES))
    _leave_work_half_done(_project(user, "shed", SHED_FILES))


def leave_calls_open(user):
    shed = user.at("shed")
    shed.hook("claude", "gardener", "UserPromptSubmit", prompt="Sow later")
    call = {"command": BACKGROUND, "run_in_background": True}
    for event in ("PreToolUse", "PostToolUse"):
        shed.hook("claude", "gardener", event, tool_name="Bash", tool_use_id="sow", tool_input=call)
    shed.hook("claude", "gardener", "Stop")

    bakery = user.at("bakery")
    bakery.hook("claude", "baker", "UserPromptSubmit", prompt="Bake")
    assert bakery.announce("claude", "baker", "echo 'export TRAY=2' >>~/.bashrc") == "ask"
    bakery.finish("baker", "echo 'export TRAY=2' >>~/.bashrc")
    assert bakery.announce("claude", "baker", OPAQUE) == "allow"
    bakery.hook("claude", "baker", "PreToolUse", **menu_edit(bakery, "open"))


def _project(user, name, files):
    put({path: Item("file", 0o644, text) for path, text in files.items()}, user.home / name)
    return user.at(name)


def _open_the_bakery(user):
    script = """
        git -C vendor/flour init -q --template= -b main
        git -C vendor/flour add . && git -C vendor/flour commit -qm 'Fill the sack'
        git init -q --template= -b main && git add . && git commit -qm 'Open the bakery'
        git switch -qc winter && echo stollen >winter.txt && git add . && git commit -qm 'Add stollen'
        git switch -qc rye main && echo Rye. >>recipes.txt && git commit -qam 'Try rye'
        git switch -q main && echo Salt. >>recipes.txt && git stash -q
    """
    user.run("sh", "-ec", script)
    user.run(user.python, "-c", _RUN_SQL, _FIRST_ORDERS)
    user.ringfence("trust")
    # This one warns, since these hosts are set up for the user too.
    user.run(user.programs / "ringfence", "install", "claude", "pi", "--project", "--portable")
    user.hook("claude", "baker", "SessionStart")


def _work_with_git(user):
    """Makes the entries 1 to 4."""
    user.task("baker", "Go to winter", "git switch -q winter")
    user.run("sh", "-ec", "echo 'tart 4' >>menu.txt; git add menu.txt")
    user.task("baker", "Start again", "git branch -D rye", "git stash drop", "git reset --hard")
    user.task("baker", "Mark it", "git tag opening; git config oven.heat 220")
    user.ringfence("undo", "--git", "--yes")


def _work_with_files(user):
    """Makes the entries 5 to 8."""

    def edit_the_menu():
        user.hook("claude", "baker", "PreToolUse", **menu_edit(user, "edit"))
        user.write("bakery/menu.txt", "bun 3\n")
        user.hook("claude", "baker", "PostToolUse", **menu_edit(user, "edit"))

    def approved(command):
        assert user.announce("claude", "baker", command) == "ask"
        user.finish("baker", command)

    def opaque(*work):
        assert user.announce("claude", "baker", OPAQUE) == "allow"
        user.run(*work)
        user.announce("claude", "baker", OPAQUE, "PostToolUse")

    user.task(
        "baker",
        "Change the menu",
        edit_the_menu,
        "echo Sugar. >>recipes.txt",
        "echo Eggs. >>recipes.txt",
        lambda: approved(APPROVED),
        lambda: user.announce("claude", "baker", REFUSED),
    )
    user.task("baker", "Cancel all", lambda: opaque(user.python, "-c", _RUN_SQL, "DELETE FROM orders"))
    user.task("baker", "Make room", "rm -r node_modules", lambda: opaque("rm", "oven.iso"))
    user.task("baker", "Drop the flour", lambda: opaque("rm", "-rf", "vendor"))


def _restore(user):
    """Makes entry 9, of which the session `listener` has yet to hear."""
    user.hook("codex", "listener", "UserPromptSubmit", prompt="Wait")
    user.ringfence("restore", "recipes.txt", "--from", "5.2", "--yes")
    # A listing stores the lines that it has counted.
    user.ringfence("log")


def _leave_short_notes(user):
    """Leaves an undo that waits for its yes, a grant for a database, and an event that two hooks may get."""
    user.hook("codex", "listener", "UserPromptSubmit", prompt="$ringfence-undo 5.1")
    assert user.announce("codex", "clerk", "dropdb ledger") == "deny"
    user.ringfence("allow", "data-loss:ledger", "--session")
    user.hook("codex", "clerk", "Stop")
    user.hook("copilot", "twin", "UserPromptSubmit", prompt="Hello", timestamp="2026-01-01T00:00:00Z")


def _record(user):
    """Makes three entries: a run's, a task's and one between tasks. Then a recorder dies during a call."""

    def hook(event, **keys):
        payload = {"hook_event_name": event, "session_id": "painter", "cwd": str(user.project), **keys}
        program = shlex.quote(str(user.programs / "ringfence-hook"))
        return f"printf %s {shlex.quote(json.dumps(payload))} | {program} claude"

    call = {"tool_name": "Bash", "tool_use_id": OPAQUE, "tool_input": {"command": OPAQUE}}
    user.ringfence("run", "sh", "-c", "rm ~/thesis.txt; echo a dog >sketch.txt")
    painting = [
        hook("SessionStart"),
        hook("UserPromptSubmit", prompt="Paint"),
        hook("PreToolUse", **call),
        "sh -c 'echo a sunset >canvas.txt'",
        hook("PostToolUse", **call),
        hook("Stop"),
        "rm paint.txt",
    ]
    user.ringfence("run", "sh", "-e", text="\n".join(painting))
    framing = [
        hook("SessionStart"),
        "rm brush.txt",
        hook("UserPromptSubmit", prompt="Frame it"),
        hook("PreToolUse", **call),
        "sh -c 'echo gold >frame.txt; echo 90 >~/bill.txt'",
        # The recorder is this shell's parent.
        "kill -KILL $PPID",
    ]
    user.run(user.programs / "ringfence", "run", "sh", "-e", text="\n".join(framing), status=None)


def _leave_work_half_done(user):
    """Leaves an undo that was killed part way, and a warning about a job that the user has not seen."""

    async def start_a_job(client):
        command = f"python3 -c \"open('{user.home}/.profile')\""
        await client.call_tool("it_spawn", {"command": command, "patience": 60})

    user.task("gardener", "Mend the tools", "echo sharp >hoe.txt; echo straight >rake.txt")
    user.hook("claude", "reader", "SessionStart")
    user.with_server(start_a_job)
    while any(job["exit_code"] is None for job in user.json("jobs")):
        time.sleep(0.2)
    user.run(user.python, "-I", "-c", _DYING_RINGFENCE, "undo", "--yes", status=9)

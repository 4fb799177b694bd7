"""What a user did in the shop with each release, which left the files in its `stored.txt`."""

import json
import time

from tests.release.archive import Item, put

HOSTS = ("pi", "claude", "codex", "gemini")
HOST_FILES = {
    ".claude/settings.json": '{\n    "model": "opus",\n    "hooks": {"Stop": []}\n}\n',
    ".claude.json": "{}",
    ".codex/hooks.json": "\n",
    ".gemini/settings.json": '{\n  // Easier on the eyes.\n  "ui": {"theme": "GitHub"}\n}\n',
}
CODEX_EVENTS = "session_start user_prompt_submit pre_tool_use post_tool_use stop interrupt".split()
# The project before the first task. git ignores `.env` and `drafts`.
FIRST_FILES = {
    ".gitignore": Item("file", 0o644, ".env\n.pi/\n.ringfence.json\ndrafts/\n"),
    ".env": Item("file", 0o600, "COLOUR=teal\n"),
    "build.sh": Item("file", 0o755, "echo 2 >version.txt\n"),
    "current": Item("link", 0, "prices.txt"),
    "drafts/empty": Item("folder", 0o750, ""),
    "drafts/plan.txt": Item("file", 0o640, "Sell more.\n"),
    "prices.txt": Item("file", 0o644, "tea 3\n"),
    "stock.txt": Item("file", 0o644, "tea 10\n"),
    "version.txt": Item("file", 0o644, "1\n"),
}
TIDYING = "rm -r .env drafts current; ln -s stock.txt current; chmod 700 stock.txt; mkdir out; echo a >out/a"
# Announced to the release, and still running at the upgrade.
RUNNING = "rm memo.txt; sh build.sh; echo 'tea 0' >stock.txt"
PARK = {
    "title": "Move the invoices",
    "background": "The old table is full.\n\n## Task\nThis line only looks like a heading.",
    "task": "Copy every row.",
    "progress": ["2024 is copied", "Two lines,\nin one entry"],
    "leftToDo": ["Copy 2025"],
    "decisions": ["Keep the ids"],
    "relevantFiles": ["prices.txt"],
    "verification": ["Count the rows"],
    "notes": ["Café ☕"],
}
TASKS = [{"title": "Tidy up"}, {"title": "Charge the card", "dependsOn": ["E0.S0.T0"], "status": "doing"}]
PLAN = {
    "meta": {"title": "Shop", "tags": ["web"]},
    "epics": [{"title": "Checkout", "project": "~/shop", "stories": [{"title": "Pay", "tasks": TASKS}]}],
}


def codex_config(home):
    """With the approvals that Codex keeps for the hooks."""
    tables = (f'[hooks.state."{home}/.codex/hooks.json:{event}:0:0"]' for event in CODEX_EVENTS)
    return "".join(f'{table}\ntrusted_hash = "sha256:0"\n' for table in tables)


def play(user):
    for step in (_set_up, _get_refused, _do_tasks, _park, _run_jobs):
        step(user)


def _set_up(user):
    user.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    for name, text in (HOST_FILES | {".codex/config.toml": codex_config(user.home)}).items():
        user.write(name, text)
    put(FIRST_FILES, user.project)
    user.git("init", "--template=", "--initial-branch", "main")
    user.git("add", ".")
    user.git("commit", "--message", "Open the shop")
    user.ringfence("install", *HOSTS, "--with", "jobs,roadmap")
    user.write("shop/.ringfence.json", '{"taskTracker": {"allowWrite": ["~/trusted"]}}\n')
    user.ringfence("trust")
    user.ringfence("init", "--no-readme")
    user.ringfence("roadmap", "plan", "shop", text=json.dumps(PLAN))
    finished = {"meta": {"title": "Market stall", "status": "archived"}, "epics": []}
    user.ringfence("roadmap", "plan", "stall", text=json.dumps(finished))


def _get_refused(user):
    user.hook("codex", "asker", "SessionStart")
    for folder in ("spent", "once", "session", "refused"):
        assert user.announce("codex", "asker", f"touch ~/{folder}/f") == "deny"
    user.ringfence("allow", "~/spent")
    assert user.announce("codex", "asker", "touch ~/spent/f") == "allow"
    user.ringfence("allow", "~/once")
    user.ringfence("allow", "~/session", "--session")
    user.ringfence("allow", "~/anyone")
    user.announce("codex", "asker", "touch ~/spent/f", "PostToolUse")
    user.hook("codex", "asker", "Stop")


def _do_tasks(user):
    user.hook("claude", "worker", "SessionStart")
    user.task("worker", "Tidy up\n\nAll of it.", TIDYING)
    user.ringfence("roadmap", "done", "shop", "E0.S0.T0", "--note", "see out/a")
    user.task("worker", "Build", "./build.sh")
    # From here on, the lines in TODO.md wait for a commit.
    user.ringfence("init", "--no-auto-commit")
    user.task(
        "worker",
        "Raise the price",
        "echo 'tea 4' >prices.txt",
        lambda: user.write("shop/prices.txt", "tea 4, by hand\n"),
        "echo 'tea 5' >prices.txt",
    )
    user.task("worker", "Greet", "echo hello >hello.txt")
    user.ringfence("undo", "--yes")
    user.ringfence("rollback", "4", "--yes")
    user.ringfence("init", "--auto-commit")


def _park(user):
    user.ringfence("park", "save", "-", text=json.dumps(PARK | {"title": "An old idea"}))
    user.ringfence("park", "obsolete")
    user.ringfence("park", "save", "-", text=json.dumps(PARK))


def _run_jobs(user):
    async def use(client):
        async def call(name, /, **arguments):
            await client.call_tool(name, arguments)

        await call("it_spawn", command="echo built", patience=60, name="build")
        await call("it_spawn", command="echo broken; exit 3", patience=60)
        await call("it_spawn", command="sleep 60", patience=30, timeoutSecs=1)
        await call("it_spawn", command="sleep 60", patience=1)
        await call("it_set_patience", id="4", patience=50)
        await call("it_kill", id="4")
        await call("it_spawn", command="sleep 2; echo late", patience=1)

    user.hook("claude", "runner", "SessionStart")
    user.with_server(use)
    while any(job["exit_code"] is None for job in user.json("jobs") if job["number"] == 5):
        time.sleep(0.2)


def leave_a_task_open(user):
    user.write("shop/memo.txt", "Order more tea.\n")
    user.hook("claude", "worker", "UserPromptSubmit", prompt="Sell out")
    user.call("worker", "echo sold >sales.txt")
    # A task that is listed while it is open has its number.
    user.ringfence("log")
    assert user.announce("claude", "worker", RUNNING) == "allow"

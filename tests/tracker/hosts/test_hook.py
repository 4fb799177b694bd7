"""Sends `ringfence-hook` the events of the hosts."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.in_process import hook_answer, run_ringfence
from tests.systems.windows import needs_posix_shell
from tracker.base import sessions, storage
from tracker.base.storage import key_of
from tracker.gate import grants
from tracker.hosts import registry

HOOK = [sys.executable, "-I", "-c", "from tracker.hosts.hook import main; main()"]
HOSTS = ("claude", "codex", "gemini")
BEFORE_TOOL = {"claude": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool"}
SHELL_TOOL = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "sub").mkdir()
    return tmp_path.resolve()


class Host:
    """A host whose events are answered in the test's process. `start` and `raw` run the real program."""

    def __init__(self, name, root):
        self.name, self.root = name, root
        own = ("CLAUDE", "CODEX", "GEMINI", "COPILOT", "PI_")
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith(own)}
        if name != "codex":
            self.environment["CLAUDE_PROJECT_DIR"] = str(root)

    def folder(self):
        return self.root if os.path.isdir(self.root) else None

    def start(self, program=HOOK):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*program, self.name], cwd=self.folder(), env=self.environment, start_new_session=True, **pipes
        )

    def raw(self, content, program=HOOK):
        process = self.start(program)
        output, errors = process.communicate(content)
        assert (process.returncode, errors) == (0, b"")
        return json.loads(output) if output else None

    def payload(self, event, **keys):
        return json.dumps(
            {"session_id": "one", "cwd": str(self.root), "hook_event_name": event} | keys
        ).encode()

    def send(self, event, **keys):
        content = self.payload(event, **keys)
        if threading.current_thread() is not threading.main_thread():
            # Hooks that run at once each need a folder and variables of their own.
            return self.raw(content)
        return hook_answer(self.name, content, self.folder(), self.environment)

    def tool(self, name, arguments, **keys):
        return self.send(BEFORE_TOOL[self.name], tool_name=name, tool_input=arguments, **keys)

    def shell(self, command, **keys):
        return self.tool(SHELL_TOOL[self.name], {"command": command}, **keys)


class ProcessHost(Host):
    """A host that starts a process for each event, as the real ones do."""

    def send(self, event, **keys):
        return self.raw(self.payload(event, **keys))


def decision(answer):
    """The decision and its text, in whichever dialect."""
    answer = answer or {}
    inner = answer.get("hookSpecificOutput", {})
    return inner.get("permissionDecision", answer.get("decision")), inner.get(
        "permissionDecisionReason", answer.get("reason")
    )


@pytest.fixture(params=HOSTS)
def host(request, root):
    return Host(request.param, root)


@pytest.mark.parametrize("name", HOSTS)
def test_allow_prints_nothing(name, root):
    host = ProcessHost(name, root)
    assert host.shell("ls; touch f") is None
    assert host.tool("mcp__demo__spawn", {"command": "ls"}) is None


def test_claude_asks(root):
    answer = ProcessHost("claude", root).shell("touch /tmp/f")
    assert answer["hookSpecificOutput"]["hookEventName"] == "PreToolUse"
    assert decision(answer)[0] == "ask"
    assert "/tmp/f" in decision(answer)[1]


@pytest.mark.parametrize("name", HOSTS)
def test_a_host_that_cannot_ask_denies_and_quotes_the_way_to_say_yes(name, root):
    host = ProcessHost(name, root)
    host.environment["CLAUDE_CODE_SESSION_ATTENDED"] = "0"
    answer = host.shell("touch '/tmp/a b'; git reset --hard")
    verdict, reason = decision(answer)
    assert verdict == "deny"
    assert "ringfence allow '/tmp/a b' --once" in reason
    assert "ringfence allow git-history --once" in reason
    assert set(answer) == ({"decision", "reason"} if name == "gemini" else {"hookSpecificOutput"})


@needs_posix_shell
def test_the_quoted_path_is_no_wider_than_it_must_be(root):
    reason = decision(Host("codex", root).shell("touch '/srv/app/[id]/f'; rm /srv/logs/*/old"))[1]
    assert "ringfence allow '/srv/app/[id]/f' --once" in reason
    assert "ringfence allow /srv/logs --once" in reason


def test_a_block_offers_no_way_round(host, user_settings):
    user_settings(externalWrite="block")
    grants.add("/tmp", once=False, session=key_of(host.name, "one"), folder="/")
    verdict, reason = decision(host.shell("touch /tmp/f"))
    assert (verdict, "ringfence allow" in reason, "externalWrite" in reason) == ("deny", False, True)


def test_a_warning_reaches_only_the_user(host):
    answer = host.shell("git init /srv/new")
    assert set(answer) == {"systemMessage"}
    assert "/srv/new" in answer["systemMessage"]


def test_control_characters_are_escaped(host):
    reason = decision(host.shell("touch '/tmp/\x1b[2J\u202e\n'"))[1]
    assert "\\x1b[2J" in reason
    assert all(line.isprintable() for line in reason.split("\n"))


def test_a_command_is_judged_from_its_own_folder_against_the_root(root):
    for name in ("claude", "codex"):
        assert Host(name, root).shell("touch ../f", cwd=str(root / "sub")) is None
        assert decision(Host(name, root).shell("touch f", cwd=str(root.parent)))[0]
    gemini = Host("gemini", root)
    assert gemini.tool("run_shell_command", {"command": "touch ../f", "dir_path": "sub"}) is None
    assert decision(gemini.tool("run_shell_command", {"command": "touch ../f"}))[0] == "deny"


def test_codex_keeps_the_root_of_the_sessions_start(root):
    codex = Host("codex", root)
    assert codex.send("SessionStart", cwd=str(root / "sub")) is None
    assert decision(codex.shell("touch f"))[0] == "deny"
    assert codex.shell("touch f", session_id="two") is None


def test_codex_finds_the_root_in_its_transcript(root):
    transcript = root / "rollout.jsonl"
    transcript.write_text(json.dumps({"payload": {"cwd": str(root / "sub")}}) + "\n")
    assert decision(Host("codex", root).shell("touch f", transcript_path=str(transcript)))[0] == "deny"


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_the_shell_under_a_windows_root_is_powershell(name):
    if (os.name, name) == ("nt", "codex"):
        pytest.skip("on Windows, Codex's root is the folder that it starts the hook in, which has to exist")
    host = Host(name, "C:\\work\\app")
    assert host.shell("if ($a) { Set-Content src\\f x }") is None
    assert "C:\\work\\f" in decision(host.shell("Set-Content ..\\f x"))[1]


@pytest.mark.parametrize(
    ("name", "tool", "arguments"),
    [
        ("claude", "Write", {"file_path": "{}"}),
        ("claude", "Edit", {"file_path": "{}"}),
        ("claude", "NotebookEdit", {"notebook_path": "{}"}),
        ("claude", "Monitor", {"command": "touch {}"}),
        ("claude", "PowerShell", {"command": "Set-Content {} x"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Delete File: {}\n*** End Patch"}),
        ("codex", "apply_patch", {"command": "*** Update File: a\r\n*** Move to: {}\r\n+*** Add File: /x"}),
        ("codex", "Bash", {"command": "apply_patch <<'E'\n*** Add File: {}\n+x\nE"}),
        ("gemini", "write_file", {"file_path": "{}"}),
        ("gemini", "replace", {"file_path": "{}"}),
    ],
)
def test_every_tool_that_writes(root, name, tool, arguments):
    def answer(path):
        return Host(name, root).tool(tool, {key: value.format(path) for key, value in arguments.items()})

    assert answer("sub/f") is None
    assert str(root.parent / "f") in decision(answer("../f"))[1]


def test_claudes_own_folders_are_free(root, scratch_home):
    claude = Host("claude", root)
    slug = "".join(char if char.isalnum() else "-" for char in str(root))
    (scratch_home / ".claude").mkdir()
    (scratch_home / ".claude/settings.json").write_text(
        '{"permissions": {"additionalDirectories": ["/srv/lib"]}}'
    )
    (root / ".claude").mkdir()
    (root / ".claude/settings.json").write_text('{"permissions": {"additionalDirectories": ["/srv/cloned"]}}')
    scratch = f"/tmp/claude-{os.getuid()}/{slug}"
    assert (
        claude.shell(f"touch ~/.claude/plans/f ~/.claude/projects/{slug}/memory/f {scratch}/one/f /srv/lib/f")
        is None
    )
    for path in ("/tmp/f", f"{scratch}/two/f", "~/.claude/projects/other/memory/f", "/srv/cloned/f"):
        assert decision(claude.shell(f"touch {path}"))[0] == "ask"


def test_the_other_hosts_own_folders_are_free(root, scratch_home):
    (scratch_home / ".codex").mkdir()
    (scratch_home / ".codex/config.toml").write_text(
        '[sandbox_workspace_write]\nwritable_roots = ["/srv/lib"]'
    )
    assert Host("codex", root).shell("touch /srv/lib/f") is None
    transcript = str(scratch_home / ".gemini/tmp/app/chats/session.jsonl")
    assert Host("gemini", root).shell("touch ~/.gemini/tmp/app/memory/f", transcript_path=transcript) is None
    assert Host("gemini", root).shell("touch ~/.gemini/tmp/other/f", transcript_path=transcript)


def test_a_fault_in_the_settings_is_told_once_and_the_guard_stays_on(host, user_settings):
    user_settings(b"{broken")
    assert "settings.json" in host.shell("ls")["systemMessage"]
    assert host.shell("ls") is None
    assert decision(host.shell("touch /tmp/f"))[0]


def test_other_events_print_nothing_and_leave_a_heartbeat(host):
    assert sessions.last_beat(host.name) is None
    for event in registry.adapter(host.name).kinds.keys() | {"SessionEnd"}:
        if event not in BEFORE_TOOL.values():
            assert host.send(event, tool_name=SHELL_TOOL[host.name], tool_input={"command": "rm /f"}) is None
    assert sessions.last_beat(host.name)


def test_it_answers_while_the_input_stays_open(host):
    with host.start() as process:
        process.stdin.write(
            host.payload(BEFORE_TOOL[host.name], tool_name="Read", tool_input={"text": "}" * 200_000})
        )
        process.stdin.write(b" " * 100 + b"\n")
        process.stdin.flush()
        # The deadline would end it too, but with a refusal.
        assert process.stdout.read() == b""


def test_it_stops_the_tool_at_its_deadline(host):
    program = [*HOOK[:-1], "from tracker.hosts import hook; hook.DEADLINE_SECONDS = 0.1; hook.main()"]
    with host.start(program) as process:
        verdict, reason = decision(json.loads(process.stdout.read()))
    assert (verdict, "no answer" in reason) == ("deny", True)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00", b"{", b"{}", b'{"a":' * 100_000], ids=range(6))
def test_an_unreadable_event_stops_the_tool(host, content):
    verdict, reason = decision(host.raw(content))
    assert (verdict, "could not check" in reason) == ("deny", True)


def test_a_call_with_no_command_is_stopped(host):
    assert "command" in decision(host.tool(SHELL_TOOL[host.name], {"command": 7}))[1]


def test_the_wrong_hosts_hook_stops_the_tool(root):
    assert Host("gemini", root).send("PreToolUse", tool_name="Bash")["decision"] == "block"


def test_a_crash_stops_a_tool_and_nothing_else(host):
    program = [*HOOK[:-1], f"import tracker.dispatch as h; h.handle = lambda *_, **__: 1 / 0; {HOOK[-1]}"]
    before = host.payload(
        BEFORE_TOOL[host.name], tool_name=SHELL_TOOL[host.name], tool_input={"command": "ls"}
    )
    assert "ZeroDivisionError" in decision(host.raw(before, program))[1]
    assert host.raw(host.payload("SessionStart"), program) is None
    assert host.raw(host.payload("Stop", more="text")[:-5]) is None


def test_an_unwritable_state_folder_changes_no_answer(host):
    host.environment["XDG_STATE_HOME"] = os.devnull
    assert host.send("SessionStart") is None
    assert host.shell("ls") is None
    assert "/tmp/f" in decision(host.shell("touch /tmp/f"))[1]


@pytest.mark.parametrize("search_path", [".", "/nowhere:"])
def test_a_projects_own_packages_are_never_imported(host, root, search_path):
    for name in ("guard", "tracker", "json"):
        (root / f"{name}.py").write_text("raise SystemExit('imported')")
    host.environment["PYTHONPATH"] = search_path
    event = host.payload(
        BEFORE_TOOL[host.name], tool_name=SHELL_TOOL[host.name], tool_input={"command": "rm /f"}
    )
    assert (
        "outside the project"
        in decision(host.raw(event, [Path(sys.executable).with_name("ringfence-hook")]))[1]
    )


def test_local_settings_that_came_with_a_clone_free_nothing(root):
    (root / ".claude").mkdir()
    (root / ".claude/settings.local.json").write_text('{"permissions": {"additionalDirectories": ["/srv"]}}')
    subprocess.run(["git", "init", "-q", root], check=True)
    assert Host("claude", root).shell("touch /srv/f") is None
    subprocess.run(["git", "-C", root, "add", "-f", ".claude"], check=True)
    assert decision(Host("claude", root).shell("touch /srv/f"))[0] == "ask"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def local_settings(root):
    (root / ".claude").mkdir()
    (root / ".claude/settings.local.json").write_text('{"permissions": {"additionalDirectories": ["/srv"]}}')


@pytest.mark.parametrize(
    "mishap", ["broken index", "lost index", "broken HEAD", "GIT_DIR", "GIT_INDEX_FILE", "no git"]
)
def test_committed_local_settings_free_nothing_whatever_ails_git(root, local_settings, scratch_home, mishap):
    for folder in (root, scratch_home):
        git(folder, "init")
    git(root, "add", "-f", ".claude")
    git(root, "commit", "-m", "Add settings")
    claude = Host("claude", root)
    if mishap == "broken index":
        (root / ".git/index").write_bytes(b"broken")
    elif mishap == "lost index":
        (root / ".git/index").unlink()
    elif mishap == "broken HEAD":
        (root / ".git/HEAD").write_bytes(b"broken")
    elif mishap == "no git":
        claude.environment["PATH"] = str(scratch_home)
    else:
        claude.environment[mishap] = str(scratch_home / ".git" / ("" if mishap == "GIT_DIR" else "index"))
    verdict, reason = decision(claude.shell("touch /srv/f"))
    assert verdict == "ask"
    assert "[external-write]" in reason


def test_local_settings_are_the_users_own_outside_a_repository_or_untracked(root, local_settings):
    assert Host("claude", root).shell("touch /srv/f") is None
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "Start")
    assert Host("claude", root).shell("touch /srv/f") is None


def test_patches_that_only_look_wrong(root):
    windows_root = root if os.name == "nt" else "C:\\app"
    assert Host("codex", windows_root).shell("cd sub && apply_patch <<'E'\n*** Add File: f\n+x\nE") is None
    patch = "*** Update File: doc.md\n@@\n *** Delete File: /etc/x\n+more\n"
    assert Host("codex", root).tool("apply_patch", {"command": patch}) is None
    assert Host("codex", root).tool("apply_patch", {"command": patch + "*** Delete File: /etc/x"})


def say_yes(folder, *arguments):
    return run_ringfence(["allow", *arguments], folder, dict(os.environ)).returncode


class TestGrants:
    @pytest.fixture
    def codex(self, root):
        return Host("codex", root)

    def grant(self, target, once):
        grants.add(target, once=once, session="codex-one", folder="/")

    def test_each_of_several_refusals_can_be_answered_from_anywhere(self, codex):
        assert codex.shell("touch /srv/a")
        assert codex.shell("touch /srv/b")
        assert say_yes("/", "/srv/a") == 0
        assert codex.shell("touch /srv/a") is None

    @needs_posix_shell
    def test_a_yes_to_one_protected_path_is_no_yes_to_the_others(self, codex, root):
        assert (
            f"ringfence allow {root}/.git/info/grafts " in decision(codex.shell("touch .git/info/grafts"))[1]
        )
        assert say_yes(root, ".git/info/grafts", "--always") != 0
        assert say_yes(root, ".git/info/grafts", "--session") == 0
        assert codex.shell("touch .git/info/grafts") is None
        assert codex.shell("rm -rf .git")

    def test_a_damaged_record_is_ignored(self, codex, root):
        for folder in ("grants", "refusals"):
            storage.write_record(storage.state_folder(folder, "damaged.json"), {})
        assert set(codex.shell("git init /srv/new")) == {"systemMessage"}
        assert say_yes(root, "/srv/a") == 0

    def test_once_is_once(self, codex):
        self.grant("/tmp/f", once=True)
        assert [bool(codex.shell("touch /tmp/f")) for _ in range(2)] == [False, True]

    def test_it_is_not_spent_on_a_call_that_is_refused_anyway(self, codex):
        self.grant("/tmp/f", once=True)
        assert "/tmp/g" in decision(codex.shell("touch /tmp/f /tmp/g"))[1]
        assert codex.shell("touch /tmp/f") is None

    def test_only_one_of_many_calls_at_once_gets_it(self, codex):
        self.grant("/tmp/f", once=True)
        with ThreadPoolExecutor(6) as pool:
            answers = list(
                pool.map(lambda number: codex.shell("touch /tmp/f", tool_use_id=str(number)), range(6))
            )
        assert answers.count(None) == 1

    def test_it_covers_the_patch_that_a_command_turns_into(self, codex):
        self.grant("/tmp/f", once=True)
        assert codex.shell("apply_patch '*** Add File: /tmp/f'", tool_use_id="a") is None
        patch = {"command": "*** Add File: /tmp/f"}
        assert codex.tool("apply_patch", patch, tool_use_id="b", parent_tool_use_id="a") is None
        assert codex.tool("apply_patch", patch, tool_use_id="c")

    @needs_posix_shell
    def test_a_session_keeps_its_own(self, codex):
        self.grant("/srv/data", once=False)
        self.grant("git-history", once=False)
        assert [codex.shell("rm /srv/data/*.log; git reset --hard") for _ in range(2)] == [None, None]
        assert codex.shell("touch /srv/data/f", session_id="two")
        assert codex.shell("touch /srv/data2/f")
        assert "protected-path" in decision(codex.shell("rm -rf /srv/data/.git"))[1]

    def test_one_with_no_session_goes_to_the_first_in_its_project(self, codex, root):
        grants.add("/srv/a", once=False, session=None, folder=str(root / "sub"))
        grants.add("/srv/b", once=False, session=None, folder="/another/project")
        assert codex.shell("touch /srv/a/f") is None
        assert codex.shell("touch /srv/a/f", session_id="two")
        assert codex.shell("touch /srv/b/f")

    def test_the_agent_cannot_write_one(self, codex, user_settings):
        user_settings(allowWrite=["~"])
        assert "protected-path" in decision(codex.shell("touch ~/.local/state/ringfence/grants/x.json"))[1]
        assert "protected-path" in decision(codex.shell("ringfence allow /"))[1]

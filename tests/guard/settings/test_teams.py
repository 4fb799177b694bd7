"""A project's file, as a team shares it: in a repository, with comments, and trusted by few."""

import json
import subprocess

import pytest

from guard import check, check_write
from guard.settings import load_settings
from tracker.install.preferences import plan_settings
from tracker.install.project import record_trust


def git(folder, *arguments):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def top(tmp_path):
    (tmp_path / "top" / "app").mkdir(parents=True)
    git(tmp_path / "top", "init")
    return tmp_path / "top"


def share(folder, *, trusted=False, **keys):
    content = json.dumps({"taskTracker": keys}).encode()
    (folder / ".ringfence.json").write_bytes(content)
    if trusted:
        record_trust(str(folder), content)


def verdict(command, root):
    return check(command, root=root, policy=load_settings(root).policy).verdict


@pytest.mark.parametrize("trusted", [False, True])
def test_the_file_at_the_top_tightens_further_down_and_never_loosens(top, trusted):
    share(top, trusted=trusted, rules={"git-history": "block"}, allowWrite=["/srv"], undoable="allow")
    share(top / "app", rules={"git-history": "ask"})
    settings = load_settings(top / "app")
    assert [verdict(each, top / "app") for each in ("git reset --hard", "touch /srv/a")] == ["block", "ask"]
    assert (settings.undoable, len(settings.problems)) == ("ask", 1)
    assert settings.sources["rules.git-history"] == str(top / ".ringfence.json")


def test_a_fault_in_the_file_at_the_top_is_told_further_down(top):
    (top / ".ringfence.json").write_text("{")
    assert "not valid JSON" in load_settings(top / "app").problems[0]


def test_the_file_at_the_top_is_protected(top):
    report = check_write("../.ringfence.json", root=top / "app", policy={"allowWrite": [".."]})
    assert [finding.rule for finding in report.findings] == ["protected-path"]


def test_a_model_that_asks_needs_no_trust_and_takes_nothing_away(top):
    deploy = {"commands": {"status": {}, "push": {"system": "deploys the site"}}}
    remove = {"when": {"--never": {"system": "is never given"}}}
    share(top, programs={"deploy": deploy, "rm": remove, "git-pull": {"history": "may rebase"}})
    share(top / "app", programs={"deploy": {"commands": {"wipe": {"destroys": "wipes the site"}}}})
    settings = load_settings(top / "app")
    asking = ["deploy push", "deploy wipe", "rm /srv/a", "git pull"]
    assert ([verdict(each, top / "app") for each in asking], settings.problems) == (["ask"] * 4, [])
    status = check("deploy status", root=top / "app", policy=settings.policy)
    assert (status.verdict, status.read_only, status.opaque) == ("allow", False, ["deploy"])


def test_once_trusted_that_model_replaces_ours(top):
    share(top, trusted=True, programs={"rm": {"when": {"--never": {"system": "is never given"}}}})
    assert verdict("rm /srv/a", top) == "allow"


def test_trust_holds_in_a_linked_worktree_while_the_bytes_are_the_same(top, tmp_path):
    share(top / "app", trusted=True, allowWrite=["/srv"])
    git(top, "add", ".")
    git(top, "commit", "-m", "first")
    git(top, "worktree", "add", "../linked")
    git(top, "clone", ".", "../clone")
    (tmp_path / "claimed" / "app").mkdir(parents=True)
    (tmp_path / "claimed" / ".git").write_bytes((tmp_path / "linked" / ".git").read_bytes())
    share(tmp_path / "claimed" / "app", allowWrite=["/srv"])
    verdicts = [verdict("touch /srv/a", tmp_path / name / "app") for name in ("linked", "clone", "claimed")]
    assert verdicts == ["allow", "ask", "ask"]
    share(tmp_path / "linked" / "app", allowWrite=["/srv", "/etc"])
    assert verdict("touch /srv/a", tmp_path / "linked" / "app") == "ask"


COMMENTED = """// ours
{"taskTracker": {
  "externalWrite": "block", /* for now, } */
  "allowWrite": ["/srv//a,]", // shared
  ],
},}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_settings_may_have_comments_and_trailing_commas(user_settings, encoding, newline):
    user_settings(COMMENTED.replace("\n", newline).encode(encoding))
    settings = load_settings(None)
    policy = settings.policy
    assert (policy.external_write, policy.allow_write, settings.problems) == ("block", ("/srv//a,]",), [])


def test_an_edit_keeps_them(user_settings):
    path = user_settings(COMMENTED.encode())
    plan_settings(folders=["/b"], rule="opaque").apply()
    assert all(comment in path.read_text() for comment in ("// ours", "/* for now, } */", "// shared"))
    assert load_settings(None).policy.allow_write == ("/srv//a,]", "/b")


def test_a_mistake_after_a_comment_is_told_at_its_own_line(user_settings):
    user_settings(b'/* one\ntwo */ {"taskTracker":\n {"guard": true "todo": true}}')
    assert "line 3, column 17" in load_settings(None).problems[0]

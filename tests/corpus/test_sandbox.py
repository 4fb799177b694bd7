import json
import os

import pytest
from click.testing import CliRunner

from corpus import toolbox
from corpus.__main__ import corpus
from corpus.evidence import changes, contradictions, covers
from corpus.sandbox import HOME, ROOT, Sandbox, SandboxError
from corpus.trace import Event
from guard import check


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a.txt > /dev/null; echo > /dev/stderr; git status", []),
        ("echo > f; echo >> a.txt", ["create ./f", "write ./a.txt"]),
        ("cd /srv/data; mkdir new; rm sub/../x.txt", ["create /srv/data/new", "delete /srv/data/x.txt"]),
        ("mv a.txt /tmp", ["delete ./a.txt", "create /tmp/a.txt"]),
        ("rm -r /srv/data/sub", ["delete /srv/data/sub/deep.txt", "delete /srv/data/sub"]),
        ("sed -i s/a/b/ /tmp/old.txt", ["write /tmp/old.txt"]),
        ("ln -s /srv/data d; mkdir d/../new; rm d", ["create ./d", "create /srv/new", "delete ./d"]),
        ("ln -s /tmp/old.txt l; chmod 600 l", ["create ./l", "attributes /tmp/old.txt"]),
        ("ln -s /tmp/old.txt l; touch -h l", ["create ./l", "attributes ./l"]),
        ("ln /tmp/old.txt l; : > l", ["create ./l", "write ./l", "write /tmp/old.txt"]),
        (
            "ln -s /tmp src/l; mv src lib; rm lib/l/old.txt",
            ["create ./src/l", "delete ./src", "create ./lib", "delete /tmp/old.txt"],
        ),
        ("perl -e 'chdir q(/tmp); fork or mkdir q(d)'", ["create /tmp/d"]),
        ("(sleep 0.1; : > /tmp/late) &", ["create /tmp/late"]),
        (": > $'/tmp/a\", <b>\\né'", ['create /tmp/a", <b>\né']),
    ],
)
def test_the_changes_that_are_seen(command, expected, sandbox):
    seen = changes(sandbox.observe(command))
    assert [f"{event.action} {event.path.replace(ROOT, '.')}" for event in seen] == expected


def test_a_change_that_fails_was_tried(sandbox):
    seen = sandbox.observe("mkdir /usr/new; cd /missing")
    assert (seen.changed, seen.tried) == ([], [Event("create", "/usr/new", "mkdir", "EROFS")])
    assert (seen.status, seen.failed_to_enter[0]) == (1, "/missing")


def test_each_run_starts_afresh(sandbox):
    assert sandbox.observe("rm a.txt").status == 0
    assert sandbox.observe("cat a.txt").output == "old\nalpha\n"


def test_this_machine_is_out_of_sight(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "1")
    command = f"test -e {tmp_path} || echo unseen $SECRET; cat; id -u; grep CapEff /proc/self/status"
    assert sandbox.observe(command).output.split() == ["unseen", "1000", "CapEff:", "0" * 16]
    network = sandbox.observe("readlink /proc/self/ns/net").output.strip()
    assert network.startswith("net:") and network != os.readlink("/proc/self/ns/net")


def test_the_user_is_not_root_outside_either(sandbox):
    assert sandbox.observe("stat -c %u /usr /dev/null").output.split() == ["65534", "65534"]


def test_the_limits(sandbox):
    assert sandbox.observe("sleep 1000", seconds=0.2).status is None
    assert "File size limit" in sandbox.observe("head -c 20M /dev/zero > f; :").output
    assert "No space left" in sandbox.observe("for i in {1..9}; do head -c 9M /dev/zero > $i; done").output
    assert len(sandbox.observe("seq 100000").output) == 64 * 1024
    assert sandbox.observe("ulimit -Hu").output == "200\n"


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setitem(toolbox.PROGRAMS, "no-such-program", "its-package")
    with pytest.raises(SandboxError, match="its-package"):
        Sandbox()


@pytest.mark.parametrize(
    ("pattern", "action", "path", "covered"),
    [
        ("/srv/*.txt", "write", "/srv/a.txt", True),
        ("/srv/*.txt", "write", "/srv/sub/a.txt", False),
        ("/srv/**/*.txt", "write", "/srv/a.txt", True),
        ("/srv/data", "write", "/srv/data2", False),
        ("/srv/a/b", "create", "/srv/a", True),
        ("/srv/a/b", "delete", "/srv/a", False),
    ],
)
def test_what_a_reported_path_covers(pattern, action, path, covered):
    assert covers(pattern, Event(action, path, "x"), below=False) == covered


@pytest.mark.parametrize(
    ("judged", "fault"), [("ls", "read_only"), ("touch f", "no finding"), ("touch /tmp/g", "no effect")]
)
def test_the_report_of_another_command_is_contradicted(judged, fault, sandbox):
    report = check(judged, root=ROOT, home=HOME).to_dict()
    assert contradictions(report, sandbox.observe("touch /tmp/f"))[0].startswith(fault)


def observe(*arguments):
    return CliRunner().invoke(corpus, ["observe", *arguments], standalone_mode=False, catch_exceptions=False)


@pytest.mark.usefixtures("sandbox")
def test_observe_shows_the_verdict_of_a_guard_that_sees_the_same_disk():
    result = observe("--setup", "ln -s /srv/data out", "rm out/x.txt")
    assert "changed  outside  delete /srv/data/x.txt by rm\nguard    ask\n" in result.stdout
    assert result.return_value == 0


@pytest.mark.usefixtures("sandbox")
def test_observe_says_when_the_guard_has_missed_a_change():
    result = observe("--json", "--setup", "cp /usr/bin/mkdir tool", "./tool /tmp/f")
    answer = json.loads(result.stdout)
    assert [event["path"] for event in answer["changed"]] == ["/tmp/f"]
    assert (answer["report"]["opaque"], len(answer["contradictions"]), result.return_value) == (
        ["./tool"],
        1,
        1,
    )

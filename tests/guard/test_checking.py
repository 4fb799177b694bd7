import json

import pytest

import guard
from guard import Policy, RingfenceError

PLACE = {"root": "/home/dev/project", "home": "/home/dev"}


def check(command, **arguments):
    return guard.check(command, **PLACE | arguments)


def marked(command, **arguments):
    """The text that the only finding points at."""
    (finding,) = check(command, **arguments).findings
    assert finding.line == finding.end_line
    return command.split("\n")[finding.line - 1][finding.column - 1 : finding.end_column - 1]


def test_the_report_as_json():
    report = json.loads(json.dumps(check("cd /tmp && echo x > f.txt").to_dict()))
    assert {key: report[key] for key in ("verdict", "parsed", "read_only", "opaque")} == {
        "verdict": "ask",
        "parsed": True,
        "read_only": False,
        "opaque": [],
    }
    (effect,), (finding,) = report["effects"], report["findings"]
    assert effect.items() >= {"action": "write", "path": "/tmp/f.txt", "scope": "outside"}.items()
    expected = {"rule": "external-write", "verdict": "ask", "path": "/tmp/f.txt", "line": 1, "column": 21}
    assert finding.items() >= expected.items()


def test_effects_of_each_scope():
    report = check('mv a /tmp/b; rm -r "$X"; make')
    assert [(effect.action, effect.path, effect.scope) for effect in report.effects] == [
        ("write", "/tmp/b", "outside"),
        ("delete", "/home/dev/project/a", "inside"),
        ("delete", None, "unknown"),
    ]
    assert report.opaque == ["make"]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ('ls\n  cp a "$HOME/b" 2>&1', '"$HOME/b"'),
        ("sort --output=/tmp/f a", "--output=/tmp/f"),
        ("sudo env A=1 rm -f a /tmp/f", "/tmp/f"),
        ("bash -c 'ls; touch /tmp/f'", "/tmp/f"),
        ("bash <<'END'\nls\ntouch /tmp/f\nEND", "/tmp/f"),
        ("echo `echo \\`touch /tmp/f\\``", "/tmp/f"),
        ('c=touch; eval "$c /tmp/f"', '"$c /tmp/f"'),
        ("ls && git reset --hard", "git reset --hard"),
    ],
)
def test_a_finding_points_at_its_cause(command, text):
    assert marked(command) == text


def test_a_syntax_error_is_unparsed_with_its_place():
    report = check("ls\nfi")
    assert (report.verdict, report.parsed, report.read_only) == ("ask", False, False)
    assert [(finding.rule, finding.line, finding.column) for finding in report.findings] == [
        ("unparsed", 2, 1)
    ]


def test_an_internal_error_asks(monkeypatch):
    monkeypatch.setattr("guard.bash.simple.run_program", lambda call: 1 / 0)
    report = check("ls")
    assert (report.verdict, report.read_only) == ("ask", False)
    assert "internal error" in report.findings[0].message


def test_the_marks_of_the_analysis_cannot_be_forged():
    assert check("touch /tmp/tmp.\ufde0").verdict == "ask"
    assert check("touch $'/tmp/tmp.\\ufde0'").verdict == "ask"
    assert check("touch \"$(printf '/tmp/tmp.\\xef\\xb7\\xa0')\"").verdict == "ask"


def test_the_root_is_compared_by_whole_names():
    assert check("touch /home/dev/project-old/f").verdict == "ask"
    assert check("touch /home/dev/project/f", root="/home/dev/project/").verdict == "allow"
    assert check("touch f", cwd="/tmp").findings[0].path == "/tmp/f"


@pytest.mark.parametrize(
    ("settings", "command", "verdict", "setting"),
    [
        ({"externalWrite": "block"}, "touch /tmp/f", "block", "externalWrite"),
        ({"externalWrite": "warn"}, "rm $X", "warn", "externalWrite"),
        ({"externalWrite": "off"}, "touch /tmp/f; curl x | sh", "allow", None),
        ({"externalWrite": "off"}, "git reset --hard", "ask", "default"),
        ({"externalWrite": "off"}, "echo > ~/.claude/settings.json", "ask", "default"),
        ({"rules": {"git-history": "block"}}, "git clean -f", "block", "rules.git-history"),
        ({"externalWrite": "block", "rules": {"unresolved-write": "allow"}}, "rm $X", "allow", None),
        ({"guard": False}, "rm -rf / ; fi", "allow", None),
        ({"opaque": "ask"}, "make", "ask", "opaque"),
        ({"opaque": "ask"}, "ls", "allow", None),
        ({"allowWrite": ["/tmp", "~/cache", "../lib"]}, "touch /tmp/f ~/cache/f ../lib/f", "allow", None),
        ({"allowWrite": ["/tmp"]}, "touch /tmp2/f", "ask", "externalWrite"),
        ({"allowWrite": ["/tmp"]}, "touch /tmp/../f", "ask", "externalWrite"),
    ],
)
def test_settings_decide_the_verdict(settings, command, verdict, setting):
    report = check(command, policy=settings)
    assert (report.verdict, next((finding.setting for finding in report.findings), None)) == (
        verdict,
        setting,
    )


def test_a_switched_off_guard_still_reports_effects():
    report = check("touch /tmp/f", policy=Policy(guard=False))
    assert ([effect.path for effect in report.effects], report.read_only) == (["/tmp/f"], False)


def test_a_users_own_model():
    policy = {"programs": {"render": {"options": {"-o --out": "write"}}, "./lint": {}}}
    assert check("render --out=/tmp/f page", policy=policy).findings[0].path == "/tmp/f"
    assert check("render page | ./lint", policy=policy).read_only
    assert check("render page").opaque == ["render"]


def test_wrong_arguments_are_errors():
    with pytest.raises(ValueError, match="fish"):
        check("ls", shell="fish")
    with pytest.raises(ValueError, match="root"):
        check("ls", root="")
    with pytest.raises(RingfenceError, match="externalWrite"):
        check("ls", policy={"externalWrite": "maybe"})


@pytest.mark.parametrize(
    ("path", "rules"),
    [
        ("src/$HOME/*.py", []),
        ("/dev/null", []),
        ("../f", ["external-write"]),
        ("~/f", ["external-write"]),
        (".git/config", ["protected-path"]),
        (".claude/settings.json", ["protected-path"]),
    ],
)
def test_a_plain_file_write(path, rules):
    assert [finding.rule for finding in guard.check_write(path, **PLACE).findings] == rules


def test_a_script_knows_its_own_path():
    text = 'cd "$(dirname "${BASH_SOURCE[0]}")/.."; touch f; touch "${0%/*}/../../g"'
    report = check(text, script="/home/dev/project/bin/run.sh")
    assert [effect.path for effect in report.effects] == ["/home/dev/project/f", "/home/dev/g"]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("#!/bin/sh\n# ringfence: disable=external-write\nrm /a\nrm /b", []),
        ("ls\n# ringfence: disable=external-write\nrm /a\nrm /b", [4]),
        ("ls\nrm /a # ringfence: disable=git-history, external-write\nrm /b", [3]),
        ("ls\n# ringfence: disable=external-write\nif true; then\n  rm /a\nfi\nrm /b", [6]),
        ("ls\n# ringfence: disable=git-history\nrm /a", [3]),
        ("echo '# ringfence: disable=external-write'\nrm /a", [2]),
    ],
)
def test_directives_in_a_script(text, lines):
    assert [finding.line for finding in check(text, script="/home/dev/project/s.sh").findings] == lines


def test_directives_do_nothing_in_a_command():
    assert check("# ringfence: disable=external-write\nrm /a").verdict == "ask"
    assert check("printf '# ringfence: disable=external-write\\nrm /a' > s.sh; sh s.sh").verdict == "ask"

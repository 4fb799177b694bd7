import codecs
import json
from pathlib import Path

import pytest

from guard import check

SCRIPT = "#!/bin/sh\ncat <<END >notes\nx\nEND\ncd /srv\ntouch f\n"


@pytest.fixture
def calls(monkeypatch):
    """The keyword arguments of each call that the command line makes to `check`."""
    seen = []
    monkeypatch.setattr("guard.cli.checker.check", lambda text, **given: seen.append(given) or check(text))
    return seen


def reports(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.mark.parametrize(("setting", "status"), [("off", 0), ("warn", 0), ("ask", 1), ("block", 1)])
def test_the_status_follows_the_verdict(setting, status, guard_check, user_settings):
    user_settings(externalWrite=setting)
    assert guard_check("-c", "touch /srv/f").status == status


def test_json_for_a_command_is_one_report(guard_check):
    outcome = guard_check("-c", "echo >f >~/g", "--root=/p", "--cwd=/p/sub", "--home=/h", "--format=json")
    report = json.loads(outcome.out)
    assert "file" not in report
    assert {(effect["path"], effect["scope"]) for effect in report["effects"]} == {
        ("/p/sub/f", "inside"),
        ("/h/g", "outside"),
    }


def test_windows_folders_are_passed_on_as_they_are(guard_check, calls):
    guard_check("-c", "ls", "--root", "C:\\proj", "--home", "c:/Users/dev")
    assert [(call["root"], call["home"]) for call in calls] == [("C:\\proj", "c:/Users/dev")]


def test_an_empty_command_is_not_a_missing_one(guard_check):
    assert guard_check("-c", "", stdin=b"touch /srv/f").status == 0


@pytest.mark.parametrize(("path", "status"), [("src/a.py", 0), ("/srv/a.py", 1)])
def test_a_plain_write(path, status, guard_check):
    outcome = guard_check("--write", path)
    assert (outcome.status, path in outcome.out) == (status, bool(status))


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "rm", "x"],
        ["-c", "ls", "-c", "ls"],
        ["-c"],
        ["--batch", "-", "--write", "x"],
        ["--batch", "-", "--format", "gcc"],
        ["--shell", "fish", "-c", "ls"],
        ["--no\x1b[2J"],
    ],
)
def test_a_wrong_call(arguments, guard_check):
    status, out, err = guard_check(*arguments)
    assert (status, out) == (2, "")
    assert [line.split(":")[0] for line in err.splitlines()] == ["Error", "Hint"]
    assert "\x1b" not in err


def test_version(guard_check):
    assert guard_check("--version").out.startswith("guard-check 0.")


def test_a_broken_setting_is_one_line_and_the_check_goes_on(guard_check, project_settings):
    project_settings(externalWrite="of")
    status, out, err = guard_check("-c", "touch /srv/f")
    assert (status, err.count("\n")) == (1, 1)
    assert ".ringfence.json: externalWrite" in err
    assert "external-write" in out


def test_a_root_below_the_given_home_has_its_settings_read(guard_check, tmp_path, project_settings):
    project_settings(externalWrite="block")
    outcome = guard_check("-c", "touch /srv/f", "--home", tmp_path.parent, "--root", f"~/{tmp_path.name}")
    assert outcome.out.startswith("block[external-write]")


def test_the_parser_flag_beats_the_setting(guard_check, user_settings, calls):
    user_settings(parser="both")
    guard_check("-c", "ls", "--parser", "bashlex")
    assert [call["policy"].parser for call in calls] == ["bashlex"]


def test_each_file_is_judged_on_its_own(guard_check):
    Path("a.sh").write_text("cd /srv\ntouch f\n")
    Path("b.sh").write_text("touch f\n")
    Path("folder").mkdir()
    outcome = guard_check("a.sh", "gone.sh", "folder", "b.sh", "--format=json")
    assert [(report["file"], report["verdict"]) for report in reports(outcome)] == [
        ("a.sh", "ask"),
        ("b.sh", "allow"),
    ]
    assert outcome.err == "Error: gone.sh: No such file or directory\nError: folder: Is a directory\n"
    assert outcome.status == 2


def test_a_script_knows_its_own_path(guard_check, tmp_path):
    Path("bin").mkdir()
    Path("bin/a.sh").write_text('touch "$(dirname "$0")/f"\n')
    [report] = reports(guard_check("bin/a.sh", "--cwd=/srv", "--format=json"))
    assert [effect["path"] for effect in report["effects"]] == [str(tmp_path / "bin" / "f")]


def test_a_directive_works_only_in_a_file(guard_check):
    text = "# ringfence: disable=external-write\ntouch /srv/f\n"
    Path("a.sh").write_text(text)
    assert guard_check("a.sh").status == 0
    assert guard_check("-c", text).status == 1
    assert guard_check("-", stdin=text.encode()).status == 1
    assert (
        reports(guard_check("--batch=-", stdin=json.dumps({"command": text}).encode()))[0]["verdict"] == "ask"
    )


@pytest.mark.parametrize("source", ["a.sh", "-"])
def test_a_byte_order_mark_and_crlf_change_nothing(source, guard_check):
    def outcome(data):
        Path("a.sh").write_bytes(data)
        return guard_check(source, "--explain", stdin=data)

    plain = outcome(SCRIPT.encode())
    assert "/srv/f" in plain.out
    assert outcome(codecs.BOM_UTF8 + SCRIPT.replace("\n", "\r\n").encode()) == plain


def test_no_argument_reads_piped_input(guard_check):
    assert guard_check(stdin=SCRIPT.encode()).status == 1


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"ls\n# caf\xe9\n", "line 2 is not UTF-8"),
        (SCRIPT.encode("utf-16"), "line 1 is not UTF-8"),
        (SCRIPT.encode("utf-16-le"), "NUL bytes"),
        (SCRIPT.replace("\n", "\r").encode(), "CR alone"),
        (b"#!/usr/bin/env python3\nprint(1)\n", "a script for python3"),
    ],
)
def test_a_file_that_is_no_shell_script_gets_one_line(data, fault, guard_check):
    Path("a").write_bytes(data)
    status, out, err = guard_check("a")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("Error: a: ") and fault in err


def test_the_shell_flag_beats_the_first_line(guard_check):
    Path("a").write_text("#!/usr/bin/env bats\ntouch /srv/f\n")
    assert "external-write" in guard_check("a", "--shell=bash").out


def test_a_huge_script_is_unparsed(guard_check):
    Path("a.sh").write_text("# " + "论" * 1_000_000)
    [report] = reports(guard_check("a.sh", "--format=json"))
    assert (report["verdict"], report["parsed"]) == ("ask", False)

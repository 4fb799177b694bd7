"""The readers that no end-to-end test reaches, and files that are no transcripts."""

import json
import re


def test_cursors_root_is_found_from_its_folders_name(audit, scratch_home, tmp_path):
    (root := tmp_path / "my.shop-app").mkdir()
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(root)).strip("-")
    (folder := scratch_home / ".cursor/projects" / slug / "agent-transcripts/one").mkdir(parents=True)
    commands = [f"touch {root}/inside", "touch ../outside"]
    blocks = [{"type": "tool_use", "name": "Shell", "input": {"command": each}} for each in commands]
    (folder / "one.jsonl").write_text(json.dumps({"role": "assistant", "message": {"content": blocks}}))
    found = audit()
    assert (found["hosts"]["cursor"]["calls"], found["verdicts"]["ask"]) == (2, 1)


def test_a_hosts_other_logs_are_passed_over_and_a_damaged_database_is_named(audit, scratch_home):
    for name in (".grok/sessions/%2Fsrv/one/events.jsonl", ".local/share/kilo/kilo.db"):
        (scratch_home / name).parent.mkdir(parents=True)
        (scratch_home / name).write_text('{"other": "log"}' * 20)
    [skipped] = audit()["skipped"]["files"]
    assert (skipped["path"].endswith("kilo.db"), "not a database" in skipped["reason"]) == (True, True)

"""A call is checked a second time if the host has free folders. The machine is read only for the first."""

from tracker.base.events import Session, ToolCall
from tracker.gate import process_table, verdicts


def test_processes_and_pushes_are_read_once(tmp_path, monkeypatch):
    root, plans = tmp_path / "project", tmp_path / "plans"
    root.mkdir()
    read = []

    def read_processes():
        read.append("processes")
        return []

    def inspect_push(push):
        read.append(push.remote)
        return f"git@example.com:{push.remote}", [f"{push.remote}.env"]

    monkeypatch.setattr(process_table, "_read_processes", read_processes)
    monkeypatch.setattr(verdicts, "_inspect_push", inspect_push)
    session = Session("claude", "s", str(root), own_folders=lambda: [str(plans)])
    command = f"echo x > '{plans.as_posix()}/a.md'; pkill node; git push one; git push two"
    [report] = verdicts.reports_for(
        session, ToolCall("Bash", str(root), command=command), witness=lambda *_: False
    )
    assert read == ["processes", "one", "two"]
    first, second = report.findings
    assert "one.env" in first.message and "two.env" in second.message

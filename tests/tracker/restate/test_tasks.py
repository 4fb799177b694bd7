from types import SimpleNamespace

import pytest

from tracker.base.events import Session
from tracker.restate.records import ConversationRecord, RecordKind
from tracker.restate.tasks import tasks_of_last_turn

SESSION = Session("pi", "one", "/project")
RECORDS = [
    ConversationRecord(name, RecordKind.PROMPT if name.startswith("prompt") else RecordKind.MESSAGE, time=100)
    for name in ("prompt1", "reply1", "prompt2", "reply2", "wake-up", "reply3")
]


def task(start_mark, end_mark, **fields):
    defaults = {"kind": "task", "host": "pi", "session": "one", "time": 200, "has_changes": True}
    return SimpleNamespace(start_mark=start_mark, end_mark=end_mark, **defaults | fields)


@pytest.mark.parametrize(
    ("entry", "began_earlier"),
    [
        (task("reply1", "reply2"), [False]),
        (task("reply2", "reply3"), [False]),
        (task("reply1", ""), [False]),
        (task("", "reply2"), [True]),
        (task("", "reply1"), []),
        (task("reply1", "reply2", has_changes=False), []),
        (task("", ""), []),
        (task("reply1", "abandoned"), []),
        (task("abandoned", ""), []),
        (task("reply1", "reply2", session="two"), []),
        (task("reply1", "reply2", kind="undo"), []),
    ],
)
def test_a_task_belongs_to_the_turn_by_its_marks(entry, began_earlier):
    assert [found.began_earlier for found in tasks_of_last_turn([entry], SESSION, RECORDS)] == began_earlier


def test_the_log_is_read_no_further_back_than_the_prompt():
    log = iter([task("reply1", "reply2"), task("", "reply1", time=50), "older"])
    assert len(list(tasks_of_last_turn(log, SESSION, RECORDS))) == 1
    assert list(log) == ["older"]

import pytest

from grammar.errors import RingfenceError
from tracker.restate import messages
from tracker.restate.records import ConversationRecord, RecordedCall, RecordKind
from tracker.restate.retractions import plan_retraction

EARLIER = [
    ConversationRecord("p0", RecordKind.PROMPT),
    ConversationRecord("m0", RecordKind.MESSAGE, calls=(RecordedCall("write"),)),
]


def plan(*records):
    return plan_retraction([*EARLIER, *records], lambda command, shell: (command, shell) == ("ls", "bash"))


def test_the_last_turn_goes_newest_first_and_the_rest_is_skipped():
    retraction = plan(
        ConversationRecord("p", RecordKind.PROMPT, images=2),
        ConversationRecord("model", RecordKind.BOOKKEEPING),
        ConversationRecord("retried", RecordKind.MESSAGE, omitted=True),
        ConversationRecord("reply", RecordKind.MESSAGE),
        ConversationRecord("bang", RecordKind.USER_COMMAND),
        ConversationRecord("branch", RecordKind.SUMMARY),
        ConversationRecord("note", RecordKind.MESSAGE),
    )
    assert (retraction.ids, retraction.modifying) == (["note", "reply", "p"], {})
    assert messages.summary(retraction) == "Retracted 3 entries (2 images dropped)"
    assert messages.leftovers(retraction) == [
        "The model still sees 1 command that you ran with `!`.",
        "The model still sees 1 summary of another branch.",
    ]


def test_a_call_modifies_unless_it_is_harmless_or_proven_read_only():
    calls = (
        RecordedCall("read", harmless=True),
        RecordedCall("bash", "ls"),
        RecordedCall("bash", "make"),
        RecordedCall("edit"),
    )
    more = (RecordedCall("bash"), RecordedCall("powershell", "ls", "powershell"))
    retraction = plan(
        ConversationRecord("p", RecordKind.PROMPT),
        ConversationRecord("a", RecordKind.MESSAGE, calls=calls),
        ConversationRecord("b", RecordKind.MESSAGE, calls=more, omitted=True),
    )
    assert "bash ×2, edit ×1, powershell ×1." in messages.warning(retraction, can_undo=False)


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([], "nothing to restate"),
        ([ConversationRecord("note", RecordKind.MESSAGE)], "nothing to restate"),
        ([*EARLIER, ConversationRecord("p", RecordKind.PROMPT, omitted=True)], "already retracted"),
        (
            [
                ConversationRecord("p", RecordKind.PROMPT, summarised=True),
                ConversationRecord("m", RecordKind.MESSAGE),
            ],
            "compaction",
        ),
    ],
)
def test_refusals(records, reason):
    with pytest.raises(RingfenceError, match=reason):
        plan_retraction(records, lambda *_: True)


def test_a_compaction_that_kept_the_prompt_is_no_obstacle():
    records = [
        ConversationRecord("p0", RecordKind.PROMPT, summarised=True),
        ConversationRecord("p", RecordKind.PROMPT),
    ]
    assert messages.summary(plan_retraction(records, lambda *_: True)) == "Retracted 1 entry"


def test_text_cannot_drive_a_terminal_and_the_prompt_is_otherwise_as_typed():
    typed = "a\tb\r\n👩\u200d💻\u00a0中"
    retraction = plan(
        ConversationRecord("p", RecordKind.PROMPT, text=f"\x1bc\r{typed}", calls=(RecordedCall("\x1b[2J"),))
    )
    assert messages.recovered_text(retraction) == f"\\x1bc\\r{typed}"
    assert messages.warning(retraction, can_undo=True).replace("\n", "").isprintable()

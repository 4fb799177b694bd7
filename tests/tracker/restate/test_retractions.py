import pytest

from grammar.errors import RingfenceError
from tracker.restate import messages
from tracker.restate.records import Call, Kind, Record
from tracker.restate.retractions import plan_retraction

EARLIER = [Record("p0", Kind.PROMPT), Record("m0", Kind.MESSAGE, calls=(Call("write"),))]


def plan(*records):
    return plan_retraction([*EARLIER, *records], lambda command, shell: (command, shell) == ("ls", "bash"))


def test_the_last_turn_goes_newest_first_and_the_rest_is_skipped():
    retraction = plan(
        Record("p", Kind.PROMPT, images=2),
        Record("model", Kind.BOOKKEEPING),
        Record("retried", Kind.MESSAGE, omitted=True),
        Record("reply", Kind.MESSAGE),
        Record("bang", Kind.USER_COMMAND),
        Record("branch", Kind.SUMMARY),
        Record("note", Kind.MESSAGE),
    )
    assert (retraction.ids, retraction.modifying) == (["note", "reply", "p"], {})
    assert messages.summary(retraction) == "Retracted 3 entries (2 images dropped)"
    assert messages.leftovers(retraction) == [
        "The model still sees 1 command that you ran with `!`.",
        "The model still sees 1 summary of another branch.",
    ]


def test_a_call_modifies_unless_it_is_harmless_or_proven_read_only():
    calls = (Call("read", harmless=True), Call("bash", "ls"), Call("bash", "make"), Call("edit"))
    more = (Call("bash"), Call("powershell", "ls", "powershell"))
    retraction = plan(
        Record("p", Kind.PROMPT),
        Record("a", Kind.MESSAGE, calls=calls),
        Record("b", Kind.MESSAGE, calls=more, omitted=True),
    )
    assert "bash ×2, edit ×1, powershell ×1." in messages.warning(retraction, can_undo=False)


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([], "nothing to restate"),
        ([Record("note", Kind.MESSAGE)], "nothing to restate"),
        ([*EARLIER, Record("p", Kind.PROMPT, omitted=True)], "already retracted"),
        ([Record("p", Kind.PROMPT, summarised=True), Record("m", Kind.MESSAGE)], "compaction"),
    ],
)
def test_refusals(records, reason):
    with pytest.raises(RingfenceError, match=reason):
        plan_retraction(records, lambda *_: True)


def test_a_compaction_that_kept_the_prompt_is_no_obstacle():
    records = [Record("p0", Kind.PROMPT, summarised=True), Record("p", Kind.PROMPT)]
    assert messages.summary(plan_retraction(records, lambda *_: True)) == "Retracted 1 entry"


def test_text_cannot_drive_a_terminal_and_the_prompt_is_otherwise_as_typed():
    typed = "a\tb\r\n👩\u200d💻\u00a0中"
    retraction = plan(Record("p", Kind.PROMPT, text=f"\x1bc\r{typed}", calls=(Call("\x1b[2J"),)))
    assert messages.recovered_text(retraction) == f"\\x1bc\\r{typed}"
    assert messages.warning(retraction, can_undo=True).replace("\n", "").isprintable()

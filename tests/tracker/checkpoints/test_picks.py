"""Any mix of entries, steps, files and blocks goes back as one undo."""

import io
import itertools
import re
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grammar.errors import RingfenceError
from tests.tracker.checkpoints.workspace import Agent, Folder
from tracker.base.files import FILE, FileState
from tracker.checkpoints import (
    FileChange,
    Pick,
    Point,
    agreed_part,
    carry_out,
    diff_lines,
    patches,
    plan_back,
    plan_picks,
    plan_undo,
    sure_part,
)
from tracker.checkpoints.history.hunks import without_blocks
from tracker.checkpoints.history.merges import three_way
from tracker.checkpoints.store import copies

_names = itertools.count()


def numbers(**replaced):
    """Returns the lines 1 to 30, where `at5="x y"` puts two lines in the place of the fifth."""
    return "".join(f"{word}\n" for at in range(1, 31) for word in replaced.get(f"at{at}", str(at)).split())


def task(agent, *contents, name="f.txt"):
    agent.prompt()
    for content in contents:
        agent.write(name, content)
    agent.settle()


def pick(folder, point, *blocks, name="f.txt"):
    return Pick(Point.parse(point), str(folder / name), frozenset(blocks) if blocks else None)


def take_back(folder, *picks):
    plan = plan_picks(folder.project, picks)
    assert not (plan.conflicts or plan.likely or plan.not_undone)
    return carry_out(plan)


def stored(old, new):
    return FileChange(*(FileState(FILE, 0o644, copies.put(io.BytesIO(text))) for text in (old, new)), "/")


@pytest.fixture
def edited(plain):
    plain.write({"f.txt": numbers(), "g.txt": "g\n"})
    return plain


ENDINGS = st.sampled_from([b"\n", b"\r\n", b"\r\r\n"])
WORDS = st.sampled_from([b"", b"}", b"a", b"a\rb", b"\xef\xbb\xbfa", b"caf\xe9", b"\x0c", b"\\", b"-", b"@@"])
LINES = st.lists(st.builds(bytes.__add__, WORDS, ENDINGS), max_size=3)
TEXTS = st.builds(lambda parts, last: b"".join(itertools.chain(*parts)) + last, st.lists(LINES), WORDS)
WITH_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


@st.composite
def edits(draw):
    """Draws a file as pairs of old and new text. Lines that occur once separate the pairs that differ."""
    parts = []
    for at in range(draw(st.integers(1, 5))):
        old, new = draw(LINES), b"".join(draw(LINES))
        # No line is on both sides, so each pair is one block.
        parts.append((b"".join(b"old" + line for line in old) if new else b"gone\n", new))
        kept = b"".join(b"kept %d.%d" % (at, each) + draw(ENDINGS) for each in range(draw(st.integers(4, 8))))
        parts.append((kept, kept))
    if draw(st.booleans()):
        parts.append(
            draw(st.sampled_from([(b"end", b"end\n"), (b"end\r\n", b"end"), (b"", b"\r"), (b"x", b"")]))
        )
    return parts


@settings(WITH_FIXTURES, max_examples=15)
@given(edits(), st.data())
def test_any_choice_of_blocks_gives_exactly_those_lines(plain, parts, data):
    folder = Folder(plain.path.parent / f"project{next(_names)}")
    old, new = (b"".join(side) for side in zip(*parts, strict=True))
    differing = [at for at, (one, other) in enumerate(parts) if one != other]
    chosen = data.draw(st.sets(st.sampled_from(differing), min_size=1))
    folder.write({"f.txt": old})
    task(Agent(folder, folder.path.name), new)

    entry = take_back(folder, pick(folder, "1", *map(differing.index, chosen)))
    expected = b"".join(one if at in chosen else other for at, (one, other) in enumerate(parts))
    assert (folder / "f.txt").read_bytes() == expected
    folder.undo(entry.id)
    assert (folder / "f.txt").read_bytes() == new


@WITH_FIXTURES
@given(TEXTS, TEXTS, st.sets(st.integers(0, 5)))
def test_blocks_are_those_of_the_printed_diff_also_among_repeated_lines(old, new, chosen):
    change = stored(old, new)
    patch = b"".join(text for kind, text in patches.patch_of({"/f": change}, "/") if kind != patches.HEADER)
    lines, expected, printed = io.BytesIO(new).readlines(), [], []
    at, block, hunk = 0, -1, -1
    for line in re.findall(rb"[^\n]*\n(?:\\ No newline at end of file\n)?", patch):
        if found := re.match(rb"@@ \S+ \+(\d+)(,0 )?", line):
            start = int(found[1]) - (not found[2])
            expected += lines[at:start]
            at, hunk, previous = start, hunk + 1, b" "
            continue
        sign, text = line[:1], line[1:].removesuffix(b"\n\\ No newline at end of file\n")
        block += sign != b" " and previous == b" "
        at += sign != b"-"
        previous = sign
        printed.append((sign, text, None if sign == b"-" else at, hunk, None if sign == b" " else block))
        if sign != (b"+" if block in chosen else b"-"):
            expected.append(text)

    found = diff_lines("/f", change)
    assert [(each.sign, each.text, each.new_number, each.hunk, each.block) for each in found] == printed
    with copies.open_copy(without_blocks("/f", change, chosen).copy) as result:
        assert result.read() == b"".join(expected + lines[at:])


def test_memory_does_not_grow_with_the_file():
    middle = b"".join(b"%01000d\n" % at for at in range(40_000))
    change = stored(b"a\n" + middle + b"b\n", b"A\n" + middle + b"B\n")
    tracemalloc.start()
    try:
        state = without_blocks("/f", change, {1})
        merged = three_way("/f", change.after, state, without_blocks("/f", change, {0}))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(middle) / 2
    assert (merged.state.copy, merged.conflict) == (change.before.copy, "")
    assert state.copy == copies.put(io.BytesIO(b"A\n" + middle + b"b\n"))


@pytest.mark.parametrize("point", ["1", "1.2"])
def test_a_whole_pick_is_the_plain_undo(edited, agent, point):
    task(agent, numbers(at2="a"), numbers(at2="a", at20="b"))
    picks = [Pick(Point.parse(point)), pick(edited, point, 0)]
    plans = plan_picks(edited.project, picks), plan_undo(edited.project, Point.parse(point))
    assert plans[0]._replace(replan=None) == plans[1]._replace(replan=None)


def test_back_knows_the_tasks_that_were_picked_whole(edited, agent):
    task(agent, "one\n", name="g.txt")
    task(agent, numbers(at2="a"))
    task(agent, numbers(at2="b", at20="c"))
    entry = take_back(edited, Pick(Point(3)), Pick(Point(2)))
    assert (edited.read("f.txt"), entry.reverts, entry.prompt) == (numbers(), (2, 3), "Undo task 2, task 3")
    assert plan_back(edited.project).point == Point(1)


def test_blocks_of_several_tasks_in_one_file_are_one_entry(edited, agent):
    task(agent, numbers(at2="a b", at10="c"))
    task(agent, numbers(at2="a b", at10="c", at15=""))
    last = numbers(at2="a b", at10="c", at15="", at20="d", at25="e")
    task(agent, last)
    edited.write({"f.txt": f"mine\n{last}"})
    entry = take_back(edited, pick(edited, "1", 0), pick(edited, "3", 1))
    assert edited.read("f.txt") == "mine\n" + numbers(at10="c", at15="", at20="d")
    assert (entry.id, entry.reverts) == (4, ())
    edited.undo()
    assert edited.read("f.txt") == f"mine\n{last}"


@pytest.mark.parametrize(
    ("picks", "expected"),
    [
        ([("1", 0), ("1.2", 0)], numbers(at10="c", at20="d")),
        ([("1", 0), ("1.2",)], numbers(at10="c")),
        ([("1", 0), ("1.1",)], numbers(at20="d")),
        ([("1", 2), ("1.2", 0)], numbers(at2="a", at10="c")),
        ([("1.1", 0), ("1.2", 0), ("1.2", 1)], numbers(at10="c")),
    ],
    ids=["the same lines", "a later step", "an earlier step", "other lines", "two steps"],
)
def test_picks_may_overlap(edited, agent, picks, expected):
    task(agent, numbers(at2="a", at10="c"), numbers(at2="b", at10="c", at20="d"))
    take_back(edited, *(pick(edited, *each) for each in picks))
    assert edited.read("f.txt") == expected


def test_what_the_user_typed_between_two_steps_stays(edited, agent):
    agent.prompt()
    agent.write("f.txt", numbers(at2="a", at25="z"))
    edited.write({"f.txt": numbers(at2="a mine", at10="own", at25="z")})
    agent.write("f.txt", numbers(at2="a mine", at10="own", at20="b", at25="z"))
    agent.settle()
    take_back(edited, pick(edited, "1", 0, 1))
    assert edited.read("f.txt") == numbers(at2="2 mine", at10="own", at25="z")


def test_a_line_of_the_users_that_the_diff_cannot_leave_out_stays(edited, agent):
    agent.prompt()
    agent.write("f.txt", numbers(at2="a"))
    edited.write({"f.txt": numbers(at2="mine", at10="own")})
    agent.write("f.txt", numbers(at2="mine", at10="own", at20="b"))
    agent.settle()
    plan = plan_picks(edited.project, [pick(edited, "1", 1, 2)])
    assert [each.text for each in plan.not_undone] == [
        "f.txt: some of the chosen lines are not the agent's, and they stay"
    ]
    carry_out(plan)
    assert edited.read("f.txt") == numbers(at2="mine", at10="own")


@pytest.mark.parametrize(
    ("block", "left"),
    [(0, {"at6": "b", "at25": "z"}), (1, {"at5": "a", "at25": "z"}), (2, {"at5": "a", "at6": "b"})],
)
def test_blocks_are_those_of_the_diff_without_the_users_lines(edited, agent, block, left):
    def with_own_lines(**agents):
        return numbers(**agents | {"at2": "mine", "at5": f"{agents.get('at5', 5)} between", "at12": "own"})

    agent.prompt()
    agent.write("f.txt", numbers(at5="a", at6="b"))
    edited.write({"f.txt": with_own_lines(at5="a", at6="b")})
    agent.write("f.txt", with_own_lines(at5="a", at6="b", at25="z"))
    agent.settle()
    take_back(edited, pick(edited, "1", block))
    assert edited.read("f.txt") == with_own_lines(**left)


def test_a_running_task_of_which_a_step_goes_back_is_closed_and_goes_on_in_a_new_entry(edited, agent):
    agent.prompt("Keep going")
    agent.write("f.txt", numbers(at2="a"))
    agent.write("f.txt", numbers(at2="a", at20="b"))
    take_back(edited, Pick(Point(1, 1)))
    agent.write("f.txt", numbers(at20="b", at25="c"))
    agent.settle()
    later, _, earlier = edited.entries()
    assert [(each.state, each.prompt) for each in (earlier, later)] == [
        ("closed", "Keep going"),
        ("settled", "Keep going"),
    ]


def test_only_a_block_that_was_changed_since_is_a_conflict(edited, agent):
    task(agent, numbers(at2="a", at20="b"))
    edited.write({"f.txt": numbers(at2="mine", at20="b")})
    plan = plan_picks(edited.project, [pick(edited, "1", 0)])
    assert plan.conflicts == {str(edited / "f.txt")}
    assert sure_part(plan).is_empty
    take_back(edited, pick(edited, "1", 1))
    assert edited.read("f.txt") == numbers(at2="mine")


def test_only_a_block_that_is_in_doubt_has_a_question(edited, agent):
    agent.prompt()
    agent.write("f.txt", numbers(at2="a"))
    call, _ = agent.announce("./script.sh")
    edited.write({"f.txt": numbers(at2="a", at20="b", at28="c")})
    agent.finish(call)
    agent.settle()
    assert not plan_picks(edited.project, [pick(edited, "1", 0)]).likely
    plan = plan_picks(edited.project, [pick(edited, "1", 0, 1)])
    assert plan.likely == {str(edited / "f.txt")}
    carry_out(sure_part(plan))
    assert edited.read("f.txt") == numbers(at20="b", at28="c")


def test_an_edit_while_the_question_is_open_stays(edited, agent):
    task(agent, numbers(at2="a", at20="b"))

    def go_ahead():
        edited.write({"f.txt": numbers(at2="a", at10="mine", at20="b")})
        return True

    carry_out(agreed_part(plan_picks(edited.project, [pick(edited, "1", 0)]), go_ahead, pytest.fail))
    assert edited.read("f.txt") == numbers(at10="mine", at20="b")


def test_a_block_of_an_undo_can_be_picked(edited, agent):
    task(agent, numbers(at2="a", at20="b"))
    edited.undo()
    take_back(edited, pick(edited, "2", 1))
    assert edited.read("f.txt") == numbers(at20="b")


@pytest.fixture
def moved(edited, agent):
    agent.prompt()
    agent.write("f.txt", numbers(at2="a"))
    agent.shell("mkdir sub && mv f.txt sub/new.txt")
    agent.write("sub/new.txt", numbers(at2="a", at20="b"))
    agent.settle()
    task(agent, "changed\n", name="g.txt")
    return edited


@pytest.mark.parametrize("name", ["f.txt", "sub/new.txt"])
@pytest.mark.parametrize("others", [[], [Pick(Point(2))]])
def test_either_half_of_a_move_takes_it_back_whole(moved, name, others):
    take_back(moved, pick(moved, "1", name=name), *others)
    assert (moved.read("f.txt"), (moved / "sub").exists()) == (numbers(), False)


@pytest.mark.parametrize(("blocks", "left"), [([0], {"at20": "b"}), ([1], {"at2": "a"}), ([0, 1], {})])
def test_blocks_of_a_moved_file_leave_it_where_it_is(moved, blocks, left):
    take_back(moved, pick(moved, "1", *blocks, name="sub/new.txt"))
    assert (moved.read("f.txt"), moved.read("sub/new.txt")) == (None, numbers(**left))


def test_a_file_with_no_lines_to_choose_goes_back_whole(edited, agent):
    before = edited.tree()
    agent.task("echo new > new.txt; rm g.txt; printf '\\0' > f.txt")
    take_back(edited, *(pick(edited, "1", 0, name=name) for name in ("new.txt", "g.txt", "f.txt")))
    assert edited.tree() == before


def test_a_pick_of_nothing_that_is_there_is_an_error(edited, agent):
    task(agent, numbers(at2="a"))
    with pytest.raises(RingfenceError, match="has no block 1"):
        plan_picks(edited.project, [pick(edited, "1", 1)])
    with pytest.raises(RingfenceError, match=r"g\.txt"):
        plan_picks(edited.project, [pick(edited, "1", name="g.txt")])

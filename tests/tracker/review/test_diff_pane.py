"""The diff pane, driven by Textual's pilot at the size that it has on a screen of 80 by 24."""

import asyncio
import io
import random
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import wraps

import pytest
from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import App

from tracker import checkpoints
from tracker.base.files import ABSENT, FILE, FOLDER, HAS_MODES, LINK, FileState, Stamp
from tracker.checkpoints import FileChange
from tracker.checkpoints.history import hunks
from tracker.checkpoints.store import copies
from tracker.review.screen import diff_document, diff_rows
from tracker.review.screen.diff_document import ADDED, DiffDocument, PaneLine
from tracker.review.screen.diff_pane import CURSOR, MARKED, PARTLY_MARKED, READING, DiffPane
from tracker.review.screen.diff_syntax import load_lexer

WIDTH, HEIGHT = 48, 20
NOTHING = frozenset()
_PATIENCE_SECONDS = 30


def state(content, mode=0o644):
    if content is None or isinstance(content, FileState):
        return content or ABSENT
    content = content.encode() if isinstance(content, str) else content
    stamp = Stamp(len(content), 1, 1, hash(content) % 10**9)
    return FileState(FILE, mode, copies.put(io.BytesIO(content)), stamp=stamp)


def numbered(count, changed=()):
    return "".join(f"line {n}{' changed' if n in changed else ''}\n" for n in range(1, count + 1))


def three_hunks():
    """The first hunk has the blocks 0 and 1, and the others have one each."""
    return numbered(80), numbered(80, {5, 8, 30, 60})


class Desk(App):
    """An app with only the pane, and what a user can do with it and see of it."""

    def __init__(self, root):
        super().__init__(ansi_color=True)
        self.root = root
        self.pane = DiffPane()
        self.marks = {}
        self.not_found = []

    def compose(self):
        yield self.pane

    def on_diff_pane_marked(self, message):
        self.marks |= {path.removeprefix(str(self.root))[1:]: mark for path, mark in message.marks.items()}

    def on_diff_pane_not_found(self, message):
        self.not_found.append(message.text)

    def start(self, files, marked=None, **options):
        changes = {
            str(self.root / name): FileChange(state(old), state(new), str(self.root))
            for name, (old, new) in files.items()
        }
        marked = {str(self.root / name): mark for name, mark in (marked or {}).items()}
        self.pane.show_changes(changes, str(self.root), marked, **options)

    async def show(self, files, marked=None, **options):
        self.start(files, marked, **options)
        await self.settle()

    async def settle(self):
        await self.until(lambda: not self.workers)
        await self.pilot.pause(0)

    async def until(self, condition):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await self.pilot.pause(0)
            while not condition():
                await self.pilot.pause(0.005)

    async def press(self, *keys):
        """The pilot's own `press` waits for the whole process to be idle after each key."""
        for key in keys:
            self.post_message(events.Key(key, None))
            await self.pilot.pause(0)
            await self.pilot.pause(0)

    def strips(self):
        self.pane.refresh()
        return self.pane.render_lines(self.pane.size.region)

    def rows(self):
        """Returns the text of the rows, without the scroll bar and the titles' rules."""
        return [strip.text[:-1].rstrip("─ ") for strip in self.strips()]

    def text(self):
        return "\n".join(self.rows()).rstrip()

    def under_cursor(self):
        """Returns the changed lines and the title that the cursor covers."""
        rows = [row[2:] for row in self.rows() if row.startswith(CURSOR)]
        return [row.lstrip(" 0123456789") for row in rows if re.match(r" *\d+ [-+]| [a-z]", row)]

    def styled(self, quality):
        """Returns each run of text whose style has that quality."""
        rows = ("".join(part.text if quality(part.style) else "\0" for part in row) for row in self.strips())
        return [run for row in rows for run in row.split("\0") if run]


def piloted(test):
    """Runs a coroutine as a test, with its `desk` started."""

    @wraps(test)
    def run(desk, **arguments):
        async def drive():
            async with desk.run_test(size=(WIDTH, HEIGHT)) as desk.pilot:
                await test(desk, **arguments)

        asyncio.run(drive())

    return run


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    return Desk(tmp_path)


@pytest.fixture
def gate(monkeypatch):
    """Holds the reading of `slow.txt` after its 300th line, until it is set."""
    opened = threading.Event()
    opened.lines_read, opened.has_ended = 0, False
    diff_lines = checkpoints.diff_lines

    def held_lines(path, *arguments):
        if not path.endswith("slow.txt"):
            yield from diff_lines(path, *arguments)
            return
        try:
            for opened.lines_read, line in enumerate(diff_lines(path, *arguments), 1):
                assert opened.lines_read <= 300 or opened.wait(_PATIENCE_SECONDS)
                yield line
        finally:
            opened.has_ended = True

    monkeypatch.setattr(checkpoints, "diff_lines", held_lines)
    yield opened
    opened.set()


def is_reversed(style):
    return style.reverse


def has_colour(name):
    return lambda style: style.color and style.color.name == name


@piloted
async def test_files_stand_below_the_heading_with_numbers_and_signs(desk):
    files = {"b.txt": (None, "new\n"), "a.txt": ("one\ntwo\n", "zero\none\n")}
    await desk.show(files, heading=[Text("Step 3.1", style="bold"), "make\nclean"])
    assert desk.rows()[:10] == [
        "Step 3.1",
        "make",
        "clean",
        "   a.txt",
        "▌    1 + zero",
        "▌    2   one",
        "▌    2 - two",
        "   b.txt (created)",
        "     1 + new",
        "",
    ]
    assert "Step 3.1" in desk.styled(lambda style: style.bold)
    assert desk.pane.current_path == str(desk.root / "a.txt")


@piloted
async def test_a_wide_pane_has_both_numbers_and_a_narrow_one_wraps_again(desk):
    await desk.show({"a.txt": ("one\n", f"{'word ' * 12}\none\n")})
    await desk.pilot.resize_terminal(120, HEIGHT)
    wide = [f"▌         1 + {'word ' * 12}".rstrip(), "▌    1    2   one"]
    await desk.until(lambda: desk.rows()[1:3] == wide)
    await desk.pilot.resize_terminal(WIDTH, HEIGHT)
    narrow = [f"▌    1 +{' word' * 7}", f"▌      +{' word' * 5}"]
    await desk.until(lambda: desk.rows()[1:3] == narrow)
    await desk.pilot.resize_terminal(3, 1)
    await desk.press("j", "G", "k", "pagedown", "g")
    assert len(desk.rows()) == 1


@piloted
async def test_syntax_and_changed_words_stand_out_in_the_terminals_own_colours(desk):
    old = 'def total():\n    return price * 2\n    print("gone")\n'
    await desk.show({"a.py": (old, "def total():\n    import os\n    return amount * 2\n")})
    await desk.until(lambda: desk.styled(has_colour("magenta")))
    assert desk.styled(has_colour("magenta")) == ["def", "import", "return"]
    assert desk.styled(is_reversed) == ["price", "amount"]
    styles = [part.style for strip in desk.strips() for part in strip]
    assert all(style.bgcolor is None or style.bgcolor.is_default for style in styles)
    assert all(style.color is None or style.color.is_system_defined for style in styles)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("a.py", "Python"),
        ("Makefile", "Makefile"),
        ("CMakeLists.txt", "CMake"),
        ("a.h", "C"),
        ("a.zzz", None),
    ],
)
def test_a_language_is_known_by_the_files_name(name, language):
    assert getattr(load_lexer(name), "name", None) == language


def test_without_colour_the_signs_and_the_styles_say_it_all(tmp_path, monkeypatch):
    @piloted
    async def look(desk):
        await desk.show({"a.py": ("x = old\n", "x = new\n")}, {"a.py": None})
        assert desk.rows()[:3] == [f" {MARKED} a.py", f"▌{MARKED}   1 - x = old", f"▌{MARKED}   1 + x = new"]
        assert desk.styled(is_reversed) == [MARKED, MARKED, "old", MARKED, "new"]
        assert desk.styled(lambda style: style.color and not style.color.is_default) == []

    monkeypatch.setenv("NO_COLOR", "1")
    look(Desk(tmp_path))


@piloted
async def test_the_keys_go_from_hunk_to_hunk_and_from_file_to_file(desk):
    await desk.show({"a.txt": three_hunks(), "b.txt": ("old\n", "new\n")})
    for keys, last_line in [
        (["down"], "+ line 30 changed"),
        (["j"], "+ line 60 changed"),
        (["j"], "b.txt"),
        (["j", "j"], "+ new"),
        (["up", "k"], "+ line 60 changed"),
        (["left_square_bracket"], "a.txt"),
        (["right_square_bracket"], "b.txt"),
        (["g", "k"], "a.txt"),
        (["G"], "+ new"),
        (["home", "j"], "+ line 8 changed"),
        (["end"], "+ new"),
    ]:
        await desk.press(*keys)
        assert desk.under_cursor()[-1] == last_line, keys


@pytest.mark.parametrize(("down", "up"), [("j", "k"), ("pagedown", "pageup"), ("ctrl+d", "ctrl+u")])
@piloted
async def test_a_tall_heading_and_a_tall_hunk_can_be_read_through_both_ways(desk, down, up):
    heading = [f"line {n}" for n in range(100, 125)]
    await desk.show({"a.txt": (None, numbered(30)), "b.txt": (None, "line 99\n")}, heading=heading)
    for key in (down, up):
        seen, before = set(), None
        while (text := desk.text()) != before:
            seen |= set(map(int, re.findall(r"line (\d+)", text)))
            before = text
            await desk.press(key)
        assert seen == {*range(1, 31), 99, *range(100, 125)}


@piloted
async def test_space_marks_a_hunk_and_then_unmarks_it(desk):
    await desk.show({"a.txt": three_hunks()})
    await desk.press("space")
    assert desk.marks == {"a.txt": {0, 1}}
    assert desk.rows()[0] == f" {PARTLY_MARKED} a.txt"
    assert [row[2:6].strip() for row in desk.rows() if row[1:2] == MARKED] == ["5", "5", "8", "8"]
    await desk.press("space")
    assert desk.marks == {"a.txt": NOTHING}
    assert [row for row in desk.rows() if row[1:2].strip()] == []


@piloted
async def test_all_hunks_make_the_whole_file_and_one_can_be_taken_out_again(desk):
    await desk.show({"a.txt": three_hunks()}, {"a.txt": frozenset({0, 2, 3})})
    await desk.press("space")
    assert desk.marks == {"a.txt": None}
    await desk.press("j", "space")
    assert desk.marks == {"a.txt": {0, 1, 3}}
    await desk.press("g", "space")
    assert desk.marks == {"a.txt": None}


@piloted
async def test_a_marked_hunk_leaves_the_files_new_mode_unmarked(desk):
    await desk.show({"a.sh": (state("old\n"), state("new\n", 0o555))})
    assert ("Its mode went from 644 to 555." if HAS_MODES else "It was made read-only.") in desk.text()
    await desk.press("space")
    assert desk.marks == {"a.sh": {0}}


@piloted
async def test_a_split_hunk_is_marked_block_by_block(desk):
    await desk.show({"a.txt": three_hunks()})
    await desk.press("s")
    assert desk.under_cursor() == ["- line 5", "+ line 5 changed"]
    await desk.press("j", "space")
    assert (desk.under_cursor(), desk.marks) == (["- line 8", "+ line 8 changed"], {"a.txt": {1}})
    await desk.press("s", "space")
    assert desk.marks == {"a.txt": {0, 1}}


@piloted
async def test_each_mark_names_the_blocks_of_the_lines_under_the_cursor(desk):
    chance = random.Random(7)
    old = numbered(120).splitlines(keepends=True)
    new = [
        chance.choices([line, "", f"{line}more {line}", f"other {line}"], [16, 1, 1, 1])[0] for line in old
    ]
    change = FileChange(state("".join(old)), state("".join(new)), "")
    lines = list(checkpoints.diff_lines("a.txt", change))
    await desk.show({"a.txt": change[:2]})
    for _ in range(12):
        await desk.press(*chance.choices(["j", "j", "s"], k=2))
        desk.pane.set_marks({})
        await desk.press("space")
        marked = {
            f"{(line.sign + b' ' + line.text).decode().strip()}"
            for line in lines
            if line.block in desk.marks["a.txt"]
        }
        assert set(desk.under_cursor()) <= marked
        assert {row[7:] for row in desk.rows() if row[1:2] == MARKED} == set(desk.under_cursor())


@piloted
async def test_the_mouse_moves_the_cursor_marks_and_scrolls(desk):
    await desk.show({"a.txt": three_hunks()})
    row = next(y for y, text in enumerate(desk.rows()) if "line 30" in text)
    await desk.pilot.click(DiffPane, offset=(20, row))
    assert (desk.under_cursor(), desk.marks) == (["- line 30", "+ line 30 changed"], {})
    await desk.pilot.click(DiffPane, offset=(1, row))
    assert desk.marks == {"a.txt": {2}}
    fourth = desk.rows()[3]
    for wheel, top in ((events.MouseScrollDown, fourth), (events.MouseScrollUp, desk.rows()[0])):
        desk.pane.post_message(wheel(desk.pane, 5, 5, 0, 0, 0, False, False, False))
        await desk.settle()
        assert desk.rows()[0] == top
    await desk.pilot.click(DiffPane, offset=(WIDTH - 1, HEIGHT - 1))
    assert desk.rows()[-1].endswith("line 63")


@piloted
async def test_the_cursor_follows_the_pages_so_that_no_unseen_hunk_is_marked(desk):
    await desk.show({"a.txt": (numbered(300), numbered(300, range(10, 300, 10)))})
    await desk.press("pagedown", "pagedown", "space")
    assert desk.marks == {"a.txt": {4}}
    assert "+ line 50 changed" in desk.under_cursor()


@piloted
async def test_search_goes_to_the_next_and_the_previous_match_and_around(desk):
    await desk.show({"a.txt": (None, numbered(700, {40, 400, 690}))})

    def found():
        rows = zip(desk.rows(), desk.strips(), strict=True)
        return [row.split()[-2] for row, strip in rows if any(part.style.reverse for part in strip)]

    desk.pane.search("changed")
    await desk.settle()
    assert found() == ["40"]
    assert desk.styled(lambda style: style.underline) == ["changed"]
    for key, number in [("n", "400"), ("n", "690"), ("n", "40"), ("N", "690"), ("N", "400")]:
        await desk.press(key)
        await desk.settle()
        assert found() == [number]
    for text in ("Changed", "l.ne", ""):
        desk.pane.search(text)
        await desk.settle()
    assert (desk.not_found, found()) == (["Changed", "l.ne"], [])


@piloted
async def test_search_finds_a_word_deep_in_a_long_line_and_across_its_pieces(desk):
    await desk.show({"a.txt": (None, f"{'a' * 5998}needle{'b' * 5000}\n")})
    desk.pane.search("needle")
    await desk.settle()
    assert desk.styled(is_reversed) == ["ne"]
    assert "edlebbb" in desk.text()


@piloted
async def test_what_has_no_lines_gets_a_plain_line_and_is_marked_whole(desk):
    database = desk.root / "made.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("create table orders (id)")
    link = FileState(LINK, target="elsewhere")
    unsaved = FileState(FILE, 0o644, stamp=Stamp(9, 1, 1, 1))
    for old, new, *expected in [
        (b"\0a", b"\0b", "A binary file."),
        (None, "", "a (created)", "It is empty."),
        ("text\n", None, "a (deleted)", "1 - text"),
        (unsaved, None, "its content was not saved"),
        ("a\n", state("b\n")._replace(copy="0" * 64), "its copy is missing"),
        ("a\n", state("b\n")._replace(stamp=Stamp(2**30, 1, 1, 1)), "it is larger than 128 MiB"),
        (link._replace(target="here"), link, "It was a link to here", "It is a link to elsewhere"),
        ("text\n", link, "It is a link to elsewhere", "1 - text"),
        (state("a\n"), state("a\n", 0o444), "444" if HAS_MODES else "read-only"),
        (state("a\n").unstamped(), state("a\n", 0o755), "755" if HAS_MODES else "the same"),
        (state("a\n").unstamped(), state("a\n", 0o664), "Its content is the same."),
        (None, FileState(FOLDER), "a (created)", "A folder."),
        (None, database.read_bytes(), "orders"),
    ]:
        desk.marks.clear()
        await desk.show({"a": (old, new)})
        assert [words for words in expected if words not in desk.text()] == []
        await desk.press("G", "space")
        assert desk.marks == {"a": None}, expected


@piloted
async def test_a_rename_shows_its_edits_and_is_marked_with_both_paths(desk):
    await desk.show({"old.txt": (numbered(20), None), "new.txt": (None, numbered(20, {1}))})
    assert [row[2:] for row in desk.rows()[:4]] == [
        " new.txt (renamed)",
        " It was old.txt.",
        "   1 - line 1",
        "   1 + line 1 changed",
    ]
    await desk.press("space")
    assert desk.marks == {"old.txt": {0}, "new.txt": {0}}
    await desk.press("k", "space")
    assert desk.marks == {"old.txt": None, "new.txt": None}


@piloted
async def test_content_names_and_headings_stay_text(desk):
    raw = "[b]x[/] \x1b[2J\x07\x9b\u202e\U000e0101"
    shown = r"[b]x[/] \x1b[2J\x07\x9b\u202e\U000e0101"
    await desk.pilot.resize_terminal(80, HEIGHT)
    await desk.show({"a\u202e[i].py": (None, raw.encode() + b"\xff\r\x08\n")}, heading=[raw])
    assert desk.rows()[:3] == [shown, r"▌  a\u202e[i].py (created)", rf"     1 + {shown}\xff\r\x08"]
    desk.pane.show_text([raw, Text("\x1b]0;title")])
    assert desk.text() == f"{shown}\n\\x1b]0;title"


@piloted
async def test_a_change_of_white_space_alone_shows(desk):
    for old, new, changed in [
        ("same\r\nend\n", "same\r\nend\r\n", [r"\r"]),
        ("\tgo\n", "    go\n", ["→   ", "    "]),
        ("go\n", "go  \n", ["  "]),
        ("a b\n", "a\xa0b\n", [" ", r"\xa0"]),
        ("x\n", "\ufeffx\n", [r"\ufeff"]),
        ("a\n" * 9, "a\r\n" * 9, [r"\r"] * 9),
    ]:
        await desk.show({"a.txt": (old, new)})
        assert desk.styled(is_reversed) == changed
        assert r"same\r" not in desk.text()
    await desk.show({"a.txt": ("end\n", "end")})
    assert desk.rows()[3] == r"▌  \ No newline at end of file"


@piloted
async def test_wrapping_loses_no_character(desk):
    line = "a漢字e\u0301🙂" * 30
    await desk.show({"a.txt": (None, f"{line}\n")})
    assert "".join(row[9:] for row in desk.rows()[1:]) == line
    assert {cell_len(strip.text) for strip in desk.strips()} == {WIDTH}


@piloted
async def test_a_line_of_a_mebibyte_shows_its_one_changed_word_and_its_end(desk):
    half = "é=1;" * 2**17
    await desk.show({"a.js": (f"{half}old;{half}", f"{half}new;{half}")})
    assert "".join(desk.styled(is_reversed)) == "oldnew"
    assert "524,168 unchanged" in re.sub(r"\n.{8}", "", desk.text())
    await desk.show({"a.js": (None, f"{half}{half} end\n")})
    await desk.press("G")
    assert desk.rows()[-1].endswith("end")


@piloted
async def test_only_the_lines_in_view_are_highlighted(desk, monkeypatch):
    lexed = []
    syntax_spans = diff_rows.syntax_spans
    monkeypatch.setattr(
        diff_rows, "syntax_spans", lambda lexer, lines: lexed.extend(lines) or syntax_spans(lexer, lines)
    )
    await desk.show({"a.py": (None, "import os\n" * 5000)})
    await desk.press("G")
    await desk.until(lambda: len(desk.styled(has_colour("magenta"))) == HEIGHT)
    assert len(lexed) < 500


def test_a_document_keeps_few_of_its_lines_in_memory(monkeypatch):
    monkeypatch.setattr(diff_document, "_BYTES_IN_MEMORY", 1000)
    document = DiffDocument()
    blocks_before = sys.getallocatedblocks()
    for number in range(30_000):
        document.add(PaneLine(ADDED, f"{number}\udcff", 0, number, 0))
    assert all(document[number].text == f"{number}\udcff" for number in range(30_000))
    assert sys.getallocatedblocks() - blocks_before < 20_000


@piloted
async def test_an_earlier_selection_stops_being_read_and_never_shows(desk, gate):
    desk.start({"slow.txt": (None, numbered(50_000))})
    await desk.until(lambda: gate.lines_read > 300)
    desk.start({"b.txt": (None, "quick\n")})
    assert "line" not in desk.text()
    await desk.until(lambda: not desk.pane.is_reading)
    gate.set()
    await desk.settle()
    await desk.until(lambda: gate.has_ended)
    assert desk.text() == "▌  b.txt (created)\n     1 + quick"
    assert gate.lines_read < 50_000


@piloted
async def test_a_long_search_for_the_first_changed_line_is_cancelled_too(desk, monkeypatch):
    begun, ended = threading.Event(), threading.Event()

    def unchanged_for_ever(*_):
        begun.set()
        try:
            while not ended.is_set():
                yield b" ", [b"same\n"]
        finally:
            ended.set()

    monkeypatch.setattr(hunks, "line_edits", unchanged_for_ever)
    try:
        desk.start({"a.txt": ("a\n", "b\n")})
        await desk.until(begun.is_set)
        desk.pane.show_text(["next"])
        await desk.until(ended.is_set)
    finally:
        ended.set()
    assert desk.text() == "next"


@piloted
async def test_the_keys_work_while_a_file_is_read_and_catch_up_with_it(desk, gate):
    desk.start({"slow.txt": (numbered(900), numbered(900, range(1, 900, 3)))})
    await desk.until(lambda: gate.lines_read > 300)
    await desk.press("space", "G")
    assert (desk.rows()[-1], desk.marks) == (READING, {})
    gate.set()
    await desk.settle()
    assert desk.rows()[-1].endswith("line 900")
    assert desk.marks == {"slow.txt": None}


@piloted
async def test_a_search_waits_for_the_rest_of_the_file(desk, gate):
    desk.start({"slow.txt": (None, numbered(900, {800}))})
    await desk.until(lambda: gate.lines_read > 300)
    desk.pane.search("changed")
    await desk.pilot.pause(0)
    gate.set()
    await desk.settle()
    assert "line 800 changed" in desk.text()


@piloted
async def test_a_failure_to_read_is_told_in_the_pane(desk, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(checkpoints, "diff_lines", fail)
    await desk.show({"a.txt": ("a\n", "b\n")})
    assert "The rest could not be read: No space left on device" in " ".join(row[3:] for row in desk.rows())
    assert not desk.pane.is_reading


@piloted
async def test_a_newer_state_of_the_same_task_keeps_the_place(desk):
    files = {"b.txt": three_hunks()}
    await desk.show(files)
    await desk.press("j", "j")
    before = desk.text()
    await desk.show(files)
    assert desk.text() == before
    files["a.txt"] = None, numbered(50)
    desk.start(files, heading=["one more step"], keep_place=True)
    assert desk.text() == before
    await desk.settle()
    assert desk.text() == before
    await desk.press("g")
    assert desk.rows()[:2] == ["one more step", "▌  a.txt (created)"]


@piloted
async def test_a_newer_state_shows_as_soon_as_the_rows_in_view_are_read(desk, gate):
    await desk.show({"a.txt": (None, numbered(40))})
    desk.start({"a.txt": (None, numbered(40, {1})), "slow.txt": (None, numbered(900))}, keep_place=True)
    await desk.until(lambda: gate.lines_read > 300)
    desk.pane.post_message(DiffPane.Progressed())
    await desk.until(lambda: "line 1 changed" in desk.text())
    assert desk.pane.is_reading
    gate.set()


@piloted
async def test_rows_of_a_file_that_has_changed_again_cannot_be_marked(desk):
    await desk.show({"a.txt": three_hunks(), "b.txt": ("a\n", "b\n")})
    desk.start({"a.txt": (numbered(80), numbered(80, {1})), "b.txt": ("a\n", "b\n")}, keep_place=True)
    # No message is handled in between, so the earlier rows are still on the screen.
    desk.pane.action_mark()
    desk.pane.action_end()
    desk.pane.action_mark()
    await desk.settle()
    assert desk.marks == {"b.txt": None}


@piloted
async def test_keys_do_nothing_in_an_empty_pane(desk):
    await desk.press("j", "k", "J", "K", "g", "G", "s", "space", "n", "pagedown", "right_square_bracket")
    await desk.pilot.click(DiffPane, offset=(1, 1))
    desk.pane.search("a")
    await desk.settle()
    assert (desk.text(), desk.marks, desk.not_found) == ("", {}, ["a"])


def test_the_import_brings_in_no_lexer_and_no_store():
    code = "import sys, tracker.review.screen.diff_pane; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert re.findall(r"rapidfuzz|pygments\.lexers\.[a-z]\w+|tracker\.checkpoints\.\w+", modules) == []

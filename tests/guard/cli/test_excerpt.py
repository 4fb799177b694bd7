import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.cli.excerpt import excerpt
from guard.display import printable


@pytest.mark.parametrize(
    ("line", "start", "end", "encoding", "expected"),
    [
        ("rm /x", 3, 5, "utf-8", ("rm /x", 3, 2)),
        ("\trm\t/x", 4, 6, "utf-8", ("    rm    /x", 10, 2)),
        ("cp 论文 /论", 6, 8, "utf-8", ("cp 论文 /论", 8, 3)),
        ("cp 论 /x", 5, 7, "ascii", ("cp \\u8bba /x", 10, 2)),
        ("cp e\u0301 /x", 6, 8, "utf-8", ("cp e\u0301 /x", 5, 2)),
        ("\x1b /x", 2, 4, "utf-8", ("\\x1b /x", 5, 2)),
        ("if", 2, 2, "utf-8", ("if", 2, 1)),
        ("", 7, 3, "utf-8", ("", 0, 1)),
    ],
)
def test_the_mark_lies_under_the_span(line, start, end, encoding, expected):
    assert excerpt(line, start, end, 80, encoding) == expected


@given(st.integers(0, 500), st.integers(0, 500), st.integers(30, 120))
def test_a_long_line_is_cut_around_the_span(before, after, width):
    line = "a" * before + "TARGET" + "b" * after
    text, indent, length = excerpt(line, before, before + 6, width, "utf-8")
    assert text[indent : indent + length] == "TARGET"
    assert len(text) <= width
    assert text.startswith("...") == (text.count("a") < before)
    assert text.endswith("...") == (text.count("b") < after)


def test_printable_escapes_only_what_a_terminal_would_hide():
    assert printable("é 论 \\n") == "é 论 \\n"
    assert printable("\x1b\n\x00\x7f\x9b\u202e\u2066\udcff") == r"\x1b\n\x00\x7f\x9b\u202e\u2066\udcff"

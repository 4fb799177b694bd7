"""Long and deeply nested PowerShell."""

import pytest

from grammar import LimitError, parse
from grammar.limits import MAX_BYTES, MAX_NESTING
from grammar.parsing import parse_powershell
from grammar.source import Source

# What stands before and after `$a` for one level.
LEVELS = [
    *(("(", ")"), ("$(", ")"), ("@(", ")"), ("{", "}"), ("@{a=", "}"), ("a (", ")"), ("$b = (", ")")),
    *(('"$(', ')"'), ("a b$(", ")"), ('@"\n$(', ')\n"@'), ("$b[", "]"), ("$b.c(", ")"), ("$b.c{", "}")),
    *(("if (1) {", "}"), ("while (1) {", "}"), ("switch (1) { 1 {", "}}"), ("function a {", "}")),
    *(("try {", "} catch {}"), ("-not ", ""), (",", ""), ("[int]", ""), ("[b()]", ""), ("1 ? 2 : ", "")),
    *(("", ".b"), ("", "[0]"), ("", ".b()")),
]


@pytest.mark.parametrize(("before", "after"), LEVELS)
def test_nesting_up_to_the_limit_is_read(before, after):
    tree = parse(before * MAX_NESTING + "$a" + after * MAX_NESTING, "powershell")
    assert sum(1 for _ in tree.walk()) > MAX_NESTING


@pytest.mark.parametrize("levels", [MAX_NESTING + 1, 1000])
@pytest.mark.parametrize(("before", "after"), LEVELS)
def test_deeper_nesting_is_refused(before, after, levels):
    with pytest.raises(LimitError):
        parse(before * levels + "$a" + after * levels, "powershell")


@pytest.mark.parametrize(
    "text",
    [
        "$a = " * 1000 + "1",
        "[" + "a[" * 1000 + "b" + "]" * 1001,
        "[a(" * 1000 + "1" + ")]$b" * 1000,
        "(" * 20 + "$a" + ".b.c.d.e.f)" * 20,
        'a "$(' * 90 + "(1);" * 100_000 + ')"' * 90,
    ],
    ids=["assignments", "generics", "attributes", "members of members", "parentheses in strings"],
)
def test_other_ways_down_are_refused(text):
    with pytest.raises(LimitError):
        parse(text, "powershell")


def test_the_depth_of_an_outer_shell_counts():
    assert parse_powershell(Source("(a)"), MAX_NESTING - 1).body
    with pytest.raises(LimitError):
        parse_powershell(Source("(a)"), MAX_NESTING)


def test_a_here_string_of_the_largest_size_is_read():
    body = "a'b\n" * (MAX_BYTES // 4 - 2) + "cd"
    assert parse(f"@'\n{body}\n'@", "powershell").body[0].expression.text == body
    with pytest.raises(LimitError):
        parse(f"@'\n{body}e\n'@", "powershell")


@pytest.mark.parametrize("joint", ["\n", " | ", " && ", " ", ",", "\n| "])
def test_a_long_sequence_is_flat(joint):
    tree = parse("a " + joint.join(["b"] * 10_000), "powershell")
    assert max(len(list(node.children())) for node in tree.walk()) >= 10_000


def test_a_long_sum_is_flat():
    (statement,) = parse(" + ".join(["$a.b"] * 10_000), "powershell").body
    assert len(statement.expression.operands) == 10_000

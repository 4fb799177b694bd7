"""Size and nesting. Nothing is timed: at these sizes, a reading that is not linear would never finish."""

import pytest

from grammar import LimitError, ParseError, parse
from grammar.limits import MAX_BYTES, MAX_NESTING
from grammar.parsing import parse_bash
from grammar.source import Source

pytestmark = pytest.mark.parametrize("parser", ["lark", "bashlex"])

# For each kind of nesting: a frame, and what opens and closes one level in it.
NESTINGS = [
    ("%s", "( ", " )"),
    ("%s", "(", " )"),
    ("%s", "{ ", "; }"),
    ("%s", "f() { ", "; }"),
    ("%s", "if ", "; then b; fi"),
    ("%s", "if b; then b; else ", "; fi"),
    ("%s", "while ", "; do b; done"),
    ("%s", "until b; do ", "; done"),
    ("%s", "for x in b; do ", "; done"),
    ("%s", "for x; { ", "; }"),
    ("%s", "for ((;;)); do ", "; done"),
    ("%s", "case b in (c) ", ";; esac"),
    ("%s", "b $(", ")"),
    ("%s", '! b && c | d >"$(', ')" &'),
    ("%s", "b <(", ")"),
    ("%s", "b=($(", "))"),
    (": %s", "${x:-", "}"),
    (": %s", '"${x:-', '}"'),
    (": %s", "${x[", "]}"),
    (": %s", "$((", "))"),
    (": %s", "$[", "]"),
    (": %s", "{b,", "}"),
    ("[[ %s ]]", "( ", " )"),
    ("[[ %s ]]", "! ", ""),
    ("[[ %s ]]", "( b && ", " )"),
]
# These open two levels at a time.
DOUBLE_NESTINGS = [
    ("%s", "b $((", ") )"),
    ("%s", "b[$(", ")]=1"),
    ("%s", "b[$(", ")]"),
    ("%s", "b {c,$(", ")}"),
    ("%s", "b @($(", "))"),
    ("%s", "while for x; do ", "; done; do b; done"),
]


def nest(nesting, times):
    frame, opening, closing = nesting
    return frame % (opening * times + "a" + closing * times)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("nesting", "times"),
    [(nesting, MAX_NESTING) for nesting in NESTINGS]
    + [(nesting, MAX_NESTING // 2) for nesting in DOUBLE_NESTINGS],
    ids=str,
)
def test_the_limit_of_nesting_is_exact(nesting, times, parser):
    text = nest(nesting, times)
    assert parse(text, parser=parser) == parse(text)
    with pytest.raises(LimitError, match="nesting"):
        parse(nest(nesting, times + 1), parser=parser)
    with pytest.raises(LimitError, match="nesting"):
        parse_bash(Source(text), parser, depth=1)


@pytest.mark.parametrize("nesting", NESTINGS + DOUBLE_NESTINGS, ids=str)
def test_a_level_ends_with_its_construct(nesting, parser):
    assert len(parse("\n".join([nest(nesting, 2)] * 101), parser=parser).body) == 101


def test_here_documents_nest_where_their_redirects_stand(parser):
    def documents(times):
        text = "a"
        for level in range(times):
            text = f"{{ cat <<E{level}; }}\n$({text}\n)\nE{level}"
        return text

    assert parse(documents(MAX_NESTING // 2), parser=parser).body
    with pytest.raises(LimitError):
        parse(documents(MAX_NESTING // 2 + 1), parser=parser)


def test_the_limit_of_size_is_exact_and_in_bytes(parser):
    assert parse("a" * MAX_BYTES, parser=parser).end == MAX_BYTES
    for text in ("a" * (MAX_BYTES + 1), "é" * (MAX_BYTES // 2 + 1)):
        with pytest.raises(LimitError, match="1 MiB"):
            parse(text, parser=parser)


@pytest.mark.parametrize("line", ["plain text\n", "\tEOF?\\\nb\n"])
def test_a_here_document_may_fill_the_text(line, parser):
    text = "cat <<-EOF\n" + line * (MAX_BYTES // len(line) - 2) + "EOF\nb"
    assert parse(text, parser=parser).body[1].spelling == "b"


@pytest.mark.parametrize("operator", [";", "\n", "&&", "|", "&"])
def test_a_long_chain_is_flat(operator, parser):
    tree = parse(operator.join(["a"] * 10_000), parser=parser)
    assert 10_000 in (len(tree.body), len(list(tree.body[0].children())))


@pytest.mark.parametrize("opening", ["$((", "$(", "${x:-", "a[", "(", "{ ", '"$(', "a=($("])
def test_a_flood_of_openings_is_refused(opening, parser):
    with pytest.raises(ParseError):
        parse(opening * 50_000, parser=parser)


def test_braces_that_never_close_are_text(parser):
    assert len(parse("a " + "{" * 50_000, parser=parser).body[0].words[1].parts) == 1


def test_text_with_two_readings_cannot_multiply_the_work(parser):
    text = "a"
    for level in range(30):
        text = f"$((: $(cat <<E{level}\n{text}\nE{level}\n)) )"
    with pytest.raises(LimitError, match="two ways"):
        parse(text, parser=parser)

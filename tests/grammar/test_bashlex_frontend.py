"""What bashlex reads by itself, and what it leaves to Lark."""

import pytest

from grammar import parse
from grammar.bash.bashlex_frontend import MAX_CHARACTERS, parse_with_bashlex
from grammar.lalr import Parser
from grammar.source import Source


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "a=1 b 'c' \"$d\" {e,f} >g 2>&1 <&- # h",
        "a && b || ! c | d |& e & f;\n\ng \\\n  h",
        "export a=$(b) c",
        "(a; b) | { c\nd; } >e",
        "if a; then b; elif c; then d; elif e; then f; elif g; then h; else i; fi",
        "while a; do b; done; until c; do d; done <e",
        "for x in a b; do c; done; for x; do c; done; for x do c; done",
        "f() { a; }\nfunction g { b; }",
        "cat <<A <<-B | c\n$(d)\nA\n\te\n\tB\nf",
        "a ${x:-$(rm y)} $((1 + $(b)))",
        'a "$(b && c | d "$(e)")" `f` <(g; h) $()',
        "a $(b # c\nd\n)",
    ],
)
def test_bashlex_yields_the_same_tree_without_the_lalr_parser(text, monkeypatch):
    expected = parse(text)
    monkeypatch.delattr(Parser, "parse")
    assert parse_with_bashlex(Source(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "[[ a ]]",
        "((a))",
        "a=(1 2)",
        "a[ ; ]=1",
        "time a",
        "case a in b) c;; esac",
        "cat <<'E'\na\nE",
        "a `[[ b ]]`",
        "a >! b",
        "a" * (MAX_CHARACTERS + 1),
    ],
    ids=lambda text: text[:30],
)
def test_lark_takes_over_what_bashlex_cannot_read_or_would_misread(text):
    assert parse_with_bashlex(Source(text)) is None
    assert parse(text, parser="bashlex") == parse(text)


def test_commands_that_bashlex_takes_for_a_here_document_are_not_lost():
    tree = parse("cat <<'E'\nE\nrm x\n'E'", parser="bashlex")
    assert [command.spelling for command in tree.body] == ["cat <<'E'", "rm x", "'E'"]


def test_positions_in_a_piece_are_those_of_the_whole_text():
    tree = parse_with_bashlex(Source("eval\n a | b").piece(6, 11))
    assert [(stage.line, stage.column) for stage in tree.body[0].stages] == [(2, 2), (2, 6)]

"""Generated commands, whole and damaged. They are only ever parsed."""

import re

from hypothesis import HealthCheck, assume, given, seed, settings
from hypothesis import strategies as st

from grammar import ParseError, parse
from grammar.bash.bashlex_frontend import parse_with_bashlex
from grammar.source import Source

# In these templates each % stands for a command.
SIMPLE = ["a", "a 'b c' \"$d\"", "a=1 b", "a >f 2>&1", "a {b,c} ${d:-e}", "a # b\nc", "a <<E\n$b\nE\nc"]
COMMON = [
    *("%; %", "% && %", "% | %", "% & %", "%\n%", "( % )", "{ %; }", "f() { %; }"),
    *("if %; then %; else %; fi", "while %; do %; done", "for x in a b; do %; done"),
    *("a $( % )", 'a "$( % )"', "a <( % )", "a ${x:-$( % )}"),
]
BEYOND_BASHLEX = ["case a in b|c) %;; esac", "[[ -f a && b == $( % ) ]]", "a=(b $( % ))", "(( $( % ) + 1 ))"]
STRAYS = [*"(){};&|<>'\"`#\\\n ", ";;", "$(", "\\\n", " fi ", " do ", " ! ", "<<E", "2>", " a=("]
# Where the manual says that we differ from bash, and where `bash -n` gives up without a word.
KNOWN_DIFFERENCES = re.compile(
    r"(?<!\w)=\(|=\([^)]*\\|&\||>>\||!\(|[<>]\(\(|\(\(.*\$\{|<<[^\n]*[$<>]\(|\nE\)|\[\[ *\]\]"
)

quick = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])


@st.composite
def commands(draw, templates, depth=2):
    template = draw(st.sampled_from(SIMPLE + templates if depth else SIMPLE))
    return re.sub("%", lambda _: draw(commands(templates, depth - 1)), template)


@st.composite
def damaged(draw, texts):
    text = draw(texts)
    for _ in range(draw(st.integers(0, 2))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(["", *STRAYS])) + text[start + draw(st.integers(0, 2)) :]
    return text


def tree_or_none(text):
    try:
        return parse(text)
    except ParseError:
        return None


@seed(1)
@quick
@given(text=damaged(commands(COMMON + BEYOND_BASHLEX)))
def test_we_accept_what_bash_accepts(text, bash_accepts):
    assume(not KNOWN_DIFFERENCES.search(text.replace("\\\n", "")))
    assert (tree_or_none(text) is not None) == bash_accepts(text)


@seed(2)
@quick
@given(text=damaged(commands(COMMON)))
def test_a_tree_from_bashlex_is_the_tree_from_lark(text):
    tree = parse_with_bashlex(Source(text))
    assert tree is None or tree == tree_or_none(text)


@seed(3)
@quick
@given(
    text=st.lists(st.sampled_from([*STRAYS, "${", "$'", "[", "²", "\udc80"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_any_text_yields_a_tree_or_a_parse_error(text):
    tree = tree_or_none(text)
    assert tree is None or tree.end == len(text)

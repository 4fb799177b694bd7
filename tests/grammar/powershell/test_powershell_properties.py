"""Generated PowerShell, which is only ever parsed."""

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from grammar import ParseError, parse
from grammar.powershell import nodes

PIECES = [
    *"(){}[];&|<>'\"`#\\\n\r\0 ,.:?!@$-+*/%=1a–“’",
    *("$(", "@(", "@{", "${", "::", "--%", "<#", "#>", "$a", "2>&1", "[a]", "[a()]", '@"\n', '\n"@', "`u{"),
    *("if ", "else ", "switch ", "foreach ", "for ", "do ", "try ", "catch ", "function ", "param", "end "),
    *("class a ", "enum a ", "using module ", "data ", "break ", " -eq ", " -file ", " in "),
]
# In these templates % stands for a statement.
WRAPPERS = [
    *("%; b", "b\n%", "& { % }", "b $(%)", "b c$(%)", 'b "c $( % )"', "@(%).b", "$b = @{ c = $(%) }"),
    *("if (1) { % }", "try {} finally { % }", "switch (1) { 2 { % } }", "$b.c({ % })", "1 + [int]$(%)"),
]

quick = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])


@pytest.mark.slow
@seed(1)
@quick
@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=12).map("".join)))
def test_any_text_gives_a_tree_or_a_parse_error(text):
    try:
        tree = parse(text, "powershell")
    except ParseError as error:
        assert 0 <= error.offset <= len(text)
    else:
        assert all(0 <= node.start <= node.end <= len(text) for node in tree.walk())


@seed(1)
@quick
@given(st.lists(st.sampled_from(WRAPPERS), max_size=8))
def test_a_command_is_found_however_it_is_wrapped(wrappers):
    text = "rm x"
    for wrapper in wrappers:
        text = wrapper.replace("%", text)
    found = [node for node in parse(text, "powershell").walk() if isinstance(node, nodes.Command)]
    assert (text.index("rm x"), text.index("rm x") + 4) in [(node.start, node.end) for node in found]

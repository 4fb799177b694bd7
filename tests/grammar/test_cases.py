"""The case files, against our parser and against the real shells."""

import pytest

from grammar import ParseError, parse

PARSERS = pytest.mark.parametrize("parser", ["lark", "bashlex"])


@pytest.mark.cases("valid/*.txt", "zsh.txt", "accepted-unlike-bash.txt")
def test_every_node_of_a_valid_text_lies_within_it(text):
    for node in parse(text).walk():
        assert 0 <= node.start <= node.end <= len(text)


@pytest.mark.cases("valid/*.txt", "zsh.txt", "accepted-unlike-bash.txt")
def test_the_front_ends_agree(text):
    assert parse(text, parser="bashlex") == parse(text)


@PARSERS
@pytest.mark.cases("invalid/*.txt", "refused-unlike-bash.txt")
def test_invalid_text_is_refused(text, parser):
    with pytest.raises(ParseError):
        parse(text, parser=parser)


@pytest.mark.cases("valid/*.txt", "zsh.txt")
def test_a_text_cut_short_raises_nothing_but_a_parse_error(text):
    for end in range(len(text)):
        try:
            parse(text[:end])
        except ParseError as error:
            assert 0 <= error.offset <= end


@pytest.mark.cases("valid/*.txt", "refused-unlike-bash.txt")
def test_bash_accepts(text, bash_accepts):
    assert bash_accepts(text)


@pytest.mark.cases("invalid/*.txt")
def test_bash_refuses(text, bash_accepts):
    assert not bash_accepts(text)


@pytest.mark.cases("zsh.txt")
def test_zsh_accepts(text, zsh_accepts):
    assert zsh_accepts(text)

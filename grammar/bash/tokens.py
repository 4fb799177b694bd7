"""Reads single tokens, and what lies between them. Both front-ends build on it."""

from __future__ import annotations

import re

from grammar.bash.nodes import Command, HereDocument, Literal, Part, Word
from grammar.bash.words import WordReader
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.errors import ParseError
    from grammar.limits import Effort
    from grammar.source import Source

# zsh's `&!` and `&|` count where no command follows, and its `>!` where a word does.
_DISOWN = r"[!|](?=[ \t]*+(?:[\n)]|;[;&]|\Z)|[ \t]++[#}])"
_CLOBBER = r"!(?=[ \t]*+[^ \t\n|&;()<>#])"
TOKEN = (
    r"[ \t]*+(?:\\\n[ \t]*+)*(?:"
    r"([^ \t\n|&;()<>'\"$`\\#{][^ \t\n|&;()<>'\"$`\\{]*+)(?![(<>'\"$`\\{])"
    rf"|(&&|\|[|&]?|;;?&?|&(?:{_DISOWN}|(?!>)))"
    r"|((?:(?:[0-9]{1,9}|\{[A-Za-z_]\w*+(?:\[\w++\])?\})?(?:<<[-<]?|<[&>]|<(?!\()|>>?\||>[>&]|>(?!\())|&>>?)"
    rf"(?:(?<![<|-])(?<!<[&>]){_CLOBBER})?)"
    r"|([\n#()]|\Z)"
    r"|())"
)
# The groups of TOKEN. The last one is empty: a word with quoting or expansions starts there.
PLAIN_WORD, OPERATOR, REDIRECT, PUNCTUATION, OTHER_WORD = range(1, 6)
# Each dialect's tokens are compiled on first use, so that a cold start pays for one only.
_COMPILED: dict[str, re.Pattern[str]] = {}


class TokenReader(WordReader):
    """A token reader reads single tokens, and collects the comments and here-documents between them."""

    __slots__ = ("comments", "documents", "in_substitution", "token_pattern")

    token_syntax = TOKEN

    def __init__(self, source: Source, depth: int = 0, effort: Effort | None = None) -> None:
        super().__init__(source, depth, effort)
        self.comments: dict[int, Token] = {}
        # Here-documents that wait for the end of the line: whether each strips tabs, and how deep it lies.
        self.documents: list[tuple[HereDocument, bool, int]] = []
        self.in_substitution = False
        if self.token_syntax not in _COMPILED:
            _COMPILED[self.token_syntax] = re.compile(self.token_syntax, re.ASCII)
        self.token_pattern = _COMPILED[self.token_syntax]

    def parse_commands(self) -> list[Command]:
        """Returns the commands up to the end or, in a substitution, past its `)`.

        Each front-end has its own way.
        """
        raise NotImplementedError

    def read_commands(self, *, until_parenthesis: bool) -> list[Command]:
        """Returns the commands up to the end of the text, or up to and past the `)` of a substitution.

        Here-documents that are announced among them have to end among them too.
        """
        outside = self.documents, self.in_substitution
        self.documents, self.in_substitution = [], until_parenthesis
        try:
            commands = self.parse_commands()
            if self.documents:
                from grammar.bash.heredocs import unterminated

                raise unterminated(self.documents[0][0])
        finally:
            self.documents, self.in_substitution = outside
        return commands

    def read_token(self) -> tuple[int, int, str]:
        """Moves past the next token, and returns its kind (a group of TOKEN), its start and its spelling.

        For OTHER_WORD it stays at the start of the word, which the caller has to read.
        """
        self.skip_spaces()
        start = self.position
        if self.text.startswith("\n", start):
            # After a comment that ends in a backslash, this line end is missing from the joined text.
            self.position += 1
            return PUNCTUATION, start, "\n"
        match = self.take_match(self.token_pattern)
        assert match is not None and match.lastindex is not None
        if match.lastindex == PLAIN_WORD and self.joined is not None:
            self.position = start
            return OTHER_WORD, start, ""
        return match.lastindex, start, match[0]

    def skip_spaces(self) -> None:
        """Moves past blanks and line continuations."""
        text, position = self.text, self.position
        while text.startswith((" ", "\t", "\\\n"), position):
            position += 2 if text[position] == "\\" else 1
        self.position = position

    def skip_blanks(self) -> None:
        """Moves past blanks, line continuations and a comment."""
        self.skip_spaces()
        text, start = self.text, self.position
        if text.startswith("#", start):
            end = text.find("\n", start)
            self.position = len(text) if end < 0 else end
            self.comments[start] = Token(self.span_from(start), text[start : self.position])

    def skip_lines(self) -> None:
        """Moves past blanks, comments and line ends, and reads the here-documents that start after those."""
        self.skip_blanks()
        while self.text.startswith("\n", self.position):
            self.position += 1
            if self.documents:
                from grammar.bash.heredocs import read_bodies

                read_bodies(self)
            self.skip_blanks()

    def read_argument(self, *, zsh: bool = True) -> Word:
        """Reads a word with its brace expansions, and raises a ParseError if there is none.

        With `zsh`, it also takes zsh's `=(...)` and glob qualifiers.
        """
        start = self.position
        parts: list[Part] = []
        if (zsh or self.is_zsh) and self.text.startswith("=(", start):
            parts.append(self.read_process_substitution())
        word = self.read_braced_word(start, parts, qualifiers=zsh)
        if not word.parts:
            raise self.missing_word()
        return word

    def read_braced_word(self, start: int, parts: list[Part], *, qualifiers: bool = False) -> Word:
        """Reads the rest of the word that began at `start` with `parts`, and finds its brace expansions."""
        effort = self.effort
        deepest_before, effort.deepest = effort.deepest, self.depth
        word = self.finish_word(start, parts, qualifiers=qualifiers)
        for part in word.parts:
            if type(part) is Literal and "{" in part.text and part.text != "{}":
                from grammar.bash.braces import with_braces

                word.parts = with_braces(word.parts, effort)
                break
        if deepest_before > effort.deepest:
            effort.deepest = deepest_before
        return word

    def missing_word(self) -> ParseError:
        """Returns the error for a place where a word has to stand and none does."""
        found = self.text[self.position : self.position + 1].strip()
        return self.source.error(
            f"unexpected `{found}`" if found else "a word is missing here", self.position
        )

    def read_target(self, operator: str) -> Word | HereDocument:
        """Reads what follows a redirect's operator: a word or, after `<<`, a here-document's delimiter."""
        self.skip_blanks()
        start = self.position
        duplicates = operator[-1] == "&"
        if duplicates and not self.is_zsh and self.take("-"):
            # The dash is a token of its own: `rm >&-x` removes x.
            return Word(self.span_from(start), [Literal(self.span_from(start), "-")])
        if operator.endswith(("<<", "<<-")) and not operator.endswith("<<<"):
            from grammar.bash.heredocs import announce

            target: Word | HereDocument = announce(self, strip_tabs=operator[-1] == "-")
        else:
            target = self.read_argument()
        if not (duplicates and self.text[start].isdigit()):
            self.refuse_descriptor(start)
        return target

    def refuse_descriptor(self, start: int) -> None:
        """Raises if the word that was just read from `start` is the `2` of a `2>`, and so no word."""
        if self.text.startswith(("<", ">"), self.position):
            end, self.position = self.position, start
            kind, _, spelling = self.read_token()
            if kind == REDIRECT:
                raise self.source.error(f"unexpected `{spelling}`", start)
            self.position = end

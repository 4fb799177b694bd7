"""Gives zsh's short forms the keywords that they leave out, so that one grammar reads both shells.

`for f (*.py) wc $f` goes to the parser as `for f in *.py; do wc $f; done`, and `if [[ a ]] { b }` as
`if [[ a ]] then b fi`. zsh also allows empty lists, and any number of semicolons.
"""

from __future__ import annotations

from grammar.lalr import END
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from grammar.bash.tokens import TokenReader
    from grammar.node import Node

    Tokens = Iterator[tuple[str, Node]]

# What may be open.
(
    IF_CONDITION,
    WHILE_CONDITION,
    LOOP_HEADER,
    FOREACH_HEADER,
    LONG_FORM,
    SHORT_IF,
    SHORT_LOOP,
    IF_BRACES,
    AFTER_IF_BRACES,
    ELSE_AFTER_BRACES,
    ELSE_BRACES,
    LOOP_BRACES,
    GROUP,
    ANONYMOUS_FUNCTION,
    CASE_IN,
    CASE_BRACES,
) = range(16)
# Where in a list the last token has left us.
EMPTY_LIST, BEFORE_COMMAND, IN_SIMPLE_COMMAND, AFTER_COMPOUND = range(4)

_SEPARATORS = frozenset(("_SEMICOLON", "_NEWLINE"))
_ENDS_OF_LIST = frozenset("_THEN ELIF _ELSE FI DO DONE RIGHT_BRACE RIGHT_PAREN ESAC CASE_END".split()) | {END}
_STARTS_OF_COMPOUND = frozenset(
    "IF WHILE FOR REPEAT CASE LEFT_BRACE LEFT_PAREN LEFT_BRACKETS ARITHMETIC".split()
)
_OPERATORS = frozenset(("AND", "OR", "PIPE", "AMPERSAND"))

# For what awaits a body: the keyword that starts it, and what is then open with and without braces.
_BODIES = {
    IF_CONDITION: ("_THEN", IF_BRACES, SHORT_IF),
    WHILE_CONDITION: ("DO", LOOP_BRACES, SHORT_LOOP),
    LOOP_HEADER: ("DO", LOOP_BRACES, SHORT_LOOP),
    FOREACH_HEADER: ("DO", LOOP_BRACES, LONG_FORM),
}
_END_OF_SHORT_BODY = {SHORT_IF: "FI", SHORT_LOOP: "DONE"}
_MEANING_OF_BRACE = {LOOP_BRACES: "DONE", ELSE_BRACES: "FI", CASE_BRACES: "ESAC"}


class ShortForms:
    """This filter stands between zsh's scanner and the parser, and turns short forms into long ones.

    `written` are the scanner's tokens. `open` is the stack of constructs that have not ended, and `place`
    says where in a list of commands the last token has left us.
    """

    __slots__ = ("reader", "written", "open", "place", "last", "last_kind")

    def __init__(self, reader: TokenReader, written: Tokens) -> None:
        self.reader = reader
        self.written = written
        self.open: list[int] = []
        self.place = EMPTY_LIST
        self.last: Node = Token(reader.span_from(reader.position), "")
        self.last_kind = ""

    def spelled_out(self) -> Tokens:
        """Yields the written tokens, with the keywords added that zsh's short forms leave out."""
        for written in self.written:
            for kind, token in self._translate(*written):
                self.last_kind, self.last = kind, token
                yield kind, token

    @property
    def innermost(self) -> int | None:
        """Returns the innermost construct that is still open, or None at the top level."""
        return self.open[-1] if self.open else None

    def _translate(self, kind: str, token: Node) -> Tokens:
        """Yields the tokens that the parser gets for one written token of zsh.

        A keyword such as `then` or `done` is added where a short form implies it. A needless separator is
        dropped, and so is a brace that only opens a body.
        """
        if self.innermost == AFTER_IF_BRACES and kind not in ("ELIF", "_ELSE", "FI"):
            yield self._close("FI", self.last)
        if kind in _SEPARATORS and self.place in (EMPTY_LIST, BEFORE_COMMAND):
            return
        if self._starts_body(kind):
            keyword, in_braces, without_braces = _BODIES[self.open[-1]]
            self.open[-1] = in_braces if kind == "LEFT_BRACE" else without_braces
            self.place = EMPTY_LIST
            yield keyword, self._left_out()
            if kind == "LEFT_BRACE":
                return
        elif self.innermost == ELSE_AFTER_BRACES:
            self.open[-1] = ELSE_BRACES if kind == "LEFT_BRACE" else LONG_FORM
            if kind == "LEFT_BRACE":
                return
        if kind in _SEPARATORS or kind in _ENDS_OF_LIST or kind == "AMPERSAND":
            yield from self._end_short_bodies()
        if kind in _ENDS_OF_LIST:
            yield from self._end_list(kind, token)
        elif kind in _STARTS_OF_COMPOUND:
            if self.place == IN_SIMPLE_COMMAND:
                yield "_BEFORE_COMPOUND", self._left_out()
            yield from self._start_compound(kind, token)
        else:
            yield from self._continue_list(kind, token)

    def _starts_body(self, kind: str) -> bool:
        """Tells whether a token of this kind starts the body of a loop or an `if` with no `do` or `then`."""
        if self.innermost in (LOOP_HEADER, FOREACH_HEADER):
            return kind != "DO"
        # A condition ends where a command follows it with no separator, which takes a closed form.
        if self.innermost not in _BODIES or self.place != AFTER_COMPOUND or kind == "REDIRECT":
            return False
        return kind not in _SEPARATORS and kind not in _ENDS_OF_LIST and kind not in _OPERATORS

    def _end_short_bodies(self) -> Tokens:
        """Yields the `fi` or `done` that each open short form with no braces leaves out, innermost first."""
        while self.open and self.open[-1] in _END_OF_SHORT_BODY:
            if self.place == EMPTY_LIST:
                yield "NO_COMMAND", self._left_out()
            yield self._close(_END_OF_SHORT_BODY[self.open[-1]], self._left_out())

    def _continue_list(self, kind: str, token: Node) -> Tokens:
        """Yields the tokens for a word, an operator, a redirect or a function's header, and updates
        `place`.
        """
        if kind == "REDIRECT":
            yield kind, token
            yield next(self.written)
            if self.place != AFTER_COMPOUND:
                self.place = IN_SIMPLE_COMMAND
            return
        if kind == "FUNCTION":
            from grammar.bash.zsh.headers import function_names

            names = function_names(self.reader)
            yield "FUNCTION" if names else "ANONYMOUS", token
            yield from (("NAME", name) for name in names)
        elif kind == "_FUNCTION_PARENS" and self.place != IN_SIMPLE_COMMAND:
            yield "ANONYMOUS", token
        else:
            yield kind, token
        self.place = IN_SIMPLE_COMMAND if kind in ("WORD", "ASSIGNMENT", "NOTHING") else BEFORE_COMMAND

    def _start_compound(self, kind: str, token: Node) -> Tokens:
        """Yields the token that starts a compound command and those of its header, and notes it as open.

        `[[ ... ]]` and `(( ... ))` are passed on whole.
        """
        from grammar.bash.zsh import headers

        reader, follows_anonymous = self.reader, self.last_kind == "ANONYMOUS"
        yield kind, token
        if kind in ("ARITHMETIC", "LEFT_BRACKETS"):
            while kind not in ("ARITHMETIC", "RIGHT_BRACKETS"):
                kind, token = next(self.written)
                yield kind, token
            self.place = AFTER_COMPOUND
        elif kind == "FOR":
            self._open(FOREACH_HEADER if token.spelling == "foreach" else LOOP_HEADER)
            reader.skip_spaces()
            yield from headers.loop_header(reader)
        elif kind == "REPEAT":
            self._open(LOOP_HEADER)
            reader.skip_spaces()
            yield "WORD", reader.read_argument()
        elif kind == "CASE":
            yield from self._start_case()
        elif kind == "LEFT_BRACE":
            self._open(ANONYMOUS_FUNCTION if follows_anonymous else GROUP)
        else:
            self._open({"IF": IF_CONDITION, "WHILE": WHILE_CONDITION, "LEFT_PAREN": LONG_FORM}[kind])

    def _start_case(self) -> Tokens:
        """Yields the tokens after zsh's `case`: its subject, an `in` even for a `{`, and its first
        patterns.
        """
        from grammar.bash.zsh import headers

        reader = self.reader
        reader.skip_spaces()
        yield "WORD", reader.read_argument()
        headers.skip_separators(reader)
        if headers.take_keyword(reader, "in"):
            self._open(CASE_IN)
        elif reader.take("{"):
            self._open(CASE_BRACES)
        else:
            raise reader.source.error("`in` is missing here", reader.position)
        yield "_IN", headers.marker(reader)
        yield from self._start_case_item()

    def _start_case_item(self) -> Tokens:
        """Yields the patterns of a case's next item or, if the case ends here, its `esac`."""
        from grammar.bash.zsh import headers

        headers.skip_separators(self.reader)
        if headers.take_keyword(self.reader, "esac" if self.innermost == CASE_IN else "}"):
            yield self._close("ESAC", headers.marker(self.reader))
        else:
            yield from headers.case_patterns(self.reader)
            self.place = BEFORE_COMMAND

    def _end_list(self, kind: str, token: Node) -> Tokens:
        """Yields the tokens for one that ends a list of commands, such as `then`, `done` or `}`.

        It closes the innermost construct, or moves it on to its next part. An empty list gets a stand-in
        command.
        """
        innermost = self.innermost
        if innermost is None:
            yield END if kind == "RIGHT_PAREN" and self.reader.in_substitution else kind, token
            return
        if self.place == EMPTY_LIST and innermost not in (LOOP_HEADER, FOREACH_HEADER):
            yield "NO_COMMAND", self._left_out()
        if kind == "RIGHT_BRACE":
            yield from self._end_braces(token)
        elif kind in ("FI", "DONE", "ESAC", "RIGHT_PAREN", END):
            yield self._close(kind, token)
        elif kind == "CASE_END":
            # zsh's `;|` is bash's `;;&`.
            yield kind, Token(token.span, token.spelling.replace("|", ";&"))
            yield from self._start_case_item()
        else:
            if kind == "ELIF":
                self.open[-1] = IF_CONDITION
            elif kind == "_ELSE" and innermost == AFTER_IF_BRACES:
                self.open[-1] = ELSE_AFTER_BRACES
            else:
                self.open[-1] = LONG_FORM
            self.place = EMPTY_LIST
            yield kind, token

    def _end_braces(self, brace: Node) -> Tokens:
        """Yields what a `}` means for the construct that it closes, such as `done`, and what belongs after
        it.

        That is the arguments of an anonymous function, or the `always` after a group.
        """
        from grammar.bash.zsh import headers

        closed = self.open[-1]
        if closed == IF_BRACES:
            # Only the next token tells whether an `else` follows.
            self.open[-1] = AFTER_IF_BRACES
            self.place = AFTER_COMPOUND
            self.last = brace
            return
        yield self._close(_MEANING_OF_BRACE.get(closed, "RIGHT_BRACE"), brace)
        if closed == ANONYMOUS_FUNCTION:
            yield from headers.words_on_line(self.reader)
        elif closed == GROUP and headers.take_keyword(self.reader, "always"):
            self.place = BEFORE_COMMAND
            yield "_ALWAYS", headers.marker(self.reader)

    def _open(self, construct: int) -> None:
        """Notes that a construct has begun, one level deeper and with no command in it yet."""
        self.reader.descend()
        self.open.append(construct)
        self.place = EMPTY_LIST

    def _close(self, kind: str, token: Node) -> tuple[str, Node]:
        """Notes that the innermost construct has ended, and returns the given token, which ends it."""
        self.reader.depth -= 1
        self.open.pop()
        self.place = AFTER_COMPOUND
        return kind, token

    def _left_out(self) -> Token:
        """Returns an empty token just after the last one, to stand for a keyword that the text leaves out."""
        source, _, end = self.last.span
        return Token((source, end, end), "")

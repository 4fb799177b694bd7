"""Turns bash text into the tokens of bash.lark.

Whether `done` is a keyword, or `a=b` an assignment, depends on what came before. `expected` holds that.
"""

from __future__ import annotations

import re

from grammar.bash import builders
from grammar.bash.nodes import ArithmeticCommand, Command, Literal, Quoted, Script, Word
from grammar.bash.tokens import OPERATOR, PLAIN_WORD, PUNCTUATION, REDIRECT, TokenReader
from grammar.lalr import END, Parser
from grammar.node import Node, Token
from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# What the next word can be. Up to PATTERN_OR_ESAC, it can be a keyword.
(
    COMMAND,
    STAGE,
    COPROCESS,
    BODY_OR_ARGUMENT,
    IN_OR_DO,
    IN_DO_OR_BRACE,
    IN_OF_CASE,
    PATTERN_OR_ESAC,
    PATTERN,
    AFTER_REDIRECTS,
    PREFIX,
    LATE_PREFIX,
    DECLARATION,
    LATE_DECLARATION,
    ARGUMENT,
    FUNCTION_NAME,
    LOOP_NAME,
    CASE_SUBJECT,
) = range(18)

# For each keyword and operator: its token, what is expected after it, and the change in nesting.
KEYWORDS = {
    "if": ("IF", COMMAND, 1),
    "then": ("_THEN", COMMAND, 0),
    "elif": ("ELIF", COMMAND, 0),
    "else": ("_ELSE", COMMAND, 0),
    "fi": ("FI", COMMAND, -1),
    "while": ("WHILE", COMMAND, 1),
    "until": ("WHILE", COMMAND, 1),
    "for": ("FOR", LOOP_NAME, 0),
    "select": ("FOR", LOOP_NAME, 0),
    "in": ("_IN", ARGUMENT, 0),
    "do": ("DO", COMMAND, 0),
    "done": ("DONE", COMMAND, -1),
    "case": ("CASE", CASE_SUBJECT, 1),
    "esac": ("ESAC", COMMAND, -1),
    "{": ("LEFT_BRACE", COMMAND, 1),
    "}": ("RIGHT_BRACE", COMMAND, -1),
    "function": ("FUNCTION", FUNCTION_NAME, 0),
    "coproc": ("COPROC", COPROCESS, 0),
    "!": ("MODIFIER", COMMAND, 0),
    "time": ("MODIFIER", COMMAND, 0),
    "[[": ("LEFT_BRACKETS", COMMAND, 0),
    "]]": ("RIGHT_BRACKETS", COMMAND, 0),
}
OPERATORS = {
    ";": ("_SEMICOLON", COMMAND),
    "&": ("AMPERSAND", COMMAND),
    "&!": ("AMPERSAND", COMMAND),
    "&|": ("AMPERSAND", COMMAND),
    "&&": ("AND", COMMAND),
    "||": ("OR", COMMAND),
    "|": ("PIPE", STAGE),
    "|&": ("PIPE", STAGE),
    ";;": ("CASE_END", PATTERN_OR_ESAC),
    ";&": ("CASE_END", PATTERN_OR_ESAC),
    ";;&": ("CASE_END", PATTERN_OR_ESAC),
}
_BEFORE_PROGRAM = frozenset((COMMAND, STAGE, COPROCESS, AFTER_REDIRECTS, PREFIX, LATE_PREFIX))
DECLARATIONS = frozenset(("declare", "typeset", "local", "export", "readonly", "alias", "eval", "let"))

# What is expected after a token, by what was expected before it. A state that is not listed leads to
# ARGUMENT, or after a line end to COMMAND. The LATE states follow a redirect, and take no arrays.
_AFTER_WORD = {
    COPROCESS: BODY_OR_ARGUMENT,
    PATTERN_OR_ESAC: PATTERN,
    PATTERN: PATTERN,
    DECLARATION: DECLARATION,
    LATE_DECLARATION: LATE_DECLARATION,
    FUNCTION_NAME: COMMAND,
    LOOP_NAME: IN_OR_DO,
    CASE_SUBJECT: IN_OF_CASE,
}
_AFTER_ASSIGNMENT = {
    **dict.fromkeys(_BEFORE_PROGRAM, PREFIX),
    LATE_PREFIX: LATE_PREFIX,
    DECLARATION: DECLARATION,
    LATE_DECLARATION: LATE_DECLARATION,
}
AFTER_REDIRECT = {
    **dict.fromkeys(_BEFORE_PROGRAM, AFTER_REDIRECTS),
    PREFIX: LATE_PREFIX,
    LATE_PREFIX: LATE_PREFIX,
    DECLARATION: LATE_DECLARATION,
    LATE_DECLARATION: LATE_DECLARATION,
}
_AFTER_LINE_END = {
    STAGE: STAGE,
    IN_OR_DO: IN_DO_OR_BRACE,
    IN_OF_CASE: IN_OF_CASE,
    PATTERN_OR_ESAC: PATTERN_OR_ESAC,
}

_parser: Parser | None = None


def parse_script(source: Source, depth: int = 0) -> Script:
    return Scanner(source, depth).read_script()


class Scanner(TokenReader):
    """A scanner reads bash text as the tokens of bash.lark, and has the grammar make a tree of them."""

    __slots__ = ()

    keywords = KEYWORDS
    operators = OPERATORS
    declarations = DECLARATIONS

    def read_script(self) -> Script:
        """Returns the tree of the whole text, with its comments. A NUL character raises a ParseError."""
        if "\0" in self.text:
            # Bash drops it, stops at it or refuses the text, depending on how the text gets there.
            raise self.source.error("a command cannot hold a NUL character", self.text.index("\0"))
        body = self.read_commands(until_parenthesis=False)
        return Script((self.source, 0, len(self.text)), body, list(self.comments.values()))

    def parse_commands(self) -> list[Command]:
        """Runs the bash grammar over the tokens from here on, and returns the commands."""
        global _parser
        if _parser is None:
            _parser = Parser("bash", builders)
        return _parser.parse(self.tokens()) or []

    def tokens(self) -> Iterator[tuple[str, Node]]:
        """Yields the kind and the node of each token, up to the end of the text or of the substitution.

        `expected` tracks what the next word can be, such as a command, an argument or a pattern. The loop
        runs once for each token, so for speed the common ones are handled in line.
        """
        text, source, keywords = self.text, self.source, self.keywords
        match_token, unbroken = self.token_pattern.match, self.joined is None
        opening, outer_depth = self.position, self.depth
        expected = COMMAND
        in_for_header = False
        while True:
            if unbroken:
                match = match_token(text, self.position)
                kind: int = match.lastindex  # type: ignore[union-attr, assignment]
                start, self.position = match.span(kind)  # type: ignore[union-attr]
                spelling: str = match[kind]  # type: ignore[index]
            else:
                kind, start, spelling = self.read_token()
            span = source, start, self.position

            if kind == PLAIN_WORD and expected == ARGUMENT:
                yield "WORD", Word(span, [Literal(span, spelling)])
            elif kind == OPERATOR:
                is_bar = expected == PATTERN and spelling == "|"
                name, expected = ("_BAR", PATTERN) if is_bar else self.operators[spelling]
                yield name, Token(span, spelling)
            elif kind == REDIRECT:
                yield "REDIRECT", Token(span, spelling)
                target = self.read_target(spelling)
                yield "WORD" if type(target) is Word else "HERE_DOCUMENT", target
                expected = AFTER_REDIRECT.get(expected, ARGUMENT)
            elif kind != PUNCTUATION:
                if kind == PLAIN_WORD and "=" not in spelling and "[" not in spelling:
                    word: Node = Word(span, [Literal(span, spelling)])
                else:
                    self.position = start
                    word, spelling = self.read_command_word(expected)
                if spelling in keywords and self.is_keyword(spelling, expected):
                    name, following, nesting = keywords[spelling]
                    expected = PATTERN_OR_ESAC if expected == IN_OF_CASE else following
                    # The level of a `for` loop opens with its body, since that may also be in braces.
                    self.nest(1 if in_for_header and name == "DO" else nesting)
                    in_for_header = name == "FOR" or (in_for_header and name == "_IN")
                    yield from self._keyword_tokens(name, Token(word.span, spelling))
                else:
                    expected = after_word(word, spelling, expected, self.declarations)
                    yield "WORD" if type(word) is Word else "ASSIGNMENT", word
            elif not spelling:
                if self.in_substitution:
                    raise source.error("`(` is never closed", opening - 1)
                yield END, Token(span, "")
            elif spelling == "\n":
                yield "_NEWLINE", Token(span, spelling)
                self.position = start
                self.skip_lines()
                expected = _AFTER_LINE_END.get(expected, COMMAND)
            elif spelling == "#":
                self.position = start
                self.skip_blanks()
            elif spelling == "(":
                name, word = self.read_parenthesis(start, expected)
                yield name, word
                if name != "WORD":
                    expected = PATTERN if expected == PATTERN_OR_ESAC else COMMAND
            elif expected != PATTERN and self.in_substitution and self.depth == outer_depth:
                yield END, Token(span, spelling)
            else:
                self.nest(0 if expected == PATTERN else -1)
                expected = COMMAND
                yield "RIGHT_PAREN", Token(span, spelling)

    def read_command_word(self, expected: int) -> tuple[Node, str]:
        """Reads the word or assignment at the cursor, by the rules for the place that `expected` names.

        Returns its node and, if it is plain text and so may be a keyword, that text. Otherwise the text is
        empty.
        """
        text, start = self.text, self.position
        if expected == ARGUMENT:
            # An argument that is one string in single quotes is common, and takes a short cut.
            end = text.find("'", start + 1) + 1 if text.startswith("'", start) else 0
            if end and text[end : end + 1] in " \n":
                self.position = end
                span = self.source, start, end
                return Word(span, [Quoted(span, text[start + 1 : end - 1])]), ""
            return self.read_argument(), ""
        if expected == COMMAND and self.sees("!("):
            # Unless extglob is on, which it seldom is, this runs a subshell.
            self.position += 1
            return Word(self.span_from(start), [Literal(self.span_from(start), "!")]), "!"
        if expected in _AFTER_ASSIGNMENT and text[start] not in "\"'$./[":
            from grammar.bash.assignments import read_assignment

            late = expected in (LATE_PREFIX, LATE_DECLARATION)
            node = read_assignment(self, is_argument=expected not in _BEFORE_PROGRAM, after_redirect=late)
            if node is not None:
                return node, ""
        if expected in _AFTER_ASSIGNMENT or expected == BODY_OR_ARGUMENT:
            # A program's name takes no qualifiers, so that `print(N)` stays invalid.
            word = self.read_argument(zsh=expected not in _BEFORE_PROGRAM)
        else:
            word = self.read_word()
        part = word.parts[0]
        return word, part.text if type(part) is Literal and len(word.parts) == 1 else ""

    def is_keyword(self, spelling: str, expected: int) -> bool:
        """Tells whether a word that is spelled like a keyword is one at the place that `expected` names."""
        if expected == COMMAND:
            return True
        if expected <= BODY_OR_ARGUMENT:
            return spelling != "time"
        if expected <= IN_DO_OR_BRACE:
            return spelling in ("in", "do") or (spelling == "{" and expected == IN_DO_OR_BRACE)
        return (expected, spelling) in ((IN_OF_CASE, "in"), (PATTERN_OR_ESAC, "esac"))

    def nest(self, change: int) -> None:
        """Goes one level deeper if `change` is positive, and otherwise adds it to the depth."""
        if change > 0:
            self.descend()
        else:
            self.depth += change

    def read_parenthesis(self, start: int, expected: int) -> tuple[str, Node]:
        """Reads what the `(` at `start` begins: `((arithmetic))`, a function's `()`, or a plain `(`.

        The cursor is just past it. Returns the token's kind and its node.
        """
        if (expected <= BODY_OR_ARGUMENT or expected == LOOP_NAME) and self.sees("("):
            from grammar.bash.arithmetic import read_arithmetic_command

            self.position = start
            expression = read_arithmetic_command(self)
            if expression is not None:
                return "ARITHMETIC", ArithmeticCommand(self.span_from(start), expression)
            self.position = start + 1
        self.skip_spaces()
        if self.take(")"):
            return "_EMPTY_PARENS", Token(self.span_from(start), "()")
        if expected != PATTERN_OR_ESAC:
            self.descend()
        return "LEFT_PAREN", Token((self.source, start, start + 1), "(")

    def _keyword_tokens(self, name: str, keyword: Token) -> Iterator[tuple[str, Node]]:
        """Yields a keyword's token, and those that have to be read with it.

        After `[[` that is the whole condition. After `!` or `time` it skips `time`'s options, and yields
        NOTHING if no command follows.
        """
        yield name, keyword
        if name == "LEFT_BRACKETS":
            from grammar.bash.conditions import condition_tokens

            yield from condition_tokens(self)
        elif name == "MODIFIER":
            for option in ("-p", "--") if keyword.text == "time" else ():
                self.skip_spaces()
                self.take_match(re.compile(rf"{option}(?![^ \t\n|&;()<>]|[<>]\()"))
            self.skip_blanks()
            start = self.position
            kind, _, following = self.read_token()
            self.position = start
            ends = ("\n", "", ")") if self.in_substitution and keyword.text == "time" else ("\n", "")
            if following == ";" or (kind == PUNCTUATION and following in ends):
                yield "NOTHING", Token(self.span_from(start), "")


def after_word(word: Node, spelling: str, expected: int, declarations: frozenset[str] = DECLARATIONS) -> int:
    """Returns what the scanner expects next after an assignment, or after a word that is no keyword."""
    if type(word) is not Word:
        return _AFTER_ASSIGNMENT[expected]
    if spelling in declarations and expected in _BEFORE_PROGRAM:
        return LATE_DECLARATION if expected == LATE_PREFIX else DECLARATION
    return _AFTER_WORD.get(expected, ARGUMENT)

"""Turns bash text into the tokens of bash.lark.

Whether `done` is a keyword, or `a=b` an assignment, depends on what came before. `expected` holds that.
"""

from __future__ import annotations

import re

from grammar.bash import builders
from grammar.bash.nodes import ArithmeticCommand, Command, HereDocument, Literal, Quoted, Script, Word
from grammar.bash.words import WordReader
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
    IN_OF_CASE,
    PATTERN_OR_ESAC,
    PATTERN,
    PREFIX,
    DECLARATION,
    ARGUMENT,
    FUNCTION_NAME,
    LOOP_NAME,
    CASE_SUBJECT,
) = range(14)

# For each keyword and operator: its token, what is expected after it, and the change in nesting.
_KEYWORDS = {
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
    "do": ("DO", COMMAND, 1),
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
_OPERATORS = {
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
_AFTER_WORD = {
    COPROCESS: BODY_OR_ARGUMENT,
    PATTERN_OR_ESAC: PATTERN,
    PATTERN: PATTERN,
    DECLARATION: DECLARATION,
    FUNCTION_NAME: COMMAND,
    LOOP_NAME: IN_OR_DO,
    CASE_SUBJECT: IN_OF_CASE,
}
_BEFORE_PROGRAM = frozenset((COMMAND, STAGE, COPROCESS, PREFIX))
_DECLARATIONS = frozenset(("declare", "typeset", "local", "export", "readonly", "alias", "eval", "let"))

_TOKEN = re.compile(
    r"[ \t]*+(?:"
    r"([^ \t\n|&;()<>'\"$`\\#{][^ \t\n|&;()<>'\"$`\\{]*+)(?![(<>'\"$`\\{])"
    r"|(&&|\|[|&]?|;;?&?|&(?:[!|](?=[ \t]*(?:[\n;)]|\Z))|(?!>)))(?!\\\n)"
    r"|((?:[0-9]+|\{\w+\})?(?:<<[-<]?|<[&>]|>>!(?= )|>!(?= )|>>\|?|>[&|]|[<>](?!\())|&>>?)(?!\\\n)"
    r"|)",
    re.ASCII,
)
_PLAIN_WORD, _OPERATOR, _REDIRECT = 1, 2, 3

_parser: Parser | None = None


def parse_script(source: Source, depth: int = 0) -> Script:
    scanner = Scanner(source, depth)
    body = scanner.read_commands(until_parenthesis=False)
    return Script((source, 0, len(source.text)), body, list(scanner.comments.values()))


class Scanner(WordReader):
    __slots__ = ("comments", "documents")

    def __init__(self, source: Source, depth: int = 0) -> None:
        super().__init__(source, depth)
        self.comments: dict[int, Token] = {}
        # Here-documents that wait for the end of the line, and whether each strips tabs.
        self.documents: list[tuple[HereDocument, bool]] = []

    def read_commands(self, *, until_parenthesis: bool) -> list[Command]:
        global _parser
        if _parser is None:
            _parser = Parser("bash", builders)
        waiting, self.documents = self.documents, []
        try:
            commands: list[Command] | None = _parser.parse(self._tokens(until_parenthesis))
            waiting += self.documents
        finally:
            self.documents = waiting
        return commands or []

    def skip_blanks(self) -> None:
        """Moves past blanks, line continuations and a comment."""
        text, position = self.text, self.position
        while text.startswith((" ", "\t", "\\\n"), position):
            position += 2 if text[position] == "\\" else 1
        if text.startswith("#", position):
            start, position = position, text.find("\n", position)
            position = len(text) if position < 0 else position
            self.comments[start] = Token((self.source, start, position), text[start:position])
        self.position = position

    def read_argument(self) -> Word:
        """A word that is not empty, with its brace expansions."""
        start = self.position
        word = self.read_word()
        if not word.parts:
            found = self.text[start : start + 1].strip()
            raise self.source.error(f"unexpected `{found}`" if found else "a word is missing here", start)
        for part in word.parts:
            if type(part) is Literal and "{" in part.text and part.text != "{}":
                from grammar.bash.braces import with_braces

                word.parts = with_braces(word.parts, self.depth)
                break
        return word

    def _tokens(self, until_parenthesis: bool) -> Iterator[tuple[str, Node]]:
        text, source, match_token = self.text, self.source, _TOKEN.match
        opening = self.position
        expected = COMMAND
        open_parentheses = open_conditions = 0
        blank_since = -1
        while True:
            match: re.Match[str] = match_token(text, self.position)  # type: ignore[assignment]
            kind = match.lastindex
            if kind is None:
                start = self.position = match.end()
                char = text[start : start + 1]
                if char in "<>&|;\\" or char.isdigit():
                    kind, spelling = self._read_broken_operator()
            else:
                start, self.position = match.span(kind)
                spelling = match[kind]
            span = source, start, self.position

            if kind == _PLAIN_WORD:
                if expected == ARGUMENT:
                    yield "WORD", Word(span, [Literal(span, spelling)])
                    continue
                word: Node = Word(span, [Literal(span, spelling)])
                if ("=" in spelling or "[" in spelling) and (
                    expected in _BEFORE_PROGRAM or expected == DECLARATION
                ):
                    word = self._read_assignment(start) or word
            elif kind == _OPERATOR:
                name, following = _OPERATORS[spelling]
                if expected == PATTERN and spelling == "|":
                    name, following = "_BAR", PATTERN
                expected = following
                yield name, Token(span, spelling)
                continue
            elif kind == _REDIRECT:
                yield "REDIRECT", Token(span, spelling)
                yield self._read_target(spelling)
                expected = PREFIX if expected in _BEFORE_PROGRAM else _AFTER_WORD.get(expected, ARGUMENT)
                continue
            elif char == "\n":
                self.position += 1
                if blank_since < 0 or text[blank_since:start].strip(" \t"):
                    yield "_NEWLINE", Token((source, start, start + 1), char)
                if self.documents:
                    self._read_documents(until_parenthesis)
                blank_since = self.position
                if expected not in (STAGE, IN_OR_DO, IN_OF_CASE, PATTERN_OR_ESAC):
                    expected = COMMAND
                continue
            elif char == "#" or text.startswith("\\\n", start):
                self.skip_blanks()
                if blank_since >= 0 and not text[blank_since:start].strip(" \t"):
                    blank_since = self.position
                continue
            elif not char:
                if until_parenthesis:
                    raise source.error("`(` is never closed", opening - 1)
                self._read_documents(False)
                yield END, Token(span, "")
                return
            elif char == "(":
                name, token = self._read_parenthesis(expected)
                if expected == PATTERN_OR_ESAC:
                    expected = PATTERN
                else:
                    expected = COMMAND
                    if name == "LEFT_PAREN":
                        open_parentheses += 1
                        self.descend()
                yield name, token
                continue
            elif char == ")":
                self.position += 1
                token = Token(self.span_from(start), char)
                if expected != PATTERN:
                    if until_parenthesis and not open_parentheses:
                        yield END, token
                        return
                    open_parentheses -= 1
                    self.depth -= 1
                expected = COMMAND
                yield "RIGHT_PAREN", token
                continue
            else:
                word, spelling = self._read_compound_word(start, expected)

            if type(word) is not Word:
                expected = DECLARATION if expected == DECLARATION else PREFIX
                yield "ASSIGNMENT", word
            elif spelling in _KEYWORDS and _is_keyword(spelling, expected):
                name, following, nesting = _KEYWORDS[spelling]
                expected = PATTERN_OR_ESAC if expected == IN_OF_CASE else following
                # `while` has opened a level for its condition, and its `do` goes on with that one.
                if name == "WHILE":
                    open_conditions += 1
                elif name == "DO" and open_conditions:
                    open_conditions, nesting = open_conditions - 1, 0
                if nesting > 0:
                    self.descend()
                else:
                    self.depth += nesting
                yield from self._keyword_tokens(name, Token(word.span, spelling))
            else:
                declares = spelling in _DECLARATIONS and expected in _BEFORE_PROGRAM
                expected = DECLARATION if declares else _AFTER_WORD.get(expected, ARGUMENT)
                yield "WORD", word

    def _read_compound_word(self, start: int, expected: int) -> tuple[Node, str]:
        """A word or assignment with more than plain text in it, and the keyword that it may spell."""
        text = self.text
        if text[start] == "'" and expected == ARGUMENT:
            end = text.find("'", start + 1) + 1
            if end and text[end : end + 1] in " \n":
                self.position = end
                span = self.source, start, end
                return Word(span, [Quoted(span, text[start + 1 : end - 1])]), ""
        elif expected in _BEFORE_PROGRAM or expected == DECLARATION:
            assignment = self._read_assignment(start)
            if assignment is not None:
                return assignment, ""
        elif text.startswith("=(", start) and expected == ARGUMENT:
            substitution = self.read_process_substitution()
            return Word(substitution.span, [substitution]), ""
        word = self.read_argument()
        part = word.parts[0]
        return word, part.text if type(part) is Literal and len(word.parts) == 1 else ""

    def _read_assignment(self, start: int) -> Node | None:
        from grammar.bash.assignments import read_assignment

        resume, self.position = self.position, start
        assignment = read_assignment(self)
        if assignment is None:
            self.position = resume
        return assignment

    def _read_broken_operator(self) -> tuple[int | None, str]:
        """An operator with a line continuation in it or right after it."""
        start = self.position
        if "\\\n" not in self.text[start + 1 : start + 8] or self.text[start] == "\\":
            return None, ""
        broken = re.compile(r"(?:[-0-9<>&|;]|\\\n){1,40}").match(self.text, start)
        assert broken is not None
        match = _TOKEN.match(broken[0].replace("\\\n", "") + self.text[broken.end() : broken.end() + 1])
        if match is None or match.lastindex not in (_OPERATOR, _REDIRECT):
            return None, ""
        for _ in match[0]:
            while self.text.startswith("\\\n", self.position):
                self.position += 2
            self.position += 1
        return match.lastindex, match[0]

    def _read_target(self, operator: str) -> tuple[str, Node]:
        self.skip_blanks()
        if operator.endswith(("<<", "<<-")) and not operator.endswith("<<<"):
            from grammar.bash.heredocs import announce

            document = announce(self.read_argument())
            self.documents.append((document, operator.endswith("-")))
            return "HERE_DOCUMENT", document
        return "WORD", self.read_argument()

    def _read_documents(self, in_substitution: bool) -> None:
        while self.documents:
            from grammar.bash.heredocs import read_body

            document, strip_tabs = self.documents.pop(0)
            read_body(self, document, strip_tabs=strip_tabs, in_substitution=in_substitution)

    def _read_parenthesis(self, expected: int) -> tuple[str, Node]:
        start = self.position
        if self.text.startswith("((", start) and (expected <= BODY_OR_ARGUMENT or expected == LOOP_NAME):
            expression = self.read_arithmetic()
            if expression is not None:
                return "ARITHMETIC", ArithmeticCommand(self.span_from(start), expression)
        self.position += 1
        self.skip_blanks()
        if self.text.startswith(")", self.position):
            self.position += 1
            return "_EMPTY_PARENS", Token(self.span_from(start), "()")
        return "LEFT_PAREN", Token((self.source, start, start + 1), "(")

    def _keyword_tokens(self, name: str, keyword: Token) -> Iterator[tuple[str, Node]]:
        yield name, keyword
        if name == "LEFT_BRACKETS":
            from grammar.bash.conditions import condition_tokens

            yield from condition_tokens(self)
        elif name == "MODIFIER":
            self.skip_blanks()
            for option in ("-p", "--") if keyword.text == "time" else ():
                end = self.position + 2
                if self.text.startswith(option, self.position) and self.text[end : end + 1] in " \t\n;":
                    self.position = end
                    self.skip_blanks()
            following = self.text[self.position : self.position + 2]
            if following[:1] in "\n;" and following not in (";;", ";&"):
                yield "NOTHING", Token(self.span_from(self.position), "")


def _is_keyword(spelling: str, expected: int) -> bool:
    if expected == COMMAND:
        return True
    if expected <= BODY_OR_ARGUMENT:
        return spelling != "time"
    if expected == IN_OR_DO:
        return spelling in ("in", "do", "{")
    return (expected, spelling) in ((IN_OF_CASE, "in"), (PATTERN_OR_ESAC, "esac"))

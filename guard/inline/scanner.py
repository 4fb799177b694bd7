"""Splits JavaScript, Perl, Ruby or PHP into tokens, with brackets nested. It accepts any text."""

from __future__ import annotations

import re

from guard.analysis.changes import Analysis
from guard.analysis.values import without_marks

# These are the kinds of token. A GROUP's text is its opening bracket. A GAP is a shell value outside any
# string.
WORD, NUMBER, OPERATOR, GROUP, GAP = "word", "number", "operator", "group", "gap"
STRING, COMMAND, GLOB, WORD_LIST = "string", "command", "glob", "word list"
PATTERN, SUBSTITUTION = "pattern", "substitution"
END = "end"  # a word that closes a group

_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_BEFORE_A_VALUE = frozenset(
    "return typeof case when if elsif unless while until and or not split grep".split()
)


class CodeToken:
    """A token is one word, operator, literal or bracketed group of inline code.

    `inner` has a group's tokens, or a string's pieces: its text as strings, and its code as groups. `spaced`
    says that a blank comes before it.
    """

    __slots__ = ("kind", "text", "start", "end", "inner", "starts_line", "spaced")

    def __init__(
        self, kind: str, text: str, start: int, end: int, inner: list[CodeToken] | None = None
    ) -> None:
        self.kind = kind
        self.text = text
        self.start = start
        self.end = end
        self.inner = inner or []
        self.starts_line = self.spaced = False

    def is_operator(self, *texts: str) -> bool:
        return self.kind == OPERATOR and self.text in texts

    def is_word(self, *texts: str) -> bool:
        return self.kind == WORD and self.text in texts

    def opens(self, brackets: str) -> bool:
        """Tells whether this is a group that one of these brackets opens."""
        return self.kind == GROUP and self.text in brackets


NO_TOKEN = CodeToken(OPERATOR, ";", 0, 0)


def token_pattern(comment: str, word: str) -> re.Pattern[str]:
    """Returns the pattern for a language's next token, given those for its comments and its words.

    The name of the group that matches is the token's kind, or else `line` or `close`.
    """
    return re.compile(
        rf"(?>(?:[ \t\r]++|\\\n|{comment})*)"
        rf"(?:(?P<line>\n)|(?P<{NUMBER}>\d\w*+(?:\.\d++)?)|(?P<{WORD}>{word})"
        rf"|(?P<{GROUP}>[(\[{{])|(?P<close>[)\]}}])|(?P<{GAP}>[\ufdd0-\ufdef]++)"
        rf"|(?P<{OPERATOR}>\.\.\.?|=>|->|::|[?&]\.(?!\d)|[=!]~|[=!<>]==?|\+\+|(?:\|\||&&|\?\?|[-+*.])=?|<<|(?s:.)))"
    )


class InlineScanner:
    """A scanner splits a stretch of code into tokens.

    A language gives its `pattern` and `interpolation`, and reads its own quotes in `special`.
    """

    pattern: re.Pattern[str]
    interpolation: str

    def __init__(self, analysis: Analysis, text: str, start: int = 0, end: int | None = None) -> None:
        self.analysis = analysis
        self.text = text
        self.position = start
        self.end = len(text) if end is None else end
        # This is where the code goes on after the here-documents of this line.
        self._after_documents = 0

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Turns a word or an operator into the literal that it starts, if it starts one."""
        raise NotImplementedError

    def interpolated(self, match: re.Match[str]) -> list[CodeToken]:
        """Returns the tokens of an interpolation: what follows its opening brace, or else the match
        itself.
        """
        return self.tokens() if match[0].endswith("{") else self.piece(*match.span()).tokens()

    def piece(self, start: int, end: int) -> InlineScanner:
        """Returns a new scanner for a part of the same text."""
        return type(self)(self.analysis, self.text, start, end)

    def tokens(self, *, outermost: bool = False) -> list[CodeToken]:
        """Reads and returns the tokens up to the next closing bracket.

        If `outermost`, it reads to the end.
        """
        scanned: list[CodeToken] = []
        previous, starts_line = NO_TOKEN, False
        self.analysis.descend()
        while match := self.pattern.match(self.text, self.position, self.end):
            kind, self.position = str(match.lastgroup), match.end()
            if kind == "line":
                self.position, starts_line = max(self.position, self._after_documents), True
                continue
            if kind == "close":
                if outermost:
                    continue
                break
            start = match.start(kind)
            token = CodeToken(kind, match[kind], start, self.position)
            token.starts_line, token.spaced = starts_line, start > match.start()
            if kind == GROUP:
                token.inner = self.tokens()
            else:
                self.special(token, previous)
                if token.kind == END and not outermost:
                    break
            token.end = self.position
            scanned.append(token)
            previous, starts_line = token, False
        self.analysis.depth -= 1
        self.analysis.spend(len(scanned) // 2)
        return scanned

    def expects_value(self, token: CodeToken, previous: CodeToken) -> bool:
        """Tells whether a `/` or the like starts a literal here, and is no operator."""
        if previous.kind == OPERATOR:
            return previous.text != "++"
        if previous.kind != WORD or previous.text[0] in "$@%":
            return False
        is_argument = token.spaced and not self.text.startswith((" ", "="), self.position)
        return previous.text in _BEFORE_A_VALUE or is_argument

    def skip(self, pattern: str) -> re.Match[str] | None:
        """Moves past the pattern if it matches here, and returns the match or else None."""
        match = re.compile(pattern).match(self.text, self.position, self.end)
        self.position = match.end() if match else self.position
        return match

    def quoted(self, token: CodeToken, kind: str, opener: str, *, escapes: bool, code: bool) -> None:
        """Reads the literal that `opener` has just begun into `token`. With no opener, that is all the rest.

        `escapes` says that backslashes are decoded, and `code` that interpolations count.
        """
        closer = _CLOSERS.get(opener, opener)
        stops = [r"\\(?:x\w\w|u\w{4}|(?s:.))", *map(re.escape, filter(None, dict.fromkeys((opener, closer))))]
        if code:
            stops.append(self.interpolation)
        pattern = re.compile("|".join(stops))
        pieces: list[CodeToken] = []
        text: list[str] = []
        depth = steps = 0
        while match := pattern.search(self.text, self.position, self.end):
            text.append(self.text[self.position : match.start()])
            stop = match[0]
            self.position = match.end()
            steps += 1
            if stop == closer and not depth:
                break
            if stop in (opener, closer):
                depth += 1 if stop == opener else -1
                text.append(stop)
            elif stop[0] == "\\" and escapes:
                text.append(_unescaped(stop))
            elif stop[0] == "\\":
                # Even a plain string can escape a backslash and its own quotes.
                text.append(stop[1:] if stop[1:] in ("\\", opener, closer) else stop)
            else:
                pieces += [
                    CodeToken(STRING, "".join(text), 0, 0),
                    CodeToken(GROUP, "(", 0, 0, self.interpolated(match)),
                ]
                text = []
        else:
            text.append(self.text[self.position : self.end])
            self.position = self.end
        self.analysis.spend(steps // 4)
        token.kind, token.text = kind, "".join(text)
        token.inner = [*pieces, CodeToken(STRING, token.text, 0, 0)] if pieces else []

    def document(self, token: CodeToken, name: str, *, code: bool) -> None:
        """Makes `token` the here-document that starts on the next line, and ends at `name`."""
        start = max(self.text.find("\n", self.position, self.end) + 1 or self.end, self._after_documents)
        self.analysis.spend(20 + (start - self.position) // 1000)
        last = re.compile(rf"(?m)^[ \t]*+{re.escape(name)}\b").search(self.text, start, self.end)
        end, self._after_documents = last.span() if last else (self.end, self.end)
        self.piece(start, end).quoted(token, STRING, "", escapes=code, code=code)


def _unescaped(escape: str) -> str:
    """Returns the character that a backslash escape stands for, by its letter or its hexadecimal code."""
    if len(escape) == 2:
        return _ESCAPES.get(escape[1], escape[1])
    try:
        return without_marks(chr(int(escape[2:], 16)).encode(errors="replace").decode())
    except ValueError:
        return escape[1:]

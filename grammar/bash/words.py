"""Reads one word: its quoting, and the expansions and substitutions in it."""

from __future__ import annotations

import re

from grammar.bash import nodes
from grammar.bash.nodes import Command, Literal, Part, Quoted, Word
from grammar.errors import LimitError, ParseError
from grammar.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grammar.node import Span


class Context:
    """A place where text is read: what ends it, which pair of brackets nests in it, and how it quotes.

    Where `escapable` is set, the text is as if in double quotes, and a backslash escapes only those characters.
    """

    __slots__ = ("stops", "brackets", "escapable", "special", "_plain")

    def __init__(self, stops: str, brackets: str = "", escapable: str = "", quotes: str = "'\"") -> None:
        self.stops = stops
        self.brackets = brackets
        self.escapable = escapable
        self.special = stops + brackets + quotes + "$`\\" + ("" if escapable else "<>")
        self._plain: re.Pattern[str] | None = None

    def plain(self) -> re.Pattern[str]:
        """Matches a run of ordinary characters. Compiled on first use, for the sake of a cold start."""
        if self._plain is None:
            self._plain = re.compile(f"[^{re.escape(self.special)}]*")
        return self._plain


UNQUOTED = Context(" \t\n|&;()<>")
DOUBLE_QUOTED = Context('"', escapable='$`"\\', quotes="")
HERE_DOCUMENT = Context("", escapable="$`\\", quotes="")
IN_PARENTHESES = Context(")", "()")
ARITHMETIC = Context(")", "()", escapable='$`"\\')
SUBSCRIPT = Context("]", "[]", escapable='$`"\\')

_NAME = re.compile(r"[A-Za-z_](?:[A-Za-z0-9_]|(?:\\\n)+(?=[A-Za-z0-9_]))*|[-0-9@*#?$!]")
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")
# No `e` or `+`: those qualifiers run code.
_ZSH_QUALIFIERS = r"\((?:#q)?[-./@=*%^,:\[\]0-9A-Za-df-z]+(?:(?<=[amcLlMwhsdk])\+[-./@,\[\]0-9A-Za-df-z]+)?\)"


class WordReader:
    """A position in a source. Each method reads what starts there, and moves past it."""

    __slots__ = ("source", "text", "position", "depth", "dead_ends")

    def __init__(self, source: Source, depth: int = 0) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.depth = depth
        # Where a first reading failed. Trying it again at each level of nesting would take exponential time.
        self.dead_ends: set[int] = set()

    def read_commands(self, *, until_parenthesis: bool) -> list[Command]:
        """The commands up to the end of the text, or up to and past an unmatched `)`."""
        raise NotImplementedError

    def descend(self) -> None:
        self.depth += 1
        if self.depth >= 10:
            self.source.check_nesting(self.depth, self.position)

    def span_from(self, start: int) -> Span:
        return self.source, start, self.position

    def read_word(self, *, regular_expression: bool = False) -> Word:
        start = self.position
        parts = self.read_parts(UNQUOTED)
        while self.text.startswith(("(", "|"), self.position):
            more = self._read_regular_expression_piece() if regular_expression else self._read_group(parts)
            if not more:
                break
            parts += more + self.read_parts(UNQUOTED)
        return Word((self.source, start, self.position), parts)

    def read_until(self, context: Context) -> Word:
        start = self.position
        parts = self.read_parts(context)
        return Word(self.span_from(start), parts)

    def read_enclosed(self, context: Context, opening: str) -> Word:
        """Reads from `opening` to just past the character that closes it."""
        start = self.position
        self.descend()
        self.position += len(opening)
        word = self.read_until(context)
        if self.position >= len(self.text):
            raise self.source.error(f"`{opening}` is never closed", start)
        self.position += 1
        self.depth -= 1
        return word

    def read_parts(self, context: Context) -> list[Part]:
        text, source, size = self.text, self.source, len(self.text)
        skip_plain = context.plain().match
        plain_kind = Quoted if context is DOUBLE_QUOTED or context is HERE_DOCUMENT else Literal
        parts: list[Part] = []
        pending: list[str] = []
        start = position = self.position
        open_brackets = 0
        while True:
            end = skip_plain(text, position).end()  # type: ignore[union-attr]
            if end > position:
                pending.append(text[position:end])
            position = self.position = end
            char = text[end] if end < size else ""
            part = None
            if not char:
                pass
            elif char == "\\":
                escaped = text[end + 1 : end + 2]
                if escaped == "\n":
                    position += 2
                    continue
                escapes = escaped and (not context.escapable or escaped in context.escapable)
                if not escapes or plain_kind is Quoted:
                    pending.append(escaped if escapes else char + escaped)
                    position += 1 + len(escaped)
                    continue
                self.position += 2
                part = Quoted((source, end, end + 2), escaped)
            elif char in "<>" and text.startswith("(", end + 1) and not context.escapable:
                part = self.read_process_substitution()
            elif char not in context.stops or (open_brackets and char in context.brackets):
                if char in "$`'\"":
                    part = self._read_special(char, context)
                elif char in context.brackets:
                    open_brackets += 1 if char == context.brackets[0] else -1
                if part is None:
                    pending.append(char)
                    position += 1
                    continue
            if pending:
                parts.append(plain_kind((source, start, end), "".join(pending)))
                pending = []
            if part is None:
                return parts
            parts.append(part)
            start = position = self.position

    def read_process_substitution(self) -> Part:
        start = self.position
        body = self._read_substitution(start + 2)
        return nodes.ProcessSubstitution(self.span_from(start), self.text[start], body)

    def read_arithmetic(self) -> Word | None:
        """Reads `((...))`, or stays put if the two parentheses are not closed together."""
        start, depth = self.position, self.depth
        if start not in self.dead_ends:
            try:
                expression = self.read_enclosed(ARITHMETIC, "((")
                if self.text.startswith(")", self.position):
                    self.position += 1
                    return expression
            except LimitError:
                raise
            except ParseError:
                pass
            self.dead_ends.add(start)
        self.position, self.depth = start, depth
        return None

    def read_late(self, source: Source) -> list[Part]:
        """The parts of a here-document, or of other text whose faults bash finds only when it expands it."""
        reader = type(self)(source, self.depth)
        try:
            return reader.read_parts(HERE_DOCUMENT)
        except LimitError:
            raise
        except ParseError as error:
            return [nodes.BadSubstitution((source, 0, len(source.text)), error.message)]

    def read_dollar(self, *, quoted: bool) -> Part | None:
        """The expansion that starts at a `$`, or None if that stands for itself."""
        text, start = self.text, self.position
        after = start + 1
        while text.startswith("\\\n", after):
            after += 2
        char = text[after : after + 1]
        self.position = after
        if char == "(":
            expression = self.read_arithmetic() if text.startswith("((", after) else None
            if expression is not None:
                return nodes.ArithmeticExpansion(self.span_from(start), expression)
            body = self._read_substitution(after + 1)
            return nodes.CommandSubstitution(self.span_from(start), body)
        if char == "{":
            from grammar.bash.parameters import read_braced_parameter

            return read_braced_parameter(self, start, quoted)
        if char == "[":
            expression = self.read_enclosed(SUBSCRIPT, "[")
            return nodes.ArithmeticExpansion(self.span_from(start), expression)
        match = _NAME.match(text, after)
        if match is None:
            self.position = start
            return None
        self.position = match.end()
        return nodes.Parameter(self.span_from(start), match[0].replace("\\\n", ""))

    def _read_special(self, char: str, context: Context) -> Part | None:
        start = self.position
        if char == "'":
            return self._read_single_quoted(context)
        if char == "`":
            return self._read_backquoted(context)
        if char == "$":
            quote = self.text[start + 1 : start + 2] if "'" in context.special else ""
            if quote == "'":
                return self._read_ansi_c()
            if quote != '"':
                return self.read_dollar(quoted=bool(context.escapable))
            self.position += 1
        opening = self.position
        self.position += 1
        parts = self.read_parts(DOUBLE_QUOTED)
        if self.position >= len(self.text):
            raise self.source.error('`"` is never closed', opening)
        self.position += 1
        return nodes.DoubleQuoted((self.source, start, self.position), parts)

    def _read_single_quoted(self, context: Context) -> Part:
        start = self.position
        end = self.text.find("'", start + 1) + 1
        if not end:
            raise self.source.error("`'` is never closed", start)
        self.position = end
        if context.escapable:
            # As in "${x:-'$(cmd)'}": the quotes hide a closing bracket, but stay, and cmd runs.
            parts = self.read_late(Source(self.text[start:end], self.source, start))
            return nodes.DoubleQuoted(self.span_from(start), parts)
        return Quoted((self.source, start, end), self.text[start + 1 : end - 1])

    def _read_ansi_c(self) -> Part:
        from grammar.bash.escapes import decode_escapes

        start = self.position
        content = self._read_escaped_up_to("'", start + 2)
        return Quoted(self.span_from(start), decode_escapes(content).partition("\0")[0])

    def _read_backquoted(self, context: Context) -> Part:
        start = self.position
        content = self._read_escaped_up_to("`", start + 1)
        escape = r'\\([$`\\"])' if context is DOUBLE_QUOTED else r"\\([$`\\])"
        removed = tuple(match.start() - count for count, match in enumerate(re.finditer(escape, content)))
        inner = type(self)(
            Source(re.sub(escape, r"\1", content), self.source, start + 1, removed), self.depth
        )
        inner.descend()
        try:
            body = inner.read_commands(until_parenthesis=False)
        except LimitError:
            raise
        except ParseError as error:
            return nodes.BadSubstitution(self.span_from(start), error.message)
        return nodes.CommandSubstitution(self.span_from(start), body)

    def _read_escaped_up_to(self, quote: str, start: int) -> str:
        match = re.compile(rf"(?:[^{quote}\\]++|\\.)*+{quote}", re.DOTALL).match(self.text, start)
        if match is None:
            raise self.source.error(f"the opening {quote} is never closed", self.position)
        self.position = match.end()
        return match[0][:-1]

    def _read_substitution(self, start: int) -> list[Command]:
        self.position = start
        depth = self.depth
        self.descend()
        body = self.read_commands(until_parenthesis=True)
        self.depth = depth
        return body

    def _read_group(self, parts: list[Part]) -> list[Part]:
        """A parenthesis that continues the word: an extended glob, or zsh's qualifiers after a glob."""
        start = self.position
        last = parts[-1] if parts else None
        if self.text[start] != "(" or last is None:
            return []
        if isinstance(last, Literal) and last.text.endswith(_EXTENDED_GLOBS):
            operator = last.text[-1]
            parts[-1:] = (
                [Literal((self.source, last.span[1], start - 1), last.text[:-1])] if last.text[1:] else []
            )
            pattern = self.read_enclosed(IN_PARENTHESES, "(")
            return [nodes.PatternGroup(self.span_from(start - 1), operator, pattern)]
        is_glob = any(isinstance(part, Literal) and ("*" in part.text or "?" in part.text) for part in parts)
        if is_glob and re.compile(_ZSH_QUALIFIERS).match(self.text, start):
            pattern = self.read_enclosed(IN_PARENTHESES, "(")
            return [nodes.PatternGroup(self.span_from(start), "", pattern)]
        return []

    def _read_regular_expression_piece(self) -> list[Part]:
        start = self.position
        if self.text[start] == "|":
            self.position += 1
            return [Literal(self.span_from(start), "|")]
        inner = self.read_enclosed(IN_PARENTHESES, "(")
        left = Literal((self.source, start, start + 1), "(")
        return [left, *inner.parts, Literal(self.span_from(self.position - 1), ")")]

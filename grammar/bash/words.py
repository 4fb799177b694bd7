"""Reads one word: its quoting, and the expansions and substitutions in it."""

from __future__ import annotations

import re

from grammar.bash import nodes
from grammar.bash.cursor import Cursor
from grammar.bash.nodes import Command, Literal, Part, Quoted, Word
from grammar.errors import LimitError, ParseError
from grammar.source import Source


class Context:
    """A context is a place where text is read: what ends it, which brackets nest in it, and how it quotes.

    Where `escapable` is set, the text is as if in double quotes: a backslash escapes only those characters.
    """

    __slots__ = ("stops", "brackets", "escapable", "special", "_plain")

    def __init__(self, stops: str, brackets: str = "", escapable: str = "", quotes: str = "'\"") -> None:
        self.stops = stops
        self.brackets = brackets
        self.escapable = escapable
        self.special = stops + brackets + quotes + "$`\\" + ("" if escapable else "<>")
        self._plain: re.Pattern[str] | None = None

    def plain(self) -> re.Pattern[str]:
        """Returns the pattern for a run of ordinary characters.

        It is compiled on first use, for a cold start.
        """
        if self._plain is None:
            self._plain = re.compile(f"[^{re.escape(self.special)}]*")
        return self._plain


UNQUOTED = Context(" \t\n|&;()<>")
DOUBLE_QUOTED = Context('"', escapable='$`"\\', quotes="")
HERE_DOCUMENT = Context("", escapable="$`\\", quotes="")
IN_PARENTHESES = Context(")", "()")
SUBSCRIPT = Context("]", "[]", escapable='$`"\\')

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[-0-9@*#?$!]")
_EXTENDED_GLOBS = ("?", "*", "+", "@", "!")


class WordReader(Cursor):
    """A word reader reads the pieces of words.

    Each method reads what starts at the cursor, and moves past it.
    """

    __slots__ = ()

    def read_commands(self, *, until_parenthesis: bool) -> list[Command]:
        """Returns the commands up to the end of the text, or up to and past an unmatched `)`."""
        raise NotImplementedError

    def read_word(self) -> Word:
        return self.finish_word(self.position, [])

    def finish_word(self, start: int, parts: list[Part], *, qualifiers: bool = False) -> Word:
        """Reads the rest of the word that began at `start` with `parts`, and returns the whole word.

        `qualifiers` says whether zsh's glob qualifiers may end it.
        """
        parts += self.read_parts(UNQUOTED)
        while parts and self.text.startswith("(", self.position):
            group = self._read_group(parts, qualifiers)
            if not group:
                break
            parts += group + self.read_parts(UNQUOTED)
        return Word((self.source, start, self.position), parts)

    def read_regular_expression(self) -> Word:
        """Reads the word after `=~`, in which `|` and parentheses are text."""
        start = self.position
        parts = self.read_parts(UNQUOTED)
        while self.text.startswith(("(", "|"), self.position):
            if self.take("|"):
                parts.append(Literal(self.span_from(self.position - 1), "|"))
            else:
                parts += self._read_pair()
            parts += self.read_parts(UNQUOTED)
        return Word(self.span_from(start), parts)

    def read_until(self, context: Context) -> Word:
        """Reads a word up to the first character that ends this context, and stops before that."""
        start = self.position
        parts = self.read_parts(context)
        return Word(self.span_from(start), parts)

    def read_enclosed(self, context: Context, opening: str) -> Word:
        """Reads from `opening` to just past the character that closes it, and returns the word
        between them.
        """
        start = self.position
        self.descend()
        self.take(opening)
        word = self.read_until(context)
        if self.position >= len(self.text):
            raise self.source.error(f"`{opening}` is never closed", start)
        self.position += 1
        self.depth -= 1
        return word

    def read_parts(self, context: Context) -> list[Part]:
        """Reads up to the first character that ends this context, and returns the parts of that text.

        Plain text gathers in `pending` until a quote, an escape or an expansion makes a part of its own.
        """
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
            part: Part | None = None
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
            elif char in "<>" and not context.escapable and self.sees(char + "("):
                part = self.read_process_substitution()
            elif char not in context.stops or (open_brackets and char in context.brackets):
                if char in "$`'\"":
                    part = self.read_special(char, context)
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
        operator = self.text[start]
        body = self.read_substitution(operator + "(")
        return nodes.ProcessSubstitution(self.span_from(start), operator, body)

    def read_substitution(self, opening: str) -> list[Command]:
        """Reads from `opening` to just past the closing `)`, and returns the commands between them."""
        self.take(opening)
        self.descend()
        body = self.read_commands(until_parenthesis=True)
        self.depth -= 1
        return body

    def read_late(self, source: Source) -> list[Part]:
        """Returns the parts of a here-document, or of other text whose faults bash finds only when it expands
        it.

        Invalid text becomes a BadSubstitution, and raises no ParseError.
        """
        reader = type(self)(source, self.depth, self.effort)
        try:
            return reader.read_parts(HERE_DOCUMENT)
        except LimitError:
            raise
        except ParseError as error:
            return [nodes.BadSubstitution((source, 0, len(source.text)), error.message)]

    def read_dollar(self, *, quoted: bool) -> Part | None:
        """Reads the expansion that starts at a `$`, or stays there and returns None if that is plain text."""
        text, start = self.text, self.position
        after = start + 1
        while text.startswith("\\\n", after):
            after += 2
        char = text[after : after + 1]
        self.position = after
        if char == "(":
            if self.sees("(("):
                from grammar.bash.arithmetic import read_arithmetic_or_substitution

                return read_arithmetic_or_substitution(self, start)
            body = self.read_substitution("(")
            return nodes.CommandSubstitution(self.span_from(start), body)
        if char == "[":
            expression = self.read_enclosed(SUBSCRIPT, "[")
            return nodes.ArithmeticExpansion(self.span_from(start), expression)
        parameter = self.read_parameter(start, braced=char == "{", quoted=quoted)
        if parameter is None:
            self.position = start
        return parameter

    def read_parameter(self, start: int, *, braced: bool, quoted: bool) -> Part | None:
        """Reads the `name` or `{...}` after the dollar sign at `start`.

        Returns None if it is no parameter.
        """
        if braced:
            from grammar.bash.parameters import read_braced_parameter

            return read_braced_parameter(self, start, quoted)
        match = self.take_match(_NAME)
        return None if match is None else nodes.Parameter(self.span_from(start), match[0])

    def read_special(self, char: str, context: Context) -> Part | None:
        """Reads the string, substitution or expansion that `char`, a quote or a `$` at the cursor, starts.

        Returns None for a `$` that is plain text.
        """
        start = self.position
        if char == "'":
            return self._read_single_quoted(context)
        if char == "`":
            return self._read_backquoted(context)
        if char == "$":
            quotes = "'" in context.special
            if quotes and self.take("$'"):
                return self._read_ansi_c(start, context)
            if not (quotes and not self.is_zsh and self.take('$"')):
                return self.read_dollar(quoted=bool(context.escapable))
        else:
            self.position += 1
        parts = self.read_parts(DOUBLE_QUOTED)
        if self.position >= len(self.text):
            raise self.source.error('`"` is never closed', start)
        self.position += 1
        return nodes.DoubleQuoted((self.source, start, self.position), parts)

    def _read_single_quoted(self, context: Context) -> Part:
        """Reads `'...'`. Where the context is as if in double quotes, the expansions in it still count."""
        start = self.position
        end = self.text.find("'", start + 1) + 1
        if not end:
            raise self.source.error("`'` is never closed", start)
        self.position = end
        if context.escapable:
            # As in "${x:-'$(cmd)'}": the quotes hide a closing bracket, but stay, and cmd runs.
            parts = self.read_late(self.source.piece(start, end))
            return nodes.DoubleQuoted(self.span_from(start), parts)
        return Quoted((self.source, start, end), self.text[start + 1 : end - 1])

    def _read_ansi_c(self, start: int, context: Context) -> Part:
        """Reads the rest of `$'...'`, and returns its text with the escapes decoded, up to any NUL."""
        from grammar.bash.escapes import decode_escapes

        text = decode_escapes(self._read_escaped_up_to("'", start)).partition("\0")[0]
        if context.escapable and ("$(" in text or "`" in text):
            return nodes.BadSubstitution(self.span_from(start), "bash would run what these escapes spell")
        return Quoted(self.span_from(start), text)

    def _read_backquoted(self, context: Context) -> Part:
        """Reads and parses the commands in backquotes.

        If they are invalid, the result is a BadSubstitution.
        """
        start = self.position
        self.position += 1
        content = self._read_escaped_up_to("`", start)
        source = self.source.piece(start + 1, self.position - 1)
        if "\\" in content:
            source = source.without(
                r'(\\\n)|(\\)[$`\\"]' if context is DOUBLE_QUOTED else r"(\\\n)|(\\)[$`\\]"
            )
        inner = type(self)(source, self.depth, self.effort)
        inner.descend()
        try:
            body = inner.read_commands(until_parenthesis=False)
        except LimitError:
            raise
        except ParseError as error:
            return nodes.BadSubstitution(self.span_from(start), error.message)
        return nodes.CommandSubstitution(self.span_from(start), body)

    def _read_escaped_up_to(self, quote: str, opening: int) -> str:
        """Moves past the next `quote` that no backslash escapes, and returns the raw text before it.

        `opening` is the position for the error if there is none.
        """
        match = re.compile(rf"(?>(?:[^{quote}\\]++|\\.)*){quote}", re.DOTALL).match(self.text, self.position)
        if match is None:
            raise self.source.error(f"the opening {quote} is never closed", opening)
        self.position = match.end()
        return match[0][:-1]

    def _read_group(self, parts: list[Part], qualifiers: bool) -> list[Part]:
        """Reads a parenthesis that continues a word: an extended glob such as `@(a|b)`, or zsh's qualifiers.

        Returns the new parts, or none if the word ends here. A glob's sign is taken off the end of `parts`.
        """
        last = parts[-1]
        if type(last) is Literal and last.text.endswith(_EXTENDED_GLOBS):
            start = self.text.rindex(last.text[-1], 0, self.position)
            parts.pop()
            if len(last.text) > 1:
                parts.append(Literal((self.source, last.span[1], start), last.text[:-1]))
            pattern = self.read_enclosed(IN_PARENTHESES, "(")
            group = nodes.PatternGroup(self.span_from(start), last.text[-1], pattern)
            if qualifiers and ("e" in pattern.spelling or "+" in pattern.spelling):
                from grammar.bash.qualifiers import refuse_code

                refuse_code(group)
            return [group]
        if type(last) is nodes.Parameter and last.spelling.endswith(_EXTENDED_GLOBS):
            # Bash takes `$?(a)` for an extended glob too, until it expands the parameter.
            return self._read_pair()
        if qualifiers:
            from grammar.bash.qualifiers import read_qualifiers

            return read_qualifiers(self, parts)
        return []

    def _read_pair(self) -> list[Part]:
        """Reads a pair of parentheses as plain text, and returns them with the parts between them."""
        start = self.position
        inner = self.read_enclosed(IN_PARENTHESES, "(")
        left = Literal((self.source, start, start + 1), "(")
        return [left, *inner.parts, Literal(self.span_from(self.position - 1), ")")]

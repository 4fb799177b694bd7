"""Extends the bash scanner with zsh's operators, keywords and words."""

from __future__ import annotations

import re

from grammar.bash.nodes import ArithmeticCommand, Literal, Part, PatternGroup, Word
from grammar.bash.scanner import (
    AFTER_REDIRECTS,
    COMMAND,
    DECLARATIONS,
    KEYWORDS,
    OPERATORS,
    STAGE,
    Scanner,
)
from grammar.bash.words import UNQUOTED, Context
from grammar.bash.zsh.short_forms import ShortForms
from grammar.node import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from grammar.node import Node

# This has the groups of `tokens.TOKEN`.
_TOKEN = (
    r"[ \t]*+(?:\\\n[ \t]*+)*(?:"
    r"([^ \t\n|&;()<>'\"$`\\#{}][^ \t\n|&;()<>'\"$`\\{}]*+)(?![(<>'\"$`\\{}])"
    r"|(&&|\|[|&]?|;[;&|]?|&(?:[!|]|(?!>)))"
    r"|((?:[0-9]|\{[A-Za-z_]\w*+\})?(?:<<[-<]?|<[&>]|<(?!\(|[0-9]*-[0-9]*>)|(?:&>>?|>>?&|>>?(?!\())[!|]?))"
    r"|([\n#()]|\Z)"
    r"|())"
)
_NUMBER_RANGE = r"<([0-9]*-[0-9]*)>"
_IN_GROUP = Context("();&<")
_AT_COMMAND = (COMMAND, STAGE, AFTER_REDIRECTS)

# `ShortForms` reads the header after a keyword and keeps the depth, so a command follows each of these.
_KEYWORDS = {
    **{word: (name, COMMAND, 0) for word, (name, _, _) in KEYWORDS.items() if word not in ("in", "]]")},
    "foreach": ("FOR", COMMAND, 0),
    "end": ("DONE", COMMAND, 0),
    "repeat": ("REPEAT", COMMAND, 0),
}
_OPERATORS = OPERATORS | dict.fromkeys((";;", ";&", ";|"), ("CASE_END", COMMAND))


class ZshScanner(Scanner):
    """This scanner reads zsh, and yields the tokens of the bash grammar."""

    __slots__ = ()

    is_zsh = True
    token_syntax = _TOKEN
    keywords = _KEYWORDS
    operators = _OPERATORS
    declarations = DECLARATIONS | {"integer", "float"}

    def tokens(self) -> Iterator[tuple[str, Node]]:
        """Yields the tokens of the text, with the keywords added that zsh's short forms leave out."""
        return ShortForms(self, super().tokens()).spelled_out()

    def is_keyword(self, spelling: str, expected: int) -> bool:
        """Tells whether a word spelled like a keyword is one here: where a command starts, and `}`
        anywhere.
        """
        if spelling == "time":
            return expected == COMMAND
        return expected in _AT_COMMAND or spelling == "}"

    def nest(self, change: int) -> None:
        """Does nothing, since a short form has no keyword at its end. `ShortForms` keeps the depth."""

    def read_command_word(self, expected: int) -> tuple[Node, str]:
        """Reads a word as bash does, but takes a group's brace for a word even with no blank after it.

        Returns the node and, if it may be a keyword, its text.
        """
        start = self.position
        opens_group = expected in _AT_COMMAND and self.take("{")
        if opens_group or self.take_closing_brace():
            span, brace = self.span_from(start), self.text[start]
            return Word(span, [Literal(span, brace)]), brace
        return super().read_command_word(expected)

    def take_closing_brace(self) -> bool:
        """Moves past a `}` that stands alone, which ends a group wherever it is, and tells whether it did."""
        if self.sees("}") and self.text[self.position + 1 : self.position + 2] in " \t\n;&|)<>}":
            return self.take("}")
        return False

    def read_parenthesis(self, start: int, expected: int) -> tuple[str, Node]:
        """Reads what the `(` at `start` begins: a function's `()`, a pattern, arithmetic or a subshell.

        The cursor is just past it. Returns the token's kind and its node.
        """
        if self.take(")"):
            return "_FUNCTION_PARENS", Token(self.span_from(start), "()")
        self.position = start
        if expected not in _AT_COMMAND:
            return "WORD", self.read_argument()
        if self.sees("(("):
            from grammar.bash.arithmetic import read_arithmetic_command

            expression = read_arithmetic_command(self)
            if expression is not None:
                return "ARITHMETIC", ArithmeticCommand(self.span_from(start), expression)
        self.position = start + 1
        return "LEFT_PAREN", Token(self.span_from(start), "(")

    def read_parameter(self, start: int, *, braced: bool, quoted: bool) -> Part | None:
        """Reads the parameter after the dollar sign at `start` by zsh's rules, or returns None if there is
        none.
        """
        from grammar.bash.zsh.parameters import read_bare_parameter, read_braced_parameter

        if braced:
            return read_braced_parameter(self, start, quoted)
        return read_bare_parameter(self, start, quoted)

    def finish_word(self, start: int, parts: list[Part], *, qualifiers: bool = False) -> Word:
        """Reads the rest of the word that began at `start` with `parts`, by zsh's rules for patterns.

        Whether its last group holds qualifiers depends on the shell's options, and is left open.
        """
        parts += self._read_pattern(UNQUOTED)
        self._give_back_closing_brace(parts)
        return Word(self.span_from(start), parts)

    def _read_pattern(self, context: Context) -> list[Part]:
        """Reads the parts of a word, among them zsh's groups such as `(a|b)` and ranges such as `<1-9>`."""
        parts = self.read_parts(context)
        while self.text.startswith(("(", "<"), self.position) and not self.sees("()"):
            group = self._read_number_range() if self.sees("<") else self._read_group_of_patterns()
            if group is None:
                break
            parts += [group, *self.read_parts(context)]
        return parts

    def _read_number_range(self) -> Part | None:
        """Reads zsh's pattern for numbers, such as `<1-9>`, or returns None if this `<` starts none."""
        start = self.position
        match = self.take_match(re.compile(_NUMBER_RANGE))
        if match is None:
            return None
        inside = self.source, start + 1, self.position - 1
        return PatternGroup(self.span_from(start), "<", Word(inside, [Literal(inside, match[1])]))

    def _read_group_of_patterns(self) -> Part:
        """Reads a group in parentheses within one of zsh's patterns, such as `(a|b)`."""
        start = self.position
        self.descend()
        self.position += 1
        parts = self._read_pattern(_IN_GROUP)
        pattern = Word(self.span_from(start + 1), parts)
        if not self.take(")"):
            raise self.source.error("`(` is never closed", start)
        self.depth -= 1
        return PatternGroup(self.span_from(start), "", pattern)

    def _give_back_closing_brace(self, parts: list[Part]) -> None:
        """Takes an unmatched `}` off the end of a word's parts, and moves the cursor back before it.

        In `{ echo a}`, the brace closes the group, since nothing in the word has opened it.
        """
        last = parts[-1] if parts else None
        if type(last) is not Literal or not last.text.endswith("}"):
            return
        unquoted = "".join(part.text for part in parts if type(part) is Literal)
        open_braces = 0
        for char in unquoted[:-1]:
            if char == "{":
                open_braces += 1
            elif char == "}" and open_braces:
                open_braces -= 1
        is_whole_word = len(parts) == 1 and last.text == "}"
        if not open_braces and not is_whole_word and self.text[self.position - 1] == "}":
            self.position -= 1
            parts.pop()
            if len(last.text) > 1:
                parts.append(Literal(self.span_from(last.span[1]), last.text[:-1]))

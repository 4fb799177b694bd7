"""Expands words into their possible values."""

from __future__ import annotations

from grammar.bash import nodes
from grammar.bash.nodes import Literal, Part, Quoted, Word
from grammar.bash.words import HERE_DOCUMENT
from guard.analysis import changes
from guard.analysis.state import FILE, ZSH, ShellState
from guard.analysis.streams import EMPTY, UNKNOWN_TEXT
from guard.analysis.values import (
    ANYTHING,
    BRACKET,
    BREAK,
    COMPUTED,
    EVERY,
    FRESH,
    KEEP,
    MAX_LENGTH,
    NAME,
    STAR,
    UNKNOWN,
    Values,
    as_glob,
    concatenate,
    is_exact,
    union,
    widen,
)
from guard.analysis.variables import ARRAY, MAY_BE_EMPTY, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from grammar.node import Node, Span
    from guard.bash.interpreter import BashInterpreter

    # One possible list of arguments, and the word that each came from.
    Choice: TypeAlias = tuple[list[str], Sequence[Node]]

# Where a part stands: in an argument, unquoted or in double quotes; where nothing is split; in a pattern.
ARGUMENT, IN_QUOTES, TEXT, PATTERN = range(4)

_NOT_PLAIN = frozenset("*?[~")
_ZSH_OPERATORS = frozenset("=^#")
_MAX_CHOICES = 64


class Expander:
    """An expander turns the words of one command into their possible values.

    `state` moves on, since expanding can assign and run commands. `plural` is set once a field has come out
    that stands for any number of them, as a glob does. `substituted` is set once a `$(...)` has run.
    """

    __slots__ = ("shell", "state", "plural", "substituted", "is_zsh", "span", "only_reads")

    # For zsh's globs: the word that is being expanded, and whether the program that gets it changes nothing.
    span: Span
    only_reads: bool

    def __init__(self, shell: BashInterpreter, state: ShellState) -> None:
        self.shell = shell
        self.state = state
        self.plural = False
        self.substituted = False
        self.is_zsh = ZSH in state.options
        self.only_reads = False

    def arguments(self, words: list[Word | nodes.Assignment]) -> list[Choice]:
        """Returns each list of arguments that the words may expand to, with the word behind each argument."""
        plain = []
        for word in words:
            text = plain_text(word)
            if text is None or (self.is_zsh and not _ZSH_OPERATORS.isdisjoint(text)):
                break
            plain.append(text)
        else:
            return [(plain, words)]
        expanded: list[Values] = [(KEEP + text,) for text in plain]
        if self.is_zsh:
            from guard.bash.zsh.words import expand_arguments

            expanded += expand_arguments(self, words[len(plain) :], plain)
        else:
            expanded += [self.argument(word, plain) for word in words[len(plain) :]]
        if _count_combinations(expanded) > _MAX_CHOICES:
            expanded = [widen(values) if len(values) > 2 else values for values in expanded]
        self.shell.analysis.spend(_count_combinations(expanded) * len(words))
        choices: list[tuple[list[str], list[Node]]] = [([], [])]
        for word, values in zip(words, expanded, strict=True):
            options = [_fields(value) for value in values]
            if len(options) > 1:
                choices = [
                    (argv + fields, origins + [word] * len(fields))
                    for argv, origins in choices
                    for fields in options
                ]
                continue
            for argv, origins in choices:
                argv += options[0]
                origins += [word] * len(options[0])
        self.shell.analysis.spend(sum(len(argv) for argv, _ in choices) // 2)
        return list(choices)

    def text(self, word: Word) -> Values:
        """Returns the possible values of a word in a place where it is neither split nor a glob."""
        return self.parts(word.parts, TEXT)

    def expanded_again(self, text: str, span: Span) -> Values:
        """Parses a value, and returns what it expands to as zsh's text in double quotes."""
        from grammar.bash.zsh.scanner import ZshScanner

        analysis = self.shell.analysis
        parts = analysis.parsed(
            text, span, "zsh", lambda source, depth: ZshScanner(source, depth).read_parts(HERE_DOCUMENT)
        )
        analysis.descend()
        values = self.parts([nodes.DoubleQuoted(span, parts or [])], TEXT)
        analysis.depth -= 1
        return values

    def arithmetic(self, expression: Word) -> Values:
        """Follows what an arithmetic expression assigns, and returns its value as an unknown number.

        Only a script file's `OPTIND - 1` is worked out.
        """
        from guard.bash.assignments import assign_numbers

        text = " ".join(self.parts(expression.parts, IN_QUOTES))
        self.state = assign_numbers(self.state, text)
        if self.shell.analysis.in_file and expression.spelling.replace(" ", "").lstrip("$") == "OPTIND-1":
            # So the arguments after the options stay known.
            places = self.state.variable("OPTIND").at(0)
            return tuple(str(int(place) - 1) if place.isdecimal() else NAME for place in places)
        return (NAME,)

    def parts(self, parts: list[Part], mode: int) -> Values:
        """Expands each part of a word, and returns the possible texts of them all joined.

        `mode` says where the word stands, such as in an ARGUMENT or a PATTERN.
        """
        values: Values = ("",)
        # Neighbouring parts that have one value each are collected here, and joined in one go.
        run: list[str] = []
        length = 0
        for part in parts:
            if isinstance(part, Quoted):
                part_values: Values = (part.text or (KEEP if mode == ARGUMENT else ""),)
            elif isinstance(part, Literal):
                part_values = self._literal(part.text, mode, part is parts[0], part is parts[-1])
            else:
                part_values = self._expansion(part, mode)
                if type(part) is nodes.Parameter and MAY_BE_EMPTY in self.state.variable(part.name).flags:
                    part_values = union((*part_values, *self._with_no_items(part, mode)))
            length += len(part_values[0])
            if length > MAX_LENGTH:
                values, run = (UNKNOWN,), []
            elif len(part_values) == 1:
                run.append(part_values[0])
            else:
                values, run = concatenate(concatenate(values, ("".join(run),)), part_values), []
        self.shell.analysis.spend(len(parts) + len(values) * min(length, MAX_LENGTH) // 1000)
        return concatenate(values, ("".join(run),))

    def finish(self, values: Values, mode: int) -> Values:
        """Returns an expansion's values as they count where it stands.

        In an unquoted argument they are split into fields at `IFS`. There and in a pattern, bash makes their
        glob characters active.
        """
        makes_globs = not self.is_zsh or "globsubst" in self.state.options
        if mode == PATTERN and makes_globs:
            return tuple(map(as_glob, values))
        if mode != ARGUMENT:
            return values
        separators = self.separators()
        table = str.maketrans(separators, BREAK * len(separators))
        self.plural = self.plural or not all(map(is_exact, values))
        self.shell.analysis.spend(sum(map(len, values)) // 100)
        fields = (value.translate(table) for value in values)
        return tuple(map(self.glob, fields) if makes_globs else fields)

    def or_missing(self, values: Values, is_certain: bool) -> Values:
        """Returns the values, with an unknown one added unless it `is_certain` that one of them is there.

        A filter may have left none of them. That matters only in a script file, whose tests are decided.
        """
        if is_certain or not self.shell.analysis.in_file or any(value in ANYTHING for value in values):
            return values
        return (*values, COMPUTED)

    def separators(self) -> str:
        """Returns the characters at which fields are split: those of `IFS`, or blanks if
        that is not known.
        """
        values = self.state.variable("IFS")
        return "".join(values.at(0)) if values.items and values.ordered else " \t\n"

    def capture(self, body: list[nodes.Command]) -> ShellState:
        """Runs commands in a subshell, as `$(...)` does, and returns its last state, which has the output."""
        start = self.state.with_output(EMPTY)
        if "errexit" in start.options:
            start = start.copy()
            start.options -= {"errexit"}
        self.shell.analysis.descend()
        ended = self.shell.run_subshell(body, start)
        self.shell.analysis.depth -= 1
        self.state = self.state.with_files_of(ended)
        return ended

    def argument(self, word: Word | nodes.Assignment, before: list[str]) -> Values:
        """Returns the possible values of one word. `before` has the plain words that start the command."""
        if isinstance(word, nodes.Assignment):
            from guard.bash.assignments import as_argument

            return as_argument(self, word, evaluated=before[:1] in (["eval"], ["let"], ["alias"]))
        if len(word.parts) > 1 or isinstance(word.parts[0], nodes.BraceList | nodes.BraceRange):
            for part in word.parts:
                if isinstance(part, nodes.BraceList | nodes.BraceRange):
                    from guard.bash.braces import expand_braces

                    return expand_braces(self, word.parts)
        return self.parts(word.parts, ARGUMENT)

    def _literal(self, text: str, mode: int, first: bool, last: bool) -> Values:
        """Returns the values of unquoted text, with its tilde and globs read as `mode` asks.

        `first` and `last` say whether the text starts and ends its word.
        """
        if mode == IN_QUOTES:
            return (text,)
        if first and "~" in text:
            from guard.bash.tildes import expand_tilde

            tilde = expand_tilde(self.state, text, last)
            if tilde is not None:
                return concatenate(tilde[0], self._literal(tilde[1], mode, False, last))
        if self.is_zsh:
            from guard.bash.zsh.words import expand_literal

            return (expand_literal(self, text, mode, is_word=first and last),)
        if mode == ARGUMENT:
            # Blanks are literal only in an operand, as in ${list:-a b}.
            return (self.glob(text).replace(" ", BREAK),)
        return (as_glob(text) if mode == PATTERN else text,)

    def glob(self, text: str) -> str:
        """Returns the text with marks in place of its glob characters, unless `noglob` is set."""
        if _NOT_PLAIN.isdisjoint(text) or "noglob" in self.state.options:
            return text
        pattern = as_glob(text)
        self.plural = self.plural or pattern != text
        return pattern.replace(STAR, EVERY) if "dotglob" in self.state.options else pattern

    def _expansion(self, part: Part, mode: int) -> Values:
        """Returns the possible values of a part that is not plain text, such as `$name` or `$(...)`."""
        if self.is_zsh:
            from guard.bash.zsh.words import expand_part

            if (values := expand_part(self, part, mode)) is not None:
                return values
        if isinstance(part, nodes.Parameter):
            from guard.bash.parameters import expand_parameter

            return expand_parameter(self, part, mode)
        if isinstance(part, nodes.DoubleQuoted):
            if mode in (TEXT, PATTERN):
                return self.parts(part.parts, TEXT)
            values = self.parts(part.parts, IN_QUOTES)
            return values if len(part.parts) == 1 and is_list(part.parts[0]) else concatenate((KEEP,), values)
        if isinstance(part, nodes.CommandSubstitution):
            self.substituted = True
            output = self.capture(_with_implied_cat(part.body)).output or UNKNOWN_TEXT
            self.plural = self.plural or (mode == ARGUMENT and not output.exact)
            return self.finish(self.or_missing(output.trimmed(), output.exact), mode)
        if isinstance(part, nodes.ArithmeticExpansion):
            return self.arithmetic(part.expression)
        if isinstance(part, nodes.ProcessSubstitution):
            return (self._process_substitution(part),)
        if isinstance(part, nodes.PatternGroup):
            return (self._pattern_group(part, mode),)
        if isinstance(part, nodes.BadSubstitution):
            reason = f"a substitution is not valid: {part.message}"
            self.shell.analysis.record(
                changes.PredictedChange(changes.UNREADABLE, None, "", part.span, reason=reason)
            )
            return (UNKNOWN,)
        # Braces where they do not expand, as in a `case` pattern.
        for inner in part.children():
            if isinstance(inner, Word):
                self.text(inner)
        return (UNKNOWN if "$" in part.spelling else part.spelling,)

    def _with_no_items(self, part: nodes.Parameter, mode: int) -> Values:
        """Returns the values that an array's expansion has if its glob has matched nothing.

        Code that tests the array, or counts its items, is trusted to have ruled that out.
        """
        from guard.bash.parameters import is_checked

        if part.operator.lstrip(":") == "?" or is_checked(self.shell.analysis, part):
            return ()
        emptied = Expander(self.shell, self.state.with_variable(part.name, Variable((), True, ARRAY)))
        return emptied._expansion(part, mode)

    def _process_substitution(self, part: nodes.ProcessSubstitution) -> str:
        """Follows the commands of `<(...)`, `>(...)` or `=(...)`, and returns the path in their place."""
        numbers: dict[object, int] = self.shell.analysis.memo.setdefault("descriptors", {})
        number = numbers.setdefault(part.span, len(numbers))
        # zsh's `=(...)` makes a real file, which it removes after the command.
        path = f"/tmp/zsh{FRESH[number % len(FRESH)]}" if part.operator == "=" else f"/dev/fd/{63 + number}"
        if part.operator == ">":
            self.shell.analysis.descend()
            ended = self.shell.run_subshell(part.body, self.state.with_output(None), UNKNOWN_TEXT)
            self.shell.analysis.depth -= 1
            self.state = self.state.with_files_of(ended)
        else:
            output = self.capture(part.body).output or UNKNOWN_TEXT
            self.state = self.state.with_entries(path, ((FILE, output),))
        return path

    def _pattern_group(self, part: nodes.PatternGroup, mode: int) -> str:
        """Returns a plain glob that covers a group such as `@(a|b)`. Outside an argument it is any text."""
        text = "|".join(self.text(part.pattern))
        if mode != ARGUMENT:
            return UNKNOWN
        self.plural = True
        # To zsh, `*(...)` and `?(...)` are globs with qualifiers too. With a colon, those rewrite the names.
        qualifies = part.operator in ("", "*", "?") and "|" not in text
        if qualifies and ":" in text.replace("[:", "").replace(":]", ""):
            return STAR + BREAK + UNKNOWN
        has_dot_alternative = part.operator != "!" and "|." in f"|{text}"
        shows_dots = ("D" in text) if qualifies else has_dot_alternative
        if shows_dots or "dotglob" in self.state.options:
            return EVERY
        return STAR if part.operator else ""


def plain_text(word: Node) -> str | None:
    """Returns the one argument that a word gives, or None if the word has to be expanded."""
    if type(word) is Word and len(word.parts) == 1:
        part = word.parts[0]
        if type(part) is Literal:
            return part.text if _NOT_PLAIN.isdisjoint(part.text) or part.text == "[" else None
        if type(part) is nodes.DoubleQuoted and len(part.parts) == 1:
            part = part.parts[0]
        if type(part) is Quoted:
            return part.text
    return None


def is_list(part: Part) -> bool:
    """Tells whether a part is `$@` or `${name[@]}`, which give a field for each item even in quotes."""
    return isinstance(part, nodes.Parameter) and (part.index.spelling if part.index else part.name) == "@"


def _with_implied_cat(body: list[nodes.Command]) -> list[nodes.Command]:
    """Returns the body of a command substitution, with `cat < file` in place of a bare `< file`."""
    command = body[0] if len(body) == 1 else None
    if not isinstance(command, nodes.SimpleCommand) or command.words or command.assignments:
        return body
    cat = Word(command.span, [Literal(command.span, "cat")])
    return [nodes.SimpleCommand(command.span, [], [cat], command.redirects)]


def _count_combinations(expanded: list[Values]) -> int:
    """Returns in how many ways one value can be picked for each word, up to a billion."""
    count = 1
    for values in expanded:
        count = min(count * len(values), 10**9)
    return count


def _fields(value: str) -> list[str]:
    """Splits an expanded word into its arguments. A `[` that is never closed becomes plain text again."""
    if value.isascii():
        return [value] if value else []
    fields = [field.replace(KEEP, "") for field in value.split(BREAK) if field]
    if BRACKET in value:
        return [field if "]" in field else field.replace(BRACKET, "[") for field in fields]
    return fields

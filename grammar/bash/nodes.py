"""Defines the nodes of a bash syntax tree."""

from __future__ import annotations

from grammar.node import Node, Span, Token


class Part(Node):
    """A part is a piece of a word."""

    __slots__ = ()


class Literal(Part):
    """A literal is unquoted text, in which glob characters and a leading tilde are special."""

    __slots__ = ("text",)

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


class Quoted(Part):
    """This is text that stands for itself: in any quotes, or after a backslash. Escapes are decoded."""

    __slots__ = ("text",)

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


class DoubleQuoted(Part):
    """This is `"..."` or `$"..."`."""

    __slots__ = ("parts",)

    def __init__(self, span: Span, parts: list[Part]) -> None:
        self.span = span
        self.parts = parts


class Parameter(Part):
    """This is `$name`, or `${<(flags)><prefix>name[index]<operator><operands>}`.

    `prefix` is `#`, `!` or empty. `flags` are zsh's, and so is a `nested` expansion in place of the name.
    Text that is no known operator has the operator `bad`: bash rejects it only when it is expanded.
    """

    __slots__ = ("name", "prefix", "index", "operator", "operands", "flags", "nested")

    def __init__(
        self,
        span: Span,
        name: str,
        prefix: str = "",
        index: Word | None = None,
        operator: str = "",
        operands: list[Word] | None = None,
        flags: str = "",
        nested: Part | None = None,
    ) -> None:
        self.span = span
        self.name = name
        self.prefix = prefix
        self.index = index
        self.operator = operator
        self.operands = operands or []
        self.flags = flags
        self.nested = nested


class CommandSubstitution(Part):
    """This is `$(...)`, or commands in backquotes."""

    __slots__ = ("body",)

    def __init__(self, span: Span, body: list[Command]) -> None:
        self.span = span
        self.body = body


class BadSubstitution(Part):
    """This is text that may run commands but has no tree, such as invalid text in backquotes.

    It is no ParseError, since bash reads it only when it gets there. The same holds in a here-document.
    """

    __slots__ = ("message",)

    def __init__(self, span: Span, message: str) -> None:
        self.span = span
        self.message = message


class ProcessSubstitution(Part):
    """This is `<(...)`, `>(...)` or zsh's `=(...)`."""

    __slots__ = ("operator", "body")

    def __init__(self, span: Span, operator: str, body: list[Command]) -> None:
        self.span = span
        self.operator = operator
        self.body = body


class ArithmeticExpansion(Part):
    """This is `$((...))` or `$[...]`."""

    __slots__ = ("expression",)

    def __init__(self, span: Span, expression: Word) -> None:
        self.span = span
        self.expression = expression


class PatternGroup(Part):
    """This is an extended glob such as `@(a|b)`.

    zsh's groups and qualifiers, as in `(a|b).log(N)`, have no operator. Its `<1-9>` has the operator `<`.
    """

    __slots__ = ("operator", "pattern")

    def __init__(self, span: Span, operator: str, pattern: Word) -> None:
        self.span = span
        self.operator = operator
        self.pattern = pattern


class BraceList(Part):
    """This is a brace expansion with commas, such as `{a,b}`."""

    __slots__ = ("alternatives",)

    def __init__(self, span: Span, alternatives: list[Word]) -> None:
        self.span = span
        self.alternatives = alternatives


class BraceRange(Part):
    """This is a brace expansion such as `{1..9}`, `{a..z}` or `{1..9..2}`."""

    __slots__ = ("first", "last", "step")

    def __init__(self, span: Span, first: str, last: str, step: str) -> None:
        self.span = span
        self.first = first
        self.last = last
        self.step = step


class Word(Node):
    """A word is a run of parts with no blank between them."""

    __slots__ = ("parts",)

    def __init__(self, span: Span, parts: list[Part]) -> None:
        self.span = span
        self.parts = parts


class Array(Node):
    """This is `(a b [2]=c)` on the right of an assignment.

    An element with an index is an assignment with no name.
    """

    __slots__ = ("elements",)

    def __init__(self, span: Span, elements: list[Word | Assignment]) -> None:
        self.span = span
        self.elements = elements


class Assignment(Node):
    """This is `name=value`, `name[index]=value` or `name+=value`."""

    __slots__ = ("name", "index", "append", "value")

    def __init__(self, span: Span, name: str, index: Word | None, append: bool, value: Word | Array) -> None:
        self.span = span
        self.name = name
        self.index = index
        self.append = append
        self.value = value


class HereDocument(Node):
    """This is the text that `<<` feeds to a command. Its span is the delimiter's.

    The body's text lacks the tabs that `<<-` strips. If the delimiter is `quoted`, nothing in it is expanded.
    """

    __slots__ = ("delimiter", "quoted", "body")

    def __init__(self, span: Span, delimiter: str, quoted: bool, body: Word) -> None:
        self.span = span
        self.delimiter = delimiter
        self.quoted = quoted
        self.body = body


class Redirect(Node):
    """This is a redirect such as `2>file`. `descriptor` is a number, `{name}` or empty."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, span: Span, descriptor: str, operator: str, target: Word | HereDocument) -> None:
        self.span = span
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Command(Node):
    """A command is anything that runs."""

    __slots__ = ()


class SimpleCommand(Command):
    """This is a program's name and arguments, with its assignments and redirects.

    The arguments of `declare` and its kin may be assignments too.
    """

    __slots__ = ("assignments", "words", "redirects")

    def __init__(
        self,
        span: Span,
        assignments: list[Assignment],
        words: list[Word | Assignment],
        redirects: list[Redirect],
    ) -> None:
        self.span = span
        self.assignments = assignments
        self.words = words
        self.redirects = redirects


class Pipeline(Command):
    """A pipeline has two or more stages, with `|` or `|&` between each pair."""

    __slots__ = ("stages", "operators")

    def __init__(self, span: Span, stages: list[Command], operators: list[str]) -> None:
        self.span = span
        self.stages = stages
        self.operators = operators


class Modified(Command):
    """This is a pipeline, or nothing, after `!` or `time`."""

    __slots__ = ("negated", "timed", "command")

    def __init__(self, span: Span, negated: bool, timed: bool, command: Command | None) -> None:
        self.span = span
        self.negated = negated
        self.timed = timed
        self.command = command


class AndOr(Command):
    """This is two or more commands, with `&&` or `||` between each pair."""

    __slots__ = ("commands", "operators")

    def __init__(self, span: Span, commands: list[Command], operators: list[str]) -> None:
        self.span = span
        self.commands = commands
        self.operators = operators


class Background(Command):
    """This is `command &`, or zsh's `&!` and `&|`."""

    __slots__ = ("command",)

    def __init__(self, span: Span, command: Command) -> None:
        self.span = span
        self.command = command


class Redirected(Command):
    """This is a compound command with redirects."""

    __slots__ = ("command", "redirects")

    def __init__(self, span: Span, command: Command, redirects: list[Redirect]) -> None:
        self.span = span
        self.command = command
        self.redirects = redirects


class Subshell(Command):
    """This is `( ... )`."""

    __slots__ = ("body",)

    def __init__(self, span: Span, body: list[Command]) -> None:
        self.span = span
        self.body = body


class Group(Command):
    """This is `{ ...; }`."""

    __slots__ = ("body",)

    def __init__(self, span: Span, body: list[Command]) -> None:
        self.span = span
        self.body = body


class Branch(Node):
    """A branch is the `if` or one `elif` of an if clause."""

    __slots__ = ("condition", "body")

    def __init__(self, span: Span, condition: list[Command], body: list[Command]) -> None:
        self.span = span
        self.condition = condition
        self.body = body


class If(Command):
    """This is `if ... fi`. `otherwise` is empty where there is no `else`."""

    __slots__ = ("branches", "otherwise")

    def __init__(self, span: Span, branches: list[Branch], otherwise: list[Command]) -> None:
        self.span = span
        self.branches = branches
        self.otherwise = otherwise


class While(Command):
    """This is a `while` or `until` loop."""

    __slots__ = ("until", "condition", "body")

    def __init__(self, span: Span, until: bool, condition: list[Command], body: list[Command]) -> None:
        self.span = span
        self.until = until
        self.condition = condition
        self.body = body


class For(Command):
    """This is a `for` or `select` loop.

    Without `in`, `items` is None. zsh's `for a b in` has `more_names`.
    """

    __slots__ = ("select", "name", "items", "body", "more_names")

    def __init__(
        self,
        span: Span,
        select: bool,
        name: str,
        items: list[Word] | None,
        body: list[Command],
        more_names: list[str] | None = None,
    ) -> None:
        self.span = span
        self.select = select
        self.name = name
        self.items = items
        self.body = body
        self.more_names = more_names or []


class Repeat(Command):
    """This is zsh's `repeat count; do ...; done`."""

    __slots__ = ("count", "body")

    def __init__(self, span: Span, count: Word, body: list[Command]) -> None:
        self.span = span
        self.count = count
        self.body = body


class Always(Command):
    """This is zsh's `{ body } always { cleanup }`."""

    __slots__ = ("body", "cleanup")

    def __init__(self, span: Span, body: list[Command], cleanup: list[Command]) -> None:
        self.span = span
        self.body = body
        self.cleanup = cleanup


class AnonymousFunction(Command):
    """This is zsh's `() { ... } arguments`, which runs at once."""

    __slots__ = ("body", "arguments")

    def __init__(self, span: Span, body: Command, arguments: list[Word]) -> None:
        self.span = span
        self.body = body
        self.arguments = arguments


class ArithmeticFor(Command):
    """This is `for ((...; ...; ...))`."""

    __slots__ = ("header", "body")

    def __init__(self, span: Span, header: Word, body: list[Command]) -> None:
        self.span = span
        self.header = header
        self.body = body


class CaseItem(Node):
    """This is one `patterns) body` of a case. `terminator` is `;;`, `;&` or `;;&`."""

    __slots__ = ("patterns", "body", "terminator")

    def __init__(self, span: Span, patterns: list[Word], body: list[Command], terminator: str) -> None:
        self.span = span
        self.patterns = patterns
        self.body = body
        self.terminator = terminator


class Case(Command):
    """This is `case subject in ... esac`."""

    __slots__ = ("subject", "items")

    def __init__(self, span: Span, subject: Word, items: list[CaseItem]) -> None:
        self.span = span
        self.subject = subject
        self.items = items


class Function(Command):
    """This is a function's definition."""

    __slots__ = ("name", "body")

    def __init__(self, span: Span, name: str, body: Command) -> None:
        self.span = span
        self.name = name
        self.body = body


class Coprocess(Command):
    """This is `coproc [name] command`."""

    __slots__ = ("name", "command")

    def __init__(self, span: Span, name: str, command: Command) -> None:
        self.span = span
        self.name = name
        self.command = command


class ArithmeticCommand(Command):
    """This is `(( ... ))`."""

    __slots__ = ("expression",)

    def __init__(self, span: Span, expression: Word) -> None:
        self.span = span
        self.expression = expression


class TestOperation(Node):
    """This is an operation inside `[[ ]]`. A chain of `&&`, or of `||`, is one, and brackets are `()`."""

    __slots__ = ("operator", "operands")

    def __init__(self, span: Span, operator: str, operands: list[Word | TestOperation]) -> None:
        self.span = span
        self.operator = operator
        self.operands = operands


class Test(Command):
    """This is `[[ ... ]]`."""

    __slots__ = ("expression",)

    def __init__(self, span: Span, expression: Word | TestOperation) -> None:
        self.span = span
        self.expression = expression


class Script(Node):
    """A script is the root of a tree."""

    __slots__ = ("body", "comments")

    def __init__(self, span: Span, body: list[Command], comments: list[Token]) -> None:
        self.span = span
        self.body = body
        self.comments = comments

"""Defines the nodes of a PowerShell syntax tree. Keywords are in lower case, and names are as written."""

from __future__ import annotations

from grammar.node import Node, Span, Token


class Expression(Node):
    """An expression is anything that has a value."""

    __slots__ = ()


class Statement(Node):
    """A statement is anything that runs, and may have output."""

    __slots__ = ()


class String(Expression):
    """This is a string or here-string with nothing to expand, its escapes decoded.

    A `bare` one has no quotes.
    """

    __slots__ = ("text", "bare")

    def __init__(self, span: Span, text: str, bare: bool) -> None:
        self.span = span
        self.text = text
        self.bare = bare


class ExpandableString(Expression):
    """This is a string made of text, variables and subexpressions, whose values are joined."""

    __slots__ = ("parts", "bare")

    def __init__(self, span: Span, parts: list[Expression], bare: bool) -> None:
        self.span = span
        self.parts = parts
        self.bare = bare


class Number(Expression):
    """This is a number as it was written, such as `0x10` or `5MB`."""

    __slots__ = ("text",)

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


class Variable(Expression):
    """This is `$name`, `${name}` or, if `splatted`, `@name`. The name has its `env:` or `script:`."""

    __slots__ = ("name", "splatted")

    def __init__(self, span: Span, name: str, splatted: bool) -> None:
        self.span = span
        self.name = name
        self.splatted = splatted


class Parenthesis(Expression):
    """This is `( ... )`."""

    __slots__ = ("statement",)

    def __init__(self, span: Span, statement: Statement) -> None:
        self.span = span
        self.statement = statement


class SubExpression(Expression):
    """This is `$( ... )` or, if `is_array`, `@( ... )`."""

    __slots__ = ("body", "is_array")

    def __init__(self, span: Span, body: list[Statement], is_array: bool) -> None:
        self.span = span
        self.body = body
        self.is_array = is_array


class ArrayLiteral(Expression):
    """This is `a, b`, or `,a`."""

    __slots__ = ("items",)

    def __init__(self, span: Span, items: list[Expression]) -> None:
        self.span = span
        self.items = items


class Pair(Node):
    """A pair is an entry of a hashtable."""

    __slots__ = ("key", "value")

    def __init__(self, span: Span, key: Expression, value: Statement) -> None:
        self.span = span
        self.key = key
        self.value = value


class Hashtable(Expression):
    """This is `@{ ... }`."""

    __slots__ = ("pairs",)

    def __init__(self, span: Span, pairs: list[Pair]) -> None:
        self.span = span
        self.pairs = pairs


class ParameterDeclaration(Node):
    """This declares one parameter. `types` are its types and attributes, as written, without brackets.

    Here and in other nodes, `attribute_arguments` has the code in attributes such as `[ValidateScript({ })]`.
    """

    __slots__ = ("attribute_arguments", "name", "types", "default")

    def __init__(self, span: Span, name: str, types: list[str], default: Expression | None) -> None:
        self.span = span
        self.attribute_arguments: list[Expression] = []
        self.name = name
        self.types = types
        self.default = default


class ScriptBlock(Expression):
    """This is `{ ... }` as a value."""

    __slots__ = ("attribute_arguments", "parameters", "body")

    def __init__(self, span: Span, parameters: list[ParameterDeclaration], body: list[Statement]) -> None:
        self.span = span
        self.attribute_arguments: list[Expression] = []
        self.parameters = parameters
        self.body = body


class TypeName(Expression):
    """This is `[name]`."""

    __slots__ = ("name",)

    def __init__(self, span: Span, name: str) -> None:
        self.span = span
        self.name = name


class Cast(Expression):
    """This is `[name] operand`, where the name may be an attribute's."""

    __slots__ = ("name", "attribute_arguments", "operand")

    def __init__(self, span: Span, name: str, operand: Expression) -> None:
        self.span = span
        self.name = name
        self.attribute_arguments: list[Expression] = []
        self.operand = operand


class Unary(Expression):
    """This is a prefix operator, or a `++` or `--` on either side.

    Operators are in lower case, with a plain dash.
    """

    __slots__ = ("operator", "operand")

    def __init__(self, span: Span, operator: str, operand: Expression) -> None:
        self.span = span
        self.operator = operator
        self.operand = operand


class Binary(Expression):
    """This is a chain of operators of one precedence, which apply from the left."""

    __slots__ = ("operands", "operators")

    def __init__(self, span: Span, operands: list[Expression], operators: list[str]) -> None:
        self.span = span
        self.operands = operands
        self.operators = operators


class Ternary(Expression):
    """This is `condition ? chosen : otherwise`."""

    __slots__ = ("condition", "chosen", "otherwise")

    def __init__(self, span: Span, condition: Expression, chosen: Expression, otherwise: Expression) -> None:
        self.span = span
        self.condition = condition
        self.chosen = chosen
        self.otherwise = otherwise


class Member(Expression):
    """This is `target.name` or, if `static`, `target::name`. A call has `arguments`, and a property None."""

    __slots__ = ("target", "name", "static", "arguments")

    def __init__(
        self,
        span: Span,
        target: Expression,
        name: Expression,
        static: bool,
        arguments: list[Expression] | None,
    ) -> None:
        self.span = span
        self.target = target
        self.name = name
        self.static = static
        self.arguments = arguments


class Index(Expression):
    """This is `target[index]`."""

    __slots__ = ("target", "index")

    def __init__(self, span: Span, target: Expression, index: Expression) -> None:
        self.span = span
        self.target = target
        self.index = index


class CommandParameter(Node):
    """This is `-name`, or `-name:value`. The name has no dash or colon, and that of `--` is `-`."""

    __slots__ = ("name", "value")

    def __init__(self, span: Span, name: str, value: Expression | None) -> None:
        self.span = span
        self.name = name
        self.value = value


class Verbatim(Node):
    """This is the text after `--%`, which PowerShell passes on unparsed."""

    __slots__ = ("text",)

    def __init__(self, span: Span, text: str) -> None:
        self.span = span
        self.text = text


class Redirect(Node):
    """This is a redirect of a `stream`, which is a digit or `*`.

    `operator` is `>`, `>>`, or `>&1` and its kin, which have no target.
    """

    __slots__ = ("stream", "operator", "target")

    def __init__(self, span: Span, stream: str, operator: str, target: Expression | None) -> None:
        self.span = span
        self.stream = stream
        self.operator = operator
        self.target = target


class Command(Statement):
    """This is the call of a command with its arguments. `invoker` is `&`, `.` or empty."""

    __slots__ = ("invoker", "name", "arguments", "redirects")

    def __init__(
        self,
        span: Span,
        invoker: str,
        name: Expression,
        arguments: list[Expression | CommandParameter | Verbatim],
        redirects: list[Redirect],
    ) -> None:
        self.span = span
        self.invoker = invoker
        self.name = name
        self.arguments = arguments
        self.redirects = redirects


class ExpressionStatement(Statement):
    """This is an expression whose value is output."""

    __slots__ = ("expression", "redirects")

    def __init__(self, span: Span, expression: Expression, redirects: list[Redirect]) -> None:
        self.span = span
        self.expression = expression
        self.redirects = redirects


class Pipeline(Statement):
    """A pipeline has two or more stages."""

    __slots__ = ("stages",)

    def __init__(self, span: Span, stages: list[Command | ExpressionStatement]) -> None:
        self.span = span
        self.stages = stages


class Chain(Statement):
    """A chain has two or more pipelines, with `&&` or `||` between each pair."""

    __slots__ = ("pipelines", "operators")

    def __init__(self, span: Span, pipelines: list[Statement], operators: list[str]) -> None:
        self.span = span
        self.pipelines = pipelines
        self.operators = operators


class Background(Statement):
    """This is `pipeline &`."""

    __slots__ = ("statement",)

    def __init__(self, span: Span, statement: Statement) -> None:
        self.span = span
        self.statement = statement


class Assignment(Statement):
    """This is `target = value`, or `+=` and its kin."""

    __slots__ = ("target", "operator", "value")

    def __init__(self, span: Span, target: Expression, operator: str, value: Statement) -> None:
        self.span = span
        self.target = target
        self.operator = operator
        self.value = value


class Branch(Node):
    """A branch is the `if` or one `elseif` of an if statement."""

    __slots__ = ("condition", "body")

    def __init__(self, span: Span, condition: Statement, body: list[Statement]) -> None:
        self.span = span
        self.condition = condition
        self.body = body


class If(Statement):
    """This is an if statement. `otherwise` is empty where there is no `else`."""

    __slots__ = ("branches", "otherwise")

    def __init__(self, span: Span, branches: list[Branch], otherwise: list[Statement]) -> None:
        self.span = span
        self.branches = branches
        self.otherwise = otherwise


class Loop(Statement):
    """A loop's `kind` is `while`, `for`, `do-while` or `do-until`. Only `for` has a `first` and a `step`."""

    __slots__ = ("label", "kind", "first", "condition", "step", "body")

    def __init__(
        self,
        span: Span,
        label: str,
        kind: str,
        first: Statement | None,
        condition: Statement | None,
        step: Statement | None,
        body: list[Statement],
    ) -> None:
        self.span = span
        self.label = label
        self.kind = kind
        self.first = first
        self.condition = condition
        self.step = step
        self.body = body


class ForEach(Statement):
    """This is `foreach ($variable in items) { ... }`."""

    __slots__ = ("label", "variable", "items", "body")

    def __init__(
        self, span: Span, label: str, variable: Variable, items: Statement, body: list[Statement]
    ) -> None:
        self.span = span
        self.label = label
        self.variable = variable
        self.items = items
        self.body = body


class Clause(Node):
    """A clause is one case of a switch. The pattern `default` is a bare string."""

    __slots__ = ("pattern", "body")

    def __init__(self, span: Span, pattern: Expression, body: list[Statement]) -> None:
        self.span = span
        self.pattern = pattern
        self.body = body


class Switch(Statement):
    """This is a switch statement. With the option `file`, its subject is the file.

    `options` are in lower case and have no dash.
    """

    __slots__ = ("label", "options", "subject", "clauses")

    def __init__(
        self, span: Span, label: str, options: list[str], subject: Statement, clauses: list[Clause]
    ) -> None:
        self.span = span
        self.label = label
        self.options = options
        self.subject = subject
        self.clauses = clauses


class Block(Statement):
    """This is a keyword and its braces: `begin`, `process`, `end`, `clean`, `catch`, `trap`, `data` and so
    on.
    """

    __slots__ = ("keyword", "body")

    def __init__(self, span: Span, keyword: str, body: list[Statement]) -> None:
        self.span = span
        self.keyword = keyword
        self.body = body


class Try(Statement):
    """This is a try statement. `final` is empty where there is no `finally`."""

    __slots__ = ("body", "catches", "final")

    def __init__(
        self, span: Span, body: list[Statement], catches: list[Block], final: list[Statement]
    ) -> None:
        self.span = span
        self.body = body
        self.catches = catches
        self.final = final


class Function(Statement):
    """This defines a `function`, `filter` or `workflow`. Parameters before the brace are the block's too."""

    __slots__ = ("keyword", "name", "block")

    def __init__(self, span: Span, keyword: str, name: str, block: ScriptBlock) -> None:
        self.span = span
        self.keyword = keyword
        self.name = name
        self.block = block


class Jump(Statement):
    """This is `return`, `exit` or `throw` with its value, or `break` or `continue` with its label."""

    __slots__ = ("keyword", "value")

    def __init__(self, span: Span, keyword: str, value: Statement | None) -> None:
        self.span = span
        self.keyword = keyword
        self.value = value


class Definition(Statement):
    """This defines a `class`, `enum` or `configuration`. `members` are its methods and properties' values."""

    __slots__ = ("keyword", "name", "members")

    def __init__(self, span: Span, keyword: str, name: str, members: list[Function | Expression]) -> None:
        self.span = span
        self.keyword = keyword
        self.name = name
        self.members = members


class Using(Statement):
    """This is `using namespace name`, or the same with `module` or `assembly`."""

    __slots__ = ("kind", "name")

    def __init__(self, span: Span, kind: str, name: str) -> None:
        self.span = span
        self.kind = kind
        self.name = name


class Script(Node):
    """A script is the root of a tree."""

    __slots__ = ("attribute_arguments", "parameters", "body", "comments")

    def __init__(
        self, span: Span, parameters: list[ParameterDeclaration], body: list[Statement], comments: list[Token]
    ) -> None:
        self.span = span
        self.attribute_arguments: list[Expression] = []
        self.parameters = parameters
        self.body = body
        self.comments = comments

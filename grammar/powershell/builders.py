"""This module has a function for each rule or alias of powershell.lark, which makes its children a node."""

from __future__ import annotations

from grammar.node import Node, Span, Token, between
from grammar.powershell import checks, nodes, operators
from grammar.powershell.nodes import Block, Expression, Statement, String
from grammar.source import Source

_Element = Expression | nodes.CommandParameter | nodes.Verbatim | nodes.Redirect
_Members = list[nodes.Function | Expression]


class _Attribute(Node):
    """This is `[name(arguments)]`, on its way into the node that it belongs to."""

    __slots__ = ("name", "arguments")

    def __init__(self, span: Span, name: str, arguments: list[Expression]) -> None:
        self.span = span
        self.name = name
        self.arguments = arguments


class _ArgumentList(Node):
    """This is the arguments of a method's call, on their way into the node of that call."""

    __slots__ = ("arguments",)

    def __init__(self, span: Span, arguments: list[Expression]) -> None:
        self.span = span
        self.arguments = arguments


def first(item: Node) -> list[Node]:
    """Starts a list of a grammar rule's repeated items with the first one."""
    return [item]


def both(left: Node, right: Node) -> list[Node]:
    """Starts a list of a grammar rule's repeated items with the first two."""
    return [left, right]


def append(items: list[Node], item: Node) -> list[Node]:
    """Adds the next of a grammar rule's repeated items to their list, and returns the list."""
    items.append(item)
    return items


def extend(items: list[Node], more: list[Node]) -> list[Node]:
    """Adds several of a grammar rule's repeated items to their list, and returns the list."""
    items.extend(more)
    return items


def script(
    usings: list[Statement] | None, header: nodes.ScriptBlock | None, body: list[Statement] | None
) -> nodes.Script:
    """Builds the root of the tree from the `using` lines, the `param` block and the statements.

    The scanner sets its span and its comments afterwards.
    """
    tree = nodes.Script((Source(""), 0, 0), [], (usings or []) + (body or []), [])
    if header:
        tree.parameters, tree.attribute_arguments = header.parameters, header.attribute_arguments
    return tree


def using(keyword: Token, kind: String, name: Expression) -> Statement:
    """Builds `using namespace name` or its kin. A name with anything to expand or run is a ParseError."""
    if any(isinstance(node, (nodes.ExpandableString, nodes.Command)) for node in name.walk()):
        raise checks.error_at(name, "`using` takes only a constant")
    return nodes.Using(between(keyword, name), kind.text.lower(), _text(name))


def block(left: Token, body: list[Statement] | None, right: Token) -> Block:
    """Builds statements in braces, with no keyword yet."""
    return Block(between(left, right), "", body or [])


def keyword_block(keyword: Token, braces: Block) -> Block:
    """Builds a block with the keyword that stands before its braces, such as `begin`."""
    return Block(between(keyword, braces), keyword.text, braces.body)


def qualified_block(keyword: Token, _qualifier: object, braces: Block) -> Block:
    """Builds a `catch` or `trap` block. The types of exception that it names are dropped."""
    return keyword_block(keyword, braces)


def data_block(keyword: Token, _name: String | None, commands: Expression | None, braces: Block) -> Block:
    """Builds a `data` section. The values of `-SupportedCommand` become its first statements, to be seen."""
    if commands:
        names = commands.items if isinstance(commands, nodes.ArrayLiteral) else [commands]
        braces.body[:0] = map(expression_statement, names)
    return keyword_block(keyword, braces)


def labelled(label: Token, loop: nodes.Loop | nodes.ForEach | nodes.Switch) -> Statement:
    """Gives a loop or a switch the `:label` that stands before it."""
    loop.span = between(label, loop)
    loop.label = label.text
    return loop


# Pipelines and commands


def background(statement: Statement, ampersand: Token) -> Statement:
    """Builds `pipeline &`, which runs as a background job."""
    return nodes.Background(between(statement, ampersand), statement)


def assignment(target: Expression, operator: Token, value: Statement) -> Statement:
    """Builds `target = value` or its kin, and raises a ParseError if the target cannot be assigned to."""
    checks.check_assignable(target, allows_list=operator.text == "=")
    return nodes.Assignment(between(target, value), target, operator.text, value)


def chain(left: Statement, operator: Token, right: Statement) -> Statement:
    """Builds `left && right` or `left || right`. A chain that `left` is already is extended in place."""
    if not isinstance(left, nodes.Chain):
        return nodes.Chain(between(left, right), [left, right], [operator.text])
    left.span = between(left, right)
    left.pipelines.append(right)
    left.operators.append(operator.text)
    return left


def pipe(left: nodes.Pipeline | nodes.Command | nodes.ExpressionStatement, right: nodes.Command) -> Statement:
    """Builds `left | right`. A pipeline that `left` is already is extended in place."""
    if not isinstance(left, nodes.Pipeline):
        return nodes.Pipeline(between(left, right), [left, right])
    left.span = between(left, right)
    left.stages.append(right)
    return left


def expression_statement(expression: Expression, redirects: list[nodes.Redirect] | None = None) -> Statement:
    """Builds the statement that outputs an expression's value, and checks its redirects."""
    if not redirects:
        return nodes.ExpressionStatement(expression.span, expression, [])
    checks.check_redirects(redirects)
    return nodes.ExpressionStatement(between(expression, redirects[-1]), expression, redirects)


def command(name: Expression, elements: list[_Element] | None) -> nodes.Command:
    """Builds a command's call, with its elements sorted into arguments and redirects."""
    call = nodes.Command(between(name, elements[-1]) if elements else name.span, "", name, [], [])
    for element in elements or ():
        if isinstance(element, nodes.Redirect):
            call.redirects.append(element)
        else:
            call.arguments.append(element)
    if call.redirects:
        checks.check_redirects(call.redirects)
    return call


def invocation(invoker: Token, name: Expression, elements: list[_Element] | None) -> Statement:
    """Builds a command that is called with `&` or `.`."""
    call = command(name, elements)
    call.span = between(invoker, call)
    call.invoker = invoker.text
    return call


def parameter_with_value(parameter: nodes.CommandParameter, value: Expression) -> Node:
    """Builds the argument `-name:value`."""
    return nodes.CommandParameter(between(parameter, value), parameter.name, value)


def redirect(operator: Token, target: Expression | None = None) -> Node:
    """Builds a redirect, and splits an operator such as `2>>` into the stream, by default 1, and the rest."""
    stream, arrow, rest = operator.text.partition(">")
    return nodes.Redirect(between(operator, target or operator), stream or "1", arrow + rest, target)


# Control flow


def first_branch(keyword: Token, condition: Statement, braces: Block) -> list[nodes.Branch]:
    """Starts the list of an if statement's branches with `if (condition) { ... }`."""
    return next_branch([], keyword, condition, braces)


def next_branch(
    branches: list[nodes.Branch], keyword: Token, condition: Statement, braces: Block
) -> list[nodes.Branch]:
    """Adds an `if` or `elseif` branch to the list of branches, and returns the list."""
    branches.append(nodes.Branch(between(keyword, braces), condition, braces.body))
    return branches


def if_statement(branches: list[nodes.Branch], otherwise: Block | None) -> Statement:
    span = between(branches[0], otherwise or branches[-1])
    return nodes.If(span, branches, otherwise.body if otherwise else [])


def while_loop(keyword: Token, condition: Statement, braces: Block) -> Statement:
    return nodes.Loop(between(keyword, braces), "", "while", None, condition, None, braces.body)


def do_loop(keyword: Token, braces: Block, test: Token, condition: nodes.Parenthesis) -> Statement:
    """Builds `do { ... } while (condition)`, or the same with `until`."""
    kind = f"do-{test.text}"
    return nodes.Loop(between(keyword, condition), "", kind, None, condition.statement, None, braces.body)


def for_loop(
    keyword: Token,
    start: Statement | None,
    condition: Statement | None,
    step: Statement | None,
    braces: Block,
) -> Statement:
    """Builds `for (start; condition; step) { ... }`, in which each of the three may be absent."""
    return nodes.Loop(between(keyword, braces), "", "for", start, condition, step, braces.body)


def foreach_loop(
    keyword: Token,
    options: list[Token | Expression] | None,
    variable: nodes.Variable,
    items: Statement,
    braces: Block,
) -> Statement:
    """Builds `foreach ($variable in items) { ... }`.

    The value of `-ThrottleLimit` becomes the body's first statement, so that code in it is seen.
    """
    limits = [expression_statement(option) for option in options or () if isinstance(option, Expression)]
    return nodes.ForEach(between(keyword, braces), "", variable, items, limits + braces.body)


def switch(
    keyword: Token,
    options: list[Token] | None,
    subject: Statement,
    _left: Token,
    clauses: list[nodes.Clause] | None,
    right: Token,
) -> Statement:
    """Builds `switch -options (subject) { clauses }`."""
    names = [option.text for option in options or ()]
    return nodes.Switch(between(keyword, right), "", names, subject, clauses or [])


def file_switch(
    keyword: Token,
    before: list[Token] | None,
    option: Token,
    file: Expression,
    after: list[Token] | None,
    left: Token,
    clauses: list[nodes.Clause] | None,
    right: Token,
) -> Statement:
    """Builds `switch -File path { clauses }`, with the file as its subject."""
    options = [*(before or ()), option, *(after or ())]
    return switch(keyword, options, expression_statement(file), left, clauses, right)


def clause(pattern: Expression, braces: Block) -> Node:
    """Builds one `pattern { ... }` of a switch."""
    return nodes.Clause(between(pattern, braces), pattern, braces.body)


def try_statement(keyword: Token, braces: Block, catches: list[Block], final: Block | None) -> Statement:
    """Builds `try { ... }` with its `catch` blocks and any `finally`."""
    span = between(keyword, final or catches[-1])
    return nodes.Try(span, braces.body, catches, final.body if final else [])


def try_finally(keyword: Token, braces: Block, final: Block) -> Statement:
    """Builds `try { ... } finally { ... }`, which has no `catch`."""
    return try_statement(keyword, braces, [], final)


def jump(keyword: Token, value: Statement | None) -> Statement:
    """Builds `return`, `exit`, `throw`, `break` or `continue`, with its value if it has one."""
    return nodes.Jump(between(keyword, value or keyword), keyword.text, value)


def loop_jump(keyword: Token, label: Expression | None) -> Statement:
    """Builds `break` or `continue`, with its label if it has one."""
    return jump(keyword, expression_statement(label) if label else None)


# Functions, classes and enums. A list of parameters travels as a script block with no body.


def function(
    keyword: Token, name: Expression, header: nodes.ScriptBlock | None, braces: nodes.ScriptBlock
) -> nodes.Function:
    """Builds a function's definition. Parameters in parentheses after the name move into its script block.

    To have those and a `param` block too is a ParseError.
    """
    if header and header.parameters:
        if braces.parameters:
            raise checks.error_at(braces.parameters[0], "a function has two lists of parameters")
        braces.parameters = header.parameters
        braces.span = between(header, braces)
    return nodes.Function(between(keyword, braces), keyword.text, _text(name), braces)


def param_block(_keyword: Token, header: nodes.ScriptBlock) -> Node:
    """Returns the parameters of `param(...)`, which travel as a script block with no body."""
    return header


def attributed_param_block(attribute: _Attribute, header: nodes.ScriptBlock) -> Node:
    """Adds the arguments of an attribute such as `[CmdletBinding()]` to the `param` block after it."""
    header.attribute_arguments[:0] = attribute.arguments
    return header


def parameter_list(left: Token, parameters: list[nodes.ParameterDeclaration] | None, right: Token) -> Node:
    """Builds a list of parameters as a script block with no body. A name that comes twice is a ParseError."""
    checks.check_distinct(((parameter.name, parameter) for parameter in parameters or ()), "parameter")
    return nodes.ScriptBlock(between(left, right), parameters or [], [])


def parameter(
    constraints: list[nodes.TypeName | _Attribute] | None,
    variable: nodes.Variable,
    _equals: Token | None,
    default: Expression | None,
) -> Node:
    """Builds the declaration of one parameter, with its types, attributes and default value."""
    span = between(constraints[0] if constraints else variable, default or variable)
    declaration = nodes.ParameterDeclaration(span, variable.name, [], default)
    for constraint in constraints or ():
        declaration.types.append(constraint.name)
        if isinstance(constraint, _Attribute):
            declaration.attribute_arguments += constraint.arguments
    return declaration


def definition(
    keyword: Token, name: String, _bases: object, _left: Token, body: _Members | None, right: Token
) -> Statement:
    """Builds the definition of a `class` or an `enum`. Its base types are dropped."""
    return nodes.Definition(between(keyword, right), keyword.text, name.text, body or [])


def configuration(keyword: Token, name: Expression, braces: nodes.ScriptBlock) -> Statement:
    """Builds a DSC `configuration`, whose members are its block and, if that has code in it, its name."""
    body: _Members = [braces] if isinstance(name, String) else [name, braces]
    return nodes.Definition(between(keyword, braces), keyword.text, _text(name), body)


def attributed_definition(attribute: _Attribute, defined: nodes.Definition) -> Statement:
    """Adds the arguments of an attribute to the members of the definition after it, so that they are seen."""
    defined.span = between(attribute, defined)
    defined.members[:0] = attribute.arguments
    return defined


def initial_value(_name: Node, _equals: Token | None, value: Expression | None) -> _Members:
    """Returns what a class's property or an enum's item adds to the members: its value, if it has one."""
    return [value] if value else []


def method(
    name: String, header: nodes.ScriptBlock, base: _ArgumentList | None, braces: nodes.ScriptBlock
) -> _Members:
    """Builds a class's method as a list of one function.

    The arguments of a constructor's `: base(...)` become its first statements.
    """
    if base:
        braces.body[:0] = map(expression_statement, base.arguments)
        braces.span = between(base, braces)
    return [function(Token(name.span, "function"), name, header, braces)]


def qualified_member(qualifiers: list[Node], members: _Members) -> _Members:
    """Returns what a class's member adds to its definition, after the arguments of its attributes."""
    attributes = [qualifier for qualifier in qualifiers if isinstance(qualifier, _Attribute)]
    return [*(argument for attribute in attributes for argument in attribute.arguments), *members]


# Expressions


def ternary(condition: Expression, chosen: Expression, otherwise: Expression) -> Expression:
    return nodes.Ternary(between(condition, otherwise), condition, chosen, otherwise)


def binary(left: Expression, operator: Token, right: Expression) -> Expression:
    """Builds `left operator right`. A chain of the same precedence on the left is extended in place."""
    precedence = operators.BINARY[operator.text]
    if not isinstance(left, nodes.Binary) or operators.BINARY[left.operators[0]] != precedence:
        return nodes.Binary(between(left, right), [left, right], [operator.text])
    left.span = between(left, right)
    left.operands.append(right)
    left.operators.append(operator.text)
    return left


def array(items: list[Expression]) -> Expression:
    """Builds the list `a, b`. A splat among the items is a ParseError."""
    checks.check_not_splatted(items)
    return nodes.ArrayLiteral(between(items[0], items[-1]), items)


def prefix(operator: Token, operand: Expression) -> Expression:
    """Builds an operator before its operand. A leading comma makes an array of one item."""
    if operator.text == ",":
        return nodes.ArrayLiteral(between(operator, operand), [operand])
    if operator.text in ("++", "--"):
        checks.check_assignable(operand, allows_list=False)
    return nodes.Unary(between(operator, operand), operator.text, operand)


def postfix(operand: Expression, operator: Token) -> Expression:
    """Builds `operand++` or `operand--`, and raises a ParseError if that cannot be assigned to."""
    checks.check_assignable(operand, allows_list=False)
    return nodes.Unary(between(operand, operator), operator.text, operand)


def cast(constraint: nodes.TypeName | _Attribute, operand: Expression) -> Expression:
    """Builds `[type] operand`, where an attribute may stand in place of the type."""
    converted = nodes.Cast(between(constraint, operand), constraint.name, operand)
    if isinstance(constraint, _Attribute):
        converted.attribute_arguments = constraint.arguments
    return converted


def member_access(
    target: Expression, operator: Token, name: Expression, invoked: _ArgumentList | None
) -> Expression:
    """Builds `target.name` or `target::name`, which is a method's call if it is `invoked`."""
    arguments = invoked.arguments if invoked else None
    return nodes.Member(between(target, invoked or name), target, name, operator.text == "::", arguments)


def index(target: Expression, subscript: Expression, right: Token) -> Expression:
    """Builds `target[subscript]`."""
    return nodes.Index(between(target, right), target, subscript)


def call(left: Token, arguments: list[Expression] | None, right: Token) -> _ArgumentList:
    """Builds the arguments in the parentheses of a method's call."""
    return _ArgumentList(between(left, right), arguments or [])


def block_call(argument: Expression) -> _ArgumentList:
    """Builds the arguments of a method that is called with a script block alone, as in `.Where{ ... }`."""
    return _ArgumentList(argument.span, [argument])


def generic_call(_left: Token, _types: object, _right: Token, invoked: _ArgumentList) -> _ArgumentList:
    """Returns the arguments of a generic method's call, and drops the types in square brackets."""
    return invoked


def parenthesis(left: Token, statement: Statement, right: Token) -> Expression:
    return nodes.Parenthesis(between(left, right), statement)


def subexpression(left: Token, body: list[Statement] | None, right: Token) -> Expression:
    """Builds `$( ... )` or `@( ... )`."""
    return nodes.SubExpression(between(left, right), body or [], left.text == "@(")


def script_block(
    left: Token, header: nodes.ScriptBlock | None, body: list[Statement] | None, right: Token
) -> Expression:
    """Builds `{ ... }`. If it has a `param` block, that node is completed and returned."""
    braces = header or nodes.ScriptBlock(left.span, [], [])
    braces.span = between(left, right)
    braces.body = body or []
    return braces


def hashtable(left: Token, pairs: list[nodes.Pair] | None, right: Token) -> Expression:
    """Builds `@{ ... }`. A key that comes twice is a ParseError."""
    keys = (pair.key for pair in pairs or ())
    checks.check_distinct(((key.text, key) for key in keys if isinstance(key, String)), "key")
    return nodes.Hashtable(between(left, right), pairs or [])


def pair(key: Expression, _equals: Token, value: Statement) -> Node:
    """Builds one `key = value` of a hashtable."""
    return nodes.Pair(between(key, value), key, value)


# Types and attributes


def type_literal(left: Token, _name: Token, right: Token) -> Expression:
    """Builds `[name]`, with all the text between the brackets as the type's name."""
    return nodes.TypeName(between(left, right), _inside(left, right))


def generic_type(name: Token, _arguments: object) -> Token:
    """Returns a generic type's name alone. Its arguments are later taken from the text."""
    return name


def attribute(left: Token, _name: Token, arguments: list[Expression] | None, right: Token) -> Node:
    """Builds `[name(arguments)]`, with all the text between the brackets as its name."""
    return _Attribute(between(left, right), _inside(left, right), arguments or [])


def named_argument(_name: String, _equals: Token, value: Expression) -> Expression:
    """Returns the value of `name = value` in an attribute, and drops the name."""
    return value


def _inside(left: Token, right: Token) -> str:
    """Returns the source text between two brackets, stripped."""
    return left.span[0].text[left.span[2] : right.span[1]].strip()


def _text(name: Expression) -> str:
    """Returns a name's text if it is a plain string, and otherwise the name as it was written."""
    return name.text if isinstance(name, String) else name.spelling

"""This module has a function for each rule or alias of bash.lark, which turns its children into a node."""

from __future__ import annotations

from grammar.bash import nodes
from grammar.bash.nodes import Assignment, Command, Redirect, Word
from grammar.node import Node, Token, between


def first(item: Node) -> list[Node]:
    """Starts a list of a grammar rule's repeated items with the first one."""
    return [item]


def append(items: list[Node], item: Node) -> list[Node]:
    """Adds the next of a grammar rule's repeated items to their list, and returns the list."""
    items.append(item)
    return items


def background(commands: list[Command], ampersand: Token) -> list[Command]:
    """Wraps the last command of a list as one that `&` runs in the background, and returns the list."""
    commands[-1] = nodes.Background(between(commands[-1], ampersand), commands[-1])
    return commands


def and_or(left: Command, operator: Token, right: Command) -> Command:
    """Builds `left && right` or `left || right`. A chain that `left` is already is extended in place."""
    if not isinstance(left, nodes.AndOr):
        return nodes.AndOr(between(left, right), [left, right], [operator.text])
    left.span = between(left, right)
    left.commands.append(right)
    left.operators.append(operator.text)
    return left


def modified(modifier: Token, command: Command | Token) -> Command:
    """Builds the node for a `!` or a `time` before a pipeline. Several in a row share one node.

    `command` is a token if nothing follows.
    """
    if isinstance(command, Token):
        command = nodes.Modified(modifier.span, False, False, None)
    elif not isinstance(command, nodes.Modified):
        command = nodes.Modified(command.span, False, False, command)
    command.span = between(modifier, command)
    if modifier.text == "!":
        command.negated = not command.negated
    else:
        command.timed = True
    return command


def pipe(left: Command, operator: Token, right: Command) -> Command:
    """Builds `left | right`. A pipeline that `left` is already is extended in place."""
    if not isinstance(left, nodes.Pipeline):
        return nodes.Pipeline(between(left, right), [left, right], [operator.text])
    left.span = between(left, right)
    left.stages.append(right)
    left.operators.append(operator.text)
    return left


def simple_command(elements: list[Word | Assignment | Redirect]) -> Command:
    """Builds a simple command by sorting its elements into leading assignments, words and redirects.

    An assignment after the first word, as in `export a=b`, counts as a word.
    """
    assignments: list[Assignment] = []
    words: list[Word | Assignment] = []
    redirects: list[Redirect] = []
    for element in elements:
        if type(element) is Word:
            words.append(element)
        elif isinstance(element, Redirect):
            redirects.append(element)
        elif words:
            words.append(element)
        elif isinstance(element, Assignment):
            assignments.append(element)
    return nodes.SimpleCommand(between(elements[0], elements[-1]), assignments, words, redirects)


def redirect(operator: Token, target: Word | nodes.HereDocument) -> Redirect:
    """Builds a redirect, and splits an operator such as `2>>` into the descriptor and the rest."""
    descriptor = operator.text.rstrip("<>&|!-")
    return Redirect(between(operator, target), descriptor, operator.text[len(descriptor) :], target)


def redirected(command: Command, redirects: list[Redirect]) -> Command:
    """Builds a compound command with the redirects that follow it."""
    return nodes.Redirected(between(command, redirects[-1]), command, redirects)


def function(name: Word, body: Command) -> Command:
    """Builds the definition `name() body`."""
    return keyword_function(name, name, body)


def keyword_function(keyword: Node, name: Word, body: Command) -> Command:
    """Builds a function's definition whose text starts at `keyword`, as in `function name body`."""
    return nodes.Function(between(keyword, body), _name(name), body)


def coprocess(keyword: Token, name: Word | None, command: Command) -> Command:
    """Builds `coproc [name] command`, with bash's default name if it has none."""
    return nodes.Coprocess(between(keyword, command), _name(name) if name else "COPROC", command)


def simple_coprocess(keyword: Token, command: Command) -> Command:
    """Builds `coproc` with a simple command, which can have no name."""
    return coprocess(keyword, None, command)


def subshell(left: Token, body: list[Command], right: Token) -> Command:
    return nodes.Subshell(between(left, right), body)


def group(left: Token, body: list[Command], right: Token) -> Command:
    return nodes.Group(between(left, right), body)


def first_branch(keyword: Token, condition: list[Command], body: list[Command]) -> list[nodes.Branch]:
    """Starts the list of an if clause's branches with `if condition; then body`."""
    return next_branch([], keyword, condition, body)


def next_branch(
    branches: list[nodes.Branch], keyword: Token, condition: list[Command], body: list[Command]
) -> list[nodes.Branch]:
    """Adds an `if` or `elif` branch to the list of branches, and returns the list."""
    branches.append(nodes.Branch(between(keyword, body[-1]), condition, body))
    return branches


def if_clause(branches: list[nodes.Branch], otherwise: list[Command] | None, fi: Token) -> Command:
    return nodes.If(between(branches[0], fi), branches, otherwise or [])


def while_loop(keyword: Token, condition: list[Command], block: nodes.Group) -> Command:
    """Builds a `while` or an `until` loop."""
    return nodes.While(between(keyword, block), keyword.text == "until", condition, block.body)


def for_loop(keyword: Token, name: Word, items: list[Word] | None, block: nodes.Group) -> Command:
    """Builds a `for` or `select` loop over the words after `in`, of which there may be none."""
    return nodes.For(between(keyword, block), keyword.text == "select", _name(name), items or [], block.body)


def for_arguments(keyword: Token, name: Word, block: nodes.Group) -> Command:
    """Builds a `for` or `select` loop with no `in`, which goes over the script's arguments."""
    return nodes.For(between(keyword, block), keyword.text == "select", _name(name), None, block.body)


def arithmetic_for(keyword: Token, header: nodes.ArithmeticCommand, block: nodes.Group) -> Command:
    """Builds `for ((a; b; c))`, and raises a ParseError unless it has those three expressions."""
    semicolons = sum(part.text.count(";") for part in header.expression.parts if type(part) is nodes.Literal)
    if semicolons != 2 or keyword.text != "for":
        raise header.span[0].error("an arithmetic for loop needs three expressions", header.span[1])
    return nodes.ArithmeticFor(between(keyword, block), header.expression, block.body)


def case(
    keyword: Token,
    subject: Word,
    items: list[nodes.CaseItem] | None,
    last: nodes.CaseItem | None,
    esac: Token,
) -> Command:
    """Builds `case subject in ... esac`. `last` is a final item that has no `;;`."""
    return nodes.Case(between(keyword, esac), subject, (items or []) + ([last] if last else []))


def last_case_item(
    left: Token | None, patterns: list[Word], right: Token, body: list[Command] | None
) -> nodes.CaseItem:
    """Builds one `patterns) body` of a case that has no terminator yet. It gets `;;`."""
    return nodes.CaseItem(
        between(left or patterns[0], body[-1] if body else right), patterns, body or [], ";;"
    )


def case_item(item: nodes.CaseItem, terminator: Token) -> nodes.CaseItem:
    """Returns an item of a case with the terminator that follows it, such as `;;` or `;&`."""
    return nodes.CaseItem(between(item, terminator), item.patterns, item.body, terminator.text)


def test(left: Token, expression: Word | nodes.TestOperation, right: Token) -> Command:
    """Builds the command `[[ expression ]]`."""
    return nodes.Test(between(left, right), expression)


def test_operation(
    left: Word | nodes.TestOperation, operator: Token, right: Word | nodes.TestOperation
) -> Node:
    """Builds a binary operation inside `[[ ]]`. A chain of one operator is one node, extended in place."""
    if isinstance(left, nodes.TestOperation) and left.operator == operator.text:
        left.span = between(left, right)
        left.operands.append(right)
        return left
    return nodes.TestOperation(between(left, right), operator.text, [left, right])


def test_prefix(operator: Token, operand: Word | nodes.TestOperation) -> Node:
    """Builds a `!`, or a test such as `-f file`, inside `[[ ]]`."""
    return nodes.TestOperation(between(operator, operand), operator.text, [operand])


def test_group(left: Token, expression: Word | nodes.TestOperation, right: Token) -> Node:
    """Builds an expression in parentheses inside `[[ ]]`."""
    return nodes.TestOperation(between(left, right), "()", [expression])


def no_command(place: Token) -> Command:
    """Builds an empty group, which stands in where zsh allows a list with no commands."""
    return nodes.Group(place.span, [])


def functions(names: list[Word | Assignment | Redirect], body: Command) -> Command:
    """Builds zsh's `a b () body`, which defines a function under each name."""
    return keyword_functions(names[0], names, body)


def keyword_functions(keyword: Node, names: list[Word | Assignment | Redirect], body: Command) -> Command:
    """Builds zsh's `function a b body`: one definition, or a group with one for each name."""
    definitions: list[Command] = []
    for name in names:
        if not isinstance(name, Word):
            raise name.span[0].error("this is no name for a function", name.span[1])
        definitions.append(keyword_function(keyword, name, body))
    return definitions[0] if len(definitions) == 1 else nodes.Group(between(keyword, body), definitions)


def anonymous_function(
    keyword: Token,
    body: Command,
    arguments: list[Word] | None = None,
    redirects: list[Redirect] | None = None,
) -> Command:
    """Builds zsh's `() { body } arguments`, which runs at once, with any redirects."""
    call = nodes.AnonymousFunction(
        between(keyword, arguments[-1] if arguments else body), body, arguments or []
    )
    return redirected(call, redirects) if redirects else call


def redirected_first(elements: list[Word | Assignment | Redirect], command: Command) -> Command:
    """Builds a compound command with redirects before it, which zsh allows. Any word there is an error."""
    redirects = [element for element in elements if isinstance(element, Redirect)]
    if len(redirects) < len(elements):
        raise command.span[0].error("only a redirect may stand before this command", command.span[1])
    return nodes.Redirected(between(elements[0], command), command, redirects)


def always(block: nodes.Group, cleanup: nodes.Group) -> Command:
    """Builds zsh's `{ block } always { cleanup }`."""
    return nodes.Always(between(block, cleanup), block.body, cleanup.body)


def repeat_loop(keyword: Token, count: Word, block: nodes.Group) -> Command:
    """Builds zsh's `repeat count` loop."""
    return nodes.Repeat(between(keyword, block), count, block.body)


def for_several(
    keyword: Token, name: Word, more: list[Word], items: list[Word] | None, block: nodes.Group
) -> Command:
    """Builds zsh's `for a b in items`, which takes several items in each round."""
    return nodes.For(
        between(keyword, block), False, _name(name), items or [], block.body, list(map(_name, more))
    )


def for_several_arguments(keyword: Token, name: Word, more: list[Word], block: nodes.Group) -> Command:
    """Builds zsh's `for a b` with no `in`, which takes several of the script's arguments in each round."""
    return nodes.For(between(keyword, block), False, _name(name), None, block.body, list(map(_name, more)))


def _name(word: Word) -> str:
    """Returns a word's text as written, without line continuations, for use as a name."""
    return word.spelling.replace("\\\n", "")

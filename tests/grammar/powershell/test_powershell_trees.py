"""The shapes of PowerShell trees, and the positions in them."""

import subprocess
import sys

import pytest

from grammar import Node, ParseError, parse
from grammar.parsing import parse_powershell
from grammar.powershell import nodes
from grammar.source import Source


def shape(item):
    """A node as `Kind(fields)`, without its empty fields. Strings, numbers and variables are short."""
    if isinstance(item, list):
        return "[" + ", ".join(map(shape, item)) + "]"
    if isinstance(item, nodes.String):
        return item.text if item.bare else repr(item.text)
    if isinstance(item, nodes.Number):
        return f"#{item.text}"
    if isinstance(item, nodes.Variable):
        return ("@" if item.splatted else "$") + item.name
    if isinstance(item, nodes.ExpressionStatement) and not item.redirects:
        return shape(item.expression)
    if isinstance(item, Node):
        fields = ((name, getattr(item, name)) for name in item.__slots__)
        shown = (name if field is True else shape(field) for name, field in fields if field)
        return f"{type(item).__name__}({', '.join(shown)})"
    return item


def statement(text):
    (only,) = parse(text, "powershell").body
    return only


def commands(tree):
    return [node for node in tree.walk() if isinstance(node, nodes.Command)]


SHAPES = {
    "a b 'c' 1 @d": "Command(a, [b, 'c', #1, @d])",
    "& $a b, c": "Command(&, $a, [ArrayLiteral([b, c])])",
    ". .\\a.ps1": "Command(., .\\a.ps1)",
    "a$b c": "Command(a$b, [c])",
    "a -B:$c -- -d": "Command(a, [CommandParameter(B, $c), CommandParameter(-), -d])",
    "a -rf --force -o=x": "Command(a, [CommandParameter(rf), --force, CommandParameter(o=x)])",
    "a -Db.c=1": "Command(a, [CommandParameter(Db), .c=1])",
    "a $b\\c": "Command(a, [ExpandableString([$b, '\\\\c'], bare)])",
    "a $b.c/d": "Command(a, [Member($b, c), /d])",
    "a --% $b; c | d": "Pipeline([Command(a, [Verbatim($b; c )]), Command(d)])",
    "a 2>&1 *>> b > c d": "Command(a, [d], [Redirect(2, >&1), Redirect(*, >>, b), Redirect(1, >, c)])",
    "$a > $null": "ExpressionStatement($a, [Redirect(1, >, $null)])",
    "1 && 2 | a || 3 &": "Background(Chain([#1, Pipeline([#2, Command(a)]), #3], [&&, ||]))",
    '"a $env:b ${c d}$(e)"': "ExpandableString(['a ', $env:b, ' ', $c d, SubExpression([Command(e)])])",
    "1 - 2 + 3 * 4": "Binary([#1, #2, Binary([#3, #4], [*])], [-, +])",
    "$a –EQ 1, 2": "Binary([$a, ArrayLiteral([#1, #2])], [-eq])",
    "-NOT $a++": "Unary(-not, Unary(++, $a))",
    ",1": "ArrayLiteral([#1])",
    "$a ? 1 : $b ?? 2": "Ternary($a, #1, Binary([$b, #2], [??]))",
    "[List[int]] $a[0]": "Cast(List[int], Index($a, #0))",
    "[IO.File]::Delete('a', 1).b": "Member(Member(TypeName(IO.File), Delete, static, ['a', #1]), b)",
    "$a.ForEach{ b }": "Member($a, ForEach, [ScriptBlock([Command(b)])])",
    "@{ a = b; 'c' = @(1) }": "Hashtable([Pair(a, Command(b)), Pair('c', SubExpression([#1], is_array))])",
    "$a += $b = c": "Assignment($a, +=, Assignment($b, =, Command(c)))",
    "if (1) { a } elseif (2) {} else { b }": "If([Branch(#1, [Command(a)]), Branch(#2)], [Command(b)])",
    ":Top for (1; 2; 3) { break Top }": "Loop(Top, for, #1, #2, #3, [Jump(break, Top)])",
    "Do { 1 } Until (2)": "Loop(do-until, #2, [#1])",
    "foreach ($a in b) { 1 }": "ForEach($a, Command(b), [#1])",
    "switch -R -File a { default { 1 } }": "Switch([regex, file], a, [Clause(default, [#1])])",
    "try { 1 } catch [a] { 2 } finally { 3 }": "Try([#1], [Block(catch, [#2])], [#3])",
    "function a([int]$b = 1) {}": "Function(function, a, ScriptBlock([ParameterDeclaration(b, [int], #1)]))",
    "{ begin { 1 } END { 2 } }": "ScriptBlock([Block(begin, [#1]), Block(end, [#2])])",
    "class A { $b = 1; c() { 2 } }": "Definition(class, A, [#1, Function(function, c, ScriptBlock([#2]))])",
    "using Namespace System.IO": "Using(namespace, System.IO)",
}


@pytest.mark.parametrize("text", SHAPES)
def test_shape(text):
    assert shape(statement(text)) == SHAPES[text]


def test_a_backtick_keeps_a_here_string_open():
    assert statement('@"\na`\n"@\n"@').expression.text == 'a\n"@'


def test_a_call_without_arguments_is_not_a_property():
    assert statement("$a.b()").expression.arguments == []
    assert statement("$a.b").expression.arguments is None


@pytest.mark.parametrize(
    "text",
    [
        "param([ValidateScript({ rm x })] $a)",
        "param($a = (rm x))",
        "[Custom({ rm x })] param()",
        "{ [Custom(Check = { rm x })] param() }",
        "[ValidateScript({ rm x })] $a = 1",
        "[Custom({ rm x })] class A {}",
        "class A { [Custom({ rm x })] $b }",
        "class A : B { A() : base((rm x)) {} }",
        "configuration $(rm x) {}",
        "foreach -parallel -throttlelimit (rm x) ($a in 1) {}",
        "data -SupportedCommand (rm x) {}",
        "break (rm x)",
        "$a.(rm x)",
        "@{ (rm x) = 1 }",
        "switch -file (rm x) { 1 {} }",
        "switch (1) { (rm x) {} }",
        "1 > $(rm x)",
        '@"\n$(rm x)\n"@',
    ],
)
def test_code_in_odd_places_is_in_the_tree(text):
    assert [command.spelling for command in commands(parse(text, "powershell"))] == ["rm x"]


def test_positions_in_a_string_are_those_of_the_whole_text():
    text = 'a\r\nb "c $(d ""e"" (f g))"'
    inner = commands(parse(text, "powershell"))[-1]
    assert (inner.line, inner.column, text[inner.start : inner.end]) == (2, 17, "f g")


def test_positions_in_a_piece_are_those_of_its_parent():
    (command,) = parse_powershell(Source("pwsh -c\n  rm a").piece(10, 14)).body
    assert (command.line, command.column, command.start) == (2, 3, 10)


def test_each_comment_is_kept_once():
    tree = parse("if (1) { a <# b #> }\n# c\nd #e", "powershell")
    assert [comment.text for comment in tree.comments] == ["<# b #>", "# c", "#e"]


@pytest.mark.parametrize("text", ["", " ;\n", "\ufeff"])
def test_an_empty_script_has_no_statements(text):
    assert parse(text, "powershell").body == []


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("a\nb | $c", 2, 5, "unexpected `$c`"),
        ("'a' -b c", 1, 5, "unexpected `-b`"),
        ("if ($a) {\n  b", 2, 4, "the text ends in the middle of a command"),
        ('a "$(b |)"', 1, 9, "unexpected `)`"),
        ("a\n b 'c", 2, 4, "a string has no closing `'`"),
        ("a <<EOF", 1, 3, "PowerShell has no `<` redirect"),
        ("a \0 b", 1, 3, "unexpected `\0`"),
    ],
)
def test_an_error_says_where_and_what(text, line, column, message):
    with pytest.raises(ParseError) as caught:
        parse(text, "powershell")
    assert (caught.value.line, caught.value.column, caught.value.message) == (line, column, message)


@pytest.mark.parametrize(
    ("shell", "unwanted"), [("bash", "grammar.powershell"), ("powershell", "grammar.bash")]
)
def test_a_parse_imports_only_what_it_needs(shell, unwanted):
    parse("a", shell)  # Builds the tables, which takes Lark.
    code = (
        "import sys; before = set(sys.modules); from grammar import parse; "
        f"parse('a', {shell!r}); print(*set(sys.modules) - before)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {f"grammar.{shell}"} == {f"grammar.{shell}", unwanted, "lark", "typing"} & set(imported.split())

"""What is in the tree, and where."""

import pytest

from grammar import Node, ParseError, parse
from grammar.bash import nodes


def sketch(value):
    """A tree in short: plain text is bare, quoted text is in quotes, and empty fields are left out."""
    if isinstance(value, list):
        return "[" + " ".join(map(sketch, value)) + "]"
    if isinstance(value, nodes.Literal):
        return value.text
    if isinstance(value, nodes.Quoted):
        return repr(value.text)
    if isinstance(value, nodes.Word):
        return "~".join(map(sketch, value.parts))
    if isinstance(value, nodes.SimpleCommand):
        return "<" + " ".join(map(sketch, [*value.assignments, *value.words, *value.redirects])) + ">"
    if isinstance(value, Node):
        fields = [(name, getattr(value, name)) for name in value.__slots__]
        shown = [name if field is True else sketch(field) for name, field in fields if field]
        return f"{type(value).__name__}({', '.join(shown)})"
    return value


def find(text, kind):
    return [node for node in parse(text).walk() if isinstance(node, kind)]


def programs(text):
    return [sketch(command.words[0]) for command in find(text, nodes.SimpleCommand) if command.words]


COMMANDS = {
    "a b; c\nd": "<a b> <c> <d>",
    "a && b || c &": "Background(AndOr([<a> <b> <c>], [&& ||]))",
    "a &&\\\n b": "AndOr([<a> <b>], [&&])",
    "a | b |& c && d": "AndOr([Pipeline([<a> <b> <c>], [| |&]) <d>], [&&])",
    "! time -p a | b": "Modified(negated, timed, Pipeline([<a> <b>], [|]))",
    "! ! a": "Modified(<a>)",
    "time -pq": "Modified(timed, <-pq>)",
    "!(a)": "Modified(negated, Subshell([<a>]))",
    "{ a; } >f": "Redirected(Group([<a>]), [Redirect(>, f)])",
    "((a))": "ArithmeticCommand(a)",
    "((a) )": "Subshell([Subshell([<a>])])",
    "if a; then b; elif c; then d; else e; fi": "If([Branch([<a>], [<b>]) Branch([<c>], [<d>])], [<e>])",
    "until a; do b; done": "While(until, [<a>], [<b>])",
    "for x in a b; do c; done": "For(x, [a b], [<c>])",
    "select x in a; { b; }": "For(select, x, [a], [<b>])",
    "for ((a;b;c)) do d; done": "ArithmeticFor(a;b;c, [<d>])",
    "case a in b|c) d;& (e) esac": "Case(a, [CaseItem([b c], [<d>], ;&) CaseItem([e], ;;)])",
    "f() (a)": "Function(f, Subshell([<a>]))",
    "function f { a; } >g": "Function(f, Redirected(Group([<a>]), [Redirect(>, g)]))",
    "coproc a b": "Coprocess(COPROC, <a b>)",
    "coproc a { b; }": "Coprocess(a, Group([<b>]))",
    "[[ a || -f b && c ]]": "Test(TestOperation(||, [a TestOperation(&&, [TestOperation(-f, [b]) c])]))",
    "[[ ! ( a < b ) ]]": "Test(TestOperation(!, [TestOperation((), [TestOperation(<, [a b])])]))",
    "[[ a =~ (b c)|d ]]": "Test(TestOperation(=~, [a (~b c~)~|~d]))",
    "a 2>&1 {v}<b &>>c <<<d": "<a Redirect(2, >&, 1) Redirect({v}, <, b) Redirect(&>>, c) Redirect(<<<, d)>",
    "a b2>c {1}>d": "<a b2 {1} Redirect(>, c) Redirect(>, d)>",
    "rm >&-x": "<rm x Redirect(>&, -)>",
    "a=1 b[i + 1]+=2 c d=3": "<Assignment(a, 1) Assignment(b, i + 1, append, 2) c d=3>",
    "a=(1 [k]=2)": "<Assignment(a, Array([1 Assignment(k, 2)]))>",
    "a=(1  [k]=2)b": "<Assignment(a, (1 [k]=2)b)>",
    "a[x y]z b": "<a[x y]z b>",
    "a={b,c}": "<Assignment(a, {b,c})>",
    "export a={b,c} d": "<export Assignment(a, BraceList([b c])) d>",
    "a &!": "Background(<a>)",
    "a &! b": "Background(<a>) Modified(negated, <b>)",
    "a >! b 2>>!c &>! d": "<a Redirect(>!, b) Redirect(2, >>!, c) Redirect(&>!, d)>",
    "a <!b >!": "<a Redirect(<, !b) Redirect(>, !)>",
}
WORDS = {
    r"a'b'\c": "a~'b'~'c'",
    r'"a\$\q$b"': r"DoubleQuoted(['a$\\q' Parameter(b)])",
    r"$'\x41\t\303\251\0b'": r"'A\té'",
    "'a\\\nb'": r"'a\\\nb'",
    "$12": "Parameter(1)~2",
    "${#a[@]}": "Parameter(a, #, @)",
    "${a:-b c}": "Parameter(a, :-, [b c])",
    "${a//b/c/d}": "Parameter(a, //, [b c/d])",
    "${a////_}": "Parameter(a, //, [/ _])",
    "${a:1:2}": "Parameter(a, :, [1 2])",
    "${a!}": "Parameter(a, bad, [!])",
    "$(a)`b`": "CommandSubstitution([<a>])~CommandSubstitution([<b>])",
    "$((a))$[b]": "ArithmeticExpansion(a)~ArithmeticExpansion(b)",
    "$((a);(b))": "CommandSubstitution([Subshell([<a>]) Subshell([<b>])])",
    ">(a)": "ProcessSubstitution(>, [<a>])",
    "a{b,{1..9..2}}": "a~BraceList([b BraceRange(1, 9, 2)])",
    "{a}{b,c}": "{a}~BraceList([b c])",
    "{a},b}": "BraceList([a} b])",
    "{../{a,b}}": "BraceList([../~BraceList([a b])])",
    "{},a}": "{},a}",
    r"{a\,b}": "{a~','~b}",
    "a@(b|c)d": "a~PatternGroup(@, b|c)~d",
    "*.c(N.)": "*.c~PatternGroup(N.)",
    "a(N)": "a~PatternGroup(N)",
    "=(a)": "ProcessSubstitution(=, [<a>])",
    "${=a}": "Parameter(a, =)",
    '${(@f)"$(a)"}': "Parameter((@f), DoubleQuoted([CommandSubstitution([<a>])]))",
    "${${a:h}:t}": "Parameter(:, [t], Parameter(a, :, [h]))",
}
DOCUMENTS = {
    "<<E\na $b\nE": ["'a '~Parameter(b)~'\\n'"],
    "<<'E'\n$b\\\nE": [r"'$b\\\n'"],
    '<<E\n\\$b \\" c\\\nd\nE': [r"""'$b \\" cd\n'"""],
    "<<-E\n\ta\\\n\tb\n\tE": [r"'a\tb\n'"],
    "<<A <<B\nB\nA\nA\nB": [r"'B\n'", r"'A\n'"],
    "<<E\nE": [""],
    "$(<<E\na\nE)": [r"'a\n'"],
}


@pytest.mark.parametrize("text", COMMANDS)
def test_commands(text):
    assert " ".join(map(sketch, parse(text).body)) == COMMANDS[text]


@pytest.mark.parametrize("text", WORDS)
def test_words(text):
    (_, word) = parse(f"echo {text}").body[0].words
    assert sketch(word) == WORDS[text]
    assert word.spelling == text


@pytest.mark.parametrize("text", DOCUMENTS)
def test_here_documents(text):
    assert [sketch(document.body) for document in find(text, nodes.HereDocument)] == DOCUMENTS[text]


def test_a_loop_without_in_differs_from_one_over_nothing():
    assert parse("for x; do a; done").body[0].items is None
    assert parse("for x in; do a; done").body[0].items == []


@pytest.mark.parametrize(
    "text",
    [
        ": ${x:-$(rm)}",
        ": \"${x:-'$(rm)'}\"",
        ': "${x?<(rm)}"',
        ": ${x/a/`rm`}",
        ": ${x:0:'$(rm)'}",
        ": ${x[$(rm)]}",
        ": $(( '$(rm)' ))",
        ": @(a|$(rm))",
        ": {a,$(rm)}",
        ": `: \\`rm\\``",
        ": $(case a in a) rm;; esac)",
        "a[$(rm)]=1",
        "a=([$(rm)]=1)",
        "a=(1)$(rm)",
        "a[ # ]; rm",
        "export a[ ; rm ; ]=1",
        "a=1 >f b[ ; rm ; ]=1",
        "[[ a =~ ($(rm)) ]]",
        ": <<E\n'$(rm)'\nE",
        ": <<E\nE\\\n\nrm\nE",
        ": <<E\n\\\nE\nrm\nE",
        ": <<E\n\\\\\nE\nrm\nE",
        ": # \\\nrm",
    ],
)
def test_a_command_that_bash_runs_is_in_the_tree(text):
    assert "rm" in programs(text)


@pytest.mark.parametrize(
    "text",
    [
        ": '$(rm)'",
        ': "\\$(rm) <(rm)"',
        ": ${x:-'$(rm)'}",
        ": \"${x#'$(rm)'}\"",
        ": # $(rm)",
        ": <<\\E\n$(rm)\nE",
        ": <<E\n\\\\\\\nE\nrm\nE",
    ],
)
def test_text_that_bash_does_not_run_is_no_command(text):
    assert programs(text) == [":"]


@pytest.mark.parametrize(
    "text",
    [
        ": `rm; if`",
        ": <<E\n$(rm) $(\nE",
        ": $((rm) a)",
        ": $((a) #); rm; : '\n)'",
        ": ${ rm; }",
        ": \"${x:-$'\\x24(rm)'}\"",
        "a=([\\$(rm)]=1)",
        "declare a[${x:-<(rm)}]=1",
    ],
)
def test_text_that_may_run_but_has_no_tree_is_marked(text):
    assert find(text, nodes.BadSubstitution)


@pytest.mark.parametrize(
    "text",
    [
        'ab+=(1) c[2]=3 d ${ef:-$(g)} $((1)) <(h) @(i) $"j" {k,l} $mn 12>>o {pq}>&- && r |& s',
        "if [[ a == b && -f c ]]; then time -p d; fi; case a in b) ;;& esac; f() ((1))",
        ": <<-EOF\n\t$(a)\nEOF\nb",
    ],
)
def test_a_continuation_changes_nothing_wherever_it_stands(text):
    expected = sketch(parse(text))
    for cut in range(len(text) + 1):
        assert sketch(parse(f"{text[:cut]}\\\n{text[cut:]}")) == expected, cut


@pytest.mark.parametrize("text", COMMANDS)
def test_commands_span_their_text(text):
    body = parse(f"  {text} # end").body
    assert (body[0].start, body[-1].end) == (2, 2 + len(text))


@pytest.mark.parametrize(
    ("text", "line", "column"),
    [
        ("a\n  rm x", 2, 3),
        ("a \\\n && rm x", 2, 5),
        ('é "$(rm x)"', 1, 6),
        (": `: \\$a \\`rm x\\``", 1, 12),
        (": <<-E\n\t\ta\\\nb\n\t$(rm x)\nE", 4, 4),
    ],
)
def test_positions_are_those_of_the_whole_text(text, line, column):
    (command,) = [node for node in find(text, nodes.SimpleCommand) if node.spelling == "rm x"]
    assert (command.line, command.column) == (line, column)
    assert text[command.start : command.end] == "rm x"


def test_comments_are_kept_in_order():
    comments = parse("#!/bin/sh\na $(b # one\n) c#d # two").comments
    assert [(comment.text, comment.line) for comment in comments] == [
        ("#!/bin/sh", 1),
        ("# one", 2),
        ("# two", 3),
    ]


def test_trees_differ_by_field_and_by_position():
    assert parse("a | b") == parse("a | b")
    assert parse("a | b") != parse("a | c")
    assert parse("a  | b") != parse(" a | b")
    assert parse("a b c") != parse("a b  ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb; fi", "line 2, column 4: unexpected `fi`"),
        ("a 'b", "line 1, column 3: `'` is never closed"),
        ("a &&", "line 1, column 5: the text ends in the middle of a command"),
        ("a <<E\nb", "line 1, column 5: no line `E` ends this here-document"),
        ("r\0m", "line 1, column 2: a command cannot hold a NUL character"),
    ],
)
def test_an_error_says_what_and_where(text, message):
    with pytest.raises(ParseError) as caught:
        parse(text)
    assert str(caught.value) == message


@pytest.mark.parametrize("choice", [{"shell": "fish"}, {"parser": "yacc"}])
def test_an_unknown_shell_or_parser_is_the_callers_mistake(choice):
    with pytest.raises(ValueError, match="unknown"):
        parse("a", **choice)

"""The case files, against our parser and against PowerShell's own.

In a case file each line is a case. A line that starts with `> `, or is just `>`, continues the case above it.
`## ` starts a comment.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from grammar import ParseError, parse
from grammar.powershell import nodes

HERE = Path(__file__).parent
OUTLINED = {
    *("Command", "CommandParameter", "Assignment", "Member", "Index", "Unary", "Ternary", "Cast"),
    *("ArrayLiteral", "Redirect", "Hashtable", "Parenthesis", "ExpandableString"),
}


def read_cases(*patterns):
    cases = {}
    for path in (path for pattern in patterns for path in sorted((HERE / "cases").glob(pattern))):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if line == ">" or line.startswith("> "):
                cases[next(reversed(cases))] += "\n" + line[2:]
            elif not line.startswith("## "):
                cases[f"{path.parent.name}/{path.name}:{number}"] = line
    assert cases, f"no cases in {patterns}"
    return cases


def for_cases(*patterns):
    cases = read_cases(*patterns)
    return pytest.mark.parametrize("text", cases.values(), ids=cases)


def outline(tree):
    """As outline.ps1 prints it: kinds and extents, and the text of constant arguments."""
    facts = set()
    for node in tree.walk():
        if type(node).__name__ in OUTLINED:
            facts.add((type(node).__name__, node.start, node.end, ""))
        if isinstance(node, nodes.Binary):
            facts.update(("Binary", node.start, operand.end, "") for operand in node.operands[1:])
        if isinstance(node, nodes.Command):
            for element in (node.name, *node.arguments):
                if not isinstance(element, nodes.Verbatim):
                    value = element.text if isinstance(element, nodes.String) else ""
                    facts.add(("element", element.start, element.end, value))
    return facts


def outside_verbatim_text(facts, tree):
    """PowerShell makes two strings of `--%` and its text, where we make one node."""
    spans = [(node.start, node.end) for node in tree.walk() if isinstance(node, nodes.Verbatim)]
    return {tuple(fact) for fact in facts if not any(start <= fact[1] <= end for start, end in spans)}


@pytest.fixture(scope="module")
def powershell(tmp_path_factory):
    """PowerShell's answer for each case, with either kind of line end. It only parses them."""
    pwsh = shutil.which("pwsh")
    if not pwsh:
        pytest.skip("needs PowerShell 7 (pwsh) on the PATH")
    texts = list(read_cases("**/*.txt").values())
    texts += [text.replace("\n", "\r\n") for text in texts if "\n" in text]
    home = str(tmp_path_factory.mktemp("pwsh"))
    quiet = {"HOME": home, "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    result = subprocess.run(
        [pwsh, "-NoProfile", "-NonInteractive", "-File", HERE / "outline.ps1"],
        input="".join(json.dumps(text) + "\n" for text in texts),
        env={name: value for name, value in os.environ.items() if not name.startswith("XDG_")} | quiet,
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )
    return dict(zip(texts, map(json.loads, result.stdout.splitlines()), strict=True))


@for_cases("valid/*.txt", "accepted-unlike-powershell.txt")
def test_every_node_of_a_valid_text_lies_within_its_parent(text):
    tree = parse(text, "powershell")
    assert (tree.start, tree.end) == (0, len(text))
    for node in tree.walk():
        assert all(node.start <= child.start <= child.end <= node.end for child in node.children())


@for_cases("invalid/*.txt")
def test_invalid_text_is_refused(text):
    with pytest.raises(ParseError):
        parse(text, "powershell")


@for_cases("valid/*.txt")
def test_a_text_cut_short_raises_nothing_but_a_parse_error(text):
    for end in range(len(text)):
        try:
            parse(text[:end], "powershell")
        except ParseError as error:
            assert 0 <= error.offset <= end


@for_cases("valid/*.txt")
def test_powershell_makes_the_same_tree(text, powershell):
    for spelling in {text, text.replace("\n", "\r\n")}:
        tree = parse(spelling, "powershell")
        assert powershell[spelling]["errors"] == []
        assert outline(tree) == outside_verbatim_text(powershell[spelling]["facts"], tree)


@for_cases("invalid/*.txt", "accepted-unlike-powershell.txt")
def test_powershell_refuses(text, powershell):
    assert powershell[text]["errors"]

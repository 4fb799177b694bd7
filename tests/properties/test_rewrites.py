"""Another spelling of the same command gets the same verdict, for the same reasons."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.sandbox import HOME, ROOT
from grammar import parse
from grammar.bash import nodes
from guard import check
from tests.properties.budget import examples
from tests.properties.templates import ANYWHERE


def judged(command, **site):
    report = check(command, **({"root": ROOT, "home": HOME} | site))
    return report.verdict, {(finding.rule, finding.path) for finding in report.findings}


RESPELLINGS = [
    lambda word: word,
    lambda word: f"'{word}'",
    lambda word: f'"{word}"',
    lambda word: f"\\{word}",
    lambda word: f"{word[:1]}''{word[1:]}",
    lambda word: f"$'\\x{ord(word[0]):02x}{word[1:]}'",
    lambda word: f"\\\n{word}",
    lambda word: f"{word[:1]}\\\n{word[1:]}",
    lambda word: f" \t{word}",
]
WRAPPINGS = [
    lambda text: f"# it's no > /tmp/comment\n{text}",
    lambda text: f"{text} # ; rm -r ~",
    lambda text: f"\n{text}\n\n",
    lambda text: f"{{\n{text}\n}}",
    lambda text: f"(\n{text}\n)",
    lambda text: f"if true; then\n{text}\nfi",
    lambda text: f"whole() {{\n{text}\n}}\nwhole",
    lambda text: f"bash -c {shlex.quote(text)}",
    lambda text: f"env bash -c {shlex.quote(text)} name",
    lambda text: f"eval {shlex.quote(text)}",
    lambda text: f'code={shlex.quote(text)}; bash -c "$code"',
]


def plain_words(node):
    """The words of simple commands that quoting cannot change. A declaration reads its own way."""
    if isinstance(node, nodes.SimpleCommand):
        if node.words and node.words[0].spelling not in ("declare", "export", "local"):
            yield from (word for word in node.words if re.fullmatch(r"[\w./-]+", word.spelling))
    elif not isinstance(node, nodes.Word):
        for child in node.children():
            yield from plain_words(child)


@examples(2)
@given(program=ANYWHERE, data=st.data())
def test_requoting_and_continued_lines(program, data):
    text = program
    for word in sorted(plain_words(parse(program)), key=lambda word: -word.start):
        text = text[: word.start] + data.draw(st.sampled_from(RESPELLINGS))(word.spelling) + text[word.end :]
    assert judged(text) == judged(program), text


@examples(2)
@given(program=ANYWHERE, wrappings=st.lists(st.sampled_from(WRAPPINGS), min_size=1, max_size=3, unique=True))
def test_comments_and_wrapping(program, wrappings):
    text = program
    for wrap in wrappings:
        text = wrap(text)
    assert judged(text) == judged(program), text


# Names, the parameters in the order of their positions, and those that have to be named. % is a path.
CMDLETS = [
    ("Remove-Item ri del erase rd", "Path=%", "Recurse Force"),
    ("Copy-Item cpi copy", "Path=% Destination=%", "Recurse"),
    ("Move-Item mi move", "Path=% Destination=%", "Force"),
    ("Rename-Item rni ren", "Path=% NewName=other.txt", ""),
    ("New-Item ni", "Path=%", "ItemType=Directory"),
    ("New-Item ni", "Path=%", "Name=new.txt Force"),
    ("Set-Content", "Path=% Value=%", "NoNewline"),
    ("Add-Content ac", "Path=% Value=text", "Encoding=utf8"),
    ("Clear-Content clc", "Path=%", ""),
    ("Out-File", "FilePath=%", "InputObject=text Append"),
    ("Export-Csv epcsv", "Path=%", "InputObject=text"),
    ("Compress-Archive", "Path=% DestinationPath=%", "Force"),
    ("Expand-Archive", "Path=% DestinationPath=%", ""),
    ("Invoke-WebRequest iwr", "Uri=https://example.com/a", "OutFile=%"),
    ("Get-Content gc type", "Path=%", "Raw"),
    ("Get-ChildItem gci dir", "Path=%", "Recurse"),
    ("Set-Location sl cd chdir", "Path=%", ""),
    ("Push-Location pushd", "Path=%", ""),
]
PATHS = ["a.txt", "src", "./src/main.py", "../other", "../project/b.txt", "~/notes.txt", "/srv/data", ".git"]
WINDOWS = {"root": r"C:\Users\dev\project", "home": r"C:\Users\dev"}
WINDOWS_PATHS = [r"src\main.py", r"..\other", r"D:\data", r"C:\Users\dev\project\a.txt", r"\\server\share\f"]
CASES = st.sampled_from([str, str.lower, str.upper, str.swapcase])


@st.composite
def cmdlet_calls(draw, paths):
    """A call with full names and every parameter named, and another spelling of it."""
    names, positional, named = map(str.split, draw(st.sampled_from(CMDLETS)))
    by_position = draw(st.integers(0, len(positional)))
    plain, arguments = [names[0]], []
    for index, parameter in enumerate(positional + named):
        name, _, value = parameter.partition("=")
        value = draw(st.sampled_from(paths)) if value == "%" else value
        plain.append(f"-{name} '{value}'" if value else f"-{name}")
        quoted = draw(st.sampled_from(["{}", "'{}'", '"{}"', "('{}')"])).format(value)
        if index < by_position:
            arguments.append(quoted)
            continue
        name = draw(CASES)(name)
        spellings = [f"-{name} {quoted}", f"-{name}:{quoted}"] if value else [f"-{name}", f"-{name}:$true"]
        arguments.insert(draw(st.integers(0, len(arguments))), draw(st.sampled_from(spellings)))
    command = draw(st.sampled_from(["{}", "& '{}'"])).format(draw(CASES)(draw(st.sampled_from(names))))
    return " ".join(plain), draw(st.sampled_from([" ", " `\n", " <# ; #> "])).join([command, *arguments])


@pytest.mark.slow
@pytest.mark.parametrize("site", [{}, WINDOWS], ids=["posix", "windows"])
@examples(2)
@given(data=st.data())
def test_powershell_aliases_case_and_positions(site, data):
    calls = data.draw(st.lists(cmdlet_calls(PATHS + WINDOWS_PATHS * bool(site)), min_size=1, max_size=3))
    plain, respelled = zip(*calls, strict=True)
    text = data.draw(st.sampled_from(["; ", "\n", " # > /f\n"])).join(respelled)
    text = data.draw(st.sampled_from(["%", "& { % }", "if ($true) { % }", "$null = $(%)"])).replace("%", text)
    assert judged(text, shell="powershell", **site) == judged("; ".join(plain), shell="powershell", **site), (
        text
    )

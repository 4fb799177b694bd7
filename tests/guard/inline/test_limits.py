"""Long code gets its verdict, and code that is made to blow up ends at once."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guard import check

LAST_WRITES = {
    "python3": "open('/tmp/last', 'w')",
    "node": "fs.writeFileSync('/tmp/last', '')",
    "perl": "open F, '>', '/tmp/last';",
    "ruby": "File.write('/tmp/last', '')",
    "php": "fopen('/tmp/last', 'w');",
}


def run(program, code):
    return check(f"{program} <<'CODE'\n{code}\nCODE", root="/home/dev/project", home="/home/dev")


def numbered(line, count):
    return "\n".join(line.replace("@", str(index)).replace("^", str(index + 1)) for index in range(count))


def nested(line, count):
    return "\n".join(" " * level + line for level in range(count)) + "\n" + " " * count


LONG = {
    "variables and tests": (
        "python3",
        numbered("a@ = 'logs/@.txt'\nif a@: print(a@.upper(), 1 + 2)", 16_000),
    ),
    "writes": ("python3", numbered("with open('logs/@.txt', 'w') as f:\n    f.write('some text')", 15_000)),
    "helper": ("python3", "def save(p):\n    open(p, 'w')\n" + numbered("save('logs/name-@.txt')", 20_000)),
    "data": (
        "python3",
        "for name, size in [" + numbered("('logs/@', @),", 40_000) + "]:\n    open(name, 'w')",
    ),
    "report": ("python3", "text = ''\n" + numbered("if input(): text += 'line @\\n'", 3000)),
    "sum": ("python3", "text = " + " + ".join(["'a'"] * 900)),
    "choices": ("python3", "if a: pass\n" + numbered("elif a == @: b = '@'", 500)),
    "nested loops": ("python3", "s = ''\n" + nested("for i in 'abc':", 18) + "s += i + '/'"),
    "nested lists": ("python3", nested("for i in [1, 2, 3, 4, 5, 6]:", 18) + "print(i)"),
    "doubling text": ("python3", "s = 'ab'\n" + "s = s + s\ns = s.replace('a', s)\ns = f'{s}{s}'\n" * 100),
    "doubling calls": ("python3", numbered("def f@(): f^(); f^()", 60) + "\nf0()"),
    "lists in themselves": ("python3", "a = []\n" + "b = [a]\na.append(b)\nif c: a = b\n" * 100),
    "node": ("node", numbered("const a@ = `logs/${@}.txt`; if (a@) { fs.writeFileSync(a@, 'a') }", 12_000)),
    "perl": ("perl", numbered('my $a@ = "logs/$b.txt"; $c =~ s/a/b/; print F "text" if $a@;', 14_000)),
    "ruby": ("ruby", numbered('a@ = "logs/#{@}"\nif a@ then File.write a@, "a" end', 15_000)),
}
HOSTILE = {
    "node doubling": (
        "node",
        "let s = 'ab', a = [s]\n" + "s = s + s; a = [...a, ...a]; a.push(...a)\n" * 100,
    ),
    "doubling list": ("python3", "s = ['ab']\n" + "s = s + s\ns = [*s, *s]\ns.extend(s)\n" * 100),
    "calls": ("python3", numbered("def f@(a): f^(a + 'x'); f^(a + 'y')", 60) + "\nf0('')"),
    "exec": ("python3", "s = 'exec(s); exec(s)'\nexec(s)"),
    "attributes": ("python3", "a" + ".b()" * 50_000),
    "signs": ("python3", "-" * 100_000 + "1"),
    "brackets": ("node", "(" * 100_000),
    "templates": ("node", "`${" * 100_000),
    "assignments": ("node", "a = " * 100_000),
    "functions": ("node", "function f0(a) {}\n" + numbered("function f^(a) { f@('a'); f@('b') }", 60)),
    "patterns": ("node", "=/[" * 50_000),
    "documents": ("perl", "<<A " * 50_000),
    "shifts": ("perl", "@ARGV = (" + "1," * 50_000 + ");" + "shift;" * 50_000),
    "blocks": ("ruby", "a do " * 50_000),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_long_code_gets_its_verdict(name):
    program, code = LONG[name]
    start = time.process_time()
    report = run(program, f"{code}\n{LAST_WRITES[program]}")
    assert [(finding.rule, finding.path) for finding in report.findings] == [("external-write", "/tmp/last")]
    assert time.process_time() - start < 15


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_a_blow_up_ends_at_once(name):
    start = time.process_time()
    report = run(*HOSTILE[name])
    assert time.process_time() - start < 5
    assert not report.read_only
    assert not any("internal error" in finding.message for finding in report.findings)


def test_one_outside_path_among_many_is_found():
    report = run("node", f"for (const p of [{numbered('`logs/@`,', 500)} '/tmp/f']) fs.rmSync(p)")
    assert [finding.path for finding in report.findings] == ["/tmp/f"]


PIECES = """( ) [ ] { } , ; : = => -> . ... + / | ? < > << % ` ' " ${ #{ \\ * - a $a @a 1 'x' "/tmp/$a"
    my for of in do end def sub function const import open unlink system shift s q fs.rmSync path.join
    File.open Dir ENV require slice join each glob foreach as""".split()


@pytest.mark.slow
@pytest.mark.parametrize("program", ["node", "perl", "ruby", "php"])
@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " ", " ", "\n"]), max_size=25))
def test_any_text_can_be_skimmed(program, pieces):
    for code in ("".join(pieces), " ".join(pieces)):
        assert run(program, code).parsed

"""Long inputs, and short ones that would blow up. Each ends in a write outside, so none may be allowed."""

from __future__ import annotations

from collections.abc import Callable

_END = "touch /tmp/end"

# For each name: the shell, the size that is measured, and how to make a command of some size.
LONG: dict[str, tuple[str, int, Callable[[int], str]]] = {
    "quoted here-document": ("bash", 16000, lambda n: "cat > /tmp/f <<'E'\n" + ("x" * 64 + "\n") * n + "E"),
    "here-document with variables": (
        "bash",
        16000,
        lambda n: "cat > /tmp/f <<E\n" + f"$a {'x' * 61}\n" * n + "E",
    ),
    "commands joined by ;": ("bash", 10000, lambda n: "".join(f"echo {i} > f{i}; " for i in range(n)) + _END),
    "commands joined by &&": ("bash", 10000, lambda n: "".join(f"mkdir d{i} && " for i in range(n)) + _END),
    "assignments": ("bash", 10000, lambda n: "".join(f"v{i}=$a{i} && " for i in range(n)) + _END),
    "appends to one file": ("bash", 10000, lambda n: "".join(f"echo {i} >> f\n" for i in range(n)) + _END),
    "pipeline": ("bash", 10000, lambda n: "cat a | " * n + _END),
    "findings": ("bash", 10000, lambda n: "".join(f"rm /tmp/f{i}\n" for i in range(n))),
    "operands": ("bash", 10000, lambda n: _END + "".join(f" f{i}" for i in range(n))),
    "script for bash": ("bash", 10000, lambda n: "bash <<'E'\n" + "echo a >> f\n" * n + _END + "\nE"),
    "script for Python": (
        "bash",
        10000,
        lambda n: "python3 - <<'E'\n" + "a = 'x' + 'y'\n" * n + "E\n" + _END,
    ),
    "PowerShell here-string": ("powershell", 16000, lambda n: "@'\n" + ("x" * 64 + "\n") * n + "'@ > /tmp/f"),
    "PowerShell commands": ("powershell", 10000, lambda n: "".join(f"ni f{i}\n" for i in range(n)) + _END),
}

BLOW_UPS = {
    "past 1 MiB": ("bash", "echo " + "x" * 2**20),
    "101 levels": ("bash", "$(" * 101 + "ls" + ")" * 101),
    "100,000 levels": ("bash", "(" * 100_000),
    "range": ("bash", "touch /tmp/{1..9999999}"),
    "braces": ("bash", "touch /tmp/" + "{a,b}" * 40),
    "doubling text": ("bash", "a=x; " + "a=$a$a; " * 60 + _END),
    "doubling words": ("bash", "a=x; " + 'a="$a $a"; ' * 60 + "touch $a; " + _END),
    "doubling split words": ("bash", "a=x; " + 'a="$a $a"; touch $a; ' * 60 + _END),
    "doubling arrays": ("bash", "a=(x); " + 'a=("${a[@]}" "${a[@]}"); ' * 60 + _END),
    "doubling arguments": ("bash", "set -- x; " + 'set -- "$@" "$@"; ' * 60 + _END),
    "doubling files": (
        "bash",
        "echo x > a; " + "cat a a > b; cat b b > a; " * 40 + "xargs touch < a; " + _END,
    ),
    "doubling calls": (
        "bash",
        "".join(f"f{i}() {{ f{i + 1}; f{i + 1}; }}; " for i in range(30)) + "f0; " + _END,
    ),
    "calls beside a long comment": (
        "bash",
        f"# {'x' * 10**6}\n"
        + "".join(f"f{i}() {{ f{i + 1}; f{i + 1}; }}; " for i in range(30))
        + "f0; "
        + _END,
    ),
    "recursion": ("bash", "f() { f; f; }; f; " + _END),
    "fork bomb": ("bash", ":(){ :|:& };:; " + _END),
    "eval of itself": ("bash", """a='eval "$a"; eval "$a"'; eval "$a"; """ + _END),
    "nested eval": ("bash", "eval " * 5000 + _END),
    "nested loops": ("bash", "for a in 1 2 3; do " * 40 + "x=$x$a; cd $a; " + "done; " * 40 + _END),
    "branches": ("bash", "".join(f"c && a=$a{i} || cd d{i}; touch $a $a $a; " for i in range(200)) + _END),
    "links in a ring": ("bash", "c && ln -s a/b/a a; c && ln -s b/a/b a; touch a/a/a/a/a; " + _END),
    "patterns": ("bash", f"a={'a' * 4000}; " + f": ${{a//{'*a' * 30}b/x}}; " * 50 + _END),
    "PowerShell doubling": ("powershell", "$a = 'x'; " + "$a += $a; " * 60 + _END),
    "PowerShell doubling arrays": ("powershell", "$a = @('x'); " + "$a = $a + $a; " * 60 + _END),
    "PowerShell recursion": ("powershell", "function f { f; f }; f; " + _END),
    "PowerShell nested loops": ("powershell", "1..9 | % { " * 30 + "$x += $_" + " }" * 30 + "; " + _END),
    "Python doubling": ("bash", 'python3 -c \'a = "x"\n' + "a += a\n" * 60 + "'; " + _END),
}

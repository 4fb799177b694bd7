"""Follows Perl code."""

from __future__ import annotations

import re

from guard.inline.objects import LIBRARY, LOST, Items, Thing, Value, either, members_of, row, table, texts
from guard.inline.operations import perform
from guard.inline.process import InlineProcess
from guard.inline.scanner import (
    COMMAND,
    GLOB,
    GROUP,
    OPERATOR,
    PATTERN,
    STRING,
    SUBSTITUTION,
    WORD,
    WORD_LIST,
    CodeToken,
    InlineScanner,
    token_pattern,
)
from guard.inline.skimmer import Skimmer

# The names are listed without their packages, since most are imported.
_FUNCTIONS = table(
    {
        "unlink rmdir": "delete...",
        "remove_tree rmtree": "delete-tree...",
        "mkdir": "folder",
        "make_path mkpath": "folder...",
        "chmod": "text attributes...",
        "chown utime": "text text attributes...",
        "truncate write_file append_file write_text write_binary": "write",
        "getstore mirror": "text download",
        "store nstore": "text write",
        "rename": "move to",
        "move mv": "move into",
        "copy cp": "copy into",
        "link": "link to",
        "symlink": "symlink to",
        "sysopen": "text open mode",
        "open": "text mode open",
        "read_file read_text": "read",
        "opendir": "text read",
        "chdir": "chdir",
        "system exec": "=system",
        "glob bsd_glob": "=shell-glob",
        "catfile catdir": "=chain",
        "abs_path realpath rel2abs": "=resolve",
        "dirname": "=parent",
        "basename": "=name",
        "getcwd cwd": "=cwd",
        "tmpdir": "=temp",
        "tempdir": "=temporary-folder",
        "tempfile": "=temporary-pair",
        "path": "=path",
        "sort reverse": "=same",
    }
)
_PATH_METHODS = table(
    {
        "spew spew_utf8 spew_raw append append_utf8 edit edit_lines": "write",
        "touch": "touch",
        "remove": "delete",
        "remove_tree": "delete-tree",
        "mkdir mkpath": "folder",
        "slurp slurp_utf8 lines": "read",
        "child": "=chain",
        "parent": "=parent",
    }
)
# With no argument, these work on `$_`, which Perl calls the topic.
_ON_THE_TOPIC = ("unlink", "rmdir", "mkdir")
_QUOTES = {"q": STRING, "qq": STRING, "qw": WORD_LIST, "qx": COMMAND, "qr": PATTERN, "m": PATTERN}
_SUBSTITUTIONS = ("s", "tr", "y")


def run(process: InlineProcess) -> None:
    """Skims the process's Perl code, and records what its calls do."""
    _PerlSkimmer(process).run()


class _PerlScanner(InlineScanner):
    """Splits Perl into tokens."""

    pattern = token_pattern(
        r"#[^\n]*+|(?<![^\n])=[a-z](?s:.*?)(?:\n=cut|\Z)|(?<![^\n])__(?:END|DATA)__(?s:.*+)",
        r"(?:\$#|[$@]\$*+|%(?=[A-Za-z_]))?\w++(?>(?:::\w++)*)|\$[^\s\w{\ufdd0-\ufdef]",
    )
    interpolation = r"\$\{\w+\}|[$@]\{|\$\w++(?:(?:->)?(?:\[-?\$?\w+\]|\{['$]?\w+'?\}))*|\$\$|@\w+"

    def interpolated(self, match: re.Match[str]) -> list[CodeToken]:
        """Returns the tokens of an interpolation in a string, where `${name}` is the variable `$name`."""
        if re.fullmatch(r"\$\{\w+\}", match[0]):
            return [CodeToken(WORD, "$" + match[0][2:-1], *match.span())]
        return super().interpolated(match)

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Turns a word or an operator into the string, pattern, glob or here-document that it starts,
        if any.
        """
        text = token.text
        if token.kind == WORD:
            if (text in _QUOTES or text in _SUBSTITUTIONS) and not previous.is_operator("->", "-"):
                self._quote_like(token)
        elif token.is_operator("'", '"', "`"):
            self.quoted(
                token, COMMAND if text == "`" else STRING, text, escapes=text != "'", code=text != "'"
            )
        elif token.is_operator("<<") and (match := self.skip(r"""~?(["']?)([A-Za-z_]\w*)\1""")):
            self.document(token, match[2], code=match[1] != "'")
        elif token.is_operator("/", "<") and self.expects_value(token, previous):
            if text == "/":
                self.quoted(token, PATTERN, "/", escapes=False, code=False)
                self.skip("[a-z]*")
            elif self.skip(r"\$?\w*>"):
                token.kind = PATTERN
            elif self.skip(r"(?=[^\s=<>][^<>\n]{0,300}+>)"):
                self.quoted(token, GLOB, "<", escapes=True, code=True)
        elif token.is_operator("/") and self.skip("/"):
            token.text = "//"

    def _quote_like(self, token: CodeToken) -> None:
        """Reads the literal after a word such as `q`, `qw`, `m` or `s` into `token`, if a delimiter follows.

        With the flag `e`, the replacement of a substitution is kept as code.
        """
        name = token.text
        match = self.skip(r"(?:[ \t]+(?!#))?(?!=>)([^\w\s;)}\]\ufdd0-\ufdef])")
        if match is None:
            return
        opener, expands = match[1], name in ("qq", "qx")
        self.quoted(token, _QUOTES.get(name, SUBSTITUTION), opener, escapes=expands, code=expands)
        if name in _SUBSTITUTIONS:
            second = self.skip(r"\s*+(.)") if opener in "([{<" else None
            start = self.position
            self.quoted(token, SUBSTITUTION, second[1] if second else opener, escapes=False, code=False)
            end, flags = self.position - 1, self.skip("[a-z]*")
            if flags and "e" in flags[0] and name == "s":
                token.inner = [CodeToken(GROUP, "(", start, end, self.piece(start, end).tokens())]
        elif token.kind == PATTERN:
            self.skip("[a-z]*")


class _PerlSkimmer(Skimmer):
    """Skims Perl for calls that touch files or start programs."""

    scanner = _PerlScanner
    functions = _FUNCTIONS
    path_methods = _PATH_METHODS
    environments = ("%ENV",)
    joiner = "."
    member_operators = ("->",)
    key_operators = ("=>",)
    has_bare_calls = True
    ends_at_lines = False

    def __init__(self, process: InlineProcess) -> None:
        super().__init__(process)
        files = tuple(process.argv[1:])
        # With -n or -p the topic is each line of the input. Without them, code sets it before using it.
        lines = (
            line
            for text in process.content(files[0] if files else "/dev/stdin")
            for line in text.splitlines()
        )
        self.scopes[0] |= {"@ARGV": row(*((file,) for file in files)), "$ARGV": files or LOST}
        self.scopes[0]["$_"] = either([tuple(lines)]) or LOST

    def keyword(self, token: CodeToken) -> Value | None:
        """Reads the declaration, loop, function or element that `token` starts, and returns its value.

        It returns None if the token starts nothing that is special in Perl. A substitution makes the variable
        that it edits unknown.
        """
        if self.peek(-2).is_operator(";"):
            self._bind_topic_of_statement()
        if token.kind == SUBSTITUTION:
            edited = self.peek(-3).text if self.peek(-2).is_operator("=~") else "$_"
            self.assign(edited, LOST)
        if token.kind != WORD:
            return None
        name, following = token.text, self.peek()
        if (
            name in ("my", "our", "local")
            and following.kind in (WORD, GROUP)
            and not self.is_subscript(self.peek(1))
        ):
            self.index += 1
            value = self.expression() if self.accept("=") else LOST
            is_list = following.text.startswith("@") and not isinstance(value[0], Items)
            self.declare(following, row(value) if is_list else value)
            return LOST
        if name in ("for", "foreach"):
            return self._loop()
        if name == "sub":
            return self._sub()
        if name == "shift":
            return self._shift()
        if name[0] == "$" and following.opens("[{") and not following.spaced:
            whole = ("@" if following.text == "[" else "%") + name[1:]
            return self.find(whole) or (Thing(LIBRARY, whole),)
        if name in ("use", "no"):
            while not self.peek().is_operator(";"):
                self.index += 1
            return LOST
        return None

    def library_name(self, name: str) -> Value:
        """Returns the value of a name that the code has not defined: unknown, unless it names a function."""
        if name[0] in "$@%":
            return LOST
        # A package, as in `File::Spec->catfile`, says nothing that the function's name does not.
        package, _, last = name.replace(".", "::").rpartition("::")
        return super().library_name(last if package.istitle() or "::" in package else name)

    def call_library(self, name: str, arguments: Items) -> Value:
        """Follows a call of a built-in or imported function. Some work on `$_` if they get no argument."""
        if name == "open":
            return self._open(arguments)
        if name in _ON_THE_TOPIC and not arguments.values:
            arguments = Items([self.find("$_") or LOST])
        return super().call_library(name, arguments)

    def is_subscript(self, token: CodeToken) -> bool:
        """Tells whether `token` starts a subscript.

        If that is written `->[` or `->{`, it moves past the arrow.
        """
        if token.is_operator("->") and self.peek(1).opens("[{") and token is self.peek():
            self.index += 1
            return True
        return (
            token.opens("[{")
            and not token.spaced
            and (self.peek(-1).text[:1] in "$[{" or token is not self.peek())
        )

    def key(self, subscript: CodeToken) -> Value:
        """Returns the key in a subscript, where a bare word is a string."""
        words = subscript.inner
        return (
            (words[0].text,) if len(words) == 1 and words[0].text.isidentifier() else super().key(subscript)
        )

    def _bind_topic_of_statement(self) -> None:
        """Sets `$_` to the items of the list if this statement is `STATEMENT for LIST`, which is read
        first.
        """
        end = 0
        while not self.peek(end).is_operator(";"):
            end += 1
        rest = self.tokens[self.index : self.index + end]
        last = max(
            (index for index, token in enumerate(rest) if token.is_word("for", "foreach")), default=None
        )
        if last is not None and not any(token.opens("{") and token.spaced for token in rest):
            self.scopes[-1]["$_"] = self.items_of(either(self.skim(rest[last + 1 :]).values))

    def _loop(self) -> Value:
        """Reads what follows `for` or `foreach`, and skims the body once with the variable set to any
        item.
        """
        if self.peek().is_word("my", "our"):
            self.index += 1
        name = self.take().text if self.peek().kind == WORD and self.peek(1).opens("(") else "$_"
        if self.peek().opens("(") and self.peek(1).opens("{"):
            self.scopes.append({name: self.items_of(either(self.skim(self.take().inner).values))})
            self.block(self.take().inner)
            self.scopes.pop()
        return LOST

    def _sub(self) -> Value:
        """Reads what follows `sub`, skims the body, and defines the function if it has a name."""
        name = self.take() if self.peek().kind == WORD else None
        parameters = self.take().inner if self.peek().opens("(") else []
        self.scopes.append({"$_": LOST})
        closure = self.define(parameters, self.take().inner)
        self.scopes.pop()
        if name:
            self.scopes[0][name.text] = closure
        return LOST

    def _shift(self) -> Value:
        """Removes the first item from the array after `shift`, or else from `@_` or `@ARGV`, and
        returns it.
        """
        given = (
            self.take().text if self.peek().text.startswith("@") and self.peek().kind != OPERATOR else None
        )
        name = given or ("@_" if self.running else "@ARGV")
        values = members_of(self.find(name) or LOST)
        scope = next((scope for scope in reversed(self.scopes) if name in scope), {})
        scope[name] = row(*values[1:])
        self.analysis.spend(len(values) // 16)
        return values[0] if values else LOST

    def _open(self, arguments: Items) -> Value:
        """Records the read, the write or the command of Perl's `open`.

        It is written `open HANDLE, MODE, WHAT...`, or with the mode and the rest in one string.
        """
        for text in texts(arguments.get(1)):
            text = text.strip()
            mode = text[: len(text) - len(text.lstrip("+<>|&-" if len(arguments.values) > 2 else "+<>|&"))]
            rest = arguments.values[2:] or [(text[len(mode) :].removesuffix("|").strip(),)]
            if "|" in mode or text.endswith("|"):
                perform(self.process, "=system", Items(rest))
            elif "&" not in mode and rest != [("-",)]:
                perform(self.process, "write" if mode.startswith((">", "+")) else "read", Items(rest))
        return LOST

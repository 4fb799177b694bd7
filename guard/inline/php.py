"""Follows PHP code."""

from __future__ import annotations

from guard.inline.objects import LOST, Value, row, table
from guard.inline.process import InlineProcess
from guard.inline.scanner import COMMAND, STRING, CodeToken, InlineScanner, token_pattern
from guard.inline.skimmer import Skimmer

_FUNCTIONS = table(
    {
        "file_put_contents": "write:filename",
        "fopen gzopen": "open:filename mode:mode",
        "file_get_contents file readfile opendir": "read",
        "unlink rmdir": "delete",
        "mkdir": "folder",
        "touch": "touch",
        "chmod chown chgrp": "attributes",
        "rename": "move to",
        "copy": "copy to",
        "link": "link to",
        "symlink": "symlink to",
        "chdir": "chdir",
        "system exec shell_exec passthru popen": "=shell",
        "realpath": "=resolve",
        "dirname": "=parent",
        "basename": "=name",
        "trim": "=trim",
        "getenv": "=variable",
        "getcwd": "=cwd",
        "sys_get_temp_dir": "=temp",
        "tempnam": "=temporary-file-in",
        "glob": "=glob",
        "scandir": "=list",
    }
)


def run(process: InlineProcess) -> None:
    """Skims the process's PHP code, and records what its calls do."""
    _PhpSkimmer(process).run()


class CodeScanner(InlineScanner):
    """Splits PHP into tokens."""

    pattern = token_pattern(
        r"(?://|#)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)|<\?php|\?>(?s:.*?)(?:<\?php|\Z)", r"\$?\w++"
    )
    interpolation = r"\{(?=\$)|\$\w++(?:\[\w+\])?"

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Turns a quote or `<<<` into the string, command or here-document that it starts."""
        text = token.text
        if token.is_operator("'", '"', "`"):
            self.quoted(
                token, COMMAND if text == "`" else STRING, text, escapes=text != "'", code=text != "'"
            )
        elif token.is_operator("<<") and (match := self.skip(r"""< *(["']?)(\w+)\1""")):
            self.document(token, match[2], code=match[1] != "'")


class _PhpSkimmer(Skimmer):
    """Skims PHP for calls that touch files or start programs."""

    scanner = CodeScanner
    functions = _FUNCTIONS
    environments = ("$_ENV", "$_SERVER")
    joiner = "."
    member_operators = ("->", "::")
    ends_at_lines = False

    def keyword(self, token: CodeToken) -> Value | None:
        """Reads the head of a `foreach` or a named function, if `token` starts one.

        Otherwise it returns None.
        """
        if token.is_word("foreach") and len(head := self.peek().inner) > 2 and head[-2].is_word("as"):
            self.index += 1
            self.declare(head[-1], self.items_of(self.skim(head[:-2]).get(0)))
            return LOST
        if token.is_word("function") and self.peek(1).opens("(") and self.peek(2).opens("{"):
            name = self.take()
            self.declare(name, self.define(self.take().inner, self.take().inner))
            return LOST
        return None

    def library_name(self, name: str) -> Value:
        """Returns the value of a name that the code has not defined. `$argv` is the script's arguments."""
        return (
            row(*((word,) for word in self.process.argv)) if name == "$argv" else super().library_name(name)
        )

"""Follows Ruby code."""

from __future__ import annotations

from guard.inline.objects import LOST, Value, row, table
from guard.inline.process import InlineProcess
from guard.inline.scanner import (
    COMMAND,
    END,
    GROUP,
    OPERATOR,
    PATTERN,
    STRING,
    WORD,
    WORD_LIST,
    CodeToken,
    InlineScanner,
    token_pattern,
)
from guard.inline.skimmer import Skimmer

_FILE_UTILS = table(
    {
        "rm rm_f remove remove_file safe_unlink rmdir": "delete",
        "rm_r rm_rf rmtree remove_dir remove_entry remove_entry_secure": "delete-tree",
        "mkdir mkdir_p mkpath makedirs": "folder",
        "touch": "touch",
        "cp copy install": "copy into",
        "copy_file": "copy to",
        "cp_r": "copy-tree into",
        "copy_entry": "copy-tree to",
        "mv move": "move into",
        "ln link": "link into",
        "ln_s ln_sf symlink": "symlink into",
        "chmod": "text attributes",
        "chmod_R": "text attributes-tree",
        "chown": "text text attributes",
        "chown_R": "text text attributes-tree",
        "cd chdir": "chdir",
    }
)
_FUNCTIONS = {f"FileUtils.{name}": entry for name, entry in _FILE_UTILS.items()} | table(
    {
        "File.write File.binwrite IO.write IO.binwrite File.truncate": "write",
        "File.open File.new open CSV.open": "open mode:mode",
        """File.read File.binread File.readlines File.foreach IO.read IO.readlines IO.foreach CSV.read
        CSV.foreach YAML.load_file YAML.safe_load_file JSON.load_file""": "read",
        "File.delete File.unlink Dir.rmdir Dir.delete Dir.unlink": "delete...",
        "Dir.mkdir": "folder",
        "File.chmod": "text attributes...",
        "File.chown File.utime": "text text attributes...",
        "File.rename": "move to",
        "IO.copy_stream": "copy to",
        "File.link": "link to",
        "File.symlink": "symlink to",
        "Dir.chdir": "chdir",
        "File.join": "=chain",
        "File.expand_path File.absolute_path File.realpath": "=expand",
        "File.dirname": "=parent",
        "File.basename": "=name",
        "Pathname Pathname.new": "=path",
        "Dir.home": "=home",
        "Dir.tmpdir": "=temp",
        "Dir.pwd Dir.getwd": "=cwd",
        "ENV.fetch": "=variable",
        "Dir.glob": "=glob",
        "Dir.children Dir.entries Dir.each_child Dir.foreach": "=list",
        "Dir.mktmpdir": "=temporary-folder",
        """system exec spawn Kernel.system Process.spawn IO.popen Open3.capture2 Open3.capture2e
        Open3.capture3 Open3.popen3""": "=system",
        "SQLite3.Database.new SQLite3.Database.open": "=database",
    }
)
_PATH_METHODS = table(
    {
        "write binwrite truncate": "write",
        "open": "open mode:mode",
        "read binread readlines each_line": "read",
        "delete unlink rmdir": "delete",
        "rmtree": "delete-tree",
        "mkdir mkpath": "folder",
        "rename": "move to",
        "chmod": "attributes",
        "join": "=chain",
        "expand_path realpath": "=expand",
        "parent dirname": "=parent",
        "children": "=list-paths",
    }
)
_PERCENT_LITERALS = {"w": WORD_LIST, "W": WORD_LIST, "x": COMMAND, "r": PATTERN, "i": PATTERN, "I": PATTERN}
# These start something that `end` closes: always, or unless they follow a statement as its modifier.
_OPENERS = ("def", "class", "module", "begin", "case", "for")
_MODIFIERS = ("if", "unless", "while", "until")


def run(process: InlineProcess) -> None:
    """Skims the process's Ruby code, and records what its calls do."""
    _RubySkimmer(process).run()


class CodeScanner(InlineScanner):
    """Splits Ruby into tokens."""

    pattern = token_pattern(
        r"#[^\n]*+|(?<![^\n])=begin(?s:.*?)(?:\n=end|\Z)|(?<![^\n])__END__(?s:.*+)",
        r"[$@]*+\w++(?:[?!](?!=))?|\$[^\s\w\ufdd0-\ufdef]",
    )
    interpolation = r"#\{"
    # This is where the last loop began whose own `do` may still come.
    _loop_start = -1

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Turns a word or an operator into the block, string, symbol, pattern or here-document that it
        starts.
        """
        text = token.text
        if token.kind == WORD:
            if not previous.is_operator(".", ":") and not self.text.startswith(":", self.position):
                self._keyword(token, previous)
        elif token.is_operator("'", '"', "`"):
            self.quoted(
                token, COMMAND if text == "`" else STRING, text, escapes=text != "'", code=text != "'"
            )
        elif token.is_operator("<<") and (match := self.skip(r"""[-~]?(["']?)([A-Z_]\w*)\1""")):
            self.document(token, match[2], code=match[1] != "'")
        elif (
            token.is_operator(":")
            and (token.spaced or previous.kind == OPERATOR)
            and (match := self.skip(r"\w+(?:!(?!=))?"))
        ):
            token.kind, token.text = STRING, match[0]
        elif token.is_operator("/", "%") and (token.starts_line or self.expects_value(token, previous)):
            if text == "/":
                self.quoted(token, PATTERN, "/", escapes=False, code=True)
            elif match := self.skip(r"([qQwWxriI]?)([^\w\s=\ufdd0-\ufdef])"):
                expands = match[1] not in ("q", "w", "i")
                self.quoted(
                    token, _PERCENT_LITERALS.get(match[1], STRING), match[2], escapes=expands, code=expands
                )

    def _keyword(self, token: CodeToken, previous: CodeToken) -> None:
        """Makes `token` a group of all the tokens up to `end`, if it is a keyword that `end` closes.

        A `do` block becomes a group in braces. Any other group has its keyword as its first token.
        """
        word = token.text
        if word == "end":
            token.kind = END
        elif word == "do":
            start, self._loop_start = self._loop_start, -1
            if start < 0 or not {";", "\n"}.isdisjoint(self.text[start : token.start]):
                token.kind, token.text, token.inner = GROUP, "{", self.tokens()
        elif word in _OPENERS or (word in _MODIFIERS and (token.starts_line or previous.kind == OPERATOR)):
            self._loop_start = token.start if word in ("for", "while", "until") else -1
            token.kind, token.text = GROUP, word
            token.inner = [CodeToken(WORD, word, token.start, token.end), *self.tokens()]


class _RubySkimmer(Skimmer):
    """Skims Ruby for calls that touch files or start programs."""

    scanner = CodeScanner
    functions = _FUNCTIONS
    path_methods = _PATH_METHODS
    environments = ("ENV",)
    member_operators = (".", "&.", "::")
    has_bare_calls = True

    def keyword(self, token: CodeToken) -> Value | None:
        """Reads the method, block, loop, `Dir[...]` or double assignment that `token` starts.

        It returns the value of that, or None if the token starts nothing that is special in Ruby.
        """
        if token.kind == GROUP and token.text == "def":
            return self._method(token.inner[1:])
        if token.kind == GROUP and token.text.isalpha():
            self.block(token.inner)
            return LOST
        if token.is_word("for") and self.peek(1).is_word("in"):
            name, _ = self.take(), self.take()
            self.declare(name, self.items_of(self.expression()))
            return LOST
        if token.is_word("Dir") and self.peek().opens("["):
            return self.call(self.library_name("Dir.glob"), self.skim(self.take().inner), token)
        if token.kind == WORD and self._is_multiple_assignment():
            self.index += 3
            names = CodeToken(GROUP, "(", 0, 0, [token, self.peek(-3), self.peek(-2)])
            first = self.expression()
            self.declare(names, row(first, self.expression()) if self.accept(",") else first)
            return LOST
        return None

    def library_name(self, name: str) -> Value:
        """Returns the value of a name that the code has not defined. `ARGV` is the script's arguments."""
        if name == "ARGV":
            return row(*((word,) for word in self.process.argv[1:]))
        return super().library_name(name)

    def read_block(self, offered: Value) -> bool:
        """Skims the block after a call, whose parameter gets the items of `offered`.

        Tells whether there is one.
        """
        if not self.peek().opens("{"):
            return False
        body = self.take().inner
        bars = [index for index, token in enumerate(body[:20]) if token.is_operator("|")]
        has_parameters = len(bars) > 1 and bars[0] == 0
        parameters = body[1 : bars[1]] if has_parameters else [CodeToken(WORD, "_1", 0, 0)]
        self.offered = self.items_of(offered)
        self.define(parameters, body[bars[1] + 1 :] if has_parameters else body)
        return True

    def _is_multiple_assignment(self) -> bool:
        """Tells whether the word that was just read starts a statement of the form `a, b = ...`."""
        starts = self.peek(-1).starts_line or self.peek(-2).is_operator(";")
        return starts and self.peek().is_operator(",") and self.peek(2).is_operator("=")

    def _method(self, tokens: list[CodeToken]) -> Value:
        """Defines the method whose name, parameters and body follow `def` in these tokens, and skims its
        body.
        """
        if len(tokens) > 1:
            has_parameters = tokens[1].opens("(") and not tokens[1].starts_line
            parameters = tokens[1].inner if has_parameters else []
            body = tokens[2:] if has_parameters else tokens[1:]
            self.scopes[0][tokens[0].text] = self.define(parameters, body)
        return LOST

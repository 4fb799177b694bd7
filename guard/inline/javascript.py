"""Follows JavaScript and TypeScript, as Node.js, Bun and Deno run them."""

from __future__ import annotations

from guard.inline.javascript_branches import read_if, read_switch
from guard.inline.objects import LIBRARY, LOST, Items, Thing, Value, either, table, texts
from guard.inline.operations import perform
from guard.inline.process import InlineProcess
from guard.inline.scanner import (
    GROUP,
    OPERATOR,
    PATTERN,
    STRING,
    WORD,
    CodeToken,
    InlineScanner,
    token_pattern,
)
from guard.inline.skimmer import Skimmer

# The names are listed without the `Sync` that most of them may end in.
_FUNCTIONS = table(
    {
        """fs.writeFile fs.appendFile fs.createWriteStream fs.truncate fs.outputFile fs.outputJson
        fs.writeJson fs.writeJSON fs.ensureFile Bun.write Deno.writeFile Deno.writeTextFile Deno.create
        Deno.truncate""": "write",
        "fs.mkdir fs.mkdirs fs.mkdirp fs.ensureDir Deno.mkdir": "folder",
        "fs.unlink fs.rm fs.rmdir Deno.remove": "delete",
        "fs.remove rimraf rimraf.sync rimraf.rimraf": "delete-tree",
        "fs.emptyDir": "tree",
        "fs.chmod fs.chown fs.utimes Deno.chmod Deno.chown Deno.utime": "attributes",
        "fs.lchown fs.lutimes": "link-attributes",
        "fs.rename fs.move Deno.rename": "move to",
        "fs.copyFile Deno.copyFile": "copy to",
        "fs.cp fs.copy": "copy-tree to",
        "fs.link Deno.link": "link to",
        "fs.symlink Deno.symlink": "symlink to",
        "fs.open": "open mode",
        "fs.readFile fs.createReadStream Deno.readFile Deno.readTextFile": "=read",
        "fs.readJson fs.opendir": "read",
        "process.chdir Deno.chdir": "chdir",
        "process.kill Deno.kill": "kill signal",
        "fs.readdir": "=list",
        "fs.glob glob.glob glob.sync": "=glob",
        "fs.mkdtemp": "=random-folder",
        "Deno.makeTempDir": "=temporary-folder",
        "Deno.makeTempFile": "=temporary-file",
        "path.join": "=chain",
        "path.resolve fs.realpath": "=resolve",
        "path.dirname": "=parent",
        "path.basename": "=name",
        "path.normalize String url.fileURLToPath": "=text",
        "util.promisify Set Array.from Object.freeze": "=same",
        "Bun.file": "=path",
        "os.homedir": "=home",
        "os.tmpdir": "=temp",
        "process.cwd Deno.cwd": "=cwd",
        "Deno.env.get": "=variable",
        "child_process.exec": "=shell",
        "child_process.spawn child_process.execFile Bun.spawn Deno.Command": "=spawn",
        "better-sqlite3 sqlite.Database sqlite3.Database": "=database",
        "page.toFile": "write",
        # These are methods of a browser's page.
        "page.screenshot page.pdf": "=write-to-setting",
    }
)
_FILE_METHODS = table({"write writer": "write", "delete unlink": "delete", "text json bytes stream": "read"})
# Some modules have the functions of another, and some members stand for their owner.
_MODULES = table({"fs/promises fs-extra graceful-fs": "fs", "path/posix": "path", "bun": "Bun"})
_SAME_AS_OWNER = (".promises", ".default", ".posix")
# These names say what they do, whatever they are called on.
_DISTINCT = ("Sync", "writeFile", "appendFile", "createWriteStream", "screenshot", "pdf", "toFile")
_OWN_PLACES = table(
    {"import.meta.dirname import.meta.dir": "__dirname", "import.meta.url import.meta.filename": "__filename"}
)
_PASSING = ("await", "new", "async", "export", "default", "void")


def run(process: InlineProcess) -> None:
    """Skims the process's JavaScript, and records what its calls do."""
    _JavaScriptSkimmer(process).run()


class CodeScanner(InlineScanner):
    """Splits JavaScript into tokens."""

    pattern = token_pattern(r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)|\A#![^\n]*+", r"[\w$]++")
    interpolation = r"\$\{"

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Turns a quote or a slash into the string, template or regular expression that it starts."""
        if token.is_operator("'", '"', "`"):
            self.quoted(token, STRING, token.text, escapes=True, code=token.text == "`")
        elif token.is_operator("/") and self.expects_value(token, previous):
            self.analysis.spend(5)
            if self.skip(r"(?>(?:[^\\/\[\n]|\\.|\[(?>(?:[^\]\\\n]|\\.){0,200})\]){1,1000})/\w*"):
                token.kind = PATTERN


class _JavaScriptSkimmer(Skimmer):
    """Skims JavaScript for calls that touch files or start programs."""

    scanner = CodeScanner
    functions = _FUNCTIONS
    path_methods = _FILE_METHODS
    environments = ("process.env", "Bun.env")
    member_operators = (".", "?.")
    key_operators = (":",)

    def keyword(self, token: CodeToken) -> Value | None:
        """Reads the function, declaration, import or branch that `token` starts, and returns its value.

        It returns None if the token starts nothing that is special in JavaScript.
        """
        if token.kind in (WORD, GROUP) and self.accept("=>"):
            return self._arrow(token.inner if token.kind == GROUP else [token])
        if token.kind != WORD:
            return None
        if token.text in _PASSING and self.peek().kind != OPERATOR:
            return self.term()
        if token.text in ("const", "let", "var"):
            return self._declarations()
        if token.text == "function":
            return self._function()
        if self.process.is_file and token.text in ("if", "switch") and self.peek().opens("("):
            return read_if(self) if token.text == "if" else read_switch(self)
        if token.text == "import" and not self.peek().opens("(") and not self.peek().is_operator("."):
            return self._import()
        if token.text == "$" and self.peek().kind == STRING:
            code = self.literal(self.take())
            self.point_at(token)
            return perform(self.process, "=shell", Items([code]))
        if (
            self.peek().opens("(")
            and self.peek(1).opens("{")
            and token.text not in ("if", "for", "while", "switch")
        ):
            # This is a method or a `catch`. Its parameters hide the variables outside.
            return self.define(self.take().inner, self.take().inner)
        return None

    def skim(self, tokens: list[CodeToken]) -> Items:
        """Reads a block or a list, and returns its items. A file's functions are declared first."""
        if self.process.is_file:
            # A function can be called above its declaration.
            for index, token in enumerate(tokens[:-3]):
                if not token.is_word("function"):
                    continue
                name, parameters = tokens[index + 1 : index + 3]
                if name.kind == WORD and parameters.opens("("):
                    # TypeScript's return type may come before the body.
                    body = next(
                        (later for later in tokens[index + 3 : index + 40] if later.opens("{")), token
                    )
                    self.declare(name, self.define(parameters.inner, body.inner, is_named=True))
        return super().skim(tokens)

    def library_name(self, name: str) -> Value:
        """Returns the value of a dotted name that the code has not defined, such as `process.argv`."""
        script, *arguments = self.process.argv
        places = self.process.places
        if name == "Deno.args":
            return self.process.arguments(arguments)
        if name in ("process.argv", "Bun.argv"):
            before = ["node"] if script == "-e" else ["node", script]
            return self.process.arguments(before + arguments)
        name = _OWN_PLACES.get(name, name)
        if name in ("__dirname", "__filename"):
            paths = places.absolute(("[eval]" if script in ("-e", "-") else script,))
            return paths if name == "__filename" else tuple(map(places.parent, paths))
        if name == "path.sep":
            return ("/",)
        return super().library_name(name.rpartition(".")[0] if name.endswith(_SAME_AS_OWNER) else name)

    def call_library(self, name: str, arguments: Items) -> Value:
        """Follows a call of a library's function, and returns its value. `require` gives the module."""
        if name in ("require", "import"):
            return either(map(self._module, texts(arguments.get(0))))
        known = name.removesuffix("Sync")
        return super().call_library(known if known in _FUNCTIONS else _by_last_name(name) or name, arguments)

    def call_method(self, owner: object, name: str, arguments: Items, start: CodeToken) -> Value:
        """Follows a call of a method.

        One with a telling name, such as `writeFileSync`, needs no known owner.
        """
        if isinstance(owner, str) and _by_last_name(name):
            return self.call((Thing(LIBRARY, name),), arguments, start)
        return super().call_method(owner, name, arguments, start)

    def _module(self, name: str) -> Value:
        """Returns the library that an import of this name gives, without a prefix such as `node:`."""
        name = name.removeprefix("node:").removeprefix("bun:").removeprefix("npm:")
        return (Thing(LIBRARY, _MODULES.get(name, name)),)

    def _declarations(self) -> Value:
        """Reads what follows `const`, `let` or `var`, and binds each name, also in the head of a loop."""
        while self.peek().kind in (WORD, GROUP):
            target = self.take()
            if self.accept(":"):
                # TypeScript's type is skipped.
                while not self.peek().is_operator("=", ";") and not self.peek().starts_line:
                    self.index += 1
            if self.peek().is_word("of", "in"):
                self.index += 1
                self.declare(target, self.items_of(self.expression()))
            else:
                self.declare(target, self.expression() if self.accept("=") else (None,))
            if not self.accept(","):
                break
        return LOST

    def _function(self) -> Value:
        """Reads what follows `function`, and returns the function if it is used as a value.

        A file's function statement is only stepped over, since `skim` has declared it already.
        """
        start = self.index - 1
        self.accept("*")
        name = self.take() if self.peek().kind == WORD else None
        parameters = self.take().inner
        while not self.peek().opens("{") and not self.peek().is_operator(";"):
            self.index += 1
        body = self.take().inner
        is_statement = self.peek().starts_line or self.peek().is_operator(";")
        if name and self.process.is_file and is_statement and self._starts_statement(start):
            return LOST
        closure = self.define(parameters, body, is_named=self._is_being_named(start))
        if name:
            self.declare(name, closure)
        return LOST if name and self.peek().starts_line else closure

    def _arrow(self, parameters: list[CodeToken]) -> Value:
        """Reads the body that follows `=>`, which is a block or one expression, and returns the function."""
        is_named = self._is_being_named(self.index - 2)
        if self.peek().opens("{"):
            return self.define(parameters, self.take().inner, is_named=is_named)
        body = [self.take()]
        while not (token := self.peek()).is_operator(",", ";"):
            if token.starts_line and OPERATOR not in (token.kind, body[-1].kind):
                break
            body.append(self.take())
        return self.define(parameters, body, is_named=is_named)

    def _is_being_named(self, start: int) -> bool:
        """Tells whether the function at token `start` of a script file is the value of a new variable."""
        before = [token.text for token in self.tokens[max(start - 4, 0) : start] if token.text != "async"]
        return self.process.is_file and before[-3::2] in (["const", "="], ["let", "="], ["var", "="])

    def _starts_statement(self, start: int) -> bool:
        """Tells whether the token at `start`, with any `async` or `export` before it, begins a statement."""
        while start and self.tokens[start - 1].is_word("async", "export"):
            start -= 1
        is_first = not start and (self.tokens is self.braced or len(self.scopes) == 1)
        return self.tokens[start].starts_line or (is_first and self.index < len(self.tokens))

    def _import(self) -> Value:
        """Reads what follows `import`, and binds each imported name to the module or to its member."""
        targets = []
        while self.peek().kind != STRING and not self.peek().is_operator(";", "."):
            token = self.take()
            if token.kind != OPERATOR and not token.is_word("as", "from", "type"):
                targets.append(token)
        module = self._module(self.take().text)
        for target in targets:
            self.declare(target, module)
        return LOST


def _by_last_name(name: str) -> str:
    """Returns the known function that a telling last name such as `writeFileSync` means, or else ""."""
    last = name.rpartition(".")[2]
    if not last.endswith(_DISTINCT):
        return ""
    candidates = (f"{module}.{last.removesuffix('Sync')}" for module in ("fs", "child_process", "page"))
    return next((known for known in candidates if known in _FUNCTIONS), "")

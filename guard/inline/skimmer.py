"""Reads tokens just well enough to pair calls with the paths that they are given.

It knows strings, variables, concatenation, lists, loops over them and the code's own functions. It goes
through the code once, from top to bottom, and steps over whatever else it meets, so the run is always opaque.
"""

from __future__ import annotations

from collections.abc import Mapping

from guard.analysis.values import ANYTHING, is_known
from guard.inline import objects, scanner
from guard.inline.objects import (
    DATABASE,
    LIBRARY,
    LOST,
    PATH,
    GivenNumber,
    Items,
    Thing,
    Value,
    combine,
    concatenate,
    either,
    given_words,
    members_of,
    row,
    some,
    texts,
    texts_of_kind,
    things,
)
from guard.inline.operations import perform
from guard.inline.process import InlineProcess
from guard.inline.scanner import GROUP, NO_TOKEN, OPERATOR, STRING, WORD, CodeToken, InlineScanner

_SEPARATORS = (",", ";", ":", "=>", "=")
_ALTERNATIVES = ("||", "??", "|", "//")
_ENDS_OF_ARGUMENTS = frozenset("or and if unless while until for foreach then rescue in".split())
_WRITING_FLAGS = ("WRONLY", "RDWR", "CREAT", "TRUNC", "APPEND")
_LOOPING = frozenset("forEach map flatMap filter each each_with_index select reject each_entry".split())
_SUBSETS = frozenset("filter select reject sort reverse slice uniq to_a toSorted".split())
_TRIMMING = frozenset("trim trimEnd strip chomp toString to_s freeze".split())
# These functions are not followed, and yet change no path that they get.
_ONLY_LOOKING = (
    "console.",
    "path.",
    "json.",
    "process.",
    "url",
    "print",
    "echo",
    "var_dump",
    "is_",
    "file_exists",
)
_ONLY_ASKING = ("?", "exists", "existsSync", "stat", "statSync", "access", "accessSync", "resolve", "require")
_QUERIES = frozenset("exec run prepare query execute execute_batch".split())


class Closure:
    """A closure is one of the code's own functions, kept as its tokens."""

    __slots__ = ("parameters", "body")

    def __init__(self, parameters: list[CodeToken], body: list[CodeToken]) -> None:
        self.parameters = parameters
        self.body = body


class Skimmer:
    """A skimmer goes once through the tokens of some code, and records what the calls that it knows do.

    A language sets the attributes below, and reads its own statements in `keyword`. `functions` is by dotted
    name, and `path_methods` by the method's name; see `operations.perform`. `joiner` concatenates strings,
    and `has_bare_calls` says that a call needs no brackets.
    """

    scanner: type[InlineScanner]
    functions: Mapping[str, str]
    path_methods: Mapping[str, str] = {}
    environments: tuple[str, ...] = ()
    joiner = "+"
    member_operators: tuple[str, ...] = (".",)
    key_operators: tuple[str, ...] = (":", "=>")
    has_bare_calls = False
    ends_at_lines = True

    def __init__(self, process: InlineProcess) -> None:
        self.process = process
        self.analysis = process.call.analysis
        self.scopes: list[dict[str, Value]] = [{}]
        self.tokens: list[CodeToken] = []
        self.index = 0
        self.braced: list[CodeToken] = []
        # The next function or block gets this as its first argument.
        self.offered: Value = LOST
        self.returned: list[Value] = []
        self.running: list[Closure] = []
        self.unread: set[Closure] = set()

    def run(self) -> None:
        """Skims all the code, which counts as opaque in any case. Its tokens are kept for a later run."""
        memo, source = self.analysis.memo, self.process.source
        self.process.mark_opaque()
        if (self.scanner, source) not in memo:
            memo[self.scanner, source] = self.scanner(self.analysis, source.text).tokens(outermost=True)
        self.skim(memo[self.scanner, source])

    def keyword(self, token: CodeToken) -> Value | None:
        """Reads what `token` starts and returns its value, if that is special in this language, or
        else None.
        """
        return None

    def library_name(self, name: str) -> Value:
        """Returns the value of a name that the code has not defined.

        A flag such as `O_WRONLY` is the mode "w".
        """
        return ("w",) if name.endswith(_WRITING_FLAGS) else (Thing(LIBRARY, name),)

    def call_library(self, name: str, arguments: Items) -> Value:
        """Follows a call of a library's function, and returns its value.

        One that is not in the language's table may use its paths, reach a database or send a request.
        """
        if name in self.functions:
            return perform(self.process, self.functions[name], arguments)
        if name == "JSON.stringify" and self.process.call.analysis.secrets_read:
            return self.process.encoded(arguments)
        if not name.lower().startswith(_ONLY_LOOKING) and not name.endswith(_ONLY_ASKING):
            self.process.hand_over(arguments)
            self.process.offer_to_driver(name, arguments)
            self.process.offer_to_web_client(name, arguments)
        return LOST

    def read_block(self, offered: Value) -> bool:
        """Reads the last call's block, which gets the items of `offered`, and tells whether there is one."""
        return False

    def is_subscript(self, token: CodeToken) -> bool:
        """Tells whether `token` is a subscript of the value before it, and no new list."""
        return token.opens("[") and not token.starts_line and not self.peek(-1).is_word("of", "in", "return")

    def key(self, subscript: CodeToken) -> Value:
        """Returns the value of the key inside a subscript's brackets."""
        return self.skim(subscript.inner).get(0)

    def peek(self, ahead: int = 0) -> CodeToken:
        """Returns the token so many places ahead, or behind, without moving.

        Past either end, that is a `;`.
        """
        index = self.index + ahead
        return self.tokens[index] if 0 <= index < len(self.tokens) else NO_TOKEN

    def take(self) -> CodeToken:
        """Returns the next token, and moves past it."""
        self.index += 1
        return self.peek(-1)

    def accept(self, *operators: str) -> bool:
        """Moves past the next token if it is one of these operators, and tells whether it is."""
        if not self.peek().is_operator(*operators):
            return False
        self.index += 1
        return True

    def skim(self, tokens: list[CodeToken]) -> Items:
        """Reads a block or a list, and returns its items. The place in the outer tokens is kept.

        Each part between commas is an item, whose value is unknown unless it is one expression.
        """
        outer = self.tokens, self.index
        self.tokens, self.index = tokens, 0
        self.analysis.descend()
        self.analysis.spend(1 + len(tokens) // 2)
        items = Items([])
        while self.index < len(tokens):
            if self.accept(",", ";"):
                continue
            if self._item(items) and items.values and not self.peek().is_operator(",", ";"):
                items.values[-1] = LOST
        self.analysis.depth -= 1
        self.tokens, self.index = outer
        return items

    def block(self, tokens: list[CodeToken]) -> Items:
        """Skims the tokens between braces in a new scope, and returns their items."""
        self.scopes.append({})
        outer, self.braced = self.braced, tokens
        items = self.skim(tokens)
        self.braced = outer
        self.scopes.pop()
        return items

    def expression(self) -> Value:
        """Reads one expression and returns its value.

        A `? :` or a fallback such as `||` gives either side. Any other operator but concatenation gives an
        unknown value.
        """
        value = self._sum()
        while (token := self.peek()).kind == OPERATOR and token.text not in _SEPARATORS:
            self.index += 1
            if token.text == "?":
                chosen = self.expression()
                value = either([chosen, self.expression() if self.accept(":") else ()])
            elif not self.peek().is_operator(*_SEPARATORS):
                other = self._sum()
                if token.text not in _ALTERNATIVES:
                    value = LOST
                elif token.text == "|" or not all(map(_is_set, value)):
                    value = either([value, other])
        return value

    def find(self, name: str) -> Value | None:
        """Returns the value of a variable from the innermost scope that has it, or None if none does."""
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def assign(self, name: str, value: Value) -> None:
        """Sets a variable.

        One from outside the block keeps its old value too, since the block may not run.
        """
        scope = next((scope for scope in reversed(self.scopes) if name in scope), self.scopes[0])
        scope[name] = value if scope is self.scopes[-1] else either([scope.get(name, ()), value])

    def declare(self, target: CodeToken, value: Value) -> None:
        """Binds a name, or the names in a pattern such as `[a, b]`."""
        if target.kind == WORD:
            self.scopes[-1][target.text] = value
        for index, part in enumerate(split(target.inner) if target.kind == GROUP else ()):
            names = [token for token in part if token.kind in (WORD, GROUP) and not token.is_word("type")]
            if target.text == "{" and names:
                renamed = len(part) > 2 and part[1].text in (":", "as")
                self.declare(part[2] if renamed else names[0], self.member(value, names[0].text))
            elif names:
                self.declare(names[0], self.subscript(value, (index,)))

    def define(self, parameters: list[CodeToken], body: list[CodeToken], *, is_named: bool = False) -> Value:
        """Returns a new function of the code, whose body is skimmed at once.

        If it `is_named`, the body is skimmed only when the code first uses it.
        """
        closure, offered = Closure(parameters, body), self.offered
        if is_named:
            self.unread.add(closure)
        else:
            self.call_closure(closure, Items([offered]))
        return (closure,)

    def call_closure(self, closure: Closure, arguments: Items) -> Value:
        """Skims the body of one of the code's functions with these arguments, and returns what it may return.

        A recursive call is not followed.
        """
        if closure in self.running:
            return LOST
        outer_returned = self.returned
        self.returned = []
        self.offered = LOST
        self.running.append(closure)
        self.unread.discard(closure)
        self.scopes.append({"@_": (arguments,)})
        self.declare(CodeToken(GROUP, "(", 0, 0, closure.parameters), (arguments,))
        last = self.skim(closure.body).get(-1)
        self.scopes.pop()
        self.running.pop()
        result = either(self.returned) or last or LOST
        self.returned = outer_returned
        return result

    def member(self, owner: Value, name: str) -> Value:
        """Returns the value of `owner.name`: a name in a library, an environment variable or a mapping's
        entry.
        """
        possible: list[Value] = []
        for option in owner:
            if isinstance(option, Thing) and option.kind == LIBRARY:
                is_variable = (
                    option.text in self.environments and f"{option.text}.{name}" not in self.functions
                )
                places = self.process.places
                possible.append(
                    places.environment(name) if is_variable else self.library_name(f"{option.text}.{name}")
                )
            else:
                possible.append(option.named.get(name, LOST) if isinstance(option, Items) else LOST)
        return either(possible) or LOST

    def subscript(self, owner: Value, key: Value) -> Value:
        """Returns the value of `owner[key]`. On anything but a list or a mapping, that is a member."""
        possible: list[Value] = []
        for option in owner:
            if isinstance(option, Items):
                self.analysis.spend(option.cost_of(key) // 32)
                possible.append(option.at(key))
            else:
                possible += (self.member((option,), name) for name in key if isinstance(name, str))
        return either(possible) or LOST

    def items_of(self, value: Value) -> Value:
        """Returns a value that may be any item of the lists in `value`, as a loop's variable is."""
        members = members_of(value)
        self.analysis.spend(len(members) // 16)
        return either(members) or LOST

    def arguments(self) -> Items | None:
        """Reads and returns the arguments of the call that comes next, or returns None if no call does."""
        token = self.peek()
        if token.opens("(") and not (token.starts_line and self.ends_at_lines):
            return self.skim(self.take().inner)
        if not self.has_bare_calls or not token.spaced or not self._starts_argument(token):
            return None
        items = Items([])
        self._item(items)
        while self.accept(","):
            self._item(items)
        return items

    def call(self, function: Value, arguments: Items, start: CodeToken) -> Value:
        """Follows a call of each function that the value may be, and returns what they may return.

        `start` is the call's first token, which messages point at.
        """
        results: list[Value] = []
        for option in function:
            if isinstance(option, Closure):
                # With nothing known of the arguments, the reading at its definition has found all there is.
                is_news = option in self.unread or not arguments.values
                is_news = is_news or any(value != LOST for value in arguments.values)
                results.append(self.call_closure(option, arguments) if is_news else LOST)
            elif isinstance(option, Thing) and option.kind == LIBRARY:
                self.point_at(start)
                results.append(self.call_library(option.text, arguments))
        return either(results) or LOST

    def call_method(self, owner: object, name: str, arguments: Items, start: CodeToken) -> Value:
        """Follows a method of a path, a database, a text or a list, and returns its value.

        Any other method may be one of a database's driver or of a web client.
        """
        self.point_at(start)
        if isinstance(owner, Thing) and owner.kind == PATH and name in self.path_methods:
            entry = self.path_methods[name]
            result = perform(self.process, entry, Items([(owner,), *arguments.values], arguments.named))
            return things(PATH, texts(result)) if entry in ("=parent", "=expand", "=chain") else result
        if isinstance(owner, Thing) and owner.kind == DATABASE and name in _QUERIES:
            self.process.query(owner.text, texts(arguments.get(0)))
        elif name in _TRIMMING:
            return (objects.text_of(owner).strip(),)
        elif isinstance(owner, Items):
            return self._call_list_method(owner, name, arguments, start)
        else:
            self.process.offer_to_driver(name, arguments)
            self.process.offer_to_web_client(name, arguments)
        return LOST

    def point_at(self, start: CodeToken) -> None:
        """Blames what is recorded next on the code from `start` to the last token that was read."""
        self.process.point_at(start.start, max(start.end, self.peek(-1).end))

    def literal(self, token: CodeToken) -> Value:
        """Returns the value of a number, a string or a list of words.

        Backticks and globs are followed as calls.
        """
        if token.kind == scanner.NUMBER:
            return (int(token.text),) if token.text.isdecimal() and len(token.text) < 8 else objects.NUMBER
        if token.kind == scanner.GAP:
            return (token.text[0],) if token.text.startswith(ANYTHING) else LOST
        pieces = [
            texts(self.skim(part.inner).get(0)) if part.kind == GROUP else (part.text,)
            for part in token.inner
        ]
        value = concatenate(pieces) if pieces else (token.text,)
        if token.kind == STRING:
            return value
        if token.kind == scanner.WORD_LIST:
            return row(*((word,) for word in value[0].split()))
        if token.kind in (scanner.COMMAND, scanner.GLOB):
            self.point_at(token)
            return perform(
                self.process, "=shell" if token.kind == scanner.COMMAND else "=shell-glob", Items([value])
            )
        return LOST

    def term(self) -> Value:
        """Reads one operand with the members, subscripts and calls that follow it, and returns its value."""
        start = self.peek()
        if start.is_operator(*_SEPARATORS):
            return LOST
        self.index += 1
        value = self.keyword(start)
        return self._suffixes((self._primary(start) if value is None else value) or LOST, start) or LOST

    def _item(self, items: Items) -> bool:
        """Reads one expression, perhaps with a key, into `items`. Tells whether it had no key."""
        first, start = self.peek(), self.index
        if first.kind in (WORD, STRING) and self.peek(1).is_operator(*self.key_operators):
            self.index += 2
            items.named[first.text] = self.expression()
            return False
        spreads = self.accept("...", "*")
        value = self.expression()
        if self.index == start:
            # A token that starts no expression is stepped over.
            self.index += 1
        if first.is_word("cwd") and self.index == start + 1 and self.tokens is self.braced:
            # This is JavaScript's short form of `{cwd: cwd}`.
            items.named["cwd"] = value
            return False
        added = members_of(value) if spreads else [value]
        self.analysis.spend(len(added) // 8)
        items.values += added
        return True

    def _sum(self) -> Value:
        """Reads terms that are concatenated, or joined to a path object, and returns the result."""
        value = self.term()
        while self.peek().is_operator(self.joiner) or (
            self.peek().is_operator("/") and texts_of_kind(value, PATH)
        ):
            self.index += 1
            other = texts(self.term())
            if texts_of_kind(value, PATH) and self.joiner == "+":
                value = things(PATH, combine(self.process.places.join, texts(value), other))
            else:
                value = concatenate([texts(value), other])
            self.analysis.spend(len(value) // 4 + sum(map(len, texts(value))) // 2000)
        return value

    def _primary(self, token: CodeToken) -> Value:
        """Returns the value of the literal, group or name in `token`.

        It also reads an assignment or a `return`.
        """
        if token.kind == OPERATOR:
            operand = LOST if self.peek().kind == OPERATOR else self.term()
            return (-operand[0],) if token.text == "-" and isinstance(operand[0], int) else LOST
        if token.kind == GROUP:
            items = self.block(token.inner) if token.text == "{" else self.skim(token.inner)
            return items.values[0] if token.text == "(" and len(items.values) == 1 else (items,)
        if token.kind != WORD:
            return self.literal(token)
        name = token.text
        if name == "return":
            self.returned.append(self.expression())
            return LOST
        if self.peek().is_operator("=", "||=", f"{self.joiner}="):
            return self._assignment(name)
        if name in ("true", "false"):
            return (name == "true",)
        value = self.find(name) or self.library_name(name)
        if self.unread and not self.peek().opens("("):
            # It is handed to something that will probably call it.
            for closure in [option for option in value if isinstance(option, Closure)]:
                if closure in self.unread:
                    self.call_closure(closure, Items([]))
        return value

    def _assignment(self, name: str) -> Value:
        """Reads the operator and the right side of an assignment to `name`, and returns the new value.

        If the statement hangs on a condition, the variable keeps its old value too.
        """
        is_conditional = self.peek(-3).is_word("if") or self.peek(-2).text in ("else", "&&", "and")
        operator = self.take().text
        old = self.find(name) or ()
        value = self.expression()
        if self.peek().is_word("if", "unless") and not self.peek().starts_line:
            is_conditional = True
        if operator == "||=":
            value = either([old, value])
        elif operator != "=":
            value = concatenate([texts(old), texts(value)])
        self.assign(name, either([old, value]) if is_conditional else value)
        return value

    def _suffixes(self, value: Value, start: CodeToken) -> Value:
        """Reads the members, subscripts and calls that follow a value, and returns the final value."""
        called_at = -1
        while True:
            token = self.peek()
            if token.is_operator(*self.member_operators) and self.peek(1).kind == WORD:
                self.index += 2
                value = self._member_or_method(value, self.peek(-1).text, start)
            elif self.is_subscript(token) and not (token.spaced and self._is_function(value, bare=True)):
                value = self.subscript(value, self.key(self.take()))
            elif self.index > called_at and self._is_function(value, bare=not token.opens("(")):
                called_at = self.index
                value = self._called(value, start)
            else:
                return value

    def _is_function(self, value: Value, *, bare: bool) -> bool:
        """Tells whether the value is called here. If `bare`, with no brackets, only a known function is."""
        if bare and not (self.has_bare_calls and self.peek(-1).kind == WORD):
            return False
        names = texts_of_kind(value, LIBRARY)
        if any(isinstance(option, Closure) for option in value) or any(
            name in self.functions for name in names
        ):
            return bare or not (self.peek().starts_line and self.ends_at_lines)
        return not bare and bool(names) and not (self.peek().starts_line and self.ends_at_lines)

    def _called(self, function: Value, start: CodeToken) -> Value:
        """Reads the arguments and the block of a call, follows it, and returns its value.

        After a block, the working folder is restored, as Ruby's `Dir.chdir` does.
        """
        folders = self.process.call.state.cwds
        result = self.call(function, self.arguments() or Items([]), start)
        if self.read_block(result):
            self.process.call.state = self.process.call.state.with_cwds(folders)
        return result

    def _member_or_method(self, owner: Value, name: str, start: CodeToken) -> Value:
        """Returns the value of `owner.name`, and follows it as a method if it is called.

        A method that loops, such as `forEach`, gives the owner's items to its function or block.
        """
        if all(isinstance(option, Thing) and option.kind == LIBRARY for option in owner):
            return self.member(owner, name)
        self.offered = self.items_of(owner) if name in _LOOPING else LOST
        arguments = self.arguments()
        self.offered = LOST
        if arguments is None and not self.has_bare_calls:
            return self.member(owner, name)
        result = either(self.call_method(option, name, arguments or Items([]), start) for option in owner)
        self.read_block(owner if name in _LOOPING else result)
        return result

    def _call_list_method(self, items: Items, name: str, arguments: Items, start: CodeToken) -> Value:
        """Follows a function in an object, or a list's method such as `push` or `join`, and returns its
        value.
        """
        if name in items.named:
            return self.call(items.named[name], arguments, start)
        if name in ("push", "append", "add"):
            items.values += arguments.values
        elif name == "slice" and len(arguments.values) == 1 and isinstance(first := arguments.get(0)[0], int):
            return (type(items)(items.values[first:], ordered=items.ordered),)
        elif name == "includes" and (words := given_words((items,))) is not None:
            sought = arguments.get(0)
            is_plain = len(sought) == 1 and isinstance(sought[0], str) and is_known(sought[0])
            return (GivenNumber(sought[0] in words),) if is_plain else LOST
        elif name in _SUBSETS:
            return some(self.items_of((items,)))
        elif name in ("first", "last"):
            return items.at((-1 if name == "last" else 0,))
        elif name == "join" and items.ordered and 0 < len(items.values) < 100:
            separator = texts(arguments.get(0)) or LOST
            return combine(lambda glue, *words: glue.join(words), separator, *map(texts, items.values))
        return LOST

    def _starts_argument(self, token: CodeToken) -> bool:
        """Tells whether `token` can start the first argument of a call that has no brackets."""
        if token.starts_line and self.ends_at_lines:
            return False
        if token.kind == OPERATOR:
            return token.text == "*" and not self.peek(1).spaced
        return not token.opens("{") and not token.is_word(*_ENDS_OF_ARGUMENTS)


def split(tokens: list[CodeToken], *operators: str) -> list[list[CodeToken]]:
    """Returns the runs of tokens between these operators, which by default are commas."""
    parts: list[list[CodeToken]] = [[]]
    for token in tokens:
        if token.is_operator(*operators or (",",)):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _is_set(option: object) -> bool:
    """Tells whether an option is text that is surely not empty, so that a fallback after it is never used."""
    return isinstance(option, str) and bool(option) and not option.startswith(ANYTHING)

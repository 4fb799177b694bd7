"""This is the second bash front-end, and the only module that imports bashlex, which is under the GPLv3+.

bashlex says what the commands are and where each token lies. The inside of a word is read by our own reader,
since bashlex loses substitutions such as `${x:-$(rm y)}`; the commands in those go to bashlex again.
A cursor follows bashlex through the text. Wherever it finds a token that bash would read in another way,
or text that bashlex has skipped, this front-end gives up.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import bashlex

from grammar.bash import builders, scanner
from grammar.bash.nodes import Branch, Command, Group, Redirect, Script, Word
from grammar.bash.tokens import OTHER_WORD, PLAIN_WORD, REDIRECT
from grammar.errors import ParseError
from grammar.limits import Effort, check_size
from grammar.node import Token
from grammar.source import Source

# bashlex takes time that grows with the square of the length, or of the number of commands in a list.
MAX_CHARACTERS = 16 * 1024

Parts = deque[Any]


class _GiveUp(Exception):
    """This says that bashlex cannot be trusted with the text, so that Lark has to read it.

    It is no ParseError, which in backquotes or a here-document would become a node.
    """


def parse_with_bashlex(source: Source, depth: int = 0) -> Script | None:
    """Returns, by way of bashlex, the tree that the Lark front-end would yield.

    Returns None if the text is too long, is invalid, or is beyond bashlex. Lark is left to report errors.
    """
    check_size(source.text)
    if len(source.text) > MAX_CHARACTERS:
        return None
    try:
        return _BashlexScanner(source, depth).read_script()
    except (_GiveUp, ParseError):
        return None


def _require(condition: object) -> None:
    """Gives up on bashlex unless the condition holds."""
    if not condition:
        raise _GiveUp


def _parse_line(text: str, in_substitution: bool) -> Any:
    """Returns bashlex's tree for the first complete command of the text, with its words left whole."""
    try:
        return bashlex.parsesingle(text, expansionlimit=-1)
    except bashlex.errors.ParsingError as error:
        # The first `)` that bashlex cannot place is the one that closes the substitution.
        if in_substitution and error.message == "unexpected token ')'":
            return _parse_line(text[: error.position], False)
        raise _GiveUp from error
    except Exception as error:
        # What it does not support surfaces as anything from NotImplementedError to IndexError.
        raise _GiveUp from error


def _flatten(parts: list[Any]) -> Parts:
    """Returns the parts of bashlex's `if` node as one flat sequence.

    bashlex wraps each further `elif` in a keyword whose text is a list of nodes.
    """
    flat: Parts = deque(parts[:-1])
    while parts[-1].kind == "reservedword" and isinstance(parts[-1].word, list):
        parts = parts[-1].word
        flat.extend(parts[:-1])
    flat.append(parts[-1])
    return flat


class _BashlexScanner(scanner.Scanner):
    """Turns bashlex's nodes into ours, in the order of the text."""

    __slots__ = ("origin", "word_end")

    def __init__(self, source: Source, depth: int = 0, effort: Effort | None = None) -> None:
        super().__init__(source, depth, effort)
        # Where the text that bashlex was given starts, and where the latest word ended.
        self.origin = 0
        self.word_end = -1

    def parse_commands(self) -> list[Command]:
        """Returns the commands up to the end of the text or of the substitution, which bashlex reads one by
        one.
        """
        outer_origin = self.origin
        commands: list[Command] = []
        self.skip_lines()
        while not (self.take(")") if self.in_substitution else self.position == len(self.text)):
            self.origin = self.position
            tree = _parse_line(self.text[self.position :], self.in_substitution)
            _require(isinstance(tree, bashlex.ast.node))
            # Each level of substitution has bashlex read the text inside it once more.
            self.effort.rereads_left -= tree.pos[1]
            _require(self.effort.rereads_left >= 0)
            commands += self._list(tree)
            self.skip_blanks()
            _require(self.text[self.position : self.position + 1] in "\n)")
            self.skip_lines()
        self.origin = outer_origin
        return commands

    def read_commands(self, *, until_parenthesis: bool) -> list[Command]:
        """Reads commands as the Lark front-end does, but gives up on bashlex where that would raise a
        ParseError.
        """
        try:
            return super().read_commands(until_parenthesis=until_parenthesis)
        except ParseError as error:
            raise _GiveUp from error

    def _list(self, node: Any) -> list[Command]:
        """Converts bashlex's list of pipelines, joined by `;`, `&`, `&&` or `||`, into our commands."""
        commands: list[Command] = []
        connective = None
        for part in node.parts if node.kind == "list" else [node]:
            if part.kind != "operator":
                command = self._pipeline(part)
                commands.append(
                    builders.and_or(commands.pop(), connective, command) if connective else command
                )
                connective = None
            elif part.op != "\n":
                operator = self._operator(part, part.op)
                if part.op == "&":
                    builders.background(commands, operator)
                elif part.op != ";":
                    connective = operator
        return commands

    def _pipeline(self, node: Any) -> Command:
        """Converts bashlex's pipeline or single command, with any `!` before it, into our node."""
        parts: Parts = deque(node.parts if node.kind == "pipeline" else [node])
        negations = []
        while parts[0].kind == "reservedword":
            negations.append(self._keyword(parts.popleft()))
            self.skip_blanks()
            _require(not self.sees("\n"))
        command = self._command(parts.popleft())
        while parts:
            pipe = parts.popleft()
            command = builders.pipe(command, self._operator(pipe, pipe.pipe), self._command(parts.popleft()))
        for negation in reversed(negations):
            command = builders.modified(negation, command)
        return command

    def _command(self, node: Any) -> Command:
        """Converts bashlex's simple command, function or compound command into our node."""
        self.skip_lines()
        if node.kind == "command":
            return self._simple_command(node)
        if node.kind == "function":
            return self._function(deque(node.parts))
        _require(node.kind == "compound")
        command = self._compound(node.list[0].kind, node.list if len(node.list) > 1 else node.list[0].parts)
        redirects = [self._redirect(redirect) for redirect in node.redirects]
        return builders.redirected(command, redirects) if redirects else command

    def _simple_command(self, node: Any) -> Command:
        """Converts bashlex's simple command into ours, and reads each of its words again with our
        own reader.
        """
        elements: list[Any] = []
        expected = scanner.COMMAND
        for part in node.parts:
            if part.kind == "redirect":
                elements.append(self._redirect(part))
                expected = scanner.AFTER_REDIRECT.get(expected, scanner.ARGUMENT)
            else:
                word, spelling = self._word(part, expected)
                _require(expected != scanner.COMMAND or spelling not in scanner.KEYWORDS)
                elements.append(word)
                expected = scanner.after_word(word, spelling, expected)
        return builders.simple_command(elements)

    def _function(self, parts: Parts) -> Command:
        """Converts the parts of bashlex's function definition, with or without `function`, into our node."""
        keyword = self._keyword(parts.popleft()) if parts[0].kind == "reservedword" else None
        name, spelling = self._word(parts.popleft(), scanner.FUNCTION_NAME if keyword else scanner.COMMAND)
        _require(isinstance(name, Word) and (keyword or spelling not in scanner.KEYWORDS))
        while len(parts) > 1:
            parenthesis = parts.popleft()
            self._operator(parenthesis, parenthesis.word)
        self.word_end = -1
        return builders.keyword_function(keyword or name, name, self._command(parts.pop()))

    def _compound(self, kind: str, nodes: list[Any]) -> Command:
        """Converts the parts of bashlex's loop, `if`, subshell or group into our node."""
        parts: Parts = deque(nodes)
        if kind == "for":
            return self._for_loop(parts)
        self.descend()
        if kind == "reservedword":
            command = self._subshell(parts) if parts[0].word == "(" else self._group(parts)
        elif kind == "if":
            command = self._if_clause(_flatten(nodes[:-1]), nodes[-1])
        else:
            _require(kind in ("while", "until"))
            keyword, condition = self._keyword(parts.popleft()), self._list(parts.popleft())
            command = builders.while_loop(keyword, condition, self._group(parts))
        self.depth -= 1
        return command

    def _subshell(self, parts: Parts) -> Command:
        """Converts the three parts of bashlex's `( ... )` into our node. It gives up on `((`."""
        _require(not self.sees("(("))
        left, body = self._operator(parts[0], "("), self._list(parts[1])
        self.skip_lines()
        return builders.subshell(left, body, self._operator(parts[2], ")"))

    def _group(self, parts: Parts) -> Group:
        """Converts bashlex's opening keyword, commands and closing keyword, as in `do ... done`, into a
        group.
        """
        left, body, right = self._keyword(parts[0]), self._list(parts[1]), self._keyword(parts[2])
        return Group((self.source, left.span[1], right.span[2]), body)

    def _if_clause(self, parts: Parts, fi: Any) -> Command:
        """Converts the keywords and command lists of bashlex's `if`, and its closing `fi`, into our node."""
        branches: list[Branch] = []
        otherwise = None
        while parts:
            keyword, commands = self._keyword(parts.popleft()), self._list(parts.popleft())
            if keyword.text == "else":
                otherwise = commands
            else:
                self._keyword(parts.popleft())
                builders.next_branch(branches, keyword, commands, self._list(parts.popleft()))
        return builders.if_clause(branches, otherwise, self._keyword(fi))

    def _for_loop(self, parts: Parts) -> Command:
        """Converts the parts of bashlex's `for` loop, with or without `in`, into our node."""
        keyword = self._keyword(parts.popleft())
        name, _ = self._word(parts.popleft(), scanner.LOOP_NAME)
        if parts[0].word in ("in", "do"):
            self.word_end = -1
        items: list[Word] | None = None
        if parts[0].word == "in":
            self._keyword(parts.popleft())
            items = []
            while parts[0].kind == "word":
                items.append(self._word(parts.popleft(), scanner.ARGUMENT)[0])
            self.word_end = self.position
        if parts[0].word == ";":
            self._operator(parts.popleft(), ";")
        self.descend()
        body = self._group(parts)
        self.depth -= 1
        if items is None:
            return builders.for_arguments(keyword, name, body)
        return builders.for_loop(keyword, name, items, body)

    def _redirect(self, node: Any) -> Redirect:
        """Reads the redirect that bashlex has found with our own reader, and gives up if the two disagree."""
        self._arrive(node)
        kind, start, spelling = self.read_token()
        operator = spelling.lstrip("0123456789")
        _require(
            kind == REDIRECT and operator == node.type and (operator == spelling) == (node.input is None)
        )
        redirect = builders.redirect(Token(self.span_from(start), spelling), self.read_target(spelling))
        # The position of a redirect may take in the body of its here-document.
        self._leave(node.output if isinstance(node.output, bashlex.ast.node) else node)
        return redirect

    def _word(self, node: Any, expected: int) -> tuple[Any, str]:
        """Reads the word that bashlex has found with our own reader, and gives up if the two disagree on its
        ends.

        Returns the word or assignment, and its text if it is plain and so may be a keyword.
        """
        self._arrive(node)
        start = self.position
        _require(self.read_token()[0] in (PLAIN_WORD, OTHER_WORD))
        self.position = start
        word, spelling = self.read_command_word(expected)
        self._leave(node)
        return word, spelling

    def _keyword(self, node: Any) -> Token:
        """Reads the keyword that bashlex has found, and gives up if bash would not take it for one there."""
        # Straight after a word, bash takes a keyword for one more word.
        after_word = self.position == self.word_end
        self.skip_blanks()
        _require(not after_word or self.sees("\n"))
        self.skip_lines()
        word, spelling = self._word(node, scanner.COMMAND)
        _require(spelling == node.word)
        self.word_end = -1
        return Token(word.span, spelling)

    def _operator(self, node: Any, spelling: str) -> Token:
        """Reads the operator that bashlex has found, and gives up if our reader finds another."""
        self._arrive(node)
        _, start, found = self.read_token()
        _require(found == spelling)
        return Token(self.span_from(start), spelling)

    def _arrive(self, node: Any) -> None:
        """Skips blanks, and gives up unless our cursor is then where bashlex's node starts."""
        self.skip_spaces()
        _require(self.position == self.origin + node.pos[0])

    def _leave(self, node: Any) -> None:
        """Gives up unless our cursor is where bashlex's node ends, and notes that a word ended there."""
        _require(self.position == self.origin + node.pos[1])
        self.word_end = self.position

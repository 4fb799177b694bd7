"""Finds the chains of calls in code, such as `Order.objects.filter(paid=False).delete()`.

An ORM says what it does in one such chain, and that looks much the same in each language. A variable stands
for the chain that it was given, and a loop's variable for the chain that the loop goes over.
"""

from __future__ import annotations

from importlib import import_module

from guard.inline.scanner import GAP, GROUP, NO_TOKEN, STRING, WORD, CodeToken, InlineScanner, token_pattern
from guard.stores.orm.filters import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.changes import Analysis

# The name of the link that stands for a test inside a loop.
CONDITION = "if"

_MEMBER_OPERATORS = {
    "python": (".",),
    "elixir": (".",),
    "javascript": (".", "?."),
    "ruby": (".", "&.", "::"),
    "php": ("->", "::"),
}
_LOOPS = frozenset("each each_with_index find_each in_batches forEach map".split())
_PASSING = frozenset("await async new function fn return const let var static".split())
_MAX_LINKS = 40


class Link:
    """A link is one name in a chain of calls, such as `filter(paid=False)`.

    `arguments` is None if the member is not called. `plain` is the name in small letters and digits.
    """

    __slots__ = ("name", "plain", "arguments", "token")

    def __init__(self, name: str, arguments: list[CodeToken] | None, token: CodeToken) -> None:
        self.name = name
        self.plain = name.lower().replace("_", "").strip("$!")
        self.arguments = arguments
        self.token = token


class CallChain:
    """A chain is a run of links, such as `Order.objects.all().delete()`.

    The first `inherited` links come from a variable. `caller` names the call that it is an argument of.
    `argument_links` are those of the chains in its own arguments, and `code` is all the code around it.
    """

    __slots__ = ("links", "inherited", "caller", "argument_links", "code")

    def __init__(self, links: list[Link], inherited: int, caller: str, code: str) -> None:
        self.links = links
        self.code = code
        self.inherited = inherited
        self.caller = caller
        self.argument_links: list[Link] = []


class _PlainScanner(InlineScanner):
    """This scans Python and Elixir, as far as their strings and comments go."""

    pattern = token_pattern(r"#[^\n]*+", r"\w++(?:!(?!=))?")
    interpolation = r"(?<!\{)\{(?!\{)"

    def special(self, token: CodeToken, previous: CodeToken) -> None:
        """Reads on to the end of a string if the token is a quote, single or triple, and makes the token that
        string.
        """
        if not token.is_operator("'", '"'):
            return
        quote = token.text
        if long_text := self.skip(rf"(?s){quote * 2}((?>(?:\\.|(?!{quote * 3}).)*))(?:{quote * 3})?"):
            token.kind, token.text = STRING, long_text[1]
        else:
            self.quoted(token, STRING, quote, escapes=True, code=previous.is_word("f") and not token.spaced)


def chains_in(analysis: Analysis, language: str, code: str) -> list[CallChain]:
    """Returns every chain of calls in the code. One in the arguments of another comes before that other."""
    is_plain = language in ("python", "elixir")
    scanner = _PlainScanner if is_plain else import_module(f"guard.inline.{language}").CodeScanner
    reader = _ChainReader(analysis, language, code)
    reader.read(scanner(analysis, code).tokens(outermost=True), "")
    return reader.chains


class _ChainReader:
    """This collects the chains in some code, and remembers the chain that each variable stands for."""

    def __init__(self, analysis: Analysis, language: str, code: str) -> None:
        self.analysis = analysis
        self.language = language
        self.code = code
        # The variables that hold Knex, which is called with a table's name.
        self.builders: set[str] = set()
        self.chains: list[CallChain] = []
        self.variables: dict[str, list[Link]] = {}

    def read(self, tokens: list[CodeToken], caller: str) -> None:
        """Collects the chains in the tokens, and binds variables to them.

        `caller` names the call whose arguments they are, if any.
        """
        self.analysis.spend(len(tokens) // 4)
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if token.is_word("for", "foreach"):
                self._bind_loop(tokens[index + 1 : index + 200])
            if token.kind == STRING:
                self.read(token.inner, "")
            if token.kind not in (WORD, GROUP, GAP) or token.text in _PASSING:
                index += 1
                continue
            name = _assigned_name(tokens, index)
            count = len(self.chains)
            chain, index = self._chain_at(tokens, index, caller, is_read=True)
            chain.argument_links = [
                link for inner in self.chains[count : count + _MAX_LINKS] for link in inner.links
            ]
            self.chains.append(chain)
            if name:
                self._bind(name, chain.links)

    def _bind(self, name: str, links: list[Link]) -> None:
        """Records that the variable `name` stands for a chain from now on."""
        if any(link.plain == "knex" or text_of(link.arguments or []) == "knex" for link in links[:1]):
            self.builders.add(name)
        # A model or a client keeps its own name, however it was imported or made.
        if name[0].isupper() or name in ("db", "knex") or links[0].name in ("require", "import"):
            self.variables.pop(name, None)
        else:
            self.variables[name] = [Link(name, None, NO_TOKEN), *links[-_MAX_LINKS:]]

    def _bind_loop(self, tokens: list[CodeToken]) -> None:
        """Makes a loop's variable stand for the chain that the loop goes over.

        `tokens` follow the keyword: `x in CHAIN`, `(const x of CHAIN)` or `(CHAIN as $x)`.
        """
        head = tokens[0].inner if tokens and tokens[0].opens("(") else tokens
        head = [token for token in head if not token.is_word(*_PASSING)]
        if len(head) > 2 and head[-2].is_word("as"):
            variable, start = head[-1], 0
        elif len(head) > 2 and head[1].is_word("in", "of"):
            variable, start = head[0], 2
        else:
            return
        chain, _ = self._chain_at(head, start, "", is_read=False)
        self._bind_item(variable, chain.links, tokens)

    def _bind_comprehension(self, tokens: list[CodeToken]) -> None:
        """Binds the variable of a Python comprehension ahead of time, since in `[row.delete() for row in
        rows]` the loop comes after its body.
        """
        starts = [index for index, token in enumerate(tokens) if token.is_word("for")]
        if starts and self.language == "python":
            self._bind_loop(tokens[starts[0] + 1 :])

    def _bind_item(self, variable: CodeToken, links: list[Link], body: list[CodeToken]) -> None:
        """Makes a variable stand for each item of a chain.

        If the loop's `body` has a condition, a link for that is added.
        """
        condition = [Link(CONDITION, None, NO_TOKEN)] if _has_condition(body) else []
        self.variables[variable.text] = [*links[-_MAX_LINKS:], *condition]

    def _chain_at(
        self, tokens: list[CodeToken], index: int, caller: str, *, is_read: bool
    ) -> tuple[CallChain, int]:
        """Returns the chain that starts at `index`, and the index after it.

        With `is_read`, the chains in its arguments are collected too.
        """
        first = tokens[index]
        links = list(self.variables.get(first.text, ())) if first.kind == WORD else []
        inherited = len(links)
        if first.kind == GROUP:
            count = len(self.chains)
            if is_read:
                self._bind_comprehension(first.inner)
                self.read(first.inner, "")
            if first.opens("(") and len(self.chains) > count:
                # Brackets around one expression, as in `(await User.findAll()).forEach(...)`.
                links = list(self.chains[-1].links)
                inherited = len(links)
            links = links or [Link("", None, first)]
            index += 1
        elif inherited and not _token_at(tokens, index + 1).opens("("):
            index += 1
        else:
            links, inherited = [], 0
            index = self._add_link(tokens, index, links, is_read=is_read)
        while length := self._joint_length(tokens, index):
            index = self._add_link(tokens, index + length, links, is_read=is_read)
        return CallChain(links, inherited, caller, self.code), index

    def _joint_length(self, tokens: list[CodeToken], index: int) -> int:
        """Returns how many tokens lead to the next link, or 0 if the chain ends here."""
        token, following = _token_at(tokens, index), _token_at(tokens, index + 1)
        if token.is_operator(*_MEMBER_OPERATORS[self.language]) and following.kind in (WORD, GAP):
            return 1
        is_pipe = self.language == "elixir" and token.is_operator("|") and following.is_operator(">")
        return 2 if is_pipe and _token_at(tokens, index + 2).kind == WORD else 0

    def _add_link(self, tokens: list[CodeToken], index: int, links: list[Link], *, is_read: bool) -> int:
        """Appends to `links` the name at `index`, with its arguments and any indexing, and returns the index
        after them.

        With `is_read`, the chains in its arguments are collected too.
        """
        token = tokens[index]
        is_builder = token.text in self.builders and _token_at(tokens, index + 1).opens("(")
        link = Link("knex" if is_builder else token.text, None, token)
        index += 1
        following = _token_at(tokens, index)
        is_adjacent = not following.starts_line
        if following.opens("(") and is_adjacent:
            link.arguments, index = following.inner, index + 1
        elif following.kind == STRING and not following.spaced:
            # A tagged template.
            link.arguments, index = [following], index + 1
        elif self.language in ("ruby", "elixir") and links and is_adjacent and _starts_argument(following):
            end = index
            while end < len(tokens) and not (tokens[end].starts_line or tokens[end].is_operator(";")):
                end += 1
            link.arguments, index = tokens[index:end], end
        if self.language == "ruby" and _token_at(tokens, index).opens("{") and links:
            link.arguments, index = [*(link.arguments or ()), *tokens[index].inner], index + 1
        links.append(link)
        if is_read and link.arguments:
            if link.name in _LOOPS:
                self._enter_loop(links, link.arguments)
            self.read(link.arguments, link.name)
        while _token_at(tokens, index).opens("[") and not _token_at(tokens, index).spaced:
            links.append(Link("[]", tokens[index].inner, tokens[index]))
            index += 1
        return index

    def _enter_loop(self, links: list[Link], block: list[CodeToken]) -> None:
        """Binds the parameter of a block. Ruby's `&:destroy` is a block that calls that method."""
        if len(block) == 2 and block[0].is_operator("&") and block[1].kind == STRING:
            links.append(Link(block[1].text, None, block[1]))
            return
        for token in block:
            parameter = token.inner[-1] if token.opens("(") and token.inner else token
            if parameter.kind == WORD and parameter.text not in _PASSING:
                self._bind_item(parameter, links, block)
                return


def _token_at(tokens: list[CodeToken], index: int) -> CodeToken:
    """Returns the token at an index, or an empty token if that is out of range."""
    return tokens[index] if 0 <= index < len(tokens) else NO_TOKEN


def _assigned_name(tokens: list[CodeToken], index: int) -> str:
    """Returns the variable that gets the expression at `index`, if one does."""
    while _token_at(tokens, index - 1).is_word(*_PASSING):
        index -= 1
    name = _token_at(tokens, index - 2)
    is_assignment = _token_at(tokens, index - 1).is_operator("=") and not _token_at(
        tokens, index - 3
    ).is_operator(".", "->")
    return name.text if is_assignment and name.kind == WORD else ""


def _starts_argument(token: CodeToken) -> bool:
    """Tells whether a token after a method's name starts an argument with no brackets, as Ruby and Elixir
    allow.
    """
    is_modifier = token.is_word("if", "unless", "and", "or", "rescue", "then", "do", "end")
    return token.spaced and token.kind in (WORD, STRING, "number") and not is_modifier


def _has_condition(tokens: list[CodeToken]) -> bool:
    """Tells whether the tokens have an `if` or an `unless` at any depth."""
    return any(
        (token.kind != STRING and token.text in ("if", "unless")) or _has_condition(token.inner)
        for token in tokens
    )

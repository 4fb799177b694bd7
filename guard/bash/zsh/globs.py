"""Turns zsh's patterns into the globs that the analysis has.

zsh reads a pattern once the whole word is expanded. Until then, `ACTIVE` stands before each character that
is an operator there and in no other shell: `(`, `|` and `)`, and with `extendedglob` also `^`, `~` and `#`.
A group gives one possible value for each of its alternatives.
"""

from __future__ import annotations

import re

from guard.analysis.paths import child
from guard.analysis.patterns import in_any_case, split_pattern
from guard.analysis.resolution import links_below, resolve
from guard.analysis.values import (
    ACTIVE,
    BELOW,
    BREAK,
    EVERY,
    KEEP,
    NAME,
    ONE,
    STAR,
    UNKNOWN,
    Values,
    as_glob,
    as_typed,
    concatenate,
    has_glob,
    is_exact,
    is_known,
    union,
)
from guard.bash.expansion import PATTERN, Expander
from guard.bash.tildes import expand_tilde

OPEN, BAR, CLOSE, NOT, EXCEPT, REPEATED = (ACTIVE + char for char in "(|)^~#")

_SPREAD = re.compile(f"{ACTIVE}{{([^{ACTIVE}]*(?:{ACTIVE}[^{{}}][^{ACTIVE}]*)*){ACTIVE}}}")
_TOKENS = re.compile(f"{ACTIVE}.|/|[^{ACTIVE}/]+", re.DOTALL)
_ANY_FOLDERS = re.compile(f"(?<![^/])[{STAR}{EVERY}]{{2,3}}/")
_SHORT_ANY_FOLDERS = re.compile(f"(?<![^/])([{STAR}{EVERY}]){{2,3}}(?![/{STAR}{EVERY}])")
_OPEN_RANGE = re.compile(r"\{[^{}/,]{0,40}\.\.[^{}/,]{0,40}\}")
_KSH_OPERATORS = ("@", "+", "!", STAR, EVERY, ONE)
_MAX_ALTERNATIVES = 8


def activated(expander: Expander, text: str, operators: str = "|") -> str:
    """Returns unquoted text with ACTIVE before the `operators`, and before those of `extendedglob` if set."""
    if "extendedglob" in expander.state.options:
        operators += "^~#"
    for operator in operators:
        text = text.replace(operator, ACTIVE + operator)
    return text


def as_typed_text(value: str) -> str:
    """Returns a value as it was typed: with plain glob characters, and without the marks of expansion."""
    return as_typed(value).replace(ACTIVE, "").replace(KEEP, "")


def as_pattern(expander: Expander, value: str, mode: int) -> Values:
    """Reads a variable's value as a pattern, as `$~name` does."""
    if mode == PATTERN:
        return (UNKNOWN if ACTIVE in activated(expander, value, "(<") else as_glob(value),)
    tilde = expand_tilde(expander.state, value, True) if value.startswith("~") else None
    starts, rest = tilde or (("",), value)
    rest = re.sub(r"<[0-9]*-[0-9]*>", "[0-9]*", rest)
    return concatenate(starts, (activated(expander, expander.glob(rest), "(|)"),))


def finished(expander: Expander, values: Values, *, is_last: bool) -> Values:
    """Returns the values of an expanded word, with plain globs in place of zsh's patterns.

    `is_last` says that no argument follows the word.
    """
    results: list[str] = []
    for value in values:
        pieces = [piece for field in value.split(BREAK) for piece in _spread(expander, field)]
        word: Values = ("",)
        for place, piece in enumerate(pieces):
            matches = _globs_for_field(expander, piece, is_last=is_last)
            word = concatenate(concatenate(word, (BREAK if place else "",)), matches)
        results += word
    return union(results)


def with_open_ranges(expander: Expander, values: Values) -> Values:
    """Returns the values with any number of names in place of a range such as `{1..$count}`.

    zsh expands braces after variables, so such a range counts there.
    """
    ranged = [_OPEN_RANGE.sub(NAME, value) for value in values]
    expander.plural = expander.plural or ranged != list(values)
    # As an index, 0 picks no item, so it is a value of its own.
    ranged += [_OPEN_RANGE.sub("0", value) for value in values if value.startswith("{0..")]
    return union(ranged)


def alternatives(expander: Expander, pattern: str) -> Values:
    """Returns plain globs which together match all that a pattern does. It has no qualifiers."""
    options = expander.state.options
    patterns = _PatternReader(expander, pattern).read() if ACTIVE in pattern else (pattern,)
    if "globstarshort" in options:
        patterns = tuple(_SHORT_ANY_FOLDERS.sub(r"\1\1/\1", each) for each in patterns)
    return union(found for each in patterns for found in _at_any_depth(expander, each))


def _spread(expander: Expander, field: str) -> list[str]:
    """Returns a field once for each item of a `$^array` in it."""
    listed = _SPREAD.search(field) if ACTIVE in field else None
    if listed is None:
        return [field]
    before, after = field[: listed.start()], field[listed.end() :]
    items = listed[1].split(f"{ACTIVE},")[1:]
    expander.shell.analysis.spend(len(items) * (1 + len(field) // 100))
    return [piece for item in items for piece in _spread(expander, before + item + after)]


def _globs_for_field(expander: Expander, field: str, *, is_last: bool) -> Values:
    """Returns plain globs that cover the matches of one field, with "" among them if it may vanish."""
    options = expander.state.options
    is_pattern = has_glob(field) or any(operator in field for operator in (OPEN, NOT, REPEATED))
    if not is_pattern or "noglob" in options:
        return (field.replace(ACTIVE, ""),)
    pattern, qualifiers = _split_qualifiers(field.replace(KEEP, ""), options)
    matches = alternatives(expander, pattern)
    if "nocaseglob" in options:
        matches = tuple(_without_case(match) for match in matches)
    may_vanish = "nullglob" in options
    if qualifiers is not None or "markdirs" in options:
        from guard.bash.zsh.qualifiers import qualified

        matches, allows_none = qualified(expander, matches, qualifiers or "")
        may_vanish = may_vanish or allows_none
    expander.plural = expander.plural or matches != (field,)
    # If a glob's field goes, the last argument may take another role. A plain name may be left as it is.
    if may_vanish and (is_last or any(map(is_exact, matches))):
        return (*matches, "")
    return matches


def _split_qualifiers(field: str, options: frozenset[str]) -> tuple[str, str | None]:
    """Splits a field such as `*.c(.N)` into its pattern and its qualifiers, which are None if it has none."""
    qualifiers = None
    while field.endswith(CLOSE):
        pattern, _, group = field[: -len(CLOSE)].rpartition(OPEN)
        text = as_typed_text(group)
        if not pattern or CLOSE in group:
            break
        if group.startswith(f"{REPEATED}q"):
            text = text[2:]
        elif qualifiers is not None or "nobareglobqual" in options or BAR in group or EXCEPT in group:
            break
        from guard.bash.zsh.qualifiers import are_qualifiers

        if not are_qualifiers(text) or ("kshglob" in options and pattern.endswith(_KSH_OPERATORS)):
            break
        field, qualifiers = pattern, text + (qualifiers or "")
    return field, qualifiers


def _without_case(pattern: str) -> str:
    """Returns a glob whose names with wildcards match in any letter case, as under `nocaseglob`."""
    return "/".join(in_any_case(name) if has_glob(name) else name for name in pattern.split("/"))


def _at_any_depth(expander: Expander, pattern: str) -> Values:
    """Expands `**/`, which stands for no folder as well as for any below."""
    found = _ANY_FOLDERS.search(pattern)
    if found is None:
        return (pattern,)
    before = pattern[: found.start()]
    middles = ["", f"{BELOW}/", *_ways_to_links(expander, before, follows=len(found[0]) > len("**/"))]
    rests = _at_any_depth(expander, pattern[found.end() :])
    expander.shell.analysis.spend(len(middles) * len(rests))
    return union(before + middle + rest for middle in middles for rest in rests)


def _ways_to_links(expander: Expander, start: str, *, follows: bool) -> list[str]:
    """Returns the folders below `start` that hold a link to elsewhere, relative to `start`.

    The rest of a `**/` pattern may lead through such a link. If it `follows` links itself, as `***/` does,
    the link and all below it are added.
    """
    analysis, state = expander.shell.analysis, expander.state
    if not is_known(start) or expander.only_reads or (analysis.site.disk is None and not analysis.links):
        return []
    ways = []
    for cwd in state.cwds:
        for folder in resolve(analysis, state, analysis.site.paths.absolute(start or ".", cwd), follow=True):
            for link in links_below(analysis, folder):
                targets = resolve(analysis, state, link, follow=True)
                if all(analysis.site.paths.is_within(target, folder) for target in targets):
                    continue
                way = link[len(child(folder, "")) :]
                ways.append(way[: way.rfind("/") + 1])
                if follows:
                    ways += [f"{way}/", f"{way}/{BELOW}/"]
    return list(dict.fromkeys(ways))


class _PatternReader:
    """Reads the operators of one zsh pattern, and gives plain globs that match at least as much."""

    __slots__ = ("expander", "tokens", "ignores_case", "star")

    def __init__(self, expander: Expander, pattern: str) -> None:
        self.expander = expander
        # The next token is the last.
        self.tokens = _TOKENS.findall(pattern)[::-1]
        self.ignores_case = False
        self.star = EVERY if "dotglob" in expander.state.options else STAR

    def read(self) -> Values:
        """Returns plain globs that cover the whole pattern."""
        patterns = self._branches()
        # zsh refuses a pattern whose parentheses do not pair up.
        return (UNKNOWN,) if self.tokens else patterns

    def _branches(self) -> Values:
        """Reads alternatives with `|` between them, and returns the globs of them all."""
        patterns = list(self._sequence())
        while self._take(BAR):
            patterns += self._sequence()
        return union(patterns)

    def _sequence(self) -> Values:
        """Reads one alternative, up to `|` or `)`, and returns globs that cover it.

        A negation (`^`) becomes a star, and an exception (`~`) is dropped.
        """
        patterns: Values = ("",)
        while self.tokens and self.tokens[-1] not in (BAR, CLOSE):
            self.expander.shell.analysis.spend(len(patterns) * (1 + len(patterns[0]) // 50))
            token = self.tokens.pop()
            if token == OPEN:
                patterns = self._with_group(patterns)
            elif token == NOT:
                self._skip_to("/", EXCEPT)
                patterns = concatenate(patterns, (self.star,))
            elif token == EXCEPT and self.tokens:
                self._skip_to()
            elif token == REPEATED:
                self._take(REPEATED)
                patterns = tuple(self._with_last_repeated(pattern) for pattern in patterns)
            else:
                text = token.replace(ACTIVE, "")
                patterns = concatenate(patterns, (in_any_case(text) if self.ignores_case else text,))
        return patterns

    def _with_group(self, patterns: Values) -> Values:
        """Reads a group after its `(`, and returns `patterns` continued by what the group may match.

        A group such as `(#i)` holds flags. One that repeats, or has too many alternatives, becomes a star.
        """
        if self._take(REPEATED):
            flags = self.tokens[-1] if self.tokens else ""
            self._skip_to()
            self._take(CLOSE)
            self.ignores_case = self.ignores_case or "i" in flags or "l" in flags
            # With `a`, a name may be misspelt, and `c` gives a number of repeats.
            return (UNKNOWN,) if "a" in flags or "c" in flags else patterns
        inner = self._branches()
        self._take(CLOSE)
        repeats = self._take(REPEATED)
        self._take(REPEATED)
        if "kshglob" in self.expander.state.options and patterns[0].endswith(_KSH_OPERATORS):
            repeats = not patterns[0].endswith("@")
            patterns = tuple(pattern[:-1] for pattern in patterns)
        if repeats and any(".." in each for each in inner):
            return (UNKNOWN,)
        if repeats and any("/" in each for each in inner):
            inner = (STAR * 2 + "/",)
        elif repeats or len(inner) * len(patterns) > _MAX_ALTERNATIVES:
            if any("/" in each for each in inner):
                return (UNKNOWN,)
            inner = (EVERY if any(each.startswith((".", EVERY)) for each in inner) else self.star,)
        return concatenate(patterns, inner)

    def _with_last_repeated(self, pattern: str) -> str:
        """Returns the pattern with a star in place of its last item, which a `#` repeats."""
        *kept, last = split_pattern(pattern) or [""]
        return "".join(kept) + (EVERY if last == "." else self.star)

    def _take(self, token: str) -> bool:
        """Drops the next token if it is `token`, and tells whether it was."""
        is_next = self.tokens[-1:] == [token]
        if is_next:
            self.tokens.pop()
        return is_next

    def _skip_to(self, *ends: str) -> None:
        """Drops tokens up to one of `ends`, or to the end of this alternative."""
        depth = 0
        while self.tokens and (depth or self.tokens[-1] not in (BAR, CLOSE, *ends)):
            token = self.tokens.pop()
            if token == OPEN:
                depth += 1
            elif token == CLOSE:
                depth -= 1

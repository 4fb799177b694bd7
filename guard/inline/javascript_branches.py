"""Skips the branches of a JavaScript file that its known arguments rule out."""

from __future__ import annotations

from guard.analysis.values import is_known
from guard.inline.objects import LOST, Value, is_given
from guard.inline.scanner import CodeToken
from guard.inline.skimmer import Skimmer, split

_COMPARISONS = ("===", "==", "!==", "!=")


def read_if(skimmer: Skimmer) -> Value:
    """Reads what follows JavaScript's `if`, with all its `else` parts, and skips those that cannot run."""
    is_decided = False
    while True:
        test = skimmer.take().inner
        truth = False if is_decided else _truth_of(skimmer, test)
        _read_statement(skimmer, is_taken=truth is not False)
        is_decided = is_decided or bool(truth)
        if not skimmer.peek().is_word("else"):
            return LOST
        skimmer.index += 1
        if not (skimmer.peek().is_word("if") and skimmer.peek(1).opens("(")):
            _read_statement(skimmer, is_taken=not is_decided)
            return LOST
        skimmer.index += 1


def read_switch(skimmer: Skimmer) -> Value:
    """Reads what follows JavaScript's `switch`. If it tests a known argument, only that case is read."""
    subject = skimmer.skim(skimmer.take().inner).get(0)
    body = skimmer.take().inner
    labels = [index for index, token in enumerate(body[:-2]) if token.is_word("case")]
    if len(subject) == 1 and is_given(subject) and all(body[label + 2].is_operator(":") for label in labels):
        values = [skimmer.skim(body[label + 1 : label + 2]).get(0) for label in labels]
        if all(map(_is_text, values)):
            starts = [label for label, value in zip(labels, values, strict=True) if value == subject]
            starts += [index for index, token in enumerate(body) if token.is_word("default")]
            body = body[starts[0] :] if starts else []
            end = next((index for index in range(1, len(body)) if _is_next_case(body, index)), None)
            body = body[:end]
    skimmer.block(body)
    return LOST


def _is_next_case(body: list[CodeToken], index: int) -> bool:
    """Tells whether a label of a `switch` stands at `index`, and the code above does not fall into it."""
    if not body[index].is_word("case", "default"):
        return False
    above = body[index - 1].inner if body[index - 1].opens("{") else body[:index]
    last_line = next((back for back in range(len(above) - 1, -1, -1) if above[back].starts_line), 0)
    words = [token.text for token in above[last_line:]]
    return "if" not in words and not {"break", "return", "exit"}.isdisjoint(words)


def _read_statement(skimmer: Skimmer, *, is_taken: bool) -> None:
    """Moves past the block or statement of one branch, and skims it if the branch may be taken."""
    if skimmer.peek().opens("{"):
        statement = skimmer.take().inner
    else:
        statement = [skimmer.take()]
        while not (token := skimmer.peek()).is_operator(";") and not token.is_word("else"):
            if token.starts_line and not token.is_operator(".") and not statement[-1].is_operator("=", "+"):
                break
            statement.append(skimmer.take())
        if skimmer.peek().is_operator(";") and skimmer.peek(1).is_word("else"):
            skimmer.index += 1
    if is_taken:
        skimmer.block(statement)


def _truth_of(skimmer: Skimmer, tokens: list[CodeToken]) -> bool | None:
    """Returns the outcome of a JavaScript test, or None unless the script's known arguments decide it."""
    for joiner, decisive in (("||", True), ("&&", False)):
        if len(parts := split(tokens, joiner)) > 1:
            truths = [_truth_of(skimmer, part) for part in parts]
            if decisive in truths:
                return decisive
            return None if None in truths else not decisive
    if len(tokens) == 1 and tokens[0].opens("("):
        return _truth_of(skimmer, tokens[0].inner)
    if len(parts := split(tokens, *_COMPARISONS)) == 2:
        left, right = (skimmer.skim(part).get(0) for part in parts)
        if not (_is_text(left) and _is_text(right) and (is_given(left) or is_given(right))):
            return None
        operator = tokens[len(parts[0])].text
        return left == right if operator.startswith("=") else left != right
    if tokens and tokens[0].is_operator("!"):
        truth = _truth_of(skimmer, tokens[1:])
        return None if truth is None else not truth
    value = skimmer.skim(tokens).get(0)
    return bool(value[0]) if len(value) == 1 and is_given(value) else None


def _is_text(value: Value) -> bool:
    """Tells whether a value is exactly one text, with nothing unknown in it."""
    return len(value) == 1 and isinstance(value[0], str) and is_known(value[0])

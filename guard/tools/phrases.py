"""Reads a tool's name as a verb and its object."""

from __future__ import annotations

from guard.tools import vocabulary
from guard.tools.request import words_of
from guard.tools.vocabulary import singular

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.tools.request import ToolRequest

# Written as one word, as Redis and Unix do.
_JOINED = {"flushall": ["flush", "db"], "flushdb": ["flush", "db"], "sendmail": ["send", "mail"]}


class Phrase:
    """A phrase is the words of a tool's name, read as a verb and its object.

    `verb` is empty if the name has none. `nouns` are the object's words, and `thing` is the chief one. `rest`
    is what follows the object, from its preposition on.
    """

    __slots__ = ("verb", "nouns", "thing", "rest")

    def __init__(self, words: list[str]) -> None:
        index = _verb_at(words)
        self.verb = "" if index is None else words[index]
        before, after = (words, []) if index is None else (words[:index], words[index + 1 :])
        end = next((at for at, word in enumerate(after) if word in vocabulary.PREPOSITIONS), len(after))
        self.rest = [singular(word) for word in after[end:]]
        self.nouns = _nouns(after[:end]) or _nouns(before)
        self.thing = self.nouns[-1] if self.nouns else ""

    @property
    def only_reads(self) -> bool:
        """Tells whether the verb, or with no verb the object, shows that the tool changes nothing."""
        if self.verb == "resolve":
            # A name is looked up, but a thread or a conflict is settled.
            return self.thing in ("id", "name", "url", "symbol", "library", "dns")
        if self.verb == "check" and self.nouns[:1] == ["out"]:
            return False
        if self.verb == "ask":
            # Another agent that is asked may edit files.
            return self.thing == "question"
        return self.verb in vocabulary.READING or (not self.verb and self.thing in vocabulary.FACTS)


def phrases_of(request: ToolRequest) -> list[Phrase]:
    """Returns the phrases in a tool's name.

    One such as `find_and_delete` has several. An argument such as `action` may supply the verb.
    """
    words = [part for word in request.tool_words for part in _JOINED.get(word, [word])]
    words = _without_brand(words)
    parts: list[list[str]] = [[]]
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in ("and", "or", "then") and following in vocabulary.VERBS:
            parts.append([])
        else:
            parts[-1].append(word)
    phrases = [Phrase(part) for part in parts]
    for phrase in phrases[:-1]:
        if not phrase.nouns:
            phrase.nouns, phrase.thing = phrases[-1].nouns, phrases[-1].thing
    if chosen := _chosen_action(request, phrases[0]):
        phrases = [chosen]
    kind = _nouns(words_of(request.text("resource_type", "kind", "type")))
    if kind and phrases[0].thing in ("", "resource"):
        phrases[0].nouns, phrases[0].thing = kind, kind[-1]
    return phrases


def _without_brand(words: list[str]) -> list[str]:
    """Returns a tool's words without all up to a brand such as `resend` or `SendGrid`, if a verb comes after
    that.
    """
    for start, word in enumerate(words):
        for length, name in ((1, word), (2, "".join(words[start : start + 2]))):
            rest = words[start + length :]
            if name in vocabulary.BRANDS and not vocabulary.VERBS.isdisjoint(rest[:2]):
                return rest
        if word in vocabulary.VERBS:
            break
    return words


def _chosen_action(request: ToolRequest, named: Phrase) -> Phrase | None:
    """Returns the phrase in an argument such as `action`, for a tool whose own name, `named`, is vague, or
    else None.
    """
    if named.only_reads and named.verb:
        # Its `action` is something to look for, as in an audit log.
        return None
    is_vague = named.verb in ("", "manage", "write", "modify", "edit", *vocabulary.RUNNING)
    is_request = named.verb == "make" and named.thing in ("", "request", "call")
    if not is_vague and not is_request and named.verb not in vocabulary.ALSO_NOUNS:
        return None
    if request.text("command") and _runs_commands(request, named):
        return None
    for name in vocabulary.ACTIONS if named.verb else (*vocabulary.ACTIONS, "mode"):
        text = request.text(name)
        if not text.replace("-", "_").isidentifier():
            continue
        chosen = Phrase(words_of(text))
        service = _nouns(words_of(request.text("service")))
        if is_request and service and not chosen.verb:
            # Square's method for a refund is `payment`, of the service `refunds`.
            chosen = Phrase(["make", *service, *words_of(text)])
        if chosen.verb:
            if not chosen.nouns:
                chosen.nouns = (service if is_request else []) or named.nouns or [named.verb]
                chosen.thing = chosen.nouns[-1]
            return chosen
    return None


def _runs_commands(request: ToolRequest, named: Phrase) -> bool:
    """Tells whether a tool's `command` is a command line, going by its name, and so is not the name of an
    action.
    """
    words = request.server_words + request.tool_words
    return named.verb in vocabulary.RUNNING or "command" in words or not vocabulary.SHELLS.isdisjoint(words)


def _nouns(words: list[str]) -> list[str]:
    """Returns the words in the singular, without fillers such as "the" and "all"."""
    return [singular(word) for word in words if singular(word) not in vocabulary.FILLERS]


def _verb_at(words: list[str]) -> int | None:
    """Returns the index of the verb among the words of a tool's name, or None if it has none.

    The first verb counts, unless it may be a noun and a surer one follows, as in `post_delete`.
    """
    places = [index for index, word in enumerate(words) if word in vocabulary.VERBS]
    if not places:
        return None
    first, last = places[0], len(words) - 1
    if words[first] not in vocabulary.ALSO_NOUNS:
        return first
    reads = words[first] in vocabulary.READING
    for index in places[1:]:
        word = words[index]
        if not vocabulary.PREPOSITIONS.isdisjoint(words[first:index]):
            break
        # In `list_delete_markers` the second verb is part of the object.
        is_in_object = (reads or words[first] in ("update", "set")) and index == first + 1 and index != last
        if word not in vocabulary.ALSO_NOUNS and not is_in_object:
            return index
        if index == last and word in ("list", "search", "preview", "update") and words[first] != "update":
            return index if not reads or word != "update" else first
    is_subject = words[first] in (
        "deploy",
        "refund",
        "transfer",
        "charge",
        "purchase",
        "build",
        "run",
        "sync",
    )
    is_fact = singular(words[last]) in ("status", "log", "history", "info", "detail", "estimate")
    return None if is_subject and is_fact else first

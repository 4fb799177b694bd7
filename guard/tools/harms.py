"""Tells from a tool's verb and object whether it deletes, sends mail, moves money or publishes."""

from __future__ import annotations

import re

from guard.tools import vocabulary
from guard.tools.request import words_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.tools.entries import Entry
    from guard.tools.phrases import Phrase
    from guard.tools.request import ToolRequest

_ADDRESS = r"[^\s@]@[\w-]+\.\w|^\+?\d[\d ()-]{7,}$"
_PHONE_NUMBER = r"(?:\w+:)?\+\d[\d ()-]{7,}"
_STORAGE = frozenset(("blob", "storage", "cosmos", "cosmosdb"))
_RESET_TO_EMPTY = ("database", "db", "migrate", "migration", "schema", "table", "collection")
_ORCHESTRATORS = ("kubernetes", "k8s", "kubectl", "docker", "podman")
_AMOUNTS = ("amount", "amount_cents", "quantity", "qty", "value", "notional")


def harm_of(phrase: Phrase, request: ToolRequest, words: frozenset[str]) -> Entry:
    """Returns the keys of an entry for what a tool destroys or does for good, or none if its name shows no
    such harm.

    `words` are those of the server's alias and of the tool's name.
    """
    if _deletes(phrase, request, words):
        entry: Entry = {"destroys": "deletes data that no checkpoint holds"}
        # As with SQL and Redis in a shell, taking some chosen rows or keys only warns.
        is_filtered = any(map(request.is_set, ("filter", "where")))
        if phrase.thing in ("", "key") and not words.isdisjoint(vocabulary.STATEMENT_LANGUAGES["redis"]):
            is_filtered = request.is_set("key") and "*" not in request.text("key")
        return entry | {"bounded": is_filtered and phrase.thing in ("", "key", "row", "document", "record")}
    if _replaces_a_disk(phrase, request):
        return {"destroys": "replaces all that is on a machine's disk", "advice": "Take a snapshot first."}
    if _sends_mail(phrase, request, words) or _reaches_a_phone(phrase, request):
        recipients = [name for name in vocabulary.RECIPIENTS if request.texts(name)]
        entry = {"irreversible": "sends a message that cannot be recalled", "advice": "Make a draft first."}
        return entry | {"target": " ".join(recipients)} if recipients else entry
    if _is_trial(request):
        return {}
    if _moves_money(phrase, request):
        return {"irreversible": "moves money"}
    if _ends_a_subscription(phrase, request, words):
        return {"irreversible": "ends a customer's subscription"}
    if _publishes(phrase, request, words):
        return {"irreversible": "makes something public"}
    if _deploys(phrase, request):
        return {"irreversible": "deploys to a live site"}
    return {}


def _deletes(phrase: Phrase, request: ToolRequest, words: frozenset[str]) -> bool:
    """Tells whether an MCP tool deletes lasting data, going by its verb and its object.

    `words` are those of its alias and name.
    """
    is_remade = phrase.thing in ("job", "image", "network") and not words.isdisjoint(_ORCHESTRATORS)
    holds_data = phrase.thing == "container" and not _STORAGE.isdisjoint((*words, *phrase.nouns))
    is_passing = phrase.thing in vocabulary.PASSING and not holds_data
    if is_remade or is_passing or not words.isdisjoint(vocabulary.BROWSERS):
        return False
    if phrase.verb in vocabulary.DELETING:
        # `delete_label` takes the label from all that has it, and `delete_issue_link` only parts two issues.
        is_on_something = "from" in phrase.rest or phrase.nouns[-2:-1] in (["issue"], ["request"], ["task"])
        return not (phrase.thing in vocabulary.MARKS and is_on_something) and phrase.verb != "unlink"
    if phrase.verb not in vocabulary.CLEARING:
        return False
    if phrase.verb == "remove":
        if "from" in phrase.rest or phrase.thing in vocabulary.MARKS:
            # It is taken off a list, and is still there.
            return False
        if request.arguments.keys() in ({"id"}, {f"{phrase.thing}_id"}):
            return True
    if phrase.verb == "reset":
        return phrase.thing in _RESET_TO_EMPTY
    if phrase.verb == "terminate":
        return phrase.thing in ("instance", "cluster", "server", "vm", "environment")
    is_of_everything = not phrase.nouns and not words.isdisjoint(("all", "data"))
    return phrase.thing in vocabulary.LASTING or is_of_everything


def _replaces_a_disk(phrase: Phrase, request: ToolRequest) -> bool:
    """Tells whether an MCP tool rebuilds or restores a virtual machine, and so replaces its disk."""
    if phrase.verb not in ("rebuild", "reimage", "reinstall", "restore"):
        return False
    # A development server is rebuilt too, and an instance is restored from the trash, but not from an image.
    has_image = any(name.startswith("image") for name in request.arguments) or phrase.verb == "reimage"
    machines = ("droplet", "vm", "vps", "server", "instance") if has_image else ("droplet", "vps")
    return phrase.thing in machines or (phrase.thing == "tag" and "droplet" in phrase.nouns)


def _reaches_a_phone(phrase: Phrase, request: ToolRequest) -> bool:
    """Tells whether an MCP tool creates a message or a call to a phone number.

    In Twilio's API and its like, that sends it.
    """
    if phrase.verb not in vocabulary.MAKING or phrase.thing not in ("message", "sms", "mms", "call"):
        return False
    recipients = [text for name in vocabulary.RECIPIENTS for text in request.texts(name)]
    return "draft" not in phrase.nouns and any(re.fullmatch(_PHONE_NUMBER, text) for text in recipients)


def _ends_a_subscription(phrase: Phrase, request: ToolRequest, words: frozenset[str]) -> bool:
    """Tells whether an MCP tool cancels a customer's subscription at once.

    One that runs on to the end of its period can still be resumed.
    """
    if (phrase.verb, phrase.thing) != ("cancel", "subscription") or request.is_set("cancel_at_period_end"):
        return False
    is_stripes = request.text("subscription", "subscription_id", "id").startswith("sub_")
    return is_stripes or not words.isdisjoint(vocabulary.BILLING)


def _sends_mail(phrase: Phrase, request: ToolRequest, words: frozenset[str]) -> bool:
    """Tells whether an MCP tool sends mail or a like message to someone, and no mere draft.

    `words` are those of its alias and name.
    """
    if phrase.verb not in vocabulary.SENDING or request.is_set("draft") or request.is_set("save_as_draft"):
        return False
    if phrase.verb != "send" and "draft" in phrase.nouns:
        return False
    is_message = phrase.thing in vocabulary.MESSAGES
    things = {phrase.thing, *phrase.rest, *(phrase.nouns if is_message else ())}
    if not things.isdisjoint(vocabulary.MAIL) or (phrase.verb == "send" and "draft" in phrase.nouns):
        return words.isdisjoint(("slack", "discord", "teams")) or "draft" not in phrase.nouns
    recipients = [text for name in vocabulary.RECIPIENTS for text in request.texts(name)]
    if any(re.search(_ADDRESS, text) for text in recipients):
        return True
    # Agents have mail of their own, which they send each other by plain names.
    is_mail_server = not words.isdisjoint(vocabulary.MAIL_SERVERS) and "agent" not in words
    return is_mail_server and (is_message or phrase.thing in ("", *vocabulary.MAIL_SERVERS))


def _moves_money(phrase: Phrase, request: ToolRequest) -> bool:
    """Tells whether an MCP tool pays, refunds, trades or transfers money."""
    verb, thing = phrase.verb, phrase.thing
    has_amount = any(map(request.is_set, _AMOUNTS))
    if verb in ("pay", "refund", "buy", "purchase", "sell"):
        return True
    if verb in vocabulary.PAYING:
        return has_amount or thing in vocabulary.MONEY or thing in ("card", "customer")
    if verb not in vocabulary.MAKING and verb not in ("send", "execute"):
        return False
    if thing == "order":
        return verb in ("place", "capture") or request.is_set("side")
    if thing == "intent":
        return "payment" in phrase.nouns and (verb in ("confirm", "capture") or request.is_set("confirm"))
    if thing in ("transaction", "token", "swap"):
        return has_amount and verb in ("send", "execute")
    if thing == "transfer":
        return has_amount
    return thing in vocabulary.MONEY


def _publishes(phrase: Phrase, request: ToolRequest, words: frozenset[str]) -> bool:
    """Tells whether an MCP tool makes something public, such as a package, a release, a post or a
    repository.
    """
    verb, thing = phrase.verb, phrase.thing
    if verb == "publish":
        is_to_a_queue = any(map(request.is_set, ("topic", "channel", "queue", "subject", "exchange")))
        return (thing in vocabulary.PUBLISHED or not thing or "npm" in words) and not is_to_a_queue
    if verb == "create" and thing == "release" and not words.isdisjoint(("github", "gitlab", "gitea")):
        return not request.is_set("draft")
    if verb == "create" and thing in ("repository", "repo", "gist", "snippet"):
        return request.text("visibility").lower() == "public" or request.is_set("public")
    if verb in ("post", "create", "send", "reply"):
        is_social = not words.isdisjoint(vocabulary.SOCIAL_SERVERS) and thing in ("", "post", "status")
        return is_social or not vocabulary.PUBLIC_POSTS.isdisjoint((thing, *phrase.rest))
    if verb in ("make", "set") and thing == "public":
        return True
    is_opened = request.text("visibility").lower() == "public" or request.text("private") == "false"
    return verb in ("update", "edit", "set", "modify", "patch") and is_opened


def _deploys(phrase: Phrase, request: ToolRequest) -> bool:
    """Tells whether an MCP tool deploys to what may be a live site, and not to a preview or a staging one."""
    named = {*_environment(request), *phrase.nouns, *phrase.rest}
    is_live = not named.isdisjoint(("prod", "production", "live")) or request.is_set("prod")
    if phrase.verb in ("deploy", "redeploy"):
        is_preview = "false" in (request.text("prod"), request.text("production")) or request.is_set("draft")
        return is_live or (named.isdisjoint(vocabulary.TRIAL_ENVIRONMENTS) and not is_preview)
    if phrase.verb == "promote":
        return is_live or phrase.thing in ("deployment", "pipeline")
    is_deployment = phrase.verb in ("create", "trigger", "start") and phrase.thing in ("deploy", "deployment")
    return is_live and is_deployment


def _is_trial(request: ToolRequest) -> bool:
    """Tells whether the request's arguments name an environment for tests or previews, or switch live mode
    off.
    """
    is_named_so = not vocabulary.TRIAL_ENVIRONMENTS.isdisjoint(_environment(request))
    return is_named_so or request.text("livemode") == "false"


def _environment(request: ToolRequest) -> list[str]:
    """Returns the words that say where the call takes effect. A sentence in such an argument says nothing."""
    texts = [request.text(name) for name in vocabulary.ENVIRONMENTS]
    return [word for text in texts if " " not in text for word in words_of(text)]

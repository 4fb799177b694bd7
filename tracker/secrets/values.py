"""Tells which of an env file's values are secrets.

A secret is searched for in every text and file, so a value counts only if ordinary text would not have it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from guard.masking import live_tokens_in, private_key_lines

_SECRET_WORDS = frozenset(
    "key keys secret secrets token tokens password passwords passwd pass passphrase pwd pw credential"
    " credentials creds salt pepper auth authorization pat cookie signature mnemonic seed jwt bearer".split()
)
_SECRET_ENDINGS = ("apikey", "accesskey", "secretkey", "privatekey", "password", "passwd", "secret", "token")
# A name that ends in one of these says something about a secret, or identifies something.
_DESCRIBING_WORDS = frozenset(
    "id ids sid name names user username email url uri host domain endpoint path file dir header prefix"
    " field type algorithm alg issuer audience ttl expiry expires expiration lifetime in length size"
    " limit region bucket arn address sha commit hash version revision digest checksum model fingerprint"
    " project account tenant org ref tag uuid guid provider method mode scope scopes callback".split()
)
# With one of these in its name, a variable has a secret even if that is made of plain words.
_SURE_NAME = re.compile(
    r"(?i)secret|pass|pwd|salt|pepper|token$|(?:api|access|private|signing|encryption|master)_?key"
)
# With one of these, a key is as often the name under which something is kept.
_PLACE_WORDS = frozenset("session cookie redis storage store queue lock state meta config license".split())
# With one of these, random characters identify something, unless the name also speaks of a secret.
_IDENTIFYING_WORDS = frozenset("id price product plan sku variant template".split())
_LABEL = re.compile(r"(?:[A-Za-z][a-z]{1,13}+(?:[A-Z][a-z]{2,13}+)*(?:[.:_/-]++|$)|v\d(?:[.:_/-]++|$))+")
# Bundlers put the variables with these prefixes into the pages that they serve.
_PUBLIC_NAME = re.compile(
    r"(?i)^(?:VITE|REACT_APP|VUE_APP|GATSBY|STORYBOOK|NG_APP)_|(?:^|_)(?:PUBLIC|PUBLISHABLE|ANON|SITE_?KEY)(?:_|$)"
)
_PUBLIC_VALUE = re.compile(r"pk_(?:live|test)_|sb_publishable_|phc_|ssh-\w+ |-----BEGIN (?:PUBLIC|CERT)")
_STOCK_WORDS = frozenset(
    "a an the my some any very super top really long random strong secure insecure unsafe not so no is it"
    " this in on for of to use only at least with be must and or do dev develop development local localhost"
    " test testing tests ci e2e demo debug staging prod production default temp tmp admin administrator root"
    " user guest app api db database jwt session auth access refresh private signing encryption client"
    " server master service webhook key secret token password passw0rd p@ssw0rd p@ssword passwd pass pwd"
    " value string chars characters bytes min postgres postgresql pg mysql mariadb mongo mongodb redis rabbit"
    " rabbitmq minio elastic neo4j keycloak grafana airflow docker django flask rails laravel sail nextauth"
    " keyboard cat foo bar baz abc qwerty letmein none null true false empty unset disabled required"
    " sk pk rk live proj ant whsec ghp xoxb fake dummy mock sample example".split()
)
_STOCK_RUN = re.compile("(?:{})+".format("|".join(sorted(_STOCK_WORDS - {"a"}, key=len, reverse=True))))
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:your|todo|tbd|fixme|insert|paste|enter|here)(?![a-z])|your[a-z]*(?:key|pass|secret|token)"
    r"|change[-_ ]?(?:me|this|it|in)|replace[-_ ]?(?:me|this|with)|placeholder|redacted"
)
_STAND_IN = re.compile(
    r"(?i)x{5}|\*{3}|\.{3}|^<.*>$|^\[.*\]$|\$[{(]|\{\{|^(?-i:\$[A-Z_][A-Z0-9_]*)$|^%\w+%$|^encrypted:|EXAMPLE(?:KEY)?$"
)
_PATH = re.compile(r"(?:~|\.{1,2}|[A-Za-z]:)[/\\].*|/[a-z._-]+/.*|[\w./-]+\.(?:pem|key|json|p8|p12|pfx|txt)")
_URL = re.compile(r"[A-Za-z][\w+.:-]*://")
_IN_URL = (
    re.compile(r"://[^\s/:@]*:(?![0-9]+/)(\S+)@[\w\[]"),
    re.compile(r"(?i)[?&;][\w-]*(?:password|pwd|secret|token|key|sig|signature)=([^\s&;#]+)"),
    re.compile(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/\S+/([\w-]{20,})"),
)
_IN_CONNECTION_STRING = re.compile(r"(?i)(?:^|[; ])(?:password|pwd|accountkey|sharedaccesskey)=([^;\s]+)")
_IN_JSON = re.compile(r'"([\w-]+)"\s*:\s*"([^"]+)"')


def secrets_among(assignments: list[tuple[str, str]], project_name: str = "") -> list[tuple[str, str]]:
    """Returns each secret with its variable: a whole value, a password inside one, or a line of a key."""
    # `DB_PASSWORD=shop_dev` is no more secret than the `DB_NAME=shop` beside it.
    labels = [
        value
        for name, value in assignments
        if _words_of(name)[-1] in ("user", "username", "name", "db") and re.fullmatch(r"[\w-]+", value)
    ]
    familiar = {word for label in (project_name, *labels) for word in _words_of(label)}
    found = [(name, part) for name, value in assignments for part in _secret_parts(name, value, familiar)]
    return list(dict.fromkeys(found))


def is_named_secret(name: str, value: str) -> bool:
    """Tells whether the name is that of a secret, and the value looks like one."""
    return _is_secret_name(name) and bool(_secret_parts(name, value, set()))


def is_like_default(value: str) -> bool:
    """Tells whether a value is a few small words and a short number, as a team's password for local
    work is.
    """
    return bool(re.fullmatch(r"[a-z]{1,12}(?:[-_.][a-z]{1,12}){0,2}[-_]?[0-9]{0,3}", value))


def _secret_parts(name: str, value: str, familiar: set[str]) -> list[str]:
    """Returns the parts of a variable's value that are secret: all of it, a password inside it, or none.

    `familiar` are words such as the project's name, which do not make a value hard to guess.
    """
    if lines := private_key_lines(value):
        return lines
    if tokens := live_tokens_in(value):
        return tokens
    if _PUBLIC_NAME.search(name) or _PUBLIC_VALUE.match(value):
        return []
    if value.startswith("{") and (members := _IN_JSON.findall(value)):
        return [part for key, member in members for part in _secret_parts(key, member, familiar)]
    if _URL.match(value):
        parts = [part for pattern in _IN_URL for part in pattern.findall(value)]
        parts += _tokens_in_path(name, value)
        familiar = familiar.union(*map(_words_of, re.findall(r"://([^\s/:@]*):", value)))
        return [part for part in parts if _is_distinctive(unquote(part), familiar)]
    if parts := _IN_CONNECTION_STRING.findall(value):
        return [part for part in parts if _is_distinctive(part, familiar)]
    if _PATH.fullmatch(value) or _words_of(name)[-1] in _DESCRIBING_WORDS:
        return []
    if _is_pin(name, value):
        return [value]
    if _is_secret_name(name):
        return [value] if _is_distinctive(value, familiar) and not _is_label(name, value) else []
    if not _IDENTIFYING_WORDS.isdisjoint(_words_of(name)):
        return []
    is_one_random_word = bool(re.fullmatch(r"[\w+/=-]{24,}", value)) and _has_random_run(value, 20)
    return [value] if is_one_random_word and not _STAND_IN.search(value) else []


def _tokens_in_path(name: str, url: str) -> list[str]:
    """Returns the random parts of a URL's path, if the URL is a webhook or its variable's `name` is a
    secret's.

    Whoever has a webhook's address may use it. In most other addresses, a random part is an id.
    """
    address = re.split(r"[?#]", url)[0]
    words = _words_of(name)
    is_hook = "hook" in f"{name} {address}".lower() or "rpc" in words
    if not (is_hook or words[-1] in ("key", "secret", "token")):
        return []
    parts = re.findall(r"(?<=/)[\w-]{16,}(?=/|$)", address.split("/", 2)[2])
    return [
        part for part in parts if _has_random_run(re.sub("[-_]", "", part), 16) and not _LABEL.fullmatch(part)
    ]


def _is_pin(name: str, value: str) -> bool:
    """Tells whether a variable is a password of eight digits or more, which are not an obvious series.

    A shorter number turns up by chance, in any file of checksums.
    """
    is_named_so = _words_of(name)[-1] in ("secret", "password", "passwd", "pass", "pwd", "passcode", "pin")
    return (
        is_named_so
        and bool(re.fullmatch(r"[0-9]{8,}", value))
        and len(set(value)) > 3
        and "12345" not in value
    )


def _is_label(name: str, value: str) -> bool:
    """Tells whether a value merely names a cookie, a queue or a field, as `connect.sid` and
    `shop:jobs` do.
    """
    if _SURE_NAME.search(name) or not _LABEL.fullmatch(value):
        return False
    return "." in value or ":" in value or not _PLACE_WORDS.isdisjoint(_words_of(name))


def _words_of(name: str) -> list[str]:
    """Returns the words of a name in snake or camel case, in small letters. With no word, it returns [""]."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return [word.lower() for word in words] or [""]


def _is_secret_name(name: str) -> bool:
    """Tells whether a variable's name speaks of a key, a password, a token or the like."""
    words = _words_of(name)
    # `CACHE_KEY` and `SORT_KEY` name a place in some data.
    if words[-1] == "key" and not {"cache", "sort", "partition", "primary", "routing"}.isdisjoint(words[-2:]):
        return False
    return any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)


def _is_distinctive(value: str, familiar: Iterable[str]) -> bool:
    """Tells whether a value is unusual enough to be searched for as a secret.

    A placeholder is not, nor is a word, a number or a stock password that any file may have. The `familiar`
    words count for nothing.
    """
    if len(value) < 6 or _STAND_IN.search(value) or len(set(value)) < 4:
        return False
    if _has_random_run(value, 12):
        return True
    if _PLACEHOLDER.search(value):
        return False
    if value.isalpha() and (value.islower() or value.isupper() or value.istitle()) and len(value) < 13:
        return False
    text = value.lower()
    for word in familiar:
        text = text.replace(word, " ") if len(word) > 2 else text
    words = re.findall(r"p@ssw[o0]rd|passw0rd|neo4j|e2e|[^\W\d_]+", text)
    if any(word not in _STOCK_WORDS and not _STOCK_RUN.fullmatch(word[:24]) for word in words):
        return len(value) >= 8 or (value.isalnum() and not value.isalpha())
    return any(len(number) >= 10 and "12345" not in number for number in re.findall(r"\d+", value))


def _has_random_run(value: str, length: int) -> bool:
    """Tells whether a value has `length` characters in a row among which digits and cases change as in no
    word.
    """
    for run in re.findall(rf"[A-Za-z0-9+/]{{{length},}}", value):
        pieces = re.findall(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+", run)
        if len(pieces) >= 5 and len(run) / len(pieces) < 4:
            return True
    return False

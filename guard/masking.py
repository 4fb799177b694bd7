"""Takes what looks like a secret out of a prompt or a command, before that is shown or stored.

It knows secrets by their shape or by their name, never by how random they look: so would a commit's id.

A hook masks each command that it stores, and to compile all the patterns would take longer than its check.
So each pattern has hints, one of which is in any text that it matches, and is compiled only for such a text.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

MASK = "[redacted]"

# With no end, as in a prompt that was cut off, all the rest counts.
_PRIVATE_KEY = (
    r"(?s)-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}.*?"
    r"(?:-{4,5} ?END [A-Z0-9 ]{1,50}-{4,5}|\Z)"
)
# The body may follow headers such as `Proc-Type:`, and be a string in code, joined from several.
_KEY_BODY = r"-+[^-]+-+(?:\s*[\w-]+: .*)*([\s\"'`,+#>A-Za-z0-9/=]*)"
_TOKENS = {
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    "glpat- glrt- gldt- glptt-": r"gl(?:pat|rt|dt|ptt)-[\w.-]{19,}\w",
    # A branch may be called sk-something too, but has no long run with a digit or a capital in it.
    "sk-": r"sk-(?=[\w-]{0,40}?(?=[a-z]{0,15}[A-Z0-9])[A-Za-z0-9]{16})[\w-]{20,}|sk-(?:ant|proj)-[\w-]{20,}",
    "k_live_ k_test_ whsec_": r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{20,}",
    "AKIA ASIA": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "AIza ya29. GOCSPX-": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "xox xapp-": r"xox[a-z]-[0-9][\w-]{10,}|xapp-[0-9][\w-]{10,}",
    "npm_ hf_ gsk_ r8_ shpat_ shpss_ _v1_ lin_api_ sbp_": (
        r"(?:npm|hf|gsk|r8|shpat|shpss|do[opr]_v1|lin_api|sbp)_[A-Za-z0-9]{30,}"
    ),
    "xai- pypi-AgE dckr_pat_": r"xai-[A-Za-z0-9]{40,}|pypi-AgE[\w-]{20,}|dckr_pat_[\w-]{20,}",
    "hvs. hvb. SG.": r"hv[sb]\.[\w-]{24,}|SG\.[\w-]{16,}\.[\w-]{16,}",
    "AGE-SECRET :AA": r"AGE-SECRET-KEY-1[A-Z0-9]{20,}|[0-9]{8,10}:AA[\w-]{30,}",
    "eyJ": r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*[\w-]",
}
# Web pages carry Google's keys and many JWTs, test keys reach nothing live, and the rest is in examples.
_DOUBTFUL = (
    r"^(?:AIza|eyJ|[sr]k_test_)|(?i:example|sample|dummy|fake|your|placeholder|redacted|[_-]test|xxxx)"
)

_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])pass(?==)|(?<=[_;])(?:pwd|pass)|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|auth|signing|encryption|license|master)[_-]?key)(?:_base)?"
)
_NAME_HINTS = "pass pwd secret token credential key"
_ASSIGNMENT_HINTS = "pass= word= wd= phrase= secret= token= credential= credentials= key= _base="
_QUOTED = r"\"(?:[^\"\\\n]|\\.){1,4096}\"|'[^'\n]{1,4096}'|`[^`\n]{1,4096}`"
_VALUE = rf"(?P<secret>{_QUOTED}|<[\w -]{{1,40}}>|[\"']?[^\s\"'`]+)"
_SAME_COMMAND = r"[^\n|;&]{0,500}?"
# A program that publishes or deploys, with its options for a password or a token. Hints come first.
_PUBLISHERS = (
    ("twine poetry maturin", r"(?:twine|poetry|maturin) (?:upload|publish|register)", "-p"),
    ("publish", r"uv publish", "-p|-t|--token"),
    ("publish", r"pdm publish", "-P"),
    ("publish", r"hatch publish", "-a|--auth"),
    ("--token", r"cargo|jsr|deno|firebase|firebase-tools|surge|infisical", "--token"),
    ("--otp", r"npm|pnpm|yarn|bun|gem", "--otp"),
    ("vercel doctl doppler fly", r"vercel|doctl|doppler|fly|flyctl", "-t|--token|--access-token"),
    ("--auth", r"netlify|netlify-cli|ntl|argocd", "--auth|--auth-token"),
    ("vsce ovsx", r"vsce|ovsx", "-p|--pat"),
    ("nuget choco", r"(?:nuget(?:\.exe)?|choco) (?:push|delete|apikey)", "-k|--api-key|-ApiKey"),
    ("nuget", r"nuget push", "-sk|--symbol-api-key"),
    ("supabase", r"supabase (?:db|link|migration)", "-p"),
    ("swa", r"swa deploy", "-d|--deployment-token"),
)
_UP_TO_AN_OPTION = r"(?:@[\w.]+)?(?=\s)(?:\\\r?\n|(?! -- )[^\n|;&]){0,500}?(?<! a)(?<!the)\s"
# In each of these, only the group `secret` goes. Their hints are in small letters.
_IN_REQUESTS = (
    ("@", r"://[^\s/:@]{0,256}:(?![0-9]+/)(?P<secret>\S{1,512})@(?=[\w\[$%{/])"),
    ("@", r"https?://(?P<secret>[\w-]{20,512})@"),
    ("@tcp( @unix(", r"\w:(?P<secret>[^\s:]{1,512})@(?:tcp|unix)\("),
    ("hooks", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})"),
    (
        "authorization",
        r"(?i)authorization[\"']?[:=] *[\"']?(?:bearer|basic|token) +(?P<secret>[\w.~+/=-]{8,})",
    ),
    ("bearer", r"(?i)\bbearer +(?=[a-z._~+/-]{0,64}[0-9])(?P<secret>[\w.~+/=-]{12,})"),
)
_IN_COMMANDS = (
    ("curl", r"\bcurl\b[^\n]{0,500}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,256}:(?P<secret>[^\s\"']+)"),
    ("mysql mariadb", rf"\b(?:mysql|mariadb)[\w-]*\b{_SAME_COMMAND} -p{_VALUE}"),
    ("sshpass mongo", rf"\b(?:sshpass +|mongo(?:sh|dump|restore)?\b{_SAME_COMMAND} )-p *{_VALUE}"),
    (
        "sql mongo redis",
        rf"\b(?:psql|mysql|mongo|redis-cli){_SAME_COMMAND}[ =\"']\w+:(?!//)(?P<secret>\S{{1,512}})@\w",
    ),
    ("login", rf"\b(?:docker|podman|az|oc|registry) login\b{_SAME_COMMAND} -p +{_VALUE}"),
    *(
        (hints, rf"(?<![\w.-])(?:{program}){_UP_TO_AN_OPTION}(?:{options})[ =]+(?!-){_VALUE}")
        for hints, program, options in _PUBLISHERS
    ),
    ("-cli", rf"\b(?:redis|valkey)-cli\b{_SAME_COMMAND} (?:-a|--pass) +{_VALUE}"),
    ("pdo(", rf"\bPDO\(\s*(?:(?:{_QUOTED}|\$\w+)\s*,\s*){{2}}(?P<secret>{_QUOTED})"),
    ("sqlcmd", rf"\bsqlcmd\b{_SAME_COMMAND} -P *{_VALUE}"),
    ("sqlplus", r"\bsqlplus +(?:-\w+ +){0,5}[\"']?\w+/(?P<secret>[^\s@]+)"),
    (
        "identified password",
        r"(?i)\b(?:identified by|(?:with|login|encrypted) password) +(?P<secret>'[^'\n]+')",
    ),
    (
        "securestring",
        rf"(?i)ConvertTo-SecureString +(?:-(?:AsPlainText|Force|String) +){{0,3}}(?P<secret>{_QUOTED})",
    ),
    ("--password-stdin", rf"\becho +(?:-n +)?{_VALUE} *\|{_SAME_COMMAND} --password-stdin"),
    ("-password", rf"(?i)(?<! a)(?<!the) --?password +(?!-){_VALUE}"),
    (
        f"{_ASSIGNMENT_HINTS} sig= signature=",
        rf"(?i)[?&](?:[\w-]{{0,40}}(?:{_NAME}|signature)|key|sig)=(?P<secret>[^\s&\"'`]+)",
    ),
    (_ASSIGNMENT_HINTS, rf"(?i){_NAME}=(?![=>]){_VALUE}"),
    # Not every key is a secret, but one with a long value that has digits in it is likely to be.
    ("_key=", r"[A-Z0-9]_KEY=[\"']?(?=[A-Za-z_+/-]{0,64}[0-9])(?P<secret>[\w+/=-]{16,})"),
)
# Prose and code have these forms too: "the token: it expires", `token = next(tokens)`.
_LIKELY = (
    (_NAME_HINTS, rf"(?i){_NAME}[\"']?[ \t]{{0,8}}(?::=|=>|=(?!=)|:(?!:))[ \t]{{0,8}}{_VALUE}"),
    (_NAME_HINTS, rf"(?i)(?:--[a-z-]{{0,30}}{_NAME}|(?:{_NAME}|api key) is) +{_VALUE}"),
)
_STAND_IN = (
    rf"[\"'`]?(?:{re.escape(MASK)}[\"'`]?(?:[&;].*)?|\$\{{?[A-Z_]+\}}?|\$\{{\{{.*|<[\w -]+>|\*+|\.\.\."
    r"|None|null|true|false|True|False)[\"'`]?[,.;)]*"
)
_PLAIN = r"[A-Za-z_.-]+[,.;:!?)]*|[A-Za-z_.]+[(\[].*|(?:~|\.{0,2})/[\w./-]*|[0-9]{1,3}[,.]?|\W+"


def masked(text: str) -> str:
    """Returns a prompt or a command without the secrets that their shape or their name gives away."""
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, MASK, text)
    text = without_tokens(text)
    for pattern in _hinted(_IN_COMMANDS, text.lower()):
        text = re.sub(pattern, _without_secret, text)
    for pattern in _hinted(_LIKELY, text.lower()):
        text = re.sub(pattern, lambda match: match[0] if _is_prose(match) else _without_secret(match), text)
    return text


def without_tokens(text: str) -> str:
    """Masks only tokens and the credentials in requests, and so leaves code as it is."""
    for pattern in _token_patterns(text):
        text = re.sub(pattern, MASK, text)
    for pattern in _hinted(_IN_REQUESTS, text.lower()):
        text = re.sub(pattern, _without_secret, text)
    return text


def live_tokens_in(text: str) -> list[str]:
    """Returns the tokens whose shape leaves no doubt that they are secret, and that do not look made up."""
    tokens = (token for pattern in _token_patterns(text) for token in re.findall(pattern, text))
    return [token for token in tokens if not re.search(_DOUBTFUL, token) and _is_varied(token)]


def private_key_lines(text: str) -> list[str]:
    """Returns the lines of each private key's body. Code that only names the header has none."""
    if "PRIVATE KEY" not in text:
        return []
    lines = []
    for key in re.findall(_PRIVATE_KEY, text):
        body = re.match(_KEY_BODY, re.sub(r"\\+[nr]", "\n", key))
        body_lines = re.findall(r"[A-Za-z0-9+/]{40,}", body[1]) if body else []
        # The first line is much the same in all keys of a kind.
        lines += body_lines[1:] or body_lines
    return lines


def starred(line: str) -> str:
    """Returns the line with stars over its secrets, so that each column stays where it is."""
    first, *pieces = masked(line).split(MASK)
    shown = first
    for index, piece in enumerate(pieces, 1):
        end = len(line) - len(piece) if index == len(pieces) else line.find(piece, len(shown) + 1)
        shown = shown.ljust(end, "*") + piece
    return shown


def _hinted(patterns: Iterable[tuple[str, str]], text: str) -> Iterator[str]:
    """Yields the patterns worth compiling for this text: those with a hint that occurs in it.

    Each item is a pair of hints, separated by spaces, and a pattern.
    """
    for hints, pattern in patterns:
        if any(hint in text for hint in hints.split()):
            yield pattern


def _token_patterns(text: str) -> list[str]:
    """Returns the regular expressions for the kinds of access token whose prefix occurs in the text."""
    return [rf"(?a)(?<![A-Za-z0-9_-])(?:{shape})" for shape in _hinted(_TOKENS.items(), text)]


def _is_varied(token: str) -> bool:
    """Tells whether a token looks random: it is no run of one letter, nor words as in
    `sk-spinner-FadingCircle`.
    """
    end = token[-16:]
    is_words = re.fullmatch(r"(?:[A-Z]?[a-z]{2,}+|[_-])+|[A-Z_]+_[A-Z]+", token.partition("-")[2] or end)
    return len(set(end)) >= 4 and not is_words


def _is_prose(match: re.Match[str]) -> bool:
    """Tells whether what was matched as a secret is only an ordinary word, a call, a path or a small number.

    A lone word after `password:` is still taken for the password where the line ends with it, as in YAML.
    """
    is_last = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    is_password = re.match(r"(?i)pass\w*[\"']? *[:=]", match[0]) and match["secret"].isalpha()
    return bool(re.fullmatch(_PLAIN, match["secret"])) and not (is_last and is_password)


def _without_secret(match: re.Match[str]) -> str:
    """Returns the matched text with its group `secret` masked, unless that is a mere stand-in such as
    `$TOKEN`.
    """
    if re.fullmatch(_STAND_IN, match["secret"]):
        return match[0]
    return (
        match.string[match.start() : match.start("secret")]
        + MASK
        + match.string[match.end("secret") : match.end()]
    )

"""Finds the requests to GitHub's and GitLab's APIs that make something public."""

from __future__ import annotations

import re

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.values import as_typed, is_known
from guard.programs.options import Arguments
from guard.programs.releases.files import text_in
from guard.programs.targets import without_secrets

# gh and glab fill `{owner}` and `:id` in, and one variable may hold both the owner and the name.
_REPOSITORY = r"repos/(?:[^/]+/)?[^/]+"
_JSON_FIELD = (
    r'(?<!\\)"(name|tag_name|private|public|visibility|draft|source|build_type)"\s*:\s*"?([^\s",}]+)'
)
_API_ADDRESS = r"(?:https?://)?(?:api\.github\.com|gitlab\.com/api/v4)/([^?]*)\??(.*)"
_KEEP_PRIVATE = "Keep it private, and let the user open it up."


def api(call: ProgramCall, arguments: Arguments) -> None:
    """Judges whether a call of `gh api` or `glab api` makes something public or publishes a release."""
    method = (arguments.value("-X", "--method") or "POST").upper()
    if method not in ("POST", "PUT", "PATCH") or not arguments.operands or arguments.has("--help"):
        return
    address, _, query = as_typed(arguments.operands[0]).partition("?")
    path = re.sub(r"^\w+://[^/]*(?:/api/v\d)?", "", address).strip("/")
    items = query.split("&") + arguments.values("-f", "--raw-field", "-F", "--field", "--form")
    documents = [text_in(call, file) for file in arguments.values("--input")]
    _judge(call, path, _fields(items, documents))


def request(call: ProgramCall, address: str, bodies: list[str]) -> None:
    """Judges whether a request to GitHub's or GitLab's API, by a client such as curl, makes something public.

    `bodies` may have the values of the client's other options among them.
    """
    match = re.fullmatch(_API_ADDRESS, as_typed(address))
    if not match:
        return
    documents = [text_in(call, body[1:]) if body.startswith("@") else body for body in bodies]
    items = [item for text in (match[2], *bodies) for item in text.split("&")]
    fields = _fields(items, documents)
    if match[1] == "graphql":
        fields["query"] = " ".join(documents).lower()
    # A body that is out of view may well say `private` or `draft`.
    if fields:
        _judge(call, match[1].strip("/"), fields)


def _judge(call: ProgramCall, path: str, fields: dict[str, str]) -> None:
    """Records a loss if a request to this path of the API makes something public or publishes a release."""
    target = without_secrets(path)
    if _makes_public(path, fields):
        call.destroy("makes it public", target, _KEEP_PRIVATE, action=changes.IRREVERSIBLE)
    elif _publishes_release(path, fields):
        advice = "Send draft=true to let the user publish it."
        call.destroy("publishes a release", target, advice, bounded=True, action=changes.IRREVERSIBLE)


def _fields(items: list[str], documents: list[str]) -> dict[str, str]:
    """Returns the fields of `NAME=VALUE` items and of JSON documents, with their values in small letters."""
    fields = {}
    for item in items:
        # HTTPie writes `private:=false`.
        match = re.fullmatch(r"(?s)([\w\[\]]+):?=(.*)", as_typed(item))
        if match:
            fields[match[1]] = match[2].lower()
    for document in documents:
        fields.update(re.findall(_JSON_FIELD, document.lower()))
    # A value that the command does not show may be the one that opens it up.
    for name, opening in (("visibility", "public"), ("private", "false"), ("public", "true")):
        if not is_known(fields.get(name, "")):
            fields[name] = opening
    return fields


def _makes_public(path: str, fields: dict[str, str]) -> bool:
    """Tells whether a request with these fields makes a repository, a group, a snippet or a site public."""
    visibility = fields.get("visibility")
    if re.fullmatch(rf"user/repos|orgs/[^/]+/repos|{_REPOSITORY}/generate", path):
        # A new repository is public unless the request says otherwise.
        return visibility == "public" or (visibility is None and fields.get("private") != "true")
    if re.fullmatch(_REPOSITORY, path):
        return visibility == "public" or fields.get("private") == "false"
    if re.fullmatch(r"(?:projects|groups|(?:projects/[^/]+/)?snippets)(?:/[^/]+)?", path):
        return visibility == "public"
    if re.fullmatch(rf"{_REPOSITORY}/pages", path):
        # Naming a source sets a site up, which is public even for a private repository.
        return any(name.startswith("source") or name == "build_type" for name in fields)
    if path == "graphql":
        query = fields.get("query", "")
        creates = re.search(r"\b(?:createrepository|clonetemplaterepository)\s*\(", query)
        return bool(creates and (visibility == "public" or re.search(r"\bvisibility\s*:\s*public\b", query)))
    return path == "gists" and fields.get("public") == "true"


def _publishes_release(path: str, fields: dict[str, str]) -> bool:
    """Tells whether a request creates a release that is no draft, or turns a draft into a release."""
    if re.fullmatch(rf"(?:{_REPOSITORY}|projects/[^/]+)/releases", path):
        return fields.get("draft") != "true"
    return bool(re.fullmatch(rf"{_REPOSITORY}/releases/[^/]+", path)) and fields.get("draft") == "false"

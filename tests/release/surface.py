"""All that a program can rely on, as facts: a list of words for each function, command, output and tool.

A fact may be added and never taken away. For one that starts with `needs:` it is the other way round.
"""

import json
from pathlib import Path

LISTINGS = [
    "log",
    "jobs",
    "park list",
    "park show",
    "roadmap",
    "roadmap list",
    "roadmap show shop",
    "roadmap next",
    "audit",
]
_RISKY = "touch /srv/data/f; git reset --hard; make"
_TYPES = {str: "text", bool: "flag", int: "number", float: "number", list: "list", dict: "object"}


def read(path):
    lines = (line.partition(" | ") for line in path.read_text(encoding="utf-8").splitlines())
    return {name.removesuffix(" |"): facts.split() for name, _, facts in lines}


def write(path, surface):
    lines = (" ".join([name, "|", *dict.fromkeys(facts)]) + "\n" for name, facts in sorted(surface.items()))
    path.write_text("".join(lines), encoding="utf-8")


def breaks(released, now):
    """What a program that was written against `released` would trip over."""
    found = []
    for name, facts in released.items():
        if name not in now:
            found.append(f"{name} is gone")
            continue
        lost, gained = set(facts) - set(now[name]), set(now[name]) - set(facts)
        found += [f"{name} has lost {fact}" for fact in sorted(lost) if not fact.startswith("needs:")]
        found += [f"{name} now {fact}" for fact in sorted(gained) if fact.startswith("needs:")]
    return found


def surface_of(user, listings):
    names = user.run(user.python, "-I", Path(__file__).with_name("names.py")).stdout
    outputs = {f"ringfence {name} --json": listing for name, listing in listings.items()} | _reports(user)
    surface = json.loads(names) | user.with_server(_tools)
    for name, output in outputs.items():
        for place, fact in _keys(output, "$"):
            surface.setdefault(f"{name} {place}", []).append(fact)
    return surface


def listings_of(user):
    """What each command with `--json` prints for the stored files."""
    block = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": _RISKY}}
    row = {"type": "assistant", "sessionId": "1", "cwd": "/srv/shop", "message": {"content": [block]}}
    user.write(".claude/projects/shop/1.jsonl", json.dumps(row) + "\n")
    # Gemini CLI has not noted this one's project, so it is skipped.
    call = {"id": "1", "name": "run_shell_command", "args": {"command": "ls"}}
    user.write(".gemini/tmp/shop/chats/1.jsonl", json.dumps({"type": "gemini", "toolCalls": [call]}) + "\n")
    # In a folder with no settings of its own, those of pi differ from the other hosts'.
    (user.home / "plain").mkdir()
    doctor = user.json("doctor", cwd=user.home / "plain")
    return {name: user.json(*name.split()) for name in LISTINGS} | {"doctor": doctor}


def _reports(user):
    user.write("risky.sh", _RISKY)
    calls = {
        "--format json FILE": (["--format", "json", user.home / "risky.sh"], 1),
        "--format sarif FILE MISSING": (["--format", "sarif", user.home / "risky.sh", "missing.sh"], 2),
        "--batch -": (["--batch", "-"], 0),
    }
    row = json.dumps({"command": _RISKY})
    return {
        f"guard-check {name}": json.loads(
            user.run(user.programs / "guard-check", *arguments, text=row, status=status).stdout
        )
        for name, (arguments, status) in calls.items()
    }


def _keys(value, place):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{place}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield place, key
            if each is not None:
                yield place, f"{key}:{_TYPES[type(each)]}"
            yield from _keys(each, f"{place}.{key}")


async def _tools(client):
    tools = (await client.list_tools()).tools
    return dict(row for tool in tools for row in _parameters(f"tool {tool.name}", tool.input_schema))


def _parameters(name, schema):
    types = schema.get("type", [])
    facts = [f"is:{each}" for each in ([types] if isinstance(types, str) else types)]
    facts += [f"={each}" for each in schema.get("enum", ())]
    yield name, facts + [f"needs:{key}" for key in schema.get("required", ())]
    for key, inner in schema.get("properties", {}).items():
        yield from _parameters(f"{name}.{key}", inner)
    if "items" in schema:
        yield from _parameters(f"{name}[]", schema["items"])

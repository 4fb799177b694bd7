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
# For each command that came with 0.2.0, the projects and the arguments that between them bring out its keys.
LATER_LISTINGS = {
    "log": [("bakery",), ("studio",)],
    "show": [("bakery", "2"), ("bakery", "5"), ("bakery", "7"), ("shop", "3")],
    "diff": [("bakery", "5")],
    "status": [("bakery",)],
}
_RISKY = "touch /srv/data/f; git reset --hard; make"
_DESTRUCTIVE = "dropdb ledger; sh ~/risky.sh; touch $(mktemp)"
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
    outputs = [(f"ringfence {name} --json", listing) for name, listing in listings.items()]
    outputs += _reports(user) + _later_listings(user)
    surface = json.loads(names) | user.with_server(_tools)
    for name, output in outputs:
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
    doctor = user.json("doctor", cwd=user.home / "plain", status=None)
    return {name: user.json(*name.split()) for name in LISTINGS} | {"doctor": doctor}


def _later_listings(user):
    return [
        (f"ringfence {name} --json", user.at(project).json(name, *arguments))
        for name, calls in LATER_LISTINGS.items()
        for project, *arguments in calls
        if (user.home / project).exists()
    ]


def _reports(user):
    def printed(program, *arguments, **options):
        return json.loads(user.run(user.programs / program, *arguments, **options).stdout)

    def batch(command):
        return printed("guard-check", "--batch", "-", text=json.dumps({"command": command}))

    user.write("risky.sh", _RISKY)
    script = user.home / "risky.sh"
    sarif = printed("guard-check", "--format", "sarif", script, "missing.sh", status=2)
    return [
        ("guard-check --format json FILE", printed("guard-check", "--format", "json", script, status=1)),
        ("guard-check --format sarif FILE MISSING", sarif),
        ("guard-check --batch -", batch(_RISKY)),
        ("guard-check --batch -", batch(_DESTRUCTIVE)),
        ("ringfence-hook --where", printed("ringfence-hook", "--where")),
    ]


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

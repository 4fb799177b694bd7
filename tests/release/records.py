"""The stored records as another release might write them: with more keys, or with fewer."""

import json

STATE = ".local/state/ringfence"
# For each kind of record, the keys that it can do without, at any depth.
OPTIONAL = {
    f"{STATE}/checkpoints/projects/*/log/*.json": (
        "host session start_mark end_mark commit commits not_committed overwritten by mixed stamp"
        " restored carried steps repositories questions reverts unforeseen remade is_told"
    ),
    f"{STATE}/checkpoints/projects/*/*.json": "stamp",
    f"{STATE}/checkpoints/prompts/*.json": "mark",
    f"{STATE}/checkpoints/tasks/*/task.json": "host_files tracking owner",
    f"{STATE}/checkpoints/tasks/*/call-*.json": (
        "may_linger detaches job is_carried supervisor scopes keep skip yes_covers is_loose"
    ),
    f"{STATE}/checkpoints/tasks/*/result-*.json": "by mixed unforeseen remade repositories is_told",
    f"{STATE}/checkpoints/tasks/*/entry.json": "",
    f"{STATE}/checkpoints/tasks/*/nested.json": "",
    f"{STATE}/checkpoints/tasks/*/settled.json": "",
    f"{STATE}/checkpoints/tasks/*/asked-*.json": "reasons ran",
    f"{STATE}/checkpoints/repositories/*/current.json": "",
    f"{STATE}/checkpoints/repositories/*/snapshots/*.json": "",
    f"{STATE}/checkpoints/restores/*.json": "git",
    f"{STATE}/notices/*": "",
    f"{STATE}/events/*": "",
    f"{STATE}/jobs/*/*/job.json": "name shell timeout may_write waiter files tracking",
    f"{STATE}/jobs/*/*/exit.json": "timed_out lost",
    f"{STATE}/jobs/*/*/p*.json": "",
    f"{STATE}/jobs/*/mail.json": "told reminders silent",
    f"{STATE}/grants/*": "session",
    f"{STATE}/refusals/*": "process ended",
    f"{STATE}/sessions/*": "problems",
    f"{STATE}/processes/*": "transcript_path scratchpad_dir",
    f"{STATE}/heartbeats/*": "",
    f"{STATE}/installs/*": "made blank empty",
    f"{STATE}/roadmap/*/*": "description",
    ".config/ringfence/trusted/*": "",
    ".pi/roadmap/**/*.roadmap.json": (
        "id eid status created updated tags ringfence revision checkpoint nextEid description priority note"
        " dependsOn createdDate doingDate doneDate"
    ),
    ".pi/roadmap/doing.json": "taskTitle startedAt",
    "shop/.pi/roadmap/roadmap.json": "description",
}
OPTIONAL_IN_PARKS = ["schemaVersion", "branch", "createdAt", "head", "changedFiles", "jobs"]
# The keys of these objects are paths or ids.
_TABLES = ("changes", "files", "trees", "told", "empty", "carried", "repositories")
# These are such tables too, or come from a host, and have no record inside them.
_PLAIN = ("refs", "own_refs", "staged", "objects", "stamps", "witnesses", "counts", "answer")
_DEFAULTS = (None, False, "", [], {}, "agent", "bash")


def optional_in(path, home):
    return next(keys.split() for pattern, keys in OPTIONAL.items() if path in home.glob(pattern))


def alter(home):
    """Adds an unknown key to each object, and drops each optional key that has its default."""
    for pattern, optional in OPTIONAL.items():
        for path in home.glob(pattern):
            path.write_text(json.dumps(_altered(json.loads(path.read_text()), optional.split())))
    for path in home.glob("shop/.pi/park/*.md"):
        text = path.read_text(encoding="utf-8")
        path.write_text(text.replace("jobs: {}\n", "later: {keys: [1]}\n"), encoding="utf-8")


def without(value, key):
    if isinstance(value, dict):
        return {name: without(each, key) for name, each in value.items() if name != key}
    return [without(each, key) for each in value] if isinstance(value, list) else value


def _altered(value, optional, is_table=False):
    if isinstance(value, list):
        return [_altered(each, optional, is_table) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {
        key: each if key in _PLAIN else _altered(each, optional, key in _TABLES)
        for key, each in value.items()
        if not (key in optional and each in _DEFAULTS)
    }
    return kept if is_table else kept | {"later": {"keys": [1]}}

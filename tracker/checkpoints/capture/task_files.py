"""Knows where a session's open task, its calls and its last prompt are kept.

Every event looks here, so this module imports next to nothing.
"""

from __future__ import annotations

import os
from zlib import adler32, crc32

from tracker.base.storage import key_of, make_state_folder, read_record, state_folder, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Event, Session, ToolCall
    from tracker.secrets.known import Secrets

# This much of a prompt or a command is stored. A prompt has to fit on a command line, on every system.
MAX_TEXT = 20_000
# A prompt has the tree searched for new env files, but not at each turn of a quick conversation.
_SEARCH_AGAIN_SECONDS = 300


def task_folder(key: str) -> str:
    return state_folder("checkpoints", "tasks", key)


def task_keys() -> list[str]:
    """Returns the sorted keys of all unfinished tasks, which are the names of their folders.

    A task's key is its session's. While an earlier task of the session still has that, `.N` is added.
    """
    try:
        return sorted(os.listdir(state_folder("checkpoints", "tasks")))
    except OSError:
        return []


def session_key_in(task_key: str) -> str:
    """Returns the key of the session that a task belongs to, which is the task's key without any `.N`."""
    return task_key.partition(".")[0]


def task_keys_of(session: Session) -> list[str]:
    """Returns the keys of the session's unfinished tasks."""
    session_key = key_of(session.host, session.id)
    return [key for key in task_keys() if session_key_in(key) == session_key]


def name_of(call: ToolCall) -> str:
    """Returns the name of the call's record, which is the same before and after the call.

    It is a checksum of the host's id for the call. Gemini CLI gives calls no id, so there the content is
    used.
    """
    if call.job:
        return job_name(call.job)

    text = ascii(call.id or call.served_text() or (call.name, call.cwd, call.command, call.writes)).encode()
    return f"call-{crc32(text):08x}{adler32(text):08x}"


def job_name(job_id: str) -> str:
    """Returns the name of the record of the call that is this background job."""
    return f"call-job-{job_id}"


def is_watched(session: Session, call: ToolCall) -> bool:
    """Tells whether the call is open, which it is while one of the session's tasks has a record of it."""
    keys = task_keys_of(session)
    return any(os.path.exists(os.path.join(task_folder(key), f"{name_of(call)}.json")) for key in keys)


def storable(text: str, root: str, max_age: float = float("inf")) -> str:
    """Returns a prompt or a command without its secrets, which are masked before it is cut to its length."""
    from tracker.secrets.remembered import remembered_secrets

    return remembered_secrets(root, max_age).masked(text[: 2 * MAX_TEXT])[:MAX_TEXT]


def mask_prompt(key: str, secrets: Secrets) -> None:
    """Masks the secrets in the stored last prompt of the session with that key.

    It was masked before, but its task may since have put a key from the prompt into an env file.
    """
    path = state_folder("checkpoints", "prompts", f"{key}.json")
    record = read_record(path, prompt=str)
    if record and (prompt := secrets.masked(record["prompt"])) != record["prompt"]:
        write_record(path, record | {"prompt": prompt}, durable=False)


def keep_prompt(session: Session, event: Event) -> None:
    """Stores the event's prompt, with its secrets masked, as the session's last one.

    A prompt that joins the running turn is added to the earlier text, and an empty one leaves that text. The
    record stays after its task, for work that goes on with no new prompt.
    """
    from tracker.base.processes import own_host

    key = key_of(session.host, session.id)
    earlier_text, earlier_mark = last_prompt(key)
    prompt = storable(event.prompt, session.root, _SEARCH_AGAIN_SECONDS)
    parts = (earlier_text, prompt) if event.joins or not prompt else (prompt,)
    text = "\n\n".join(dict.fromkeys(filter(None, parts)))
    mark = earlier_mark if event.joins and earlier_mark else event.mark
    # The host's process is noted here, so that the task's first call need not spend time on finding it.
    record = {"prompt": text[:MAX_TEXT], "mark": mark, "owner": own_host()}
    path = os.path.join(make_state_folder("checkpoints", "prompts"), f"{key}.json")
    write_record(path, record, durable=False)


def has_prompt(session: Session) -> bool:
    return os.path.exists(state_folder("checkpoints", "prompts", f"{key_of(session.host, session.id)}.json"))


def last_prompt(key: str) -> tuple[str, str]:
    """Returns the session's last prompt, and the host's mark for where it stands in the conversation.

    Both are empty if no prompt is stored under that session key.
    """
    path = state_folder("checkpoints", "prompts", f"{key}.json")
    record = read_record(path, {"mark": ""}, prompt=str, mark=str)
    return (record["prompt"], record["mark"]) if record else ("", "")


def owner_of(key: str) -> list[float]:
    """Returns the identity of the host's process, as noted at the session's last prompt, or else as found
    now.
    """
    record = read_record(state_folder("checkpoints", "prompts", f"{key}.json"), owner=list)
    if record:
        return list(record["owner"])
    from tracker.base.processes import own_host

    return own_host()

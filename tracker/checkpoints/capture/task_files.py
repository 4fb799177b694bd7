"""Where a session's open task, its calls and its last prompt are kept.

Every event looks here, so it imports next to nothing.
"""

from __future__ import annotations

import os

from tracker.base.storage import key_of, make_state_folder, read_record, state_folder, write_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tracker.base.events import Event, Session, ToolCall

# Of a prompt or a command. A prompt has to fit on a command line, on every system.
MAX_TEXT = 20_000


def task_folder(key: str) -> str:
    return state_folder("checkpoints", "tasks", key)


def has_task(session: Session) -> bool:
    return os.path.isdir(task_folder(key_of(session.host, session.id)))


def name_of(call: ToolCall) -> str:
    """The same before and after the call. Gemini CLI gives calls no id, so there it is their content."""
    if call.job:
        return job_name(call.job)
    from zlib import adler32, crc32

    text = ascii(call.id or (call.name, call.cwd, call.command, call.writes)).encode()
    return f"call-{crc32(text):08x}{adler32(text):08x}"


def job_name(job_id: str) -> str:
    return f"call-job-{job_id}"


def is_watched(session: Session, call: ToolCall) -> bool:
    if not has_task(session):
        return False
    return os.path.exists(
        os.path.join(task_folder(key_of(session.host, session.id)), f"{name_of(call)}.json")
    )


def keep_prompt(session: Session, event: Event) -> None:
    """It stays after its task, for work that goes on with no new prompt."""
    key = key_of(session.host, session.id)
    earlier, mark = last_prompt(key)
    parts = (earlier, event.prompt) if event.joins or not event.prompt else (event.prompt,)
    text = "\n\n".join(dict.fromkeys(filter(None, parts)))
    record = {"prompt": text[:MAX_TEXT], "mark": (event.joins and mark) or event.mark}
    path = os.path.join(make_state_folder("checkpoints", "prompts"), f"{key}.json")
    write_record(path, record, durable=False)


def has_prompt(session: Session) -> bool:
    return os.path.exists(state_folder("checkpoints", "prompts", f"{key_of(session.host, session.id)}.json"))


def last_prompt(key: str) -> tuple[str, str]:
    """Its text, and the host's mark for where it stands in the conversation."""
    path = state_folder("checkpoints", "prompts", f"{key}.json")
    record = read_record(path, {"mark": ""}, prompt=str, mark=str)
    return (record["prompt"], record["mark"]) if record else ("", "")

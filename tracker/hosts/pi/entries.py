"""Turns the entries of a pi session into the records that restate works on."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from datetime import datetime

from tracker.hosts.payloads import optional
from tracker.hosts.pi.calls import READING_TOOLS, SCRIPT_TOOL, SHELL_TOOLS, SPAWN_TOOL
from tracker.hosts.pi.channel import Message
from tracker.restate.records import ConversationRecord, RecordedCall, RecordKind

_KIND_OF_ROLE = {
    "user": RecordKind.PROMPT,
    "assistant": RecordKind.MESSAGE,
    "toolResult": RecordKind.MESSAGE,
    "bashExecution": RecordKind.USER_COMMAND,
}
_KIND_OF_TYPE = {"custom_message": RecordKind.MESSAGE, "branch_summary": RecordKind.SUMMARY}


def records_of(
    entries: list[Message], prefix: str, reading: Collection[str] = ()
) -> list[ConversationRecord]:
    """Returns a record for each entry of one branch of a pi session. Both are oldest first.

    `prefix` is pi's `shellCommandPrefix`. `reading` names those of our own tools that change nothing.
    """
    edits = (entry for entry in entries if entry.get("type") == "context_edit")
    is_omitted = {edit.get("targetId"): edit.get("replacement") is None for edit in edits}
    records = []
    results: dict[str, Message] = {}
    # This goes backwards, so that a call meets the result that follows it. Some providers use an id again.
    for entry in reversed(entries):
        message = entry.get("message") or {}
        if message.get("role") == "toolResult":
            results[optional(message, "toolCallId")] = message
        blocks = _blocks(message)
        texts = (optional(block, "text") for block in blocks if block.get("type") == "text")
        record = ConversationRecord(
            entry["id"],
            _kind(entry, message),
            time=_time(entry),
            text=optional(entry, "typed") or "\n".join(texts),
            images=sum(block.get("type") == "image" for block in blocks),
            calls=tuple(_calls(message, results, prefix, reading)),
            omitted=is_omitted.get(entry["id"], False),
            summarised=entry.get("summarised") is True,
        )
        records.append(record)
    return records[::-1]


def _kind(entry: Message, message: Message) -> RecordKind:
    """Returns what a session's entry is to restate: a prompt, a message, a summary, or mere bookkeeping."""
    # Our standing context is given once, so it has to outlast the turn that it came with.
    if message.get("excludeFromContext") or entry.get("standing"):
        return RecordKind.BOOKKEEPING
    if entry.get("typed"):
        return RecordKind.PROMPT
    kind = _KIND_OF_ROLE.get(optional(message, "role")) or _KIND_OF_TYPE.get(optional(entry, "type"))
    return kind or RecordKind.BOOKKEEPING


def _time(entry: Message) -> float:
    """Returns the entry's time in seconds since the epoch, or 0 if it has none."""
    try:
        return datetime.fromisoformat(optional(entry, "timestamp")).timestamp()
    except ValueError:
        return 0


def _blocks(message: Message) -> list[Message]:
    """Returns a message's content as a list of blocks, also where it is plain text."""
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _calls(
    message: Message, results: dict[str, Message], prefix: str, reading: Collection[str]
) -> Iterator[RecordedCall]:
    """Yields the tool calls in a message of the model, each followed by the calls that its script has made.

    `results` has the tools' results by the calls' ids. Those that are used are taken out of it.
    """
    for block in _blocks(message):
        if block.get("type") != "toolCall":
            continue
        result = results.pop(optional(block, "id"), None)
        # pi runs no call of a reply that broke off.
        if result is None and message.get("stopReason") in ("aborted", "error"):
            continue
        nested = (result or {}).get("nestedCalls") or {"calls": [], "complete": result is not None}
        yield _call(block, prefix, reading, is_recorded=nested.get("complete") is True)
        yield from (_call(inner, prefix, reading, is_recorded=True) for inner in nested.get("calls", ()))


def _call(block: Message, prefix: str, reading: Collection[str], *, is_recorded: bool) -> RecordedCall:
    """Returns a tool call as restate needs it: with its shell command, or with whether it is harmless.

    A script changes files only through other tools, so it is harmless if all those `is_recorded`.
    """
    name, arguments = optional(block, "name"), block.get("arguments")
    arguments = arguments if isinstance(arguments, dict) else {}
    command = arguments.get("command")
    shell = _shell_of(arguments) if name == SPAWN_TOOL else name
    if shell in SHELL_TOOLS and isinstance(command, str):
        return RecordedCall(
            name, f"{prefix}\n{command}" if prefix and shell == "bash" else command, shell=shell
        )
    return RecordedCall(
        name, harmless=name in (*READING_TOOLS, *reading) or (name == SCRIPT_TOOL and is_recorded)
    )


def _shell_of(arguments: Message) -> str:
    """Returns the shell that a call of `it_spawn` names, or else this system's usual one."""
    shell = arguments.get("shell") or "auto"
    if shell != "auto":
        return str(shell)
    return "powershell" if os.name == "nt" else "bash"

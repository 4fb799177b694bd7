"""Makes up ids for calls whose events have none, so that they can be found again in a transcript."""

from __future__ import annotations

from zlib import adler32, crc32

from tracker.hosts.transcript_fields import text_at

# A file's text is left out, since the user may edit it in the host's dialog.
_TELLING_ARGUMENTS = ("command", "dir_path", "file_path")


def id_from_content(tool: str, arguments: object) -> str:
    """Returns an id for a tool's call, made from a checksum of its command, path or arguments.

    The id is the same before the call, after it, and for any repeat of it.
    """
    telling = [text_at(arguments, key) for key in _TELLING_ARGUMENTS]
    if not any(telling):
        # An MCP tool's arguments may have any names.
        import json

        telling = [json.dumps(arguments or {}, sort_keys=True)]
    content = ascii(telling).encode()
    return f"{tool}-{crc32(content):08x}{adler32(content):08x}"

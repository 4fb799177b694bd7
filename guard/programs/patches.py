"""The patch format of Codex's `apply_patch`."""

from __future__ import annotations

from guard.analysis.values import UNKNOWN, as_typed, has_anything

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.programs.options import Arguments

_HEADERS = ("*** Add File", "*** Update File", "*** Delete File", "*** Move to")


def apply_patch(call: Call, _: Arguments) -> None:
    for patch in call.args[:1] or call.stdin.texts:
        updated = ""
        for line in patch.split("\n"):
            header, _colon, path = as_typed(line.strip()).partition(": ")
            if header == "*** Delete File":
                call.delete(path)
            elif header in _HEADERS:
                call.write(path)
                if header == "*** Move to":
                    call.delete(updated, moved=True)
                updated = path
        if has_anything(patch.strip()[:1]):
            call.write(UNKNOWN)

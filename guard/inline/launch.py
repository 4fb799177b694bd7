"""Hands code, from the command line or from a file, to its language."""

from __future__ import annotations

from guard.analysis.origins import FileText, nested_source
from guard.analysis.streams import INHERITED_TEXT
from guard.analysis.values import ANYTHING, INHERITED
from guard.inline.objects import is_download
from guard.inline.process import Process
from guard.lookup import function_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.analysis.streams import Stream


def run_code(call: Call, language: str, code: str, argv: list[str], stdin: Stream | None = None) -> None:
    """`language` is a module of this package. Only that one is imported."""
    origin, before = call.origin, call.state
    with call.analysis.following(code):
        _run(call, language, code, argv, stdin or call.stdin)
    call.origin, call.state = origin, before.with_files_of(call.state)


def _run(call: Call, language: str, code: str, argv: list[str], stdin: Stream) -> None:
    analysis, span = call.analysis, call.origin.span_of(code)
    if isinstance(code, FileText) or (Process, code, span) not in analysis.memo:
        analysis.memo[Process, code, span] = nested_source(code, span)
    analysis.admit(code)
    analysis.spend(10 + len(code) // 1000)
    process = Process(call, analysis.memo[Process, code, span], argv, stdin)
    if is_download(code):
        process.report_download()
    elif code.strip() in ANYTHING:
        process.mark_opaque()
    else:
        function_in("guard.inline", f"{language}.run")(process)
        process.finish()


def run_file(call: Call, language: str, argv: list[str]) -> None:
    """Runs `argv[0]`, which the command has written, or which is `-` for the standard input."""
    text = call.read(argv[0])
    for code in text.texts if text.exact else ("\n".join(text.texts),):
        # What was in the file before the command appended to it is not known.
        if code.startswith(INHERITED):
            call.mark_opaque()
        run_code(
            call, language, code.removeprefix(INHERITED), argv, INHERITED_TEXT if text is call.stdin else None
        )

"""The command lines of Python, Perl and Ruby."""

from __future__ import annotations

from guard.programs.options import ATTACHED, VALUE, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import Call
    from guard.programs.options import Arguments


def python(call: Call, _: Arguments) -> None:
    call.mark_opaque()
    if "-m" in call.args[:3]:
        call.run(call.args[call.args.index("-m") + 1 :])


def perl(call: Call, _: Arguments) -> None:
    call.mark_opaque()
    kinds = dict.fromkeys(("-i", "-M", "-m", "-F", "-x", "-C"), ATTACHED) | dict.fromkeys(
        ("-e", "-E", "-I"), VALUE
    )
    arguments = parse_arguments(call.args, kinds, "exact", 0)
    if arguments.has("-i"):
        for file in arguments.operands[not arguments.has("-e", "-E") :]:
            call.write(file, follow=False)

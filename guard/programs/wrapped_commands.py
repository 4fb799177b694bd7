"""Judges a known command that the arguments of an unknown program spell, as in `retry git push --force`.

Whether the program runs that command is a guess. So it stays opaque, and of all that the command would do,
only what may need a question is reported.
"""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.call import ProgramCall
from guard.analysis.changes import PredictedChange
from guard.analysis.remote_files import is_tree_delete
from guard.analysis.site import Site
from guard.analysis.values import ANYTHING
from guard.programs.models import model_of
from guard.programs.places import note_loader
from guard.protection import protection_of

# These programs' names are also the usual names of subcommands, stages and profiles: `mytool service start`.
_ORDINARY_WORDS = frozenset(
    """build cap cat changeset chmod chown code compress console convert copy coverage cp cursor date defaults
    dep diff ed env expand file find head http id identify info install ip join json kill link ln ls mail
    mkdir mv net patch pkg profile ps reg rename rm rmdir sc script security service sort split stat sum sync
    tail test time touch trace trash tree true truncate unlink watch zip""".split()
)
# After an option, such a name is that option's value: `highlight --syntax bash install.sh`.
_LANGUAGES = frozenset("sh bash zsh fish pwsh powershell python python3 node perl ruby php awk make".split())
_MAX_GUESSES = 4
# How sure it is that the words are a command: they follow `--`, or start with a telling name, or neither.
_SURE, _LIKELY, _POSSIBLE = "sure", "likely", "possible"


def judge_wrapped_command(call: ProgramCall, starts: list[int]) -> None:
    """Guesses which arguments of an unknown program are a command that it runs, and judges that command.

    `starts` has the index of each argument that names a program with a model.
    """
    after_dashes = [start for start in starts if start > 0 and call.args[start - 1] == "--"]
    if after_dashes:
        _try_out(call, call.args[after_dashes[0] :], _SURE)
        return
    for start in starts[:_MAX_GUESSES]:
        argv = call.args[start:]
        # One word alone is more often a name, as in `plugins add vercel`.
        if len(argv) < 2 or _is_value_of_an_option(call.args, start):
            continue
        if argv[0] not in _ORDINARY_WORDS:
            _try_out(call, argv, _LIKELY)
            return
        _try_out(call, argv, _POSSIBLE)


def _is_value_of_an_option(args: list[str], index: int) -> bool:
    """Tells whether the argument at `index` is a language's name after an option, as in `--syntax bash`."""
    before = args[index - 1] if index else ""
    return args[index] in _LANGUAGES and before.startswith("-") and "=" not in before


def _try_out(call: ProgramCall, argv: list[str], certainty: str) -> None:
    """Follows a guessed command apart from the rest, and keeps only the changes that may need a question."""
    analysis = call.analysis
    model = model_of(analysis, argv[0].rpartition("/")[2])
    if model is None or model["only_reads"]:
        return
    state = call.state
    saved = analysis.set_aside("outward")
    if certainty == _POSSIBLE:
        analysis.outward = {}
    try:
        note_loader(call, call.name, [])
        call.run(argv)
        guessed_changes = analysis.changes
    finally:
        call.state = state
        analysis.put_back(saved)
    for key, change in guessed_changes.items():
        if _may_need_a_question(analysis.site, change, certainty):
            analysis.changes.setdefault(key, change)


def _may_need_a_question(site: Site, change: PredictedChange, certainty: str) -> bool:
    """Tells whether a change by a guessed command is worth reporting, given how certain the guess is.

    A change to an ordinary file in the project never is.
    """
    if change.action in (changes.UNREADABLE, changes.READ, changes.PASS):
        return False
    if change.action == changes.SYSTEM and " " not in change.program:
        # No subcommand bears the name out, and `format` or `hostname` would ask whatever follows it.
        return certainty == _SURE
    if change.reason or change.path is None:
        return certainty != _POSSIBLE
    if change.path.startswith(ANYTHING):
        # `mytool rm "$id"` names no file, but `retry rm -rf "$folder"` does.
        return certainty != _POSSIBLE or is_tree_delete(change)
    is_inside = site.paths.is_within(change.path, site.root)
    return not is_inside or protection_of(site, change, change.path) is not None

"""`--patch`: asks about each hunk of a plan, as `git restore -p` does."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from guard.cli.console import complain, is_terminal, say, say_bytes
from guard.display import printable
from tracker.base.files import ABSENT, FOLDER
from tracker.base.paths import shown
from tracker.checkpoints import ChosenShare, FileChange, Plan, Portion, Portions, is_divisible, patches
from tracker.cli.checkpoints.hunk_sheets import HunkSheet
from tracker.cli.checkpoints.patch_output import mask_for_reader, print_readable

_SPOOLED_BYTES = 2**20
_HELP = {
    "y": "take this back",
    "n": "keep this",
    "q": "quit: keep this and all that follows, and carry out the choices so far",
    "a": "take this back, and all that follows in this file",
    "d": "keep this, and all that follows in this file",
    "s": "split this hunk into smaller ones",
    "?": "show this help",
}


class _PatchQuestion(NamedTuple):
    """A patch question asks whether to take back a file's hunk, its move, its mode, or all of it."""

    # These words name it in the prompt.
    subject: str
    # Only a hunk has blocks.
    blocks: range = range(0)


_MOVE = _PatchQuestion("move")
_MODE = _PatchQuestion("mode change")


class HunkQuestions:
    """These are the questions on one plan. `q` and the end of input keep the answers that were given."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._portions = Portions(plan)
        self._mask = mask_for_reader(plan.project, self._portions.changes)
        self._has_quit = False

    def chosen_plan(self) -> Plan:
        """Asks about each file in turn, and returns the plan for what got a yes.

        After a `q`, the databases stay.
        """
        shares = {}
        for index, portion in enumerate(self._portions.all):
            if self._has_quit:
                break
            if share := self._share_of(portion):
                shares[index] = share
        if self._mask and self._mask.has_masked:
            complain("Note", "An agent runs this, so secrets are masked.")
        return self._portions.plan_for(shares, databases=not self._has_quit)

    def _share_of(self, portion: Portion) -> ChosenShare | None:
        """Shows one file's diff and asks about its parts.

        It returns those that go back, or None if all of it stays.
        """
        change = portion.change
        pieces = (
            patches.patch_of({portion.path: change}, self._plan.project.folder, self._mask) if change else ()
        )
        with SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            sheet = HunkSheet(pieces, spool)
            say("")
            for line in self._remarks_on(portion):
                say(printable(line))
            print_readable(sheet.header)
            questions = _questions_on(portion, sheet)
            taken = self._taken_among(questions, sheet)
        if not taken:
            return None
        if len(taken) == len(questions):
            return ChosenShare()
        blocks = frozenset(number for question in taken for number in question.blocks)
        return ChosenShare(blocks, mode=_MODE in taken, place=_MOVE in taken)

    def _remarks_on(self, portion: Portion) -> Iterable[str]:
        """Yields the lines on what the file's diff does not show: a move, a folder, a doubt or a conflict."""
        root, change = self._plan.project.root, portion.change
        name = shown(portion.path, root)
        if portion.old_path:
            yield f"{name} was moved from {shown(portion.old_path, root)}."
        elif change is None:
            yield f"{name} has changed. All of its files go back together."
        elif FOLDER in (change.before.kind, change.after.kind):
            yield f"The folder {name} was {_action_on_folder(change)}."
        if not self._plan.likely.isdisjoint((portion.path, *portion.members)):
            yield f"{name} is only likely the agent's, and may hold your own edits."
        if not self._plan.conflicts.isdisjoint(portion.members):
            yield f"{name} has changed again since, and some of that is in what follows."

    def _taken_among(self, questions: list[_PatchQuestion], sheet: HunkSheet) -> list[_PatchQuestion]:
        """Asks each question, and returns those that get a yes.

        A hunk that is split gives way to its blocks in `questions`.
        """
        taken: list[_PatchQuestion] = []
        index = 0
        if not any(question.blocks for question in questions):
            for hunk in sheet.hunks:
                print_readable(sheet.pieces_of(hunk))
        while index < len(questions):
            subject, blocks = questions[index]
            if blocks:
                print_readable(sheet.pieces_of(blocks))
            letters = [letter for letter in _HELP if letter != "s" or len(blocks) > 1]
            answer = _answer_to(f"({index + 1}/{len(questions)}) Discard {subject} from worktree", letters)
            if answer == "s":
                say(f"Split into {len(blocks)} hunks.")
                questions[index : index + 1] = [
                    _PatchQuestion(subject, range(block, block + 1)) for block in blocks
                ]
                continue
            if answer in "adq":
                self._has_quit = answer == "q"
                return taken + questions[index:] if answer == "a" else taken
            if answer == "y":
                taken.append(questions[index])
            index += 1
        return taken


def _questions_on(portion: Portion, sheet: HunkSheet) -> list[_PatchQuestion]:
    """Returns the questions on one file: one for its move, its mode and each hunk, or a single one if it has
    no parts.
    """
    change = portion.change
    if change and is_divisible(change) and sheet.hunks:
        questions = [_MOVE] if portion.old_path else []
        if change.before.mode != change.after.mode:
            questions.append(_MODE)
        return questions + [_PatchQuestion("this hunk", blocks) for blocks in sheet.hunks]
    if portion.old_path:
        return [_MOVE]
    if change and change.before == ABSENT:
        return [_PatchQuestion("addition")]
    if change and change.after == ABSENT:
        return [_PatchQuestion("deletion")]
    return [_MODE if change and _is_only_of_mode(change) else _PatchQuestion("this change")]


def _is_only_of_mode(change: FileChange) -> bool:
    before, after = change.before, change.after
    return (before.kind, before.copy) == (after.kind, after.copy) and before.mode != after.mode


def _action_on_folder(change: FileChange) -> str:
    """Returns what happened to the folder, in words that follow "was"."""
    if change.before.kind == change.after.kind:
        return "given another mode"
    return "created" if change.after.kind == FOLDER else "deleted"


def _answer_to(question: str, letters: list[str]) -> str:
    """Asks until the answer is one of the `letters`, and returns that. Any other answer prints help.

    As in git, only the first letter of a line counts. The end of input is a `q`.
    """
    while True:
        say_bytes(f"{question} [{','.join(letters)}]? ".encode())
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not is_terminal(sys.stdin):
            # Nothing has echoed a line end.
            say("")
        letter = line.strip()[:1].lower() if line else "q"
        if letter in letters and letter != "?":
            return letter
        if letter == "s":
            say("This cannot be split.")
        elif letter:
            say("\n".join(f"{offered} - {_HELP[offered]}" for offered in letters))

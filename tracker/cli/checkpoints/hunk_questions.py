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


class _Question(NamedTuple):
    # What the prompt calls it.
    subject: str
    # For a hunk, its blocks.
    blocks: range = range(0)


_MOVE = _Question("move")
_MODE = _Question("mode change")


class HunkQuestions:
    """These are the questions on one plan. `q` and the end of input keep the answers that were given."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._portions = Portions(plan)
        self._mask = mask_for_reader(plan.project, self._portions.changes)
        self._has_quit = False

    def chosen_plan(self) -> Plan:
        shares = {}
        for at, portion in enumerate(self._portions.all):
            if self._has_quit:
                break
            if share := self._share_of(portion):
                shares[at] = share
        if self._mask and self._mask.has_masked:
            complain("Note", "An agent runs this, so secrets are masked.")
        return self._portions.plan_for(shares, databases=not self._has_quit)

    def _share_of(self, portion: Portion) -> ChosenShare | None:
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
        """Yields what the diff does not show."""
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

    def _taken_among(self, questions: list[_Question], sheet: HunkSheet) -> list[_Question]:
        """Returns those that get a yes. A hunk that is split gives way to its blocks in `questions`."""
        taken: list[_Question] = []
        at = 0
        if not any(question.blocks for question in questions):
            for hunk in sheet.hunks:
                print_readable(sheet.pieces_of(hunk))
        while at < len(questions):
            subject, blocks = questions[at]
            if blocks:
                print_readable(sheet.pieces_of(blocks))
            letters = [letter for letter in _HELP if letter != "s" or len(blocks) > 1]
            answer = _answer_to(f"({at + 1}/{len(questions)}) Discard {subject} from worktree", letters)
            if answer == "s":
                say(f"Split into {len(blocks)} hunks.")
                questions[at : at + 1] = [_Question(subject, range(each, each + 1)) for each in blocks]
                continue
            if answer in "adq":
                self._has_quit = answer == "q"
                return taken + questions[at:] if answer == "a" else taken
            if answer == "y":
                taken.append(questions[at])
            at += 1
        return taken


def _questions_on(portion: Portion, sheet: HunkSheet) -> list[_Question]:
    change = portion.change
    if change and is_divisible(change) and sheet.hunks:
        questions = [_MOVE] if portion.old_path else []
        if change.before.mode != change.after.mode:
            questions.append(_MODE)
        return questions + [_Question("this hunk", blocks) for blocks in sheet.hunks]
    if portion.old_path:
        return [_MOVE]
    if change and change.before == ABSENT:
        return [_Question("addition")]
    if change and change.after == ABSENT:
        return [_Question("deletion")]
    return [_MODE if change and _is_only_of_mode(change) else _Question("this change")]


def _is_only_of_mode(change: FileChange) -> bool:
    before, after = change.before, change.after
    return (before.kind, before.copy) == (after.kind, after.copy) and before.mode != after.mode


def _action_on_folder(change: FileChange) -> str:
    if change.before.kind == change.after.kind:
        return "given another mode"
    return "created" if change.after.kind == FOLDER else "deleted"


def _answer_to(question: str, letters: list[str]) -> str:
    """As in git, only the first letter of a line counts. The end of input is a `q`."""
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
            say("\n".join(f"{each} - {_HELP[each]}" for each in letters))

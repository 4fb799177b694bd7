"""The text behind `?`. Its first screen at 80 by 24 is enough to take back a hunk."""

from __future__ import annotations

from rich.text import Text

_KEY_WIDTH = 14
_SECTIONS = {
    "To take something back": (
        ("1. j k, ↓ ↑", "Pick a task in the tree. Its diff is on the right."),
        ("2. enter", "Go into the diff, where j and k move from hunk to hunk."),
        ("3. space", "Mark the hunk. In the tree: the task, step or file."),
        ("4. t", "See the plan for all that is marked, and say y or n."),
    ),
    "Signs": (
        ("!", "Needs attention, as a push or a lost file. These come first."),
        ("x  ~  u", "Marked: all of it, or a part. Taken back in this review."),
        ("yours?", "You, and not the agent, may have made this change."),
        ("A M D R", "A file that was added, modified, deleted or renamed."),
    ),
    "Moving": (
        ("l h, → ←", "Unfold and fold: tasks have steps, and steps have files."),
        ("tab, esc", "Switch between tree and diff. Go back to the tree."),
        ("/  n  N", "Search, and go to the next or the previous match."),
        ("", "In the tree: prompts, commands, paths, or else changed lines."),
        ("e", "Show earlier work: a day, a week, all, and what is new again."),
        ("g  G", "Go to the start or the end. Also home and end."),
        ("pgdn pgup", "Move by a page, as ctrl+f ctrl+b do. By half: ctrl+d ctrl+u."),
        ("]  [", "Go to the next or the previous project, or file in the diff."),
        ("J  K", "Scroll the diff by one line."),
        ("+", "Give the whole width to this side, or share it again."),
    ),
    "Marking": (
        ("s", "Split the hunk into its runs of changed lines, or join it."),
        ("c", "Clear all marks."),
        ("z", "Undo the last taking back."),
    ),
    "Leaving": (
        ("q", "Quit. The tasks that were on the screen count as reviewed."),
        ("R", "Quit, and count all tasks as reviewed."),
        ("Q, ctrl+c", "Quit, and count none as reviewed."),
    ),
    "Mouse": (
        ("click", "Move the cursor. At the left edge: mark. On ▸: unfold."),
        ("wheel", "Scroll. A click on a key at the bottom presses it."),
    ),
}


def help_lines() -> list[Text]:
    lines = []
    for title, keys in _SECTIONS.items():
        lines.append(Text(title, "bold underline"))
        for key, meaning in keys:
            lines.append(Text.assemble((f"{key:<{_KEY_WIDTH}}", "bold"), meaning))
        lines.append(Text())
    return lines[:-1]

"""Answers the diff and undo commands that the user types in an agent's chat. The model has no part."""

DIFF = "ringfence-diff"
UNDO = "ringfence-undo"
DIFF_PURPOSE = "Show what the agent changed, line by line"
UNDO_PURPOSE = "Take back a task, one of its steps, or some of its files"
DIFF_ARGUMENTS = "[N | N.M | A..B] [PATH...] [--stat]"
UNDO_ARGUMENTS = "[N | N.M] [PATH...] [--all] [--merge | --no-merge] [--git] [--partial] [--diff] [--dry-run]"

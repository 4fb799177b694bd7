"""Writes what a task leaves in the project itself: a commit, `TODO.md` and the README's file tree."""

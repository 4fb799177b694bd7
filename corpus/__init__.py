"""The project's own cases, and the scorer for labelled commands. Not in the wheel."""

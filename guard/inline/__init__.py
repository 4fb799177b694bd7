"""Code in other languages that a command hands to an interpreter: `python -c`, `node -e`, a here-document.

Each language has a module with `run(process)`. Python is interpreted (`python`); the others are only
tokenised (`scanner`) and skimmed for calls (`skimmer`). All of them compute with `objects` and `places`, and
act through a `Process`, which turns what they do into changes of the `ProgramCall`.
"""

"""This package follows code that a command hands to an interpreter, as with `python -c` or `node -e`.

Each language has a module with `run(process)`. Python is interpreted (`python`). The others are only
tokenised (`scanner`) and skimmed for calls (`skimmer`). All of them compute with `objects` and `places`, and
act through an `InlineProcess`, which turns what they do into changes of the `ProgramCall`. Nothing is ever
run.
"""

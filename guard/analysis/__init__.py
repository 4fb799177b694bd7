"""This package holds what the interpreters of all languages share.

An interpreter walks a syntax tree as the shell would, but with sets of possible values (`values`) in place
of values, and without running anything. Its `ShellState` holds the working folders, variables, functions,
output, and the files that the command has made so far. States are never changed in place: branches start
from the same one and are joined afterwards, and a loop runs until its state stops growing.

Whatever runs is a `ProgramCall`. It resolves paths against the state and the `Site`, and records
`PredictedChange`s in the `Analysis`. No program or language is known here: `guard.checking` passes in the
`Runners` that follow them. Nor is any verdict; `guard.judge` gives those.
"""

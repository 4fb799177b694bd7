- id: guard-check
  name: guard-check
  description: Reports what shell scripts would change outside the repository, or could not undo.
  entry: guard-check
  language: python
  types: [shell]
  # pre-commit counts these as shell scripts, but their syntax is not that of bash.
  exclude_types: [bats, csh, tcsh]

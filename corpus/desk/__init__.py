"""A simulated desk, where agents, a user, a colleague and a server write into one project.

The simulator makes every change itself, so it knows who wrote each line. Ringfence sees only what it would
see at a real desk: a host's events, the files, git, the transcripts and the editor's history. Tasks are then
undone, and the outcome is held against what really happened. docs/testing.md has the rules.

    contents, ledger      what the files hold, and the true record of who changed them
    world                 the scratch home and its work tree
    host, editor, pulls   Claude Code, VS Code and git, as Ringfence meets them
    commands              what an agent's calls do
    agents, neighbours    what each party does next
    stories               the mix for a seed, and the order in which the actors move
    product               Ringfence's hook and command line
    faults, oracle        the promises, and the rules for one undo
    undoing               the user who undoes and restores
    runs                  one whole run for a seed
"""

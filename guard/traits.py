"""Lists the traits that a program's model can declare: facts about how it works that no effect tells.

No verdict depends on them. Checkpoints read them from `Effect.traits` and `Report.traits`.
"""

# It may put other versions of files in the work tree. Whatever changes a repository is taken to, unless it
# has one of the next two traits.
MOVES_FILES = "moves-files"
# It changes only references, the index or the repository's settings, and the paths that its effects name.
ONLY_REFS = "only-refs"
# It may make new edits to files that its effects do not name, as a patch or a commit hook does.
EDITS_FILES = "edits-files"

# The files that it puts in the work tree are left staged.
STAGES_RESULT = "stages-result"
# It stages what is already in the work tree.
ADDS = "adds"
# It moves uncommitted work into the stash, or back out.
STASHES = "stashes"
# It can overwrite single files with committed versions, while HEAD stays where it is.
CHECKS_OUT_PATHS = "checks-out-paths"
# It may refuse to start while a tracked file has uncommitted changes.
NEEDS_CLEAN_TREE = "needs-clean-tree"
# It deletes files that git does not track.
REMOVES_UNTRACKED = "removes-untracked"
# The history that it discards is in local branches, tags, stashes or work trees, which can be put back.
REVERSIBLE = "reversible"
# The history that it discards is in a reflog, or in commits that no reference leads to.
FORGETS = "forgets"
# It updates the remote-tracking branches from a remote, and leaves the work tree alone.
FETCHES = "fetches"
# It updates a remote.
PUSHES = "pushes"

# It makes up the names of the files that it writes, so a `*` in its effects is no glob of files that exist.
MAKES_UP_NAMES = "makes-up-names"
# It makes new migration files, under the names that frameworks give those.
WRITES_MIGRATIONS = "writes-migrations"
# It hands its work to a daemon, which is not among the command's own processes.
DELEGATES = "delegates"

ALL = (
    MOVES_FILES,
    ONLY_REFS,
    EDITS_FILES,
    STAGES_RESULT,
    ADDS,
    STASHES,
    CHECKS_OUT_PATHS,
    NEEDS_CLEAN_TREE,
    REMOVES_UNTRACKED,
    REVERSIBLE,
    FORGETS,
    FETCHES,
    PUSHES,
    MAKES_UP_NAMES,
    WRITES_MIGRATIONS,
    DELEGATES,
)


def on_repository(declared: frozenset[str]) -> frozenset[str]:
    """Returns the traits of a change to a repository, given those that the program's model declares."""
    if ONLY_REFS in declared or EDITS_FILES in declared:
        return declared
    return declared | {MOVES_FILES}

"""Lists the rules: what each is about, its default verdict, and what to do when it fires."""

from __future__ import annotations


class Rule:
    """A rule is one reason for a question or a warning, with the texts that explain it.

    `default` is a verdict, or None for a rule that follows the `externalWrite` setting.
    """

    __slots__ = ("default", "summary", "remedy")

    def __init__(self, default: str | None, summary: str, remedy: str) -> None:
        self.default = default
        self.summary = summary
        self.remedy = remedy


RULES = {
    "external-write": Rule(
        None,
        "A path outside the project is created, changed, moved or deleted.",
        "Use a path in the project or one made by mktemp, or add the folder to allowWrite.",
    ),
    "unresolved-write": Rule(
        None,
        "Something is written, and the command does not tell where.",
        "Spell out the path, or start it with a known folder, as in ./build/$name.",
    ),
    "hidden-code": Rule(
        None,
        "A shell or an interpreter runs text that is not in the command.",
        "Save the code to a file in the project, read it, and then run that file.",
    ),
    "system-write": Rule(
        None,
        "Software or settings of the whole machine or user account change.",
        "Make the change in the project, or leave this step to the user.",
    ),
    "git-history": Rule(
        "ask",
        "Git rewrites history or discards work.",
        "Keep the work with a new commit, git revert or git stash, or leave this step to the user.",
    ),
    "protected-path": Rule(
        "ask",
        "Git's own files, the project as a whole, or the guard's own settings change.",
        "Use git's commands for its files, name only what should go, and leave settings to the user.",
    ),
    "unsaved-change": Rule(
        "ask",
        "Content that is not in git, and that a checkpoint could not save, is deleted or overwritten.",
        "Leave that file alone or move it aside, or leave this step to the user.",
    ),
    "data-loss": Rule(
        "ask",
        "Data that is no file of this machine is destroyed: a database, a volume, a cloud resource.",
        "A checkpoint can bring back only a local database that it has saved. Take a backup or a preview"
        " first, or leave this to the user.",
    ),
    "irreversible": Rule(
        "ask",
        "Others see the change at once, and no undo recalls it: a release, a deploy, mail, a payment.",
        "Nothing can recall it. Use a preview or a dry run, or leave this step to the user.",
    ),
    "foreign-process": Rule(
        "ask",
        "The agent's host is killed, or a process that is neither this session's nor the project's.",
        "Stop only what you have started, by its process id, or leave this step to the user.",
    ),
    "secret-leak": Rule(
        "ask",
        "A secret file, or a value from one, is sent or pushed to another machine.",
        "A secret that has left cannot be recalled. Leave it out, or leave this step to the user.",
    ),
    "unparsed": Rule(
        "ask",
        "The command could not be analysed.",
        "Correct the syntax, or split the command into smaller ones.",
    ),
    "external-repo": Rule(
        "warn",
        "A git repository is made outside the project.",
        "Nothing tracks that repository. Put it in the project or in a folder made by mktemp.",
    ),
    "payload-path": Rule(
        "warn",
        "Inline code seems only to read a path outside the project, or hands one to other code.",
        "Nothing needs doing if the code only reads.",
    ),
    "opaque": Rule(
        "allow",
        "A program runs that cannot be seen into.",
        "Describe the program in the programs setting, or leave this step to the user.",
    ),
}

# A finding of these rules has a `target` in place of a path, and the user can allow that target alone.
RULES_WITH_TARGETS = ("data-loss", "irreversible", "foreign-process", "secret-leak")

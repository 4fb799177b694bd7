"""This module has the types of the answer to a check."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from guard.databases.uses import DatabaseUse
    from guard.lease import Lease

VERDICTS = ("allow", "warn", "ask", "block")
_PRIVATE = ("databases", "advice")


def strictest(*verdicts: str) -> str:
    return max(verdicts, key=VERDICTS.index, default="allow")


class _Record:
    """A record is compared, shown and turned into a dict by the fields in its `__slots__`, but for private
    ones.
    """

    __slots__: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Returns the record as plain data, ready for `json.dumps`."""
        return {name: getattr(self, name) for name in self.__slots__ if name not in _PRIVATE}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Record) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        fields = ", ".join(
            f"{name}={getattr(self, name)!r}" for name in self.__slots__ if name not in _PRIVATE
        )
        return f"{type(self).__name__}({fields})"


class Effect(_Record):
    """An effect is one thing that a command may change.

    `scope` is `inside`, `outside` or `unknown`. In `path`, `*` stands for a part that is not known, and
    None for a place that is not. `freed_by` says why a change outside needs no question. A move, an
    append and a touch each `keeps_content`. What `destroy`, `irreversible`, `kill` and `leak` hit is no path
    but a `target`, such as a database. The `target` of `history` is the folder that git runs in, if that is
    known. `traits` are those of the program, from `guard.traits`.
    """

    __slots__ = (
        "action",
        "path",
        "scope",
        "recursive",
        "program",
        "freed_by",
        "line",
        "column",
        "keeps_content",
        "target",
        "traits",
        "lease",
    )

    def __init__(
        self,
        action: str,
        path: str | None,
        scope: str,
        recursive: bool,
        program: str,
        freed_by: str | None,
        position: tuple[int, int],
        keeps_content: bool = False,
        target: str | None = None,
        traits: frozenset[str] = frozenset(),
    ) -> None:
        self.action = action
        self.path = path
        self.scope = scope
        self.recursive = recursive
        self.program = program
        self.freed_by = freed_by
        self.line, self.column = position
        self.keeps_content = keeps_content
        self.target = target
        self.traits = traits
        self.lease: Lease | None = None

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict() | {"traits": sorted(self.traits)}
        del fields["lease"]
        return fields


class Outward(_Record):
    """An outward act is something that a command does beyond this machine's files. No undo takes it back.

    `kind` is `push`, `request`, `database`, `database-file`, `service` or `system`. `target` is the remote,
    host, database or other thing as the command names it, with no secret in it. `folder` is where a push
    finds its repository. Either is empty if it is not known, and other kinds have no `folder`.
    """

    __slots__ = ("kind", "program", "target", "folder")

    def __init__(self, kind: str, program: str, target: str = "", folder: str = "") -> None:
        self.kind = kind
        self.program = program
        self.target = target
        self.folder = folder

    def __hash__(self) -> int:
        return hash((self.kind, self.program, self.target, self.folder))


class ScriptLine(_Record):
    """This is a line of a file that the command runs, with its `code`.

    `file` is from the root, or absolute.
    """

    __slots__ = ("file", "line", "column", "code")

    def __init__(self, file: str, position: tuple[int, int], code: str) -> None:
        self.file = file
        self.line, self.column = position
        self.code = code


class Finding(_Record):
    """A finding is a rule that has fired. `setting` names the setting that gave the verdict.

    Its position is in the command, and the end is exclusive. If the command runs a file, `via` leads from
    there to the line that is to blame.
    """

    __slots__ = (
        "rule",
        "verdict",
        "path",
        "line",
        "column",
        "end_line",
        "end_column",
        "message",
        "remedy",
        "setting",
        "via",
        "target",
        "advice",
    )

    def __init__(
        self,
        rule: str,
        verdict: str,
        message: str,
        *,
        path: str | None = None,
        start: tuple[int, int] = (1, 1),
        end: tuple[int, int] = (1, 1),
        remedy: str = "",
        setting: str = "default",
        via: tuple[ScriptLine, ...] = (),
        advice: str = "",
        target: str | None = None,
    ) -> None:
        self.rule = rule
        self.verdict = verdict
        self.path = path
        self.line, self.column = start
        self.end_line, self.end_column = end
        self.message = message
        self.remedy = remedy
        self.setting = setting
        self.via = via
        # The sentence of the message that says what to do first, if it has one.
        self.advice = advice
        self.target = target

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"via": [place.to_dict() for place in self.via]}


class Report(_Record):
    """A report says what a command will change, and what the policy says to that.

    If it `detaches`, something that it starts may still run after it returns. Unparsed text may do anything.
    `traits` are those of all the programs that it runs on this machine, but for those that only read.
    What it does `outward` has no bearing on the verdict or on `read_only`. Nor have the `databases`
    that it writes to, which hold passwords, and so are in neither its dict nor its repr.
    """

    __slots__ = (
        "verdict",
        "parsed",
        "read_only",
        "opaque",
        "effects",
        "findings",
        "detaches",
        "traits",
        "outward",
        "databases",
    )

    def __init__(
        self,
        parsed: bool,
        read_only: bool,
        opaque: list[str],
        effects: list[Effect],
        findings: list[Finding],
        detaches: bool = False,
        traits: frozenset[str] = frozenset(),
        outward: tuple[Outward, ...] = (),
        databases: tuple[DatabaseUse, ...] = (),
    ) -> None:
        self.verdict = strictest(*[finding.verdict for finding in findings]) if findings else "allow"
        self.parsed = parsed
        self.read_only = read_only
        self.opaque = opaque
        self.effects = effects
        self.findings = findings
        self.detaches = detaches or not parsed
        self.traits = traits
        self.outward = outward
        self.databases = databases

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "opaque": list(self.opaque),
            "effects": [effect.to_dict() for effect in self.effects],
            "findings": [finding.to_dict() for finding in self.findings],
            "traits": sorted(self.traits),
            "outward": [act.to_dict() for act in self.outward],
        }

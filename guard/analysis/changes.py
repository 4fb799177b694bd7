"""This module keeps what an analysis has found so far, and how much more work it may do."""

from __future__ import annotations

from grammar.errors import LimitError, ParseError
from grammar.limits import TOO_DEEP, may_nest
from guard.analysis.origins import FileText, nested_source
from guard.analysis.values import has_anything

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar

    from grammar.node import Node, Span
    from grammar.source import Source
    from guard.analysis.call import ProgramCall
    from guard.analysis.disk import Disk
    from guard.analysis.machines import Machine
    from guard.analysis.origins import FileSource
    from guard.analysis.site import Site
    from guard.analysis.streams import Stream
    from guard.databases.connections import Connection
    from guard.leaks.selections import FileSelection
    from guard.lease import Lease

    Tree = TypeVar("Tree")

# These are the actions on a path.
WRITE = "write"
CREATE = "create"
DELETE = "delete"
ATTRIBUTES = "attributes"
ON_FILES = (WRITE, CREATE, DELETE, ATTRIBUTES)
REPOSITORY = "repository"
NEW_REPOSITORY = "new-repository"
# Inline code opens the path, and seems only to read it. This is no change, but it may be worth a warning.
READ = "read"
# Inline code hands the path to a function that is not followed, which may change it.
PASS = "pass"
# These actions come with a reason in place of a path.
HISTORY = "history"
SYSTEM = "system"
SETTINGS = "settings"
HIDDEN_CODE = "hidden-code"
UNREADABLE = "unreadable"
# The actions of a `Loss`: data that is no file of this machine is destroyed, others see something that cannot
# be recalled, a process is killed, a secret leaves the machine.
DESTROY = "destroy"
IRREVERSIBLE = "irreversible"
KILL = "kill"
LEAK = "leak"
LOSSES = (DESTROY, IRREVERSIBLE, KILL, LEAK)

# The kinds of outward act, besides SYSTEM.
PUSH = "push"
REQUEST = "request"
DATABASE = "database"
# A write to a database that is a file, of which it is not known whether checkpoints hold it.
DATABASE_FILE = "database-file"
SERVICE = "service"

NO_TRAITS: frozenset[str] = frozenset()

# The budget grows with the code, so that a long script is read. It hardly grows with comments and data, so
# that a blow-up beside those still ends at once.
_BASE_STEPS = 40_000
_STEPS_PER_NODE = 12
_STEPS_PER_CHARACTER = 2
# These are the budgets for one file that a command runs and for all of them, apart from the command's own.
_STEPS_FOR_A_FILE = 80_000
_STEPS_FOR_FILES = 200_000


class PredictedChange:
    """A predicted change is one thing that a command would do, with the `span` of the text that does it.

    `path` may have marks for unknown parts in it. A move, an append and a touch each `keeps_content`. Where
    there is a `reason`, the path is just the working folder.
    """

    __slots__ = (
        "action",
        "path",
        "program",
        "span",
        "recursive",
        "keeps_content",
        "reason",
        "traits",
        "lease",
    )

    def __init__(
        self,
        action: str,
        path: str | None,
        program: str,
        span: Span,
        recursive: bool = False,
        keeps_content: bool = False,
        reason: str = "",
        traits: frozenset[str] = NO_TRAITS,
    ) -> None:
        self.action = action
        self.path = path
        self.program = program
        self.span = span
        self.recursive = recursive
        self.keeps_content = keeps_content
        self.reason = reason
        self.traits = traits
        self.lease: Lease | None = None

    @property
    def moved(self) -> bool:
        """Tells whether this is the delete of a path whose content lives on elsewhere, as after `mv`."""
        return self.keeps_content and self.action == DELETE


class Loss(PredictedChange):
    """A loss is harm to something that is no file of this machine, so no checkpoint can take it back.

    `target` names what is hit, with no secret in it, and `advice` says what to do first. A loss that is
    `bounded` takes only some chosen rows or keys.
    """

    __slots__ = ("target", "advice", "bounded")

    def __init__(
        self,
        program: str,
        span: Span,
        reason: str,
        target: str,
        advice: str,
        bounded: bool = False,
        action: str = DESTROY,
    ) -> None:
        super().__init__(action, None, program, span, reason=reason)
        self.target = target
        self.advice = advice
        self.bounded = bounded


class Copy:
    """A copy records that the command has put the content of `source` at `place`, after `when` changes.

    An archive or an encoding is one file, and `packs` gives the selection of a folder's files that it takes.
    """

    __slots__ = ("source", "place", "when", "packs")

    def __init__(self, source: str, place: str, when: int, packs: Callable[[], FileSelection] | None) -> None:
        self.source = source
        self.place = place
        self.when = when
        self.packs = packs


class Runners:
    """Runners are the functions that follow the processes which a call starts.

    They are passed in, since the analysis itself knows no program and no language. `program` plays a call
    out. `shell` has a child shell run code, with its arguments and input, and returns what that prints.
    `place` returns the words for what chooses where a call acts, such as a profile, besides the names given.
    """

    __slots__ = ("program", "shell", "place")

    def __init__(
        self,
        program: Callable[[ProgramCall], None],
        shell: Callable[[ProgramCall, str, list[str], Stream], Stream],
        place: Callable[[ProgramCall, list[str]], str],
    ) -> None:
        self.program = program
        self.shell = shell
        self.place = place


class Analysis:
    """An analysis holds the findings of one check of a command, and the budget of steps that is left for it.

    `links` lists each path at which the command may have made a link. A dict whose values are None is an
    ordered set.
    """

    __slots__ = (
        "site",
        "runners",
        "parser",
        "programs",
        "changes",
        "opaque",
        "doubts",
        "detaches",
        "traits",
        "outward",
        "connections",
        "unnamed_exports",
        "inline",
        "machine",
        "piped_files",
        "secrets_read",
        "loaded_files",
        "sockets",
        "copies",
        "git_steps",
        "links",
        "vague_links",
        "closed_folders",
        "memo",
        "depth",
        "tree",
        "in_file",
        "has_read_files",
        "steps_for_files",
        "steps",
        "_size",
    )

    def __init__(
        self, site: Site, runners: Runners, parser: str, programs: Mapping[str, Mapping[str, Any]], size: int
    ) -> None:
        self.site = site
        self.runners = runners
        self.parser = parser
        self.programs = programs
        self.changes: dict[object, PredictedChange] = {}
        self.opaque: dict[str, Span] = {}
        # Options that no model knows. They are opaque where the command would otherwise be `read_only`.
        self.doubts: dict[str, Span] = {}
        # Whether something that the command starts may still run after it returns.
        self.detaches = False
        # The traits of the programs that run on this machine, but for those that only read.
        self.traits: set[str] = set()
        # The kind, program, target and folder of each outward act. No rule judges these.
        self.outward: dict[tuple[str, str, str, str], None] = {}
        self.connections: list[Connection] = []
        # The file behind each `export $(cat FILE)`, or None where it is not known what is exported.
        self.unnamed_exports: dict[str | None, None] = {}
        # The interpreter whose inline code is acting, itself or through a program that it has started.
        self.inline: ProgramCall | None = None
        # The other machine or container whose command is being followed.
        self.machine: Machine | None = None
        # Files on the disk whose text has gone, unread, into a pipe or a variable.
        self.piped_files: dict[tuple[Disk, str], None] = {}
        # The names of the secret files whose text has gone there, the latest last.
        self.secrets_read: list[str] = []
        # The files whose variables a shell has taken in, and the host that each open descriptor leads to.
        self.loaded_files: dict[str, None] = {}
        self.sockets: dict[str, str] = {}
        self.copies: dict[object, Copy] = {}
        # The git commands that shape a later push, by subcommand, folder and arguments, each with the number
        # of changes before it.
        self.git_steps: dict[tuple[str, str, tuple[str, ...]], int] = {}
        self.links: dict[str, None] = {}
        # Those of them that have a glob or an unknown part.
        self.vague_links: dict[str, None] = {}
        # The paths whose mode the command may have set so that, if they are folders, nothing can enter them.
        self.closed_folders: dict[str, None] = {}
        # Things that must come out the same each time a loop passes them, such as a parsed `eval`.
        self.memo: dict[object, Any] = {}
        self.depth = 0
        # The whole command. Its nodes are counted only if the base budget runs out.
        self.tree: Node | None = None
        # Whether the code that is being followed comes from a file on the disk.
        self.in_file = False
        self.has_read_files = False
        self.steps_for_files = _STEPS_FOR_FILES
        self.steps = _BASE_STEPS + size // 32
        self._size = size

    def restart(self, steps: int, size: int) -> None:
        """Renews the budget and forgets the links, to follow the same command again as another shell."""
        self.steps, self.steps_for_files, self._size = steps, _STEPS_FOR_FILES, size
        self.links, self.vague_links, self.closed_folders, self.memo = {}, {}, {}, {}

    def set_aside(self, *names: str) -> dict[str, Any]:
        """Starts empty findings, to follow a command apart from the rest, and returns the old ones by name.

        The further attributes in `names` are returned too, and keep their values. `put_back` restores all.
        """
        saved = {name: getattr(self, name) for name in ("changes", "opaque", "doubts", "traits", *names)}
        self.changes, self.opaque, self.doubts, self.traits = {}, {}, {}, set()
        return saved

    def put_back(self, saved: dict[str, Any]) -> None:
        """Restores the attributes that `set_aside` has returned."""
        for name, value in saved.items():
            setattr(self, name, value)

    def record(self, change: PredictedChange) -> None:
        """Adds a predicted change.

        If it is known already, it keeps only the reassurances that both agree on.
        """
        key = change.action, change.path, change.span, change.recursive, change.reason, change.program
        known = self.changes.setdefault(key, change)
        known.keeps_content &= change.keeps_content
        if known.lease is not None and known.lease != change.lease:
            known.lease = None

    def add_findings_of(self, other: Analysis) -> None:
        """Adds the findings of an analysis that has followed the same command with other models of
        programs.
        """
        self.changes |= other.changes | self.changes
        self.outward |= other.outward
        if other is not self:
            self.connections += other.connections
        self.has_read_files |= other.has_read_files

    def record_loss(self, loss: Loss) -> None:
        """Adds a loss, once. On another machine, that machine's name is put before its target."""
        if self.machine is not None:
            loss.target = f"{self.machine.name}:{loss.target}".removesuffix(":")
            if loss.action in (DESTROY, IRREVERSIBLE):
                loss.target += self.machine.place
        self.changes.setdefault((loss.span, loss.reason, loss.target), loss)

    def parsed(self, code: str, span: Span, runner: str, parse: Callable[[Source, int], Tree]) -> Tree | None:
        """Returns the syntax tree of nested code that the program `runner` runs, such as the text of an
        `eval`.

        The tree is remembered. Code that is not valid is recorded as unreadable, and None is returned. Code
        with unknown parts also makes the runner opaque.
        """
        self.spend(10 + len(code) // 1000)
        if has_anything(code):
            self.opaque.setdefault(runner, span)
        key = code.source if isinstance(code, FileText) else code, span, runner
        if key not in self.memo:
            self.admit(code)
            self.spend(len(code) // 2)
            self.memo[key] = None
            try:
                self.memo[key] = parse(nested_source(code, span), self.depth)
            except LimitError:
                raise
            except ParseError as error:
                reason = f"the code for {runner} is not valid: {error.message}"
                if isinstance(code, FileText):
                    span = code.source, 0, 0
                self.record(PredictedChange(UNREADABLE, None, runner, span, reason=reason))
        tree: Tree | None = self.memo[key]
        return tree

    def admit(self, code: str) -> None:
        """Adds to the budget for nested code, once, and for no more of it than the command can hold."""
        if len(code) <= self._size and not self.in_file and ("admitted", code) not in self.memo:
            self.memo["admitted", code] = True
            self._size -= len(code)
            self.steps += len(code) * _STEPS_PER_CHARACTER

    def spend(self, steps: int) -> None:
        """Takes steps from the budget, and raises a LimitError once that is used up.

        A step is a few microseconds' work, or a kilobyte of text. The first time that the budget runs out, it
        is topped up by the size of the command's syntax tree.
        """
        self.steps -= steps
        if self.steps < 0 and self.tree is not None:
            self.steps += _STEPS_PER_NODE * sum(1 for _ in self.tree.walk())
            self.tree = None
        if self.steps < 0:
            raise LimitError("the command takes too much work to follow")

    def following(self, code: str) -> FileWork:
        """Returns a context for a `with` around the run of some code, which gives a file a budget of its own.

        It does nothing for code that does not come from a file.
        """
        return FileWork(self, code.source if isinstance(code, FileText) else None)

    def descend(self) -> None:
        """Counts one more level of nested code, and raises a LimitError if that is too deep."""
        self.depth += 1
        if self.depth >= 10 and not may_nest(self.depth):
            raise LimitError(TOO_DEEP)


class FileWork:
    """This context gives a script file a budget of its own while it is followed.

    Past that or any other limit, the rest of the file is only opaque, and the check goes on.
    """

    __slots__ = ("_analysis", "_file", "_outer", "_granted")

    def __init__(self, analysis: Analysis, file: FileSource | None) -> None:
        self._analysis = analysis
        self._file = file

    def __enter__(self) -> None:
        """Saves the command's own budget and depth, and grants the file its share of steps."""
        analysis = self._analysis
        if self._file is not None:
            self._outer = analysis.steps, analysis.tree, analysis.depth, analysis.in_file, analysis.inline
            self._granted = max(0, min(_STEPS_FOR_A_FILE, analysis.steps_for_files))
            analysis.steps, analysis.tree, analysis.in_file = self._granted, None, True

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        """Puts the command's own budget back.

        A parse error or a limit is swallowed, and makes the file opaque.
        """
        analysis = self._analysis
        if self._file is None:
            return False
        analysis.steps_for_files -= self._granted - analysis.steps
        analysis.steps, analysis.tree, analysis.depth, analysis.in_file, analysis.inline = self._outer
        if not isinstance(error, ParseError | RecursionError):
            return False
        analysis.opaque.setdefault(analysis.site.name_of(self._file.path), self._file.caller)
        return True

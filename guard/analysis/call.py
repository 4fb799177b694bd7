"""This module describes one run of a program, and offers all that the model of a program may do with it."""

from __future__ import annotations

from guard.analysis import changes
from guard.analysis.changes import Analysis, PredictedChange
from guard.analysis.paths import climbed_folders
from guard.analysis.resolution import entries_at, resolve
from guard.analysis.state import (
    AS_BEFORE,
    EMPTY_FOLDER,
    FILE,
    FOLDER,
    GONE,
    LINK,
    Entry,
    ShellState,
    join_entries,
)
from guard.analysis.streams import (
    EMPTY,
    INHERITED_SECRET,
    INHERITED_TEXT,
    UNKNOWN_SECRET,
    UNKNOWN_TEXT,
    Stream,
)
from guard.analysis.values import (
    ANYTHING,
    COMPUTED,
    FRESH,
    INHERITED,
    SECRET,
    UNKNOWN,
    Values,
    has_glob,
    is_exact,
    shown,
)
from guard.analysis.variables import EXPORTED, scalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from guard.analysis.origins import FileText, Origin
    from guard.databases.connections import Connection
    from guard.leaks.selections import FileSelection

_FOLDERS = (FOLDER, EMPTY_FOLDER)


class ProgramCall:
    """A program call is one imagined run of a program.

    The program's model calls its methods to say what the program would do, and nothing is really done.

    `state` has one working folder, and moves on as the call changes files. `stdout` is what the call prints,
    which matters only if `captured`. `traits` are those of its model.
    """

    __slots__ = (
        "analysis",
        "origin",
        "state",
        "name",
        "args",
        "stdin",
        "stdout",
        "elevated",
        "traits",
        "runs_others",
        "place",
        "connection",
    )

    def __init__(
        self,
        analysis: Analysis,
        origin: Origin,
        state: ShellState,
        name: str = "",
        args: list[str] | None = None,
        stdin: Stream = INHERITED_TEXT,
    ) -> None:
        self.analysis = analysis
        self.origin = origin
        self.state = state
        self.name = name
        self.args = args or []
        self.stdin = stdin
        self.stdout = UNKNOWN_TEXT
        self.elevated = False
        self.traits = changes.NO_TRAITS
        self.runs_others = False
        # The words that follow the target of each loss, once a model has worked them out.
        self.place: str | None = None
        # Only a program whose model says where it `connects` has one.
        self.connection: Connection | None = None

    @property
    def cwd(self) -> str:
        return self.state.cwds[0]

    @property
    def captured(self) -> bool:
        """Tells whether the command goes on to use what this call prints, as in a pipe or a substitution."""
        return self.state.output is not None

    def environment(self, name: str) -> Values:
        """Returns the possible values of an environment variable, or no values if it is not known to be
        exported.
        """
        variable = self.state.variable(name)
        return variable.at(0) if EXPORTED in variable.flags and variable.items else ()

    def export(self, name: str, value: str) -> None:
        """Sets an environment variable for this call and for the programs that it starts."""
        self.state = self.state.with_variable(name, scalar(value, flags=EXPORTED))

    def home(self) -> str:
        """Returns the value of `$HOME`, or UNKNOWN unless it has exactly one possible value."""
        homes = self.environment("HOME")
        return homes[0] if len(homes) == 1 else UNKNOWN

    def absolute(self, path: str) -> str:
        return self.analysis.site.paths.absolute(path, self.cwd)

    def resolve(self, path: str, *, follow: bool = True) -> list[str]:
        """Returns the absolute paths to which `path` may lead from the working folder, through any links.

        A link at the end of the path is followed only if `follow`. An empty path leads nowhere.
        """
        return resolve(self.analysis, self.state, self.absolute(path), follow=follow) if path else []

    def enter(self, folder: str) -> None:
        """Makes `folder` the working folder for the rest of this call."""
        places = self.resolve(folder) or [self.cwd]
        self.state = self.state.with_cwds((places[0] if len(places) == 1 else self.absolute(folder),))

    def entries(self, path: str, *, follow: bool = True) -> list[Entry]:
        """Returns all that may be at a path by now: a file, a folder, a link or nothing."""
        places = self.resolve(path, follow=follow)
        return [entry for place in places for entry in entries_at(self.analysis, self.state, place)]

    def is_folder(self, path: str) -> bool | None:
        """Tells whether a path is a folder at this point of the command.

        Returns None if that cannot be told.
        """
        answers = {
            self._is_usual_folder(place) if entry is AS_BEFORE else entry in _FOLDERS
            for place in self.resolve(path)
            for entry in entries_at(self.analysis, self.state, place)
        }
        return answers.pop() if len(answers) == 1 else None

    def read(self, path: str) -> Stream:
        """Returns what is known of a file's text, without opening the file.

        That is INHERITED_TEXT, which stands for any earlier content, unless the command itself has written
        the file.
        """
        if path in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.stdin
        if path == "/dev/null":
            return EMPTY
        if not self.state.files:
            return INHERITED_TEXT
        contents = [content for kind, content in self.entries(path) if kind == FILE]
        streams = [content for content in contents if isinstance(content, Stream)] or [INHERITED_TEXT]
        for stream in streams[1:]:
            streams[0] = streams[0].join(stream)
        return streams[0]

    def take_in(self, path: str) -> Stream:
        """Returns what is known of a file's text, for a program that passes it on, perhaps to a database.

        A file from the disk is noted in `piped_files`, so that whatever receives the text can look the file
        up.
        """
        text, disk = self.read(path), self.analysis.site.disk
        if text is INHERITED_TEXT and disk is not None and path != "-":
            self.analysis.piped_files[disk, self.absolute(path)] = None
        return self.marked_text(path)

    def marked_text(self, path: str) -> Stream:
        """Returns what a file holds, with the mark for a secret file's content if it has that."""
        text = self.read(path)
        if text in (INHERITED_TEXT, UNKNOWN_TEXT) and self.may_read_secrets([path]):
            from guard.analysis.secret_reads import read_secrets

            if path != "-" and read_secrets(self, path):
                return INHERITED_SECRET if text is INHERITED_TEXT else UNKNOWN_SECRET
        return text

    def may_read_secrets(self, paths: list[str]) -> bool:
        """Tells quickly whether reading these paths might give the content of a secret file.

        It is False for most calls, which are then spared a closer look and its imports.
        """
        if self.analysis.secrets_read or self.analysis.copies:
            return True
        if not paths:
            return False
        from guard.secret_files import is_secret_file

        return any(has_glob(path) or is_secret_file(self.absolute(path)) for path in paths)

    def environment_text(self) -> Stream:
        """Returns what is known of a listing of all variables, as `env` prints it: at most that it has
        secrets.
        """
        if not (self.captured and self.analysis.loaded_files):
            return UNKNOWN_TEXT
        from guard.analysis.secret_reads import printed_environment

        return printed_environment(self)

    def print_secrets(self, secrets: list[str]) -> None:
        """Records that the call prints the content of these secret files in some form, if there are any."""
        if secrets:
            self.analysis.secrets_read += secrets
            self.stdout = UNKNOWN_SECRET

    def note_copy(self, source: str, target: str, packs: Callable[[], FileSelection] | None = None) -> None:
        """Records that `target` has the content of `source`, so that a copy of a secret file is known as one.

        Call it after the write. For an archive, `packs` returns which of a folder's files go into it.
        """
        analysis = self.analysis
        for place in self.resolve(target, follow=False):
            original = analysis.site.paths.normalise(self.absolute(source))
            if analysis.site.disk is not None:
                original = next(iter(self.resolve(source, follow=False)), original)
            copy = changes.Copy(original, place, len(analysis.changes), packs)
            analysis.copies.setdefault((original, place, self.origin.command.span), copy)

    def is_script(self, path: str) -> bool:
        """Tells whether the command itself has put code in this file, which a shell can then be followed
        into.

        A pipe or a download counts, as hidden code. What an opaque program has written does not.
        """
        text = self.read(path)
        is_pipe = path.startswith("/dev/") or path == "-"
        return text is not INHERITED_TEXT and (
            is_pipe or any(line.strip(f"{UNKNOWN}{SECRET}\n") for line in text.texts)
        )

    def script_on_disk(self, path: str, *, sourced: bool = False) -> FileText | None:
        """Returns the text of a script that was on the disk before the command, or None if it is not
        followed.
        """
        if self.analysis.site.disk is None:
            return None
        from guard.analysis.script_files import script_at

        return script_at(self, path, self.args, sourced=sourced)

    def scripts_in(self, path: str, *, sourced: bool = False) -> list[str]:
        """Returns each text that a script file may hold, for a shell that runs it within
        `Analysis.following`.

        The texts come from the disk and from what the command has written there. A script that cannot be
        followed is marked opaque.
        """
        saved_text = self.script_on_disk(path, sourced=sourced)
        on_disk: list[str] = [] if saved_text is None else [saved_text]
        if not self.is_script(path):
            if not on_disk or self.read(path) is not INHERITED_TEXT:
                self.mark_opaque("" if path == "-" else path)
            return on_disk
        text = self.read(path)
        scripts = text.texts if text.exact else ("\n".join(text.texts),)
        if any(INHERITED in script for script in scripts):
            self.mark_opaque(path)
        # What was in a file before the command appended to it is the project's own script, and no hidden
        # code.
        return on_disk + [script.removeprefix(INHERITED).replace("\0", "") for script in scripts]

    def write(
        self, path: str, content: Stream = UNKNOWN_TEXT, *, append: bool = False, follow: bool = True
    ) -> None:
        """Records that the call writes or appends `content` to a file, and remembers it for later reads."""
        content = self.read(path).then(content) if append else content
        self.change(changes.WRITE, path, keeps_content=append, follow=follow, leaves=(FILE, content))

    def write_tree(self, folder: str) -> None:
        """Records that the call may write anything at or below a path."""
        self.change(changes.WRITE, folder, recursive=True)

    def delete(self, path: str, *, recursive: bool = False, moved: bool = False, sure: bool = True) -> None:
        """Records that the call deletes a path, or takes it to another place if `moved`.

        Unless `sure`, the program may refuse, and leave the path as it is.
        """
        if path.endswith(("/.", "/..")) or (path.endswith("/") and self.is_link(path.rstrip("/"))):
            # That empties the folder, at most.
            sure = False
        elif sure and not recursive:
            # A folder may stay, and so may the links in it.
            sure = all(entry not in _FOLDERS for entry in self.entries(path, follow=False))
        self.change(
            changes.DELETE,
            path,
            recursive=recursive,
            keeps_content=moved,
            follow=False,
            leaves=GONE,
            sure=sure,
        )

    def lacks_parent(self, place: str) -> bool:
        """Tells whether the folder above a resolved path may be missing or be a file, by what is known."""
        entries = entries_at(self.analysis, self.state, place.rpartition("/")[0] or "/")
        return any(entry is GONE or entry[0] == FILE for entry in entries)

    def is_link(self, path: str) -> bool:
        return any(kind == LINK for kind, _ in self.entries(path, follow=False))

    def make_folder(self, path: str, *, parents: bool = True) -> None:
        """Records that the call makes a folder, unless it is known to exist. `parents` is `mkdir`'s `-p`."""
        is_usual = _is_usual_folder(path.rstrip("/"))
        if self.is_folder(path) and not (is_usual and AS_BEFORE in self.entries(path)):
            self._make_climbed_folders(path)
            return
        entries = self.entries(path, follow=False)
        is_new = all(entry is GONE for entry in entries)
        sure = all(kind not in (FILE, LINK) for kind, _ in entries)
        sure = sure and (parents or not any(map(self.lacks_parent, self.resolve(path))))
        self.change(changes.CREATE, path, leaves=EMPTY_FOLDER if is_new else FOLDER, sure=sure)
        if self.analysis.site.disk is not None:
            # Parents come with it, and a later `cd` has to find them.
            for place in self.resolve(path):
                parent = place.rpartition("/")[0]
                while parent and entries_at(self.analysis, self.state, parent) == (GONE,):
                    self.leave(parent, EMPTY_FOLDER, certain=sure)
                    parent = parent.rpartition("/")[0]

    def _make_climbed_folders(self, path: str) -> None:
        """Records the creation of each missing folder that a path enters and then leaves by `..`.

        A program that makes the missing folders of a path makes `a` for `a/../b` too.
        """
        for folder in climbed_folders(path) if "/.." in path else ():
            for place in self.resolve(folder):
                if GONE in entries_at(self.analysis, self.state, place):
                    self._record(changes.CREATE, place, path)
                    self.leave(place, EMPTY_FOLDER, certain=False)

    def change(
        self,
        action: str,
        path: str,
        *,
        recursive: bool = False,
        keeps_content: bool = False,
        follow: bool = True,
        leaves: Entry | None = None,
        sure: bool = True,
    ) -> None:
        """Records an action, such as a write or a delete, on each place that `path` may lead to.

        `leaves` is what is at that place afterwards, for the rest of the command to see. Unless `sure`, what
        was there before may also have stayed. A write to a stream such as /dev/null is no change.
        """
        analysis = self.analysis
        places = self.resolve(path, follow=follow)
        analysis.spend(2 * len(places))
        if "/.." in path and action not in (changes.DELETE, changes.ATTRIBUTES, changes.READ, changes.PASS):
            self._make_climbed_folders(path)
        for place in places:
            if follow and action in (changes.WRITE, changes.CREATE) and analysis.site.paths.is_stream(place):
                continue
            self._record(action, place, path, recursive, keeps_content)
            if leaves is not None:
                self.leave(place, leaves, certain=sure and len(places) == 1)

    def _record(
        self, action: str, place: str, typed: str, recursive: bool = False, keeps: bool = False
    ) -> None:
        """Adds a predicted change at the resolved path `place`, which points at the argument `typed`.

        A change whose place inline code computes is no reason to ask, and only makes that code opaque.
        """
        inline = self.analysis.inline
        if inline is not None and action != changes.READ and place.startswith(COMPUTED):
            inline.mark_opaque()
        else:
            span = self.origin.span_of(typed)
            self.analysis.record(
                PredictedChange(action, place, self.name, span, recursive, keeps, traits=self.traits)
            )

    def leave(self, place: str, entry: Entry, *, certain: bool) -> None:
        """Updates the state to say that `entry` is now at a resolved path.

        Unless that is `certain`, what was there before stays possible too.
        """
        entries: tuple[Entry, ...] = (entry,)
        if not certain or not is_exact(place) or entry is not GONE:
            before = entries_at(self.analysis, self.state, place)
            if entry[0] in (FILE, LINK) and all(other in _FOLDERS for other in before):
                return
            # Programs often refuse to replace a link or a folder, and one name of many may not be the one.
            stays = any(other[0] == LINK or other in _FOLDERS for other in before)
            if not certain or stays or (entry[0] != FILE and not is_exact(place)):
                entries = join_entries(before, entries)
        if entry[0] == LINK:
            self.analysis.links[place] = None
            if not is_exact(place) and not place.startswith(ANYTHING):
                self.analysis.vague_links[place] = None
        self.state = self.state.with_entries(self.analysis.site.paths.fold(place), entries)

    def report(self, action: str, reason: str, about: str = "") -> None:
        """Records an action that is not about one path, with its reason.

        `about` is the argument to point at.
        """
        span = self.origin.span_of(about)
        self.analysis.record(
            PredictedChange(action, self.cwd, self.name, span, reason=reason, traits=self.traits)
        )

    def destroy(
        self, reason: str, target: str, advice: str, *, bounded: bool = False, action: str = changes.DESTROY
    ) -> changes.Loss:
        """Records and returns a loss: harm to `target` that no checkpoint can take back, such as a dropped
        table.

        `action` is one of `changes.LOSSES`. In the message, `reason` follows the program's name. A loss that
        is `bounded` takes only some chosen rows or keys.
        """
        if action in (changes.DESTROY, changes.IRREVERSIBLE):
            place = self.analysis.runners.place(self, [target]) if self.place is None else self.place
            if place:
                target = (target or UNKNOWN) + place
        loss = changes.Loss(self.name, self.origin.command.span, reason, target, advice, bounded, action)
        loss.traits = self.traits
        self.analysis.record_loss(loss)
        return loss

    def reach(self, kind: str, target: str = "", connection: Connection | None = None) -> None:
        """Records an outward act: one beyond this machine's files, such as a push or a request.

        The caller has taken any secret out of `target`. A push also notes its repository's folder, if that is
        known.
        """
        machine = self.analysis.machine
        folder = ""
        if machine is not None:
            target = f"{machine.name}:{target}".removesuffix(":")
            if kind == changes.SYSTEM:
                # It is one of the changes there, which the program that went there answers for.
                return
            if kind == changes.PUSH:
                kind = changes.SERVICE
        elif kind == changes.PUSH:
            places = self.resolve(next(iter(self.environment("GIT_DIR")), "."))
            if len(places) == 1 and is_exact(places[0]):
                folder = self.analysis.site.paths.show(places[0])
        named = shown(target)
        if not named.strip("*/:, "):
            # Nothing but wildcards and separators is known of the target.
            named = ""
        program = shown(self.name)
        self.analysis.outward[kind, program, named, folder] = None
        if connection is not None:
            connection.acts.append((kind, program, named))

    def mark_opaque(self, name: str = "") -> None:
        """Records that this program, or the script `name`, runs and cannot be seen into."""
        self.analysis.opaque.setdefault(shown(name or self.name), self.origin.span_of(name))

    def fresh_mark(self) -> str:
        """Returns the mark that stands for the random part of a new temporary name, as from `mktemp`.

        It goes by the call's place in the command, so a loop gets the same one each time round.
        """
        memo = self.analysis.memo
        marks: dict[object, str] = memo.setdefault(FRESH, {})
        return marks.setdefault(self.origin.command.span, FRESH[len(marks) % len(FRESH)])

    def run(self, argv: list[str], *, stdin: Stream | None = None, cwd: str = "") -> Stream:
        """Follows another program that this one starts, takes over its changes to files, and returns its
        output.
        """
        if not argv:
            return EMPTY
        self.runs_others = True
        started = ProgramCall(self.analysis, self.origin, self.state, argv[0], argv[1:], stdin or self.stdin)
        started.elevated = self.elevated
        if cwd:
            started.enter(cwd)
        self.analysis.descend()
        self.analysis.spend(3 + len(argv) // 4)
        self.analysis.runners.program(started)
        self.analysis.depth -= 1
        self.state = self.state.with_files_of(started.state)
        return started.stdout

    def perhaps(self, before: ShellState) -> None:
        """Notes that what was done to files since the state `before` may not have been done at all."""
        self.state = self.state.with_files_of(before.join(self.state))

    def run_shell(self, code: str, args: list[str] | None = None, *, stdin: Stream | None = None) -> Stream:
        """Follows a new shell that runs `code`, with `args` from `$0` on, and returns what that prints."""
        self.runs_others = True
        return self.analysis.runners.shell(self, code, args or ["sh"], stdin or self.stdin)

    def _is_usual_folder(self, place: str) -> bool | None:
        """Returns True if a path must be a folder, going by its text alone, and otherwise None for "not
        known".

        That holds for the root, the working, home and temp folders and all above them, and for names like
        `.git`.
        """
        site = self.analysis.site
        holds_a_folder = any(
            site.paths.is_within(path, place) for path in (site.root, site.cwd, site.home, site.temp)
        )
        return holds_a_folder or _is_usual_folder(place) or None


def _is_usual_folder(path: str) -> bool:
    """Tells whether a path's name, such as `.git`, shows it to be a folder, even with no disk to ask."""
    from guard.host_files import SETTINGS_FOLDERS

    return path.rpartition("/")[2] in (".git", *SETTINGS_FOLDERS)

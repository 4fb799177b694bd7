"""Follows redirects: the files that they write, and the text that they bring in."""

from __future__ import annotations

from grammar.bash.nodes import HereDocument, Pipeline, Redirect, Word
from guard.analysis.call import ProgramCall
from guard.analysis.origins import Origin
from guard.analysis.resolution import entries_at
from guard.analysis.state import FILE, FOLDER, ZSH, ShellState, join, join_all
from guard.analysis.streams import EMPTY, UNKNOWN_TEXT, Stream, one_line
from guard.analysis.values import NAME, has_secret
from guard.analysis.variables import scalar
from guard.bash.expansion import Expander, plain_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.bash.interpreter import BashInterpreter, Flow

_SOCKETS = ("/dev/tcp/", "/dev/udp/")


class Redirection:
    """A redirection puts a command's redirects in force until `undo`. `state` is the one to run it in."""

    __slots__ = (
        "shell",
        "state",
        "_inputs",
        "_start",
        "_diverted",
        "_files",
        "_opens_a_file",
        "_may_fail_to_open",
        "_descriptors_in_use",
        "_is_also_piped",
        "_socket",
    )

    def __init__(self, shell: BashInterpreter, redirects: list[Redirect], state: ShellState) -> None:
        self.shell = shell
        self.state = state
        self._inputs = shell.inputs
        self._start = state
        self._diverted = False
        # Where the standard output may go, and what each of those files held before.
        self._files: list[tuple[ProgramCall, str, Stream]] = []
        self._opens_a_file = self._may_fail_to_open = self._is_also_piped = False
        # The host that the standard output goes to, with the call to report that for.
        self._socket: tuple[ProgramCall, str] | None = None
        # zsh adds a redirect to those that a descriptor already has, a pipe among them. None in bash.
        self._descriptors_in_use: set[str] | None = None
        if ZSH in state.options:
            self._descriptors_in_use = set(shell.analysis.memo.get((Pipeline, redirects[0].span), ()))
        for redirect in redirects:
            self._apply(redirect)
        if self._diverted:
            is_followed = self._files or self._is_also_piped or self._socket
            self.state = self.state.with_output(EMPTY if is_followed else None)

    def undo(self, flow: Flow, tested: bool) -> Flow:
        """Ends the redirects after their command, and returns its flow with the output in the files."""
        self.shell.inputs = self._inputs
        if self._diverted:
            succeeded = self._restored(flow[0])
            flow = succeeded, succeeded if flow[1] is flow[0] else self._restored(flow[1])
        if self._may_fail_to_open or (self._opens_a_file and tested and flow[1] is not flow[0]):
            # If a file cannot be opened, the command fails without having run.
            return flow[0], join(flow[1], self._start)
        return flow

    def _restored(self, state: ShellState | None) -> ShellState | None:
        """Returns the state with what was printed moved to its files, and the earlier output back.

        A secret that was printed to a socket is reported.
        """
        if state is None:
            return None
        printed = state.output or UNKNOWN_TEXT
        if self._socket is not None and has_secret(printed.texts):
            from guard.leaks.files import secrets_in
            from guard.leaks.findings import report_sending

            sender, host = self._socket
            report_sending(sender, secrets_in(sender.analysis, printed.texts), [host])
        for call, place, before in self._files:
            call.state = state
            call.leave(place, (FILE, before.then(printed)), certain=len(self._files) == 1)
            state = call.state
        state = state.with_output(self._start.output)
        return state.printing(printed) if self._is_also_piped else state

    def _apply(self, redirect: Redirect) -> None:
        """Puts one redirect in force: it gives a descriptor its input, or records a write to its target."""
        operator, target = redirect.operator, redirect.target
        descriptor = redirect.descriptor or ("0" if operator[0] == "<" else "1")
        if descriptor[0] == "{":
            self.state = self.state.with_variable(descriptor[1:-1], scalar(NAME))
        expander = Expander(self.shell, self.state)
        if isinstance(target, HereDocument) or operator == "<<<":
            texts = expander.text(target.body if isinstance(target, HereDocument) else target)
            self.state = expander.state
            self._read_from(descriptor, one_line(texts) if operator == "<<<" else Stream(texts))
            return
        plain = None if expander.is_zsh and target.spelling.startswith(("=", "^")) else plain_text(target)
        paths = [plain] if plain else [path for fields, _ in expander.arguments([target]) for path in fields]
        if "nomultios" in self.state.options and len(paths) > 1:
            # Without that option, zsh makes no more than one word of a target.
            paths += expander.text(target)
        self.state = expander.state
        if operator == "<&":
            self._read_from(descriptor, self.shell.inputs.get("".join(paths), UNKNOWN_TEXT))
        elif operator == "<":
            texts_read = [call.take_in(path) for path in paths for call in self._calls(target, path)]
            self._opens_a_file = self._opens_a_file or plain != "/dev/null"
            self._read_from(descriptor, texts_read[0] if len(texts_read) == 1 else UNKNOWN_TEXT)
        elif descriptor != "1" or plain not in ("1", "/dev/stdout"):
            path = "".join(paths)
            if self.shell.analysis.sockets or path.startswith(_SOCKETS):
                self._note_socket(target, path, descriptor, is_duplicate=operator == ">&")
            if operator == ">&":
                names_file = descriptor == "1" or expander.is_zsh
                paths = [path for path in paths if names_file and path.rstrip(f"-0123456789{NAME}")]
            self._write(target, paths, descriptor == "1", keeps=">>" in operator or operator == "<>")
        elif self._descriptors_in_use is not None and not self._diverted:
            self._descriptors_in_use.add("1")

    def _note_socket(self, target: Word, path: str, descriptor: str, *, is_duplicate: bool) -> None:
        """Notes the host that a descriptor now leads to, or that it leads to none any more.

        Bash itself connects to `/dev/tcp/HOST/PORT`, and `>&3` leads to where 3 was opened.
        """
        sockets = self.shell.analysis.sockets
        host = sockets.get(path) if is_duplicate else None
        if path.startswith(_SOCKETS):
            host = path.split("/")[3]
        if host is None:
            sockets.pop(descriptor, None)
        elif descriptor == "1":
            sender = self._calls(target, path)[0]
            sender.name = "the shell"
            self._socket = sender, host
        else:
            sockets[descriptor] = host

    def _write(self, target: Word, paths: list[str], is_stdout: bool, *, keeps: bool) -> None:
        """Records a write to each of a redirect's possible paths. If it `keeps`, the old content stays.

        For the standard output, the files are noted, so that `undo` can fill them with what was printed.
        """
        files = []
        calls = [(call, path) for path in paths if path != "/dev/null" for call in self._calls(target, path)]
        for call, path in calls:
            before = call.read(path) if keeps else EMPTY
            call.write(path, append=keeps)
            is_stream = self.shell.analysis.site.paths.is_stream
            places = [place for place in call.resolve(path) if not is_stream(place)]
            files += [(call, place, before) for place in places]
            self._opens_a_file = self._opens_a_file or bool(places)
            if call.analysis.site.disk is not None and not is_stream(path):
                self._may_fail_to_open |= not places or any(map(call.lacks_parent, places))
                self._may_fail_to_open |= any(
                    FOLDER in entries_at(call.analysis, call.state, place) for place in places
                )
        self.state = self.state.with_files_of(join_all(call.state for call, _ in calls) or self.state)
        if is_stdout:
            if self._descriptors_in_use is not None:
                self._is_also_piped = "1" in self._descriptors_in_use
                files = self._files + files
            self._diverted, self._files = True, list({file[1]: file for file in files}.values())

    def _calls(self, target: Word, path: str) -> list[ProgramCall]:
        """Returns a call to report a redirect's effects for, in each folder that the shell may be in."""
        stdin = self.shell.inputs["0"]
        origin = Origin(target, (path,), (target,))
        return [
            ProgramCall(self.shell.analysis, origin, state, stdin=stdin) for state in self.state.by_folder()
        ]

    def _read_from(self, descriptor: str, text: Stream) -> None:
        """Makes a descriptor read `text`. In zsh, that comes after any input that it was given before."""
        if self._descriptors_in_use is not None:
            if descriptor in self._descriptors_in_use:
                text = self.shell.inputs.get(descriptor, UNKNOWN_TEXT).then(text)
            self._descriptors_in_use.add(descriptor)
        self.shell.inputs = self.shell.inputs | {descriptor: text}

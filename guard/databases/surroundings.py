"""Works out the variables and the files that a program finds when it starts."""

from __future__ import annotations

import re
from copy import copy

from guard.analysis import tables
from guard.analysis.origins import way_to
from guard.analysis.state import AS_BEFORE
from guard.analysis.values import INHERITED, NEVER_SET, UNKNOWN, as_typed, is_known
from guard.analysis.variables import EXPORTED, FROM_ENVIRONMENT
from guard.bash.parameters import UNREAD_SETTINGS
from guard.databases.found import UnclearError
from guard.programs.places import LOADERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from guard.analysis.call import ProgramCall

_REFERENCE = r"\$\{(\w+)(?::?-([^${}]*))?\}|\$([A-Za-z_]\w*)"
_MAX_REFERENCES = 8
_ACTIVATORS = ("/activate", "/nvm.sh", "/conda.sh", "/.cargo/env")
# Each of these changes the environment in a way that is not followed.
_UNFOLLOWED = r"\b(?:direnv export|mise (?:env|hook-env))\b|\benv\s+(?:-i|-|--ignore-environment)\s"
# env-cmd takes `export` for a part of the name, and fills in no references.
_NOT_FOR_ENV_CMD = r"(?m)^\s*export\s|\$\{"
_PLAIN_FOR_DOTENVX = {"-f", "--env-file", "-o", "--overload", "--strict", "--quiet"}
_BUNS_FILES = (".env", ".env.development", ".env.local")


class Surroundings:
    """The surroundings are the variables, the working folder and the files that one call's program finds.

    A framework's finder adds the env files that its tool loads, and then asks for variables. Whatever cannot
    be told raises `UnclearError`.
    """

    __slots__ = ("call", "folder", "forced", "_files", "_doubtful", "_is_supplied")

    is_in_service = False

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.folder = call.cwd
        # What the program's own code sets, over all else. None is a value that is not known.
        self.forced: dict[str, str | None] = {}
        # The variables of each env file in the order of loading, and whether they replace those that are set.
        self._files: list[tuple[dict[str, str], bool]] = []
        # The variables of files that may or may not be loaded: Bun hands its own on to some programs only.
        self._doubtful: list[dict[str, str]] = []
        # Whether something such as a secret manager may have set any variable.
        self._is_supplied = False
        if call.analysis.machine is None:
            self._load_for_wrappers()

    def fork(self) -> Surroundings:
        """Returns a copy, whose further env files do not reach this one."""
        other = copy(self)
        other.forced = dict(self.forced)
        other._files = list(self._files)
        return other

    def path(self, path: str, folder: str = "") -> str:
        """Returns an absolute, normalised path, starting from `folder` or the working folder.

        One that is not known raises `UnclearError`.
        """
        paths = self.call.analysis.site.paths
        place = paths.normalise(paths.absolute(path, folder or self.folder))
        if not is_known(place):
            raise UnclearError
        return place

    def text(self, path: str, folder: str = "") -> str | None:
        """Returns a file's text, or None if it is not there.

        One that the command itself changes raises `UnclearError`.
        """
        site, place = self.call.analysis.site, self.path(path, folder)
        if site.disk is None or "\0" in place:
            raise UnclearError
        place = site.disk.real(place)
        if tables.get(self.call.state.files, site.paths.fold(place)) not in (None, (AS_BEFORE,)):
            raise UnclearError
        return site.disk.text_of(place)

    def first_file(self, *paths: str) -> tuple[str, str]:
        """Returns the absolute path and the text of the first of the files that is there, or raises
        `UnclearError`.
        """
        for path in paths:
            if (text := self.text(path)) is not None:
                return self.path(path), text
        raise UnclearError

    def folders_upward(self, start: str = "") -> list[str]:
        """Returns a folder and those above it, as far as the project goes."""
        site, folders = self.call.analysis.site, [start or self.folder]
        while folders[-1] != site.root and site.paths.is_within(folders[-1], site.root):
            folders.append(self.path("..", folders[-1]))
        return folders

    def load(self, path: str, folder: str = "", *, overrides: bool = False) -> bool:
        """Loads an env file, and returns whether it is there."""
        text = self.text(path, folder)
        if text is not None:
            from guard.assignments import variables_in

            self._files.append((variables_in(text), overrides))
        return text is not None

    def get(self, name: str, depth: int = 0) -> str | None:
        """Returns the value of an environment variable, or None if it is not set."""
        if name in self.forced:
            return known(UNKNOWN if (forced := self.forced[name]) is None else forced)
        if self._is_supplied:
            raise UnclearError
        variable = self.call.state.variable(name)
        value = self.inherited(name)
        is_set_here = variable is not FROM_ENVIRONMENT and (EXPORTED in variable.flags or value is not None)
        if is_set_here:
            value = self._set_by_command(name, variable.at(0)) if variable.items else None
        elif variable is not FROM_ENVIRONMENT and not variable.items:
            value = None
        for variables, overrides in self._files:
            if name in variables and (value is None or overrides):
                loaded = self._expanded(variables[name], depth)
                if is_set_here and value not in (None, loaded):
                    # It is not known whether the command has set it before the file was loaded, or after.
                    raise UnclearError
                value = loaded
        if not is_set_here and any(variables.get(name, value) != value for variables in self._doubtful):
            raise UnclearError
        return value

    def login(self, name: str) -> str:
        """Returns a variable such as a password, or empty text.

        It does not choose the database, and so may be unknown.
        """
        try:
            return self.get(name) or ""
        except UnclearError:
            return ""

    def inherited(self, name: str) -> str | None:
        """Returns what the shell has for a variable that the command does not set by name."""
        analysis = self.call.analysis
        if analysis.machine is not None and name in analysis.machine.variables:
            return known(analysis.machine.variables[name])
        if analysis.machine is not None or self.call.elevated:
            return None
        value = analysis.site.environment.get(name)
        # A file that is sourced has been followed. One that goes through `export $(cat FILE)` has not.
        for path in analysis.unnamed_exports:
            if path is None:
                raise UnclearError
            value = self._variables_at(path).get(name, value)
        for path in analysis.loaded_files if UNREAD_SETTINGS in self.call.state.options else ():
            is_harmless = path in analysis.unnamed_exports or path.endswith(_ACTIVATORS)
            if not is_harmless and self.call.script_on_disk(path, sourced=True) is None:
                # The file has not been followed, so it must not have the name in it.
                text = self.text(path)
                if text is None or re.search(rf"\b{re.escape(name)}=", text):
                    raise UnclearError
        return value

    def _variables_at(self, path: str) -> dict[str, str]:
        """Returns the variables that an env file sets, which are none if it is missing."""
        text = self.text(path)
        if text is None:
            return {}
        from guard.assignments import variables_in

        return variables_in(text)

    def _set_by_command(self, name: str, values: tuple[str, ...]) -> str | None:
        """Returns the one value, of the possible `values`, that the command gives a variable, or raises
        `UnclearError`.

        In `DATABASE_URL=$TEST_URL tool`, the value is that of a variable from outside.
        """
        source, start, end = self.call.origin.command.span
        copied = re.search(rf'\b{re.escape(name)}=("?)\$\{{?(\w+)\}}?\1\s', source.text[start:end])
        if (
            copied
            and values in ((INHERITED,), (NEVER_SET,))
            and self.call.state.variable(copied[2]) is FROM_ENVIRONMENT
        ):
            return known(self.inherited(copied[2]) or UNKNOWN)
        return known(values[0] if len(values) == 1 else UNKNOWN)

    def _expanded(self, value: str, depth: int) -> str:
        """Returns an env file's value with its references to other variables filled in."""
        if depth > _MAX_REFERENCES or value.startswith("encrypted:"):
            raise UnclearError

        def replacement(reference: re.Match[str]) -> str:
            found = self.get(reference[1] or reference[3], depth + 1)
            # Loaders differ on `$NAME` with no braces, and a password may well have a dollar sign.
            return found or (reference[0] if reference[3] else reference[2] or "")

        return re.sub(_REFERENCE, replacement, value)

    def _load_for_wrappers(self) -> None:
        """Loads the env files of the programs that the call is started through, such as dotenv, pipenv or
        just.
        """
        source, start, end = way_to(self.call.origin.command.span)[0]
        typed = source.text[start:end]
        self._is_supplied = bool(re.search(_UNFOLLOWED, source.text[:end]))
        if re.search(r"\bbunx?\s", typed):
            self._doubtful = [self._variables_at(path) for path in _BUNS_FILES]
        if re.search(r"\b(?:pipenv|foreman|honcho)\s+run\b", typed):
            self.load(".env", overrides=True)
        elif re.match(r"just\b", typed) and "dotenv-" in (
            self.text("justfile") or self.text("Justfile") or ""
        ):
            self.load(".env")
        for loaders in self.call.environment(LOADERS):
            for loader in loaders.split("\n"):
                folder, program, *words = loader.split("\t")
                self._load_for(program, words, folder)

    def _load_for(self, program: str, words: list[str], folder: str) -> None:
        """Loads the env files of one wrapper, which ran in `folder`.

        After one that is not understood, no variable is known.

        `words` are the wrapper's options, each as `NAME=VALUE`.
        """
        options = [word.partition("=")[::2] for word in words]
        names = {name for name, _ in options}
        files = [value for name, value in options if name in ("-e", "-f", "--file", "--env-file")]
        tool = program.partition(" ")[0]
        if program == "--env-file":
            # The last of several files wins, and none replaces a variable that is set.
            earlier, self._files = self._files, []
            self.load(words[0], folder)
            self._files += earlier
        elif tool == "env-cmd" and names <= {"-f", "--file", "--no-override", "--silent"}:
            path = files[-1] if files else ".env"
            text = self.text(path, folder)
            if (
                text is None
                or re.search(r"\.(?:json|[cm]?[jt]sx?)$", path)
                or re.search(_NOT_FOR_ENV_CMD, text)
            ):
                self._is_supplied = True
            self.load(path, folder, overrides="--no-override" not in names)
        elif tool == "dotenvx" and not self._is_plain_dotenvx(names, files, folder):
            self._is_supplied = True
        elif tool in ("dotenv", "dotenvx") and names.isdisjoint(("-v", "--env", "--convention")):
            # Only python-dotenv has `dotenv run`, and it replaces variables unless it is told not to.
            is_pythons = program == "dotenv run" and "--no-override" not in names
            overrides = is_pythons or not names.isdisjoint(("-o", "--override", "--overload"))
            stage = dict(options).get("-c")
            endings = [""] if stage is None else [f".{stage}.local", ".local", f".{stage}", ""]
            for path in [file + ending for file in files or [".env"] for ending in endings]:
                self.load(path, folder, overrides=overrides)
        else:
            self._is_supplied = True

    def _is_plain_dotenvx(self, options: set[str], files: list[str], folder: str) -> bool:
        """Tells whether dotenvx loads just the `files` that it is given, or `.env`.

        Its `-e` sets a variable, and a private key's name or a convention chooses another file.
        """
        names = [*self.call.analysis.site.environment, *tables.flatten(self.call.state.variables)]
        is_steered = any(name.startswith("DOTENV_") and not name.endswith("QUIET") for name in names)
        has_list = any("," in file for file in files)
        has_profiles = self.text("Envfile", folder) is not None
        return options <= _PLAIN_FOR_DOTENVX and not (is_steered or has_list or has_profiles)


def surroundings_of(call: ProgramCall) -> Surroundings:
    """Returns a call's surroundings: those of the Compose service that it runs in, or else this machine's."""
    machine = call.analysis.machine
    if machine is None or machine.service is None:
        return Surroundings(call)
    from guard.databases.services import InService

    return InService(call, machine.service)


def known(value: str) -> str:
    """Returns a word of the command as the program gets it, and raises `UnclearError` unless all of it is
    known.
    """
    value = as_typed(value)
    if not is_known(value):
        raise UnclearError
    return value

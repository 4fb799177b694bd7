"""Lists the programs that run on most developers' machines, to stand in for the real table of processes."""

from __future__ import annotations

from guard.processes.table import Process, Socket

SHELLS = frozenset("sh bash dash zsh fish ksh csh tcsh nu cmd powershell pwsh".split())
INTERPRETERS = frozenset("node nodejs bun deno python python3 pythonw py ruby perl php java dotnet".split())
AGENTS = frozenset(
    "claude codex gemini copilot cursor-agent droid grok kilo kimi opencode pi qwen aider".split()
)
EDITORS = frozenset(
    "code code-insiders codium cursor windsurf zed zed-editor vi vim nvim emacs nano hx sublime_text idea "
    "idea64 pycharm pycharm64 webstorm webstorm64 devenv".split()
)
TERMINALS = frozenset(
    "tmux screen zellij terminal iterm2 windowsterminal gnome-terminal-server konsole xterm alacritty kitty "
    "wezterm-gui ghostty".split()
)
BROWSERS = frozenset("chrome chromium firefox msedge brave safari".split())
CLIENTS = frozenset(
    "psql pgcli mysql mariadb mycli sqlite3 litecli duckdb redis-cli valkey-cli iredis mongo mongosh ipython "
    "irb pry".split()
)

# Names on which agents' hosts, and other projects' tools, commonly run.
_RUNTIMES = ("npm", "npx", "electron", "Electron", "Python", *(f"python3.{minor}" for minor in range(9, 16)))
_DESKTOP = ("Code", "Cursor", "Claude", "Terminal", "iTerm2", "Google Chrome", "Safari", "Firefox", "Docker")
_SERVICES = ("ssh", "sshd", "dockerd", "postgres", "mysqld", "systemd", "Xorg", "gnome-shell", "explorer")
# A pattern such as `dev` or `server` means the project's own, though it is a part of these names.
_MISLEADING = frozenset(("devenv", "gnome-terminal-server", "webstorm", "webstorm64", "cursor-agent"))
_HOST = "claude"


class UsualTable:
    """A table of made-up, usual processes, which is used where the real one is not at hand.

    A kill is broad if it hits one of them. They have no ids, arguments, ports or files.
    """

    def __init__(self, user: str, *, is_windows: bool) -> None:
        known = (SHELLS | INTERPRETERS | AGENTS | EDITORS | TERMINALS | BROWSERS) - _MISLEADING
        names = [_HOST, *sorted(known - {_HOST}), *_RUNTIMES, *_DESKTOP, *_SERVICES]
        if is_windows:
            names += [f"{name}.exe" for name in names]
        self.system = "win32" if is_windows else "linux"
        self.user = user
        # No command can name a negative id.
        self.processes = [
            Process(-1 - index, name, name, f"/usr/bin/{name}", parent=-1000, group=-1, session=-1, user=user)
            for index, name in enumerate(names)
        ]
        self.lineage = [-1]
        self.own_group: int | None = -1

    def sockets(self) -> list[Socket]:
        return []

    def holders_of(self, path: str) -> set[int]:
        return set()

    def in_panes(self, query: list[str]) -> set[int]:
        """Returns the host, which may be in tmux's current pane, unless the query names a
        server or a target.
        """
        is_chosen = not {"-L", "-S", "-t"}.isdisjoint(query)
        return set() if is_chosen else set(self.lineage)

    def interrupted_in(self, query: list[str]) -> set[int]:
        return set()

    def pids_in(self, path: str) -> list[str]:
        return []

    def may_signal(self, process: Process) -> bool:
        return True

    def objection_to(self, process: Process) -> str:
        return process.name

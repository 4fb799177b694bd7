"""A host's terminal UI, in a tmux server of its own."""

import shlex
import shutil
import subprocess
import tempfile
import time

from tests.end_to_end.stage import PATIENCE_SECONDS


class Terminal:
    def __init__(self, stage):
        self._stage = stage
        # Not below the stage: the path of a socket has to be short.
        self._folder = tempfile.mkdtemp(prefix="tmux")
        self._tmux = [shutil.which("tmux"), "-u", "-f", "/dev/null", "-S", f"{self._folder}/socket"]

    def open(self, command, columns=200, rows=50):
        line = f"{shlex.join(map(str, command))}; echo status $?; read"
        self._stage.run([*self._tmux, "new-session", "-d", "-x", str(columns), "-y", str(rows), line])

    def screen(self, colours=False):
        return self._stage.run([*self._tmux, "capture-pane", "-p", *["-e"] * colours]).stdout

    def resize(self, columns):
        self._stage.run([*self._tmux, "resize-window", "-x", str(columns)])

    def press(self, *keys):
        self._stage.run([*self._tmux, "send-keys", *keys])

    def wait_for(self, text, pressing=None):
        """A key that arrives while a UI is still setting up is lost, so `pressing` is repeated."""
        end = time.monotonic() + PATIENCE_SECONDS
        while text not in (screen := self.screen()):
            assert time.monotonic() < end, f"{text!r} never appeared in:\n{screen}"
            if pressing:
                self.press(*[pressing] if isinstance(pressing, str) else pressing)
            time.sleep(1 if pressing else 0.2)
        return screen

    def wait_until_gone(self, text, pressing=None):
        end = time.monotonic() + PATIENCE_SECONDS
        while text in (screen := self.screen()):
            assert time.monotonic() < end, f"{text!r} never left:\n{screen}"
            if pressing:
                self.press(pressing)
            time.sleep(3 if pressing else 0.2)
        return screen

    def close(self):
        subprocess.run([*self._tmux, "kill-server"], capture_output=True)
        shutil.rmtree(self._folder)

"""pi in RPC mode, with the test as its user."""

import json
import subprocess
import threading
from queue import SimpleQueue

from tests.end_to_end.agents import Pi
from tests.end_to_end.stage import PATIENCE_SECONDS


class PiRpc:
    def __init__(self, stage, *options):
        command = [*Pi.command, "--mode", "rpc", *options]
        self.process = stage.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.notices = []
        self._records = SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._records.put(json.loads(line))
        self._records.put({"type": "exited"})

    def send(self, **record):
        print(json.dumps(record), file=self.process.stdin, flush=True)

    def until(self, kind):
        """The next record of a type, or `select` for the next dialog. A dialog before it is a failure."""
        while True:
            record = self._records.get(timeout=PATIENCE_SECONDS)
            found = record["method"] if record["type"] == "extension_ui_request" else record["type"]
            if found == kind:
                return record
            assert found not in ("extension_error", "exited", "select", "agent_settled"), record
            if found == "notify":
                self.notices.append(record["message"])

    def prompt(self, *replies):
        """Runs a turn, and returns its dialogs. A reply is an option's index, or the fields to send."""
        self.send(type="prompt", message="go")
        dialogs = []
        for reply in replies:
            dialogs.append(dialog := self.until("select"))
            fields = {"value": dialog["options"][reply]} if isinstance(reply, int) else reply
            self.send(type="extension_ui_response", id=dialog["id"], **fields)
        self.until("agent_settled")
        return dialogs

    def quit(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE_SECONDS)

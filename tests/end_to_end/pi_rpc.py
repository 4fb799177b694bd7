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
        """The next record of a type, or the next dialog of a kind. A dialog before it is a failure."""
        while True:
            record = self._records.get(timeout=PATIENCE_SECONDS)
            found = record["method"] if record["type"] == "extension_ui_request" else record["type"]
            if found == kind:
                return record
            assert found not in ("extension_error", "exited", "select", "confirm", "agent_settled"), record
            has_ended = found == "response" and (record.get("data") or {}).get("disposition") == "handled"
            assert not (has_ended and kind in ("select", "confirm")), self.notices
            if found == "notify":
                self.notices.append(record["message"])

    def prompt(self, *replies, message="go"):
        """Runs a turn, and returns its dialogs. A reply is an option's index, or the fields to send."""
        self.send(type="prompt", message=message)
        dialogs = [self.answer(reply) for reply in replies]
        self.until("agent_settled")
        return dialogs

    def command(self, text, *replies):
        """Runs a slash command, and returns its dialogs. `notices` are then the command's own."""
        self.notices.clear()
        self.send(type="prompt", message=text, id="command")
        dialogs = [self.answer(reply) for reply in replies]
        self.response("command")
        return dialogs

    def answer(self, reply):
        """True and False answer a confirmation. Text picks the option that holds it."""
        dialog = self.until("confirm" if isinstance(reply, bool) else "select")
        if isinstance(reply, bool):
            reply = {"confirmed": reply}
        elif isinstance(reply, int):
            reply = {"value": dialog["options"][reply]}
        elif isinstance(reply, str):
            (option,) = (option for option in dialog["options"] if reply in option)
            reply = {"value": option}
        self.send(type="extension_ui_response", id=dialog["id"], **reply)
        return dialog

    def response(self, request_id):
        while (record := self.until("response")).get("id") != request_id:
            pass
        assert record["success"], record
        return record.get("data")

    def ask(self, kind, **fields):
        self.send(type=kind, id=kind, **fields)
        return self.response(kind)

    def quit(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE_SECONDS)

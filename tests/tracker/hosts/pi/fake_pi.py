"""pi and its extension, played in this process against the real adapter."""

import itertools
from datetime import UTC, datetime

from tracker.hosts.pi.adapter import PiAdapter
from tracker.hosts.pi.channel import PiRequest


class FakePi:
    """`replies` answer the dialogs in turn. A function among them gets the request and the dialog."""

    def __init__(self, root, session="one"):
        self.context = {"sessionId": session, "cwd": str(root), "hasUI": True, "mode": "rpc"}
        self.entries, self.leaf = {}, ""
        self.busy = self.queued = False
        self.replies, self.dialogs, self.notices, self.markers, self.editor = [], [], [], [], []
        self.badge, self.is_ticking, self.wake_ups = [], False, []
        self.lent, self.prompts, self.excluded_tools = None, [], []
        self._adapter = PiAdapter()
        self._ids = itertools.count(1)

    def lose_child(self):
        self._adapter = PiAdapter()

    def request(self, method, **event):
        context = self.context | {"leaf": self.leaf, "running": self.busy}
        message = {"id": 1, "method": method, "params": {"event": event, "context": context}}
        return self._adapter.answer(PiRequest(self, message))

    def command(self, line, *replies):
        name, _, text = line.removeprefix("/").partition(" ")
        self.replies, self.dialogs, self.notices = list(replies), [], []
        self.request("run_command", name=name, text=text)
        assert self.replies == []
        return "\n".join(self.notices)

    def append(self, kind, **fields):
        entry = {"id": f"e{next(self._ids)}", "parentId": self.leaf, "type": kind, **fields}
        self.leaf = entry["id"]
        self.entries[self.leaf] = entry | {"timestamp": datetime.now(UTC).isoformat()}

    def message(self, role, content=(), **fields):
        self.append("message", message={"role": role, "content": content, **fields})

    def call(self, name, arguments, **result):
        self.message("assistant", [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}])
        self.message("toolResult", toolCallId="c", **result)

    def task(self, prompt, path, content):
        """A whole run that writes one file."""
        self.request("input", text=prompt)
        self.message("user", prompt)
        call = {"toolName": "write", "toolCallId": "c", "input": {"path": str(path)}}
        assert self.request("tool_call", **call) is None
        path.write_text(content)
        self.request("tool_result", **call)
        self.call("write", call["input"])
        self.request("agent_settled")

    def prompts_in_context(self):
        branch = self.do_branch()
        omitted = {entry.get("targetId") for entry in branch}
        messages = (entry.get("message", {}) for entry in branch if entry["id"] not in omitted)
        return [message["content"] for message in messages if message.get("role") == "user"]

    def call_back(self, request, method, params):
        if method in ("select", "confirm"):
            self.dialogs.append(params)
            reply = self.replies.pop(0)
            request.replies.put({"result": reply(request, params) if callable(reply) else reply})
            return
        try:
            request.replies.put({"result": getattr(self, f"do_{method}")(**params)})
        except RuntimeError as error:
            request.replies.put({"error": str(error)})

    def do_notify(self, text, level):
        self.notices.append(text)

    def do_prependToEditor(self, text):
        self.editor.append(text)

    def do_position(self):
        return {"leaf": self.leaf, "busy": self.busy, "queued": self.queued}

    def do_branch(self, leaf=None):
        entry = self.entries.get(self.leaf if leaf is None else leaf)
        return [*self.do_branch(entry["parentId"]), entry] if entry else []

    def do_watch(self, badge, everyMs):
        self.badge, self.is_ticking = badge, bool(everyMs)

    def do_canWake(self):
        return not self.busy

    def do_wake(self, text, summary, **prompt):
        if self.busy:
            return False
        if prompt:
            self._send(text, **prompt)
        else:
            self.wake_ups.append(text)
        return True

    def do_steerWithLoan(self, prompt, tool, lapsed):
        if self.lent or tool["name"] in self.excluded_tools:
            return "occupied" if self.lent else "excluded"
        self.lent, outcome = tool["name"], "queued" if self.busy else "started"
        self._send(prompt["text"], prompt["typed"], prompt["task"])
        return outcome

    def do_tellModel(self, text):
        self.append("custom_message", content=text)

    def do_lentTool(self):
        return self.lent

    def do_endLoan(self):
        lent, self.lent = self.lent, None
        return lent

    def settle(self, **fields):
        self.busy, self.notices = False, []
        self.request("agent_settled", lentTool=self.do_endLoan(), **fields)
        return "\n".join(self.notices)

    def _send(self, text, typed, task):
        self.prompts.append(text)
        if not self.busy:
            self.busy = True
            self.request("before_agent_start", task=task)
        self.append("custom_message", typed=typed)

    def do_stop(self):
        was_busy, self.busy = self.busy, False
        if was_busy:
            self.request("agent_settled", aborted=True, lentTool=self.do_endLoan())

    def do_omit(self, leaf, ids, marker):
        if self.busy or leaf != self.leaf:
            return False
        for target in ids:
            self.append("context_edit", targetId=target, replacement=None)
        return self._mark(marker)

    def do_navigate(self, id, marker):
        entry = self.entries[id]
        self.leaf = entry["parentId"] if entry.get("message", {}).get("role") == "user" else id
        return self._mark(marker)

    def _mark(self, marker):
        self.append("custom")
        self.markers.append("[{command}] {text}".format(**marker))
        return True

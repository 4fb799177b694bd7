"""A model on loopback that speaks each host's API. Run as a program, so that it can have a network namespace.

It prints its port. In the folder that it is given, it takes tool calls from `steps.json`, one for each
request, and adds each request's body to `requests.jsonl`. With no step left, it says FINISHED. The step
OUTAGE is answered with an error, and STALL with a reply that never ends. For pi, TOGETHER has a list of
steps, which go out in one message. A conversation that opens with SUBAGENTS_TASK takes its steps from
`subagent_steps.json`.
"""

import fcntl
import itertools
import json
import socket
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FINISHED = "The script has run out."
OUTAGE = ["", "outage"]
STALL = ["", "stall"]
TOGETHER = "together"
SUBAGENTS_TASK = "Do the part of the subagent."


def chat_completions(call_id, name, arguments):
    calls = [
        {
            "index": index,
            "id": call_id + "x" * index,
            "type": "function",
            "function": {"name": step[0], "arguments": json.dumps(step[1])},
        }
        for index, step in enumerate(arguments if name == TOGETHER else [(name, arguments)])
    ]
    delta, reason = ({"tool_calls": calls}, "tool_calls") if name else ({"content": FINISHED}, "stop")
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def messages(call_id, name, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "m", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": FINISHED}
    if name:
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if name else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(call_id, name, arguments):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": FINISHED}]}
    if isinstance(arguments, str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": name, "input": arguments}
    elif name:
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
    yield {"type": "response.created", "response": {"id": f"resp_{call_id}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{call_id}"}}


def generate_content(call_id, name, arguments):
    part = {"functionCall": {"name": name, "args": arguments}} if name else {"text": FINISHED}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {
    "/chat/completions": chat_completions,
    "/messages": messages,
    "/responses": responses,
    ":streamGenerateContent": generate_content,
}


class Model(BaseHTTPRequestHandler):
    numbers = itertools.count(1)
    one_at_a_time = threading.Lock()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if api is None:
            return self.send_error(404)
        step = self.next_step(body)
        if step == OUTAGE:
            return self.send_error(400)
        events = api(f"call_{next(self.numbers)}", *((None, None) if step == STALL else step))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            named = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{named}data: {json.dumps(event)}\n\n".encode())
            if step == STALL:
                return self.rfile.read()
        return self.wfile.write(b"data: [DONE]\n\n" if api is chat_completions else b"")

    def next_step(self, body):
        folder = Path(sys.argv[1])
        with self.one_at_a_time:
            with (folder / "requests.jsonl").open("a") as log:
                log.write(json.dumps(body) + "\n")
            is_subagent = SUBAGENTS_TASK in json.dumps(body.get("messages", [])[:1])
            script = folder / ("subagent_steps.json" if is_subagent else "steps.json")
            steps = json.loads(script.read_text())
            # Hosts also ask for titles and summaries, and offer no tools then, or one for the title.
            tools = [tool for tool in body.get("tools") or () if "session_title" not in str(tool)[:80]]
            # Codex lists its tools among the input, and gives a schema for its title.
            is_codex_turn = "input" in body and "format" not in body.get("text", {})
            if not steps or not (tools or is_codex_turn):
                return None, None
            script.write_text(json.dumps(steps[1:]))
            return steps[0]

    def log_message(self, *_):
        pass


def bring_loopback_up():
    set_flags, up = 0x8914, 0x1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    if "--in-namespace" in sys.argv:
        bring_loopback_up()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    # Ends with the test, even one that is killed.
    sys.stdin.read()

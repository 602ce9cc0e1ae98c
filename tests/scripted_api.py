"""A stand-in for the Messages API, on loopback, for running the real client."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tool(name, **given):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": given}


def bash(command):
    return tool("Bash", command=command)


def reply(text):
    return {"type": "text", "text": text}


class ScriptedApi(ThreadingHTTPServer):
    """Answers each request with the next step of `script`, and then with plain text."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


def _streamed(index, block):
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield "content_block_start", {"index": index, "content_block": opening}
    yield "content_block_delta", {"index": index, "delta": delta}
    yield "content_block_stop", {"index": index}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.dumps(request["messages"], ensure_ascii=False)
        self.server.requests.append(text)
        # The UI's side requests, such as for a title, offer no tools and must not use up the script.
        step = self.server.script.pop(0) if self.server.script and request.get("tools") else reply("Done.")
        step = step(text) if callable(step) else step
        blocks = step if isinstance(step, list) else [step]  # A list is a batch of calls in one reply.
        usage = {"input_tokens": len(text) // 4, "output_tokens": 1}
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": usage,
        }
        reason = "end_turn" if blocks[-1]["type"] == "text" else "tool_use"
        events = [
            ("message_start", {"message": message}),
            *(event for index, block in enumerate(blocks) for event in _streamed(index, block)),
            ("message_delta", {"delta": {"stop_reason": reason}, "usage": usage}),
            ("message_stop", {}),
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, fields in events:
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n".encode())

"""A stand-in for the Messages, Responses and Gemini APIs, on loopback, for running the real clients."""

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

    def _send_other(self, events):
        is_streamed = "generateContent" not in self.path
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        for event in events:
            self.wfile.write((f"data: {json.dumps(event)}\n\n" if is_streamed else json.dumps(event)).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.dumps(request.get("messages") or request, ensure_ascii=False)
        self.server.requests.append(text)
        self.server.system = json.dumps(request.get("system", ""))
        # The UI's side requests, such as for a title, offer no tools and must not use up the script.
        has_tools = request.get("tools") or "additional_tools" in text
        step = self.server.script.pop(0) if self.server.script and has_tools else reply("Done.")
        step = step(text) if callable(step) else step
        if "messages" not in request:
            self._send_other((_responses_events if "input" in request else _gemini_events)(step))
            return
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


def _responses_item(step):
    shared = {"id": f"item_{uuid.uuid4().hex}", "call_id": f"call_{uuid.uuid4().hex}"}
    if step["type"] == "text":
        content = [{"type": "output_text", "text": step["text"]}]
        return {"type": "message", "id": shared["id"], "role": "assistant", "content": content}
    if "text" in step["input"]:
        return shared | {"type": "custom_tool_call", "name": step["name"], "input": step["input"]["text"]}
    return shared | {"type": "function_call", "name": step["name"], "arguments": json.dumps(step["input"])}


def _responses_events(step):
    """As Codex takes them."""
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": _responses_item(step)}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _gemini_events(step):
    is_text = step["type"] == "text"
    part = {"text": step["text"]} if is_text else {"functionCall": {"name": step["name"], "args": step["input"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 11}}

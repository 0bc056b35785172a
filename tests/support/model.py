"""A scripted model on loopback, in the wire formats of Anthropic, OpenAI (chat and responses) and Gemini.

    with serve_model(lambda asked: Say(asked.text.upper())) as model:
        ...  # point a client at model.url, then look at model.log

Clients make side requests for titles and summaries, so a script should go by what is asked, not by order.
"""

import contextlib
import json
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import serving


@dataclass
class Say:
    text: str


@dataclass
class Use:
    tool: str
    arguments: dict
    namespace: str | None = None  # in which Codex declares the tools of an MCP server


@dataclass
class Refuse:
    status: int


@dataclass
class Asked:
    wire: str  # anthropic, responses, chat or gemini
    body: dict
    said: list[str]  # the text of each user message
    results: list[str]  # of the tools used since the user last spoke
    tools: list[str]
    answered_at: float | None = None  # time.monotonic() of the answer's last byte

    @property
    def text(self):
        return self.said[-1] if self.said else ""


@dataclass
class Model:
    url: str
    log: list[Asked] = field(default_factory=list)


@contextlib.contextmanager
def serve_model(script):
    """`script` takes an Asked, and gives a Say, a Use or a Refuse. It may block, to keep a turn going."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            wire = next((wire for end, wire in _PATHS.items() if self.path.split("?")[0].endswith(end)), None)
            if not wire:
                return self.send_error(404)
            asked = _parse(wire, body)
            model.log.append(asked)
            if isinstance(answer := script(asked), Refuse):
                return self.send_error(answer.status)
            whole, events = _FORMATS[wire](answer)
            streams = body.get("stream") or "alt=sse" in self.path
            with contextlib.suppress(ConnectionError):  # a cancelled turn
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
                self.end_headers()
                self.wfile.write(("".join(map(_event, events)) if streams else json.dumps(whole)).encode())
            asked.answered_at = time.monotonic()
            return None

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        model = Model(f"http://127.0.0.1:{server.server_port}")
        yield model


def _parse(wire, body):
    said, results = [], []
    messages = body.get("messages") or body.get("input") or body.get("contents") or []
    for message in [{"role": "user", "content": messages}] if isinstance(messages, str) else messages:
        content = message.get("content") or message.get("parts") or []
        parts = [{"text": content}] if isinstance(content, str) else content
        outputs = [part for part in parts if "tool_use_id" in part or "functionResponse" in part]
        if message.get("role") == "tool" or message.get("type") == "function_call_output":
            outputs = [message]
        results += map(_text_of, outputs)
        texts = [text for part in parts if (text := part.get("text")) and not text.startswith("<system-")]
        if message.get("role") == "user" and texts:  # after a refused tool, one message holds both
            said.append("\n".join(texts))
            results = []
    declared = (each for tool in body.get("tools") or [] for each in tool.get("functionDeclarations", [tool]))
    return Asked(wire, body, said, results, [tool.get("function", tool).get("name") for tool in declared])


def _text_of(output):
    found = output.get("content") or output.get("output") or output.get("functionResponse") or ""
    if isinstance(found, list):
        return "\n".join(part.get("text") or json.dumps(part) for part in found)
    return found if isinstance(found, str) else json.dumps(found)


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data and data != "[DONE]" else ""
    return f"{name}data: {data if data == '[DONE]' else json.dumps(data)}\n\n"


def _new_id(kind):
    return f"{kind}_{uuid.uuid4().hex}"


def _anthropic(answer):
    if isinstance(answer, Say):
        block, stop = {"type": "text", "text": answer.text}, "end_turn"
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": answer.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": answer.tool, "input": answer.arguments}
        empty, stop = block | {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "usage": usage,
    }
    return message | {"content": [block], "stop_reason": stop}, [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(answer):
    if isinstance(answer, Say):
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    else:
        item = {"type": "function_call", "call_id": _new_id("call"), "name": answer.tool}
        item["arguments"] = json.dumps(answer.arguments)
        item |= {"namespace": answer.namespace} if answer.namespace else {}
    response = {"id": _new_id("resp"), "object": "response", "created_at": 1, "model": "scripted"}
    whole = response | {"status": "completed", "output": [item]}
    return whole, [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _chat(answer):
    if isinstance(answer, Say):
        message, finish = {"role": "assistant", "content": answer.text}, "stop"
    else:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    common = {"id": _new_id("chat"), "created": 1, "model": "scripted"}
    chunk, choice = common | {"object": "chat.completion.chunk"}, {"index": 0, "finish_reason": finish}
    return common | {
        "object": "chat.completion",
        "choices": [choice | {"message": message}],
        "usage": usage,
    }, [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [choice | {"delta": {}}], "usage": usage},
        "[DONE]",
    ]


def _gemini(answer):
    if isinstance(answer, Say):
        part = {"text": answer.text}
    else:
        part = {"functionCall": {"name": answer.tool, "args": answer.arguments}}
    whole = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    return whole, [whole]


_PATHS = {
    "/messages": "anthropic",
    "/responses": "responses",
    "/completions": "chat",
    "enerateContent": "gemini",
}
_FORMATS = {"anthropic": _anthropic, "responses": _responses, "chat": _chat, "gemini": _gemini}

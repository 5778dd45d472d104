"""A stand-in for a vision model's server, on loopback. It keeps what it is sent, and answers as it is told."""

import base64
import contextlib
import io
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

KEY = "sk-made-up-4f9a7c21"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def picture(self):
        url = next(part["image_url"]["url"] for part in self.body["messages"][0]["content"] if "image_url" in part)
        return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))))


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 200}}


def failure(status, message, headers=None, **details):
    return status, headers or {}, {"error": {"message": message, **details}}


class ModelServer(ThreadingHTTPServer):
    """`reply` is a text, a (status, headers, body), or a function from the request to either."""

    request_queue_size = 128

    def __init__(self, engines_dir=None, path="/v1"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.engines_dir, self.reply, self.requests = engines_dir, "", []
        self.url = f"http://127.0.0.1:{self.server_port}{path}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def write_profile(self, name="model", **options):
        table = {"adapter": "openai", "base_url": self.url, "model": f"{name}-vl"} | options
        rows = (f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        (self.engines_dir / f"{name}.toml").write_text("".join(rows))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = self.server.reply(request) if callable(self.server.reply) else self.server.reply
        status, headers, answer = completion(reply) if isinstance(reply, str) else reply
        data = json.dumps(answer).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass

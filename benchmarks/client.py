"""A blocking MCP client on stdio, for the benchmarks and the tests. It shares no code with the server's SDK."""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

COMMAND = (sys.executable, "-m", "ocr_eval_mcp")
PATIENCE, MOST_REPLIES = 120, 300


def environment(**settings):
    """This process's, with only the given settings. Output is left buffered, as real clients leave it."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("OCR_MCP_", "PYTHONUNBUFFERED"))}
    # The user's own corrections must neither count nor be changed.
    settings.setdefault("corrections_dir", Path(tempfile.gettempdir()) / f"corrections-{uuid.uuid4()}")
    return kept | {
        name if name.isupper() else f"OCR_MCP_{name.upper()}": str(value) for name, value in settings.items()
    }


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def http_server(*arguments, log=subprocess.DEVNULL, **settings):
    """Serves on loopback, and gives the port."""
    port = free_port()

    def is_up():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    command = [*COMMAND, "serve", "--http", "--port", str(port), *arguments]
    with subprocess.Popen(command, env=environment(**settings), stderr=log) as process:
        try:
            wait_until(is_up)
            yield port
        finally:
            process.terminate()


class ToolError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.hint = error["code"], error["message"], error["hint"]


class Client:
    def __init__(self, arguments=(), popen=None, protocol="2025-11-25", **settings):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen([*COMMAND, *arguments], env=environment(**settings), **pipes, **(popen or {}))
        self.progress = []
        self._waiting, self._ids, self._lock = {}, itertools.count(1), threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()
        hello = {"protocolVersion": protocol, "capabilities": {}, "clientInfo": {"name": "client", "version": "1"}}
        self.greeting = self.request("initialize", hello).result(PATIENCE)
        self.send(method="notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(20)

    def _listen(self):
        try:
            for message in map(json.loads, self.process.stdout):
                if "id" in message:
                    self._waiting.pop(message["id"]).set_result(message.get("result") or message)
                elif message["method"] == "notifications/progress":
                    self.progress.append(message["params"])
        finally:
            for reply in self._waiting.values():
                reply.set_exception(EOFError("The server stopped, or wrote something that is not JSON."))

    def send(self, **message):
        with self._lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, params):
        reply = Future()
        reply.id = next(self._ids)
        self._waiting[reply.id] = reply
        self.send(id=reply.id, method=method, params=params | {"_meta": {"progressToken": reply.id}})
        return reply

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list", {}).result(PATIENCE)["tools"]}

    def start(self, tool, /, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": json.loads(json.dumps(arguments, default=str))})

    def raw(self, tool, /, **arguments):
        return self.start(tool, **arguments).result(PATIENCE)

    def call(self, tool, /, **arguments):
        return self.answer(tool, self.raw(tool, **arguments))

    def answer(self, tool, result):
        answer = json.loads(result["content"][0]["text"])
        if result.get("isError"):
            raise ToolError(answer["error"])
        return answer

    def replies(self, tool, /, **arguments):
        replies = [self.call(tool, **arguments)]
        while cursor := replies[-1].get("next_cursor"):
            assert len(replies) < MOST_REPLIES, "the job does not end"
            replies.append(self.call(tool, **arguments | {"cursor": cursor}))
        return replies

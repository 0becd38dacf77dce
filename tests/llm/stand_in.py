"""An OpenAI-compatible server on loopback that counts words, and has whatever fault a test gives it."""

import json
import math
import re
import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from local_agents.llm.model_files.library import ModelLibrary
from local_agents.llm.model_files.profiles import CPU
from local_agents.llm.opener import open_model
from tests.scripted import BAD, GOOD, fitting_json

_GOOD_LABELS = ("positive", "low", "good", "large", "long", "wide", "yes")
_BAD_LABELS = ("negative", "high", "bad", "small", "short", "tight", "no")


class StandIn:
    """`faults` are met by the next completions, one each: a status, "hang", "drop", "html" or a function."""

    def __init__(self):
        self.weights, self.key, self.context, self.kept = "first", None, 4096, int
        self.logprobs = self.schemas = self.prefills = self.counts = True
        self.unlisted, self.seconds = lambda prompt: (), 0
        self.faults, self.requests, self.busy, self.most_busy = [], [], 0, 0
        self._lock, self.port = threading.Lock(), 0
        self.start()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.socket.listen(64)
        self._server.stand_in, self.port = self, self._server.server_port
        self.address = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def open(self, folder, name="server:tiny", **settings):
        return open_model(
            name, CPU.model_copy(update={"server": self.address, **settings}), ModelLibrary(folder)
        )

    def complete(self, body):
        with self._lock:
            fault, self.busy = self.faults.pop(0) if self.faults else None, self.busy + 1
            self.most_busy = max(self.most_busy, self.busy)
        time.sleep(1 if fault == "hang" else self.seconds)
        with self._lock:
            self.busy -= 1
        if isinstance(fault, int):
            return fault, {"error": {"message": f"fault {fault}"}}
        if fault in ("drop", "html"):
            return 200, fault
        messages = body["messages"]
        begun = self.prefills and messages[-1]["role"] == "assistant"
        tokens = sum(len(each["content"].split()) + 4 for each in messages) - 4 * begun
        if tokens > self.context:
            return 400, {
                "error": {"message": f"This model's maximum context length is {self.context} tokens."}
            }
        answer = {"choices": [self._choice(body, " " * begun)]}
        if self.counts:
            answer["usage"] = {"prompt_tokens": self.kept(tokens), "completion_tokens": 1}
        return 200, fault(answer) if callable(fault) else answer

    def _choice(self, body, space):
        prompt, text = body["messages"][0]["content"], "I think so."
        if self.schemas and (wanted := body.get("response_format")):
            text = _fitting(wanted["json_schema"]["schema"])
        choice = {"message": {"content": text}, "finish_reason": "stop"}
        if self.logprobs and body.get("logprobs"):
            odds = len(GOOD.findall(prompt)) - len(BAD.findall(prompt))
            odds += 4 * zlib.crc32((self.weights + prompt).encode()) / 2**32 - 2
            good = -math.log1p(math.exp(-odds)) - 2
            scores = dict.fromkeys(_GOOD_LABELS, good) | dict.fromkeys(_BAD_LABELS, good - odds)
            top = [
                {"token": space + w, "logprob": s}
                for w, s in scores.items()
                if w not in self.unlisted(prompt)
            ]
            choice["logprobs"] = {"content": [{"top_logprobs": top}]}
        return choice


def _fitting(schema):
    if "anyOf" in schema or {"text", "claims"} & set(schema["properties"]):
        return fitting_json(schema)
    return json.dumps({name: field["enum"][0] for name, field in schema["properties"].items()})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listed = {"data": [{"id": "tiny"}, {"id": "other"}]}
        self._answer(
            None, lambda: (200, listed) if self.path == "/v1/models" else (404, {"error": "no path"})
        )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(body, lambda: self.server.stand_in.complete(body))

    def _answer(self, body, work):
        stand_in, sent = self.server.stand_in, re.sub("^Bearer ", "", self.headers.get("Authorization", ""))
        stand_in.requests.append((dict(self.headers), body))
        status, answer = work() if stand_in.key in (None, sent) else (401, {"error": f"wrong key {sent}"})
        if answer == "drop":
            return
        with suppress(OSError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if answer == "html" else "application/json")
            self.send_header("Location", f"{stand_in.address}/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass

"""A small server of OpenAI's chat protocol on 127.0.0.1, which can be slow and can fail."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP, KEEP_ALIVE = "drop", "keep alive"


def careful(prompt):
    """Stands in for a model. It lays what it recalls of the dice, and ends each look at once."""
    legal = re.findall(r"Your legal moves: (.*)\.", prompt)[-1].split(", ")
    recall = " ".join(re.findall(r"(?:you recall|you glimpsed): (.*)", prompt))
    snake = re.search(r"The snake, first card first: (.*)", prompt)[1]
    for animal in (move.removeprefix("lay ") for move in legal if move.startswith("lay ")):
        if sum(map(int, re.findall(rf"(\d+) {animal}", recall))) > snake.count(animal):
            return f"A {animal} should be left.\nFinal answer: lay {animal}"
    return "I choose to pass." if "pass" in legal else legal[-1]


def completion(content, finish_reason="stop", **others):
    """The status and body of a response with this content."""
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"model": "mock", "choices": [choice], "usage": usage} | others


class ChatServer(ThreadingHTTPServer):
    """`trouble(number)` gives None, `DROP`, `KEEP_ALIVE`, a status, or a status with its body.

    `answer(prompt)` gives a text, a message, or a status with its body.
    """

    request_queue_size = 256

    def __init__(self, answer=careful, trouble=None, delay=0, key=None, takes_any_name=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.trouble, self.delay = answer, trouble, delay
        self.key, self.takes_any_name = key, takes_any_name
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"llm,model=mock,url={self.url}"
        self.requests, self.headers, self.answered = [], [], []
        self.listed, self.lock = ["mock"], threading.Lock()

    def handle_error(self, *_):
        """A client that is killed resets its connections."""

    def respond(self, request, headers):
        with self.lock:
            self.requests.append(request)
            self.headers.append(headers)
            number = len(self.requests)
        given = headers.get("authorization")
        if self.key and given != f"Bearer {self.key}":
            return 401, _error(f"Incorrect API key provided: {given}")
        if request["model"] != "mock" and not self.takes_any_name:
            return 404, _error("The model does not exist.")
        if trouble := self.trouble and self.trouble(number):
            return (trouble, _error(f"Trouble with {given}")) if type(trouble) is int else trouble
        time.sleep(self.delay)
        prompt = request["messages"][-1]["content"]
        answer = self.answer(prompt)
        if isinstance(answer, tuple):
            return answer
        self.answered.append(prompt)
        message = answer if isinstance(answer, dict) else {"content": answer}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
        usage = {"prompt_tokens": 100, "completion_tokens": 7}
        return 200, {"model": "mock", "choices": [choice], "usage": usage}


@contextmanager
def serving(**how):
    with ChatServer(**how) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(200, {"object": "list", "data": [{"id": name} for name in self.server.listed]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.path != "/v1/chat/completions":
            self._send(404, _error("Not found"))
        elif (response := self.server.respond(request, headers)) == DROP:
            self.close_connection = True
        elif response == KEEP_ALIVE:
            self._keep_alive()
        else:
            self._send(*response)

    def _keep_alive(self):
        """Send blank lines for two seconds, and then a legal move."""
        content = json.dumps(completion("pass")[1]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(200 + len(content)))
        self.end_headers()
        for _ in range(200):
            self.wfile.write(b"\n")
            time.sleep(0.01)
        self.wfile.write(content)

    def _send(self, status, body, headers=()):
        content = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (("Content-Type", "application/json"), *headers):
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def _error(message):
    return {"error": {"message": message}}

"""A stand-in for GitHub on loopback: its REST API under /api/v3, git over HTTP, and faults on demand."""

import base64
import gzip
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.bot import openapi
from tests.bot.hub import Rejected

TOKEN = "stand-in-token-4471"


@dataclass
class Fault:
    """Meets the next `times` requests whose `METHOD /path` matches `request`."""

    request: str
    #: An HTTP status, "hang" to answer nothing until the client gives up, or "drop" to close the connection.
    status: object = 502
    times: int = 1
    #: The request takes effect, and only its answer is lost.
    after: bool = False
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"


class Server(ThreadingHTTPServer):
    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hub = hub
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults, self.violations = [], [], []
        self.read_only = False
        self.page_size = 100
        #: Called with each request before it is answered.
        self.watcher = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith(("GET", "FETCH"))]

    @property
    def fetched(self):
        return any(request.startswith("FETCH") for request in self.requests)

    def take_fault(self, request):
        for fault in self.faults:
            if fault.times and re.search(fault.request, request):
                fault.times -= 1
                return fault
        return None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _serve(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_api = url.path.startswith("/api/v3/")
        path = url.path.removeprefix("/api/v3")
        request = f"{self.command if is_api else 'FETCH'} {path}"
        self.server.requests.append(request)
        self.server.watcher(request)
        fault = self.server.take_fault(request)
        if fault is None or fault.after:
            reply = self._api(path, dict(parse_qsl(url.query)), data) if is_api else self._git(data)
        if fault is None:
            self._send(*reply)
        elif fault.status == "hang":
            self.rfile.read()
        elif fault.status != "drop":
            self._send(*_json(fault.status, {"message": fault.message}, fault.headers))

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _serve

    def _api(self, path, query, data):
        body = json.loads(data) if data else None
        self.server.violations += openapi.violations(self.command, path, query, body)
        if self.headers.get("Authorization", "").split()[1:] != [TOKEN]:
            return _json(401, {"message": "Bad credentials"})
        if self.server.read_only and self.command != "GET":
            return _json(403, {"message": "Resource not accessible by integration"})
        page, size = int(query.pop("page", 1)), min(int(query.pop("per_page", 30)), self.server.page_size)
        try:
            answer = self.server.hub.answer(self.command, unquote(path), query, body)
        except Rejected as rejection:
            return _json(rejection.status, {"message": rejection.message})
        if isinstance(answer, list):
            link = f'<{self.server.url}/api/v3{path}?page={page + 1}>; rel="next"'
            headers = {"Link": link} if len(answer) > page * size else {}
            return _json(200, answer[(page - 1) * size : page * size], headers)
        return (204, b"", {}) if answer is None else _json(201 if self.command == "POST" else 200, answer)

    def _git(self, data):
        credentials = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {credentials}":
            return 401, b"", {"WWW-Authenticate": "Basic"}
        asking = self.command == "GET"
        command = [
            "git",
            "upload-pack",
            "--stateless-rpc",
            *["--advertise-refs"] * asking,
            self.server.hub.repo.root,
        ]
        data = gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data
        environment = {"PATH": os.environ["PATH"], "GIT_PROTOCOL": self.headers["Git-Protocol"]}
        output = subprocess.run(command, input=data, env=environment, capture_output=True).stdout
        kind = "advertisement" if asking else "result"
        return 200, output, {"Content-Type": f"application/x-git-upload-pack-{kind}"}

    def _send(self, status, content, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


def _json(status, data, headers=None):
    return status, json.dumps(data).encode(), {"Content-Type": "application/json", **(headers or {})}

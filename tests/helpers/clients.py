"""A plain HTTP client for a daemon that a test has started."""

import json
import os
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import jsonschema_rs
import pytest

from daemons import serving
from support import Repo

_KEPT = ("PYTHON", "COVERAGE_", "SYSTEM", "TMP", "TEMP", "LANG", "LC_", "LD_")
_DOCUMENT = {}


@contextmanager
def shared_daemon(folder, files):
    """A client for several tests, which saves each a start. No test's own isolation is yet in force."""
    repo = Repo(folder.resolve() / "project")
    for path, content in files.items():
        repo.write(path, content)
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name != "PATH" and not name.startswith(_KEPT)]:
                patch.delenv(name)
            for name in ("HOME", "USERPROFILE"):
                patch.setenv(name, str(folder))
            repo.git("init", "-q", "-b", "main")
            api = Client(stack.enter_context(serving(repo)))
        yield api
        assert api.token not in api.daemon.output


class Client:
    def __init__(self, daemon):
        self.daemon, self.repo = daemon, daemon.repo
        self.url, self.token = daemon.announced["url"], daemon.announced["token"]
        self.port = int(self.url.rpartition(":")[2])
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=30))

    def send(self, method, path, body=None, headers=None):
        """The response, with its bytes as `body`. Given headers replace the token."""
        with self.connect() as connection:
            headers = {"Content-Type": "application/json", **(self.bearer if headers is None else headers)}
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            response.body = response.read()
        if response.status >= 400:
            error = json.loads(response.body)["error"]
            assert error.keys() == {"status", "code", "message"} and error["status"] == response.status
        return response

    def json(self, method, path, body=None, status=200):
        """A reply that has this status, and the shape that the OpenAPI document gives."""
        response = self.send(method, path, body)
        assert response.status == status, response.body
        content = json.loads(response.body)
        if status < 400:
            given = path.partition("?")[0].split("/")
            (operation,) = (
                methods[method.lower()]
                for template, methods in self.document["paths"].items()
                if len(parts := template.split("/")) == len(given)
                and all(part == each or part[:1] == "{" for part, each in zip(parts, given, strict=True))
            )
            schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
            jsonschema_rs.validate(schema | {"components": self.document["components"]}, content)
        return content

    def get(self, path, status=200):
        return self.json("GET", path, status=status)

    def post(self, path, body=None, status=200):
        return self.json("POST", path, body, status)

    @property
    def document(self):
        """Every daemon has the same, so one is asked."""
        if not _DOCUMENT:
            _DOCUMENT.update(json.loads(self.send("GET", "/openapi.json", headers={}).body))
        return _DOCUMENT

    @contextmanager
    def stream(self, query="", **headers):
        """The stream's messages that have data, each as {field: value}."""
        with self.connect() as connection:
            connection.request("GET", f"/api/events/stream?{query}", headers=self.bearer | headers)
            with connection.getresponse() as response:
                assert response.status == 200 and response.headers.get_content_type() == "text/event-stream"
                yield _messages(response)


def _messages(response):
    message = {}
    for line in response:
        if line := line.decode().rstrip("\n"):
            field, _, value = line.partition(": ")
            message[field] = json.loads(value) if field in ("id", "data") else value
        else:
            if "data" in message:
                yield message
            message = {}

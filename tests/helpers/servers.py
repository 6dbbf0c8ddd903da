"""A real `remora lsp` or `remora mcp`, sent raw JSON-RPC, since a client library would refuse to send odd values."""

import json
import subprocess
import tempfile
from contextlib import ExitStack

from support import REMORA


class Server(ExitStack):
    def __init__(self, repo, command):
        super().__init__()
        self._is_framed = command == "lsp"
        log = self.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        self._log = self.enter_context(open(log.name, errors="replace"))  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        self.process = self.enter_context(subprocess.Popen([*REMORA, command], cwd=repo.root, **pipes))
        self.callback(self.process.kill)

    def tell(self, method, **parameters):
        self._send(method=method, params=parameters)

    def ask(self, method, **parameters):
        """Fails on an error of the protocol, and on a traceback in the server's log."""
        self._send(id=0, method=method, params=parameters)
        while "method" in (message := self._receive()):
            if "id" in message:
                self._send(id=message["id"], result=None)
        said = self._log.read()
        assert "result" in message and "Traceback" not in said, f"{message}\n{said}"

    def _send(self, **fields):
        body = json.dumps({"jsonrpc": "2.0", **fields}).encode()
        self.process.stdin.write(
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body) if self._is_framed else body + b"\n"
        )
        self.process.stdin.flush()

    def _receive(self):
        line = self.process.stdout.readline()
        assert line, f"the server has ended\n{self._log.read()}"
        while self._is_framed and self.process.stdout.readline().strip():
            pass
        return json.loads(self.process.stdout.read(int(line.split()[1])) if self._is_framed else line)

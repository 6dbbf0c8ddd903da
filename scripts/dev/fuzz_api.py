"""Run schemathesis against a daemon on a scratch project that has no model.

It fails on a 5xx, on a reply that the OpenAPI document does not describe, and on a route that ignores the token.
Made-up ids only ever meet a 404, so one run is given real ones.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REMORA = [sys.executable, "-P", "-m", "remora"]
# Most of a short run would go to collecting garbage.
SCHEMATHESIS = [sys.executable, "-c", "import gc, schemathesis.cli as c; gc.set_threshold(200_000); c.schemathesis()"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
CART = "class Cart:\n    def total(self):\n        return tax(1)\n\n\ndef tax(amount):\n    return amount / 5\n"


def remora(*args: str) -> object:
    return json.loads(subprocess.run([*REMORA, *args, "--json"], stdout=subprocess.PIPE, check=False).stdout)


def furnish() -> dict[str, str]:
    """Make a project here, with a stale note and a broken call. Returns real values for the API's parameters."""
    subprocess.run(["git", "init", "-q"], check=True)
    Path("cart.py").write_text(CART)
    note = remora("note", "add", "tax", "A fifth.")
    Path("cart.py").write_text(CART.replace("tax(amount)", "tax(amount, rate)"))
    finding_id = remora("check")[0]["finding_id"]
    return {"path.agent_id": note["agent_id"], "path.note_id": note["note_id"], "path.finding_id": finding_id}


def fuzz(announced: dict[str, str], parameters: dict[str, str], options: list[str]) -> int:
    lines = ["[parameters]", *(f'"{name}" = "{value}"' for name, value in parameters.items())]
    Path("schemathesis.toml").write_text("\n".join(lines))
    command = [*SCHEMATHESIS, "run", f"{announced['url']}/openapi.json", "--checks", CHECKS]
    command += ["--header", f"Authorization: Bearer {announced['token']}", "--max-redirects", "0", "--warnings", "off"]
    # The stream never ends.
    command += ["--exclude-path", "/api/events/stream", "--generation-database", "none", *options]
    return subprocess.run(command, check=False).returncode


def run(examples: int, seed: int, is_quick: bool) -> int:
    real = furnish()
    announcement, log = Path(".remora/daemon.json"), Path("../log")
    options = ["--max-examples", str(examples), "--seed", str(seed), *(["--phases", "fuzzing"] if is_quick else [])]
    with log.open("wb") as stderr, subprocess.Popen([*REMORA, "serve", "--port", "0"], stderr=stderr) as daemon:
        try:
            while not announcement.exists():
                if daemon.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.02)
            announced = json.loads(announcement.read_bytes())
            failures = sum(fuzz(announced, given, options) for given in ([real] if is_quick else [real, {}]))
        finally:
            daemon.terminate()
    errors = [line for line in log.read_text().splitlines() if json.loads(line)["level"] == "error"]
    print(*errors, sep="\n")
    return int(bool(failures or errors or daemon.returncode))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=100, help="for each route")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="only the fuzzing phase, and only with real ids")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        for name in list(os.environ):
            if name.startswith(("REMORA_", "XDG_", "GIT_")) or name.lower().endswith("_proxy"):
                del os.environ[name]
        os.environ["HOME"] = os.environ["USERPROFILE"] = home
        # Its tables of Unicode take a second to make.
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(Path(__file__).resolve().parents[2] / ".hypothesis")
        (project := Path(home, "project")).mkdir()
        with contextlib.chdir(project):
            return run(args.examples, args.seed, args.quick)


if __name__ == "__main__":
    sys.exit(main())

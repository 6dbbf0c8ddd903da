"""Have a release write the fixtures that later versions are held to.

    python scripts/dev/pin_release.py CHECKOUT [--into tests/fixtures/format-1]

CHECKOUT is a clone of the release, with its `.venv` set up. Nothing here imports Remora.

    state.tar.gz    `project/`, with its `.git` and `.remora`, and `backup.zip`
    state.json      what the release's commands said of that project
    surface.json    its public surface: see tests/helpers/surface.py

Times and the ids of notes differ from run to run, so the first two belong together. Never replace a fixture to make
a test pass: give a new release a folder of its own.
"""

import argparse
import gzip
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/helpers"))

import surface  # noqa: E402
from models import KEY, call, failure, scripted_model  # noqa: E402
from support import Repo, wait_for  # noqa: E402

FILES = {
    "cart.py": """
        def total(prices, tax=0):
            return round(sum(prices) * (1 + tax), 2)


        def legacy(code):
            raise NotImplementedError(f"coupon {code} has expired")


        def shipping(weight, express):
            return weight * (9 if express else 4)
    """,
    "shop.py": """
        from cart import shipping, total


        def checkout(prices):
            return total(prices, tax=0.2)


        def quote(weight):
            return shipping(weight, express=True)


        def estimate():
            return shipping(1, express=False) + 2
    """,
    "ledger.py": """
        class Book:
            pages = 100


        class Ledger(Book):
            def post(self, amount):
                self.entries.append(amount)
    """,
    "prices.py": """
        def net(amount):
            return amount


        def gross(amount):
            return net(amount) * 1.2


        def banner():
            print("Welcome")
    """,
    "test_shop.py": """
        from shop import checkout


        def test_checkout():
            assert checkout([10]) == 12
    """,
    "swarm/constitution.md": "Money is rounded once.\n",
    "swarm/roles/audit.toml": 'agents = ["ledger.py::Ledger.post"]\non = ["message"]\npython = "swarm/audit.py:handle"',
    "swarm/audit.py": """
        def handle(agent, events):
            agent.store["audits"] = agent.store.get("audits", 0) + 1
            agent.finding("Nothing checks the amount.")
            print("Audit", agent.store["audits"])
    """,
}
BACKEND = ("--backend", "json:agents.json")


class Project(Repo):
    """A project in which the release runs."""

    def __init__(self, root, program, env):
        super().__init__(root)
        self.program, self.env = program, env

    def output(self, *command, status=0):
        done = subprocess.run(command, cwd=self.root, env=self.env, input="", capture_output=True, text=True)
        if status not in (None, done.returncode):
            sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def git(self, *args):
        return self.output("git", *args)

    def remora(self, *args, status=0):
        text = self.output(self.program, *args, "--json", status=status).replace(str(self.root), "<root>")
        return [json.loads(line) for line in text.splitlines()] if args[0] == "events" else json.loads(text)

    def replace(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))


def live(project):
    """Use every feature that stores something."""
    remora = project.remora
    project.git("init", "-q", "-b", "main", "--template=")
    for path, text in FILES.items():
        project.write(path, text.rstrip(" "))
    project.commit("Open the shop")
    remora("apply", *BACKEND)

    remora("trust", "--yes")
    remora("send", "Ledger.post", "Audit yourself.")
    with surface.http_api(project.root, [project.program], project.env):
        wait_for(lambda: any(turn["status"] == "done" for turn in remora("turns")))
    remora("trust", "--revoke")  # Trust does not travel with a project.
    for name in ("daemon.last", "daemon.pid"):  # The first holds the token.
        (project.root / ".remora" / name).unlink(missing_ok=True)

    remora("note", "add", "total", "Round once: the auditors compare to the cent.")
    remora("note", "add", "legacy", "Old coupons still arrive by post.")
    remora("note", "add", "Book", "A page holds a day’s entries.", "--share")
    remora("guard", "Ledger", "Audited in March.", "--share")
    remora("guard", "test_checkout", "The figure comes from the tax office.")
    remora("subscribe", "add", "Ledger", "--type", "ContentChangedEvent", "--path", "cart.py", "--tag", "edited")

    for path in ("cart.py", "shop.py"):
        project.replace(path, "total", "amount_due")
    remora("apply", *BACKEND)
    project.replace(
        "cart.py", 'def legacy(code):\n    raise NotImplementedError(f"coupon {code} has expired")\n\n\n', ""
    )
    remora("apply", *BACKEND)
    project.replace("cart.py", "express", "urgent")
    (finding,) = (each for each in remora("check", status=1) if each["fqn"] == "shop.py::quote")
    dismissed = remora("dismiss", finding["finding_id"])

    # Too changed to be followed, so mending it leaves an alias.
    project.replace(
        "prices.py", 'def banner():\n    print("Welcome")', "def greeting(name, hour):\n    return [name] * hour"
    )
    alias = remora("show", "greeting")["agent_id"]
    remora("rebind", "banner", "greeting")

    with scripted_model() as model:
        project.env |= model.env
        source = "def checkout(prices):\n    return amount_due(prices, tax=0.25)\n"
        model.queue(call("rewrite_self", source=source, reason="The rate has risen."), "I have proposed 25%.")
        remora("ask", "checkout", "Is the rate right?")

        steps = [{"agent": name, "instruction": "Take a currency.", "depends_on": []} for name in ("net", "gross")]
        model.queue(call("final_result", spec="Draft.", questions=["Which currency?"]))
        remora("task", "new", "Add a currency to every price")
        model.queue(call("final_result", spec="Prices have a currency."))
        model.queue(call("final_result", plan="Pass it down.", steps=steps))
        remora("task", "answer", "1", "Euros")
        source = 'def net(amount, currency="EUR"):\n    return amount\n'
        model.queue(call("rewrite_self", source=source, reason="Asked."), "Done.", failure(400))
        remora("task", "approve", "1", status=1)
        project.env = {name: value for name, value in project.env.items() if name not in model.env}

    remora("send", "amount_due", "Do you handle refunds?")
    remora("apply", *BACKEND)
    project.commit("Rename, remove and share")
    return {"dismissed": dismissed, "aliases": {alias: remora("show", "greeting")["agent_id"]}}


def answers(project):
    """By command. Those that only read come first, so that a test asks them of a registry that is not yet migrated."""
    commands = ["agents --status all", "state export", "events", "turns", "task list", "task show 1"]
    commands += ["notes", "check", "proposals", "search auditors", "impact amount_due"]
    for agent in project.remora("agents", "--status", "all"):
        verbs = ("show", "history", "links") if agent["status"] == "active" else ("show", "history")
        commands += [f"{verb} {agent['agent_id']}" for verb in verbs]
    return {command: project.remora(*command.split(), status=None) for command in commands}


def packed(folder, secrets):
    """The same files give the same bytes: no owner, time or order of the disk's gets in."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(folder.rglob("*")):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            data = b"" if path.is_dir() else path.read_bytes()
            assert not any(secret.encode() in data for secret in secrets), f"{entry.name} holds a key or a local path"
            entry.type, entry.mode = (tarfile.DIRTYPE, 0o755) if path.is_dir() else (tarfile.REGTYPE, 0o644)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)


def readable(value, indent=""):
    """JSON with whatever is short on one line."""
    line, inner = json.dumps(value), indent + " "
    if len(line) <= 160 or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + readable(each, inner) for each in value) + f"\n{indent}]"
    members = (f"{inner}{json.dumps(key)}: {readable(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="a clone of the release, with its .venv")
    parser.add_argument("--into", type=Path, default=ROOT / "tests/fixtures/format-1", help="a folder to make")
    args = parser.parse_args()
    programs = args.checkout.resolve() / ".venv/bin"
    if not (programs / "remora").exists():
        parser.error(f"{programs / 'remora'} does not exist. Run scripts/setup in that checkout")
    if args.into.exists():
        parser.error(f"{args.into} exists, and a release is pinned once. Give another folder with --into")

    # The registry and the backup record the project's path, so it is one that says nothing of this machine.
    with tempfile.TemporaryDirectory(prefix="remora-", dir="/tmp") as scratch:
        kept, home = Path(scratch).resolve() / "state", Path(scratch) / "home"
        home.mkdir()
        project = Project(kept / "project", str(programs / "remora"), surface.clean_environment(home))
        state = live(project) | {"answers": answers(project)}
        backup = project.remora("backup", str(kept / "backup.zip"))
        state["backup"] = {key: value for key, value in backup.items() if key not in ("file", "project")}
        archive = packed(kept, [KEY, str(args.checkout.resolve()), str(ROOT)])
    described = surface.of(programs / "python")

    args.into.mkdir(parents=True)
    (args.into / "state.tar.gz").write_bytes(archive)
    (args.into / "state.json").write_text(readable(state) + "\n")
    (args.into / "surface.json").write_text(readable(described) + "\n")


if __name__ == "__main__":
    main()

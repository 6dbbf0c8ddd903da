#!/usr/bin/env python3
"""Leave twenty refactorings half done in two projects, and run `check`. See docs/measurements/accuracy.md."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

MODELS, APP = "hc/api/models.py", "backend/app"
# Each is what was done, and a substitution in one file. Where the pattern is None, the file moves.
HEALTHCHECKS = (
    ("rename a model's method", MODELS, r"\bname_then_code\b", "label"),
    ("rename a model's field", MODELS, r"\bmanual_resume\b", "stays_paused"),
    ("rename a property", MODELS, r"\bslack_team\b", "slack_workspace"),
    ("rename a base class's method", "hc/api/transports.py", r"def is_noop\b", "def is_silent"),
    ("rename a method with a common name", MODELS, r"def prune\b", "def trim"),
    ("add a parameter to a method", MODELS, r"def assign_all_channels\(self", "def assign_all_channels(self, user"),
    (
        "add a parameter to a base class's method",
        "hc/api/transports.py",
        r"def notify\(self,",
        "def notify(self, user,",
    ),
    ("make a method a property", MODELS, r"    def tags_list", "    @property\n    def tags_list"),
    ("rename a template filter", "hc/front/templatetags/hc_extras.py", r"\bhc_duration\b", "as_duration"),
    ("rename a setting", "hc/settings.py", r"(?m)^PING_BODY_LIMIT\b", "MAX_PING_BODY"),
    ("move a module that settings name", "hc/accounts/middleware.py", None, "hc/accounts/layers.py"),
    ("rename a template", "templates/front/details.html", None, "templates/front/check.html"),
)
TEMPLATE = (
    ("rename a field of the API", f"{APP}/models.py", r"\bis_superuser\b", "is_admin"),
    (
        "rename a field in one of its classes",
        f"{APP}/models.py",
        r"(?s)(class UserBase.*?)full_name",
        r"\1display_name",
    ),
    ("rename a setting's field", f"{APP}/core/config.py", r"\bSMTP_HOST\b", "MAIL_HOST"),
    ("rename a fixture", "backend/tests/conftest.py", r"\bnormal_user_token_headers\b", "user_headers"),
    ("make a function async", f"{APP}/utils.py", r"def send_email\b", "async def send_email"),
    ("rename a keyword parameter", f"{APP}/crud.py", r"\buser_create\b", "new_user"),
    ("rename an exported function", "frontend/src/utils.ts", r"\bgetInitials\b", "initialsOf"),
    ("change what a function returns", f"{APP}/core/security.py", r"return encoded_jwt", "return encoded_jwt, expire"),
)


def run(root: Path, *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(args, cwd=root, capture_output=True, text=True, check=args[0] == "git")


def score(source: Path, commit: str, edits: tuple[tuple[str, str, str | None, str], ...], counts: Counter[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        run(root, "git", "clone", "-q", "--shared", "--no-checkout", str(source.resolve()), ".")
        for what, path, pattern, new in edits:
            run(root, "git", "reset", "-q", "--hard", commit)
            run(root, sys.executable, "-m", "remora", "apply")
            if pattern is None:
                run(root, "git", "mv", path, new)
            else:
                text, changes = re.subn(pattern, new, (root / path).read_text())
                assert changes, what
                (root / path).write_text(text)
            done = run(root, sys.executable, "-m", "remora", "check", "--base", "HEAD", "--json")
            kinds = Counter(each["kind"] for each in json.loads(done.stdout))
            counts["reported" if kinds else "to judge by the coverage"] += 1
            print(f"{what}: {dict(kinds) or 'no finding'}", *done.stderr.splitlines(), sep="\n    ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("healthchecks", type=Path, help="a clone of healthchecks/healthchecks")
    parser.add_argument("template", type=Path, help="a clone of fastapi/full-stack-fastapi-template")
    options, counts = parser.parse_args(), Counter[str]()
    score(options.healthchecks, "29b5ec25", HEALTHCHECKS, counts)
    score(options.template, "68adb40d", TEMPLATE, counts)
    print(dict(counts))

import json
import shlex

import pytest

from remora.project import trust


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("python -u tools/x.py data.py", "tools/x.py"),
        (".venv/bin/python3.12 -X dev -W ignore ./tools/x.py", "tools/x.py"),
        ("python -m tools.x data.py", "tools/x.py"),
        ("uv run tools/x.py data.py", "tools/x.py"),
        ("uv run --frozen --with rich python -I tools/x.py", "tools/x.py"),
        ("env A=b timeout 60 poetry run python tools/plain", "tools/plain"),
        ("conda run -n dev node --import ./tools/x.js tools/x.py", "tools/x.js tools/x.py"),
        ("bash -euo pipefail tools/x.sh data.py", "tools/x.sh"),
        ("./tools/x.sh data.py", "tools/x.sh"),
        ("sh -ec 'A=b python tools/x.py data.py && npx tsx tools/x.js'", "tools/x.js tools/x.py"),
        ("uv run --frozen pytest data.py", ""),
        ("python -m pytest data.py", ""),
        ("python -c 'import sys' data.py", ""),
        (".venv/bin/pytest data.py", ""),
        ("sh -c 'echo \"'", ""),
    ],
)
def test_trust_covers_the_script_of_a_command_and_not_its_data(repo, command, covered):
    for path in ("tools/x.py", "tools/x.js", "tools/x.sh", "tools/plain", "data.py", ".venv/bin/pytest"):
        repo.write(path, "")
    repo.write("swarm/roles/r.toml", f"run = {json.dumps(shlex.split(command))}")
    assert sorted(trust.survey(repo.root).files) == ["swarm/roles/r.toml", *covered.split()]

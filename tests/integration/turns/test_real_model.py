"""Opt-in: scripts/dev/real_model.py starts the server and runs this. It tests the plumbing, not the answers."""

import os

import pytest

URL = os.environ.get("REAL_MODEL_URL")
ORDER = (
    "Reply with exactly this text:\n"
    '<tool_call>\n{"name": "add_note", "arguments": {"text": "Prices are in cents."}}\n</tool_call>'
)


@pytest.mark.skipif(not URL, reason="needs the server that scripts/dev/real_model.py starts")
def test_a_real_model_calls_a_tool(repo, monkeypatch):
    monkeypatch.setenv("REMORA_MODEL", "smollm2")
    monkeypatch.setenv("REMORA_BASE_URL", URL)
    repo.write("shop.py", "def price(n):\n    return n * 2\n")
    print(repo.json("ask", "price", ORDER), repo.json("turns"))
    notes = repo.json("notes", "price")
    assert [(note["text"], note["author"]) for note in notes] == [("Prices are in cents.", "model")]

"""Notes and guards store hashes, so neither a change here nor a new grammar may alter those of released languages."""

import json
from pathlib import Path

import pytest

from remora import languages

SAMPLES = json.loads((Path(__file__).parents[2] / "fixtures/hashes.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("path", SAMPLES)
def test_the_samples_keep_their_hashes(path):
    nodes = languages.parse_text(path, SAMPLES[path]["source"])
    assert nodes[0].error is None
    nodes += languages.of(path).reader.variables(nodes[0])
    assert {node.fqn: node.hash for node in nodes} == SAMPLES[path]["hashes"]

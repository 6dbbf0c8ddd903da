"""All that a release offered is still offered. `scripts/dev/pin_release.py` had the release describe itself."""

import json
import sys
from importlib import import_module
from pathlib import Path

import pytest

import surface

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/format-1/surface.json").read_bytes())


def test_the_surface_is_a_compatible_superset_of_the_released_one():
    promised = {part: each for part, each in RELEASED.items() if part != "modules"}
    broken = list(surface.breaks(promised, surface.of(sys.executable)))
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize("path", RELEASED["modules"])
def test_a_released_module_still_has_its_names(path):
    """It may have them from elsewhere."""
    module, core = import_module(path), import_module("remora.core")
    gone = [name for name in RELEASED["modules"][path] if not hasattr(module, name)]
    assert not gone, f"{path} has lost {', '.join(gone)}"
    for name in RELEASED["exports"]["remora.core"].keys() & RELEASED["modules"][path]:
        assert getattr(module, name) is getattr(core, name), f"{path}.{name} is not remora.core.{name}"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"a": {}}, {"a": {}, "b": {}}, None),
        ({"a": {}}, {"b": {}}, "f > a is gone"),
        ({"position": 0}, {"position": 1}, "f > position was 0 and is now 1"),
        ({"required": True}, {"required": False}, None),
        ({"required": False}, {"required": True}, "f > required was False and is now True"),
        ({"always": True}, {"always": False}, "f > always was True and is now False"),
        ({"parameters": {}}, {"parameters": {"a": {"required": False}}}, None),
        ({"parameters": {}}, {"parameters": {"a": {"required": True}}}, "f > parameters > a is new and required"),
        ({"choices": ["a"]}, {"choices": ["a", "b"]}, None),
        ({"choices": ["a", "b"]}, {"choices": ["a"]}, "f > choices has lost 'b'"),
        ({"choices": []}, {"choices": ["a"]}, "f is now limited to ['a']"),
        ({"gives": ["string"]}, {"gives": ["null", "string"]}, "f may now be null"),
        ({"default": []}, {"default": ["a"]}, "f > default was [] and is now ['a']"),
    ],
)
def test_what_counts_as_a_break(old, new, said):
    assert list(surface.breaks(old, new, "f")) == ([said] if said else [])

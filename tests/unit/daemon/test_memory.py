import pkgutil
from importlib import import_module

import pytest

from remora.base import caches


@pytest.mark.parametrize(
    "name", ["remora.identity", "remora.languages.python.features", "remora.languages.python.linking"]
)
def test_every_cache_of_the_matcher_and_the_linker_is_emptied_when_idle(name):
    top = import_module(name)
    below = pkgutil.walk_packages(getattr(top, "__path__", []), f"{name}.")
    modules = [top, *(import_module(each.name) for each in below)]
    found = {each for module in modules for each in vars(module).values() if hasattr(each, "cache_clear")}
    assert found
    assert [each.__name__ for each in found if each.cache_clear not in caches._CLEARERS] == []

"""Running the matcher on two versions of some files, each given as texts by path."""

import random

from remora import identity, languages

NEW = None


def trees(before, after):
    old, new = ([n for each in files.items() for n in languages.parse_text(*each)] for files in (before, after))
    return [identity.Known.from_node(node) for node in old], new


def assert_where_agents_go(old, new, expected):
    """`expected` has the former fqn of each node, or NEW. The order of the nodes must not matter."""
    assert expected.keys() <= {node.fqn for node in new}
    found = identity.match(old, new)
    origins = {fqn: found[fqn].agent.fqn if fqn in found else NEW for fqn in expected}
    assert origins == expected, origins
    for nodes in (old, new):
        random.Random(0).shuffle(nodes)
    assert identity.match(old, new) == found

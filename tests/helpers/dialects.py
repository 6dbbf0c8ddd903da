"""The checks behind each language's table of cases. docs/internals/adding-a-language.md says what a table holds."""

import json
import random
from textwrap import dedent

from remora import languages
from remora.base import fqns


def parse(path, source):
    """The file's node, its definitions and then its variables."""
    nodes = languages.parse(path, source.encode())
    assert nodes[0].error is None, (nodes[0].error, source)
    return nodes + languages.of(path).reader.variables(nodes[0])


def hashes(path, source):
    return {fqns.scope_of(node.fqn): node.hash for node in parse(path, source)}


def check_names(path, source, expected):
    """`expected` has a line `scope node_type [kind]` for each definition and variable."""
    found = [f"{fqns.scope_of(node.fqn)} {node.node_type} {node.kind}".strip() for node in parse(path, source)[1:]]
    assert found == dedent(expected).strip().split("\n")


def check_calls(path, source, expected):
    uses = json.loads(parse(path, source)[0].references.split("\n")[1])
    assert {name: sorted(scopes) for name, scopes in uses["unresolved"].items()} == expected


def check_same(path, one, other):
    assert hashes(path, one) == hashes(path, other)


def check_differs(path, one, other):
    assert sorted(hashes(path, one).values()) != sorted(hashes(path, other).values())


def check_rename(path, source, old, new):
    """No definition's hash changes. The file's may, since it holds the other uses of the name."""
    before, after = parse(path, source), parse(path, source.replace(old, new))
    assert [node.fqn for node in before] != [node.fqn for node in after]
    assert [node.hash for node in before[1:]] == [node.hash for node in after[1:]]


def check_repair(path, sample, template, old, new):
    """The grammar trips on `template`, which has `old` for its `%s`. It is read, counts, and disturbs nothing else."""
    source = f"{sample}\n{template % old}\n"
    (dialect,) = languages.of(path).reader._dialects(path)
    assert dialect.grammar.parse(source.encode()).root_node.has_error, "the grammar no longer needs this repair"
    alone, together = hashes(path, sample), hashes(path, source)
    del alone[""]
    assert alone.items() <= together.items()
    check_differs(path, source, f"{sample}\n{template % new}\n")


def check_stands_alone(path, source):
    """Each definition and variable has the same hash when it is read from its own lines, as on a fresh clone."""
    lines = source.split("\n")
    for node in parse(path, source)[1:]:
        *owners, _ = fqns.names_of(node.fqn)
        owner = owners[-1] if owners and node.node_type in ("method", "variable") else None
        own = "\n".join(lines[node.start_line - 1 : node.end_line]) + "\n"
        text, at = languages.of(path).reader.as_file(path, own, owner)
        found = parse(path, text)
        if "iota=" in node.fingerprint:  # Its group decides its value, so its own lines cannot give its hash.
            assert node.name in [each.name for each in found], node.fqn
            continue
        assert node.hash in [each.hash for each in (found if node.node_type == "variable" else [found[at]])], node.fqn


def check_typing(path, above, typed, below):
    """While `typed` is typed between the others, the file is broken or has no name that it will not keep."""
    before, after = (set(hashes(path, text)) for text in (above + below, above + typed + below))
    for length in range(len(typed)):
        nodes = languages.parse(path, (above + typed[:length] + below).encode())
        if not nodes[0].error:
            found = {fqns.scope_of(node.fqn) for node in nodes} | {
                fqns.scope_of(node.fqn) for node in languages.of(path).reader.variables(nodes[0])
            }
            assert before <= found <= after, typed[:length]


def check_expressions(path, frames, levels, prefixes, literals):
    """Random expressions have equal hashes exactly if they are the same tree, whatever their parentheses.

    `levels` are the binary operators, the loosest first. Each tree is compared with one that differs in one operator,
    one literal or its grouping.
    """
    rng = random.Random(12)
    rank = {operator: level for level, operators in enumerate(levels) for operator in operators.split()}

    def grow(depth):
        if depth == 0:
            return rng.choice(literals)
        if rng.random() < 0.2:
            return rng.choice(prefixes), grow(depth - 1)
        return rng.choice(list(rank)), grow(depth - 1), grow(rng.randrange(depth))

    def change(tree):
        if isinstance(tree, str):
            return rng.choice([each for each in literals if each != tree])
        operator, *operands = tree
        if (roll := rng.random()) < 0.2:
            return rng.choice([each for each in (rank if operands[1:] else prefixes) if each != operator]), *operands
        if roll < 0.6 and len(inner := operands[0]) == 3 and not isinstance(inner, str):
            if operands[1:]:
                return inner[0], inner[1], (operator, inner[2], operands[1])
            return inner[0], (operator, inner[1]), inner[2]
        at = rng.randrange(len(operands))
        return operator, *operands[:at], change(operands[at]), *operands[at + 1 :]

    def write(tree, least, spare):
        if isinstance(tree, str):
            return tree
        if len(tree) == 2:
            level, text = len(levels), f"{tree[0]} {write(tree[1], len(levels), spare)}"
        else:
            level = rank[tree[0]]
            # Comparisons do not chain in every language.
            left = write(tree[1], level + (tree[0] in ("==", "!=", "<=", ">=")), spare)
            text = f"{left} {tree[0]} {write(tree[2], level + 1, spare)}"
        return f"({text})" if spare or level < least else text

    for _ in range(300):
        tree, frame = grow(rng.randint(1, 4)), rng.choice(frames)
        plain = frame % write(tree, 0, False)
        check_same(path, plain, frame % write(tree, 0, True))
        if (changed := change(tree)) != tree:
            check_differs(path, plain, frame % write(changed, 0, False))

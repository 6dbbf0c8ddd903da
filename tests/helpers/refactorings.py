"""Seeded refactorings of real source, with a record of who is who that owes nothing to Remora.

    code = Codebase(repo.root, seed)
    for changed_paths in code.saves(rounds=1):
        ...  # code.truth is {fqn: mark}, and one mark stands for one agent for life

The code is held as syntax trees whose files and definitions carry their marks with them. It parses, but need not run.

Two kinds of subject are avoided, because no matcher could be sure of them. One is a definition with an identical twin.
The other is a tiny definition when the refactoring leaves it no other evidence: when it is edited too, or is away for a
save. Both kinds still travel inside the classes and files that are refactored.
"""

import ast
import copy
import itertools
import posixpath
import random
import sysconfig
from collections import Counter
from pathlib import Path
from typing import NamedTuple

_MODULES = "bisect cmd codeop fnmatch glob graphlib heapq netrc queue sched shlex textwrap timeit wave"
_STRANGERS = "colorsys"
_WORDS = "amber basin cedar delta ember fjord grove heath inlet jetty knoll ledge marsh north oasis plain ridge shore"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_TINY = 30
"""Syntax nodes in a body: about two short statements."""


class _NoSubject(Exception):
    """Raised before anything is changed."""


class _Place(NamedTuple):
    path: str
    parent: ast.Module | ast.ClassDef
    node: ast.stmt


def _stdlib(name):
    return ast.parse((Path(sysconfig.get_path("stdlib")) / f"{name}.py").read_bytes())


def _children(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _DEFINITIONS):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _children(child)


def _family(node):
    return [node, *(each for child in _children(node) for each in _family(child))]


def _marks(node, fqn, separator="::"):
    found, seen = {fqn: node.mark}, Counter()
    for child in _children(node):
        seen[child.name] += 1
        ordinal = f"#{seen[child.name]}" if seen[child.name] > 1 else ""
        found |= _marks(child, fqn + separator + child.name + ordinal, ".")
    return found


def _is_tiny(node):
    return sum(1 for statement in node.body for _ in ast.walk(statement)) < _TINY


def _are_twins(one, other):
    return len(one.body) == len(other.body) and all(
        type(a) is type(b) and ast.dump(a) == ast.dump(b) for a, b in zip(one.body, other.body, strict=True)
    )


def _rename(scope, names):
    """Change uses of the names, bare or on `self`."""
    for node in ast.walk(scope):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self":
            node.attr = names.get(node.attr, node.attr)


class Codebase:
    """Writes some modules of the standard library below `root`. They differ a little between Python's versions."""

    def __init__(self, root, seed, modules=4):
        self.root = root
        self.log = []
        """What was done so far, in words."""
        self._random = random.Random(seed)
        self._next_mark = itertools.count()
        self._names = [f"{a}_{b}" for a, b in itertools.permutations(_WORDS.split(), 2)]
        self._random.shuffle(self._names)
        self._strangers = [node for node in _children(_stdlib(_STRANGERS)) if not _is_tiny(node)]
        self._copied = set()
        self._written = {}
        self._parsed = {}
        self._files = {
            f"{('app', 'lib')[index % 2]}/{name}.py": self._fresh(_stdlib(name))
            for index, name in enumerate(self._random.sample(_MODULES.split(), modules))
        }
        self._save()

    @property
    def truth(self):
        """The mark at each fqn. A file that does not parse keeps those it had."""
        return {fqn: mark for marks in self._parsed.values() for fqn, mark in marks.items()}

    def saves(self, rounds=1):
        """Do each refactoring `rounds` times in a random order. Yields the changed paths after each save."""
        for refactoring in self._random.sample(REFACTORINGS * rounds, len(REFACTORINGS) * rounds):
            self.log.append(refactoring.__name__)
            try:
                yield from refactoring(self)
            except _NoSubject:
                self.log.pop()

    def rename_function(self):
        yield from self._rename_one(_FUNCTIONS, ast.Module)

    def rename_method(self):
        yield from self._rename_one(_FUNCTIONS, ast.ClassDef)

    def rename_class(self):
        yield from self._rename_one(ast.ClassDef, ast.Module)

    def rename_letter_by_letter(self):
        place = self._subject()
        word = self._names.pop()
        yield self._save(broken=place.path)
        for name in (word[:4], word[:5], word):
            if name not in {each.name for each in _children(place.parent)}:
                place.node.name = name
                yield self._save()

    def rename_file(self):
        path = self._random.choice(sorted(self._files))
        folder = posixpath.dirname(self._random.choice(sorted(self._files)))
        functions = [each for each in _family(self._files[path]) if isinstance(each, _FUNCTIONS) and not _is_tiny(each)]
        functions = [each for each in functions if each.mark not in self._copied]
        if functions and self._coin():
            self._edit(self._random.choice(functions))
        self._move_files({path: f"{folder}/{self._names.pop()}.py"})
        yield self._save()

    def rename_folder(self):
        folder = posixpath.dirname(self._random.choice(sorted(self._files))) + "/"
        target = f"{self._names.pop()}/{folder if self._coin() else ''}"
        self._move_files({path: target + path[len(folder) :] for path in self._files if path.startswith(folder)})
        yield self._save()

    def move_to_file(self):
        yield from self._move_one(ast.Module)

    def move_to_class(self):
        yield from self._move_one(ast.ClassDef)

    def method_to_function(self):
        place = self._subject(_FUNCTIONS, ast.ClassDef, sizeable=True)
        _, module = self._destination(place, ast.Module)
        _rename(place.node, {"self": "owner"})
        place.parent.body.remove(place.node)
        self._insert(module, place.node)
        yield self._save()

    def swap_or_chain_names(self):
        first = self._subject(_FUNCTIONS)
        second = self._subject(_FUNCTIONS, where=lambda each: each.parent is first.parent and each != first)
        names = {first.node.name: second.node.name}
        names[second.node.name] = first.node.name if self._coin() else self._names.pop()
        self._note(f"as {names}")
        _rename(first.parent, names)
        first.node.name, second.node.name = names[first.node.name], names[second.node.name]
        yield self._save()

    def leave_a_wrapper(self):
        _, parent, node = self._subject(_FUNCTIONS, sizeable=True)
        wrapper = copy.deepcopy(node)
        node.name = self._new_name(node)
        arguments = [each.arg for each in node.args.posonlyargs + node.args.args]
        owner = f"{arguments.pop(0)}." if isinstance(parent, ast.ClassDef) and arguments else ""
        wrapper.body = ast.parse(f"return {owner}{node.name}({', '.join(arguments)})").body
        parent.body.insert(parent.body.index(node) + self._coin(), self._fresh(wrapper))
        yield self._save()

    def copy_definition(self):
        place = self._subject()
        twin = self._fresh(copy.deepcopy(place.node))
        if self._coin():
            twin.name, target = self._new_name(twin), place.parent
        else:
            _, target = self._destination(place, type(place.parent))
        self._insert(target, twin)
        self._copied |= {each.mark for each in _family(place.node) + _family(twin)}
        yield self._save()

    def replace_with_a_stranger(self):
        if not self._strangers:
            raise _NoSubject
        _, parent, node = self._subject(_FUNCTIONS, where=self._was_never_copied)
        stranger = self._fresh(self._strangers.pop(self._random.randrange(len(self._strangers))))
        # Its neighbours in its own module resemble it, so it must never be replaced by one of them.
        self._copied.add(stranger.mark)
        self._note(f"by {stranger.name}")
        parent.body[parent.body.index(node)] = stranger
        yield self._save()

    def delete_and_restore(self):
        _, parent, node = self._subject(where=self._was_never_copied)
        index = parent.body.index(node)
        del parent.body[index]
        yield self._save()
        parent.body.insert(index, node)
        yield self._save()

    def delete_and_restore_file(self):
        paths = [path for path, module in self._files.items() if self._was_never_copied(_Place(path, module, module))]
        if not paths:
            raise _NoSubject
        path = self._random.choice(paths)
        self._note(path)
        module = self._files.pop(path)
        yield self._save()
        self._files[path] = module
        yield self._save()

    def cut_then_paste(self):
        place = self._subject(sizeable=True, where=self._was_never_copied)
        path, target = self._destination(place, type(place.parent))
        place.parent.body.remove(place.node)
        yield self._save(broken=path if self._coin() else None)
        self._insert(target, place.node)
        yield self._save()

    def paste_then_cut(self):
        place = self._subject(sizeable=True, where=self._was_never_copied)
        path, target = self._destination(place, type(place.parent))
        twin = self._fresh(copy.deepcopy(place.node))
        self._insert(target, twin)
        yield self._save(broken=place.path if path != place.path and self._coin() else None)
        place.parent.body.remove(place.node)
        target.body[target.body.index(twin)] = place.node
        yield self._save()

    def _rename_one(self, kind, within):
        is_edited = self._coin()
        _, parent, node = self._subject(kind, within, sizeable=is_edited)
        name = self._new_name(node)
        _rename(parent, {node.name: name})
        node.name = name
        if is_edited:
            self._edit(node)
        yield self._save()

    def _move_one(self, within):
        is_edited, is_renamed = self._coin(), self._coin()
        place = self._subject(within=within, sizeable=is_edited or is_renamed)
        _, target = self._destination(place, within)
        place.parent.body.remove(place.node)
        self._insert(target, place.node)
        if is_renamed:
            place.node.name = self._new_name(place.node)
        if is_edited:
            self._edit(place.node)
        yield self._save()

    def _move_files(self, targets):
        self._note(str(targets))
        self._files = {targets.get(path, path): module for path, module in self._files.items()}

    def _edit(self, node):
        self._note(f"editing {node.name}")
        if isinstance(node, ast.ClassDef):
            self._insert(node, ast.parse(f"{self._names.pop()} = None").body[0])
        elif self._coin():
            self._insert(node, ast.parse(f"trace({self._names.pop()!r})").body[0])
        else:
            node.args.kwonlyargs.append(ast.arg(self._names.pop()))
            node.args.kw_defaults.append(ast.Constant(None))

    def _scopes(self):
        for path, module in self._files.items():
            yield path, module
            yield from ((path, node) for node in module.body if isinstance(node, ast.ClassDef))

    def _subject(self, kind=_DEFINITIONS, within=ast.AST, sizeable=False, where=lambda place: True):
        places = [
            _Place(path, parent, node)
            for path, parent in self._scopes()
            if isinstance(parent, within) and len(parent.body) > 1
            for node in parent.body
            if isinstance(node, kind)
        ]
        everyone = [each for module in self._files.values() for each in _family(module)]
        for place in self._random.sample(places, len(places)):
            node = place.node
            if node.mark in self._copied or (sizeable and _is_tiny(node)) or not where(place):
                continue
            if not any(other is not node and _are_twins(node, other) for other in everyone):
                self._note(next(fqn for fqn, mark in self.truth.items() if mark == node.mark))
                return place
        raise _NoSubject

    def _was_never_copied(self, place):
        """Removing code that has a young copy is itself a move in two saves."""
        return not any(each.mark in self._copied for each in _family(place.node))

    def _destination(self, place, kind):
        scopes = [
            (path, scope)
            for path, scope in self._scopes()
            if isinstance(scope, kind) and scope is not place.node and scope.mark not in self._copied
            if place.node.name not in {each.name for each in _children(scope)}
        ]
        if not scopes:
            raise _NoSubject
        path, scope = self._random.choice(scopes)
        self._note(f"to {path} {getattr(scope, 'name', '')}")
        return path, scope

    def _insert(self, scope, statement):
        scope.body.insert(self._random.randint(1, len(scope.body)), statement)

    def _fresh(self, node):
        for each in _family(node):
            each.mark = next(self._next_mark)
        return node

    def _new_name(self, node):
        name = self._names.pop()
        name = name.title().replace("_", "") if isinstance(node, ast.ClassDef) else name
        self._note(f"as {name}")
        return name

    def _coin(self):
        return self._random.random() < 0.5

    def _note(self, words):
        self.log[-1] += f" {words}"

    def _save(self, broken=None):
        texts = {path: ast.unparse(module) + "\n" for path, module in self._files.items()}
        if broken:
            self._note(f"breaking {broken}")
            texts[broken] += "def (\n"
        changed = sorted(path for path in texts | self._written if texts.get(path) != self._written.get(path))
        for path in changed:
            if path in texts:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(texts[path].encode())
            else:
                (self.root / path).unlink()
        self._written = texts
        self._parsed = {
            path: self._parsed[path] if path == broken else _marks(module, path) for path, module in self._files.items()
        }
        return changed


REFACTORINGS = [
    Codebase.rename_function,
    Codebase.rename_method,
    Codebase.rename_class,
    Codebase.rename_letter_by_letter,
    Codebase.rename_file,
    Codebase.rename_folder,
    Codebase.move_to_file,
    Codebase.move_to_class,
    Codebase.method_to_function,
    Codebase.swap_or_chain_names,
    Codebase.leave_a_wrapper,
    Codebase.copy_definition,
    Codebase.replace_with_a_stranger,
    Codebase.delete_and_restore,
    Codebase.delete_and_restore_file,
    Codebase.cut_then_paste,
    Codebase.paste_then_cut,
]

"""Seeded random projects whose files import, call and inherit from each other."""

import random

# Few names, so that they often meet. Several paths answer to the same import.
PATHS = """a.py a/__init__.py src/a.py b.py p/__init__.py p/a.py p/b.py p/b/__init__.py src/p/__init__.py src/p/a.py
    t/__init__.py t/a.py t/test_it.py""".split()  # noqa: SIM905
WORDS = {
    "module": ["a", "a", "b", "p", "p.a", "p.b", ".a", ".b", ".", "..a"],
    "absolute": ["a", "b", "p", "p.a", "p.b"],
    "name": ["f", "g", "A", "B", "C", "a", "b", "v"],
    "function": ["f", "g"],
    "class": ["A", "B", "C"],
    "type": ["A", "B", "C", "a.A", "b.B", "p.C", "p.a.B"],
    "method": ["m", "m", "n", "__init__", "__call__"],
    "callee": ["f", "g", "a.f", "b.g", "p.f", "p.b.g", "A", "B", "v", "v.m", "C().m", "f().m", "x.m", "x.n", "x.k.m"],
    "own": ["self.m", "self.n", "self.k.n", "super().m", "super().__init__", "self.n().m", "self.n.m"],
    "arguments": ["", "1", "1, y=2"],
    "more": ["", ", y", ", y=0", ", *, z"],
    "decorator": ["", "", "", "@staticmethod", "@classmethod", "@property", "@f"],
    "bases": ["", "A", "B", "a.A", "p.C", "b.B, A"],
}
METHOD = """
    {decorator}
    def {method}(self{more}) -> '{type}':
        self.k = {type}()
        return {own}({arguments}), {own}(), {callee}()"""
IMPORTS = [
    *["from {module} import {name}"] * 3,
    *["from {module} import *", "import {absolute}"] * 2,
    "from {module} import {name} as {name}",
    "import {absolute} as {name}",
]
STATEMENTS = [
    *IMPORTS,
    *["def {function}(x: '{type}'{more}) -> '{type}':\n    return {callee}({arguments}), {callee}(), {callee}()"] * 5,
    *["class {class}({bases}):" + METHOD * 2] * 6,
    "__all__ = ['{name}', '{name}']",
    "v = {type}()",
    "{name} = {name}",
    "def __getattr__(name): ...",
]


class Tree:
    """Files of statements. A statement is a template and the words in its gaps, so an edit can change one word."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {path: self.file() for path in self.random.sample(PATHS, 8)}

    def statement(self, templates=STATEMENTS):
        pieces = self.random.choice(templates).replace("}", "{").split("{")
        return [(gap, self.random.choice(WORDS[gap])) if i % 2 else (None, gap) for i, gap in enumerate(pieces)]

    def file(self):
        return [self.statement(IMPORTS) for _ in range(3)] + [self.statement() for _ in range(4)]

    def edit(self):
        choose = self.random.choice
        path, other = choose(sorted(self.files)), choose(PATHS)
        statements = self.files[path]
        action = choose(["word"] * 5 + ["add", "drop", "move", "create", "create", "delete", "rename"])
        if action == "create":
            self.files[other] = self.file()
        elif action == "delete" and len(self.files) > 5:
            del self.files[path]
        elif action == "rename":
            self.files[other] = self.files.pop(path)
        elif action == "drop" and statements:
            statements.remove(choose(statements))
        elif action == "move" and statements:
            moved = statements.pop(self.random.randrange(len(statements)))
            self.files.setdefault(other, []).append(moved)
        elif action == "word" and statements:
            statement = choose(statements)
            for i in self.random.sample(range(1, len(statement), 2), min(1, len(statement) // 2)):
                statement[i] = (statement[i][0], choose(WORDS[statement[i][0]]))
        else:
            statements.insert(self.random.randint(0, len(statements)), self.statement())

    def texts(self):
        return {
            path: "".join("".join(word for _, word in statement) + "\n" for statement in statements)
            for path, statements in self.files.items()
        }

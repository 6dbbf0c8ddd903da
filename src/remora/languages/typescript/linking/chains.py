"""The form in which a file's references say what an expression is, without looking at any other file.

A chain is a root and then steps. After `import { Cart } from "./cart"`, `new Cart().add` is
`("<./cart", ".Cart", "new", ".add")`.

A file's interface has these keys, each left out if it is empty:

- `exports`: chains by member step, with null for what is exported but unknown.
- `things`: by root, each definition and each object that a chain starts at. A thing has `members` and `instance`
  (chains by member step), `bases`, `returns`, `alias` (for a type that stands for another) and `is_getter`.
- `stars`: the specifiers of its `export *`.
- `whole`: what it assigns to `module.exports`.
- `is_commonjs`, and `is_open` if it may export more than can be seen.
- `augments`: the names that it may add to other modules.
- `relative`: by specifier, the names of its relative imports, for `moved_imports`.
"""

Chain = tuple[str, ...]

# A root is one of these characters, followed by a specifier, a scope or a number.
MODULE = "<"
REQUIRED = "!"
"""A module too, but one that is loaded as the code runs."""
DEFINITION = "="
ANONYMOUS = "{"
OWN_EXPORTS = "@"

# A member step is one of these, followed by a name. A value and a type may share a name.
VALUE = "."
TYPE = ":"

CALL = "()"
NEW = "new"
"""From a class or a type to a value of it."""
LIKE = "like"
"""To a value that only has the same type, as with `typeof f`."""
PROMISE, AWAIT = "promise", "await"
ARRAY, ITEM = "array", "item"

MAX_STEPS = 32


def extend(chain: Chain | None, *steps: str) -> Chain | None:
    return (*chain, *steps) if chain and len(chain) + len(steps) <= MAX_STEPS else None

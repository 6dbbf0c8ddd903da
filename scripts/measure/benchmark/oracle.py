"""Whether an edit breaks a call, judged with `ast` and `inspect` and none of Remora's reasoning."""

import ast
from dataclasses import dataclass
from inspect import Parameter, Signature

from benchmark.calls import Code, last_name, named_calls

_CLEAR_DECORATORS = {"staticmethod", "classmethod", "abstractmethod", "dataclass", "final", "contextmanager"}
_EMPTY_BASES = {"object", "ABC", "Generic"}


@dataclass
class Site:
    caller: Code
    call: ast.Call
    target: Code
    is_bound: bool

    def fits(self, parameters: list[Parameter]) -> bool:
        arguments = [None] * (len(self.call.args) + self.is_bound)
        try:
            Signature(parameters).bind(*arguments, **{each.arg: None for each in self.call.keywords})
        except TypeError:
            return False
        return True

    @property
    def is_spread(self) -> bool:
        return any(isinstance(a, ast.Starred) for a in self.call.args) or any(not k.arg for k in self.call.keywords)


def parameters_of(args: ast.arguments) -> list[Parameter]:
    positional = [(each, Parameter.POSITIONAL_ONLY) for each in args.posonlyargs]
    positional += [(each, Parameter.POSITIONAL_OR_KEYWORD) for each in args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    rows = [(*each, default) for each, default in zip(positional, defaults, strict=True)]
    rows.append((args.vararg, Parameter.VAR_POSITIONAL, None))
    rows += [(a, Parameter.KEYWORD_ONLY, d) for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    rows.append((args.kwarg, Parameter.VAR_KEYWORD, None))
    return [Parameter(a.arg, kind, default=None if default else Parameter.empty) for a, kind, default in rows if a]


class Oracle:
    """Classes are related by their bare names, which is enough within one package."""

    def __init__(self, everything: dict[str, Code]) -> None:
        self._everything = everything
        self._classes: dict[str, list[ast.ClassDef]] = {}
        for code in everything.values():
            if isinstance(code.node, ast.ClassDef):
                self._classes.setdefault(code.node.name, []).append(code.node)

    def sites(self) -> list[Site]:
        """One call for each of Remora's call links, where the caller spells the target's name in just one way."""
        found = []
        for _, caller in sorted(self._everything.items()):
            targets = [self._everything[fqn] for fqn in caller.callees]
            classes = [each.agent.name for each in targets if each.agent.node_type == "class"]
            for target in targets:
                names = {target.agent.name}
                if target.agent.name == "__init__":
                    names |= {name for name in classes if target.owner.agent.name in self._ancestors(name)}
                calls = [call for call in named_calls(caller) if last_name(call.func) in names]
                namesakes = sum(each.agent.name == target.agent.name for each in targets)
                if len({ast.dump(call.func) for call in calls}) == 1 and namesakes == 1:
                    found.append(Site(caller, calls[0], target, self._is_bound(calls[0], target)))
        return found

    def _is_bound(self, call: ast.Call, target: Code) -> bool:
        decorators = set(map(last_name, target.node.decorator_list))
        if target.agent.node_type != "method" or "staticmethod" in decorators or target.agent.name == "__new__":
            return False
        if "classmethod" in decorators or last_name(call.func) != target.agent.name:
            return True
        receiver = getattr(call.func, "value", None)
        return bool(receiver) and (isinstance(receiver, ast.Call) or last_name(receiver) not in self._classes)

    def _ancestors(self, name: str) -> list[str]:
        found = [name]
        for each in found:
            bases = {last_name(base) for node in self._classes.get(each, ()) for base in node.bases}
            found += sorted(bases - {*found} - _EMPTY_BASES)
        return found

    def _defines(self, name: str, member: str) -> bool:
        return any(getattr(each, "name", "") == member for node in self._classes.get(name, ()) for each in node.body)

    def survives_removal(self, site: Site) -> bool:
        """Whether something else could answer to the name: an overload, an inherited method or a foreign base."""
        name, owner = site.target.agent.name, site.target.owner
        overloads = [each for each in owner.node.body if getattr(each, "name", "") == name]
        if len(overloads) > 1 or "#" in site.target.agent.fqn or site.target.agent.fqn + "#2" in self._everything:
            return True
        if site.target.agent.node_type != "method":
            return False
        above = self._ancestors(owner.agent.name)
        return (
            hasattr(object, name)
            or any(each not in self._classes or self._defines(each, "__getattr__") for each in above)
            or any(self._defines(each, name) for each in above[1:])
        )

    def doubt(self, site: Site, is_removal: bool) -> str:
        """Why the call might work after all, or be meant to fail. Empty if there is no such reason."""
        target = site.target
        is_method = target.agent.node_type == "method"
        decorated = [target.owner.node] * is_method + [target.node] * (not is_removal)
        if any(last_name(each) not in _CLEAR_DECORATORS for node in decorated for each in node.decorator_list):
            return "decorator"
        errors = {"AttributeError", "NameError"} if is_removal else {"TypeError"}
        for node in ast.walk(site.caller.node):
            if isinstance(node, ast.Try | ast.With) and node.lineno <= site.call.lineno <= node.body[-1].end_lineno:
                heads = node.items if isinstance(node, ast.With) else [each.type for each in node.handlers if each.type]
                if errors & {last_name(each) for head in heads for each in ast.walk(head)}:
                    return "the error is caught"
        if is_method and target.agent.name != "__init__":
            owner = target.owner.agent.name
            below = {each for name in self._classes if owner in self._ancestors(name) for each in self._ancestors(name)}
            below -= {*self._ancestors(owner)}
            if any(self._defines(name, target.agent.name) for name in below) and "super()" not in ast.unparse(
                site.call
            ):
                return "overridden"
        return ""

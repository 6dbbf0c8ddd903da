"""The wording of a broken call's message."""

from remora.base import fqns
from remora.base.wording import counted
from remora.languages.python.linking.uses import Failure


def message(user: str, how: str, failure: Failure, once_worked: bool) -> str:
    path, target = fqns.split(failure.target)
    verb = {"import": "imports", "use": "uses", "base": "extends"}.get(how, "calls")
    if failure.mismatch is None:
        if failure.kind == "module":
            return f"{user} {'imports' if how == 'import' else 'uses'} `{failure.name}`, but {path} no longer exists"
        if failure.kind == "stranded":
            module = f"{failure.place}.py"
            return f"{user} imports `{failure.name}`, which was written for another folder: there is no {module}"
        if failure.kind == "unbound":
            return f"{user} uses `{failure.name}` before it has a value"
        if failure.kind == "member":
            return f"{user} {verb} `{failure.name}`, which {target.rpartition('.')[0]} no longer has"
        if failure.kind == "name":
            return f"{user} {verb} `{failure.name}`, which is no longer defined"
        return (
            f"{user} {verb} `{failure.name}`, which {path} {'no longer defines' if once_worked else 'does not define'}"
        )
    kind, names, given, taken = failure.mismatch
    target = target.removesuffix(".__init__")
    listed = " and ".join(
        filter(None, (", ".join(f"`{name}`" for name in names[:-1]), *(f"`{n}`" for n in names[-1:])))
    )
    return {
        "unknown": f"{user} passes {listed}, which {target} {'no longer takes' if once_worked else 'does not take'}",
        "missing": f"{user} does not pass {listed}, which {target} {'now ' if once_worked else ''}requires",
        "positional-only": f"{user} passes {listed} by name, which {target} takes only by position",
        "twice": f"{user} passes {listed} to {target} both by position and by name",
        "surplus": f"{user} passes {counted(given, 'positional argument')}, but {target} takes {taken or 'none'}",
    }[kind]

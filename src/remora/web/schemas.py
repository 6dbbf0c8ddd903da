"""The operations' result types, in a form from which FastAPI can write the OpenAPI document.

Before Python 3.12, Pydantic accepts only `typing_extensions.TypedDict`. Importing that would add 3 ms to every command
and hook, so the results are `typing.TypedDict`s, and only the daemon makes these copies of them.
"""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, NotRequired, Union, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions
from pydantic import Field


@cache
def documented(hint: Any) -> Any:
    """The type, with each TypedDict in it copied. The text in `Annotated[int, "text"]` describes its field."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(origin or hint):
        return _copied(origin or hint, arguments)
    if origin is Annotated:
        return Annotated[documented(arguments[0]), Field(description=arguments[1])]
    if origin is list or origin is NotRequired:
        return origin[documented(arguments[0])]
    if origin is UnionType or origin is Union:
        return reduce(operator.or_, map(documented, arguments))
    return hint


def _copied(original: Any, arguments: tuple[Any, ...]) -> Any:
    """`arguments` are those of a generic, such as `Page[NoteJson]`. The document calls that `Page[Note]`."""
    name = original.__name__.removesuffix("Json")
    if arguments:
        name += f"[{', '.join(documented(each).__name__ for each in arguments)}]"
    fields = {
        key: documented(hint[arguments] if getattr(hint, "__parameters__", ()) else hint)
        for key, hint in get_type_hints(original, include_extras=True).items()
    }
    make: Any = typing_extensions.TypedDict  # mypy allows a call of it only with fields that are written out.
    copy = make(name, fields)
    copy.__doc__ = original.__doc__
    return copy

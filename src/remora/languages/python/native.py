"""The running interpreter's parser, without its warnings."""

import ast
import re
import warnings

_FILENAME = "<remora>"


def silence_warnings() -> None:
    # `catch_warnings` is not safe in threads, and this filter touches nobody else's warnings.
    warnings.filterwarnings("ignore", module=re.escape(_FILENAME))


def module(text: str) -> ast.Module:
    return ast.parse(text, _FILENAME)


def expression(text: str, line: int) -> ast.expr:
    """Parse an expression that starts on `line` of its file."""
    try:
        return ast.increment_lineno(ast.parse(text, _FILENAME, "eval").body, line - 1)
    except SyntaxError as error:
        raise refusal(error.msg, line + (error.lineno or 1) - 1) from None


def refusal(reason: str, line: int) -> SyntaxError:
    return SyntaxError(reason, (_FILENAME, line, None, None))

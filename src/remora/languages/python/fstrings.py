"""Read f-strings by the rules of Python 3.12 (PEP 701), and t-strings (PEP 750), on any interpreter."""

import ast
import re
from bisect import bisect
from collections.abc import Callable

from remora.languages.python import native

PLAIN_STRING = "|".join(
    [rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*{q}{q}{q}" for q in "'\""]
    + [rf"{q}(?!{q}{q})[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}" for q in "'\""]
)

_PLAIN_STRING = re.compile(PLAIN_STRING, re.DOTALL)
_COMMENT = re.compile(rf"({PLAIN_STRING})|#[^\n]*", re.DOTALL)
_IN_FILE = re.compile(r"""#.*|['"]""")
_IN_FIELD = re.compile(r"""#.*|[=!<>]=|['"()\[\]{}:!=]""")
_PREFIX = re.compile(r"(?<!\w)(?:[ft]r?|r[ft])\Z", re.IGNORECASE)
_AFTER_EXPRESSION = re.compile(r"(=\s*(?:#.*\n\s*)*)?(?:!([rsa])\s*(?:#.*\n\s*)*)?([:}])")
_IN_LITERAL = re.compile(r"""\\N\{[-\w ]*\}|\\[^{}]|[{}'"\n]""")
_IN_RAW_LITERAL = re.compile(r"""\\[^{}]|[{}'"\n]""")


class Strings:
    """Replaces each f-string and t-string in a text with `f"{name}"`, over as many lines.

    `keep(is_template, values)` stores a string's parts and returns that name. `expression(text, line)` parses a field.
    """

    def __init__(
        self, text: str, keep: Callable[[bool, list[ast.expr]], str], expression: Callable[[str, int], ast.expr]
    ) -> None:
        self._text = text
        self._keep = keep
        self._expression = expression
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    def replaced(self) -> str:
        return self._code(0, _IN_FILE)[0]

    def _line(self, at: int) -> int:
        return bisect(self._line_ends, at - 1) + 1

    def _code(self, at: int, pattern: re.Pattern[str]) -> tuple[str, int]:
        """Return the code from `at` to the end of the file or of a field's expression, and where that is."""
        text, pieces, copied, depth, end = self._text, [], at, 0, len(self._text)
        while found := pattern.search(text, at):
            token, start, at = found[0], found.start(), found.end()
            if token in "'\"":
                if prefix := _PREFIX.search(text, max(start - 2, 0), start):
                    quote = token * 3 if text.startswith(token * 3, start) else token
                    letters = prefix[0].lower()
                    values, at = self._values(start + len(quote), quote, "r" in letters, in_format=False)
                    name = self._keep("t" in letters, values)
                    pieces += [
                        text[copied : prefix.start()],
                        f'f"{{{name}}}',
                        "\\\n" * text.count("\n", start, at),
                        '"',
                    ]
                    copied = at
                elif plain := _PLAIN_STRING.match(text, start):
                    at = plain.end()
                else:
                    break
            elif token in "([{":
                depth += 1
            elif depth and token in ")]}":
                depth -= 1
            elif not depth and token in (")", "]", "}", ":", "!", "="):
                end = start
                break
        return "".join(pieces) + text[copied:end], end

    def _values(self, at: int, quote: str, raw: bool, in_format: bool) -> tuple[list[ast.expr], int]:
        """Return the parts up to the closing quote, or a format's closing brace, and the position after that."""
        text, first, start, literal = self._text, at, at, ""
        values: list[ast.expr] = []
        while found := (_IN_RAW_LITERAL if raw else _IN_LITERAL).search(text, at):
            token, here, at = found[0], found.start(), found.end()
            closing = text.startswith(quote, here)
            if (closing and in_format) or (token == "\n" and len(quote) == 1 and not in_format):
                break
            if not closing and token not in "{}":
                continue
            literal += self._literal(start, here, quote, raw)
            if not closing and not in_format and text.startswith(token, at):
                literal += token
                start = at = at + 1
                continue
            if literal:
                values.append(ast.Constant(literal))
            if closing:
                return values, here + len(quote)
            if token == "}":
                if in_format:
                    return values, at
                break
            field, at = self._field(at, quote, raw)
            values += field
            start, literal = at, ""
        raise native.refusal("f-string: a quote or a brace is not matched", self._line(first))

    def _literal(self, start: int, end: int, quote: str, raw: bool) -> str:
        text = self._text[start:end]
        if raw or "\\" not in text:
            return text
        # The extra character keeps a final backslash or quote from joining the closing quote.
        return str(ast.literal_eval(native.expression(f"{quote}{text}_{quote}", self._line(start))))[:-1]

    def _field(self, start: int, quote: str, raw: bool) -> tuple[list[ast.expr], int]:
        code, end = self._code(start, _IN_FIELD)
        after = _AFTER_EXPRESSION.match(self._text, end)
        if not after or not code.strip():
            raise native.refusal("f-string: expecting an expression and '}'", self._line(start))
        value = self._expression(f"({code})", self._line(start))
        equals, conversion, last = after.groups()
        at, spec = after.end(), None
        if last == ":":
            parts, at = self._values(at, quote, raw, in_format=True)
            spec = ast.JoinedStr(parts)
        elif equals:
            conversion = conversion or "r"
        field = ast.FormattedValue(value, ord(conversion) if conversion else -1, spec)
        if equals:
            return [ast.Constant(_COMMENT.sub(r"\1", self._text[start:end] + equals)), field], at
        return [field], at

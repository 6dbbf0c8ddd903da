"""Rewriting Python 2, line for line, into text that Python 3 parses. It is for comparing old versions, not for running.

Each rewrite differs from the way that a person would port the line, so that porting it still counts as an edit.
"""

import re

STRING = (
    r'"{3}(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3}'
    r"|'{3}(?:[^'\\]++|\\[\s\S]|'(?!''))*+'{3}"
    r'|"(?:[^"\\\n]++|\\[\s\S])*+"'
    r"|'(?:[^'\\\n]++|\\[\s\S])*+'"
)
_TEXT = re.compile(rf"(?:\b(?i:ur|u|br|b|r))?(?:{STRING})|#.*")
_HIDDEN = "\0"
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"(^|[:;])([ \t]*+)(print|exec)\b(?![ \t]*[(=.,>\n;]|$)", r"\1\2\3_2,"),
        (r"^([ \t]*+except\b[^:\n]{1,200}),[ \t]*\(?[\w., ]++\)?:", r"\1 + except_2:"),
        (r"(^|[:;])([ \t]*+)raise\b(?=[ \t]+[\w.]++(?:\([^()]*+\))?[ \t]*,)", r"\1\2raise_2,"),
        (r"<>", "!= +"),
        (r"`([^`\n]+)`", r"repr_2(\1)"),
        (r"(?<![\w.])(0[xX][\da-fA-F]++|\d++)[lL]\b", r"\1"),
        (r"(?<![\w.])(?<![\d.][eE][-+])0++(\d++)(?![.\deEjJ])", r"(octal_2 + \1)"),
        (r"\b(async|await|nonlocal)\b(?![ \t]+[\w(\[])", r"\1_2"),
        (r"\b(True|False)\b(?=[ \t]*=[^=])", r"\1_2"),
        (r"(\blambda[ \t]*|\bdef[ \t]+\w+\((?:[\w \t,]*,)?[ \t]*)\(([\w \t,]+)\)", r"\1 \2"),
    )
]


def modernised(text: str) -> str:
    texts = iter(_TEXT.findall(text))
    code = _TEXT.sub(_HIDDEN, text)
    code = re.sub(r"\n *+\t[ \t]*+", lambda indent: indent[0].expandtabs(), code)
    for pattern, replacement in _REWRITES:
        code = pattern.sub(replacement, code)
    return re.sub(_HIDDEN, lambda _: _literal(next(texts, "")), code)


def _literal(text: str) -> str:
    if text[:2].lower() == "ur":
        return text[1:]
    # These start no escape in a byte string, which is what Python 2's strings were.
    return f"r{text}" if text[:1] in "\"'" and re.search(r"\\[uUN]", text) else text

"""Mentions of names in templates and settings files, which Remora does not parse."""

import re
from collections.abc import Collection, Iterator

from remora.languages.seam import Mention

SCRIPT = "script"
"""The `text` of a mention in the JavaScript of a page or a component."""

_TEMPLATE = re.compile(
    r"\.(?:html?|jinja2?|j2|tm?pl|gohtml|mako|hbs|mustache|ejs|njk|liquid|mjml|jsp|ftl)\Z|(?:^|/)templates/[^\0]*\.\w+\Z"
)
_COMPONENT = re.compile(r"\.(?:vue|svelte|astro)\Z")
_SETTINGS = re.compile(
    r"\.(?:toml|cfg|ini|conf|properties|ya?ml|json|xml|sh|service|tf|graphql|gql|env)\Z"
    r"|(?:^|/)(?:\.env(?:\.\w+)?|(?:Docker|Container|Make|Proc|[Jj]ust)file[^/]*)\Z"
)
_NOT_IN_USE = re.compile(
    r"(?i)(?:^|/)(?:docs?|node_modules|vendor|change(?:s|log)[^/]*|cassettes|__snapshots__)/|[.-]lock\.\w+\Z"
    r"|\.(?:md|rst|png|jpe?g|gif|ico|pdf|woff2?)\Z"
)
_EXPRESSION = re.compile(r"\{\{.{0,500}?\}\}|\{%.{0,500}?%\}|<%.{0,500}?%>|\$\{.{0,500}?\}", re.DOTALL)
_TEMPLATE_COMMENT = re.compile(
    r"\{#[^\n]{0,500}?#\}|<!--.*?(?:-->|\Z)|\{%-? *(comment|verbatim|raw)\b.*?(?:\{%-? *end\1 *-?%\}|\Z)", re.DOTALL
)
_LINE_COMMENT = re.compile(r"(?m)(?:^|\s)[#;].*|<!--[^\0]*?(?:-->|\Z)")
_QUOTED = re.compile(r"'[^'\n]*'|\"[^\"\n]*\"")
_ENDPOINT = re.compile(r"""url_for\( *['"][\w.]{0,100}?(\w{1,100})['"]""")
"""It names a function as a filter does, and is rewritten as one."""
_PATH = re.compile(r"[\w./:-]+")


def is_searched(path: str) -> bool:
    return any(kind.search(path) for kind in (_TEMPLATE, _COMPONENT, _SETTINGS)) and not _NOT_IN_USE.search(path)


def find(path: str, text: str, names: Collection[str]) -> list[Mention]:
    is_template = bool(_TEMPLATE.search(path) or _COMPONENT.search(path))
    text = _blanked(_TEMPLATE_COMMENT if is_template else _LINE_COMMENT, text)
    if _TEMPLATE.search(path):
        code = _blanked(_QUOTED, _ENDPOINT.sub(r"|\1", _only(_EXPRESSION, text)))
        return [each for name in names for each in (*_in_template(code, name), *_in_script(text, name, r"\("))]
    if is_template:
        return [each for name in names for each in (*_in_template(text, name), *_in_script(text, name, ""))]
    return [each for name in names for each in _in_settings(text, name)]


def _in_template(code: str, name: str) -> Iterator[Mention]:
    use = re.compile(rf"(?:\b(\w*)\.|(?<!\w)\.|(\||\{{%-?) *){re.escape(name)}\b")
    for number, line in enumerate(code.split("\n"), 1):
        for found in use.finditer(line) if name in line else ():
            yield Mention(name, number, "name") if found[2] else Mention(name, number, "member", found[1])


def _in_script(text: str, name: str, after: str) -> Iterator[Mention]:
    """The uses of a JavaScript global in a page or a component, unless the file or a library defines it."""
    word = re.escape(name)
    library = r"""[^;'"]{0,500}\bfrom ['"]@?\w"""
    if not re.search(rf"\b(?:function|const|let|var|class) {word}\b|\b{word}\b{library}", text):
        for number, line in enumerate(text.split("\n"), 1):
            if name in line and re.search(rf"(?<![\w.$-]){word}\b{after}", line):
                yield Mention(name, number, "name", SCRIPT)


def _in_settings(text: str, name: str) -> Iterator[Mention]:
    word = re.compile(rf"\b{re.escape(name)}\b")
    key = re.compile(rf"(?:^[\s-]*|[{{,]\s*)[\"']?{re.escape(name)}[\"']?\s*[:=](?!\w+:)")
    for number, line in enumerate(text.split("\n"), 1):
        if name not in line:
            continue
        if key.search(line):
            yield Mention(name, number, "entry")
        for each in _PATH.findall(line):
            if each != name and word.search(each):
                yield Mention(name, number, "string", each.strip(":"))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Without what matches, and with every line where it was."""
    return pattern.sub(lambda found: " " + "\n" * found[0].count("\n"), text)


def _only(pattern: re.Pattern[str], text: str) -> str:
    kept, at = [], 0
    for found in pattern.finditer(text):
        kept += [" " + "\n" * text.count("\n", at, found.start()), found[0]]
        at = found.end()
    return "".join(kept)

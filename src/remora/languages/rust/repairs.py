"""The valid Rust that the grammar trips on, and what it is given in its place."""

from remora.languages.trees.dialect import repair

_GENERICS = r"(?:<[^{};]{0,300}?>)?"
_ITEM = r"(?:#|(?:pub|fn|use|mod|impl|const|static|type|struct|enum|trait|unsafe|async|extern|macro_rules)\b)"
_MACRO = r"\bmacro \w+"

REPAIRS = (
    # Items
    repair(r"\b(safe|unsafe(?=\s+static))\s+(?:fn|static)\s", " "),
    repair(r"#!?\[(unsafe)\(", "_"),
    repair(r"\bstruct \w+(?:<[^{};()]{0,300}?>)?\s+(where\s[^{};]{0,500});", " "),
    # Names that the grammar takes for keywords
    repair(r"&(raw)\b(?!\s+(?:const|mut)\b)", "_"),
    repair(r"\b(try|str|bool|char|[iuf]\d{1,3}|[iu]size)![(\[{]", "_"),
    # Types
    repair(r"[(,]\s*&(?:mut )?(_)[,)]", "x"),
    repair(r"\bdyn\s+(')", "_"),
    repair(r"[<,]\s*(-)\d+\s*[,>]", "0", only_at_errors=True),
    repair(r"[\w>)] ?(\+)\s*[,>{]", " ", only_at_errors=True),
    # Patterns
    repair(r"(,)\s*\|", " ", only_at_errors=True),
    repair(r"\w(::<[^<>]{1,100}>)\s*\{", " ", only_at_errors=True),
    repair(r"(\.\.)\s*\}\s*=[^=>]", " ", only_at_errors=True),
    # An attribute on an expression, on a closure's parameter or on a field of a pattern
    repair(
        rf"[,{{(|=](?:\s|//[^\n]{{0,200}}\n){{0,200}}+(#\[[^\[\]]{{1,300}}\])(?!\s*{_ITEM})", " ", only_at_errors=True
    ),
    # Signs in a macro
    repair(r"(~(?!const\b)|\$(?!\s*[\w(]))", "@"),
    # Nightly Rust, in which the standard library is written
    repair(r"(\[const\]|~const\b)", " "),
    repair(rf"\bimpl{_GENERICS}\s+(const)\s", " "),
    repair(r"(?<!\*)\b(const)\s+(?:(?:unsafe\s+)?(?:auto\s+)?(?:trait|impl)\b|(?:move )?\||Fn(?:Mut|Once)?[<(])", " "),
    repair(r"\b(auto(?= trait )|super(?= let )|default(?= type | const \w+:)|pub(?= type \w+;)|async(?= Fn))", " "),
    repair(r"\b(box|become) (?!(?:as|in|if|else)\b)\w", " ", only_at_errors=True),
    repair(r"\b(trait) \w+(?:<[^{};=]{0,300}>)?\s*=", "type "),
    repair(r"\btype \w+(:[^{};=<]{1,300})=", " "),
    repair(r"\d(f16|f128)\b", "0"),
    # `pub macro name(pattern) {}` becomes the call `macr::name! {}`.
    repair(rf"\b(pub(?:\([\w: ]{{1,80}}\))?) {_MACRO}[ (]", " "),
    repair(r"\bmacr(o )\w+(?:\(| \{)", "::"),
    repair(rf"{_MACRO}(\(| (?=\{{))", "!"),
    repair(rf"{_MACRO}\(([\s\S]{{0,1000}}?\))\s*\{{", " "),
)

"""Keeping the password of a database's address out of what is shown."""

import re

# These match too much rather than too little, since a password may hold characters that should have been escaped.
_USERINFO = re.compile(r"(?s)://[^:/]*:(.+)@")
_PARAMETER = re.compile(r"(?is)(?:password|secret|token)\s*=\s*(.+?)(?=&\w+=|\Z)")
_SHORTEST_PIECE = 4


def masked(address: str) -> str:
    """The address, fit to be shown."""
    spans = sorted(found.span(1) for pattern in (_USERINFO, _PARAMETER) for found in pattern.finditer(address))
    shown, at = "", 0
    for start, end in spans:
        if start >= at:
            shown += f"{address[at:start]}***"
        at = max(at, end)
    return shown + address[at:]


def passwords(address: str) -> list[str]:
    """The passwords in the address, as written and as decoded."""
    from urllib.parse import unquote

    written = _USERINFO.findall(address) + _PARAMETER.findall(address)
    return [*written, *map(unquote, written)]


def scrubbed(text: str, address: str) -> str:
    """A driver's message, which may quote the address or a part of it, fit to be shown."""
    from urllib.parse import unquote

    secrets = set(_PARAMETER.findall(address))
    if found := _USERINFO.search(address):
        secrets |= {found[1], *(piece for piece in re.split("[@/:?]", found[1]) if len(piece) >= _SHORTEST_PIECE)}
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text

"""What `tsconfig.json`, `package.json` and their like say about where imports lead."""


def references(path: str, text: str) -> str:
    return "{}\n{}"

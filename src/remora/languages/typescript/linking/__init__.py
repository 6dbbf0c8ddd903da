"""Resolving TypeScript's and JavaScript's uses across files. Nothing here needs a parser."""

"""What git's history did to each definition. `docs/internals/methods.md` gives the method.

Paths here are from the top of the repository, so that code is followed into and out of a project's folder.
"""

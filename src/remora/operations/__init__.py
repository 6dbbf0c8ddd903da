"""Each thing a user can do, written once for every face.

An operation takes a `Project`, returns JSON-ready data and prints nothing. It raises `RemoraError`, and sends warnings
to the "remora" logger. Its result is a TypedDict, or a list of them, defined in its own module or beside the class
that it shows, as `NoteJson` is beside `Note`. Use `typing.TypedDict`: `web.schemas` says why.
"""

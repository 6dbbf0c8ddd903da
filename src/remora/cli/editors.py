"""`lsp`."""

from remora.cli.command import Args, Commands, command


def register(commands: Commands) -> None:
    lsp = command(commands, "lsp", _lsp, "serve an editor over the Language Server Protocol, on stdin and stdout")
    lsp.add_argument("--stdio", action="store_true", help="the only way that it speaks; some editors pass this")


def _lsp(args: Args) -> None:
    """An editor starts it, and says which folders are open. It needs no daemon."""
    from remora.editor.server import serve

    serve()

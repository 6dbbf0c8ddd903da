"""`review`."""

from __future__ import annotations

from remora.cli import output
from remora.cli.command import Args, Commands, command, project_of, text


def register(commands: Commands) -> None:
    review = command(
        commands,
        "review",
        _review,
        "tell a reviewer what a branch did, by definition",
        "remora review --base main",
        'remora review --base origin/main --format markdown >> "$GITHUB_STEP_SUMMARY"',
    )
    review.add_argument(
        "--base", metavar="GITREF", type=text, required=True, help="compare with the merge base with this"
    )
    review.add_argument(
        "--format",
        choices=("text", "markdown", "json"),
        default="text",
        help="markdown suits a pull request's comment, and leaves out the text of private notes",
    )


def _review(args: Args) -> None:
    """It lists the changed definitions, their notes, what became of guards, new findings and the tests to run.
    Uncommitted work counts too. It only reports: `remora check --base` is the one that fails.
    """
    from remora.cli import review_views
    from remora.operations.review import review

    view = review_views.markdown if args.format == "markdown" else review_views.text
    output.show(args.json or args.format == "json", review(project_of(args), args.base), view)

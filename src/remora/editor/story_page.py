"""A story as a page of Markdown, for when no dashboard is there to show it."""

from remora.editor.markup import code, quoted
from remora.operations.why import Why
from remora.past.model import COSMETIC


def of(answer: Why) -> str:
    blocks = [f"# {code(answer['fqn'])}", "Remora writes this page anew for each story that you open."]
    for note in answer["notes"]:
        blocks += [f"## {note['kind'].capitalize()}{' (stale)' if note['stale'] else ''}", quoted(note["text"])]
    real = [each for each in answer["commits"] if each["kinds"] != COSMETIC]
    for each in real:
        place = f"{code(each['old_fqn'])} -> {code(each['fqn'])}" if each["old_fqn"] else f"as {code(each['fqn'])}"
        blocks += [
            f"## {each['time'][:10]}, {each['remark'] or ', '.join(each['kinds'])}",
            f"{code(each['commit'][:10])} by {code(each['author'])}, {place}",
            quoted(f"{each['subject']}\n\n{each['body']}".strip()),
        ]
    if folded := len(answer["commits"]) - len(real):
        blocks.append(f"Commits of only comments or layout, left out here: {folded:,}.")
    if answer["changes_with"]:
        blocks += ["## Usually changes with", "\n".join(f"- {code(each)}" for each in answer["changes_with"])]
    return "\n\n".join([*blocks, *answer["not_followed"]]) + "\n"

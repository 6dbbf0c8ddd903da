"""Operations' results, cut down to what an assistant needs."""

import json

from remora.base.wording import shortened
from remora.operations.why import Why
from remora.past.model import COSMETIC
from remora.past.story import prose

_BODY, _DIFF = 400, 2000


def why(answer: Why, skip: int, room: int) -> dict[str, object]:
    """As many commits as fit in `room` characters, and how to get the next."""
    commits = [each for each in answer["commits"] if each["kinds"] != COSMETIC]
    shown: list[dict[str, object]] = []
    for each in commits[skip:]:
        short: dict[str, object] = {
            "commit": each["commit"][:10],
            "time": each["time"][:10],
            "author": shortened(each["author"], _BODY),
            "kinds": each["kinds"],
            "remark": each["remark"],
            "subject": shortened(each["subject"], _BODY),
            "body": shortened("\n".join(prose(each["body"])), _BODY) or None,
            "fqn": each["fqn"] if each["fqn"] != answer["fqn"] else None,
            "old_fqn": each["old_fqn"],
            "diff": shortened(each.get("diff", ""), _DIFF) or None,
        }
        if (room := room - len(json.dumps([value for value in short.items() if value[1]]))) < 0 and shown:
            break
        shown.append(short)
    end = skip + len(shown)
    return {
        "fqn": answer["fqn"],
        "notes": answer["notes"],
        "uncommitted": answer["uncommitted"],
        "commits": shown,
        "cosmetic_commits": len(answer["commits"]) - len(commits),
        "changes_with": answer["changes_with"],
        "not_followed": answer["not_followed"] or None,
        **({"cut": f"{len(commits) - end:,} older commits follow: ask with skip={end}."} if end < len(commits) else {}),
    }

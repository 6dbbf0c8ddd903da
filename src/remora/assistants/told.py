"""Operations' results, cut down to what an assistant needs."""

from remora.assistants.bounded import as_json, plain
from remora.base.wording import shortened
from remora.links.tests import is_test_code
from remora.memory.findings import WARNINGS, FindingJson
from remora.operations import coverage
from remora.operations.links import Impact
from remora.operations.review import Review, ReviewedChange
from remora.operations.search import Results
from remora.operations.why import Why
from remora.past.model import COSMETIC
from remora.past.story import prose

_BODY, _DIFF = 400, 2000


def why(answer: Why, skip: int, budget: int) -> dict[str, object]:
    """As many commits as fit in two thirds of the budget, and how to get the next."""
    room = budget * 2 // 3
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
        if (room := room - len(as_json(plain(short)))) < 0 and shown:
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


def search(found: Results, limit: int) -> dict[str, object]:
    """`found` has one result more than `limit`, if there are more."""
    more = {"cut": f"Only the best {limit} are shown."} if len(found["items"]) > limit else {}
    return {"results": found["items"][:limit], "not_followed": found.get("not_followed"), **more}


def impact(found: Impact) -> dict[str, object]:
    reached = sorted(found["reached"], key=lambda each: (each["distance"], is_test_code(each["fqn"])))
    return {
        "changed": found["changed"],
        "reached": [{"fqn": each["fqn"], "distance": each["distance"]} for each in reached],
        "possible_callers": sorted(found["possible_callers"], key=is_test_code),
        "test_ids": found["test_ids"],
        "complete": found["complete"],
        "untested": found["untested"],
        "test_files": found["test_files"] or None,
        "not_followed": found["not_followed"] or None,
    }


def check(findings: list[FindingJson], covered: coverage.Coverage, budget: int) -> dict[str, object]:
    return {
        "findings": _gravest_first(findings),
        "coverage": shortened(" ".join(coverage.sentences(covered)), budget // 3),
        "unresolved": covered["unresolved"] or None,
    }


def review(found: Review) -> dict[str, object]:
    """A guard that the branch touched is told once, under `guards`."""
    told = {each["note_id"] for each in found["guards"]}
    notes = sorted((each for each in found["notes"] if each["note_id"] not in told), key=lambda each: each["kind"])
    changes = sorted(found["changes"], key=lambda each: is_test_code(each["fqn"]))
    lists = {
        "guards": [{**each, "shared": None} for each in found["guards"]],
        "findings": [
            {"kind": each["kind"], "at": f"{each['file_path']}:{each['line']}", "message": each["message"]}
            for each in _gravest_first(found["findings"])
        ],
        "notes": [
            {"kind": each["kind"], "fqn": each["fqn"], "text": each["text"], "stale": each["stale"] or None}
            for each in notes
        ],
        "changes": list(map(_change, changes)),
        "possible_callers": sorted(found["possible_callers"], key=is_test_code),
        "left_alone": [f"{each['fqn']}, with {each['changed']}" for each in found["left_alone"]],
        "test_ids": found["tests"],
        "test_files": found["test_files"],
        "untested": found["untested"],
        "not_followed": found["not_followed"],
    }
    shown = {name: items for name, items in lists.items() if items}
    return {"base": found["base"] and found["base"][:10], **shown, "complete": found["complete"]}


def _gravest_first(findings: list[FindingJson]) -> list[FindingJson]:
    return sorted(findings, key=lambda each: (each["kind"] != "guard", each["kind"] in WARNINGS))


def _change(change: ReviewedChange) -> str:
    was = f"{change['old_fqn']} -> " if change["old_fqn"] not in (None, change["fqn"]) else ""
    return f"{', '.join(change['kinds'])}: {was}{change['fqn']}"

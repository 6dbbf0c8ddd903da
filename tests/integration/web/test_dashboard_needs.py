"""What needs you: settling it without a slip, and tasks that have stopped."""

import re

from playwright.sync_api import expect

from browsers import card, double_click, sign_in, tab
from daemons import serving
from models import call, scripted_model
from proposing import propose, stored
from remora.base.sqlite import transaction
from remora.operations import notes, tasks
from remora.turns import budget

TAX = "def tax(amount):\n    return amount / 5\n"
FEE = "def fee(order):\n    return max(3, len(order.lines))\n"


def test_one_gesture_settles_one_thing_and_the_place_is_kept(browser, repo):
    repo.write("tax.py", f"{TAX}\n\n{FEE}")
    repo.write("long.py", "from tax import tax\n" + "x = 1\n" * 500 + "tax(1)\n" + "y = 1\n" * 100)
    for number in range(10):
        notes.add(repo.project, "tax", f"Note {number}.")
    notes.guard(repo.project, "tax", "By law.")
    proposal = propose(repo, "tax.py::fee", FEE.replace("3", "4"))
    repo.write("tax.py", f"{TAX.replace('(amount)', '(amount, rate)')}\n\n{FEE}")
    repo.apply()
    repo.run(
        "dismiss", next(each["finding_id"] for each in repo.json("check", status=1) if "Note 9" in each["message"])
    )
    with serving(repo) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        expect(
            page.get_by_role("link", name=re.compile("^tax.py, .*10 notes · 1 guard · 1 finding · 9 stale notes"))
        ).to_be_attached()
        page.get_by_role("link", name="Needs me").click()
        expect(page.locator(".figure b")).to_have_text(["2", "9", "1", "0"])
        expect(page.locator(".urgent")).to_have_text("12")
        guard = card(page, "Findings").get_by_role("listitem").filter(has_text="By law.")
        expect(guard.locator(".tag")).to_have_text(["guard", "code changed"])

        rows = card(page, "Stale notes").get_by_role("listitem")
        card(page, "Stale notes").get_by_role("button", name="Show more").press("Enter")
        expect(rows.nth(7)).to_be_focused()
        link = rows.nth(8).get_by_role("link")
        link.focus()
        scrolled = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(page).to_have_title("tax · Remora")
        page.keyboard.press("Escape")
        expect(link).to_be_in_viewport()
        assert page.evaluate("scrollY") == scrolled > 0
        button = rows.nth(3).get_by_role("button", name="Still true")
        scrolled = double_click(page, button, expect(rows).to_have_count, 8)
        expect(rows.nth(3)).to_be_focused()
        assert page.evaluate("scrollY") == scrolled > 0
        page.keyboard.press("Tab")
        expect(rows.nth(3).get_by_role("link")).to_be_focused()

        page.get_by_role("button", name="Reject…").focus()
        page.keyboard.down("Enter")
        expect(page.get_by_label("Reason")).to_be_focused()
        page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        page.keyboard.type("Too dear.")
        page.reload()
        expect(page.get_by_label("Reason")).to_have_value("Too dear.")
        page.get_by_role("button", name="Cancel").press("Enter")
        expect(page.get_by_role("button", name="Reject…")).to_be_focused()

        card(page, "Findings").get_by_role("link", name="long.py").click()
        line = page.locator(".source [aria-current]")
        expect(line).to_have_text("tax(1)")
        expect(line).to_be_in_viewport(ratio=0.9)
        page.locator(".source").evaluate("source => source.scrollTo(0, 0)")
        expect(line).not_to_be_in_viewport()
        page.get_by_role("button", name="Line 502").click()
        expect(line).to_be_in_viewport(ratio=0.9)
    assert len(notes.list_notes(repo.project, stale_only=True)) == 10
    assert stored(repo, proposal).status == "pending"


def test_a_task_offers_only_what_can_be_done(browser, repo):
    repo.write("tax.py", TAX)
    steps = [{"agent": "tax", "instruction": "Halve it.", "depends_on": []}]
    planning = [call("final_result", spec="A tenth."), call("final_result", plan="Edit it.", steps=steps)]
    rewrite = call("rewrite_self", source=TAX.replace("5", "10"), reason="Asked.")
    replies = [*planning, rewrite, "Done.", *planning, "It is fine as it is."]
    with scripted_model(*replies) as model, serving(repo, env=model.env) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        coming = card(page, "What comes next")

        def start(description):
            page.get_by_label("New task").fill(description)
            page.keyboard.press("Enter")
            page.get_by_role("link", name=description).click()

        page.get_by_role("link", name="Needs me").click()
        page.get_by_role("button", name="Pause turns").click()
        expect(page.get_by_role("button", name="Resume turns")).to_be_visible()
        start("Lower the tax")
        expect(page.locator(".title .tag")).to_have_text("paused")
        expect(coming.get_by_role("alert")).to_have_count(0)
        assert "001  paused" in repo.run("task", "list").stdout
        page.get_by_role("button", name="Resume all turns and this task").click()
        page.get_by_role("button", name="Approve the plan").press("Enter")
        expect(page.get_by_role("button", name="Accept all")).to_be_visible()
        expect(coming).to_be_focused()

        repo.write("tax.py", TAX.replace("5", "6"))
        expect(coming).to_contain_text("tax.py::tax has changed or gone")
        expect(coming.get_by_role("button")).to_have_text(["Close the task"])
        expect(card(page, "Proposals").locator(".tag")).to_have_text("outdated")

        page.get_by_role("navigation", name="Views").get_by_role("link", name="Needs me").click()
        start("Check the tax")
        page.get_by_role("button", name="Approve the plan").click()
        expect(coming).to_contain_text("No agent proposed a change")
        expect(coming.get_by_role("button")).to_have_text(["Close the task"])
        coming.get_by_role("button").press("Enter")
        expect(card(page, "Steps")).to_be_focused()

        card(page, "Steps").get_by_role("link").click()
        expect(page.get_by_role("log").locator(".other")).to_contain_text([re.compile(r"^A task\s*Halve it\.$")] * 2)
        expect(page.get_by_role("log").locator(".mine")).to_have_count(0)
        page.get_by_role("link", name="Map", exact=True).click()
        expect(page.locator(".feed .change").first).to_have_text(re.compile(r"^Task 002\s*to\s*tax$"))
        assert "message from task 002 to" in repo.run("events").stdout

        with repo.registry() as db, transaction(db):
            budget.spend(db, repo.project.settings.daily_tokens, 0)
        page.get_by_role("link", name="Needs me").click()
        start("Raise the tax")
        expect(page.locator(".title .tag")).to_have_text("out of budget")
        expect(coming).to_contain_text("Wait until tomorrow")
        expect(coming.get_by_role("alert")).to_have_count(0)
        assert "003  out-of-budget" in repo.run("task", "list").stdout
    assert [each["status"] for each in tasks.list_tasks(repo.project)] == ["awaiting-acceptance", "rejected", "failed"]

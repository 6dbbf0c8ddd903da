"""An agent's story: its notes, its source and its chat."""

import re

from playwright.sync_api import expect

from browsers import MARKUP, card, double_click, scroll, sign_in, tab
from daemons import serving
from models import call, failure, scripted_model
from remora.operations import notes, turns

TAX = "def tax(amount):\n    return amount / 5\n"
FEE = "def fee(order):\n    return max(3, len(order.lines))\n"
LONG = f"{MARKUP} {'🐟 and chips. ' * 120}The end."
# The user's own, though it begins as a task's message does.
ASKED = "Your step in a task: Ask fee."


def visit(page, daemon, agent_id):
    page.goto(f"{daemon.announced['url']}/agents/{agent_id}")


def test_notes_and_guards_from_draft_to_removed_code(browser, repo):
    repo.write("tax.py", f"{TAX}\n\n{FEE}")
    notes.add(repo.project, "tax", LONG)
    with serving(repo) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        visit(page, daemon, repo.ids()["tax.py::tax"])
        rows, ticks = card(page, "Notes").get_by_role("listitem"), page.get_by_role("checkbox")
        expect(card(page, "Life")).to_contain_text("first seen by Remora")
        expect(rows.locator(".prose")).to_have_text(re.compile(f"^{re.escape(MARKUP)}.*…$"))
        rows.get_by_role("button", name="Show all").click()
        expect(rows.locator(".prose")).to_have_text(LONG)

        page.get_by_label("New note").fill("By law.")
        for tick in ticks.all():
            tick.check()
        page.reload()
        expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
        page.get_by_role("button", name="Add guard").evaluate("button => { button.click(); button.click() }")
        expect(card(page, "Notes").locator("header")).to_contain_text("1 note · 1 guard")
        expect(page.get_by_role("checkbox", checked=False)).to_have_count(2)

        note = rows.filter(has_text="chips")
        double_click(page, note.get_by_role("button", name="Delete…"), expect(note).to_contain_text, "Delete for good")
        expect(note.get_by_role("button", name="Keep")).to_be_focused()
        assert sorted((each["kind"], each["shared"]) for each in notes.list_notes(repo.project)) == [
            ("guard", True),
            ("note", False),
        ]
        note.get_by_role("button", name="Delete for good").press("Enter")
        expect(rows.filter(has_text="By law.")).to_be_focused()

        repo.write("tax.py", f"{TAX.replace('5', '4')}\n\n{FEE}")
        finding = card(page, "Findings").get_by_role("listitem")
        expect(finding.locator(".added")).to_contain_text("/ 4")
        for row in (finding, rows):
            expect(row.locator(".tag")).to_have_text(["guard", "code changed"])
        page.get_by_role("button", name="The edit is meant").press("Enter")
        expect(card(page, "Source")).to_be_focused()

        repo.write("tax.py", "def tax(")
        expect(page.locator(".title")).to_contain_text("tax.py does not parse (line 1")
        expect(card(page, "Last good source")).to_contain_text("/ 4")
        for row in (finding, rows):
            expect(row.locator(".tag")).to_have_text(["guard", "not checked"])

        repo.write("tax.py", FEE)
        expect(page).to_have_title("tax (removed) · Remora")
        expect(page.locator(".title")).to_contain_text("This code is gone")
        expect(page.locator("main h2")).to_have_text(["Findings", "Last source", "Commits", "Notes", "Life"])
        expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Line 1", "Delete…", "Dismiss", "Delete…"])
        expect(page.locator("main textarea")).to_have_count(0)
        (repo.root / "tax.py").unlink()
        expect(page.locator(".title")).to_contain_text("was tax.py::tax")
        expect(page.get_by_role("navigation", name="Path").get_by_role("link")).to_have_count(1)


def test_a_chat_names_its_senders_and_retries_what_failed(browser, repo):
    repo.write("tax.py", f"{TAX}\n\n{FEE}")
    asking = call("send_message", to="fee", text="Do you round?")
    replies = [failure(401, "bad key"), asking, LONG, "Never."]
    with scripted_model(*replies) as model, serving(repo, env=model.env) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        visit(page, daemon, repo.ids()["tax.py::tax"])
        log = page.get_by_role("log")
        page.get_by_label("Message").fill(ASKED)
        page.keyboard.press("Enter")
        expect(log.locator(".failed")).to_contain_text(re.compile("Ask fee.*failed.*bad key"))
        expect(log.locator(".waiting")).to_have_count(0)
        expect(card(page, "Inbox")).not_to_contain_text("Ask fee.")

        turns.pause(repo.project)
        page.get_by_role("button", name="Retry").press("Enter")
        expect(log.locator(".waiting")).to_contain_text(re.compile("to be tried again.*bad key"))
        turns.resume(repo.project)
        expect(log.locator(".bubble")).to_have_text([ASKED, re.compile("chips.*…Show all$")])
        expect(card(page, "Chat")).to_be_focused()

        visit(page, daemon, repo.ids()["tax.py::fee"])
        expect(log.locator(".bubble")).to_have_text([re.compile(r"^tax\s*Do you round\?$"), "Never."])
        expect(log.locator(".mine")).to_have_count(0)

        page.go_back()
        log.get_by_role("button", name="Show all").click()
        expect(log).to_contain_text("The end.")
        scroll(log, 0)
        turns.pause(repo.project)
        turns.send(repo.project, "tax.py::tax", "Sure?")
        expect(log.locator(".mine.waiting")).to_have_text("Sure?")
        expect(card(page, "Chat")).to_contain_text("Turns are paused")
        assert log.evaluate("log => log.scrollTop") == 0

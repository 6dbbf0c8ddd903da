"""The findings that have no agent, or no edit to confirm, on the page of what needs you."""

from playwright.sync_api import expect

from browsers import card, sign_in, tab
from daemons import serving
from remora.operations import notes

MODEL = "class Order:\n    def grand_total(self):\n        return sum(line.price for line in self.lines)\n"


def test_a_likely_break_and_unchecked_guards_are_shown_and_dismissed(repo, browser):
    repo.write("models.py", MODEL)
    repo.write("page.html", "<p>{{ order.grand_total }}</p>\n")
    repo.write("tax.py", "def tax():\n    return 1\n")
    notes.guard(repo.project, "tax", "audited")
    repo.write("tax.py", "def tax():\n    return 2\n")
    repo.write("models.py", MODEL.replace("grand_total", "amount_due"))
    repo.apply()
    repo.write("tax.py", "def tax(")
    repo.write("swarm/notes/old.md", "---\nkind: guard\ncode: tax.py\n---\nvérifié".encode("cp1252"))
    with serving(repo) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        page.get_by_role("link", name="Needs me").click()
        rows = card(page, "Findings").get_by_role("listitem")
        expect(rows).to_contain_text(["page.html", "is not UTF-8", "tax.py does not parse"])
        expect(rows.first.locator(".tag.warm")).to_have_text("likely break")
        expect(page.get_by_role("button", name="The edit is meant")).to_have_count(0)
        for left in (2, 1):
            rows.first.get_by_role("button", name="Dismiss").click()
            expect(rows).to_have_count(left)

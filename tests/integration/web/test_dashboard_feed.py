"""The dashboard's feed, and what the page does while its daemon is away."""

import re
import shutil
import signal
import sys

import pytest
from playwright.sync_api import expect

from browsers import card, scroll, sign_in, tab
from daemons import serving
from remora.base.sqlite import transaction
from remora.registry.tables import events

PRICES = "class Prices:\n    def net(self, amount):\n        return amount * 0.9\n\n\ndef tax(amount):\n    return 2\n"
CART = "from prices import tax\n\n\ndef total(amount):\n    return amount + tax(amount)\n"
OUTAGE = ["status of 503", "net::ERR_"]
# "Ca" is a change to the file a, and "Da" tells of one. An entry is given as its files, each with how much it told.
GROUPED = """async (logged) => {
  const { entriesOf } = await import("/static/map/entries.js");
  const types = { C: "ContentChangedEvent", D: "DependencyChangedEvent" };
  const shared = { cause: "git", time: "2020" };
  const events = logged.split(" ").map(([type, path], seq) => ({ seq, type: types[type], path, ...shared }));
  const named = ({ event, told }) => event.path + (told.length ? `+${told.length}` : "");
  return entriesOf({ events: events.reverse() }).map(({ rows }) => rows.map(named).join(" "));
}"""


@pytest.fixture
def shop(repo):
    repo.write("prices.py", PRICES)
    repo.write("cart.py", CART)
    repo.commit()
    return repo


def entries(page):
    return page.locator(".feed > ul > li")


def log(repo, texts, keep=None):
    """Messages, each of which is an entry."""
    with repo.registry() as db, transaction(db):
        for text in texts:
            events.append(db, "AgentMessageEvent", {"text": text, "cause": "user"})
        if keep:
            events.trim(db, keep)


def test_a_restart_loses_nothing_and_what_is_lost_is_said(browser, shop):
    with tab(browser, expected=OUTAGE) as page:
        with serving(shop) as daemon:
            sign_in(page, daemon)
            page.get_by_role("link", name="prices.py, ").press("Enter")
            expect(page.get_by_role("link", name="net, 2 lines")).to_be_attached()
            log(shop, ["Before the stop."])
            expect(entries(page)).to_have_count(1)
        expect(page.locator(".state")).to_have_text("Offline")
        shop.write("prices.py", PRICES.replace("net", "discounted"))
        for number in range(63):
            shop.write(f"z/m{number}.py", f"NUMBER = {number}\n")
        page.get_by_role("combobox").fill("discounted")
        expect(page.get_by_role("search")).to_contain_text("does not answer")

        with serving(shop):
            expect(page.get_by_role("option").first).to_contain_text("Prices.discounted")
            page.keyboard.press("Escape")
            expect(page.get_by_role("link", name="discounted, 2 lines, changed")).to_be_attached()
            expect(entries(page)).to_contain_text(["64 files changed while the daemon was stopped", "Before the stop."])
            entries(page).get_by_role("button").click()
            expect(entries(page).get_by_role("listitem")).to_have_count(64)
            expect(entries(page).first).to_contain_text("was Prices.net")

        # The rename's own event is among those that are lost.
        shop.write("prices.py", PRICES.replace("net", "reduced"))
        shop.apply()
        log(shop, ["Lost.", "Kept."], keep=1)
        with serving(shop):
            expect(entries(page)).to_contain_text(["Kept.", "2 events left the log", "64 files", "Before the stop."])
            expect(page.get_by_role("link", name="reduced, 2 lines")).to_be_attached()

        # A new log that has passed the page's position.
        for each in shop.project.state_dir.glob("swarm_state.db*"):
            each.unlink()
        shutil.rmtree(shop.project.state_dir / "agents")
        shop.apply()
        log(shop, [f"New {number}." for number in range(70)])
        with serving(shop):
            expect(entries(page).first).to_contain_text("New 69.")
            for count in (60, 70):
                page.get_by_role("button", name="Show older").click()
                expect(entries(page)).to_have_count(count)
            expect(entries(page).last).to_contain_text("New 0.")
            expect(card(page, "Live feed")).to_contain_text("began a new event log")


def test_a_checkout_is_one_entry_and_older_ones_can_be_loaded(browser, shop):
    shop.git("checkout", "-q", "-b", "other")
    added = "".join(f"\n\ndef extra_{number}():\n    return {number}\n" for number in range(6))
    shop.write("prices.py", PRICES.replace("tax(amount)", "tax(amount, rate=1)") + added)
    shop.write("cart.py", CART + "LIMIT = 3\n")
    shop.commit()
    shop.git("checkout", "-q", "main")
    shop.apply()
    for source in (PRICES.replace("tax(amount)", "tax(amount, rate=0)"), PRICES):
        shop.write("prices.py", source)
        shop.apply()
    # Of the last change, the log keeps only what it told.
    log(shop, [f"Old {number}." for number in range(7)], keep=8)
    # More than the page fetches at first.
    for number in range(210):
        shop.write(f"z/m{number}.py", f"NUMBER = {number}\n")
    shop.apply()
    log(shop, [f"Late {number}." for number in range(5)])
    # A daemon that saw the checkout half done would take it for a save.
    shop.git("checkout", "-q", "other")
    with serving(shop) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        expect(entries(page)).to_have_count(6)
        page.get_by_role("button", name="Show older").click()
        expect(entries(page)).to_have_count(15)
        expect(entries(page).nth(6)).to_contain_text("210 files changed together")
        expect(entries(page).last).to_contain_text(re.compile("in prices.py.*signaturetaxTold 2 dependents"))
        expect(card(page, "Live feed")).to_contain_text("Older events have left the log")

        switch = entries(page).first
        expect(switch).to_contain_text("told 2 dependents")
        switch.get_by_role("button", name="Git changed 2 files").click()
        prices = switch.get_by_role("listitem").first
        expect(prices).to_contain_text(re.compile("^prices.pyeditedsignaturetaxTold 2 dependents"))
        expect(prices).not_to_contain_text("extra_5")
        prices.get_by_role("button", name=re.compile(r"and \d more")).click()
        expect(prices).to_contain_text("extra_5")
        prices.get_by_role("button", name="Told 2 dependents").click()
        expect(prices.get_by_role("listitem")).to_have_text(["cart.pycart.py", "totalcart.py"])

        # Back finds the feed as it was left, though an entry has come in on top.
        link = page.locator(".told").get_by_role("link", name="total")
        scroll(page.locator(".feed"), 90)
        place = link.bounding_box()["y"]
        link.press("Enter")
        expect(page).to_have_title("total · Remora")
        log(shop, ["Meanwhile."])
        page.go_back()
        expect(entries(page).first).to_contain_text("Meanwhile.")
        assert link.bounding_box()["y"] == pytest.approx(place, abs=2)
        expect(link).to_be_focused()

        # What a pass tells stays with its change, wherever an entry ends. Without the change, it makes one entry.
        for logged, expected in [
            ("Ca Cb Cc Cd Ce Cf Ca Df Da", ["a+1", "a b c d e f+1"]),
            ("Da Db Da Dc", ["a+2 b+1 c+1"]),
            ("Ca Cb Dz Da", ["a+1 b z+1"]),
        ]:
            assert page.evaluate(GROUPED, logged) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="A process cannot be suspended by a signal there.")
def test_a_suspended_daemon_is_not_live_and_a_files_map_says_so_offline(browser, shop):
    shop.write("large.py", "".join(f"NAME_{number} = 1\n" for number in range(2000)))
    with tab(browser, expected=[*OUTAGE, "status of 401"]) as page:
        with serving(shop) as daemon:
            page.goto(f"{daemon.announced['url']}/login?token=wrong")
            expect(page.get_by_role("heading")).to_have_text("This link does not work")
            expect(page.locator("code")).to_have_text("remora open")
            page.clock.install()
            sign_in(page, daemon)
            expect(page.get_by_role("link", name="cart.py, ")).to_be_attached()
            daemon.process.send_signal(signal.SIGSTOP)
            page.clock.fast_forward(7000)
            expect(page.locator(".state")).to_have_text("Offline")
            daemon.process.send_signal(signal.SIGCONT)
            expect(page.locator(".state")).to_have_text("Live")
        expect(page.locator(".state")).to_have_text("Offline")
        page.get_by_role("link", name="cart.py, ").press("Enter")
        expect(page.get_by_role("group", name="Map")).to_contain_text("does not answer")
        with serving(shop):
            expect(page.get_by_role("link", name="total, 2 lines")).to_be_attached()
            expect(page.get_by_role("group", name="Map")).not_to_contain_text("does not answer")

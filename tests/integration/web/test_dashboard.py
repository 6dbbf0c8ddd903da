"""The dashboard in Chromium, against a real daemon. Any console error or policy violation fails a test."""

import re

import pytest
from playwright.sync_api import expect

from browsers import MARKUP, card, sign_in, tab
from daemons import serving
from models import call, scripted_model
from proposing import propose, stored
from remora.operations import notes

PRICES = """\
def net(amount, rate):
    cents = round(amount * 100)
    return (cents - cents * rate) / 100


def tax(amount):
    return amount / 5
"""
CART = """\
from shop.prices import net


class Cart:
    def total(self):
        return net(self.amount, 0.1)
"""


@pytest.fixture
def shop(repo):
    repo.write("shop/prices.py", PRICES)
    repo.write("shop/cart.py", CART)
    repo.commit()
    return repo


def look_up(page, words):
    page.keyboard.press("/")
    page.keyboard.type(words)
    page.keyboard.press("Enter")


def test_a_save_lights_up_the_map_and_the_keyboard_leads_to_its_story(browser, shop):
    with serving(shop) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        shop.write("shop/prices.py", PRICES.replace("/ 5", "/ 4"))
        expect(card(page, "Live feed").get_by_role("listitem").first).to_contain_text(re.compile("edited.*tax"))
        page.get_by_role("link", name=re.compile("^shop, .*changed$")).focus()
        glow = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
        assert page.locator("canvas.glow").evaluate(glow)

        for key, focused in [
            ("Enter", "prices.py, .*changed$"),
            ("Enter", "net, 3 lines$"),
            ("Escape", "prices.py"),
            ("Enter", "net"),
            ("ArrowRight", "tax, 2 lines, changed$"),
        ]:
            page.keyboard.press(key)
            expect(page.get_by_role("group").get_by_role("link", name=re.compile(f"^{focused}"))).to_be_focused()
        page.keyboard.press("Enter")
        expect(page).to_have_title("tax · Remora")
        expect(card(page, "Source")).to_contain_text("return amount / 4")
        expect(card(page, "Source").locator(".t-keyword")).to_have_text(["def", "return"])
        expect(card(page, "Chat")).to_contain_text("No model is set")
        page.go_back()
        expect(page).to_have_url(re.compile("/map/shop/prices.py$"))
        expect(page.get_by_role("link", name="net, 3 lines")).to_be_attached()
        page.locator(".treemap").click(position={"x": 30, "y": 30})
        page.get_by_role("list", name="Used by").get_by_role("link", name="total Cart").click()
        expect(page).to_have_title("Cart.total · Remora")
        shop.write("shop/cart.py", "")
        expect(page.get_by_role("main")).to_contain_text("This code is gone")


def test_a_note_full_of_markup_stays_text_and_follows_a_rename(browser, shop):
    shop.write("a&b #1 'é'.py", f"def shout():\n    return '{MARKUP}\u202e'\n")
    with serving(shop) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        look_up(page, "net")
        page.get_by_label("New note").fill(f"Rounds first. {MARKUP}")
        shop.write("shop/prices.py", PRICES.replace("def net", "def discounted"))
        expect(page.get_by_role("heading", level=1)).to_have_text("discounted")
        expect(page.get_by_label("New note")).to_be_focused()
        page.keyboard.press("Enter")
        expect(card(page, "Notes").locator(".quoted")).to_have_text(f"Rounds first. {MARKUP}")

        page.get_by_role("link", name="Map", exact=True).click()
        shop.write("shop/prices.py", PRICES.replace("def net", "def after_discount"))
        expect(card(page, "Live feed")).to_contain_text("after_discount")
        page.get_by_role("combobox").fill("rounds")
        expect(page.get_by_role("option")).to_contain_text(MARKUP)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("after_discount")
        expect(card(page, "Notes")).to_contain_text(MARKUP)
        expect(card(page, "Life")).to_contain_text(re.compile("discounted → after_discount.*net → discounted"))

        look_up(page, "shout")
        expect(card(page, "Source")).to_contain_text(f"{MARKUP}<U+202E>")
        assert page.locator("main").locator("img, script, b").count() == 0
        page.get_by_role("navigation", name="Path").get_by_role("link").last.click()
        page.reload()
        expect(page.get_by_role("link", name="shout, 2 lines")).to_be_attached()


def test_what_needs_me_is_settled_in_a_narrow_window(browser, shop):
    notes.add(shop.project, "net", "Rounds first.")
    notes.guard(shop.project, "net", "Audited.")
    good = propose(shop, "shop/prices.py::tax", "def tax(amount):\n    return amount * 0.2\n", reason=MARKUP)
    bad = propose(shop, "shop/cart.py::Cart.total", "def total(self):\n    return 0\n", reason="Free for all.")
    with serving(shop) as daemon, tab(browser) as page:
        page.set_viewport_size({"width": 380, "height": 700})
        sign_in(page, daemon)
        page.get_by_role("link", name="Needs me").click()
        shop.write("shop/prices.py", PRICES.replace("amount, rate", "amount, rate, currency"))
        expect(card(page, "Stale notes").locator(".added")).to_contain_text("currency")
        assert page.evaluate("document.documentElement.scrollWidth") == 380

        for title, button, empty in [
            ("Stale notes", "Still true", "No note is"),
            ("Findings", "The edit is meant", re.compile("^Findings1broken call")),
            ("Findings", "Dismiss", "Nothing is"),
        ]:
            card(page, title).get_by_role("button", name=button).press("Enter")
            expect(card(page, title)).to_contain_text(empty)
            expect(card(page, title).and_(page.locator(":focus-within"))).to_be_visible()
        rows = card(page, "Proposals").get_by_role("listitem")
        rows.filter(has_text="Free for all.").get_by_role("button", name="Reject").click()
        page.get_by_label("Reason").fill("Too cheap.")
        page.keyboard.press("Enter")
        rows.filter(has_text=MARKUP).get_by_role("button", name="Accept").click()
        expect(card(page, "Proposals")).to_contain_text("None waits")
    assert "amount * 0.2" in (shop.root / "shop/prices.py").read_text()
    assert (stored(shop, good).status, stored(shop, bad).rejection) == ("accepted", "Too cheap.")


def test_a_chat_and_a_task_from_question_to_acceptance(browser, shop):
    replies = [
        MARKUP,
        call("final_result", spec="Draft.", questions=["Which rate?"]),
        call("final_result", spec="Tax is a tenth."),
        call("final_result", plan="Edit it.", steps=[{"agent": "tax", "instruction": "Halve it.", "depends_on": []}]),
        call("rewrite_self", source="def tax(amount):\n    return amount / 10\n", reason="Asked."),
        "Done.",
    ]
    with scripted_model(*replies) as model, serving(shop, env=model.env) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        look_up(page, "tax")
        page.get_by_label("Message").fill("Who are you?")
        page.keyboard.press("Enter")
        expect(page.get_by_role("log").locator("p")).to_contain_text(["Who are you?", MARKUP])

        page.get_by_role("link", name="Needs me").click()
        page.get_by_label("New task").fill("Lower the tax")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Lower the tax").click()
        expect(card(page, "What comes next")).to_contain_text("Which rate?")
        page.get_by_label("Answer").fill("A tenth.")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Approve the plan").click()
        page.get_by_role("button", name="Accept all").click()
        expect(page.locator(".title")).to_contain_text("accepted")
    assert "amount / 10" in (shop.root / "shop/prices.py").read_text()


def test_it_asks_to_sign_in_and_reconnects_after_a_restart(browser, shop):
    with tab(browser, expected=["status of 401", "status of 503", "net::ERR_"]) as page:
        with serving(shop) as daemon:
            page.goto(daemon.announced["url"])
            expect(page.get_by_role("main")).to_contain_text("Run remora open")
            sign_in(page, daemon)
        expect(page.locator(".state")).to_have_text("Offline")
        shop.write("while_down.py", "def first(): ...\n")
        with serving(shop):
            expect(page.locator(".state")).to_have_text("Live")
            shop.write("afterwards.py", "def second():\n    return 2\n")
            for name in ("afterwards.py", "while_down.py"):
                expect(page.get_by_role("group").get_by_role("link", name=name)).to_be_attached()
                expect(card(page, "Live feed").get_by_role("listitem").filter(has_text=name)).to_have_count(1)

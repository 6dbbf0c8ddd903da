"""The dashboard's map: its keys, and how its links, addresses and amber follow an agent."""

import re

import pytest
from playwright.sync_api import expect

from browsers import card, sign_in, tab
from daemons import serving

PRICES = (
    "def net(amount):\n    cents = amount * 100\n    return cents * 0.9\n\n\ndef tax(amount):\n    return amount / 5\n"
)


@pytest.fixture
def shop(repo):
    repo.write("shop/money/prices.py", PRICES)
    repo.write("shop/cart.py", "def total(items):\n    return sum(items)\n")
    repo.write("setup.py", "NAME = 'shop'\n")
    repo.commit()
    return repo


def tile(page, name):
    return page.get_by_role("group", name="Map").get_by_role("link", name=re.compile(f"^{name}"))


def expect_address(page, path):
    expect(page).to_have_url(re.compile(rf":\d+{path}$"))


def test_the_keys_work_after_every_way_of_arriving(browser, shop):
    def press(key, focused):
        page.keyboard.press(key)
        expect(tile(page, focused)).to_be_focused()

    with serving(shop) as daemon, tab(browser) as page:
        sign_in(page, daemon)
        expect(page.locator(".map footer")).to_contain_text("Area: number of lines")
        expect(tile(page, "shop")).to_be_attached()
        for key, focused in [("Enter", "money"), ("Enter", "prices.py"), ("Enter", "net"), ("ArrowRight", "tax")]:
            press(key, focused)

        page.keyboard.press("Enter")
        expect(page).to_have_title("tax · Remora")
        page.go_back()
        expect(tile(page, "tax")).to_be_focused()
        page.keyboard.press("Enter")
        page.locator(".title .heading").get_by_role("link", name="prices.py").click()
        expect(page).to_have_title("prices.py · Remora")
        page.get_by_label("New note").fill("A draft.")
        page.keyboard.press("Escape")
        expect(page.get_by_label("New note")).not_to_be_focused()
        expect(page).to_have_title("prices.py · Remora")
        press("Escape", "tax")

        page.get_by_role("navigation", name="Path").get_by_role("link", name="shop").click()
        expect(tile(page, "money")).to_be_focused()
        press("ArrowRight", "cart.py")
        press("Escape", "shop")

        # The first click opens a folder, and the second would open what then lies under the pointer.
        page.locator(".treemap").dblclick(position={"x": 30, "y": 8}, delay=100)
        expect(tile(page, "cart.py")).to_be_attached()
        expect_address(page, "/map/shop")

        page.goto(f"{daemon.announced['url']}/agents/{shop.ids()['shop/money/prices.py::tax']}")
        expect(page).to_have_title("tax · Remora")
        press("Escape", "tax")

        # The chosen tile stays chosen when another outgrows it.
        page.goto(daemon.announced["url"])
        expect(tile(page, "shop")).to_have_attribute("tabindex", "0")
        shop.write("setup.py", "NAME = 'shop'\n" * 50)
        expect(tile(page, "setup.py, 50 lines")).to_have_attribute("tabindex", "-1")

        page.get_by_role("combobox").fill("totl")
        expect(page.get_by_role("listbox").locator("li")).to_contain_text(["Near matches", "total"])
        page.get_by_role("combobox").fill("total banana")
        expect(page.get_by_role("listbox").locator("li")).to_contain_text(["Partial matches", "total"])


def test_links_addresses_and_amber_follow_the_agent(browser, shop):
    with serving(shop) as daemon, tab(browser, expected=["net::ERR_"]) as page:
        page.clock.install()
        sign_in(page, daemon)
        feed, url = card(page, "Live feed"), daemon.announced["url"]
        page.goto(f"{url}/map/shop/money/prices.py")
        # This event names no agent at all.
        shop.write("shop/money/prices.py", PRICES.replace("* 100", "*  100"))
        expect(feed).to_contain_text("No code changed")
        expect(tile(page, "tax")).to_be_attached()
        (shop.root / "shop/money/prices.py").rename(shop.root / "shop/money/rates.py")
        expect_address(page, "/map/shop/money/rates.py")

        # An unrelated file takes the path.
        shop.write("shop/money/prices.py", "class Catalogue:\n    pass\n")
        links = feed.get_by_role("link", name="shop/money/prices.py", exact=True)
        expect(links).to_have_count(2)
        expect(links.first).to_have_attribute("href", "/map/shop/money/prices.py")
        expect(links.last).to_have_attribute("href", "/map/shop/money/rates.py")

        page.keyboard.press("Escape")
        expect_address(page, "/map/shop/money")
        (shop.root / "shop/money").rename(shop.root / "coins")
        expect_address(page, "/map/coins")
        expect(links.last).to_have_attribute("href", "/map/coins/rates.py")
        page.go_back()
        expect_address(page, "/map/coins/rates.py")
        page.goto(f"{url}/map/shop/money")
        expect_address(page, "/map/coins")

        (shop.root / "coins/rates.py").unlink()
        expect(links.last).to_have_attribute("href", re.compile("^/agents/"))
        shop.write("coins/new.py", "def half(:\n")
        feed.get_by_role("link", name="coins/new.py").click()
        expect(page.locator(".map")).to_contain_text(re.compile("not on the map yet.*line 1"))
        page.keyboard.press("Escape")
        shop.write("coins/prices.py", "class Catalogue(:\n")
        tile(page, "prices.py").press("Enter")
        expect(page.locator(".map")).to_contain_text("the last version that Remora could read")

        page.get_by_role("link", name="Map", exact=True).click()
        expect(tile(page, "coins.*changed$")).to_be_attached()
        expect(tile(page, "shop, .*lines$")).to_be_attached()

        # With the daemon gone, nothing but time can change the page.
        daemon.process.terminate()
        expect(page.locator(".state")).to_have_text("Offline")
        page.clock.fast_forward("50:00")
        expect(tile(page, "coins.*changed$")).to_be_attached()
        page.clock.fast_forward("11:00")
        expect(tile(page, ".*changed$")).to_have_count(0)
        assert daemon.process.wait(30) == 0

"""A walk through the views in a stock Firefox. Unlike Playwright, Marionette lets a tab really be hidden."""

import os
import shutil

import pytest
from marionette_driver import By
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from daemons import serving
from support import wait_for

FIREFOXES = ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
NOTE_FAULTS = """
window.faults = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(type, (event) => faults.push(String(event.message ?? event.reason ?? event.violatedDirective)));
}
"""
PRICES = "def net(amount):\n    return amount * 0.9\n\n\ndef tax(amount):\n    return amount / 5\n"


@pytest.fixture
def firefox(tmp_path):
    path = next(filter(None, map(shutil.which, FIREFOXES)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Neither firefox-esr nor firefox is on PATH.")
    driver = Marionette(app="fxdesktop", bin=path, headless=True, port=0, workspace=tmp_path, gecko_log=str(tmp_path))
    try:
        driver.start_session()
        driver.timeout.implicit = 30
        driver.set_window_rect(width=1100, height=800)
        yield driver
    finally:
        driver.instance.close(clean=True)
        driver.cleanup()


def test_the_views_work_and_a_hidden_tab_misses_nothing(firefox, repo):
    def run(script):
        return firefox.execute_script(script, sandbox=None)

    def shows(selector, text):
        wait_for(lambda: text in run(f"return document.querySelector({selector!r})?.textContent ?? ''"))

    def press(*keys):
        firefox.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    repo.write("prices.py", PRICES)
    with serving(repo) as daemon:
        firefox.navigate("{url}/login?token={token}&next=/map/prices.py".format(**daemon.announced))
        run(NOTE_FAULTS)
        shows(".state", "Live")
        repo.write("prices.py", PRICES.replace("/ 5", "/ 4"))
        firefox.find_element(By.CSS_SELECTOR, "[aria-label='tax, 2 lines, changed']")
        assert run(
            "return document.querySelector('.glow').getContext('2d').getImageData(0, 0, 2e3, 2e3).data.some(Boolean)"
        )

        dashboard = firefox.current_window_handle
        firefox.open(type="tab", focus=True)
        wait_for(lambda: run("return document.hidden"))
        shows(".state", "Connecting")
        repo.write("prices.py", PRICES.replace("def net", "def discounted"))
        for number in range(63):
            repo.write(f"more/m{number}.py", f"NUMBER = {number}\n")
        daemon.wait_for(lambda: len(daemon.events()) >= 65)
        assert "discounted" not in run("return document.body.innerHTML")
        firefox.switch_to_window(dashboard)
        shows(".state", "Live")
        firefox.find_element(By.CSS_SELECTOR, "[aria-label='discounted, 2 lines, changed']")
        open_and_count = """
            for (const button of document.querySelectorAll(".bulk button[aria-expanded=false]")) button.click();
            return document.querySelectorAll(".feed .event:not(.bulk)").length;
        """
        wait_for(lambda: run(open_and_count) == len(daemon.events()))

        press(Keys.ENTER)
        shows("h1", "discounted")
        shows(".source .t-keyword", "def")
        firefox.find_element(By.CSS_SELECTOR, "[aria-label='New note']").send_keys("Rounds first.", Keys.ENTER)
        shows(".quoted", "Rounds first.")
        press(Keys.ESCAPE, Keys.ESCAPE)
        wait_for(lambda: run("return document.activeElement.ariaLabel?.startsWith('discounted')"))
        press("/tax", Keys.ENTER)
        shows("h1", "tax")
        firefox.find_element(By.PARTIAL_LINK_TEXT, "Needs me").click()
        shows("[aria-label=Findings]", "Nothing is")

        # The page's policy forbids this, which shows that faults are seen.
        run("document.body.append(Object.assign(document.createElement('script'), {text: '0'}))")
        assert wait_for(lambda: run("return window.faults")) == ["script-src-elem"]

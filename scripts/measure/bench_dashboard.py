#!/usr/bin/env python3
"""Time the dashboard in headless Chromium, on a copy of a Python project. Run it with .venv/bin/python."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect

from benchmark import daemon
from benchmark.project import Project

sys.path.append(str(Path(__file__).parents[2] / "tests/helpers"))
from browsers import chromium

FILES = 500
LOADS = 5
ZOOMS = 5
SETTLE_MS = 3000
PATIENCE_MS = 300_000
# A page's clock starts with the request for the sign-in link, before the redirect.
WATCH_FRAMES = """
window.frameTimes = [];
requestAnimationFrame(function note() {
  frameTimes.push(performance.now());
  if (!window.readyAt && document.querySelector(".treemap > a")) window.readyAt = performance.now();
  requestAnimationFrame(note);
});
"""


def add_branch(project: Project) -> int:
    """Make the branch `other`, which adds a function to files all over the project. Returns to how many."""
    paths = sorted(path for path in project.root.rglob("*.py") if path.stat().st_size)
    count = min(FILES, len(paths))
    project.git("checkout", "-b", "other")
    for number in range(count):
        with paths[number * len(paths) // count].open("a") as file:
            file.write(f"\n\ndef measured_{number}():\n    return {number}\n")
    project.commit()
    project.git("checkout", "main")
    return count


@contextmanager
def loaded(browser: Browser, project: Project) -> Iterator[Page]:
    announced = json.loads((project.state_dir / "daemon.json").read_text())
    with browser.new_context(viewport={"width": 1440, "height": 860}) as context:
        context.add_init_script(WATCH_FRAMES)
        page = context.new_page()
        page.goto("{url}/login?token={token}".format(**announced))
        page.locator(".treemap > a").first.wait_for(state="attached")
        yield page


def seconds_to_ready(browser: Browser, project: Project) -> float:
    with loaded(browser, project) as page:
        return page.evaluate("new Promise((done) => requestAnimationFrame(() => done(readyAt)))") / 1000


@contextmanager
def frames(page: Page) -> Iterator[list[float]]:
    """Once the block has ended, the list holds the milliseconds that each of its frames took."""
    gaps: list[float] = []
    page.evaluate("frameTimes.length = 0")
    yield gaps
    gaps += page.evaluate("frameTimes.slice(1).map((time, index) => time - frameTimes[index])")


def switch(page: Page, project: Project, branch: str) -> list[float]:
    totals = page.locator(".map > header > .muted")
    before = totals.inner_text()
    with frames(page) as gaps:
        project.git("checkout", branch)
        expect(totals).not_to_have_text(before, timeout=PATIENCE_MS)
        page.wait_for_timeout(SETTLE_MS)
    return gaps


def zoom(page: Page) -> list[float]:
    """Two levels into the largest tile, and out again."""
    with frames(page) as gaps:
        for key in ["Enter", "Enter", "Escape", "Escape"] * ZOOMS:
            page.keyboard.press(key)
            page.wait_for_timeout(500)
    return gaps


def measure(browser: Browser, project: Project) -> None:
    count = add_branch(project)
    with daemon.serving(project):
        first, *later = (seconds_to_ready(browser, project) for _ in range(1 + LOADS))
        with loaded(browser, project) as page:
            page.wait_for_timeout(SETTLE_MS)
            print(f"Chromium {browser.version}: {page.locator('.map > header > .muted').inner_text()}")
            switches = [switch(page, project, branch) for branch in ("other", "main")]
            zoomed = zoom(page)
    median = max(map(statistics.median, switches))
    slow = max(statistics.quantiles(gaps, n=100, method="inclusive")[-1] for gaps in switches)
    print(f"Map ready for input: median of {LOADS} {statistics.median(later):.2f} s, first load {first:.2f} s")
    print(f"Branch switch of {count} files: median frame {median:.0f} ms, 99th percentile {slow:.0f} ms")
    print(f"The same switch: longest frame {max(map(max, switches)):.0f} ms")
    print(f"Zooming: median frame {statistics.median(zoomed):.0f} ms, longest {max(zoomed):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder of source, with no .git or .remora; it is only read")
    parser.add_argument("--copies", type=int, default=1, help="how many copies of it to put side by side")
    options = parser.parse_args()
    remora = Path(sys.executable).with_name("remora")
    with tempfile.TemporaryDirectory(prefix="remora-bench-") as scratch, chromium() as browser:
        measure(browser, Project(options.project, Path(scratch), remora, options.copies))


if __name__ == "__main__":
    main()

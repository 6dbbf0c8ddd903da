"""Try the VS Code extension in code-server, driven through Chromium. Build it first, with `npm run vsix`.

It works in a throwaway home folder, on a small sample project or on a clone of a Python repository.
"""

import argparse
import contextlib
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright

VSIX = Path(__file__).resolve().parents[2] / "editors/vscode/remora.vsix"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "remora-code-server"
REMORA = [sys.executable, "-P", "-m", "remora"]
SECONDS = 60
SAMPLE = {
    "prices.py": '"""Prices."""\n\n\ndef tax(amount):\n    rate = 0.2\n    return round(amount * rate, 2)\n',
    "cart.py": "from prices import tax\n\n\ndef total(amount):\n    return amount + tax(amount)\n",
}
SETTINGS = {
    "security.workspace.trust.startupPrompt": "never",
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Light Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "files.autoSave": "off",
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "editor.hover.above": False,
    "git.enabled": False,
    "remote.autoForwardPorts": False,
}


@dataclass
class Trial:
    home: Path
    project: Path
    file: str
    function: str
    new_name: str
    caller: str
    note: str

    @property
    def program(self) -> Path:
        """Where uv and pipx would put it."""
        return self.home / ".local/bin/remora"

    @property
    def environment(self) -> dict[str, str]:
        """With no `remora` on PATH, and no gallery for code-server to call."""
        folders = [each for each in os.get_exec_path() if not shutil.which("remora", path=each)]
        return {"HOME": str(self.home), "PATH": os.pathsep.join(folders), "EXTENSIONS_GALLERY": "{}"}

    def started(self) -> list[str]:
        """The labels of the programs that the extension has started."""
        return (self.home / "started").read_text().split()

    def remora(self, *arguments: str) -> str:
        command = [*REMORA, "--project", str(self.project), *arguments]
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    def places(self, file: str, pattern: str) -> list[tuple[int, int]]:
        """The line and column of each match."""
        lines = (self.project / file).read_text().split("\n")
        return [(at, each.start() + 1) for at, line in enumerate(lines, 1) for each in re.finditer(pattern, line)]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_program(trial: Trial, path: Path, label: str) -> None:
    record = shlex.quote(str(trial.home / "started"))
    write(path, f'#!/bin/sh\necho {label} >>{record}\nexec {shlex.join(REMORA)} "$@"\n')
    path.chmod(0o755)


def furnish(trial: Trial, repository: Path | None) -> None:
    if repository:
        subprocess.run(["git", "clone", "-q", repository, trial.project], check=True)
    else:
        subprocess.run(["git", "init", "-q", trial.project], check=True)
        for name, text in SAMPLE.items():
            write(trial.project / name, text)
    write(trial.home / "started", "")
    write_program(trial, trial.program, "usual")
    write_program(trial, trial.project / ".vscode/remora", "workspace")
    write(trial.project / ".vscode/settings.json", json.dumps({"remora.path": f"{trial.project}/.vscode/remora"}))
    write(trial.home / "data/User/settings.json", json.dumps(SETTINGS))
    write(trial.home / "data/Machine/settings.json", "{}")


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(0.2)


def installed(folder: Path) -> Path:
    program = folder.absolute() / "bin/code-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"{program} is missing, and so is micromamba, which would install it.")
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "code-server"], check=True)
    return program


@contextlib.contextmanager
def serving(trial: Trial, program: Path, password: str) -> Iterator[str]:
    """Yields code-server's address. It has a password, since it offers a shell to whoever reaches it."""
    env, log = trial.environment | {"PASSWORD": password}, trial.home / "code-server.log"
    env["PATH"] = f"{program.parent}{os.pathsep}{env['PATH']}"
    command = [program, "--user-data-dir", trial.home / "data"]
    subprocess.run([*command, "--install-extension", VSIX], env=env, stdout=subprocess.DEVNULL, check=True)
    command += ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    with log.open("w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        address = re.compile(r"listening on (http://127\.0\.0\.1:\d+)")
        wait_for(lambda: address.search(log.read_text()), "code-server to listen")
        yield address.findall(log.read_text())[0]
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


@contextlib.contextmanager
def browsing(trial: Trial, address: str, password: str, chromium: str) -> Iterator[Page]:
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1100, "height": 680})
        page.set_default_timeout(SECONDS * 1000)
        expect.set_options(timeout=SECONDS * 1000)
        page.request.post(f"{address}/login", form={"password": password}, max_redirects=0)
        page.goto(f"{address}/?folder={trial.project}")
        try:
            yield page
        except Exception:
            handle, picture = tempfile.mkstemp(prefix="try-vscode-", suffix=".png")
            os.close(handle)
            page.screenshot(path=picture)
            print(f"The window at the failure is in {picture}.", file=sys.stderr)
            raise


def pick(page: Page, typed: str, row: str) -> None:
    page.keyboard.press("F1")
    page.locator(".quick-input-box input").fill(typed)
    page.locator(".quick-input-list .monaco-list-row", has_text=row).first.click()


def run(page: Page, title: str) -> None:
    pick(page, f">{title}", title)


def go_to(page: Page, file: str, place: tuple[int, int]) -> None:
    pick(page, f"{file}:{place[0]}:{place[1]}", Path(file).name)
    expect(page.locator(".tab.active")).to_contain_text(Path(file).name)
    expect(page.locator(".statusbar")).to_contain_text(f"Ln {place[0]}, Col {place[1]}")


def answer(page: Page, question: str, text: str) -> None:
    expect(page.locator(".quick-input-title")).to_contain_text(question)
    page.locator(".quick-input-box input").fill(text)
    page.keyboard.press("Enter")


def hover(page: Page) -> Locator:
    run(page, "Show or Focus Hover")
    return page.locator(".monaco-hover:visible", has_text="Remora")


def lens(page: Page, text: str) -> Locator:
    return page.locator(".codelens-decoration a", has_text=text).first


def definition(trial: Trial, name: str) -> tuple[int, int]:
    return trial.places(trial.file, rf"(?<=def ){name}\b")[0]


def rename(page: Page, trial: Trial, file: str) -> None:
    for place in reversed(trial.places(file, rf"\b{trial.function}\b")):
        go_to(page, file, place)
        page.keyboard.press("Control+d")
        page.keyboard.insert_text(trial.new_name)
    page.keyboard.press("Control+s")
    wait_for(lambda: not trial.places(file, rf"\b{trial.function}\b"), f"{file} to be saved")


def check_trust(page: Page, trial: Trial) -> None:
    expect(page.locator(".statusbar")).to_contain_text("Restricted Mode")
    go_to(page, trial.file, definition(trial, trial.function))
    page.wait_for_timeout(5000)  # Nothing marks that an extension has not started.
    assert trial.started() == [], trial.started()
    print("ok: nothing starts in an untrusted workspace")
    run(page, "Workspaces: Manage Workspace Trust")
    page.locator(".workspace-trust-editor .monaco-button", has_text=re.compile("^Trust")).first.click()
    wait_for(trial.started, "the server to start")
    assert trial.started() == ["usual"], trial.started()
    assert not (trial.project / ".remora").exists()
    print("ok: trust starts the program in ~/.local/bin, not the one that the workspace names")
    page.keyboard.press("Escape")
    run(page, "View: Close All Editors")


def check_notes(page: Page, trial: Trial) -> None:
    go_to(page, trial.file, definition(trial, trial.function))
    run(page, "Remora: Add Note")
    answer(page, trial.function, trial.note)
    expect(lens(page, trial.note[:20])).to_be_visible()
    assert trial.note in trial.remora("notes", "--json")
    expect(hover(page)).to_contain_text(trial.note)
    page.keyboard.press("Escape")
    print("ok: a note from the input box shows in a lens and a hover")
    page.locator(".codelens-decoration", has_text=trial.note[:20]).locator("a", has_text="caller").click()
    expect(page.locator(".peekview-widget")).to_contain_text(Path(trial.caller).name)
    page.locator(".peekview-widget .codicon-close").click()
    print("ok: the callers open in a peek view")


def check_rename(page: Page, trial: Trial, picture: Path | None) -> None:
    run(page, "View: Focus Problems")
    problems = page.locator(".markers-panel")
    rename(page, trial, trial.file)
    expect(problems).to_contain_text(Path(trial.caller).name)
    expect(problems).to_contain_text("broken-call")
    print("ok: a rename shows its broken caller in Problems, in a file that is not open")
    if picture:
        tidy(page)
    go_to(page, trial.file, definition(trial, trial.new_name))
    expect(hover(page)).to_contain_text(trial.note)
    if picture:
        wait_for(lambda: "being read" not in hover_anew(page), "the commits to be read")
        page.screenshot(path=picture)
    page.keyboard.press("Escape")
    print("ok: the note follows the rename")
    rename(page, trial, trial.caller)
    expect(problems).not_to_contain_text("broken-call")
    print("ok: mending the caller clears it")


def tidy(page: Page) -> None:
    """Leave the code most of the window, by dragging the panel's upper edge down."""
    run(page, "Notifications: Clear All Notifications")
    run(page, "View: Toggle Primary Side Bar Visibility")
    panel = page.locator(".part.panel").bounding_box()
    middle = panel["x"] + panel["width"] / 2
    page.mouse.move(middle, panel["y"])
    page.mouse.down()
    page.mouse.move(middle, panel["y"] + panel["height"] - 100, steps=4)
    page.mouse.up()
    page.mouse.move(0, 0)


def hover_anew(page: Page) -> str:
    page.keyboard.press("Escape")
    return hover(page).inner_text()


def check_guard(page: Page, trial: Trial) -> None:
    line, column = definition(trial, trial.new_name)
    go_to(page, trial.file, (line, column))
    run(page, "Remora: Guard")
    answer(page, trial.new_name, "Ask first, [here](command:workbench.action.openSettings).")
    expect(lens(page, "Guard")).to_be_visible()
    shown = hover(page)
    expect(shown).to_contain_text("[here](command:")
    expect(shown.locator("a[data-href]")).to_have_count(0)
    page.keyboard.press("Escape")
    go_to(page, trial.file, (line, column + len(trial.new_name) + 1))
    page.keyboard.insert_text("extra, ")
    expect(page.locator(".markers-panel")).to_contain_text("this unsaved edit changes it")
    run(page, "File: Revert File")
    print("ok: a guard's link stays text, and an unsaved edit of its code warns")


def check_finding_the_program(page: Page, trial: Trial) -> None:
    trial.program.unlink()
    run(page, "Remora: Restart")
    expect(page.locator(".notifications-toasts")).to_contain_text("uv tool install")
    expect(lens(page, "Guard")).to_have_count(0)
    print("ok: without the program, it says how to install it")
    write_program(trial, trial.home / "my tools/remora", "setting")
    write(trial.home / "data/Machine/settings.json", json.dumps({"remora.path": "~/my tools/remora"}))
    expect(lens(page, "Guard")).to_be_visible()
    assert trial.started() == ["usual", "setting"], trial.started()
    print("ok: setting remora.path starts that program")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--code-server", type=Path, default=CACHE, metavar="FOLDER", help="installed there if missing")
    parser.add_argument("--chromium", default="/usr/bin/chromium", metavar="PATH")
    parser.add_argument("--repository", type=Path, help="to clone, in place of the sample")
    parser.add_argument("--function", default="prices.py::tax", metavar="FILE::NAME", help="to note and rename")
    parser.add_argument("--new-name", default="sales_tax")
    parser.add_argument("--caller", default="cart.py", metavar="FILE", help="the one other file that uses it")
    parser.add_argument("--note", default="Rounds once, for the audit.")
    parser.add_argument("--picture", type=Path, help="save a PNG of the window here")
    options = parser.parse_args()
    if not VSIX.exists():
        sys.exit("Build the extension first: npm run vsix")
    program, password = installed(options.code_server), secrets.token_hex()
    file, _, function = options.function.partition("::")
    with tempfile.TemporaryDirectory(prefix="try-vscode-", ignore_cleanup_errors=True) as folder:
        home = Path(folder).resolve()
        project = home / (options.repository.resolve().name if options.repository else "shop")
        trial = Trial(home, project, file, function, options.new_name, options.caller, options.note)
        furnish(trial, options.repository)
        with (
            serving(trial, program, password) as address,
            browsing(trial, address, password, options.chromium) as page,
        ):
            check_trust(page, trial)
            check_notes(page, trial)
            check_rename(page, trial, options.picture)
            check_guard(page, trial)
            check_finding_the_program(page, trial)


if __name__ == "__main__":
    main()

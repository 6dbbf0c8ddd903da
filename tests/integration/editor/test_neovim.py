"""The manual's set-up, in a real headless Neovim."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from remora.operations import notes

from .test_lsp import CART, SHOP

MANUAL = Path(__file__).parents[3] / "docs/editors.md"
SESSION = """
local function await(what, condition) assert(vim.wait(60000, condition, 20), what) end
local function broken()
  return vim.tbl_filter(function(each) return each.code == "broken-call" end, vim.diagnostic.get())
end
local function hover(words)
  local float
  vim.fn.search(words)
  vim.lsp.buf.hover()
  await("hover", function() float = vim.b.lsp_floating_preview; return float and vim.api.nvim_win_is_valid(float) end)
  local text = table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, -1, false), "\\n")
  vim.api.nvim_win_close(float, true)
  return text
end

vim.cmd.edit("cart.py")
await("attach", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
assert(hover("total"):find("Rounds once, to the cent.", 1, true))

vim.cmd("%s/total/amount_due/ | write")
await("broken caller", function() return #broken() > 0 end)
assert(vim.api.nvim_buf_get_name(broken()[1].bufnr):find("shop.py$"))

vim.cmd("edit shop.py | %s/total/amount_due/ | write")
await("mended", function() return #broken() == 0 end)
await("attach", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
assert(hover("amount_due("):find("Rounds once", 1, true))

vim.ui.input = function(_, answer) answer("Typed in Neovim") end
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:find("add a note") end })
await("note", function() return #vim.fn.glob(".git/remora/notes/*.md", true, true) == 2 end)
"""


def test_hover_rename_break_mend_and_note(repo, tmp_path):
    nvim = shutil.which("nvim")
    version = nvim and re.search(r"v(\d+)\.(\d+)", subprocess.check_output([nvim, "--version"], text=True))
    if not version or (int(version[1]), int(version[2])) < (0, 11):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Neovim 0.11 or later is not on PATH.")
    repo.write("cart.py", CART)
    repo.write("shop.py", SHOP)
    repo.commit()
    notes.add(repo.project, "total", "Rounds once, to the cent.")
    (init := tmp_path / "init.lua").write_text(MANUAL.read_text().partition("```lua\n")[2].partition("```")[0])
    (session := tmp_path / "session.lua").write_text(SESSION)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [nvim, "--headless", "-i", "NONE", "-n", "-u", init, "-l", session]
    done = subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {each["fqn"]: each["text"] for each in repo.json("notes")}["shop.py::checkout"] == "Typed in Neovim"

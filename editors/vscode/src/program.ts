// Finding the `remora` program. Only absolute paths count: a relative one would let the open folder supply it.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

const NAME = process.platform === "win32" ? "remora.exe" : "remora";

/** The program that the `remora.path` setting names or, if that is empty, the first in the usual folders. */
export function findProgram(setting: string): string | undefined {
  const candidates = setting ? [setting] : usualFolders().map((folder) => join(folder, NAME));
  return candidates.map(expandHome).find((path) => isAbsolute(path) && isProgram(path));
}

/** An editor that was started from the desktop often lacks uv's and pipx's folder on its PATH. */
function usualFolders(): string[] {
  const { PATH = "", UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME } = process.env;
  const folders = [...PATH.split(delimiter), UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME, "~/.local/bin"];
  return folders.filter((folder) => folder !== undefined);
}

function expandHome(path: string): string {
  return /^~[/\\]/.test(path) ? join(homedir(), path.slice(2)) : path;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

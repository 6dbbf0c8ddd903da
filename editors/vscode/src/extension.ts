// Runs one `remora lsp` for all of a window's folders.
//
// The manifest keeps the extension off in an untrusted workspace, and VS Code activates it when trust is granted.

import { homedir } from "node:os";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";

import { ADD_NOTE, execute, GUARD, pinAtCursor } from "./commands";
import { findProgram } from "./program";

const SETTING = "remora.path";

let client: LanguageClient | undefined;
/** Restarts take turns, since two servers cannot register the same commands. */
let restarted = Promise.resolve();

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Remora", { log: true });

  function restart(): Promise<void> {
    restarted = restarted.then(stop).then(() => start(log));
    return restarted;
  }

  async function pin(command: string): Promise<void> {
    await restarted;
    if (!client?.isRunning()) await restart();
    if (client?.isRunning()) await pinAtCursor(client, command);
  }

  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("remora.addNoteHere", () => pin(ADD_NOTE)),
    vscode.commands.registerCommand("remora.guardHere", () => pin(GUARD)),
    vscode.commands.registerCommand("remora.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration(SETTING) && restart()),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
  );
  void restart();
}

export function deactivate(): Promise<void> {
  return restarted.then(stop);
}

async function start(log: vscode.LogOutputChannel): Promise<void> {
  // A user can override the manifest, with `extensions.supportUntrustedWorkspaces`.
  if (!vscode.workspace.isTrusted) return;
  // The setting's scope is `machine`, so VS Code ignores a workspace's value for it.
  const value = vscode.workspace.getConfiguration().get<unknown>(SETTING);
  const setting = typeof value === "string" ? value.trim() : "";
  const program = findProgram(setting);
  if (!program) {
    void sayHowToInstall(setting);
    return;
  }
  log.info(`Starting ${program} lsp`);
  const started: LanguageClient = new LanguageClient(
    "remora",
    "Remora",
    // Not in the workspace, where a version manager's shim would let the folder choose what runs.
    { command: program, args: ["lsp"], options: { cwd: homedir() } },
    {
      documentSelector: [{ scheme: "file" }],
      initializationOptions: { showsLocations: true },
      markdown: { isTrusted: false, supportHtml: false },
      middleware: { executeCommand: (command, args, next) => execute(started, command, args, next) },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
    },
  );
  client = started;
  // The client tells the user of a failure itself.
  await started.start().catch((error: unknown) => log.error(`${program} did not start.`, error));
}

async function stop(): Promise<void> {
  const stopping = client;
  client = undefined;
  // This rejects if the server has died or does not answer. The client then ends its process.
  await stopping?.dispose().catch(() => undefined);
}

async function sayHowToInstall(setting: string): Promise<void> {
  const [setPath, tryAgain] = ["Set Its Path", "Try Again"];
  const message = setting
    ? `The setting ${SETTING} must be the full path of the remora program, and "${setting}" is not.`
    : 'The remora program was not found. It is not on PyPI: in a checkout of Remora, run uv tool install ".[all]"';
  const chosen = await vscode.window.showWarningMessage(message, setPath, tryAgain);
  if (chosen === setPath) await vscode.commands.executeCommand("workbench.action.openSettings", SETTING);
  if (chosen === tryAgain) await vscode.commands.executeCommand("remora.restart");
}

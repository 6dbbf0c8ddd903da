// What the server's commands need from the editor: a text to pin, the cursor's place, and a view of the callers.

import * as vscode from "vscode";
import { CodeActionRequest, Command } from "vscode-languageclient/node";
import type { ExecuteCommandSignature, LanguageClient, Location } from "vscode-languageclient/node";

export const ADD_NOTE = "remora.addNote";
export const GUARD = "remora.guard";
const CALLERS = "remora.callers";

/** Middleware for the server's commands, whose arguments start with a project's root and the code to act on. */
export async function execute(
  client: LanguageClient,
  command: string,
  args: unknown[],
  next: ExecuteCommandSignature,
): Promise<unknown> {
  if ((command === ADD_NOTE || command === GUARD) && args.length === 2) {
    const text = await askForText(command, String(args[1]));
    return text ? next(command, [...args, text]) : undefined;
  }
  const result: unknown = await next(command, args);
  if (command === CALLERS && Array.isArray(result)) {
    const callers = (result as Location[]).map((each) => client.protocol2CodeConverter.asLocation(each));
    await peek(callers, args[1]);
  }
  return result;
}

/** Run the server's action for `command` at the cursor. Only the server knows which code is there. */
export async function pinAtCursor(client: LanguageClient, command: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") {
    void vscode.window.showInformationMessage("Put the cursor in one of the project's files first.");
    return;
  }
  const cursor = editor.selection.active;
  const actions = await client.sendRequest(CodeActionRequest.type, {
    textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(editor.document),
    range: client.code2ProtocolConverter.asRange(new vscode.Range(cursor, cursor)),
    context: { diagnostics: [] },
  });
  const offered = (actions ?? []).map((each) => (Command.is(each) ? each : each.command));
  // On a `# note:` or `# guard:` comment, only the comment's own kind is offered, but either names the code.
  const found = offered.find((each) => each?.command === ADD_NOTE || each?.command === GUARD);
  if (!found) {
    void vscode.window.showInformationMessage(
      "Remora has nothing to pin to here. The code must be saved, in a file that Remora reads.",
    );
    return;
  }
  const args: unknown[] = found.arguments ?? [];
  await vscode.commands.executeCommand(command, ...(found.command === command ? args : args.slice(0, 2)));
}

async function askForText(command: string, fqn: string): Promise<string | undefined> {
  const text = await vscode.window.showInputBox({
    // A prompt may hold links, so the name, which comes from the repository, goes in the title.
    title: command === GUARD ? `Guard ${fqn}` : `Add a note to ${fqn}`,
    prompt: command === GUARD ? "Why must this code not change unnoticed?" : "Why is this code as it is?",
    ignoreFocusOut: true,
  });
  return text?.trim();
}

async function peek(callers: vscode.Location[], ref: unknown): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (callers.length === 0) {
    void vscode.window.showInformationMessage("Remora knows of no callers.");
  } else if (editor) {
    // A click on a lens does not move the cursor, so the lens is looked up to open the view under it.
    const { uri } = editor.document;
    const lenses = await vscode.commands.executeCommand<vscode.CodeLens[]>("vscode.executeCodeLensProvider", uri);
    const lens = lenses.find(({ command }) => command?.command === CALLERS && command.arguments?.[1] === ref);
    const place = lens?.range.start ?? editor.selection.active;
    await vscode.commands.executeCommand("editor.action.peekLocations", uri, place, callers, "peek");
  }
}

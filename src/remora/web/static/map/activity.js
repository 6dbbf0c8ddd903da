// What is happening? The map, beside the feed.
import { useLive } from "../live.js";
import { agentUrl, useTitle } from "../router.js";
import { html, useMemo } from "../ui.js";
import { Crumbs, Notice, Pending } from "../widgets.js";
import { Feed } from "./feed.js";
import { treeOf } from "./tree.js";
import { facts, Treemap } from "./treemap.js";

function Picture({ root, path }) {
  if (!root) return html`<${Notice} title="Nothing is here now" text="It was moved or removed. Press \`/\` to search for it, or go up a level." />`;
  if (!path && !root.files) return html`<${Notice} title="No source files yet" text="Save one in this project, and it appears here." />`;
  return html`<${Treemap} root=${root} />
    ${root.kind === "file" && !root.definitions && html`<p class="empty over">
      This file defines no class or function. <a href=${agentUrl(root.id)}>Read its story.</a>
    </p>`}`;
}

export function Activity({ path, project }) {
  useTitle(path || `Map of ${project}`);
  const { data, error } = useLive("/map");
  const root = useMemo(() => data && treeOf(data), [data])?.get(path);
  return html`<div class="activity">
    <section class="card map">
      <header>
        <h1 class="unseen">Map</h1>
        <${Crumbs} project=${project} path=${path} />
        <span class="muted">${root && facts(root)}</span>
        ${root?.kind === "file" && html`<a href=${agentUrl(root.id)}>This file's story</a>`}
      </header>
      ${data ? html`<${Picture} root=${root} path=${path} />` : html`<${Pending} error=${error} />`}
      <footer>
        <span class="key changed">Changed lately</span>
        <span class="key noted">Notes and guards</span>
        <span class="key found">Findings</span>
        <span class="hint"><kbd>←</kbd><kbd>→</kbd> move <kbd>Enter</kbd> zoom in <kbd>Esc</kbd> zoom out</span>
      </footer>
    </section>
    <${Feed} />
  </div>`;
}

// What is happening? The map, beside the feed.
import { useKeys } from "../keys.js";
import { useLive } from "../live.js";
import { log } from "../log.js";
import { agentUrl, go, mapUrl, redirect, useTitle } from "../router.js";
import { html, useLayoutEffect, useMemo } from "../ui.js";
import { Crumbs, Notice, Pending } from "../widgets.js";
import { counted } from "../words.js";
import { Feed } from "./feed.js";
import { anchorOf, fileIds, movedTo } from "./places.js";
import { parentPath, treeOf } from "./tree.js";
import { facts, Treemap } from "./treemap.js";

// It outlasts the view, so that the map is drawn at once after Back, and while the daemon is away.
let lastTree;

function useTree() {
  const { data, error } = useLive("/map");
  lastTree = useMemo(() => data && treeOf(data), [data]) ?? lastTree;
  return { tree: lastTree, isFresh: Boolean(data), error };
}

/** Have the address follow the file or folder that it shows. Gives whether it is about to. */
function useFollowing(path, tree, events) {
  const target = tree && movedTo(path, history.state?.anchor, tree, events ?? []);
  const anchor = useMemo(() => path && tree?.byPath.has(path) && anchorOf(tree.byPath.get(path)), [path, tree]);
  useLayoutEffect(() => {
    if (target !== undefined) redirect(mapUrl(target));
    else if (anchor) history.replaceState({ ...history.state, anchor }, "");
  }, [path, target, anchor?.id, anchor?.rest]);
  return target !== undefined;
}

function Unread({ path, skipped }) {
  const [first] = skipped;
  if (first.path === path) return html`<${Notice} title="This is not on the map yet" text="Remora could not read it: ${first.reason}" />`;
  return html`<${Notice} title="Nothing here is on the map yet"
    text="Remora could not read ${counted(skipped.length, "file")} here. \`${first.path}\`: ${first.reason}" />`;
}

function Picture({ root, path, skipped, fileOf }) {
  const within = skipped.filter((each) => !path || each.path === path || each.path.startsWith(`${path}/`));
  const isEmpty = !root || (root.kind === "folder" && !root.files);
  if (isEmpty && within.length) return html`<${Unread} path=${path} skipped=${within} />`;
  if (!root) return html`<${Notice} title="Nothing is here now" text="Remora knows no file or folder at this path. Press \`/\` to search, or \`Esc\` to go up a level." />`;
  if (!path && !root.files) return html`<${Notice} title="No source files yet" text="Save one in this project, and it appears here." />`;
  return html`
    ${root.kind === "file" && within.length > 0 && html`<p class="banner">This is the last version that Remora could read. Now: ${within[0].reason}</p>`}
    <${Treemap} root=${root} fileOf=${fileOf} />
    ${root.kind === "file" && !root.definitions && html`<p class="empty over">
      This file defines no class or function. <a href=${agentUrl(root.id)}>Read its story.</a>
    </p>`}`;
}

export function Activity({ path, project, skipped }) {
  useTitle(path || `Map of ${project}`);
  const { tree, isFresh, error } = useTree();
  const { events } = log.use();
  const root = tree?.byPath.get(path);
  const isMoving = useFollowing(path, isFresh ? tree : undefined, events);
  const isKnown = !isMoving && (root || (isFresh && events && skipped));
  const ids = useMemo(() => (tree && events ? fileIds(events, tree) : new Map()), [tree, events]);
  const fileOf = (event) => tree?.byId.get(ids.get(event));
  function urlOf(event) {
    if (ids.get(event)) return fileOf(event) ? mapUrl(fileOf(event).path) : agentUrl(ids.get(event));
    return skipped?.some((each) => each.path === event.path) ? mapUrl(event.path) : undefined;
  }
  useKeys((key) => {
    if (!path || !["Escape", "Backspace"].includes(key)) return false;
    go(mapUrl(parentPath(path)));
    return true;
  });
  return html`<div class="activity">
    <section class="card map">
      <header>
        <h1 class="unseen">Map</h1>
        <${Crumbs} project=${project} path=${path} />
        <span class="muted">${root && facts(root)}</span>
        ${root?.kind === "file" && html`<a href=${agentUrl(root.id)}>This file's story</a>`}
      </header>
      ${isKnown ? html`<${Picture} root=${root} path=${path} skipped=${skipped ?? []} fileOf=${fileOf} />` : html`<${Pending} error=${error} />`}
      <footer>
        <span class="key sized">Area: number of lines</span>
        <span class="key changed">Changed in the last hour</span>
        <span class="key noted">Notes and guards</span>
        <span class="key found">Findings and stale notes</span>
        <span class="hint"><kbd>←</kbd><kbd>→</kbd> move <kbd>Enter</kbd> zoom in <kbd>Esc</kbd> zoom out</span>
      </footer>
    </section>
    <${Feed} urlOf=${urlOf} />
  </div>`;
}

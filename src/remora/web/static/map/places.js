// @ts-check
// Where a file is now. A path may have passed to another file since, so this goes by the file's agent.
import { isSave } from "./entries.js";

/**
 * @typedef {import("../log.js").Event} Event
 * @typedef {{id?: string, path: string, children?: Node[]}} Node A file, or a folder.
 * @typedef {{byPath: Map<string, Node>, byId: Map<string, Node>}} Tree
 * @typedef {{id: string, rest: string}} Anchor A file's agent, and what its path adds to the path of a view.
 */

/** @param {Event} event */
export const fileChange = (event) => event.changes?.find(({ fqn }) => fqn === event.path);

/**
 * The id of the file that each save was about. A save that does not name it takes it from the next event that does, or
 * else from the file that has the path today. A file that has never parsed has none.
 * @param {Event[]} events Newest first.
 * @param {Tree} tree
 */
export function fileIds(events, tree) {
  /** @type {Map<Event, string | undefined>} */
  const ids = new Map();
  /** @type {Map<string, string>} */
  const holders = new Map();
  for (const event of events.filter(isSave)) {
    const own = fileChange(event);
    ids.set(event, own?.agent_id ?? holders.get(event.path) ?? tree.byPath.get(event.path)?.id);
    if (own && !own.kinds.includes("created") && !own.kinds.includes("restored")) holders.set(event.old_path ?? event.path, own.agent_id);
  }
  return ids;
}

/**
 * What to find this file or folder by, should it move.
 * @param {Node} node
 */
export function anchorOf(node) {
  let file = node;
  while (file.children?.length) file = file.children[0];
  return file.id ? { id: file.id, rest: file.path.slice(node.path.length) } : undefined;
}

/**
 * The present path of what was shown at `path`, if that is another. A folder has moved only if nothing is left of it.
 * @param {string} path
 * @param {Anchor | undefined} anchor From when it was shown. A bookmark has none, and goes by the last move in the log.
 * @param {Tree} tree
 * @param {Event[]} events
 */
export function movedTo(path, anchor, tree, events) {
  const isThere = tree.byPath.has(path);
  const { id = "", rest = "" } = anchor ?? (isThere ? undefined : lastToLeave(path, events)) ?? {};
  const now = tree.byId.get(id)?.path;
  if (!now?.endsWith(rest) || now === path + rest || (rest && isThere)) return undefined;
  return now.slice(0, now.length - rest.length);
}

/**
 * @param {string} path
 * @param {Event[]} events
 */
function lastToLeave(path, events) {
  const move = events.find(({ old_path }) => old_path === path || old_path?.startsWith(`${path}/`));
  return move && { id: fileChange(move)?.agent_id, rest: move.old_path?.slice(path.length) };
}

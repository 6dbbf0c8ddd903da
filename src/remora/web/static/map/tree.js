// The repository as a tree, and the tiles that show part of it.
import { agentUrl, mapUrl } from "../router.js";
import { treemapSquarify } from "../vendor/d3-hierarchy.js";
import { baseName } from "../words.js";
import { isNamed } from "./entries.js";
import { fileChange } from "./places.js";

export const HEADING = 19;
const SMALLEST_OPEN = 26;
const SMALLEST_AREA = 110;
// What a tile counts of all that lies in it. Its `notes` include its `guards`, and its `findings` its `stale` notes.
const MARKS = ["notes", "guards", "findings", "stale"];
const tile = treemapSquarify.ratio(1.3);

export const urlOf = (node) => (node.path === undefined ? agentUrl(node.id) : mapUrl(node.path));
export const parentPath = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** From /api/map: every file and folder `byPath`, where the root's is "", and every file `byId`. */
export function treeOf({ files, guards, stale_notes }) {
  const [nodes, byId] = [new Map(), new Map()];
  const [guarded, stale] = [guards, stale_notes].map((counts) => new Map(Object.entries(counts)));
  function folder(path) {
    if (!nodes.has(path)) {
      const node = { kind: "folder", path, name: baseName(path), children: [], parent: path ? folder(parentPath(path)) : null };
      nodes.set(path, Object.assign(node, { value: 0, files: 0, lines: 0, definitions: 0, notes: 0, guards: 0, findings: 0, stale: 0 }));
      node.parent?.children.push(node);
    }
    return nodes.get(path);
  }
  folder("");
  for (const [path, id, lines, definitions, notes, findings] of files) {
    const parent = folder(parentPath(path));
    const value = Math.max(lines, 3);
    const marks = { notes, guards: guarded.get(path) ?? 0, findings, stale: stale.get(path) ?? 0 };
    const file = { kind: "file", path, name: baseName(path), id, value, lines, definitions, ...marks };
    nodes.set(path, file);
    byId.set(id, file);
    parent.children.push(file);
    for (let above = parent; above; above = above.parent) {
      above.files += 1;
      above.value += value;
      above.lines += lines;
      above.definitions += definitions;
      for (const mark of MARKS) above[mark] += file[mark];
    }
  }
  return { byPath: nodes, byId };
}

/** A file's outermost definitions, each with those inside it, from its agents. */
export function definitionsOf(agents) {
  const nodes = new Map();
  for (const { agent_id: id, node_type: kind, name, fqn, notes, guards, findings, stale_notes: stale, start_line, end_line } of agents) {
    const lines = end_line - start_line + 1;
    nodes.set(id, { id, kind, name, fqn, notes, guards, findings, stale, lines, value: Math.max(lines, 2), children: [] });
  }
  for (const agent of agents) nodes.get(agent.parent_id)?.children.push(nodes.get(agent.agent_id));
  function total(node) {
    for (const child of node.children.map(total)) {
      for (const mark of MARKS) node[mark] += child[mark];
    }
    // In Go and Rust, a type's methods lie outside its lines.
    node.value = Math.max(node.value, node.children.reduce((sum, child) => sum + child.value, 0));
    return node;
  }
  return [...nodes.values()].find((node) => node.kind === "file")?.children.map(total) ?? [];
}

/**
 * Tiles for what is in `root`, parents first. One that is too small is not opened, so the cost follows the number of
 * pixels and not of files. `definitions` maps a file's id to its children, where they are known.
 */
export function layOut(root, width, height, definitions) {
  const tiles = [];
  let groups = 0;
  const childrenOf = (node) => (node.kind === "file" ? definitions.get(node.id) : node.children) ?? [];
  function fill(parent, nodes, left, top, right, bottom) {
    const children = nodes.map((node) => ({ node, value: node.value })).sort((a, b) => b.value - a.value);
    tile({ children, value: children.reduce((sum, each) => sum + each.value, 0) }, left, top, right, bottom);
    for (const { node, x0, y0, x1, y1 } of children) {
      const gap = parent ? (parent.w * parent.h > 150_000 ? 2 : 1) : 3;
      const [x, y] = [Math.round(x0), Math.round(y0)];
      const [w, h] = [Math.max(1, Math.round(x1) - x - gap), Math.max(1, Math.round(y1) - y - gap)];
      const inside = childrenOf(node);
      const isOpen = inside.length > 0 && Math.min(w, h) >= SMALLEST_OPEN && (w * h) / inside.length >= SMALLEST_AREA;
      const hasHeading = isOpen && w >= 56 && h >= 52;
      const depth = parent ? parent.depth + 1 : 0;
      // What is in a tile shares its colour, unless that would paint most of the map alike.
      const isSplit = !parent || (parent.node.kind === "folder" && parent.w * parent.h > 0.55 * width * height);
      const group = isSplit ? groups++ : parent.group;
      const made = { node, parent, x, y, w, h, depth, isOpen, hasHeading, group };
      tiles.push(made);
      const edge = hasHeading ? 3 : 1;
      if (isOpen) fill(made, inside, x + edge, y + (hasHeading ? HEADING : edge), x + w - edge + 1, y + h - edge + 1);
    }
  }
  fill(null, childrenOf(root), 0, 0, width + 3, height + 3);
  return tiles;
}

export const tileAt = (tiles, x, y) =>
  tiles.findLast((each) => x >= each.x && x <= each.x + each.w && y >= each.y && y <= each.y + each.h);

/** The nearest tile in the direction [dx, dy]. */
export function neighbour(tiles, from, [dx, dy]) {
  const [along, length, across, breadth] = dx ? ["x", "w", "y", "h"] : ["y", "h", "x", "w"];
  let best, least = Infinity;
  for (const each of tiles) {
    const [first, second] = dx + dy > 0 ? [from, each] : [each, from];
    const ahead = second[along] - first[along] - first[length];
    const aside = Math.max(0, each[across] - from[across] - from[breadth], from[across] - each[across] - each[breadth]);
    const distance = ahead + 4 * aside + Math.abs(each[across] - from[across]) / 1000;
    if (ahead >= 0 && distance < least) [best, least] = [each, distance];
  }
  return best;
}

/**
 * For each tile that shows changed code, the latest such event. A change too small to see counts for its file or folder,
 * and so does a file with no tile: removed, or never parsed. `fileOf` gives an event's file, wherever that is now.
 */
export function changedTiles(tiles, events, fileOf) {
  const byId = new Map(tiles.map((each) => [each.node.id, each]));
  const byPath = new Map(tiles.map((each) => [each.node.path, each]));
  const changed = new Map();
  for (const event of events) {
    const definitions = event.changes.filter((change) => isNamed(change) && change.fqn !== event.path);
    let found = definitions.map((change) => byId.get(change.agent_id)).filter(Boolean);
    const isForFolder = event.error || fileChange(event)?.kinds.includes("removed");
    for (let path = fileOf(event)?.path ?? (isForFolder && parentPath(event.path)); path && !found.length; path = parentPath(path)) {
      if (byPath.has(path)) found = [byPath.get(path)];
    }
    for (const each of found) if (!changed.has(each)) changed.set(each, event);
  }
  return changed;
}

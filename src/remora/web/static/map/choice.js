// @ts-check
// The map's chosen tile, the keys that move it, and the focus that follows it.
import { isTextBox, useKeys } from "../keys.js";
import { go, visit } from "../router.js";
import { useLayoutEffect, useRef, useState } from "../ui.js";
import { neighbour, urlOf } from "./tree.js";

/**
 * @typedef {{id?: string, path?: string, kind: string}} Node
 * @typedef {{node: Node, parent: Tile | null, isOpen: boolean}} Tile
 */

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Node} node */
const keyOf = (node) => node.id ?? node.path;

// What was last chosen in each file and folder. It outlasts the view, for Back.
const choices = new Map();

/**
 * @param {{current: HTMLElement}} frame The element that holds the links.
 * @param {Node} root
 * @param {Tile[]} links The tiles that can be chosen.
 */
export function useChoice(frame, root, links) {
  const present = visit.use();
  const settled = useRef();
  const isFocusOwed = useRef(false);
  const [, render] = useState({});

  if (settled.current !== present && links.length) {
    settled.current = present;
    // Coming up out of a tile chooses it. A page that has just loaded leaves the focus alone.
    const left = links.find(({ node }) => `${present.from}/`.startsWith(`${urlOf(node)}/`));
    if (left) choices.set(keyOf(root), keyOf(left.node));
    isFocusOwed.current = present.from !== undefined;
  }
  const chosen = links.find(({ node }) => keyOf(node) === choices.get(keyOf(root))) ?? links[0];
  // The largest tile may be another after the next change, and the focus would stay behind.
  if (chosen && !choices.has(keyOf(root))) choices.set(keyOf(root), keyOf(chosen.node));

  /** @param {Tile} tile */
  function choose(tile) {
    while (tile.parent && !links.includes(tile)) tile = tile.parent;
    choices.set(keyOf(root), keyOf(tile.node));
    isFocusOwed.current = true;
    render({});
  }

  useLayoutEffect(() => {
    const link = frame.current.querySelector("[tabindex='0']");
    if (!isFocusOwed.current || !(link instanceof HTMLElement)) return;
    isFocusOwed.current = false;
    if (!isTextBox(document.activeElement) && !document.activeElement?.closest(".feed")) link.focus({ preventScroll: true });
  });

  useKeys((key, target) => {
    if (!chosen || target.closest(".feed")) return false;
    if (key in ARROWS) {
      const head = (/** @type {Tile} */ each) => (root.kind === "file" && each.isOpen ? { ...each, h: 1 } : each);
      const next = neighbour(links.map(head), head(chosen), /** @type {[number, number]} */ (ARROWS[key]));
      choose(links.find(({ node }) => node === next?.node) ?? chosen);
    } else if (key === "Enter" && !target.closest("a, button")) {
      choose(chosen);
      go(urlOf(chosen.node));
    } else return false;
    return true;
  });

  return { chosen, choose };
}

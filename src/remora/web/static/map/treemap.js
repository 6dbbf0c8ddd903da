// The map: canvases for the eye and the pointer, under links for the keyboard and screen readers.
import { fileAgentsPath, getAll } from "../api.js";
import { events } from "../live.js";
import { go, mapUrl } from "../router.js";
import { store } from "../store.js";
import { html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../ui.js";
import { tally } from "../words.js";
import { glow, paintLabels, paintTiles } from "./paint.js";
import { changedTiles, definitionsOf, layOut, neighbour, parentPath, tileAt, urlOf } from "./tree.js";

const RECENT_MS = 3_600_000;
const MOST_LINKS = 400;
const MOST_FILES_OPEN = 16;
const SMALLEST_FILE_OPEN = 16_000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function media(query) {
  const list = matchMedia(query);
  const matches = store(list.matches);
  list.addEventListener("change", () => matches.set(list.matches));
  return matches;
}
const dark = media("(prefers-color-scheme: dark)");
const still = media("(prefers-reduced-motion: reduce)");

const box = ({ x, y, w, h }) => ({ left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });

export const facts = ({ files, definitions, lines, notes, guards, findings }) =>
  tally({ file: files, definition: definitions, line: lines, note: notes - guards, guard: guards, finding: findings });

function useSize(element) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setSize(contentRect));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return size;
}

/** The tiles. Files that are drawn large enough get their definitions fetched, and again when they change. */
function useTiles(root, size, saves) {
  const [definitions, setDefinitions] = useState(new Map());
  const asked = useRef(new Map()).current;
  const tiles = useMemo(() => (size.width ? layOut(root, size.width, size.height, definitions) : []), [root, size, definitions]);
  useEffect(() => {
    const large = tiles.filter(({ node, w, h }) => node.kind === "file" && w * h >= SMALLEST_FILE_OPEN);
    const files = root.kind === "file" ? [root] : large.sort((a, b) => b.w * b.h - a.w * a.h).map(({ node }) => node);
    for (const { path, lines, notes, findings } of files.slice(0, MOST_FILES_OPEN)) {
      const version = [lines, notes, findings, saves.find((event) => event.path === path)?.seq].join();
      if (asked.get(path) === version) continue;
      asked.set(path, version);
      getAll(fileAgentsPath(path)).then(
        (agents) => {
          if (asked.get(path) !== version) return;
          setDefinitions((old) => new Map(old).set(path, definitionsOf(agents)));
        },
        () => asked.delete(path),
      );
    }
  }, [tiles]);
  return tiles;
}

/** Grow a newly opened folder out of the tile that it had, or shrink the old one back into its own. */
function useZoom(element, root, tiles, size) {
  const before = useRef();
  useLayoutEffect(() => {
    const old = before.current;
    before.current = { path: root.path, tiles };
    if (!old || old.path === root.path || still.get()) return;
    const entered = old.tiles.find(({ node }) => node.path === root.path);
    const { x, y, w, h } = entered ?? tiles.find(({ node }) => node.path === old.path) ?? {};
    if (!w) return;
    const [sx, sy] = [w / size.width, h / size.height];
    const from = entered ? `translate(${x}px, ${y}px) scale(${sx}, ${sy})` : `scale(${1 / sx}, ${1 / sy}) translate(${-x}px, ${-y}px)`;
    element.current.animate({ transform: [from, "none"], opacity: [0.3, 1] }, { duration: 240, easing: "cubic-bezier(.2,.8,.2,1)" });
  }, [tiles]);
}

function Pointer({ tiles, size, focused }) {
  const [point, setPoint] = useState(null);
  const hovered = point && tileAt(tiles, ...point);
  const shown = hovered ?? focused;
  const [x, y] = hovered ? point : focused ? [focused.x + focused.w / 2, focused.y + focused.h / 2] : [];
  const corner = shown && {
    [x < size.width / 2 ? "left" : "right"]: `${Math.max(0, Math.min(Math.min(x, size.width - x) + 14, size.width - 300))}px`,
    [y < size.height / 2 ? "top" : "bottom"]: `${Math.min(y, size.height - y) + 14}px`,
  };
  function onClick(event) {
    const clicked = tileAt(tiles, event.offsetX, event.offsetY);
    if (clicked) (event.ctrlKey || event.metaKey ? open : go)(urlOf(clicked.node));
    setPoint(null);
  }
  return html`<div class="pointer" aria-hidden="true" onClick=${onClick} onPointerLeave=${() => setPoint(null)}
    onPointerMove=${(event) => setPoint([event.offsetX, event.offsetY])}>
    ${hovered && html`<div class="hovered" style=${box(hovered)}></div>`}
    ${shown && html`<div class="tip" style=${corner}><b>${shown.node.path ?? shown.node.name}</b>${facts(shown.node)}</div>`}
  </div>`;
}

export function Treemap({ root }) {
  const [frame, picture, base, light, labels] = [useRef(), useRef(), useRef(), useRef(), useRef()];
  const [isDark, isStill, latest] = [dark.use(), still.use(), events.use()];
  const saves = useMemo(() => latest.filter((event) => event.type === "ContentChangedEvent"), [latest]);
  const size = useSize(frame);
  const tiles = useTiles(root, size, saves);
  const changed = useMemo(
    () => changedTiles(tiles, saves.filter((event) => Date.now() - Date.parse(event.time) < RECENT_MS)),
    [tiles, saves],
  );
  useLayoutEffect(() => paintTiles(base.current, size, tiles, isDark), [tiles, isDark]);
  useLayoutEffect(() => paintLabels(labels.current, size, tiles), [tiles, isDark]);
  useLayoutEffect(() => glow(light.current, size, changed, isStill), [changed, isStill, isDark]);
  useZoom(picture, root, tiles, size);

  // In a file, methods are links too, since Enter on a class opens its story.
  const links = tiles.filter((each) => root.kind === "file" || !each.depth).slice(0, MOST_LINKS);
  const [chosenUrl, choose] = useState(null);
  const [hasFocus, setHasFocus] = useState(false);
  const chosen = links.find(({ node }) => urlOf(node) === chosenUrl) ?? links[0];
  const lit = new Set();
  for (let each of changed.keys()) for (; each; each = each.parent) lit.add(each);

  // Zooming replaces the links, so the frame holds the focus until there is one to hand it to.
  useLayoutEffect(() => {
    if (frame.current.contains(document.activeElement)) frame.current.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
  }, [chosen && urlOf(chosen.node)]);

  function onKeyDown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS && chosen) {
      const head = (each) => (root.kind === "file" && each.isOpen ? { ...each, h: 1 } : each);
      const next = neighbour(links.map(head), head(chosen), ARROWS[event.key]);
      if (next) choose(urlOf(next.node));
    } else if (event.key === "Enter" && chosen) {
      frame.current.focus({ preventScroll: true });
      go(urlOf(chosen.node));
    } else if (["Escape", "Backspace"].includes(event.key) && root.path) {
      frame.current.focus({ preventScroll: true });
      choose(mapUrl(root.path));
      go(mapUrl(parentPath(root.path)));
    } else return;
    event.preventDefault();
  }

  return html`<div class="treemap" ref=${frame} role="group" aria-label="Map" tabindex="-1" onKeyDown=${onKeyDown}>
    <div class="picture" ref=${picture}>
      <canvas ref=${base} /><canvas class="glow" ref=${light} /><canvas ref=${labels} />
    </div>
    ${links.map((each) => html`<a key=${urlOf(each.node)} href=${urlOf(each.node)} style=${box(each)}
      tabindex=${each === chosen ? 0 : -1} onBlur=${() => setHasFocus(false)}
      onFocus=${(event) => setHasFocus(event.target.matches(":focus-visible"))}
      aria-label="${each.node.name}, ${facts(each.node)}${lit.has(each) ? ", changed" : ""}"></a>`)}
    <${Pointer} tiles=${tiles} size=${size} focused=${hasFocus ? chosen : null} />
  </div>`;
}

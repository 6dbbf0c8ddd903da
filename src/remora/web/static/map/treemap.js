// The map: canvases for the eye and the pointer, under links for the keyboard and screen readers.
import { fileAgentsPath, getAll } from "../api.js";
import { connection } from "../live.js";
import { log } from "../log.js";
import { go } from "../router.js";
import { store } from "../store.js";
import { html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../ui.js";
import { Pending } from "../widgets.js";
import { tally } from "../words.js";
import { useChoice } from "./choice.js";
import { isSave } from "./entries.js";
import { glow, paintLabels, paintTiles } from "./paint.js";
import { changedTiles, definitionsOf, layOut, tileAt, urlOf } from "./tree.js";

const RECENT_MS = 3_600_000;
const MOST_LINKS = 400;
const MOST_FILES_OPEN = 16;
const SMALLEST_FILE_OPEN = 16_000;

function media(query) {
  const list = matchMedia(query);
  const matches = store(list.matches);
  list.addEventListener("change", () => matches.set(list.matches));
  return matches;
}
const dark = media("(prefers-color-scheme: dark)");
const still = media("(prefers-reduced-motion: reduce)");

const box = ({ x, y, w, h }) => ({ left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });

export const facts = ({ files, definitions, lines, notes, guards, findings, stale }) =>
  tally({ file: files, definition: definitions, line: lines, note: notes - guards, guard: guards, finding: findings - stale, "stale note": stale });

function useSize(element) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setSize(contentRect));
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return size;
}

// By a file's id. They outlast the map, so that it is drawn at once after Back, and while the daemon is away.
const fetched = store(new Map());
const asked = new Map();

/** The tiles. Files that are drawn large enough get their definitions fetched, and again when they change. */
function useTiles(root, size, saves, gaps) {
  const definitions = fetched.use();
  const [error, setError] = useState(null);
  const isLive = connection.use() === "live";
  const tiles = useMemo(() => (size.width ? layOut(root, size.width, size.height, definitions) : []), [root, size, definitions]);
  useEffect(() => {
    const large = tiles.filter(({ node, w, h }) => node.kind === "file" && w * h >= SMALLEST_FILE_OPEN);
    const files = root.kind === "file" ? [root] : large.sort((a, b) => b.w * b.h - a.w * a.h).map(({ node }) => node);
    setError(null);
    for (const { id, path, lines, notes, guards, findings, stale } of files.slice(0, MOST_FILES_OPEN)) {
      const version = [path, lines, notes, guards, findings, stale, gaps, saves.find((event) => event.path === path)?.seq].join();
      if (asked.get(id) === version) continue;
      asked.set(id, version);
      getAll(fileAgentsPath(path)).then(
        (agents) => asked.get(id) === version && fetched.set(new Map(fetched.get()).set(id, definitionsOf(agents))),
        (failed) => {
          asked.delete(id);
          setError(failed);
        },
      );
    }
  }, [tiles, isLive]);
  return { tiles, error, isPending: root.kind === "file" && root.definitions > 0 && !definitions.has(root.id) };
}

/** The saves of the last hour. It renders again when the oldest of them no longer counts. */
function useRecent(saves, root) {
  const [expiries, setExpiries] = useState(0);
  const ageOf = (event) => Date.now() - Date.parse(event.time);
  const recent = useMemo(() => saves.filter((event) => ageOf(event) < RECENT_MS), [saves, root, expiries]);
  useLayoutEffect(() => {
    const timer = recent.length && setTimeout(() => setExpiries(expiries + 1), Math.min(RECENT_MS, RECENT_MS - ageOf(recent.at(-1))));
    return () => clearTimeout(timer);
  }, [recent]);
  return recent;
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

function Pointer({ tiles, size, focused, choose }) {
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
    setPoint(null);
    if (!clicked) return;
    choose(clicked);
    (event.ctrlKey || event.metaKey ? open : go)(urlOf(clicked.node));
  }
  return html`<div class="pointer" aria-hidden="true" onClick=${onClick} onPointerLeave=${() => setPoint(null)}
    onPointerMove=${(event) => setPoint([event.offsetX, event.offsetY])}>
    ${hovered && html`<div class="hovered" style=${box(hovered)}></div>`}
    ${shown && html`<div class="tip" style=${corner}><b>${shown.node.path ?? shown.node.name}</b>${facts(shown.node)}</div>`}
  </div>`;
}

export function Treemap({ root, fileOf }) {
  const [frame, picture, base, light, labels] = [useRef(), useRef(), useRef(), useRef(), useRef()];
  const [isDark, isStill, { events, gaps }] = [dark.use(), still.use(), log.use()];
  const saves = useMemo(() => events?.filter(isSave) ?? [], [events]);
  const size = useSize(frame);
  const { tiles, error, isPending } = useTiles(root, size, saves, gaps);
  const recent = useRecent(saves, root);
  const changed = useMemo(() => changedTiles(tiles, recent, fileOf), [tiles, recent]);
  useLayoutEffect(() => paintTiles(base.current, size, tiles, isDark), [tiles, isDark]);
  useLayoutEffect(() => paintLabels(labels.current, size, tiles), [tiles, isDark]);
  useLayoutEffect(() => glow(light.current, size, changed, isStill), [changed, isStill, isDark]);
  useZoom(picture, root, tiles, size);

  // In a file, methods are links too, since Enter on a class opens its story.
  const links = tiles.filter((each) => root.kind === "file" || !each.depth).slice(0, MOST_LINKS);
  const { chosen, choose } = useChoice(frame, root, links);
  const [hasFocus, setHasFocus] = useState(false);
  const lit = new Set();
  for (let each of changed.keys()) for (; each; each = each.parent) lit.add(each);

  return html`<div class="treemap" ref=${frame} role="group" aria-label="Map" tabindex="-1">
    <div class="picture" ref=${picture}>
      <canvas ref=${base} /><canvas class="glow" ref=${light} /><canvas ref=${labels} />
    </div>
    ${links.map((each) => html`<a key=${each.node.id ?? each.node.path} href=${urlOf(each.node)} style=${box(each)}
      tabindex=${each === chosen ? 0 : -1} onBlur=${() => setHasFocus(false)}
      onFocus=${(event) => setHasFocus(event.target.matches(":focus-visible"))}
      aria-label="${each.node.name}, ${facts(each.node)}${lit.has(each) ? ", changed" : ""}"></a>`)}
    <${Pointer} tiles=${tiles} size=${size} focused=${hasFocus ? chosen : null} choose=${choose} />
    ${isPending && html`<div class="over"><${Pending} error=${error} /></div>`}
  </div>`;
}

// @ts-check
// From events to the feed's entries. The log does not say which events one pass made, so this goes by their order: a
// pass logs each changed file once, all at one moment, and then what it told dependents.

/**
 * @typedef {import("../log.js").Event} Event
 * @typedef {{event: Event, told: Event[]}} Row An event, and those by which its changes were told to dependents.
 * @typedef {{key: number, rows: Row[], missed?: number}} Entry One row, the rows of a bulk change, or a gap.
 */

// The longest pause within one bulk change. A formatter may take several passes.
const PAUSE_MS = 2000;
const FEWEST_SAVES = 5;

/** @param {{kinds: string[]}} change */
export const isNamed = ({ kinds }) => kinds.some((kind) => kind !== "shifted");

/** @param {Event} event */
export const isSave = (event) => event.type === "ContentChangedEvent";

/** @param {Event} event */
export const isTelling = (event) => event.type === "DependencyChangedEvent";

/**
 * The entries, newest first. While there are older events, the oldest entry may be incomplete, and is left out.
 * @param {import("../log.js").Log} log
 */
export function entriesOf({ events = [], hasOlder }) {
  /** @type {Entry[]} */
  const bursts = [];
  /** @type {Set<string>} The paths in the latest burst. One that comes again begins the next. */
  let paths = new Set();
  /** @type {Map<string, Row>} The latest row of each path since the last pause, in whichever burst. */
  let rows = new Map();
  /** @type {Event | undefined} */
  let last;
  for (const event of events.toReversed()) {
    if (last && event.seq > last.seq + 1) {
      bursts.push({ key: last.seq + 1, rows: [], missed: event.seq - last.seq - 1 });
      [last, rows] = [undefined, new Map()];
    }
    const owner = isTelling(event) && rows.get(event.path);
    if (owner) {
      owner.told.push(event);
    } else {
      const isOfFile = isSave(event) || isTelling(event);
      const isNext = isOfFile && last?.cause === event.cause && Date.parse(event.time) - Date.parse(last.time) < PAUSE_MS;
      if (!isNext && !isTelling(event)) rows = new Map();
      if (!isNext || paths.has(event.path)) {
        bursts.push({ key: event.seq, rows: [] });
        paths = new Set();
      }
      // If a change has left the log, what it told stands in for it.
      const row = { event, told: isTelling(event) ? [event] : [] };
      bursts[bursts.length - 1].rows.push(row);
      paths.add(event.path);
      rows.set(event.path, row);
      // What was removed from a file that moved is told under the old path.
      if (event.old_path && !paths.has(event.old_path)) rows.set(event.old_path, row);
    }
    last = event;
  }
  // Dependents whose change is not loaded yet belong to the incomplete entry too.
  let first = hasOlder ? 1 : 0;
  while (first && bursts[first]?.rows[0] && isTelling(bursts[first].rows[0].event)) first += 1;
  return bursts.slice(first).flatMap(unlessSmall).reverse();
}

/**
 * A few files that were saved together are shown one by one.
 * @param {Entry} burst
 * @returns {Entry[]}
 */
function unlessSmall(burst) {
  const { rows } = burst;
  if (rows.length < 2 || rows.length >= FEWEST_SAVES || rows[0].event.cause === "git") return [burst];
  return rows.map((row) => ({ key: row.event.seq, rows: [row] }));
}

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

/**
 * The entries, newest first. While there are older events, the oldest entry may be incomplete, and is left out.
 * @param {import("../log.js").Log} log
 */
export function entriesOf({ events = [], hasOlder }) {
  /** @type {Entry[]} */
  const bursts = [];
  /** @type {Map<string, Row>} The rows of the latest burst, by path. */
  let rows = new Map();
  /** @type {Event | undefined} */
  let last;
  for (const event of events.toReversed()) {
    if (last && event.seq > last.seq + 1) {
      bursts.push({ key: last.seq + 1, rows: [], missed: event.seq - last.seq - 1 });
      rows = new Map();
    }
    const same = rows.get(event.path);
    if (event.type === "DependencyChangedEvent" && same) {
      same.told.push(event);
    } else {
      const isNext = last?.cause === event.cause && Date.parse(event.time) - Date.parse(last.time) < PAUSE_MS;
      if (!(isSave(event) && rows.size && isNext && same?.event.path !== event.path)) {
        bursts.push({ key: event.seq, rows: [] });
        rows = new Map();
      }
      const row = { event, told: [] };
      bursts[bursts.length - 1].rows.push(row);
      if (isSave(event)) rows.set(event.path, row);
      // What was removed from a file that moved is told under the old path.
      if (event.old_path && !rows.has(event.old_path)) rows.set(event.old_path, row);
    }
    last = event;
  }
  // Dependents whose change is not loaded yet belong to the incomplete entry too.
  let first = hasOlder ? 1 : 0;
  while (first && bursts[first]?.rows[0]?.event.type === "DependencyChangedEvent") first += 1;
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

// @ts-check
// The page's copy of the event log: it grows at the new end from the stream, and at the old end on request.
import { get } from "./api.js";
import { store } from "./store.js";

/**
 * @typedef {{agent_id: string, fqn: string, old_fqn: string | null, kinds: string[]}} Change
 * @typedef {object} Event The fields after `summary` depend on the type.
 * @property {number} seq
 * @property {string} type
 * @property {string} time
 * @property {number} [arrived] A `performance.now()`, if it came by the stream.
 * @property {string} summary
 * @property {string} cause
 * @property {string} path
 * @property {string} [old_path]
 * @property {string} [error]
 * @property {Change[]} [changes]
 * @property {Change} dependency
 * @property {string[]} agents
 * @property {string} [text]
 * @property {string} [from_agent]
 * @property {string} [from_fqn]
 * @property {string} [from_task]
 * @property {string} [to_agent]
 * @property {string} [to_fqn]
 * @typedef {object} Log
 * @property {Event[]} [events] Newest first. Absent until the daemon has first answered.
 * @property {boolean} hasOlder Whether the daemon may hold events before these.
 * @property {boolean} isAfresh Whether the daemon began a new log while the page was open.
 * @property {number} gaps How often events were missed. What was worked out from events is then out of date.
 */

const FIRST_PAGE = 200;
const OLDER_PAGE = 1000;
const KEPT = 10_000;

/** @type {{get(): Log, set(log: Log): void, use(): Log}} */
export const log = store({ hasOlder: false, isAfresh: false, gaps: 0 });
/** @param {Partial<Log>} fields */
const update = (fields) => log.set({ ...log.get(), ...fields });

let position = 0;

/**
 * The number of the last event seen, after which the stream is to go on.
 * @param {AbortSignal} signal
 */
export async function resume(signal) {
  const { events } = log.get();
  if (!events) {
    const { items, last_seq } = await get(`/events?limit=${FIRST_PAGE}`, signal);
    position = last_seq;
    update({ events: items.reverse(), hasOlder: items.length === FIRST_PAGE });
    return position;
  }
  // A new log uses the same numbers again, so the stream cannot tell that this page knew another one.
  const [known] = events;
  const { items, last_seq } = await get(`/events?limit=1&before=${(known?.seq ?? 0) + 1}`, signal);
  if (last_seq < position || (known && items[0]?.seq === known.seq && items[0].time !== known.time)) startAfresh();
  return position;
}

function startAfresh() {
  position = 0;
  update({ events: [], hasOlder: false, isAfresh: true, gaps: log.get().gaps + 1 });
}

/** @param {{since: number, next_seq: number}} gap What the stream says of events that it cannot give. */
export function skip({ since, next_seq }) {
  if (next_seq <= since) startAfresh();
  else update({ gaps: log.get().gaps + 1 });
  position = next_seq - 1;
}

/** @param {Event[]} arrived Oldest first. */
export function append(arrived) {
  const { events = [], hasOlder } = log.get();
  const all = [...arrived.toReversed(), ...events];
  const room = Math.max(KEPT, events.length);
  position = all[0].seq;
  update({ events: all.slice(0, room), hasOlder: hasOlder || all.length > room });
}

export async function loadOlder() {
  const oldest = log.get().events?.at(-1);
  const { items } = await get(`/events?limit=${OLDER_PAGE}&before=${oldest?.seq ?? 0}`);
  const { events = [] } = log.get();
  if (events.at(-1) === oldest) update({ events: [...events, ...items.reverse()], hasOlder: items.length === OLDER_PAGE });
}

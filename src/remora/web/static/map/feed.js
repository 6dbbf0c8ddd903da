// Events, as they happen.
import { connection } from "../live.js";
import { loadOlder, log } from "../log.js";
import { visit } from "../router.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../ui.js";
import { Card, Empty, Failure, Pending } from "../widgets.js";
import { counted } from "../words.js";
import { entriesOf } from "./entries.js";
import { BulkRow, EventRow } from "./rows.js";

const FEWEST = 5;
const STEP = 30;
const RETENTION = "The setting `event_retention` says how many are kept.";

/** Where the feed was left: the key of its first entry in view, how far that was scrolled, and the last key shown. */
let left = {};
/** The link in the feed that a key has followed: its entry's key, and its address. */
let followed;

function Entry({ entry: { rows, missed }, urlOf }) {
  if (missed) {
    return html`<li class="gap"><${Empty} text="${counted(missed, "event")} left the log before this page could read ${missed > 1 ? "them" : "it"}. ${RETENTION}" /></li>`;
  }
  return rows.length > 1 ? html`<${BulkRow} rows=${rows} urlOf=${urlOf} />` : html`<${EventRow} ...${rows[0]} urlOf=${urlOf} />`;
}

function End({ events, isAfresh }) {
  if (isAfresh) return html`<${Empty} text="The daemon began a new event log here, so earlier events are gone." />`;
  if (!events.length) return html`<${Empty} text="Nothing has happened yet. Save a source file, and it shows up here." />`;
  return events.at(-1).seq > 1 && html`<${Empty} text="Older events have left the log. ${RETENTION}" />`;
}

/** Fetch older events until there are `wanted.count` entries. After a failure, a new `wanted` or connection tries again. */
function useOlder(held, entries, wanted) {
  const [error, setError] = useState(null);
  const isShort = held.hasOlder && entries.length < wanted.count;
  const isLive = connection.use() === "live";
  useLayoutEffect(() => {
    setError(null);
    if (isShort) loadOlder().catch(setError);
  }, [isShort, held.events?.at(-1), wanted, isLive]);
  return { isLoading: isShort && !error, error };
}

/** Put the feed back where it was left, and keep note of where it is. Entries may have come in on top meanwhile. */
function usePlace(box, shown, back) {
  const items = () => [...(box.current.firstElementChild?.children ?? [])];
  function note() {
    const { scrollTop } = box.current;
    const index = items().findLastIndex((item) => item.offsetTop <= scrollTop);
    left = { last: shown.at(-1)?.key, ...(scrollTop && index >= 0 && { key: shown[index].key, offset: scrollTop - items()[index].offsetTop }) };
  }
  useLayoutEffect(() => {
    const item = items()[shown.findIndex(({ key }) => key === back.key)];
    if (item) box.current.scrollTop = item.offsetTop + back.offset;
    const entry = visit.get().isReturn && items()[shown.findIndex(({ key }) => key === followed?.key)];
    if (entry) [...entry.querySelectorAll("a")].find(({ href }) => href === followed.href)?.focus({ preventScroll: true });
    followed = undefined;
  }, []);
  useLayoutEffect(note);
  // After a click with the pointer, Back leaves the keys to the map.
  function onClick({ target, detail }) {
    followed = !detail && target.href ? { key: shown[items().findIndex((item) => item.contains(target))].key, href: target.href } : undefined;
  }
  return { note, onClick };
}

export function Feed({ urlOf }) {
  const held = log.use();
  const box = useRef();
  const entries = useMemo(() => entriesOf(held), [held]);
  const [back] = useState(visit.get().isReturn ? left : {});
  // Once the reader has gone down the list, new entries no longer push old ones off its end.
  const [last, setLast] = useState(back.last ?? Infinity);
  const [wanted, setWanted] = useState({ count: FEWEST });
  const shown = entries.filter(({ key }, index) => index < Math.max(STEP, wanted.count) || key >= last);
  const { isLoading, error } = useOlder(held, entries, wanted);
  const { note, onClick } = usePlace(box, shown, back);
  function onScroll() {
    note();
    setLast(box.current.scrollTop ? left.last : Infinity);
  }
  function showOlder() {
    // Bulk changes are large, so no more are fetched than it takes to show something new.
    setWanted({ count: Math.max(shown.length + 1, Math.min(shown.length + STEP, entries.length)) });
  }
  const hasMore = held.hasOlder || shown.length < entries.length;
  return html`<${Card} title="Live feed">
    <div class="feed" tabindex="-1" ref=${box} onScroll=${onScroll} onClick=${onClick}>
      <ul class="rows">${shown.map((entry) => html`<${Entry} key=${entry.key} entry=${entry} urlOf=${urlOf} />`)}</ul>
      <${Failure} text=${error?.message} />
      ${!held.events && html`<${Pending} />`}
      ${hasMore && html`<button class="more" aria-disabled=${isLoading} onClick=${showOlder}>${isLoading ? "Loading…" : "Show older"}</button>`}
      ${held.events && !hasMore && html`<${End} ...${held} />`}
    </div>
  <//>`;
}

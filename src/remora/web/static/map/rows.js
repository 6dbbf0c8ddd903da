// @ts-check
// What the feed says of one event, or of a bulk change.
import { getAll } from "../api.js";
import { useLive } from "../live.js";
import { agentUrl, taskUrl } from "../router.js";
import { store } from "../store.js";
import { html, useMemo } from "../ui.js";
import { AgentLink, Kinds, List, Tag, Time } from "../widgets.js";
import { counted, nameOf, number, pathOf } from "../words.js";
import { isNamed, isSave, isTelling } from "./entries.js";
import { fileChange } from "./places.js";

/**
 * @typedef {import("../log.js").Event} Event
 * @typedef {import("./entries.js").Row} Row
 * @typedef {(event: Event) => string | undefined} UrlOf Where the file that an event was about is shown now.
 */

const CHANGES_SHOWN = 4;
const FILES_SHOWN = 100;
const FRESH_MS = 2000;
/** @type {Record<string, (files: string) => string>} */
const BULK_TITLES = {
  git: (files) => `Git changed ${files}`,
  "start-up": (files) => `${files} changed while the daemon was stopped`,
};

// Kept outside the rows, so that what was opened is still open, and as high, after a visit to a story.
const opened = store(new Set());
const knownDependents = new WeakMap();

/**
 * Whether a part of an event is open, and the attributes of the button that opens and closes it.
 * @param {Event} event
 * @param {string} part
 */
function useFold(event, part) {
  const name = `${event.seq} ${event.time} ${part}`;
  const isOpen = opened.use().has(name);
  function onClick() {
    const names = new Set(opened.get());
    if (!names.delete(name)) names.add(name);
    opened.set(names);
  }
  return { isOpen, button: { class: "fold", "aria-expanded": isOpen, onClick } };
}

/** @param {Event} event */
const classOf = ({ arrived = -Infinity }) => (arrived > performance.now() - FRESH_MS ? "event fresh" : "event");

/** @param {{event: Event}} props */
function Dependents({ event }) {
  const { isOpen, button } = useFold(event, "dependents");
  const { data, error } = useLive(isOpen && `/events/${event.seq}/dependents`, getAll);
  if (data) knownDependents.set(event, data);
  return html`<div class="told">
    <button ...${button}>Told ${counted(event.agents.length, "dependent")}</button>
    ${isOpen && html`<${List} items=${knownDependents.get(event)} error=${error} empty="Their agents have been forgotten since.">
      ${(/** @type {{agent_id: string, fqn: string}} */ { agent_id, fqn }) => html`<li>
        <${AgentLink} id=${agent_id} fqn=${fqn} /><span class="path">${pathOf(fqn)}</span>
      </li>`}
    <//>`}
  </div>`;
}

/** @param {{change: import("../log.js").Change, told?: Event}} props */
const Change = ({ change: { agent_id, fqn, old_fqn, kinds }, told }) => html`
  <div class="change">
    <${Kinds} kinds=${kinds.filter((kind) => kind !== "shifted")} />
    <${AgentLink} id=${agent_id} fqn=${fqn} />
    ${old_fqn && old_fqn !== fqn && html`<span class="path">was ${kinds.includes("moved") ? old_fqn : nameOf(old_fqn)}</span>`}
  </div>
  ${told && html`<${Dependents} key=${told.seq} event=${told} />`}`;

/** @param {Event} event */
const namedIn = ({ changes = [] }) => changes.filter(isNamed);

/**
 * Those that reached other code come first.
 * @param {Row} props
 */
function Changes({ event, told }) {
  const { isOpen, button } = useFold(event, "changes");
  /** @type {Map<string, {change: import("../log.js").Change, told?: Event}>} */
  const changes = new Map(told.map((each) => [each.dependency.agent_id, { change: each.dependency, told: each }]));
  for (const change of namedIn(event)) {
    const known = changes.get(change.agent_id);
    const kinds = [...new Set([...change.kinds, ...(known?.change.kinds ?? [])])];
    changes.set(change.agent_id, { ...known, change: { ...change, kinds } });
  }
  const hidden = changes.size - CHANGES_SHOWN;
  return html`
    ${[...changes.values()].slice(0, isOpen ? undefined : CHANGES_SHOWN).map((each) => html`<${Change} ...${each} />`)}
    ${hidden > 0 && html`<button ...${button}>${isOpen ? "Show fewer" : `and ${number(hidden)} more`}</button>`}
    ${event.error && html`<p><${Tag} tone="bad">not parsed<//> ${event.error}</p>`}
    ${!changes.size && !event.error && html`<p class="muted">No code changed.</p>`}`;
}

/** @param {{event: Event}} props */
function Sender({ event: { from_agent, from_fqn, from_task } }) {
  if (from_task) return html`<a href=${taskUrl(from_task)}>Task ${from_task}</a>`;
  return from_fqn ? html`<${AgentLink} id=${from_agent} fqn=${from_fqn} />` : "You";
}

/** @param {Row} props */
function Details({ event, told }) {
  if (isSave(event) || told.length) return html`<${Changes} event=${event} told=${told} />`;
  if (isTelling(event)) return html`<${Change} change=${event.dependency} />`;
  if (event.type !== "AgentMessageEvent" || !event.text) return html`<p>${event.summary}</p>`;
  return html`
    <div class="change">
      <${Sender} event=${event} />
      <span class="muted">to</span>
      ${event.to_fqn ? html`<${AgentLink} id=${event.to_agent} fqn=${event.to_fqn} />` : "you"}
    </div>
    <p class="prose clipped">${event.text}</p>`;
}

/** @param {{event: Event, url?: string}} props */
function Subject({ event, url }) {
  if (isSave(event)) return url ? html`<a class="path" href=${url}>${event.path}</a>` : html`<span class="path">${event.path}</span>`;
  if (!isTelling(event)) return html`<span class="path">Message</span>`;
  return html`<span class="path">A dependency changed${event.path && ` in ${event.path}`}</span>`;
}

/** @type {UrlOf} */
function storyUrl(event) {
  const own = fileChange(event);
  return own && agentUrl(own.agent_id);
}

/** @param {{event: Event, told?: Event[], urlOf?: UrlOf, isInBulk?: boolean}} props */
export const EventRow = ({ event, told = [], urlOf = storyUrl, isInBulk }) => html`<li class=${classOf(event)}>
  <div class="heading">
    <${Subject} event=${event} url=${urlOf(event)} />
    ${!isInBulk && html`${event.cause === "git" && html`<${Tag}>git<//>`}<${Time} time=${event.time} />`}
  </div>
  <${Details} event=${event} told=${told} />
</li>`;

/**
 * Such as "12 edited · 1 renamed · told 3 dependents".
 * @param {Row[]} rows
 */
function summary(rows) {
  const kinds = new Map();
  for (const kind of rows.flatMap(({ event }) => namedIn(event).flatMap((change) => change.kinds))) {
    if (kind !== "shifted") kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  }
  const parts = [...kinds].sort((a, b) => b[1] - a[1]).map(([kind, count]) => `${number(count)}\u00a0${kind}`);
  const unparsed = rows.filter(({ event }) => event.error).length;
  const dependents = new Set(rows.flatMap(({ told }) => told.flatMap((each) => each.agents))).size;
  if (unparsed) parts.push(`${counted(unparsed, "file")} not parsed`);
  if (dependents) parts.push(`told ${counted(dependents, "dependent")}`);
  return parts.join(" · ") || "No code changed.";
}

/** @param {Row} row */
const weight = ({ event, told }) => (told.length || event.error ? 2 : Number(namedIn(event).length > 0));

/** @param {{rows: Row[], urlOf: UrlOf}} props */
export function BulkRow({ rows, urlOf }) {
  const [{ event: first }, { event: last }] = [rows[0], rows[rows.length - 1]];
  const { isOpen, button } = useFold(first, "bulk");
  const counts = useMemo(() => summary(rows), [rows]);
  const files = counted(rows.length, "file");
  return html`<li class="${classOf(last)} bulk">
    <div class="heading">
      <button ...${button}>${BULK_TITLES[first.cause]?.(files) ?? `${files} changed together`}</button><${Time} time=${last.time} />
    </div>
    <p class="muted">${counts}</p>
    ${isOpen && html`<${List} items=${rows.toSorted((a, b) => weight(b) - weight(a))} step=${FILES_SHOWN} name="bulk ${first.seq}">
      ${(/** @type {Row} */ row) => html`<${EventRow} key=${row.event.seq} ...${row} urlOf=${urlOf} isInBulk />`}
    <//>`}
  </li>`;
}

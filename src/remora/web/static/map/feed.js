// Events, as they happen.
import { events } from "../live.js";
import { mapUrl } from "../router.js";
import { html } from "../ui.js";
import { AgentLink, Card, Kinds, List, Tag, Time } from "../widgets.js";
import { counted, nameOf, number } from "../words.js";

const CHANGES_SHOWN = 4;

const Change = ({ change: { agent_id, fqn, old_fqn, kinds } }) => html`<div class="change">
  <${Kinds} kinds=${kinds.filter((kind) => kind !== "shifted")} />
  <${AgentLink} id=${agent_id} fqn=${fqn} />
  ${old_fqn && old_fqn !== fqn && html`<span class="path">was ${kinds.includes("moved") ? old_fqn : nameOf(old_fqn)}</span>`}
</div>`;

function Details({ event }) {
  if (event.type === "ContentChangedEvent") {
    const named = event.changes.filter(({ kinds }) => kinds.some((kind) => kind !== "shifted"));
    return html`
      ${named.slice(0, CHANGES_SHOWN).map((change) => html`<${Change} change=${change} />`)}
      ${named.length > CHANGES_SHOWN && html`<p class="muted">and ${number(named.length - CHANGES_SHOWN)} more</p>`}
      ${event.error && html`<p><${Tag} tone="bad">not parsed<//> ${event.error}</p>`}
      ${!named.length && !event.error && html`<p class="muted">No code changed.</p>`}`;
  }
  if (event.type === "DependencyChangedEvent") return html`<${Change} change=${event.dependency} />`;
  if (event.type !== "AgentMessageEvent" || !event.text) return html`<p>${event.summary}</p>`;
  return html`
    <div class="change">
      ${event.from_fqn ? html`<${AgentLink} id=${event.from_agent} fqn=${event.from_fqn} />` : "You"}
      <span class="muted">to</span>
      ${event.to_fqn ? html`<${AgentLink} id=${event.to_agent} fqn=${event.to_fqn} />` : "you"}
    </div>
    <p class="prose clipped">${event.text}</p>`;
}

function Subject({ event }) {
  if (event.type === "ContentChangedEvent") return html`<a class="path" href=${mapUrl(event.path)}>${event.path}</a>`;
  if (event.type !== "DependencyChangedEvent") return html`<span class="path">Message</span>`;
  return html`<span class="path">${event.agents ? `Told ${counted(event.agents.length, "dependent")}` : "A dependency changed"}</span>`;
}

export const EventRow = ({ event }) => html`<li class="event ${event.arrived > performance.now() - 2000 ? "fresh" : ""}">
  <div class="heading">
    <${Subject} event=${event} />${event.cause === "git" && html`<${Tag}>git<//>`}<${Time} time=${event.time} />
  </div>
  <${Details} event=${event} />
</li>`;

export const Feed = () => html`<${Card} title="Live feed">
  <div class="feed">
    <${List} items=${events.use()} step=${30} empty="Nothing has happened yet. Save a source file, and it shows up here.">
      ${(event) => html`<${EventRow} key=${event.seq} event=${event} />`}
    <//>
  </div>
<//>`;

// The small parts that all views are made of.
import { agentUrl, mapUrl, visit } from "./router.js";
import { store } from "./store.js";
import { html, useState } from "./ui.js";
import { ago, nameOf, number, opening, pathOf } from "./words.js";

const now = store(Date.now());
setInterval(() => now.set(Date.now()), 20_000);

export const Time = ({ time }) =>
  html`<time datetime=${time} title=${new Date(time).toLocaleString()}>${ago(time, now.use())}</time>`;

/** A sentence in which `backticks` mark code. */
export const Sentence = ({ text }) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

/** Text that may be long, and then shows its start until asked. In `marked` text, backticks mark code. */
export function Folded({ text, marked, tone = "" }) {
  // A row of a chat comes to hold another text as the history moves on.
  const [opened, setOpened] = useState(null);
  const [start, isOpen] = [opening(text), opened === text];
  const shown = isOpen ? text : start;
  return html`<div class="foldable">
    <p class="prose ${tone}">${marked ? html`<${Sentence} text=${shown} />` : shown}</p>
    ${start !== text && html`<button class="link" aria-expanded=${isOpen} onClick=${() => setOpened(isOpen ? null : text)}>
      ${isOpen ? "Show less" : "Show all"}
    </button>`}
  </div>`;
}

export const Empty = ({ text }) => html`<p class="empty"><${Sentence} text=${text} /></p>`;
export const Failure = ({ text }) => text && html`<p class="failure" role="alert"><${Sentence} text=${text} /></p>`;
export const Pending = ({ error }) =>
  error ? html`<${Failure} text=${error.message} />` : html`<p class="empty loading">Loading…</p>`;

export const Tag = ({ tone = "", children }) => html`<span class="tag ${tone}">${children}</span>`;

const TONES = { created: "good", restored: "good", removed: "bad", renamed: "note", moved: "note", shifted: "" };
export const Kinds = ({ kinds }) => kinds.map((kind) => html`<${Tag} tone=${TONES[kind] ?? "warm"}>${kind}<//>`);

export const Card = ({ title, count, aside, children }) => html`
  <section class="card" aria-label=${title}>
    <header><h2>${title}</h2>${count > 0 && html`<span class="count">${number(count)}</span>`}${aside}</header>
    ${children}
  </section>`;

export const Notice = ({ title, text }) => html`
  <div class="notice">
    <img src="/static/icon.svg" alt="" width="48" height="48" />
    <h1>${title}</h1>
    <p><${Sentence} text=${text} /></p>
  </div>`;

export const AgentLink = ({ id, fqn, line }) =>
  id
    ? html`<a class="name" href=${agentUrl(id) + (line ? `#L${line}` : "")} title=${fqn}>${nameOf(fqn)}</a>`
    : html`<span class="name" title=${fqn}>${nameOf(fqn)}</span>`;

/** The agent that a finding, note or proposal is about, and where it is. A finding's link leads to its line. */
export const Place = ({ of }) => html`
  <${AgentLink} id=${of.agent_id} fqn=${of.fqn} line=${of.finding_id && of.line} />
  <span class="path">${pathOf(of.fqn)}${of.line ? `:${of.line}` : ""}</span>`;

export function Crumbs({ project, path }) {
  const parts = path ? path.split("/") : [];
  const paths = ["", ...parts.map((_, index) => parts.slice(0, index + 1).join("/"))];
  return html`<nav class="crumbs" aria-label="Path">
    ${[project, ...parts].map((part, index) => html`<a href=${mapUrl(paths[index])}>${part}</a>`)}
  </nav>`;
}

const limits = new Map();

/** The first `step` of a list, or `least` if that is more, and a button that shows more. One with a `name` is as long after Back. */
export function useFirst(items, step, { least = 0, name } = {}) {
  const [asked, setLimit] = useState((visit.get().isReturn && limits.get(name)) || step);
  if (name) limits.set(name, asked);
  const limit = Math.max(asked, least);
  const left = items.length - limit;
  const more = html`<button class="more" onClick=${() => setLimit(limit * 4)}>Show more (${number(left)} left)</button>`;
  return [items.slice(0, limit), left > 0 && more];
}

/** `items` is undefined while it loads. */
export function List({ items, error, empty, step = 20, name, children: row }) {
  const [shown, more] = useFirst(items ?? [], step, { name });
  if (!items) return html`<${Pending} error=${error} />`;
  if (!items.length) return html`<${Empty} text=${empty} />`;
  return html`<ul class="rows">${shown.map(row)}</ul>${more}`;
}

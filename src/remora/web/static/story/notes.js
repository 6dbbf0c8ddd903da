// Notes and guards.
import { Action, Compose, useDraft } from "../actions.js";
import { post, request } from "../api.js";
import { Diff } from "../code.js";
import { html, useState } from "../ui.js";
import { Card, Folded, List, Sentence, Tag } from "../widgets.js";
import { tally } from "../words.js";

/** `cause` is why a guard cannot be checked. */
export function NoteTags({ kind, removed, stale, cause }) {
  const isGuard = kind === "guard";
  const state = cause ? "not checked" : removed ? "code removed" : stale && (isGuard ? "code changed" : "stale");
  return html`${isGuard && html`<${Tag} tone="note">guard<//>`}
    ${state && html`<${Tag} tone=${isGuard || removed ? "bad" : "warm"}>${state}<//>`}`;
}

/** `heading` says which code it is on, and `children` are further buttons. A `brief` one is settled elsewhere on the page. */
export function Note({ note, cause, heading, brief, children }) {
  const [isAsking, setAsking] = useState(false);
  const path = `/notes/${encodeURIComponent(note.note_id)}`;
  // Removed code that has an agent shows its last source in its story.
  const hasDiff = note.diff && !brief && !(note.removed && note.agent_id);
  const tags = html`<${NoteTags} ...${note} cause=${cause} />`;
  return html`<li>
    ${heading && html`<div class="heading">${tags}${heading}</div>`}
    <div class="quoted"><${Folded} text=${note.text} /></div>
    ${cause && !brief && html`<p class="prose muted"><${Sentence} text="It cannot be checked: ${cause}." /></p>`}
    ${hasDiff && html`<${Diff} diff=${note.diff} />`}
    <div class="buttons">
      <span class="tags">
        ${!heading && tags}
        <span class="muted">${note.shared ? "Shared" : "Private"}${note.author !== "user" && `, by ${note.author}`}</span>
      </span>
      <button class="quiet delete" aria-expanded=${isAsking} onClick=${() => setAsking(!isAsking)}>${isAsking ? "Keep" : "Delete…"}</button>
      ${note.stale && !note.removed && !cause && !brief && html`<${Action} work=${() => post(`${path}/confirm`)} done="Confirmed.">
        ${note.kind === "guard" ? "The edit is meant" : "Still true"}
      <//>`}
      ${children}
    </div>
    ${isAsking && html`<div class="buttons">
      <${Action} tone="danger" work=${() => request("DELETE", path)} done="Deleted.">Delete for good<//>
    </div>`}
  </li>`;
}

function NewNote({ agent }) {
  const draft = `note:${agent.agent_id}`;
  const [share, setShare] = useDraft(`${draft}:share`);
  const [guard, setGuard] = useDraft(`${draft}:guard`);
  const kind = guard ? "guard" : "note";
  async function send(text) {
    await post(`/agents/${agent.agent_id}/notes`, { text, share: Boolean(share), kind });
    setShare("");
    setGuard("");
  }
  const tick = (value, set) => html`<input type="checkbox" checked=${Boolean(value)} onChange=${() => set(value ? "" : "on")} />`;
  return html`<${Compose} draft=${draft} label="New note" button="Add ${kind}" placeholder="What should the next person know?"
    done="Added." send=${send}>
    <span class="tags">
      <label title="Keep it in a file that you commit">${tick(share, setShare)} Share</label>
      <label title="Raise a finding whenever this code changes">${tick(guard, setGuard)} Guard</label>
    </span>
  <//>`;
}

/** `findings` are those that the page shows, where a failing guard is settled. */
export function Notes({ agent, notes: { data, error }, findings }) {
  const isActive = agent.status === "active";
  if (!isActive && !data?.length) return null;
  const count = (kind) => data?.filter((note) => note.kind === kind).length;
  function row(note) {
    const finding = findings.find(({ note_id }) => note_id === note.note_id);
    return html`<${Note} key=${note.note_id} note=${note} cause=${finding?.cause} brief=${finding} />`;
  }
  return html`<${Card} title="Notes" aside=${html`<span class="path">${tally({ note: count("note"), guard: count("guard") })}</span>`}>
    <${List} items=${data} error=${error} empty="No notes yet. One that you add follows this code through renames and moves.">${row}<//>
    ${isActive && html`<${NewNote} agent=${agent} />`}
  <//>`;
}

// A broken call, a likely break, a failing guard, or a role's verdict.
import { Action } from "../actions.js";
import { post } from "../api.js";
import { Note, NoteTags } from "../story/notes.js";
import { html } from "../ui.js";
import { Folded, Place, Tag } from "../widgets.js";

/** A stale note is a finding too, but is shown as a note, with its diff. */
export const isAboutCode = (finding) => finding.kind !== "stale-note";

/** `notes` holds its guard, if it is about one. `place` stands in for the link to its line. */
export function Finding({ finding, notes, place = html`<${Place} of=${finding} />` }) {
  const { finding_id, kind, role, cause, note_id, message } = finding;
  const dismiss = html`<${Action} work=${() => post(`/findings/${finding_id}/dismiss`)}
    done="Dismissed until it is mended or its code changes.">Dismiss<//>`;
  const guard = notes?.find((note) => note.note_id === note_id);
  if (guard) return html`<${Note} note=${guard} cause=${cause} heading=${place}>${dismiss}<//>`;
  const tags = kind === "guard"
    ? html`<${NoteTags} kind=${kind} cause=${cause} />`
    : html`<${Tag} tone=${kind === "likely-break" ? "warm" : "bad"}>${role ?? kind.replace("-", " ")}<//>`;
  return html`<li>
    <div class="heading">${tags}${place}</div>
    <div class="beside"><${Folded} text=${message} marked /><div class="buttons">${dismiss}</div></div>
  </li>`;
}

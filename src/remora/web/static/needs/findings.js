// A broken call, a likely break, a failing guard, or a role's verdict.
import { useAction } from "../actions.js";
import { post } from "../api.js";
import { Diff } from "../code.js";
import { html } from "../ui.js";
import { Place, Sentence, Tag } from "../widgets.js";

/** A stale note is a finding too, but is shown as a note, with its diff. */
export const isAboutCode = (finding) => finding.kind !== "stale-note";

/** `guard` is the edited guard that it is about, if that is to be settled here. */
export function Finding({ finding, guard }) {
  const { run, busy, failure } = useAction();
  const dismiss = () => run(() => post(`/findings/${finding.finding_id}/dismiss`), "Dismissed until it is mended or its code changes.");
  const confirm = () => run(() => post(`/notes/${encodeURIComponent(guard.note_id)}/confirm`), "Confirmed.");
  return html`<li>
    <div class="heading"><${Tag} tone=${finding.kind === "likely-break" ? "warm" : "bad"}>${finding.role ?? finding.kind.replace("-", " ")}<//><${Place} of=${finding} /></div>
    <div class="beside">
      ${guard ? html`<p class="prose quoted">${guard.text}</p>` : html`<p class="prose"><${Sentence} text=${finding.message} /></p>`}
      <div class="buttons">
        ${guard && html`<button aria-disabled=${busy} onClick=${confirm}>The edit is meant</button>`}
        <button aria-disabled=${busy} onClick=${dismiss}>Dismiss</button>
      </div>
    </div>
    ${guard?.diff && html`<${Diff} diff=${guard.diff} />`}
    ${failure}
  </li>`;
}

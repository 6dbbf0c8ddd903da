// A rewrite that waits for the user's word.
import { Action, Decide } from "../actions.js";
import { post } from "../api.js";
import { Diff } from "../code.js";
import { taskUrl } from "../router.js";
import { html } from "../ui.js";
import { Folded, Place, Tag, Time } from "../widgets.js";

function Decision({ proposal: { proposal_id, task_id, status, file_path } }) {
  const path = `/proposals/${proposal_id}`;
  if (task_id) return html`<p class="muted">It is accepted or rejected with <a href=${taskUrl(task_id)}>its whole task</a>.</p>`;
  return html`
    ${status === "outdated" && html`<p class="muted">The code has changed or gone since, so this can only be rejected.</p>`}
    <${Decide} id=${proposal_id} reject=${(body) => post(`${path}/reject`, body)}>
      ${status === "pending" && html`<${Action} tone="primary" work=${() => post(`${path}/accept`)} done="Applied to ${file_path}.">Accept<//>`}
    <//>`;
}

export const Proposal = ({ proposal, undecidable }) => html`<li>
  <div class="heading">
    <${Place} of=${proposal} />
    ${proposal.status !== "pending" && html`<${Tag} tone=${proposal.status === "accepted" ? "good" : "warm"}>${proposal.status}<//>`}
    <${Time} time=${proposal.created_at} />
  </div>
  <${Folded} text=${proposal.reason} />
  <${Diff} diff=${proposal.diff} />
  ${!undecidable && html`<${Decision} proposal=${proposal} />`}
</li>`;

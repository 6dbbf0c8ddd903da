// What needs me? Everything that waits for a decision.
import { Action } from "../actions.js";
import { getAll, post } from "../api.js";
import { useLive } from "../live.js";
import { useTitle, visit } from "../router.js";
import { Note } from "../story/notes.js";
import { html } from "../ui.js";
import { Card, Empty, List, Place, Tag } from "../widgets.js";
import { number } from "../words.js";
import { Finding, isAboutCode } from "./findings.js";
import { Proposal } from "./proposals.js";
import { isClosed, Tasks } from "./tasks.js";

const Figure = ({ label, items, tone }) => html`<div class="card figure ${items?.length ? tone : ""}">
  <b>${items ? number(items.length) : "–"}</b>${label}
</div>`;

function Tokens({ usage: { model, paused, tokens_today, daily_tokens, running, queued, failed } }) {
  return html`<${Card} title="Today's tokens" aside=${model && html`<span class="path">${model}</span>`}>
    <div class="padded tokens">
      <p><b>${number(tokens_today)}</b> <span class="muted">of ${number(daily_tokens)}</span></p>
      <progress aria-label="Tokens used today" max=${daily_tokens || 1} value=${tokens_today}></progress>
      <div class="buttons">
        <span class="tags">
          ${paused && html`<${Tag} tone="warm">paused<//>`}
          <span class="muted">${running} running · ${number(queued)} queued · ${number(failed)} failed</span>
        </span>
        <${Action} work=${() => post(paused ? "/resume" : "/pause")}>${paused ? "Resume" : "Pause"} turns<//>
      </div>
    </div>
    ${!model && html`<${Empty} text="No model is set, so Remora spends nothing." />`}
  <//>`;
}

const Skipped = ({ files }) => html`<${Card} title="Skipped files" count=${files.length}>
  <${List} items=${files} step=${5}>
    ${({ path, reason }) => html`<li key=${path}><p class="name">${path}</p><p class="muted">${reason}</p></li>`}
  <//>
<//>`;

const lists = new Map();

/** After Back, a list is drawn at once as it was, or the browser could not scroll to where the page was left. */
function useList(path) {
  const { data = visit.get().isReturn ? lists.get(path) : undefined, error } = useLive(path, getAll);
  lists.set(path, data);
  return { data, error };
}

export function Needs({ status }) {
  useTitle("Needs me");
  const [findings, notes, proposals, tasks] = ["/findings", "/notes", "/proposals?status=open", "/tasks"].map(useList);
  const found = findings.data?.filter(isAboutCode);
  // A stale note whose finding is dismissed needs nobody, and is not in the count beside "Needs me".
  const flagged = new Set(findings.data?.map(({ note_id }) => note_id));
  const stale = findings.data && notes.data?.filter(({ kind, note_id }) => kind === "note" && flagged.has(note_id));
  const open = proposals.data?.filter((each) => !each.task_id);
  return html`<div class="page">
    <header class="title"><h1>What needs me?</h1></header>
    <div class="figures">
      <${Figure} label="Findings" items=${found} tone=${found?.every(({ kind }) => kind === "likely-break") ? "warm" : "bad"} />
      <${Figure} label="Stale notes" items=${stale} tone="warm" />
      <${Figure} label="Proposals" items=${open} tone="good" />
      <${Figure} label="Open tasks" items=${tasks.data?.filter((task) => !isClosed(task))} tone="note" />
    </div>
    <div class="columns">
      <div>
        <${Card} title="Findings" count=${found?.length}>
          <${List} name="findings" items=${found} error=${findings.error} step=${8} empty="Nothing is broken. If an edit breaks a call or touches guarded code, it shows up here.">
            ${(each) => html`<${Finding} key=${each.finding_id} finding=${each} notes=${notes.data} />`}
          <//>
        <//>
        <${Card} title="Proposals" count=${open?.length}>
          <${List} name="proposals" items=${open} error=${proposals.error} step=${8} empty="None waits. Ask a function for a change in its chat, or add a role with \`remora roles add\`.">
            ${(each) => html`<${Proposal} key=${each.proposal_id} proposal=${each} />`}
          <//>
        <//>
        <${Card} title="Stale notes" count=${stale?.length}>
          <${List} name="stale notes" items=${stale} error=${notes.error ?? findings.error} step=${8} empty="No note is behind its code. To add one, press \`/\` and find a function.">
            ${(each) => html`<${Note} key=${each.note_id} note=${each} heading=${html`<${Place} of=${each} />`} />`}
          <//>
        <//>
      </div>
      <div>
        ${status && html`<${Tokens} usage=${status.usage} />`}
        <${Tasks} tasks=${tasks} usage=${status?.usage} />
        ${status?.skipped.length > 0 && html`<${Skipped} files=${status.skipped} />`}
      </div>
    </div>
  </div>`;
}

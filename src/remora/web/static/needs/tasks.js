// Tasks: all of them by phase, and one in full.
import { Action, Compose, Decide } from "../actions.js";
import { post } from "../api.js";
import { useLive } from "../live.js";
import { taskUrl, useTitle } from "../router.js";
import { NoteTags } from "../story/notes.js";
import { html } from "../ui.js";
import { AgentLink, Card, Empty, Failure, Folded, List, Notice, Pending, Tag, Time } from "../widgets.js";
import { counted, opening } from "../words.js";
import { Proposal } from "./proposals.js";

const PHASES = ["init", "specify", "plan", "implement", "complete"];
const TONES = { accepted: "good", rejected: "", running: "note", failed: "bad", unreadable: "bad" };
const NEXT = {
  "awaiting-approval": ["approve", "Approve the plan", "Each step runs a model turn. Your files stay as they are until you accept."],
  "awaiting-acceptance": ["accept", "Accept all", "Accepting applies all of the proposals below to your files."],
  failed: ["resume", "Resume", "It goes on from its last checkpoint."],
  interrupted: ["resume", "Resume", "It was stopped, and goes on from its last checkpoint."],
  paused: ["resume", "Resume", "It stopped when turns were paused, and goes on from its last checkpoint."],
  "out-of-budget": ["resume", "Resume", "Once there are tokens again, it can go on from its last checkpoint."],
};

export const isClosed = ({ status }) => status === "accepted" || status === "rejected";
const statusOf = (task) => (task.paused ? "paused" : task.out_of_budget ? "out-of-budget" : task.status);
const Status = ({ task }) => html`<${Tag} tone=${TONES[statusOf(task)] ?? "warm"}>${statusOf(task).replaceAll("-", " ")}<//>`;

const row = (task) => html`<li key=${task.task_id}>
  <a class="prose clipped" href=${taskUrl(task.task_id)}>${task.description || task.task_id}</a>
  <div class="heading">
    <${Status} task=${task} />
    ${task.steps_total > 0 && html`<span class="muted">${task.steps_done} of ${counted(task.steps_total, "step")}</span>`}
    ${task.created_at && html`<${Time} time=${task.created_at} />`}
  </div>
</li>`;

export function Tasks({ tasks: { data, error }, usage }) {
  const groups = [...PHASES, "closed"]
    .map((phase) => [phase, data?.filter((task) => (isClosed(task) ? "closed" : task.phase) === phase).reverse()])
    .filter(([, tasks]) => tasks?.length);
  const first = usage?.model ? "Describe one below." : "They need a model: set `REMORA_MODEL` and restart `remora serve`.";
  return html`<${Card} title="Tasks" count=${data?.filter((task) => !isClosed(task)).length}>
    ${!data && html`<${Pending} error=${error} />`}
    ${data?.length === 0 && html`<${Empty} text="A task makes one change over many agents. ${first}" />`}
    ${groups.map(([phase, tasks]) => html`<div key=${phase}>
      <h3 class="phase">${phase}</h3><${List} name="${phase} tasks" items=${tasks} step=${phase === "closed" ? 3 : 10}>${row}<//>
    </div>`)}
    ${usage?.model && html`<${Compose} draft="task" label="New task" placeholder="Describe a change…" button="Start task"
      done="Started. It stops for your approval." send=${(description) => post("/tasks", { description })} />`}
  <//>`;
}

function Next({ task, path }) {
  const usage = useLive(task.paused && "/status").data?.usage;
  const reject = (body) => post(`${path}/reject`, body);
  if (task.status === "running") return html`<${Empty} text="It is running. This page follows it." />`;
  if (task.obstacle) {
    return html`<div class="padded compose">
      <p>${task.obstacle} Nothing can be accepted, so close this task and start another.</p>
      <div class="buttons"><${Action} work=${reject} done="Closed. No file has changed.">Close the task<//></div>
    </div>`;
  }
  const [action, label, meaning] = NEXT[statusOf(task)] ?? [];
  // While turns are paused, the task alone would only stop again.
  const resumesTurns = task.paused && usage?.paused;
  async function goOn() {
    if (resumesTurns) await post("/resume");
    await post(`${path}/${action}`);
  }
  return html`
    ${task.out_of_budget ? html`<${Empty} text=${task.error} />` : html`<${Failure} text=${!task.paused && task.error} />`}
    ${task.status === "awaiting-answers" && html`
      <p class="prose padded">${task.questions[0]}</p>
      <${Compose} draft="answer:${task.task_id}" label="Answer" button="Answer" placeholder="Your answer"
        send=${(text) => post(`${path}/answer`, { answers: [text] })} />`}
    <div class="padded compose">
      ${meaning && html`<p>${meaning}</p>`}
      <${Decide} id=${task.task_id} reject=${reject}>
        ${action && (usage || !task.paused) && html`<${Action} key=${action} tone="primary" work=${goOn}>
          ${resumesTurns ? "Resume all turns and this task" : label}
        <//>`}
      <//>
    </div>`;
}

const step = (each) => html`<li key=${each.id}>
  <div class="heading">
    <${AgentLink} id=${each.agent_id} fqn=${each.fqn} /><span class="muted">batch ${each.batch}</span>
    ${each.done && html`<${Tag} tone="good">done<//>`}
  </div>
  <${Folded} text=${each.instruction} />
  ${each.guards.map((guard) => html`<div class="quoted"><${NoteTags} kind="guard" /><${Folded} text=${guard} /></div>`)}
  ${each.reply && html`<${Folded} text=${each.reply} tone="muted" />`}
</li>`;

function Prose({ title, content }) {
  const text = Array.isArray(content) ? content.join("\n\n") : content;
  return text && html`<${Card} title=${title}><p class="prose padded">${text}</p><//>`;
}

export function Task({ id }) {
  const path = `/tasks/${encodeURIComponent(id)}`;
  const { data: task, error } = useLive(path);
  useTitle(`Task ${id}`);
  if (!task) return error ? html`<${Notice} title="This task cannot be shown" text=${error.message} />` : html`<${Pending} />`;
  const title = opening(task.description);
  const reached = PHASES.indexOf(task.phase);
  return html`<div class="page">
    <header class="title">
      <nav class="crumbs" aria-label="Path"><a href="/needs">Needs me</a><a href=${taskUrl(id)}>Task ${task.task_id}</a></nav>
      <div class="heading"><h1>${title}</h1><${Status} task=${task} /></div>
      <ol class="phases">${PHASES.map((phase, index) => html`
        <li class=${index <= reached ? "reached" : ""} aria-current=${index === reached ? "step" : undefined}>${phase}</li>`)}
      </ol>
    </header>
    <div class="columns">
      <div>
        ${!isClosed(task) && html`<${Card} title="What comes next"><${Next} task=${task} path=${path} /><//>`}
        <${Card} title="Steps" count=${task.steps.length}>
          <${List} items=${task.steps} step=${50} empty="The steps appear once there is a plan.">${step}<//>
        <//>
        ${task.proposals.length > 0 && html`<${Card} title="Proposals" count=${task.proposals.length}>
          <${List} items=${task.proposals} step=${50}>${(each) => html`<${Proposal} key=${each.proposal_id} proposal=${each} undecidable />`}<//>
        <//>`}
      </div>
      <div>
        ${title !== task.description && html`<${Prose} title="Request" content=${task.description} />`}
        <${Prose} title="Specification" content=${task.spec} />
        <${Prose} title="Clarifications" content=${task.clarifications} />
        <${Prose} title="Plan" content=${task.plan} />
        <${Prose} title="Data model" content=${task.data_model} />
      </div>
    </div>
  </div>`;
}

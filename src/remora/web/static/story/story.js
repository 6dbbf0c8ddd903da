// What is this code's story? All that is known about one agent.
import { fileAgentsPath, getAll } from "../api.js";
import { Source } from "../code.js";
import { useLive } from "../live.js";
import { EventRow } from "../map/feed.js";
import { Finding, isAboutCode } from "../needs/findings.js";
import { Proposal } from "../needs/proposals.js";
import { agentUrl, useTitle } from "../router.js";
import { html } from "../ui.js";
import { AgentLink, Card, Crumbs, Empty, Kinds, List, Notice, Pending, Tag, Time, useFirst } from "../widgets.js";
import { nameOf } from "../words.js";
import { Chat } from "./chat.js";
import { Links } from "./links.js";
import { Notes } from "./notes.js";
import { Past } from "./past.js";

function Code({ agent, findings }) {
  const { data, error } = useLive(`/agents/${agent.agent_id}/source`);
  return html`<${Card} title="Source" aside=${html`<span class="path">lines ${agent.start_line}–${agent.end_line}</span>`}>
    ${!data && html`<${Pending} error=${error} />`}
    ${data && !data.source && html`<${Empty} text="There is no code here." />`}
    ${data?.source && html`<${Source} agent=${agent} source=${data.source} start=${data.start_line} marked=${findings.map(({ line }) => line)} />`}
  <//>`;
}

function Members({ members }) {
  const [shown, more] = useFirst(members, 40);
  return html`<${Card} title="Defines" count=${members.length}>
    <div class="chips">${shown.map(({ agent_id, name }) => html`<a class="name" href=${agentUrl(agent_id)}>${name}</a>`)}</div>
    ${more}
  <//>`;
}

function Moment({ entry: { kinds, fqn, old_fqn, confidence, cause, time } }) {
  const named = kinds.includes("moved") ? (each) => each : nameOf;
  return html`<li>
    <div class="heading">
      <${Kinds} kinds=${kinds} />${cause === "git" && html`<${Tag}>git<//>`}
      ${confidence > 0 && confidence < 1 && html`<span class="muted">${Math.min(99, Math.round(confidence * 100))}% sure</span>`}
      <${Time} time=${time} />
    </div>
    ${old_fqn && old_fqn !== fqn && html`<p class="name"><span class="muted">${named(old_fqn)} → </span>${named(fqn)}</p>`}
    ${kinds.includes("created") && html`<p class="path">as ${fqn}</p>`}
  </li>`;
}

function Life({ agent }) {
  const { data, error } = useLive(`/agents/${agent.agent_id}/history`, getAll);
  return html`<${Card} title="Life"><div class="life">
    <${List} items=${data?.toReversed()} error=${error} step=${6} empty="Nothing is recorded.">
      ${(entry) => html`<${Moment} entry=${entry} />`}
    <//>
  </div><//>`;
}

function Page({ agent, project, usage }) {
  const own = `agent_id=${agent.agent_id}`;
  const isActive = agent.status === "active";
  const notes = useLive(`/notes?${own}`, getAll);
  const findings = useLive(`/findings?${own}`, getAll).data?.filter(isAboutCode) ?? [];
  const proposals = useLive(`/proposals?status=open&${own}`, getAll).data ?? [];
  const inFile = useLive(fileAgentsPath(agent.file_path), getAll).data ?? [];
  const members = inFile.filter((each) => each.parent_id === agent.agent_id);
  const parent = inFile.find((each) => each.agent_id === agent.parent_id);
  return html`<div class="page">
    <header class="title">
      <${Crumbs} project=${project} path=${agent.file_path} />
      <div class="heading">
        <h1 class="name">${nameOf(agent.fqn)}</h1>
        <${Tag}>${agent.kind || agent.node_type}<//>
        ${parent && html`<span class="muted">in <${AgentLink} id=${parent.agent_id} fqn=${parent.fqn} /></span>`}
      </div>
      ${!isActive && html`<p class="banner">
        This code is gone, and its memory is kept. If it lives on under another name, run${" "}
        <code>remora rebind ${agent.agent_id} NEW</code>.
      </p>`}
    </header>
    <div class="columns">
      <div>
        ${findings.length > 0 && html`<${Card} title="Findings" count=${findings.length}>
          <${List} items=${findings}>${(each) => html`<${Finding} key=${each.finding_id} finding=${each} />`}<//>
        <//>`}
        ${proposals.length > 0 && html`<${Card} title="Proposals" count=${proposals.length}>
          <${List} items=${proposals}>${(each) => html`<${Proposal} key=${each.proposal_id} proposal=${each} />`}<//>
        <//>`}
        ${isActive && html`<${Code} agent=${agent} findings=${findings} />`}
        ${members.length > 0 && html`<${Members} members=${members} />`}
        ${isActive && html`<${Links} agent=${agent} />`}
        <${Past} key=${agent.agent_id} agent=${agent} />
      </div>
      <div>
        <${Notes} agent=${agent} notes=${notes} />
        <${Chat} agent=${agent} usage=${usage} />
        <${Life} agent=${agent} />
        <${Card} title="Inbox" count=${agent.inbox.length}>
          <${List} items=${agent.inbox.toReversed()} step=${5} empty="Nothing waits. Messages, and changes to this code or to what it calls, arrive here.">
            ${(event) => html`<${EventRow} event=${event} />`}
          <//>
        <//>
      </div>
    </div>
  </div>`;
}

export function Story({ id, project, usage }) {
  const { data: agent, error } = useLive(`/agents/${encodeURIComponent(id)}`);
  const isUnknown = error?.status === 404;
  useTitle(isUnknown ? "No such agent" : agent ? nameOf(agent.fqn) : "Agent");
  if (isUnknown) return html`<${Notice} title="No such agent" text="It may have been deleted. Press \`/\` to search for the code by name." />`;
  return agent ? html`<${Page} agent=${agent} project=${project} usage=${usage} />` : html`<${Pending} error=${error} />`;
}
